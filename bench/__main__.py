"""./dev bench [NAME...]: exits with status 1 if an answer is wrong, or a figure at full size misses its goal."""

import argparse
import contextlib
import json
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path

from bench import (
    changing,
    committing,
    connectors,
    encryption,
    everyday,
    growth,
    loading,
    loading_text,
    maintaining,
    planning,
    python_api,
    remote,
    results,
    scanning,
    serving,
    starting,
    syncing_kafka,
    syncing_postgres,
    tpch,
    upkeep,
    variants,
)
from bench.lab import Lab, Size
from bench.measure import Figure
from bench.versions import versions

BENCHMARKS: dict[str, Callable[[Lab], Iterator[Figure]]] = {
    "newest": everyday.newest_rows,
    "count": everyday.counts,
    "functions": everyday.filters_with_functions,
    "lookup": everyday.scattered_keys,
    "columns": everyday.two_columns,
    "plan": planning.many_files,
    "plan-large": planning.a_million_files,
    "plan-pyiceberg": planning.files_by_pyiceberg,
    "plan-deletes": planning.many_delete_files,
    "open": planning.long_history,
    "commit-files": committing.existing_files,
    "commit-rows": committing.rows_with_sync,
    "commit-rows-unsynced": committing.rows_without_sync,
    "load": loading.by_month,
    "load-plain": loading.unpartitioned,
    "load-partitions": loading.into_many_partitions,
    "load-csv": loading_text.from_csv,
    "load-jsonl": loading_text.from_json_lines,
    "load-memory": loading.load_under_a_memory_limit,
    "query": scanning.tpch_queries,
    "tpch": tpch.scale_1,
    "tpch-large": tpch.scale_10,
    "scan-deletes": scanning.scans_with_deletes,
    "shredded-filter": variants.shredded_filter,
    "encrypted-scan": encryption.scans,
    "start": starting.point_query,
    "merge-cow": changing.merge_copy_on_write,
    "merge-mor": changing.merge_on_read,
    "merge-memory": changing.merge_under_a_memory_limit,
    "upsert": changing.upsert_unpartitioned,
    "upsert-partitioned": changing.upsert_partitioned,
    "upsert-scattered": changing.upsert_scattered_keys,
    "sync-copy": syncing_postgres.first_copy,
    "sync-changes": syncing_postgres.changes,
    "sync-lag": syncing_postgres.lag,
    "kafka-appends": syncing_kafka.appends,
    "kafka-upserts": syncing_kafka.upserts,
    "remote": remote.slow_storage,
    "remote-again": remote.repeated_query,
    "remote-commits": remote.small_commits,
    "serve-sqlite": serving.on_sqlite,
    "serve-postgres": serving.on_postgres,
    "explorer": serving.explorer,
    "compact": upkeep.compaction,
    "expire": upkeep.expiry,
    "equality-deletes": upkeep.equality_deletes,
    "idle-tables": maintaining.idle_tables,
    "serve-maintain": maintaining.busy_table,
    "migrate": upkeep.migration,
    "hive-planning": upkeep.hive_planning,
    "print": results.printing,
    "python-tuples": results.tuples,
    "python-polars": results.lazy_polars,
    "python-start": python_api.first_read,
    "python-append": python_api.small_appends,
    "python-read": python_api.reads,
    "pandas-sql": connectors.pandas_both_ways,
    "dbt": connectors.dbt_project,
    "growth": growth.ten_times_the_size,
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description="Runs the named benchmarks, or all.")
    parser.add_argument("names", nargs="*", metavar="NAME", choices=list(BENCHMARKS))
    parser.add_argument("--list", action="store_true", help="describe the benchmarks")
    parser.add_argument("--json", action="store_true", help="print a line of JSON for each benchmark")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave the tables there, to profile on")
    sizes = parser.add_mutually_exclusive_group()
    for size, meaning in (
        (Size.QUICK, "smaller sizes, each under a minute; prints JSON"),
        (Size.TINY, "the smallest sizes, to check the answers"),
    ):
        sizes.add_argument(f"--{size.value}", dest="size", action="store_const", const=size, help=meaning)
    parser.set_defaults(size=Size.FULL)
    return parser.parse_args()


def run(name: str, lab: Lab, as_json: bool) -> bool:
    start = time.perf_counter()
    figures, failure = [], None
    try:
        for figure in BENCHMARKS[name](lab):
            figures.append(figure)
            if not as_json and lab.size is Size.FULL:
                print(f"{name:22}{figure}", flush=True)
    except Exception:  # The others are still worth their time.
        failure = traceback.format_exc()
    lab.end_session()
    seconds = round(time.perf_counter() - start)
    if as_json:
        members = {"benchmark": name, "size": lab.size.value, "seconds": seconds, "failure": failure}
        print(json.dumps(members | {"figures": [figure.to_json() for figure in figures]}), flush=True)
    elif failure or lab.size is Size.TINY:
        print(
            f"{name:22}{f'FAILED\n{failure}' if failure else f'the answers agree ({seconds} s)'}", flush=True
        )
    return failure is None and (lab.size is not Size.FULL or all(figure.met for figure in figures))


def main() -> int:
    args = parse_arguments()
    if args.list:
        for name, benchmark in BENCHMARKS.items():
            print(f"{name:22}{benchmark.__doc__}")
        return 0

    as_json = args.json or args.size is Size.QUICK
    found = versions()
    print(json.dumps({"versions": found}) if as_json else ", ".join(map(" ".join, found.items())), flush=True)
    if args.keep:
        args.keep.mkdir(parents=True, exist_ok=True)
    with (
        tempfile.TemporaryDirectory(prefix="bergy-bench-", dir=args.keep, delete=not args.keep) as home,
        contextlib.closing(Lab(Path(home).absolute(), args.size)) as lab,
    ):
        passed = [run(name, lab, as_json) for name in args.names or BENCHMARKS]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
