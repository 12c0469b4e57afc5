"""Runs the manual's examples: each page's `sh`, `sql` and `python` blocks, in order, in a folder of its own.

A word after the language says why a block cannot run here: `synopsis`, `remote` (it needs a server) or `setup` (it
installs, builds or never ends). The C++ examples are in tests/api/manual_test.cc.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from peers.bergy import program

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(sh|sql|python)( \w+)?\n(.*?)^```$", re.MULTILINE | re.DOTALL)

# What the pages speak of as the reader's own.
SAMPLES = ROOT / "tests/interop/manual_samples.sh"


def blocks_of(page):
    blocks = BLOCK.findall(page.read_text())
    assert {reason for _, reason, _ in blocks} <= {"", " synopsis", " remote", " setup"}
    return [(language, code) for language, reason, code in blocks if not reason]


@pytest.mark.parametrize("page", [page for page in PAGES if blocks_of(page)], ids=lambda page: page.stem)
def test_examples_run(page, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    environment = os.environ | {
        "PATH": f"{program().parent}:{Path(sys.executable).parent}:{os.environ['PATH']}"
    }

    def run(*command):
        done = subprocess.run(
            command,
            cwd=tmp_path,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, f"{command[-1]}\n{done.stderr}"

    run("bash", SAMPLES, page.stem)
    script = ""
    for language, code in blocks_of(page):
        if language == "sh":
            run("bash", "-euo", "pipefail", "-c", code)
        elif language == "sql":
            run("bergy", "sql", "-c", code)
        else:
            script += code
    run(sys.executable, "-c", script)


def test_the_python_example_runs_twice(tmp_path):
    for _ in range(2):
        printed = subprocess.check_output(
            [sys.executable, ROOT / "examples/orders.py"], cwd=tmp_path, text=True
        )
        assert printed.endswith("rows now: 2 and at first: 1\n")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)  # A C++ lambda looks like a link.
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]
