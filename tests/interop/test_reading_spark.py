"""Tables that Spark makes give the same rows in bergy, at every snapshot and over both readers."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from agreement import (
    assert_bergy_gives,
    assert_same_answers,
    assert_same_history,
    row_change_properties,
    snapshot_ids,
)
from peers.bergy import properties

LINEAGE = "*, _row_id, _last_updated_sequence_number"


def run(spark, table, *statements):
    spark.sql(*(statement.replace("$t", table) for statement in statements))


@pytest.mark.parametrize(
    ("format", "version"), [("parquet", 2), ("parquet", 3), ("orc", 2), ("orc", 3), ("avro", 2), ("avro", 3)]
)
def test_position_deletes_and_vectors(bergy, spark, java, table, format, version):
    settings = row_change_properties(version, "merge-on-read") | {
        "write.format.default": format,
        "write.delete.granularity": "partition",
        "write.parquet.row-group-size-bytes": 100,
    }
    run(
        spark,
        table,
        f"CREATE TABLE $t (id BIGINT, p INT, s STRING) PARTITIONED BY (p) {properties(settings)}",
        "INSERT INTO $t SELECT id, nullif(id % 3, 2), concat('row ', id) FROM range(900)",
        "INSERT INTO $t VALUES (1000, 0, 'late'), (1001, 0, NULL)",
        "DELETE FROM $t WHERE id % 10 = 0",
        "UPDATE $t SET s = 'changed' WHERE id BETWEEN 700 AND 750",
    )
    columns = "*, _file, _pos" if version == 2 else f"{LINEAGE}, _pos"
    assert_same_history(bergy, spark, java, table, columns, ["id >= 690", "p IS NULL AND s LIKE 'row 8%'"])


def test_deletes_across_upgrades_and_compaction(bergy, spark, java, table):
    run(
        spark,
        table,
        f"CREATE TABLE $t (id BIGINT, s STRING) {properties({'format-version': 1})}",
        "INSERT INTO $t SELECT id, 'a' FROM range(10)",
        "INSERT INTO $t SELECT id, 'b' FROM range(10, 20)",
        f"ALTER TABLE $t SET {properties(row_change_properties(2, 'merge-on-read'))}",
        "DELETE FROM $t WHERE id IN (1, 11)",
        f"ALTER TABLE $t SET {properties({'format-version': 3})}",
        "DELETE FROM $t WHERE id = 3",
        "UPDATE $t SET s = 'c' WHERE id = 5",
        "CALL system.rewrite_manifests('$t')",
        "CALL system.rewrite_data_files(table => '$t', options => map('rewrite-all', 'true'))",
    )
    assert_same_history(bergy, spark, java, table, LINEAGE)


@pytest.mark.parametrize("format", ["parquet", "orc", "avro"])
def test_schema_evolution(bergy, spark, java, table, format):
    run(
        spark,
        table,
        "CREATE TABLE $t (id INT, a INT, b FLOAT, gone STRING, price DECIMAL(5, 2), s STRUCT<x: INT, y: STRING>,"
        " l ARRAY<STRUCT<k: INT, v: FLOAT>>, m MAP<STRING, STRUCT<n: INT>>) PARTITIONED BY (truncate(10, a))"
        + properties({"write.format.default": format}),
        "INSERT INTO $t VALUES (1, -2, 0.1, 'old', 1.5, (1, 'y'), array((1, 0.1)), map('k', struct(1))),"
        " (2, NULL, NULL, NULL, NULL, NULL, NULL, NULL)",
        "ALTER TABLE $t DROP COLUMNS gone, s.y",
        "ALTER TABLE $t ADD COLUMNS gone STRING, s.y STRING, l.element.w INT, m.value.o STRING",
        "ALTER TABLE $t ALTER COLUMN a TYPE BIGINT",
        "ALTER TABLE $t ALTER COLUMN b TYPE DOUBLE",
        "ALTER TABLE $t ALTER COLUMN price TYPE DECIMAL(20, 2)",
        "ALTER TABLE $t ALTER COLUMN l.element.v TYPE DOUBLE",
        "ALTER TABLE $t RENAME COLUMN s.x TO z",
        "INSERT INTO $t VALUES (3, 5000000000, 0.1, 12345678.9, (3, 'new'), array((3, 0.1, 3)), map('k', (3, 'o')), 'new')",
        "ALTER TABLE $t RENAME COLUMN id TO swap",
        "ALTER TABLE $t RENAME COLUMN b TO id",
        "ALTER TABLE $t RENAME COLUMN swap TO b",
        "ALTER TABLE $t ALTER COLUMN gone FIRST",
        "ALTER TABLE $t ALTER COLUMN s.y FIRST",
    )
    filters = ["a = -2", "b = 3", "gone IS NULL", "s.z = 1", "s.y IS NULL", "price < 2", "id > 0.1000000001"]
    assert_same_history(bergy, spark, java, table, filters=filters)


@pytest.mark.parametrize("version", [1, 2])
def test_partition_evolution_over_mixed_formats(bergy, spark, java, table, version):
    insert = (
        "INSERT INTO $t SELECT id, element_at(array('help', 'heat', 'a/b c', NULL), int(id % 4) + 1),"
        " timestamp_ntz'1969-12-31 22:30:00' + make_dt_interval(0, int(id % 5)) FROM range({}, {})"
    )
    run(
        spark,
        table,
        f"CREATE TABLE $t (id BIGINT, s STRING, ts TIMESTAMP_NTZ) {properties({'format-version': version})}",
        insert.format(0, 6),
        "ALTER TABLE $t ADD PARTITION FIELD day(ts)",
        "ALTER TABLE $t ADD PARTITION FIELD truncate(2, s)",
        f"ALTER TABLE $t SET {properties({'write.format.default': 'orc'})}",
        insert.format(6, 12),
        "ALTER TABLE $t REPLACE PARTITION FIELD day(ts) WITH hour(ts)",
        "ALTER TABLE $t DROP PARTITION FIELD truncate(2, s)",
        "ALTER TABLE $t ADD PARTITION FIELD bucket(2, id)",
        f"ALTER TABLE $t SET {properties({'write.format.default': 'avro'})}",
        insert.format(12, 18),
    )
    filters = [
        "ts < '1970-01-01 00:00:00'",
        "s NOT LIKE 'hel%'",
        "s LIKE 'he%'",
        "s IS NULL",
        "id IN (1, 7, 13)",
    ]
    assert_same_history(bergy, spark, java, table, "*, _spec_id, _partition", filters)


def test_imported_files_without_field_ids(bergy, spark, table, tmp_path):
    """INT96 timestamps, two-level lists, name mapping, and a partition column that only the folder has."""
    rows = spark.session.sql(
        "SELECT id, timestamp'1969-12-31 23:59:58.999999' AS ts, array(1, 2) AS l, named_struct('x', id) AS s,"
        " map('k', id) AS m, cast(id AS DECIMAL(9, 2)) AS d, nullif(int(id % 3), 2) AS p FROM range(6)"
    )
    spark.session.conf.set("spark.sql.parquet.writeLegacyFormat", "true")
    rows.write.partitionBy("p").parquet(str(tmp_path / "legacy"))
    spark.session.conf.unset("spark.sql.parquet.writeLegacyFormat")
    rows.write.partitionBy("p").orc(str(tmp_path / "orc"))
    (tmp_path / "reordered" / "p=7").mkdir(parents=True)
    pq.write_table(pa.table({"s": [{"x": 8}], "id": [7]}), tmp_path / "reordered" / "p=7" / "0.parquet")
    run(
        spark,
        table,
        "CREATE TABLE $t (id BIGINT, ts TIMESTAMP, l ARRAY<INT>, s STRUCT<x: BIGINT>, m MAP<STRING, BIGINT>,"
        " d DECIMAL(9, 2), p INT) PARTITIONED BY (p)",
        f"CALL system.add_files('$t', '`parquet`.`{tmp_path}/legacy`')",
        f"CALL system.add_files('$t', '`parquet`.`{tmp_path}/reordered`')",
        f"CALL system.add_files('$t', '`orc`.`{tmp_path}/orc`')",
        "ALTER TABLE $t RENAME COLUMN id TO renamed",
        "ALTER TABLE $t RENAME COLUMN s.x TO y",
    )
    # Iceberg's Spark reader cannot read such lists, so the truth is the rows that went in.
    rows.createOrReplaceTempView("imported")
    renamed = "SELECT id AS renamed, ts, l, named_struct('y', s.x) AS s, m, d, p FROM imported"
    truth = (
        f"({renamed} UNION ALL {renamed} UNION ALL SELECT 7, NULL, NULL, named_struct('y', 8), NULL, NULL, 7)"
    )
    filters = ["true", "p IS NULL", "p = 1", "renamed > 4", "s.y = 8"]
    assert_bergy_gives(
        bergy,
        {
            f"SELECT * FROM {table} WHERE {f}": spark.query(f"SELECT * FROM {truth} WHERE {f}")
            for f in filters
        },
    )


@pytest.mark.parametrize("shredded", [False, True])
def test_variant(bergy, spark, table, shredded):
    # Spark shreds the fields whose type is the same in every row, here `a` and `b`.
    values = [{"a": 1, "b": {"c": [1, 2]}, "z": True}, {"a": 70000, "z": "text"}, {"b": {"d": None}}, {}]
    values += [] if shredded else [[1, "two"], "plain", 7]
    rows = ", ".join(f"({id}, parse_json('{json.dumps(value)}'))" for id, value in enumerate(values))
    settings = {"format-version": 3, "write.parquet.shred-variants": str(shredded).lower()}
    run(
        spark,
        table,
        f"CREATE TABLE $t (id INT, v VARIANT) {properties(settings)}",
        f"INSERT INTO $t VALUES {rows}, (9, NULL)",
    )
    (file,) = spark.query(f"SELECT file_path FROM {table}.files")
    assert ("typed_value" in str(pq.ParquetFile(file["file_path"]).schema)) == shredded
    expected = [{"id": id, "v": value} for id, value in enumerate(values)] + [{"id": 9, "v": None}]
    assert_bergy_gives(bergy, {f"SELECT id, v::JSON AS v FROM {table}": expected})


def test_time_travel_branches_and_tags(bergy, spark, java, table):
    run(
        spark,
        table,
        "CREATE TABLE $t (id INT)",
        "INSERT INTO $t VALUES (1)",
        "ALTER TABLE $t CREATE TAG first",
        "ALTER TABLE $t CREATE BRANCH side",
        "INSERT INTO $t.branch_side VALUES (2)",
        "ALTER TABLE $t ADD COLUMN s STRING",
        "INSERT INTO $t VALUES (3, 'c')",
    )
    run(spark, table, f"CALL system.rollback_to_snapshot('$t', {snapshot_ids(java, table)[0]})")
    moments = [
        row["at"].replace("T", " ")
        for row in spark.query(f"SELECT made_current_at AS `at` FROM {table}.history")
    ]
    sources = [".branch_side", ".tag_first", " VERSION AS OF 'side'", " VERSION AS OF 'first'"]
    sources += [f" TIMESTAMP AS OF '{moment}'" for moment in moments]
    assert_same_answers(bergy, spark, [f"SELECT * FROM {table}{source}" for source in sources])
    assert_same_history(bergy, spark, java, table)


def test_aggregates_that_metadata_may_answer(bergy, spark, table):
    run(
        spark,
        table,
        f"CREATE TABLE $t (id INT, d DOUBLE, s STRING) {properties(row_change_properties(2, 'merge-on-read'))}",
        f"INSERT INTO $t VALUES (1, 1.0, '{'a' * 20}'), (2, double('NaN'), NULL), (3, -0.5, 'a')",
    )
    queries = [
        f"SELECT min({c}) AS low, max({c}) AS high, count({c}) AS n FROM {table}" for c in ("id", "d", "s")
    ]
    assert_same_answers(bergy, spark, queries)
    run(spark, table, "DELETE FROM $t WHERE id = 3")
    assert_same_answers(bergy, spark, queries)


def test_replaced_table_keeps_its_history(bergy, spark, java, table):
    run(
        spark,
        table,
        "CREATE TABLE $t USING iceberg AS SELECT 1 AS id, 'a' AS data",
        "REPLACE TABLE $t USING iceberg PARTITIONED BY (extra) AS SELECT 'b' AS data, true AS extra",
    )
    assert_same_history(bergy, spark, java, table)
