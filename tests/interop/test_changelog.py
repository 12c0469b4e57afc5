"""Changelogs and incremental reads against Spark's."""

import pytest

from agreement import assert_bergy_gives, row_change_properties, snapshot_ids
from peers.bergy import properties
from peers.rows import in_order, rows_of


def make_history(spark, table, settings):
    spark.sql(
        f"CREATE TABLE {table} (id INT, p INT, s STRING) PARTITIONED BY (p) {properties(settings)}",
        f"INSERT INTO {table} VALUES (1, 0, 'a'), (2, 0, 'b'), (3, 0, 'c'), (4, 1, 'd')",
        f"INSERT INTO {table} VALUES (5, 0, 'e'), (6, 2, 'f')",
        f"UPDATE {table} SET s = 'changed' WHERE id = 1",
        f"DELETE FROM {table} WHERE id = 2",
        f"CALL system.rewrite_data_files(table => '{table}', options => map('rewrite-all', 'true'))",
        f"DELETE FROM {table} WHERE p = 1",
        f"INSERT INTO {table} VALUES (7, 1, 'g')",
    )


def test_changelog_views_and_appends(bergy, spark, java, table):
    make_history(spark, table, {"format-version": 2})
    ids = snapshot_ids(java, table)
    for arguments in (
        "",
        f", options => map('start-snapshot-id', '{ids[1]}', 'end-snapshot-id', '{ids[5]}')",
        ", identifier_columns => array('id')",
        ", net_changes => true",
    ):
        call = (
            f"CALL system.create_changelog_view(table => '{table}', changelog_view => 'changes'{arguments})"
        )
        spark.sql(call)
        # Spark dates a net change by the last commit that copied the row, and bergy by the one that made it.
        query = f"SELECT {'id, p, s, _change_type' if 'net' in arguments else '*'} FROM changes"
        assert bergy.queries([query], setup=call) == [spark.query(query)], arguments

    appended = spark.session.read.option("start-snapshot-id", ids[0]).table(table)
    assert_bergy_gives(bergy, {f"FROM iceberg_appends('{table}', {ids[0]})": rows_of(appended.toArrow())})


@pytest.mark.parametrize("version", [2, 3])
def test_changelog_over_delete_files(bergy, spark, java, table, version):
    """Spark refuses this one, so the truth is the difference between the snapshots that it reads."""
    make_history(spark, table, row_change_properties(version, "merge-on-read"))
    java.change(table, delete=[{"id": 3, "p": 0}], keys=["id"])
    expected, before = [], []
    for id in snapshot_ids(java, table):
        rows = spark.read(f"{table} VERSION AS OF {id}")
        for change, these, those in (("INSERT", rows, before), ("DELETE", before, rows)):
            expected += [
                row | {"_change_type": change, "_commit_snapshot_id": id} for row in these if row not in those
            ]
        before = rows
    assert_bergy_gives(
        bergy, {f"SELECT * EXCLUDE (_change_ordinal) FROM {table}.changes": in_order(expected)}
    )
