"""Loading TPC-H's lineitem with `bergy load`."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import duckdb

from bench.lab import COMPRESSION, ZSTD_LEVEL, Lab, as_text
from bench.measure import Figure, Run, Side, require_equal
from peers.bergy import quoted
from peers.tpch import tpch_file

CHECKSUM = "SELECT count(*), sum(l_extendedprice), sum(hash(l_orderkey, l_shipdate, l_comment)) FROM {}"
DUCKDB_AT_ITS_BEST = (
    "SET preserve_insertion_order = false; SET partitioned_write_max_open_files = 2000;"
    " SET partitioned_write_flush_threshold = 100000000"
)
MONTHS = "month(l_shipdate)"
BUCKETS = "bucket(1000, l_partkey)"


def load_arguments(
    table: str, file: Path, partitioning: str = MONTHS, *, is_default: bool = False
) -> list[str | Path]:
    properties = [] if is_default else [f"--property={key}={value}" for key, value in COMPRESSION.items()]
    return [table, file, *(["--partition-by", partitioning] if partitioning else []), *properties]


def by_month(lab: Lab) -> Iterator[Figure]:
    """Load scale 1 by month, against DuckDB writing plain Parquet with the same partitions and codec."""
    return _load(lab, MONTHS, "year(l_shipdate) * 12 + month(l_shipdate)")


def unpartitioned(lab: Lab) -> Iterator[Figure]:
    """The same with no partitions; and with zstd at level 1, which is bergy's default."""
    yield from _load(lab, "", "")
    yield from _load(lab, "", "", is_default=True)


def into_many_partitions(lab: Lab) -> Iterator[Figure]:
    """The same into 1,000 partitions, by which the rows are not sorted."""
    return _load(lab, BUCKETS, "hash(l_partkey) % 1000")


def load_side(lab: Lab, scale: float, partitioning: str, *, is_default: bool = False) -> Side:
    file = tpch_file("lineitem", scale)

    def side() -> Run:
        run = lab.program("load", *load_arguments("db.loaded", file, partitioning, is_default=is_default))
        answer = lab.sql(CHECKSUM.format("db.loaded")).answer
        lab.sql("DROP TABLE db.loaded PURGE")
        return Run(answer, run.seconds, run.megabytes)

    return side


def _load(lab: Lab, partitioning: str, in_duckdb: str, *, is_default: bool = False) -> Iterator[Figure]:
    file, folder = quoted(tpch_file("lineitem", lab.scale)), lab.home / "plain"
    level = 1 if is_default else ZSTD_LEVEL
    options = f"FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL {level}"
    copy = (
        f"COPY (SELECT *, {in_duckdb} AS part FROM {file}) TO {quoted(folder)} ({options}, PARTITION_BY part)"
        if partitioning
        else f"COPY (FROM {file}) TO {quoted(folder)} ({options}, PER_THREAD_OUTPUT)"
    )
    with lab.worker("DuckDB") as worker:
        worker.run("query", DUCKDB_AT_ITS_BEST)

        def plain() -> Run:
            run = worker.run("query", copy)
            answer = worker.run("query", CHECKSUM.format(quoted(folder / "**/*.parquet"))).answer
            shutil.rmtree(folder)
            return Run(answer, run.seconds, run.megabytes)

        in_bergy = load_side(lab, lab.scale, partitioning, is_default=is_default)
        ours, theirs = lab.race(in_bergy, plain, runs=3 if partitioning else 5)
    yield Figure(f"at level {level}, DuckDB / bergy", theirs, ours, at_least=0.91 if partitioning else 1.25)


def load_under_a_memory_limit(lab: Lab) -> Iterator[Figure]:
    """Load scale 10 (60 million rows) with a memory limit of 1 GB."""
    file = tpch_file("lineitem", lab.pick(0.01, 1, 10))
    peak = lab.program("load", *load_arguments("db.large", file), "--memory-limit", "1GB").megabytes or 0
    expected = as_text(duckdb.sql(CHECKSUM.format(quoted(file))).fetchall())
    require_equal(lab.sql(CHECKSUM.format("db.large")).answer, expected)
    lab.sql("DROP TABLE db.large PURGE")
    yield Figure("limit / peak resident memory", 1000, peak, at_least=1, unit="MB")
