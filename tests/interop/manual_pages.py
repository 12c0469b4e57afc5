"""Runs a page of the manual as its reader would. docs/development.md has the rules that pages follow."""

import os
import re
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from peers.bergy import program
from peers.services import free_port

ROOT = Path(__file__).parents[2]
FENCE = re.compile(r"^```(\w*)(?: (\w+))?\n(.*?)^```$", re.MULTILINE | re.DOTALL)
FAILURE = re.compile(r"^\[exit status \d+\]\n\Z", re.MULTILINE)

# What the reference pages speak of as the reader's own.
SAMPLES = ROOT / "tests/interop/manual_samples.sh"

# The trap ends what a page has left running in the background.
SHELL_SETUP = """set -euo pipefail
trap 'kill $(jobs -p) 2>/dev/null || true; wait' EXIT
"""


@dataclass
class Example:
    line: int
    language: str
    code: str
    output: str | None = None


def is_guide(page):
    return page.stem == "tutorial" or page.stem.startswith("how-to-")


def examples_in(text):
    """The blocks that can run, each with the output block that follows it."""
    examples = []
    awaits_output = False
    for fence in FENCE.finditer(text):
        language, excuse, body = fence.groups()
        line = text.count("\n", 0, fence.start()) + 1
        is_code = language in ("sh", "sql", "python")
        if is_code and excuse:
            assert excuse in ("synopsis", "remote", "setup"), f"line {line}: {excuse} is no excuse"
        elif is_code:
            examples.append(Example(line, language, body))
        elif language == "output":
            assert awaits_output, f"line {line}: this output follows no block that runs"
            examples[-1].output = body
        awaits_output = is_code and not excuse
    return examples


def matches(shown, printed):
    """`...` stands for any text within a line or, on a line of its own, for any number of lines."""
    pattern = "".join(
        r"(?:.*\n)*" if line == "..." else ".*".join(map(re.escape, line.rstrip().split("..."))) + r"\n"
        for line in shown.splitlines()
    )
    return bool(re.fullmatch(pattern, "".join(f"{line.rstrip()}\n" for line in printed.splitlines())))


def _steps(examples):
    """Python blocks that show no output are one program, which runs last."""
    parts = [example for example in examples if example.language == "python" and example.output is None]
    steps = [example for example in examples if example not in parts]
    if parts:
        steps.append(Example(parts[0].line, "python", "".join(part.code for part in parts)))
    return steps


def _as_shell(step):
    command = {
        "sh": step.code,
        "sql": shlex.join(["bergy", "sql", "-c", step.code]),
        "python": shlex.join([sys.executable, "-c", step.code]),
    }[step.language]
    if not FAILURE.search(step.output or ""):
        return command
    # A `||` after the subshell would switch off the `set -e` inside it.
    return f'set +e\n(\nset -e\n{command}\n)\necho "[exit status $?]"\nset -e'


def run_page(page, home, variables=None):
    """Runs all its examples in one shell, in a new folder below `home`, and checks what they print."""
    folder = home / "reader"
    folder.mkdir()
    (folder / "examples").symlink_to(ROOT / "examples")
    steps = _steps(examples_in(re.sub(r"\b8181\b", str(free_port()), page.read_text())))
    logs = [home / f"line-{step.line}.log" for step in steps]

    script = SHELL_SETUP
    if not is_guide(page):
        script += shlex.join(["bash", str(SAMPLES), page.stem]) + "\n"
    for step, log in zip(steps, logs, strict=True):
        script += f"{{\n{_as_shell(step)}\n}} >{shlex.quote(str(log))} 2>&1\n"
    path = f"{program().parent}:{Path(sys.executable).parent}:{os.environ['PATH']}"
    environment = os.environ | {"PATH": path} | (variables or {})
    with subprocess.Popen(
        ["bash", "-c", script], cwd=folder, env=environment, stdin=subprocess.DEVNULL
    ) as shell:
        try:
            status = shell.wait(300)
        finally:
            shell.terminate()  # Unlike a kill, this lets the trap run.

    begun = [(step, log.read_text()) for step, log in zip(steps, logs, strict=True) if log.exists()]
    faults = [
        f"{page.name}:{step.line} shows\n{step.output}but printed\n{printed}"
        for step, printed in begun
        if step.output is not None and not matches(step.output, printed)
    ]
    if status != 0 or len(begun) < len(steps):
        last = "".join(f" at line {step.line}:\n{step.code}{printed}" for step, printed in begun[-1:])
        faults.append(f"{page.name} ended with status {status}{last}")
    if faults:
        raise AssertionError("\n".join(faults))
