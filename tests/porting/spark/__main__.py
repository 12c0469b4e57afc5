"""Runs on bergy the SQL of Iceberg's Spark docs, and the scripts that make two projects' test tables with Spark.

Nothing of the checkouts is changed. Catalogs are SQLite files in a temporary folder, and a Hive metastore on loopback.
"""

import argparse
import sys
import tempfile
import warnings
from pathlib import Path

import bergy
from porting.spark import examples, recording, scripts

# What each checkout is known by.
LANDMARKS = {
    "iceberg": "docs/docs/spark-ddl.md",
    "duckdb-iceberg": recording.GENERATORS,
    "iceberg-python": recording.PROVISION,
}


def report(title, errors):
    """`errors` has each item's, which is None if it passed."""
    failed = {name: error for name, error in errors.items() if error is not None}
    for name, error in failed.items():
        print(f"{name}: {error}")
    print(f"{title}: {len(errors) - len(failed)} of {len(errors)}", flush=True)
    return bool(errors) and not failed


def measure(project, checkout, args, folder):
    if project == "iceberg":
        return report("examples that run", examples.run_all(checkout, args.dialect, args.k, folder))
    kept = args.spark and args.spark / project
    suite = recording.recorded(project, checkout, kept or folder / "inputs")
    errors = scripts.run_on_bergy(suite, args.dialect, args.k, folder / "warehouse")
    ran = report(f"{project}'s {suite.unit} that run", errors)
    if not kept:
        return ran
    differences = scripts.compare(suite, folder / "warehouse", scripts.made_by_spark(suite, kept), args.k)
    return report(f"{project}'s tables that are as Spark makes them", differences) and ran


def main():
    parser = argparse.ArgumentParser(prog="./dev porting-spark", description=__doc__)
    parser.add_argument("checkouts", nargs="+", type=Path, help=f"clones of {', '.join(LANDMARKS)}")
    parser.add_argument("--dialect", choices=["spark", "bergy"], default="spark")
    parser.add_argument(
        "--spark",
        metavar="FOLDER",
        type=lambda text: Path(text).resolve(),
        help="compare the scripts' tables with real Spark's, which are made once and kept in this folder",
    )
    parser.add_argument(
        "-k", metavar="TEXT", default="", help="only the pages and scripts with this in their name"
    )
    args = parser.parse_args()
    warnings.simplefilter("ignore", bergy.exceptions.Warning)
    verdicts = []
    for checkout in args.checkouts:
        project = next((name for name, path in LANDMARKS.items() if (checkout / path).exists()), None)
        if project is None:
            parser.error(f"{checkout} is not a checkout of {' or '.join(LANDMARKS)}")
        with tempfile.TemporaryDirectory(prefix="porting-") as folder:
            verdicts.append(measure(project, checkout.resolve(), args, Path(folder)))
    sys.exit(0 if all(verdicts) else 1)


main()
