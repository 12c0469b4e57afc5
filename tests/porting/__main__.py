"""Runs the tests and the manual's examples of a checkout of PyIceberg 0.12 on bergy, and on PyIceberg to compare.

Nothing of the checkout is changed. All catalogs are SQLite files in a temporary folder, and the runs have no network.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from porting import examples, suite

LEAST_TESTS = 240
# A namespace of its own has no route to any host, this one included.
WITHOUT_NETWORK = ["unshare", "--user", "--map-root-user", "--net"]


def run(part, library, checkout, more):
    """Gives each item's error, which is None if it passed."""
    with tempfile.TemporaryDirectory(prefix="porting-") as folder:
        settings = {"PORTING_LIBRARY": library, "PORTING_FOLDER": folder, "HOME": folder, "TMPDIR": folder}
        command = [*WITHOUT_NETWORK, sys.executable, "-m", part.__name__, checkout, *more]
        ended = subprocess.run(command, cwd=folder, env=os.environ | settings, capture_output=True, text=True)
        results = Path(folder, "results.json")
        if ended.returncode != 0 or not results.exists():
            sys.exit(
                f"{part.__name__} could not run on {library}:\n{ended.stdout[-4000:]}{ended.stderr[-4000:]}"
            )
        return json.loads(results.read_text())


def measure_tests(checkout, more):
    theirs, ours = (run(suite, library, checkout, more) for library in ("pyiceberg", "bergy"))
    counted = [name for name, error in theirs.items() if error is None]
    failed = [name for name in counted if ours.get(name, "not run") is not None]
    for name in failed:
        print(f"{name}: {ours.get(name, 'not run')}")
    passed = len(counted) - len(failed)
    print(f"tests: {len(counted)} of {len(theirs)} pass on PyIceberg, and {passed} of those on bergy")
    return passed >= LEAST_TESTS or bool(more)


def measure_examples(checkout):
    theirs, ours = (run(examples, library, checkout, []) for library in ("pyiceberg", "bergy"))
    failed = [name for name, error in ours.items() if error is not None]
    for name in failed:
        print(f"{name}: {ours[name]}" + (f"\n  PyIceberg fails too: {theirs[name]}" if theirs[name] else ""))
    on_theirs = sum(error is None for error in theirs.values())
    print(f"examples: of {len(ours)}, {len(ours) - len(failed)} run on bergy, and {on_theirs} on PyIceberg")
    return bool(ours) and all(theirs[name] for name in failed)


def main():
    parser = argparse.ArgumentParser(prog="./dev porting", description=__doc__)
    parser.add_argument("checkout", type=lambda text: Path(text).resolve(), help="a clone of iceberg-python")
    parser.add_argument("--only", choices=["examples", "tests"])
    parser.add_argument("-k", metavar="EXPRESSION", help="choose tests, as pytest does")
    args = parser.parse_args()
    if not (args.checkout / "mkdocs/docs/api.md").exists():
        parser.error(f"{args.checkout} is not a checkout of PyIceberg")
    verdicts = [
        args.only == "tests" or measure_examples(args.checkout),
        args.only == "examples" or measure_tests(args.checkout, ["-k", args.k] if args.k else []),
    ]
    sys.exit(0 if all(verdicts) else 1)


main()
