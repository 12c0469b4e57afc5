"""The `bergy` command of the wheel. It is outside the package, so that starting it loads none of that."""

import os
import sys


def main() -> None:
    # Importing pathlib would take longer than all the rest.
    program = os.path.join(os.path.dirname(__file__), "bergy.libs/bin/bergy")  # noqa: PTH118, PTH120
    os.execv(program, ["bergy", *sys.argv[1:]])
