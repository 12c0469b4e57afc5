"""Runs the Python examples of PyIceberg's manual, those of a page in order and with the same variables."""

import ast
import os
import re
import sys
import textwrap
from pathlib import Path

from porting.names import save, summary
from porting.rewriting import rewrite
from porting.stage import Stage

# These are about PyIceberg's own code, or need a package that the tests' environment lacks.
OTHER_PAGES = {"contributing.md", "how-to-release.md"}
OTHER_SECTIONS = {"Ray", "Bodo", "Daft"}

HEADING_OR_BLOCK = re.compile(
    r"^#{1,3} (?P<heading>[^\n]+)|^ *```(?P<language>\w*)[^\n]*\n(?P<code>.*?)^ *```", re.S | re.M
)


def is_python(code):
    """The manual also tags output as Python."""
    try:
        ast.parse(code)
    except SyntaxError:
        return False
    return True


def examples_of(page):
    text, section = page.read_text(), None
    for found in HEADING_OR_BLOCK.finditer(text):
        section = found["heading"] or section
        code = textwrap.dedent(found["code"] or "")
        if found["language"] == "python" and section not in OTHER_SECTIONS and is_python(code):
            yield f"{page.name}:{text.count('\n', 0, found.start()) + 1}", code


def main(checkout):
    os.environ["PORTING_STRICT"] = "1"
    results = {}
    for page in sorted(Path(checkout, "mkdocs/docs").glob("*.md")):
        stage = Stage()
        for name, code in () if page.name in OTHER_PAGES else examples_of(page):
            results[name] = None
            try:
                rewritten = rewrite(code)
                stage.prepare(rewritten)
                exec(rewritten, stage.names)
            except Exception as error:
                results[name] = summary(error)
    save(results)


if __name__ == "__main__":
    main(*sys.argv[1:])
