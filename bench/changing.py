"""MERGE against Spark; upserts against PyIceberg, and against themselves in a smaller table."""

import contextlib
import functools
import re
from collections.abc import Iterator

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

import bergy
from bench.events import event_count, events_query
from bench.lab import COMPRESSION, Lab, as_text
from bench.measure import Figure, Run, Sample, Side, Slow, require_equal, timed
from peers.bergy import properties, quoted
from peers.tpch import tpch_file

_BATCHES = 10


def merge_copy_on_write(lab: Lab) -> Iterator[Figure]:
    """Merge 1% of TPC-H's orders at scale 1, copy-on-write, against warm local Spark."""
    return _merge(lab, "copy-on-write")


def merge_on_read(lab: Lab) -> Iterator[Figure]:
    """The same, merge-on-read."""
    return _merge(lab, "merge-on-read")


def merge_side(lab: Lab, scale: float, mode: str) -> Side:
    table, merge = _orders(lab, scale, mode)
    return _undone_after(lab, table, lambda: lab.program("sql", "-c", merge))[0]


def _merge(lab: Lab, mode: str) -> Iterator[Figure]:
    table, merge = _orders(lab, lab.scale, mode)
    sides = _undone_after(lab, table, lambda: lab.sql(merge), lambda: lab.spark_sql(merge))
    ours, theirs = lab.race(*sides, runs=5, warm_ups=3)
    yield Figure("Spark / bergy", theirs, ours, at_least=5)


@functools.cache
def _orders(lab: Lab, scale: float, mode: str) -> tuple[str, str]:
    """The table, as Spark writes it, and the MERGE."""
    table = "db." + re.sub(r"\W", "_", f"orders_{scale}_{mode}")
    orders = tpch_file("orders", scale)
    settings = properties(COMPRESSION | {"write.merge.mode": mode})
    lab.spark.sql(f"CREATE TABLE {table} USING iceberg {settings} AS SELECT * FROM parquet.`{orders}`")
    # Rows from all over the table; one in ten gets a new key.
    lab.sql(
        f"CREATE TABLE {table}_changes AS SELECT * REPLACE (o_orderkey * if(o_custkey % 10 = 0, -1, 1) AS o_orderkey,"
        f" 'X' AS o_orderstatus, 'changed' AS o_comment) FROM {quoted(orders)} ORDER BY hash(o_orderkey)"
        f" LIMIT {round(15_000 * scale)}"
    )
    return table, (
        f"MERGE INTO {table} t USING {table}_changes s ON t.o_orderkey = s.o_orderkey"
        " WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"
    )


def merge_under_a_memory_limit(lab: Lab) -> Iterator[Figure]:
    """Merge 6 million rows (1 GB in memory) into as many, with a memory limit of 500 MB."""
    file = quoted(tpch_file("lineitem", lab.scale))
    changed = f"(SELECT * REPLACE (l_comment || '!' AS l_comment) FROM {file})"
    lab.sql(f"CREATE TABLE db.spilled AS SELECT * FROM {file}")
    merge = (
        f"MERGE INTO db.spilled t USING {changed} s ON t.l_orderkey = s.l_orderkey"
        " AND t.l_linenumber = s.l_linenumber WHEN MATCHED THEN UPDATE SET *"
    )
    peak = lab.program("sql", "--memory-limit", "500MB", "-c", merge).megabytes or 0
    require_equal(lab.sql(_checksum("db.spilled")).answer, as_text(duckdb.sql(_checksum(changed)).fetchall()))
    lab.sql("DROP TABLE db.spilled PURGE")
    yield Figure("limit / peak resident memory", 500, peak, unit="MB")


def upsert_unpartitioned(lab: Lab) -> Iterator[Figure]:
    """Upsert 10,000 rows into 300,000, copy-on-write, against PyIceberg."""
    return _upsert(lab, "db.upserted", "", goal=10)


def upsert_partitioned(lab: Lab) -> Iterator[Figure]:
    """The same, with 168 hour partitions."""
    return _upsert(lab, "db.hourly_events", "PARTITIONED BY (hour(ts))", goal=50)


def _upsert(lab: Lab, table: str, partitioning: str, goal: float) -> Iterator[Figure]:
    rows = lab.pick(300, 30_000, 300_000)

    def events(ids: str, status: str) -> str:
        return (
            f"SELECT id, TIMESTAMP '2026-03-02' + INTERVAL (id * {604_800_000 // rows} % 604800000) MILLISECONDS AS ts,"
            f" 'c-' || hash(id) % 5000 AS customer, hash(id) % 100000 / 100 AS amount, '{status}' AS status"
            f" FROM ({ids}) AS ids(id)"
        )

    columns = "id BIGINT NOT NULL, ts TIMESTAMP, customer STRING, amount DOUBLE, status STRING"
    lab.sql(f"CREATE TABLE {table} ({columns}) {partitioning} {properties(COMPRESSION)}")
    lab.sql(f"ALTER TABLE {table} SET IDENTIFIER FIELDS id")
    lab.sql(f"INSERT INTO {table} {events(f'FROM range({rows})', 'placed')}")
    # Half are updates and half are new, and both halves touch every hour.
    changes = duckdb.sql(events(f"FROM range(0, {2 * rows}, 60)", "shipped")).to_arrow_table()
    changes = changes.cast(changes.schema.set(0, pa.field("id", pa.int64(), nullable=False)))
    file = lab.home / "changes.arrows"
    with pa.ipc.new_stream(str(file), changes.schema) as writer:
        writer.write_table(changes)

    def pyiceberg() -> Run:
        return timed(lambda: lab.pyiceberg.catalog.load_table(table).upsert(changes))

    sides = _undone_after(lab, table, lambda: lab.drive("upsert", table, file), pyiceberg)
    ours, theirs = lab.race(sides[0], Slow(sides[1]), runs=5)
    yield Figure("PyIceberg / bergy", theirs, ours, at_least=goal)


def upsert_scattered_keys(lab: Lab) -> Iterator[Figure]:
    """Upsert 1,000 scattered keys, with deletion vectors, into 1 million events and into 10 million."""
    for shape, partitioning in (("one partition", ""), ("58 partitions", "PARTITIONED BY (days(ts))")):
        with (
            _scattered_upserts(lab, event_count(lab) // 10, partitioning) as into_small,
            _scattered_upserts(lab, event_count(lab), partitioning) as into_large,
        ):
            small, large = Sample.of([into_small()]), Sample.of([into_large()])
            yield Figure(f"{shape}, first batch, a tenth of the rows / all", small, large)
            small, large = lab.race(into_small, into_large, runs=_BATCHES - 1, warm_ups=0)
            yield Figure(f"{shape}, later batches, a tenth of the rows / all", small, large, at_least=0.5)


@contextlib.contextmanager
def _scattered_upserts(lab: Lab, rows: int, partitioning: str) -> Iterator[Side]:
    """A side that upserts the next batch, in this process. At the end the table is checked and dropped."""
    name = f"db.keyed_{rows}"
    settings = properties(COMPRESSION | {"format-version": "3", "write.merge.mode": "merge-on-read"})
    lab.sql(f"CREATE TABLE {name} {partitioning} {settings} AS {events_query(rows)}")
    keys = lab.pick(100, 1000, 1000)
    # Which ids these are says nothing of where their rows lie.
    chosen = f"SELECT event_id FROM ({events_query(rows)}) ORDER BY hash(event_id) LIMIT {keys * _BATCHES}"
    changes = duckdb.sql(
        f"SELECT * REPLACE (-1 AS duration_ms) FROM ({events_query(rows)}) WHERE event_id IN ({chosen})"
        " ORDER BY hash(event_id)"
    ).to_arrow_table()
    table = bergy.load_catalog("default", warehouse=lab.warehouse).load_table(name)
    upserted: list[pa.Table] = []

    def upsert() -> Run:
        upserted.append(changes.slice(len(upserted) * keys, keys))
        return timed(lambda: table.upsert(upserted[-1], join_cols=["event_id"]).rows_updated)

    yield upsert
    ids = pa.concat_tables(upserted)["event_id"]
    found = lab.sql(f"SELECT count(*), sum(event_id) FILTER (duration_ms = -1) FROM {name}")
    require_equal(found.answer, as_text([(rows, pc.sum(ids).as_py())]))
    lab.sql(f"DROP TABLE {name} PURGE")


def _undone_after(lab: Lab, table: str, *changes: Side) -> list[Side]:
    """Both sides change the same table. Each change, with a checksum of the changed table as its answer, and followed by a rollback."""
    (start,) = lab.bergy.query(f"SELECT snapshot_id FROM {table}.refs")

    def undone(change: Side) -> Side:
        def run() -> Run:
            changed = change()
            answer = lab.sql(_checksum(table)).answer
            lab.sql(f"CALL system.rollback_to_snapshot('{table}', {start['snapshot_id']})")
            return Run(answer, changed.seconds, changed.megabytes)

        return run

    return [undone(change) for change in changes]


def _checksum(source: str) -> str:
    return f"SELECT count(*), sum(hash(*COLUMNS(*))) FROM {source}"
