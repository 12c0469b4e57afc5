"""The completions that a package installs, in real shells."""

import os
import sys
from pathlib import Path

import pytest

from installation import on

TOOLS = Path(os.environ["BERGY_PACKAGE_TOOLS"])

# What is typed before Tab, and the line after it.
LINES = {
    "bergy mai": "bergy maintain",
    "bergy sql --ware": "bergy sql --warehouse",
    "bergy sql -f examples/orders.s": "bergy sql -f examples/orders.sql",
    "bergy sql --warehouse exam": "bergy sql --warehouse examples",
    "bergy load orders termi": "bergy load orders terminal.py",
    "bergy load --date-order d": "bergy load --date-order dmy",
    "bergy access add-c": "bergy access add-client",
    "bergy access grant --con": "bergy access grant --conf",
    "bergy completions z": "bergy completions zsh",
    "bergy tree termi": "bergy tree termi",
}


def complete_on_terminal(package, setup, *shell):
    """`bergy` is a function there, which notes the line that it was called with."""
    steps = ["", f"{setup}; bergy() {{ echo bergy \"$@\" >>lines; echo no''ted; }}; bergy\n"]
    for line in LINES:
        steps += ["noted", f"{line}\t\n"]
    package.run(sys.executable, "terminal.py", *steps, "noted", "", "--", *shell, variables={"TERM": "dumb"})
    return [line.rstrip("/=") for line in (package.home / "lines").read_text().splitlines()[1:]]


@on("wheel", "conda", "archive")
def test_bash(package):
    setup = f"source {package.prefix}/share/bash-completion/completions/bergy"
    assert complete_on_terminal(package, setup, "bash", "--norc") == list(LINES.values())


@on("archive")
@pytest.mark.parametrize(
    "setup",
    ["fpath+=({}/share/zsh/site-functions); compinit -uD", "compinit -uD; source <(bergy completions zsh)"],
)
def test_zsh(package, setup):
    setup = "autoload compinit; " + setup.format(package.prefix)
    assert complete_on_terminal(package, setup, TOOLS / "zsh", "-f") == list(LINES.values())


@on("archive")
def test_fish(package):
    setup = f"source {package.prefix}/share/fish/vendor_completions.d/bergy.fish"
    for line, expected in LINES.items():
        offers = package.run(TOOLS / "fish", "--no-config", "-c", f"{setup}; complete --do-complete '{line}'")
        first = offers.split()[0].rstrip("/") if offers.strip() else line.split()[-1]
        assert first == expected.split()[-1]


@on("archive")
def test_refuses_another_shell(package):
    result = package.attempt("bergy", "completions", "tcsh")
    assert result.returncode == 2
    assert "bash" in result.stderr
