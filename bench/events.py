"""A table of web events in daily partitions, which the benchmarks of everyday work share."""

import functools

from bench.lab import COMPRESSION, Lab, rows_in
from peers.bergy import properties

FIRST_DAY = "2026-01-01"
DAYS = 58


def event_count(lab: Lab) -> int:
    return lab.pick(20_000, 1_000_000, 10_000_000)


def events_query(rows: int) -> str:
    """Nearly in the order of their time. `event_id` is unique and scattered. bergy and DuckDB both run it."""
    microseconds_apart = DAYS * 86_400_000_000 // rows
    return f"""SELECT (i * 2654435761) % 4294967311 AS event_id,
        TIMESTAMPTZ '{FIRST_DAY} 00:00:00+00'
            + to_microseconds(((i // 16 * 16 + hash(i) % 16) * {microseconds_apart} + hash(i, 1) % 1000)::BIGINT) AS ts,
        (hash(i, 2) % 500000)::BIGINT AS user_id,
        ['view', 'view', 'view', 'view', 'click', 'click', 'search', 'buy'][1 + (hash(i, 3) % 8)::INT] AS kind,
        chr(65 + (hash(i, 4) % 7)::INT) || chr(70 + (hash(i, 5) % 9)::INT) AS country,
        'https://shop.example/' || (hash(i, 6) % 40) || '/item/' || (hash(i, 7) % 100000) AS url,
        CASE WHEN hash(i, 3) % 8 = 7 THEN (hash(i, 8) % 50000) / 100 END AS amount,
        (hash(i, 9) % 3000)::INT AS duration_ms
        FROM range({rows}) t(i)"""


@functools.cache
def events_table(lab: Lab) -> str:
    """Makes it once. Benchmarks must not change it."""
    rows = events_query(event_count(lab))
    lab.sql(f"CREATE TABLE db.events PARTITIONED BY (days(ts)) {properties(COMPRESSION)} AS {rows}")
    lab.end_session()
    return "db.events"


def data_files(lab: Lab, table: str) -> list[str]:
    paths = rows_in(lab.sql(f"SELECT file_path FROM {table}.files ORDER BY ALL"))
    return [path.removeprefix("file://") for (path,) in paths]


def same_files(lab: Lab) -> str:
    """The table's files, for plain DuckDB."""
    return f"read_parquet({data_files(lab, events_table(lab))}, hive_partitioning = false)"
