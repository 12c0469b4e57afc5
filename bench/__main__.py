"""./dev bench [NAME...]: exits with status 1 if a figure misses its goal."""

import argparse
import contextlib
import sys
import tempfile
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path

from bench import changing, loading, planning, python_api, remote, scanning, serving, upkeep
from bench.lab import Lab
from bench.measure import Figure

BENCHMARKS: dict[str, Callable[[Lab], Iterator[Figure]]] = {
    "plan": planning.many_files,
    "plan-deletes": planning.many_delete_files,
    "load": loading.load,
    "load-memory": loading.load_under_a_memory_limit,
    "query": scanning.tpch_queries,
    "scan-deletes": scanning.scans_with_deletes,
    "merge-cow": changing.merge_copy_on_write,
    "merge-mor": changing.merge_on_read,
    "merge-memory": changing.merge_under_a_memory_limit,
    "upsert": changing.upsert_unpartitioned,
    "upsert-partitioned": changing.upsert_partitioned,
    "remote": remote.slow_storage,
    "serve-sqlite": serving.on_sqlite,
    "serve-postgres": serving.on_postgres,
    "explorer": serving.explorer,
    "compact": upkeep.compaction,
    "expire": upkeep.expiry,
    "migrate": upkeep.migration,
    "hive-planning": upkeep.hive_planning,
    "python-start": python_api.first_read,
    "python-append": python_api.small_appends,
    "python-read": python_api.reads,
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench", description="Runs the named benchmarks, or all.")
    parser.add_argument("names", nargs="*", metavar="NAME", choices=list(BENCHMARKS))
    parser.add_argument("--list", action="store_true", help="describe the benchmarks")
    args = parser.parse_args()
    if args.list:
        for name, benchmark in BENCHMARKS.items():
            print(f"{name:20}{benchmark.__doc__}")
        return 0

    all_met = True
    with (
        tempfile.TemporaryDirectory(prefix="bergy-bench-") as home,
        contextlib.closing(Lab(Path(home))) as lab,
    ):
        for name in args.names or BENCHMARKS:
            try:
                for figure in BENCHMARKS[name](lab):
                    print(f"{name:20}{figure}", flush=True)
                    all_met &= figure.met
            except Exception:  # The others are still worth their time.
                print(f"{name:20}FAILED\n{traceback.format_exc()}", flush=True)
                all_met = False
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
