"""Counts and statistics that are absent or wrong never change an answer."""

import struct

import pyarrow as pa
import pyarrow.parquet as pq

from agreement import assert_bergy_gives
from upkeep import call, edit_avro, edit_metadata, findings, paths


def test_aggregates_read_a_file_whose_count_and_bounds_are_unknown(bergy, table):
    bergy.sql(f"CREATE TABLE {table} AS SELECT 5 AS x", f"INSERT INTO {table} VALUES (NULL), (7)")
    (manifest,) = paths(bergy, f"SELECT path FROM {table}.manifests LIMIT 1")
    expected = {
        f"SELECT count(*) AS n FROM {table}": [{"n": 3}],
        f"SELECT min(x) AS low, max(x) AS high FROM {table}": [{"low": 5, "high": 7}],
        f"SELECT count(*) AS n FROM {table} WHERE x IS NULL": [{"n": 1}],
        f"SELECT count(*) AS n FROM {table} WHERE x IS NOT NULL": [{"n": 2}],
    }
    for unknown in (
        {"lower_bounds": None, "upper_bounds": None, "null_value_counts": None},
        {"record_count": -1},
    ):
        edit_avro(manifest, lambda entry, unknown=unknown: entry["data_file"].update(unknown))
        assert_bergy_gives(bergy, expected)


def test_a_count_never_comes_from_the_summary(bergy, table):
    bergy.sql(f"CREATE TABLE {table} AS FROM range(3)")
    edit_metadata(
        bergy, table, lambda metadata: metadata["snapshots"][0]["summary"].update({"total-records": "9"})
    )
    assert_bergy_gives(bergy, {f"SELECT count(*) AS n FROM {table}": [{"n": 3}]})


def test_imported_statistics_cover_a_row_group_that_has_none(bergy, table, tmp_path):
    long = "z" * 8192
    pq.write_table(pa.table({"s": ["a", "b", long, None]}), tmp_path / "f.parquet", row_group_size=2)
    assert not pq.read_metadata(tmp_path / "f.parquet").row_group(1).column(0).statistics.has_min_max
    bergy.sql(f"CREATE TABLE {table} (s STRING)")
    call(bergy, "add_files", f"'{table}'", f"'{tmp_path}'")
    (metrics,) = bergy.query(f"SELECT unnest(readable_metrics.s) FROM {table}.files")
    assert metrics["upper_bound"] is None or metrics["upper_bound"] > long
    assert_bergy_gives(bergy, {f"FROM {table} WHERE s > 'c'": [{"s": long}]})
    assert findings(bergy, table, "--deep") == []


def test_one_unknown_null_count_makes_the_imported_total_unknown(bergy, table, tmp_path):
    file = tmp_path / "f.parquet"
    pq.write_table(pa.table({"x": [1, 2, 3, None]}), file, row_group_size=2)
    # In Thrift, the second group's null_count of 1 (field 3) becomes its distinct_count (field 4).
    three = b"\x08" + struct.pack("<q", 3)
    front, found, back = file.read_bytes().rpartition(three + b"\x16\x02\x28")
    assert found
    file.write_bytes(front + three + b"\x26\x02\x18" + back)
    groups = pq.read_metadata(file)
    assert [groups.row_group(n).column(0).statistics.has_null_count for n in (0, 1)] == [True, False]
    bergy.sql(f"CREATE TABLE {table} (x BIGINT)")
    call(bergy, "add_files", f"'{table}'", f"'{tmp_path}'")
    assert bergy.query(f"SELECT readable_metrics.x.null_value_count AS n FROM {table}.files") == [{"n": None}]
    assert_bergy_gives(bergy, {f"FROM {table} WHERE x IS NULL": [{"x": None}]})
