"""Compaction, the other rewrites, and statistics. Spark reads every result."""

import json
import struct
from pathlib import Path

import datasketches
import pyarrow as pa
import pytest

from agreement import assert_same_history, row_change_properties
from lakes import failure_of, ids
from peers.bergy import Bergy, properties
from peers.proxy import Proxy
from peers.server import Server
from upkeep import ALL, call, findings


def inserts(table, count, rows=10):
    return [
        f"INSERT INTO {table} SELECT i, i % 2 FROM range({n * rows}, {(n + 1) * rows}) r(i)"
        for n in range(count)
    ]


def create(table, version=2, **more):
    return f"CREATE TABLE {table} (id INT, p INT) PARTITIONED BY (p) {properties(row_change_properties(version, 'merge-on-read') | more)}"


@pytest.mark.parametrize("version", [2, 3])
def test_compaction_gives_sparks_result(bergy, spark, java, table, version):
    twin = f"{table}_twin"
    for name in (table, twin):
        bergy.sql(create(name, version), *inserts(name, 6), f"DELETE FROM {name} WHERE id IN (1, 2, 13)")
    for arguments in ("where => 'p = 1 AND id >= 10'", "options => map('min-input-files', '2')"):
        ours = call(bergy, "rewrite_data_files", f"table => '{table}'", arguments)[0]
        theirs = spark.query(f"CALL system.rewrite_data_files(table => '{twin}', {arguments})")[0]
        # The second round reads files that each engine wrote in its own way.
        counts = ("rewritten_data_files_count", "added_data_files_count", "failed_data_files_count")
        assert [ours[name] for name in counts] == [theirs[name] for name in counts]
        assert ours["rewritten_bytes_count"] == pytest.approx(theirs["rewritten_bytes_count"], rel=0.1)
        assert list(ours) == list(theirs)
    assert bergy.query(f"SELECT count(*) AS n FROM {table}.delete_files") == [{"n": 0}]
    assert bergy.read(table) == spark.read(twin)
    assert_same_history(bergy, spark, java, table)
    assert findings(bergy, table, "--deep") == []


def test_a_filter_picks_whole_files_and_partial_progress_commits_in_shares(bergy, table):
    rows = "SELECT i AS id, i % 2 AS p, md5(i::STRING) AS text FROM range(40000) r(i)"
    bergy.sql(
        f"CREATE TABLE {table} PARTITIONED BY (p) {properties({'write.parquet.row-group-size-bytes': 50000})} AS {rows}"
    )
    options = "map('target-file-size-bytes', '100000', 'partial-progress.enabled', 'true')"
    (result,) = call(bergy, "rewrite_data_files", f"'{table}'", f"options => {options}", "where => 'id < 2'")
    assert (result["rewritten_data_files_count"], result["added_data_files_count"] > 4) == (2, True)
    assert bergy.query(f"SELECT count(*) AS n FROM {table}.snapshots") == [{"n": 3}]
    assert ids(bergy, table) == list(range(40000))
    assert "did you mean rewrite-all?" in failure_of(
        bergy, f"CALL system.rewrite_data_files('{table}', options => map('rewrite_all', '1'))"
    )


def test_lineage_and_incremental_reads_pass_through_compaction(bergy, spark, table):
    bergy.sql(create(table, 3), f"INSERT INTO {table} VALUES (0, 0), (1, 0), (2, 0)")
    (first,) = bergy.query(f"SELECT snapshot_id FROM {table}.snapshots")
    bergy.sql(f"DELETE FROM {table} WHERE id = 1", f"UPDATE {table} SET id = 20 WHERE id = 2")
    call(bergy, "rewrite_data_files", f"'{table}'", ALL)
    query = f"SELECT id, _row_id AS r, _last_updated_sequence_number AS s FROM {table}"
    assert bergy.query(query) == spark.query(query) == [{"id": 0, "r": 0, "s": 1}, {"id": 20, "r": 2, "s": 3}]
    bergy.sql(f"INSERT INTO {table} VALUES (3, 0)")
    assert ids(bergy, f"iceberg_appends('{table}', {first['snapshot_id']})") == [3]


@pytest.mark.parametrize("kind", ["equality", "position"])
def test_compaction_beside_deletes(services, tmp_path, kind):
    with Server(services, {"warehouse": str(tmp_path)}) as server:
        other = server.local
        other.sql(create("t"), "INSERT INTO t VALUES (1, 0), (2, 0), (3, 0)")
        waiting = [True]

        def race(piece):
            if piece.startswith(b"POST") and waiting and waiting.pop():
                if kind == "equality":
                    other.append(
                        "t",
                        pa.table({"id": [2], "p": [0], "op": ["d"]}),
                        "--upsert",
                        "--key=id,p",
                        "--op-column=op",
                        "--equality-deletes",
                    )
                else:
                    other.sql("DELETE FROM t WHERE id = 2")
                other.sql("INSERT INTO t VALUES (4, 0)")

        with Proxy(server.url, race) as proxy:
            statement = f"CALL system.rewrite_data_files('t', {ALL})"
            if kind == "equality":
                Bergy("--catalog", proxy.url).sql(statement)
                numbers = other.query("SELECT sequence_number AS n FROM t.entries WHERE status < 2")
                assert [row["n"] for row in numbers] == [1, 2, 3]
            else:
                assert "exit status 75" in failure_of(Bergy("--catalog", proxy.url), statement)
        assert ids(other, "t") == [1, 3, 4]


def test_only_dangling_deletes_are_dropped(bergy, java, table):
    java.create(table, {"id": "int", "p": "int"})
    java.change(table, add=[{"id": 1, "p": 0}, {"id": 2, "p": 0}])
    java.change(table, add=[{"id": 9, "p": 0}], delete=[{"id": 9, "p": 0}], keys=["id"])
    java.change(table, delete=[{"id": 2, "p": 0}], keys=["id"])
    (result,) = call(
        bergy, "rewrite_data_files", f"'{table}'", "options => map('remove-dangling-deletes', 'true')"
    )
    assert (result["rewritten_data_files_count"], result["removed_delete_files_count"]) == (0, 1)
    assert ids(bergy, table) == sorted(row["id"] for row in java.read(table)) == [1, 9]


def test_position_deletes_go_once_their_file_is_gone_though_older_data_stays(bergy, table):
    bergy.sql(
        create(table, **{"write.delete.granularity": "partition"}),
        *(f"INSERT INTO {table} SELECT i, 0 FROM range({first}, {first + 10}) r(i)" for first in (0, 10)),
        f"DELETE FROM {table} WHERE id = 0",
        f"DELETE FROM {table} WHERE id = 10",
        f"DELETE FROM {table} WHERE id >= 10",
    )
    call(bergy, "rewrite_data_files", f"'{table}'", "options => map('remove-dangling-deletes', 'true')")
    assert bergy.query(f"SELECT sequence_number AS n FROM {table}.entries WHERE status < 2") == [
        {"n": 1},
        {"n": 3},
    ]
    assert ids(bergy, table) == list(range(1, 10))


def test_sorting_and_z_order_narrow_the_files(bergy, spark, table):
    # The ranges differ, which defeats a curve on the values' own bits.
    bergy.sql(
        f"CREATE TABLE {table} AS SELECT i % 256 AS x, (i // 256) * 1e9 AS y, md5(i::STRING) AS t FROM range(65536) r(i) ORDER BY t"
    )
    options = "options => map('rewrite-all', 'true', 'target-file-size-bytes', '70000')"

    def share_of_files(condition):
        return bergy.query(
            f"SELECT count(DISTINCT _file) / (SELECT count(*) FROM {table}.files) AS s FROM {table} WHERE {condition}"
        )[0]["s"]

    call(bergy, "rewrite_data_files", f"'{table}'", "'sort'", "'x DESC NULLS LAST, y'", options)
    assert (share_of_files("x = 7") < 0.2, share_of_files("y = 7e9")) == (True, 1)
    call(bergy, "rewrite_data_files", f"'{table}'", "'sort'", "'zorder(x, y)'", options)
    assert max(share_of_files("x = 7"), share_of_files("y = 7e9")) < 0.45
    assert spark.query(f"SELECT count(DISTINCT t) AS n FROM {table}") == [{"n": 65536}]


def test_delete_files_are_merged_and_become_vectors(bergy, spark, java, table):
    deletes = [f"DELETE FROM {table} WHERE id IN ({n * 2}, {n * 2 + 20})" for n in range(6)]
    bergy.sql(
        create(table, **{"write.delete.granularity": "partition"}), *inserts(table, 2, rows=20), *deletes
    )
    expected = bergy.read(table)
    assert list(call(bergy, "rewrite_position_delete_files", f"'{table}'")[0].values())[:2] == [6, 1]
    bergy.sql(f"ALTER TABLE {table} SET {properties({'format-version': 3})}")
    assert list(call(bergy, "rewrite_position_delete_files", f"'{table}'")[0].values())[:2] == [1, 2]
    assert bergy.query(f"SELECT DISTINCT file_format FROM {table}.delete_files") == [
        {"file_format": "PUFFIN"}
    ]
    assert bergy.read(table) == expected
    assert_same_history(bergy, spark, java, table)


def test_manifests_are_clustered_by_partition(bergy, spark, java, table):
    bergy.sql(create(table), *inserts(table, 4), f"DELETE FROM {table} WHERE id = 3")
    assert call(bergy, "rewrite_manifests", f"'{table}'") == [
        {"rewritten_manifests_count": 4, "added_manifests_count": 1}
    ]
    assert bergy.query(f"SELECT list(partition.p) AS p FROM {table}.data_files") == [{"p": [0] * 4 + [1] * 4}]
    assert_same_history(bergy, spark, java, table)


def test_sketches_are_those_of_datasketches_and_spark_uses_them(bergy, spark, table):
    bergy.sql(
        f"CREATE TABLE {table} AS SELECT i AS id, repeat('é', i % 40) AS text, NULL::INT AS nothing FROM range(50000) r(i)"
    )
    file = Path(call(bergy, "compute_table_stats", f"'{table}'")[0]["statistics_file"]).read_bytes()
    blobs = json.loads(file[-12 - struct.unpack("<i", file[-12:-8])[0] : -12])["blobs"]
    for blob, values in zip(blobs, [range(50000), ["é" * n for n in range(40)], []], strict=True):
        ours = datasketches.compact_theta_sketch.deserialize(file[blob["offset"] :][: blob["length"]])
        theirs = datasketches.update_theta_sketch(16)
        for value in values:
            theirs.update(value)
        assert list(ours) == sorted(theirs)[:4096]
        assert int(blob["properties"]["ndv"]) == round(ours.get_estimate())
    spark.sql("SET spark.sql.cbo.enabled = true")
    statistics = (
        spark.session.table(table)._jdf.queryExecution().optimizedPlan().stats().attributeStats().toString()
    )
    spark.sql("RESET spark.sql.cbo.enabled")
    assert "ColumnStat(Some(39)" in statistics


@pytest.mark.parametrize("version", [2, 3])
def test_partition_statistics_are_sparks_and_spark_builds_on_them(bergy, spark, table, version):
    bergy.sql(create(table, version), *inserts(table, 2), f"DELETE FROM {table} WHERE id = 3")
    call(bergy, "compute_partition_stats", f"'{table}'")
    bergy.sql(f"INSERT INTO {table} VALUES (99, NULL), (98, 1)")
    theirs = spark.query(f"CALL system.compute_partition_stats('{table}')")[0]["partition_statistics_file"]
    ours = call(bergy, "compute_partition_stats", f"'{table}'")[0]["partition_statistics_file"]
    assert bergy.read(f"'{ours}'") == bergy.read(f"'{theirs}'")
    assert len(bergy.read(f"'{ours}'")) == 3
