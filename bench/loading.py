"""Loading TPC-H's lineitem, partitioned by month."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import duckdb

from bench.lab import COMPRESSION, ZSTD_LEVEL, Lab, as_text
from bench.measure import Figure, Run, race, require_equal, timed
from peers.bergy import quoted
from peers.tpch import tpch_file

CHECKSUM = "SELECT count(*), sum(l_extendedprice), sum(hash(l_orderkey, l_shipdate, l_comment)) FROM {}"


def load_arguments(table: str, file: Path) -> list[str | Path]:
    properties = [f"--property={key}={value}" for key, value in COMPRESSION.items()]
    return [table, file, "--partition-by", "month(l_shipdate)", *properties]


def load(lab: Lab) -> Iterator[Figure]:
    """Load scale 1 with `bergy load`, against DuckDB writing plain Parquet with the same partitions and codec."""
    file, folder = tpch_file("lineitem", 1), lab.home / "plain"

    def bergy() -> Run:
        run = timed(lambda: lab.bergy.run("load", *load_arguments("db.loaded", file)))
        answer = lab.sql(CHECKSUM.format("db.loaded")).answer
        lab.sql("DROP TABLE db.loaded PURGE")
        return Run(answer, run.seconds)

    def plain() -> Run:
        with duckdb.connect() as connection:
            run = timed(
                lambda: connection.execute(
                    f"COPY (SELECT *, year(l_shipdate) * 12 + month(l_shipdate) AS month FROM {quoted(file)})"
                    f" TO {quoted(folder)} (FORMAT parquet, PARTITION_BY month, COMPRESSION zstd,"
                    f" COMPRESSION_LEVEL {ZSTD_LEVEL})"
                )
            )
            answer = as_text(connection.sql(CHECKSUM.format(quoted(folder / "*/*.parquet"))).fetchall())
        shutil.rmtree(folder)
        return Run(answer, run.seconds)

    ours, theirs = race(bergy, plain, runs=5)
    yield Figure("bergy / DuckDB", ours, theirs, at_most=1.25)


def load_under_a_memory_limit(lab: Lab) -> Iterator[Figure]:
    """Load scale 10 (60 million rows) with a memory limit of 1 GB."""
    file = tpch_file("lineitem", 10)
    peak = lab.peak_megabytes("load", *load_arguments("db.large", file), "--memory-limit", "1GB")
    expected = as_text(duckdb.sql(CHECKSUM.format(quoted(file))).fetchall())
    require_equal(lab.sql(CHECKSUM.format("db.large")).answer, expected)
    lab.sql("DROP TABLE db.large PURGE")
    yield Figure("peak resident memory / limit", peak, 1000, at_most=1, unit="MB")
