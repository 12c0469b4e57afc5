"""What only the Java library writes: equality deletes, defaults, and most types of version 3."""

import json
import struct

import pytest

from agreement import assert_bergy_gives, assert_same_history, assert_same_history_as_java
from every_type import PRIMITIVES, Layout
from peers.bergy import properties
from peers.rows import in_order, plain, rows_of

FORMATS = ["parquet", "orc", "avro"]


def row(id, p, k, v):
    return {"id": id, "p": p, "k": k, "v": v}


@pytest.mark.parametrize("format", FORMATS)
def test_equality_deletes(bergy, spark, java, table, format):
    columns = {"id": "int", "p": "string", "k": "string", "v": "int"}
    java.create(table, columns, [("identity", "p")], {"write.format.default": format})
    java.change(table, add=[row(id, p, k, 10) for id in range(4) for p in "ab" for k in ("x", "y", None)])
    java.change(table, add=[row(1, "a", "x", 11)], delete=[row(1, "a", "other", 99)], keys=["id"])
    java.change(table, delete=[row(2, "b", None, 99), row(3, "b", "x", 99)], keys=["k", "id"])
    spark.sql(
        f"ALTER TABLE {table} DROP PARTITION FIELD p", f"ALTER TABLE {table} ALTER COLUMN id TYPE BIGINT"
    )
    java.change(table, delete=[row(0, "c", "other", 99)], keys=["id"])
    java.change(table, add=[row(0, "a", "y", 12), row(0, "a", None, 12)])
    java.change(table, delete=[row(9, "c", "y", 99)], keys=["k"])
    spark.sql(
        f"ALTER TABLE {table} RENAME COLUMN id TO renamed",
        f"ALTER TABLE {table} SET {properties({'write.delete.mode': 'merge-on-read'})}",
        f"DELETE FROM {table} WHERE renamed = 3 AND k IS NULL",
    )
    assert_same_history(bergy, spark, java, table)
    # Outside their keys the deletes have values that miss these filters. Java skips them, and shows deleted rows.
    rows = spark.query(f"SELECT * FROM {table}")
    keyless = [row for row in rows if row["k"] is None]
    in_b = [row for row in rows if row["p"] == "b"]
    assert (len(keyless), len(in_b)) == (3, 3)
    assert_bergy_gives(bergy, {f"FROM {table} WHERE p = 'b'": in_b})
    assert_bergy_gives(bergy, {f"FROM {table} WHERE v < 50": rows, f"FROM {table} WHERE k IS NULL": keyless})

    remaining = spark.query(f"SELECT renamed, p, v FROM {table}")
    spark.sql(f"ALTER TABLE {table} DROP COLUMN k")
    assert_bergy_gives(bergy, {f"SELECT * FROM {table}": remaining})


def test_equality_deletes_on_every_type(bergy, java, table):
    layout = Layout()
    rows = rows_of(layout.rows)
    java.create(table, layout.types)
    keys = [column.name for column in PRIMITIVES]
    java.append(table, layout.rows)
    java.change(table, delete=rows[:-1], keys=keys)
    assert_bergy_gives(bergy, {f"SELECT * FROM {table}": rows[-1:]})


@pytest.mark.parametrize("format", ["parquet", "avro"])
def test_initial_defaults_of_every_type(bergy, java, table, format):
    nested = {"type": "struct", "fields": [{"id": 9, "name": "x", "type": "int", "required": False}]}
    java.create(
        table,
        {"id": "int", "point": nested},
        properties={"format-version": "3", "write.format.default": format},
    )
    java.change(table, add=[{"id": 1, "point": {"x": 1}}, {"id": 2}])
    for column in PRIMITIVES:
        java.add_column(table, None, column.name, column.iceberg, plain(column.values[2]))
    java.add_column(table, "point", "y", "int", 42)
    java.set_default(table, "i", 7)
    java.change(table, add=[{"id": 3, "point": {"x": 3}}])
    assert_same_history_as_java(bergy, java, table)
    filters = {"i = 34": [1, 2], "i IS NULL": [3], "point.y = 42": [1], "s IS NOT NULL": [1, 2]}
    assert_bergy_gives(
        bergy,
        {f"SELECT id FROM {table} WHERE {test}": [{"id": id} for id in ids] for test, ids in filters.items()},
    )


def test_defaults_that_bergy_declares(bergy, java, table):
    bergy.sql(
        f"CREATE TABLE {table} (id INT) {properties({'format-version': 3})}",
        f"INSERT INTO {table} VALUES (1)",
        f"ALTER TABLE {table} ADD COLUMNS (n INT DEFAULT 42, s STRING DEFAULT 'é', d DECIMAL(5, 2) DEFAULT -1.5,"
        " ts TIMESTAMPTZ DEFAULT '1969-12-31 23:00:00.5')",
        f"ALTER TABLE {table} ALTER COLUMN n SET DEFAULT 7",
        f"INSERT INTO {table} (id) VALUES (2)",
    )
    others = {"s": "é", "d": "-1.50", "ts": "1969-12-31T23:00:00.5"}
    assert java.read(table) == [{"id": 1, "n": 42, **others}, {"id": 2, "n": 7, **others}]


NANOSECONDS = [
    {"id": id, "ts": instant, "tz": instant, "nothing": None}
    for id, instant in enumerate(["1969-12-31T23:59:58.999999999", "2024-02-29T12:00:00.000000001", None])
]


@pytest.mark.parametrize("format", FORMATS)
def test_nanoseconds_and_unknown_both_ways(bergy, java, table, format):
    columns = {"id": "int", "ts": "timestamp_ns", "tz": "timestamptz_ns", "nothing": "unknown"}
    terms = [("hour", "ts"), ("bucket[4]", "tz"), ("day", "tz")]
    java.create(table, columns, terms, {"format-version": "3", "write.format.default": format})
    java.change(table, add=NANOSECONDS)
    exactly = "'2024-02-29 12:00:00.000000001'"
    filters = {"true": NANOSECONDS, f"ts < {exactly}": NANOSECONDS[:1], f"tz = {exactly}": NANOSECONDS[1:2]}
    query = f"SELECT * REPLACE (tz AT TIME ZONE 'UTC' AS tz) FROM {table}"  # COPY refuses the zone.
    assert_bergy_gives(bergy, {f"{query} WHERE {test}": rows for test, rows in filters.items()})

    bergy.sql(f"INSERT INTO {table} SELECT * FROM {table}")
    assert java.read(table) == in_order(NANOSECONDS * 2)
    assert len({json.dumps(file["partition"]) for file in java.data_files(table)}) == len(NANOSECONDS)


def test_geometry_and_geography_both_ways(bergy, java, table):
    point = struct.pack("<BIdd", 1, 1, 30.0, 10.0).hex()
    line = struct.pack("<BII4d", 1, 2, 2, 0.0, 0.0, -1.5, 2.0).hex()
    rows = [{"id": 1, "flat": point, "round": line}, {"id": 2, "flat": line, "round": None}]
    java.create(
        table, {"id": "int", "flat": "geometry", "round": "geography"}, properties={"format-version": "3"}
    )
    java.change(table, add=rows)
    assert_bergy_gives(
        bergy, {f"SELECT id, ST_AsWKB(flat) AS flat, ST_AsWKB(round) AS round FROM {table}": rows}
    )
    bergy.sql(f"INSERT INTO {table} SELECT * FROM {table}")
    assert java.read(table) == in_order(rows * 2)


def test_bounds_of_shapes_both_ways(bergy, spark, java, table):
    java.create(
        table, {"id": "int", "flat": "geometry", "round": "geography"}, properties={"format-version": "3"}
    )
    for x in (10, 20):
        java.change(table, add=[{"id": x, "flat": struct.pack("<BIdd", 1, 1, x, 0).hex(), "round": None}])
    plan = bergy.run("sql", stdin=f"EXPLAIN FROM {table} WHERE flat && 'POINT (20 0)'")
    assert "Files to read: 1 of 2" in plan

    bergy.sql(f"INSERT INTO {table} VALUES (3, NULL, 'LINESTRING (140 36, -122 38)')")
    iceberg, loaded = spark.session._jvm.org.apache.iceberg, java.table(table)
    file = loaded.currentSnapshot().addedDataFiles(loaded.io()).iterator().next()
    kind = loaded.schema().findType(3)
    bounds = [
        iceberg.types.Conversions.fromByteBuffer(kind, each[3])
        for each in (file.lowerBounds(), file.upperBounds())
    ]
    box = iceberg.geospatial.BoundingBox(*bounds)
    evaluator = iceberg.geospatial.GeospatialPredicateEvaluators.create(kind)
    corners = [iceberg.geospatial.GeospatialBound.createXY(x, y) for x, y in [(180.0, 48.0), (0.0, 37.0)]]
    assert [evaluator.intersects(box, iceberg.geospatial.BoundingBox(at, at)) for at in corners] == [
        True,
        False,
    ]


@pytest.mark.parametrize("format", FORMATS)
def test_peers_read_our_variants(bergy, spark, java, table, format):
    values = [{"a": 1, "b": {"c": [1, "two", None]}}, [True, 2.5e-7], "x" * 100, -7, {"z": "x" * 64, "a": 1}]
    rows = ", ".join(f"({id}, '{json.dumps(value)}'::JSON::VARIANT)" for id, value in enumerate(values))
    bergy.sql(
        f"CREATE TABLE {table} (id INT, v VARIANT) {properties({'format-version': 3, 'write.format.default': format})}",
        f"INSERT INTO {table} VALUES {rows}, (9, NULL)",
    )
    expected = [{"id": id, "v": value} for id, value in enumerate(values)] + [{"id": 9, "v": None}]
    assert java.read(table) == expected
    if format == "parquet":
        texts = spark.query(f"SELECT id, to_json(v) AS v FROM {table}")
        assert [json.loads(text["v"] or "null") for text in texts] == [*values, None]


def test_peers_read_our_typed_variants_after_an_update(bergy, spark, java, table):
    bergy.sql(
        f"CREATE TABLE {table} (id INT, v VARIANT) {properties({'format-version': 3})}",
        f"INSERT INTO {table} VALUES (0, {{s: repeat('x', 64), b: X'ff00', d: 1.05::DECIMAL(9, 2)}}::VARIANT)",
        f"UPDATE {table} SET id = 1",
    )
    assert java.read(table) == [{"id": 1, "v": {"s": "x" * 64, "b": "ff00", "d": "1.05"}}]
    assert spark.query(
        f"SELECT schema_of_variant(v) AS type, variant_get(v, '$.s', 'string') AS s FROM {table}"
    ) == [{"type": "OBJECT<b: BINARY, d: DECIMAL(3,2), s: STRING>", "s": "x" * 64}]
