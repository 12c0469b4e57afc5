"""Finds the statements in Iceberg's Spark docs, and runs each on the tables that it speaks of."""

import contextlib
import re
import textwrap

import bergy
from peers.services import Services
from porting.names import summary
from porting.spark import stage

PAGES = ["docs/docs/spark-*.md", "docs/docs/branching.md", "site/docs/spark-quickstart.md"]
# On these, a statement builds on those before it. On the others, each starts afresh.
STORIES = {"spark-getting-started.md", "spark-queries.md", "branching.md", "spark-quickstart.md"}

BLOCK = re.compile(r"^ *```sql\n(.*?)^ *```", re.S | re.M)
STARTS_STATEMENT = re.compile(
    r"(ALTER|CALL|CREATE|DELETE|DESCRIBE|DROP|INSERT|MERGE|REPLACE|SHOW|UPDATE|USE) |SET spark"
)
MAY_START_STATEMENT = re.compile(r"(SELECT|WHEN)\b", re.I)
# It shows the form of a call, and names no procedure.
SYNOPSIS = "procedure_name("


def statements_of(page):
    """Many have no semicolon, and some are followed by their output."""
    text, statements = page.read_text(), []
    for block in BLOCK.finditer(text):
        is_open = False
        for number, line in enumerate(
            textwrap.dedent(block[1]).splitlines(), text.count("\n", 0, block.start(1)) + 1
        ):
            code = line.partition("--")[0].rstrip()
            if STARTS_STATEMENT.match(code) or (not is_open and MAY_START_STATEMENT.match(code)):
                statements.append((number, []))
                is_open = True
            if is_open:
                statements[-1][1].append(code.removesuffix(";"))
            is_open = is_open and not code.endswith(";")
    return [(number, "\n".join(lines).strip()) for number, lines in statements if SYNOPSIS not in lines[0]]


def run_all(checkout, dialect, chosen, folder):
    errors = {}
    with contextlib.closing(Services(folder)) as services:
        for page in (
            page for pattern in PAGES for page in sorted(checkout.glob(pattern)) if chosen in page.name
        ):
            statements = statements_of(page)
            for scene in [statements] if page.name in STORIES else [[one] for one in statements]:
                with stage.Stage(folder / f"stage{len(errors)}", dialect, services, scene[0][1]) as scenery:
                    for number, statement in scene:
                        name = f"{page.name}:{number}"
                        errors[name] = None
                        try:
                            scenery.session.run(scenery.prepare(statement))
                        except bergy.Error as error:
                            errors[name] = summary(error)
    return errors
