"""The manual: its examples run and print what it shows, and its links lead somewhere.

The C++ examples are in tests/api/manual_test.cc.
"""

import re
import subprocess
import sys

import pytest

from manual_pages import ROOT, examples_in, is_guide, matches, run_page

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]

# sync/test_postgres_how_to.py runs this one, beside its server.
NEEDS_POSTGRES = ROOT / "docs/how-to-postgres.md"
RUNNABLE = [page for page in PAGES if examples_in(page.read_text()) and page != NEEDS_POSTGRES]


@pytest.mark.parametrize("page", RUNNABLE, ids=lambda page: page.stem)
def test_examples_run(page, tmp_path):
    run_page(page, tmp_path)


@pytest.mark.parametrize("page", list(filter(is_guide, PAGES)), ids=lambda page: page.stem)
def test_a_guide_has_checked_output(page):
    assert any(re.search(r"\w", example.output or "") for example in examples_in(page.read_text()))


def test_the_readme_lists_every_page():
    table_rows = "".join(re.findall(r"^\|.*", PAGES[0].read_text(), re.MULTILINE))
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in table_rows] == []


@pytest.mark.parametrize(
    ("shown", "printed", "agree"),
    [
        ("1 row\n", "1 row  \n", True),
        ("1 row\n", "1 row\nwarning\n", False),
        ("1.5\n", "125\n", False),
        ("", "warning\n", False),
        ("snapshot ... is gone\n", "snapshot 17 is gone\n", True),
        ("snapshot ...\n", "snapshot 17\nwarning\n", False),
        ("first\n...\nlast\n", "first\nsecond\nthird\nlast\n", True),
        ("first\n...\nlast\n", "first\nlast\n", True),
        ("...\nlast\n", "not the last\n", False),
    ],
)
def test_dots_pass_over_only_what_they_stand_for(shown, printed, agree):
    assert matches(shown, printed) == agree


@pytest.mark.parametrize(
    ("code", "output", "fault"),
    [
        ("echo 2", "1", "but printed\n2"),
        ("echo 1; echo warning >&2", "1", "but printed\n1\nwarning"),
        ("echo 1; false; true", "1", "ended with status 1 at line 1"),
        ("true", "[exit status 1]", r"but printed\n\[exit status 0\]"),
    ],
)
def test_a_wrong_page_fails(code, output, fault, tmp_path):
    page = tmp_path / "how-to-fail.md"
    page.write_text(f"```sh\n{code}\n```\n\n```output\n{output}\n```\n")
    with pytest.raises(AssertionError, match=fault):
        run_page(page, tmp_path)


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
