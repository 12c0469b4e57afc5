"""Iceberg's functions and Spark's rarer statements give what they give in real Spark."""

import pytest

from agreement import assert_bergy_gives

COLUMNS = "i INT, l BIGINT, n DECIMAL(9, 2), s STRING, b BINARY, d DATE, t TIMESTAMP, ntz TIMESTAMP_NTZ"
ROWS = """
    (0, 0, 0, '', X'', DATE '1970-01-01', TIMESTAMP '1970-01-01 00:00:00', TIMESTAMP_NTZ '1970-01-01 00:00:00'),
    (-1, -9000000000, -1.28, '😀é中', X'00ff80', DATE '1969-12-31', TIMESTAMP '1969-12-31 23:59:59.999999',
     TIMESTAMP_NTZ '1969-01-01 00:00:00'),
    (2147483647, 9223372036854775807, 1234567.89, 'iceberg', X'01', DATE '2024-02-29',
     TIMESTAMP '2023-12-31 20:00:00', TIMESTAMP_NTZ '2026-03-31 23:59:59'),
    (NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL)"""
CALLS = [
    *(f"bucket(97, {column})" for column in ("i", "l", "n", "s", "b", "d", "t", "ntz")),
    *(f"truncate({width}, {column})" for width in (2, 50) for column in "ilnsb"),
    *(f"{unit}({column})" for unit in ("years", "months", "days") for column in ("d", "t", "ntz")),
    "hours(t)",
    "hours(ntz)",
]


@pytest.mark.parametrize("dialect", ["bergy", "spark"])
def test_icebergs_functions(bergy, spark, table, dialect):
    spark.sql(f"CREATE TABLE {table} ({COLUMNS})", f"INSERT INTO {table} VALUES {ROWS}")
    calls = ", ".join(f"default.system.{call} AS c{number}" for number, call in enumerate(CALLS))
    query = f"SELECT {calls} FROM {table}"
    bergy.sql(
        f"SET dialect = '{dialect}'",
        "SET spark.sql.session.timeZone = Asia/Kolkata",
        f"CREATE TABLE {table}_results AS {query}",
    )
    assert spark.read(f"{table}_results") == spark.query(query)


def test_a_filter_on_sparks_buckets(bergy, spark, table):
    spark.sql(
        f"CREATE TABLE {table} PARTITIONED BY (bucket(4, id), truncate(100, n)) "
        "AS SELECT id, CAST(id / 10 - 1 AS DECIMAL(5, 2)) AS n FROM range(20)"
    )
    filters = ["system.bucket(4, id) = 1", "system.bucket(4, id) IN (0, 3)", "system.truncate(100, n) < 0"]
    queries = [f"SELECT * FROM {table} WHERE {condition}" for condition in filters]
    assert_bergy_gives(bergy, {query: spark.query(query) for query in queries})


UPSERT = "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"
MERGE = "MERGE WITH SCHEMA EVOLUTION INTO {} t USING (SELECT id, %s FROM (VALUES (1), (3)) AS v(id)) s ON t.id = s.id %s"
CHANGES = {
    "new_and_wider": MERGE % ("5000000000 AS v, 'x' AS note", UPSERT),
    "nested": MERGE
    % ("named_struct('a', 5L, 'b', 'y') AS s, array(named_struct('a', 6, 'z', 1.5D)) AS l", UPSERT),
    "only_what_is_copied": MERGE % ("'x' AS a, 'y' AS b", "WHEN MATCHED THEN UPDATE SET a = s.a"),
    "change_column": "ALTER TABLE {} CHANGE COLUMN v v BIGINT COMMENT 'wider' FIRST",
}


@pytest.mark.parametrize("change", CHANGES)
def test_changing_the_columns(bergy, spark, table, change):
    ours, theirs = f"{table}_ours", f"{table}_theirs"
    for engine, name in ((bergy, ours), (spark, theirs)):
        engine.sql(
            f"CREATE TABLE {name} (id INT, v INT, s STRUCT<a: INT>, l ARRAY<STRUCT<a: INT>>)",
            f"INSERT INTO {name} VALUES (1, 1, named_struct('a', 1), NULL), (2, 2, NULL, array(named_struct('a', 2)))",
            CHANGES[change].format(name),
        )
    assert spark.session.table(ours).schema == spark.session.table(theirs).schema
    assert spark.read(ours) == spark.read(theirs)
