"""Metadata tables have Spark's columns and rows, whichever engine wrote the table."""

import pytest

from agreement import row_change_properties
from peers.bergy import properties

METADATA_TABLES = [
    "snapshots",
    "history",
    "refs",
    "metadata_log_entries",
    "manifests",
    "all_manifests",
    "files",
    "data_files",
    "delete_files",
    "all_files",
    "all_data_files",
    "all_delete_files",
    "entries",
    "all_entries",
    "partitions",
    "position_deletes",
]


@pytest.fixture(scope="module", params=[("spark", 2), ("bergy", 3)], ids=["by-spark-v2", "by-bergy-v3"])
def busy_table(request, bergy, spark):
    writer, version = request.param
    table = f"db.busy_{writer}"
    {"spark": spark, "bergy": bergy}[writer].sql(
        f"CREATE TABLE {table} (id INT, p STRING, d DOUBLE, day DATE, s STRUCT<x: DECIMAL(9, 2)>)"
        f" PARTITIONED BY (p) {properties(row_change_properties(version, 'merge-on-read'))}",
        f"INSERT INTO {table} (id, p, d, day, s) VALUES (1, 'a', 0.5, DATE '1969-12-31', NULL),"
        " (2, 'a', CAST('NaN' AS DOUBLE), NULL, NULL), (3, NULL, 1, NULL, NULL), (4, 'gone', 1, NULL, NULL)",
        f"ALTER TABLE {table} CREATE TAG first RETAIN 3 DAYS",
        f"DELETE FROM {table} WHERE id = 1",
        f"ALTER TABLE {table} CREATE BRANCH side WITH SNAPSHOT RETENTION 2 SNAPSHOTS",
        f"DELETE FROM {table} WHERE p = 'gone'",
        f"ALTER TABLE {table} ADD PARTITION FIELD month(day)",
        f"INSERT INTO {table} VALUES (5, 'b', 2, DATE '2024-02-29', NULL)",
    )
    return table


@pytest.mark.parametrize("name", METADATA_TABLES)
def test_metadata_table(bergy, spark, busy_table, name):
    expected = spark.read(f"{busy_table}.{name}")
    actual = bergy.read(f"{busy_table}.{name}")
    assert list(actual[0]) == list(expected[0])
    assert without_empty_counts(actual) == without_empty_counts(expected)


def without_empty_counts(value):
    """A file with no counts of some kind may record an empty map or a null; bergy does not keep which."""
    if isinstance(value, list):
        return [without_empty_counts(element) for element in value]
    if isinstance(value, dict):
        return {k: without_empty_counts(v) for k, v in value.items() if v or not k.endswith("value_counts")}
    return value
