"""Maintenance, against warm local Spark. Each run starts from a fresh copy of the same files.

bergy's time is that of a whole process. Spark's memory is its JVM's resident peak during the call.
"""

import functools
import os
import random
import shutil
from collections.abc import Iterator
from pathlib import Path

import duckdb
import pyarrow as pa

from bench.lab import COMPRESSION, Lab, rows_in
from bench.measure import Figure, Run, Side, Slow, require_equal
from peers.bergy import properties


def compaction(lab: Lab) -> Iterator[Figure]:
    """Compact 2,000 files of 1,000 rows."""
    return _compare(lab, *_small_files(lab, lab.pick(2, 20, 100)))


def compaction_side(lab: Lab, partitions: int) -> Side:
    table, call, check = _small_files(lab, partitions)
    return _from_the_start(lab, table, check, lambda: lab.program("sql", "-c", call))


@functools.cache
def _small_files(lab: Lab, partitions: int) -> tuple[str, str, str]:
    table, step = f"db.small_files_{partitions}", partitions * 1000
    rows = f"SELECT i AS id, i % {partitions} AS p, md5(i::STRING) AS text, i / 7 AS x FROM range({{}}, {{}}) r(i)"
    lab.sql(f"CREATE TABLE {table} PARTITIONED BY (p) {properties(COMPRESSION)} AS {rows.format(0, 0)}")
    for n in range(20):
        lab.sql(f"INSERT INTO {table} {rows.format(n * step, (n + 1) * step)}")
    check = f"SELECT count(*) AS n, sum(id)::BIGINT AS s, count(DISTINCT _file) AS f FROM {table}"
    return table, f"CALL system.rewrite_data_files('{table}')", check


def equality_deletes(lab: Lab) -> Iterator[Figure]:
    """Clear 1,000 equality delete files from 20 million rows: bergy converts them, and Spark rewrites the data."""
    table = _with_equality_deletes(
        lab, "db.keyed", *lab.pick((2000, 5), (2_000_000, 100), (20_000_000, 1000))
    )
    check = f"SELECT count(*) AS n, sum(id)::BIGINT AS s FROM {table}"
    rewrite = "CALL system.rewrite_data_files('{}', options => map('delete-file-threshold', '1'))"
    # The rewrite is too slow to run twice, so Spark warms up on a smaller table.
    if warm_up := lab.pick(None, (200_000, 20), (1_000_000, 100)):
        lab.spark_sql(rewrite.format(_with_equality_deletes(lab, "db.keyed_warm_up", *warm_up)))

    def convert() -> Run:
        run = lab.program("sql", "-c", f"CALL system.convert_equality_deletes('{table}')")
        require_equal(rows_in(lab.sql(f"SELECT count(*) FROM {table}.files WHERE content = 2")), [("0",)])
        return run

    ours, theirs = lab.race(
        _from_the_start(lab, table, check, convert),
        Slow(_from_the_start(lab, table, check, lambda: lab.spark_sql(rewrite.format(table)))),
        runs=3,
    )
    yield Figure("Spark's rewrite / bergy's conversion", theirs, ours, at_least=20)


def _with_equality_deletes(lab: Lab, table: str, rows: int, files: int) -> str:
    """The rows lie in 20 files. Each commit deletes keys from all over them, 1% in all."""
    select = "SELECT i AS id, md5(i::STRING) AS text, i / 7 AS x FROM range({}, {}) r(i)"
    lab.sql(f"CREATE TABLE {table} {properties(COMPRESSION)} AS {select.format(0, 0)}")
    for first in range(0, rows, rows // 20):
        lab.sql(f"INSERT INTO {table} {select.format(first, first + rows // 20)}")
    loaded, keys = lab.catalog.load_table(table), random.Random(1).sample(range(rows), rows // 100)
    for n in range(files):
        ids = keys[n::files]
        deletes = pa.table({"id": ids, "op": ["d"] * len(ids)})
        loaded.upsert(deletes, ["id"], operation_column="op", equality_deletes=True, missing_columns="null")
    return table


def expiry(lab: Lab) -> Iterator[Figure]:
    """Expire 1,000 snapshots, of which every tenth replaced all rows."""
    table = "db.long_history"
    lab.sql(
        f"CREATE TABLE {table} (id INT) {properties({'write.metadata.delete-after-commit.enabled': 'true', 'write.metadata.previous-versions-max': 1})}"
    )
    for n in range(lab.pick(11, 201, 1001)):
        lab.sql(f"INSERT {'INTO' if n % 10 else 'OVERWRITE'} {table} VALUES ({n})")
    folder = lab.warehouse / table.replace(".", "/")
    count = f"SELECT count(*) AS n FROM glob('{folder}/**') WHERE file NOT LIKE '%.crc'"
    yield from _compare(
        lab, table, f"CALL system.expire_snapshots('{table}', TIMESTAMP '2100-01-01 00:00:00')", count
    )


def migration(lab: Lab) -> Iterator[Figure]:
    """Add 10,000 files in 1,000 of Hive's partitions."""
    table = "db.migrated"
    lab.sql(f"CREATE TABLE {table} (id BIGINT, text STRING, p INT) PARTITIONED BY (p)")
    call = f"CALL system.add_files('{table}', '`parquet`.`{_hive_folder(lab)}`')"
    yield from _compare(
        lab,
        table,
        call,
        f"SELECT count(*) AS n, sum(record_count)::BIGINT AS r, max(readable_metrics.id.upper_bound) AS m FROM {table}.files",
    )


def hive_planning(lab: Lab) -> Iterator[Figure]:
    """Find one row among those 10,000 files, in Hive's layout and as an Iceberg table."""
    folder = _hive_folder(lab)
    lab.sql(f"CALL system.snapshot('{folder}', 'db.borrowed')")
    for what, condition in {
        "by partition": "p = 7 AND id = 5007",
        "by another column": "id = 5007",
    }.items():
        sources = f"read_parquet('{folder}/*/*.parquet', hive_partitioning = true)", "db.borrowed"
        hive, iceberg = lab.race(
            *(
                functools.partial(lab.sql, f"SELECT text FROM {source} WHERE {condition}")
                for source in sources
            ),
            runs=3,
        )
        yield Figure(f"{what}, Hive's layout / Iceberg", hive, iceberg)


@functools.cache
def _hive_folder(lab: Lab) -> Path:
    folder = lab.home / "hive"
    partitions = lab.pick(10, 50, 1000)
    step = partitions * 100
    for n in range(10):
        rows = f"SELECT i AS id, md5(i::STRING) AS text, i % {partitions} AS p FROM range({n * step}, {(n + 1) * step}) r(i) ORDER BY p"
        duckdb.sql(
            f"SET threads = 1; COPY ({rows}) TO '{folder}' (FORMAT parquet, PARTITION_BY (p), APPEND); RESET threads"
        )
    return folder


def _compare(lab: Lab, table: str, call: str, check: str) -> Iterator[Figure]:
    ours, theirs = lab.race(
        _from_the_start(lab, table, check, lambda: lab.program("sql", "-c", call)),
        _from_the_start(lab, table, check, lambda: lab.spark_sql(call)),
        runs=3,
    )
    yield Figure("Spark / bergy", theirs, ours, at_least=5)
    yield Figure(
        "peak memory, Spark / bergy", theirs.megabytes or 0, ours.megabytes or 1, at_least=4, unit="MB"
    )


def _from_the_start(lab: Lab, table: str, check: str, work: Side) -> Side:
    folder, saved = lab.warehouse / table.replace(".", "/"), lab.home / "saved" / table
    if not saved.exists():
        shutil.copytree(folder, saved)
    metadata = folder / "metadata" / max(file.name for file in saved.glob("metadata/*.json"))

    def side() -> Run:
        lab.sql(f"DROP TABLE {table}")
        shutil.rmtree(folder)
        shutil.copytree(saved, folder)
        os.sync()
        lab.sql(f"CALL system.register_table('{table}', '{metadata}')")
        run = work()
        return Run(lab.sql(check).answer, run.seconds, run.megabytes)

    return side
