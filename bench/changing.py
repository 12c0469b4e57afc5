"""MERGE against Spark, and upserts against PyIceberg. Both sides change the same table, rolled back each time."""

from collections.abc import Callable, Iterator

import duckdb
import pyarrow as pa

from bench.lab import COMPRESSION, Lab, as_text
from bench.measure import Figure, Run, race, require_equal, timed
from peers.bergy import properties, quoted
from peers.tpch import tpch_file


def merge_copy_on_write(lab: Lab) -> Iterator[Figure]:
    """Merge 1% of TPC-H's orders at scale 1, copy-on-write, against warm local Spark."""
    return _merge(lab, "db.orders_copied", "copy-on-write")


def merge_on_read(lab: Lab) -> Iterator[Figure]:
    """The same, merge-on-read."""
    return _merge(lab, "db.orders_masked", "merge-on-read")


def _merge(lab: Lab, table: str, mode: str) -> Iterator[Figure]:
    orders = tpch_file("orders", 1)
    settings = properties(COMPRESSION | {"write.merge.mode": mode})
    lab.spark.sql(f"CREATE TABLE {table} USING iceberg {settings} AS SELECT * FROM parquet.`{orders}`")
    # 15,000 rows from all over the table; one in ten gets a new key.
    lab.sql(
        f"CREATE TABLE {table}_changes AS SELECT * REPLACE (o_orderkey * if(o_custkey % 10 = 0, -1, 1) AS o_orderkey,"
        f" 'X' AS o_orderstatus, 'changed' AS o_comment) FROM {quoted(orders)} ORDER BY hash(o_orderkey) LIMIT 15000"
    )
    merge = (
        f"MERGE INTO {table} t USING {table}_changes s ON t.o_orderkey = s.o_orderkey"
        " WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"
    )
    sides = _undone_after(lab, table, lambda: lab.sql(merge), lambda: timed(lambda: lab.spark.sql(merge)))
    ours, theirs = race(*sides, runs=5, warm_ups=3)
    yield Figure("Spark / bergy", theirs, ours, at_least=5)


def merge_under_a_memory_limit(lab: Lab) -> Iterator[Figure]:
    """Merge 6 million rows (1 GB in memory) into as many, with a memory limit of 500 MB."""
    file = quoted(tpch_file("lineitem", 1))
    changed = f"(SELECT * REPLACE (l_comment || '!' AS l_comment) FROM {file})"
    lab.sql(f"CREATE TABLE db.spilled AS SELECT * FROM {file}")
    merge = (
        f"MERGE INTO db.spilled t USING {changed} s ON t.l_orderkey = s.l_orderkey"
        " AND t.l_linenumber = s.l_linenumber WHEN MATCHED THEN UPDATE SET *"
    )
    peak = lab.peak_megabytes("sql", "--memory-limit", "500MB", "-c", merge)
    require_equal(lab.sql(_checksum("db.spilled")).answer, as_text(duckdb.sql(_checksum(changed)).fetchall()))
    lab.sql("DROP TABLE db.spilled PURGE")
    yield Figure("peak resident memory / limit", peak, 500, unit="MB")


def upsert_unpartitioned(lab: Lab) -> Iterator[Figure]:
    """Upsert 10,000 rows into 300,000, copy-on-write, against PyIceberg."""
    return _upsert(lab, "db.events", "", goal=10)


def upsert_partitioned(lab: Lab) -> Iterator[Figure]:
    """The same, with 168 hour partitions."""
    return _upsert(lab, "db.hourly_events", "PARTITIONED BY (hour(ts))", goal=50)


def _upsert(lab: Lab, table: str, partitioning: str, goal: float) -> Iterator[Figure]:
    def events(ids: str, status: str) -> str:
        return (
            "SELECT id, TIMESTAMP '2026-03-02' + INTERVAL (id * 2016 % 604800000) MILLISECONDS AS ts,"
            f" 'c-' || hash(id) % 5000 AS customer, hash(id) % 100000 / 100 AS amount, '{status}' AS status"
            f" FROM ({ids}) AS ids(id)"
        )

    columns = "id BIGINT NOT NULL, ts TIMESTAMP, customer STRING, amount DOUBLE, status STRING"
    lab.sql(f"CREATE TABLE {table} ({columns}) {partitioning} {properties(COMPRESSION)}")
    lab.sql(f"ALTER TABLE {table} SET IDENTIFIER FIELDS id")
    lab.sql(f"INSERT INTO {table} {events('FROM range(300000)', 'placed')}")
    # Half are updates and half are new, and both halves touch every hour.
    changes = duckdb.sql(events("FROM range(0, 600000, 60)", "shipped")).to_arrow_table()
    changes = changes.cast(changes.schema.set(0, pa.field("id", pa.int64(), nullable=False)))
    file = lab.home / "changes.arrows"
    with pa.ipc.new_stream(str(file), changes.schema) as writer:
        writer.write_table(changes)

    def pyiceberg() -> Run:
        return timed(lambda: lab.pyiceberg.catalog.load_table(table).upsert(changes))

    sides = _undone_after(lab, table, lambda: lab.drive("upsert", table, file), pyiceberg)
    ours, theirs = race(*sides, runs=3, warm_ups=0)  # The table has just been written, so it is in memory.
    yield Figure("PyIceberg / bergy", theirs, ours, at_least=goal)


def _undone_after(lab: Lab, table: str, *changes: Callable[[], Run]) -> list[Callable[[], Run]]:
    """Each change, with a checksum of the changed table as its answer, and followed by a rollback."""
    (start,) = lab.bergy.query(f"SELECT snapshot_id FROM {table}.snapshots")

    def undone(change: Callable[[], Run]) -> Callable[[], Run]:
        def run() -> Run:
            seconds = change().seconds
            answer = lab.sql(_checksum(table)).answer
            lab.sql(f"CALL system.rollback_to_snapshot('{table}', {start['snapshot_id']})")
            return Run(answer, seconds)

        return run

    return [undone(change) for change in changes]


def _checksum(source: str) -> str:
    return f"SELECT count(*), sum(hash(*COLUMNS(*))) FROM {source}"
