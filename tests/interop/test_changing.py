"""bergy and Spark take turns changing one table, and agree after each step."""

import pyarrow as pa
import pytest

from agreement import assert_bergy_gives, row_change_properties
from peers.bergy import properties
from peers.rows import in_order

MODES = ["copy-on-write", "merge-on-read"]
SOURCE = "(SELECT * FROM (VALUES {}) AS v(id, p, n)) s"

# Each statement, and what it does to {id: (p, n)}. Only the rows that it updates may get a new sequence number.
STEPS = [
    (
        "INSERT INTO $t SELECT id::INT, (id % 3)::INT, 0 FROM range(30) AS r(id)",
        lambda rows: {id: (id % 3, 0) for id in range(30)},
    ),
    ("DELETE FROM $t WHERE id IN (3, 4)", lambda rows: without(rows, 3, 4)),
    ("DELETE FROM $t WHERE id % 10 = 6", lambda rows: without(rows, 6, 16, 26)),
    ("UPDATE $t SET n = n + 1 WHERE id IN (0, 1, 9)", lambda rows: rows | {0: (0, 1), 1: (1, 1), 9: (0, 1)}),
    ("UPDATE $t SET p = NULL, n = 2 WHERE id IN (1, 12)", lambda rows: rows | {1: (None, 2), 12: (None, 2)}),
    (
        f"MERGE INTO $t t USING {SOURCE.format('(0, 2, 3), (7, 0, -1), (40, 1, 3)')} ON t.id = s.id"
        " WHEN MATCHED AND s.n < 0 THEN DELETE WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *",
        lambda rows: without(rows, 7) | {0: (2, 3), 40: (1, 3)},
    ),
    (
        f"MERGE INTO $t t USING {SOURCE.format('(40, 1, 4), (41, 0, 4)')} ON t.id = s.id"
        " WHEN MATCHED THEN UPDATE SET n = s.n WHEN NOT MATCHED THEN INSERT *"
        " WHEN NOT MATCHED BY SOURCE AND t.id > 27 THEN DELETE",
        lambda rows: without(rows, 28, 29) | {40: (1, 4), 41: (0, 4)},
    ),
    ("DELETE FROM $t WHERE p = 2", lambda rows: {id: row for id, row in rows.items() if row[0] != 2}),
    (
        "INSERT OVERWRITE $t PARTITION (p = 1) VALUES (50, 5)",
        lambda rows: {id: row for id, row in rows.items() if row[0] != 1} | {50: (1, 5)},
    ),
    ("TRUNCATE TABLE $t", lambda rows: {}),
]


def without(rows, *ids):
    return {id: row for id, row in rows.items() if id not in ids}


@pytest.mark.parametrize("first", ["bergy", "spark"])
@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("mode", MODES)
def test_taking_turns(bergy, spark, java, table, mode, version, first):
    engines = [bergy, spark] if first == "bergy" else [spark, bergy]
    settings = properties(row_change_properties(version, mode))
    engines[0].sql(f"CREATE TABLE {table} (id INT, p INT, n INT) USING iceberg PARTITIONED BY (p) {settings}")
    query = f"SELECT *{', _row_id, _last_updated_sequence_number' if version == 3 else ''} FROM {table}"
    model, before = {}, {}
    for number, (statement, effect) in enumerate(STEPS):
        engines[number % 2].sql(statement.replace("$t", table))
        model = effect(model)
        rows = spark.query(query)
        assert sorted((row["id"], (row["p"], row["n"])) for row in rows) == sorted(model.items()), statement
        assert_bergy_gives(bergy, {query: rows})
        if version == 3:
            assert_lineage_survived(before, rows, java.table(table).currentSnapshot().sequenceNumber())
        before = {row["id"]: row for row in rows}

    delete_formats = {
        row["f"] for row in spark.query(f"SELECT file_format AS f FROM {table}.all_delete_files")
    }
    assert delete_formats == (set() if mode == "copy-on-write" else {"PARQUET" if version == 2 else "PUFFIN"})


def assert_lineage_survived(before, rows, sequence_number):
    assert len({row["_row_id"] for row in rows} - {None}) == len(rows)
    for row in rows:
        old = before.get(row["id"])
        if old and (old["p"], old["n"]) == (row["p"], row["n"]):
            assert row == old
        else:
            assert row["_last_updated_sequence_number"] == sequence_number
            assert old is None or row["_row_id"] == old["_row_id"]


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("mode", MODES)
def test_snapshot_summaries_are_sparks(bergy, spark, table, mode, version):
    facts = ["added-records", "deleted-records", "total-records", "added-position-deletes"]
    facts += [
        "total-position-deletes",
        "total-equality-deletes",
        "total-delete-files",
        "changed-partition-count",
    ]
    summaries = []
    for engine, name in ((spark, f"{table}_twin"), (bergy, table)):
        settings = properties(row_change_properties(version, mode))
        engine.sql(
            f"CREATE TABLE {name} (id INT, p INT, n INT) USING iceberg PARTITIONED BY (p) {settings}",
            *(STEPS[number][0].replace("$t", name) for number in (0, 1, 2, 7)),
        )
        snapshots = sorted(spark.read(f"{name}.snapshots"), key=lambda snapshot: snapshot["committed_at"])
        summaries.append([(s["operation"], {k: v for k, v in s["summary"] if k in facts}) for s in snapshots])
    assert summaries[1] == summaries[0]


@pytest.mark.parametrize("format", ["orc", "avro"])
@pytest.mark.parametrize("mode", MODES)
def test_changes_across_upgrades_in_other_formats(bergy, spark, table, mode, format):
    bergy.sql(
        f"CREATE TABLE {table} (id INT, n INT) {properties({'format-version': 1, 'write.format.default': format})}",
        f"INSERT INTO {table} SELECT range, 0 FROM range(5)",
        f"DELETE FROM {table} WHERE id = 0",
        f"ALTER TABLE {table} SET {properties(row_change_properties(2, mode))}",
        f"DELETE FROM {table} WHERE id = 1",
    )
    assert spark.read(table) == [{"id": id, "n": 0} for id in (2, 3, 4)]
    bergy.sql(
        f"ALTER TABLE {table} SET {properties({'format-version': 3})}",
        f"DELETE FROM {table} WHERE id = 2",
        f"UPDATE {table} SET n = 1 WHERE id = 3",
    )
    assert spark.read(table) == [{"id": 3, "n": 1}, {"id": 4, "n": 0}]
    query = f"SELECT id, _row_id, _last_updated_sequence_number FROM {table}"
    assert_bergy_gives(bergy, {query: spark.query(query)})


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("how", [*MODES, "equality-deletes"])
def test_peers_read_upserts(bergy, spark, pyiceberg, table, how, version):
    equality = how == "equality-deletes"
    settings = properties(row_change_properties(version, "merge-on-read" if equality else how))
    spark.sql(
        f"CREATE TABLE {table} (id BIGINT NOT NULL, p STRING, n BIGINT) PARTITIONED BY (p) {settings}",
        f"ALTER TABLE {table} SET IDENTIFIER FIELDS id",
        f"INSERT INTO {table} VALUES (1, 'a', 0), (2, 'a', 0), (3, 'b', 0)",
    )
    changes = pa.table({"id": [1, 3, 4, 4], "p": ["b", "b", "a", "c"], "n": [1, None, 1, 2]})
    bergy.append(table, changes, "--upsert", *(["--equality-deletes"] if equality else []))
    stored = [(1, "b", 1), (2, "a", 0), (3, "b", None), (4, "c", 2)]
    expected = in_order({"id": id, "p": p, "n": n} for id, p, n in stored)
    assert spark.read(table) == expected
    if not equality:
        assert pyiceberg.read(table) == expected


def test_spark_maintains_what_bergy_changed(bergy, spark, table):
    bergy.sql(
        f"CREATE TABLE {table} (id INT, p INT, n INT) PARTITIONED BY (p)"
        + properties(row_change_properties(3, "merge-on-read")),
        *(statement.replace("$t", table) for statement, _ in STEPS[:6]),
    )
    query = f"SELECT *, _row_id, _last_updated_sequence_number FROM {table}"
    rows = bergy.query(query)
    spark.sql(
        f"CALL system.rewrite_manifests('{table}')",
        f"CALL system.rewrite_data_files(table => '{table}', options => map('rewrite-all', 'true'))",
        f"CALL system.expire_snapshots('{table}', TIMESTAMP '2999-01-01 00:00:00')",
    )
    assert spark.query(query) == rows
    assert_bergy_gives(bergy, {query: rows})
