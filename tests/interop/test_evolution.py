"""The same statements give the same table in bergy and in Spark, and each goes on from the other's."""

import json
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from agreement import assert_same_answers, assert_same_history, snapshot_ids
from peers.bergy import properties

CREATE = (
    "CREATE TABLE $t (id INT NOT NULL, a FLOAT COMMENT 'note', day DATE, s STRUCT<x: INT, y: STRING>,"
    " l ARRAY<STRUCT<k: INT>>, m MAP<STRING, STRUCT<n: DECIMAL(5, 2)>>) USING iceberg PARTITIONED BY (month(day))"
)
INSERT = "INSERT INTO $t VALUES (1, 0.5, DATE '1969-12-31', NULL, NULL, NULL)"
ALTERATIONS = [
    "ADD COLUMNS (b STRING COMMENT 'new' AFTER id, s.z ARRAY<INT>, l.element.w MAP<INT, STRUCT<q: DATE>>)",
    "ALTER COLUMN id TYPE BIGINT",
    "ALTER COLUMN a TYPE DOUBLE",
    "ALTER COLUMN m.value.n TYPE DECIMAL(12, 2)",
    "ALTER COLUMN s.z FIRST",
    "ALTER COLUMN a COMMENT 'changed'",
    "RENAME COLUMN s.x TO renamed",
    "DROP COLUMN s.y",
    "SET IDENTIFIER FIELDS id",
    "DROP IDENTIFIER FIELDS id",
    "ALTER COLUMN id DROP NOT NULL",
    "ADD PARTITION FIELD bucket(4, id)",
    "ADD PARTITION FIELD truncate(2, b) AS prefix",
    "REPLACE PARTITION FIELD month(day) WITH year(day)",
    "DROP PARTITION FIELD prefix",
    "ADD PARTITION FIELD month(day)",
    "WRITE ORDERED BY a DESC NULLS FIRST, bucket(4, id)",
    "WRITE UNORDERED",
    "WRITE ORDERED BY b",
]


def metadata_of(java, table):
    return json.loads(Path(java.table(table).operations().current().metadataFileLocation()).read_text())


def definition(metadata):
    keys = ["schemas", "current-schema-id", "last-column-id", "partition-specs", "default-spec-id"]
    return {
        key: metadata[key] for key in [*keys, "last-partition-id", "sort-orders", "default-sort-order-id"]
    }


@pytest.mark.parametrize("version", [1, 2])
def test_alterations_are_sparks(bergy, spark, java, table, version):
    twin = f"{table}_twin"
    statements = [CREATE + properties({"format-version": version}), INSERT]
    statements += [f"ALTER TABLE $t {alteration}" for alteration in ALTERATIONS]
    spark.sql(*(statement.replace("$t", twin) for statement in statements))
    bergy.sql(*(statement.replace("$t", table) for statement in statements))
    assert definition(metadata_of(java, table)) == definition(metadata_of(java, twin))

    for writer, name in ((spark, table), (bergy, twin)):
        writer.sql(f"INSERT INTO {name} VALUES (5000000000, 'b', 0.25, DATE '2024-02-29', NULL, NULL, NULL)")
        assert_same_history(bergy, spark, java, name, filters=["day < DATE '1970-01-01'", "id = 5000000000"])
    assert spark.read(table) == spark.read(twin)


def test_bergy_honours_sparks_sort_order(bergy, spark, java, table):
    spark.sql(
        f"CREATE TABLE {table} (a INT, b INT)", f"ALTER TABLE {table} WRITE ORDERED BY a DESC NULLS FIRST, b"
    )
    bergy.sql(f"INSERT INTO {table} VALUES (1, 2), (NULL, 0), (3, 0), (1, NULL), (1, 1)")
    (file,) = java.data_files(table)
    stored = [tuple(row.values()) for row in pq.read_table(file["file-path"]).to_pylist()]
    assert stored == [(None, 0), (3, 0), (1, None), (1, 1), (1, 2)]
    assert file["sort-order-id"] == java.table(table).sortOrder().orderId()


@pytest.mark.parametrize("first", ["bergy", "spark"])
def test_taking_turns_with_refs(bergy, spark, java, table, first):
    engines = [bergy, spark] if first == "bergy" else [spark, bergy]
    # Each statement, with the ids then on main. {0} is the first snapshot's id, and so on.
    steps = [
        ("INSERT INTO $t VALUES (1)", [1]),
        ("ALTER TABLE $t CREATE TAG v1 RETAIN 7 DAYS", [1]),
        ("ALTER TABLE $t CREATE BRANCH audit RETAIN 30 DAYS WITH SNAPSHOT RETENTION 3 SNAPSHOTS 2 DAYS", [1]),
        ("INSERT INTO $t.branch_audit VALUES (2)", [1]),
        ("CALL system.fast_forward('$t', 'main', 'audit')", [1, 2]),
        ("INSERT INTO $t VALUES (3)", [1, 2, 3]),
        ("CALL system.rollback_to_snapshot('$t', {0})", [1]),
        ("CALL system.cherrypick_snapshot('$t', {2})", [1, 3]),
        ("DELETE FROM $t.branch_audit WHERE id = 1", [1, 3]),
        ("CALL system.set_current_snapshot('$t', {1})", [1, 2]),
        ("ALTER TABLE $t REPLACE TAG v1 AS OF VERSION {2}", [1, 2]),
    ]
    engines[1].sql(f"CREATE TABLE {table} (id INT) USING iceberg")
    snapshots = []
    for number, (statement, ids) in enumerate(steps):
        engines[number % 2].sql(statement.replace("$t", table).format(*snapshots))
        snapshots = snapshot_ids(java, table)
        assert engines[1 - number % 2].read(table) == [{"id": id} for id in ids], statement

    day = 24 * 3600 * 1000
    refs = metadata_of(java, table)["refs"]
    assert refs["v1"] == {"snapshot-id": snapshots[2], "type": "tag", "max-ref-age-ms": 7 * day}
    assert refs["audit"] == {
        "snapshot-id": snapshots[4],
        "type": "branch",
        "max-ref-age-ms": 30 * day,
        "min-snapshots-to-keep": 3,
        "max-snapshot-age-ms": 2 * day,
    }
    assert_same_answers(
        bergy, spark, [f"SELECT * FROM {table}.{s}" for s in ("history", "branch_audit", "tag_v1")]
    )


def test_each_publishes_what_the_other_staged(bergy, spark, table):
    spark.sql(f"CREATE TABLE {table} (id INT) {properties({'write.wap.enabled': 'true'})}")
    spark.sql(f"INSERT INTO {table} VALUES (1)")
    spark.sql("SET spark.wap.id = by_spark", f"INSERT INTO {table} VALUES (2)", "RESET spark.wap.id")
    bergy.sql("SET spark.wap.id = 'by_bergy'", f"INSERT INTO {table} VALUES (3)")
    assert spark.read(table) == bergy.read(table) == [{"id": 1}]
    bergy.sql(f"CALL system.publish_changes('{table}', 'by_spark')")
    spark.sql(f"CALL system.publish_changes('{table}', 'by_bergy')")
    assert spark.read(table) == bergy.read(table) == [{"id": 1}, {"id": 2}, {"id": 3}]


def test_spark_reads_a_transaction_and_a_revert(bergy, spark, java, table):
    bergy.sql(
        f"CREATE TABLE {table} (id INT) {properties({'format-version': 3})}",
        "BEGIN",
        f"INSERT INTO {table} VALUES (1), (2)",
        f"ALTER TABLE {table} ADD COLUMN s STRING",
        f"DELETE FROM {table} WHERE id = 1",
        "COMMIT",
        f"INSERT INTO {table} VALUES (3, 'good')",
    )
    bergy.sql(f"CALL system.revert_snapshot('{table}', {snapshot_ids(java, table)[1]})")
    assert spark.query(f"SELECT id FROM {table}") == [{"id": 1}, {"id": 2}, {"id": 3}]
    assert_same_history(bergy, spark, java, table, "*, _row_id, _last_updated_sequence_number")


def test_bergy_keeps_sparks_statistics_and_properties(bergy, spark, java, table):
    spark.sql(
        f"CREATE TABLE {table} (id INT) PARTITIONED BY (id) {properties({'theirs': 'kept'})}",
        f"INSERT INTO {table} VALUES (1)",
        f"CALL system.compute_table_stats('{table}')",
        f"CALL system.compute_partition_stats('{table}')",
    )
    before = metadata_of(java, table)
    bergy.sql(f"INSERT INTO {table} VALUES (2)")
    after = metadata_of(java, table)
    for key in ("statistics", "partition-statistics", "properties", "table-uuid"):
        assert before[key]
        assert after[key] == before[key]
    assert after["snapshots"][0] == before["snapshots"][0]


@pytest.mark.parametrize("first", ["bergy", "spark"])
def test_views_both_ways(bergy, spark, table, first):
    creator, other = [bergy, spark] if first == "bergy" else [spark, bergy]
    view = f"{table}_view"
    creator.sql(
        f"CREATE TABLE {table} (id INT, s STRING) USING iceberg",
        f"INSERT INTO {table} VALUES (1, 'a'), (2, 'b')",
        f"CREATE VIEW {view} (n, label) AS SELECT id, upper(s) FROM {table} WHERE id > 1",
    )

    assert other.read(view) == [{"n": 2, "label": "B"}]
    creator.sql(f"CREATE OR REPLACE VIEW {view} AS SELECT s FROM {table}")
    assert other.read(view) == [{"s": "a"}, {"s": "b"}]
    name = view.removeprefix("db.")
    assert name in [row["viewName"] for row in spark.query("SHOW VIEWS IN db")]
    other.sql(f"DROP VIEW {view}")
    assert name not in [row["viewName"] for row in spark.query("SHOW VIEWS IN db")]


@pytest.mark.parametrize("version", [2, 3])
def test_others_go_on_from_a_column_that_was_rewritten(bergy, spark, pyiceberg, table, version):
    bergy.sql(
        f"CREATE TABLE {table} PARTITIONED BY (part) TBLPROPERTIES ('format-version' = '{version}')"
        " AS SELECT i AS id, i % 3 AS part, i * 10 AS amount FROM range(200000) r(i)",
        f"ALTER TABLE {table} ALTER COLUMN amount TYPE DECIMAL(12, 2) USING amount / 100",
        f"ALTER TABLE {table} ALTER COLUMN part TYPE STRING USING 'p' || part",
    )
    assert len(pyiceberg.read(table)) == 200000
    spark.sql(f"INSERT INTO {table} VALUES (-1, 'p1', 0.25)", f"DELETE FROM {table} WHERE id = 4")
    query = f"SELECT id, amount FROM {table} WHERE part = 'p1' AND id < 8"
    expected = [{"id": 1, "amount": "0.10"}, {"id": -1, "amount": "0.25"}, {"id": 7, "amount": "0.70"}]
    assert bergy.query(query) == spark.query(query) == expected
    counted = f"SELECT sum(record_count) >= 200000 AS whole FROM {table}.partitions"
    assert spark.query(counted) == [{"whole": True}]
    bergy.run("check", table, "--deep")
