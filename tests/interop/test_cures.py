"""The cheaper cures, policies and `bergy status`, with Java, Spark and PyIceberg writing and reading."""

import json

import pytest
from py4j.protocol import Py4JJavaError

import bergy as package
from bergy import tools
from peers.bergy import Bergy, properties
from upkeep import call, findings, tool


def pairs(rows):
    return sorted((row["id"], row["v"]) for row in rows)


@pytest.mark.parametrize("version", [2, 3])
def test_javas_equality_deletes_become_positions(bergy, java, spark, pyiceberg, table, version):
    java.create(
        table, {"id": "long", "p": "int", "v": "int"}, [("identity", "p")], {"format-version": str(version)}
    )
    java.change(table, add=[{"id": n, "p": n % 2, "v": 0} for n in range(10)])
    for v in (1, 2):
        changed = [{"id": n, "p": n % 2, "v": v} for n in (v, 5, 6)]
        java.change(table, add=changed, delete=changed, keys=["id"])
    expected = [(n, {1: 1, 2: 2, 5: 2, 6: 2}.get(n, 0)) for n in range(10)]
    lineage = f"SELECT id, _file, _pos{', _row_id' if version == 3 else ''} FROM {table}"
    before = spark.query(lineage)

    (first,) = call(bergy, "convert_equality_deletes", f"'{table}'", "where => 'p = 0'")
    assert first["rewritten_delete_files_count"] == 2
    start = pyiceberg.catalog.load_table(table).current_snapshot().snapshot_id
    call(bergy, "convert_equality_deletes", f"'{table}'")
    assert bergy.query(f"SELECT content FROM {table}.delete_files WHERE content = 2") == []
    for rows in (bergy.read(table), spark.read(table), java.read(table), pyiceberg.read(table)):
        assert pairs(rows) == expected
    assert spark.query(lineage) == before
    assert bergy.query(f"FROM iceberg_changes('{table}', {start})") == []
    assert findings(bergy, table, "--deep") == []


@pytest.mark.parametrize("version", [2, 3])
def test_a_compaction_of_javas_that_counted_on_the_deletes_fails(bergy, java, table, version):
    java.create(table, {"id": "long", "v": "int"}, properties={"format-version": str(version)})
    java.change(table, add=[{"id": 1, "v": 0}, {"id": 2, "v": 0}])
    loaded = java.table(table)
    start = loaded.currentSnapshot()
    file = start.addedDataFiles(loaded.io()).iterator().next()
    rewrite = (
        loaded.newRewrite()
        .validateFromSnapshot(start.snapshotId())
        .dataSequenceNumber(start.sequenceNumber())
    )
    rewrite.deleteFile(file).addFile(file)

    java.change(table, delete=[{"id": 2, "v": 0}], keys=["id"])
    call(bergy, "convert_equality_deletes", f"'{table}'")
    with pytest.raises(Py4JJavaError, match="found new position delete for replaced data file"):
        rewrite.commit()
    assert pairs(java.read(table)) == [(1, 0)]


def test_files_with_cut_bounds_are_not_sorted_for_ever(bergy, spark, table):
    rows = "SELECT 'https://example.com/' || md5(range::STRING) AS url FROM range({}, {})"
    bergy.sql(f"CREATE TABLE {table} AS {rows.format(0, 50)}", f"INSERT INTO {table} {rows.format(50, 99)}")
    assert call(bergy, "sort_overlapping_files", f"'{table}'", "'url'")[0]["rewritten_data_files_count"] == 0
    bergy.sql(f"INSERT INTO {table} VALUES ('a'), ('z')")
    assert call(bergy, "sort_overlapping_files", f"'{table}'", "'url'")[0]["rewritten_data_files_count"] == 3
    assert len(spark.read(table)) == 101


@pytest.mark.parametrize("kind", ["DATE", "TIMESTAMP", "TIMESTAMP_NTZ"])
def test_maintain_deletes_the_rows_that_a_namespaces_policy_no_longer_keeps(bergy, spark, unique, kind):
    table = f"{unique}.t"
    bergy.sql(
        f"CREATE NAMESPACE {unique} WITH PROPERTIES ('bergy.maintenance.keep-rows' = '30d by day')",
        f"CREATE TABLE {table} (id INT, day {kind}) {properties({'write.delete.mode': 'merge-on-read'})}",
        f"INSERT INTO {table} SELECT n, (current_date - n)::{kind} FROM (VALUES (0), (29), (32), (NULL)) v(n)",
        f"CREATE TABLE {unique}.timeless AS SELECT 1 AS id",
    )
    assert "expire_rows: 1 old row to 0" in bergy.run("maintain", unique)
    assert len(spark.read(table)) == 4
    bergy.run("maintain", unique, "--apply")
    assert {row["id"] for row in spark.read(table)} == {0, 29, None}
    assert "expire_rows" not in bergy.run("maintain", unique)


def test_status_in_the_program_and_in_python(tmp_path):
    program = Bergy("--warehouse", tmp_path / "lake")
    (tmp_path / "landing").mkdir()
    (tmp_path / "landing" / "a.csv").write_text("id\n1\n2\n")
    program.run("sync", tmp_path / "landing", "--to", "events", "--once")
    status = json.loads(program.run("status", "events", "--json"))
    (sync,) = status["syncs"]
    assert (status["health"], status["size"]["records"], sync["name"]) == ("healthy", 2, "default")
    assert sync["commit-ms"] == status["last-commit"]["time-ms"]
    assert sync["lag-ms"] >= 0

    catalog = package.load_catalog(warehouse=tmp_path / "lake")
    assert tools.table_status(catalog, "events").syncs == [
        tools.SyncStatus("default", sync["commit-ms"], sync["lag-ms"])
    ]
    program.sql("CREATE TABLE late (id INT) TBLPROPERTIES ('bergy.maintenance.fresh-within' = '1h')")
    assert [each.health for each in tools.table_statuses(catalog)] == ["healthy", "stale"]
    result = tool(program, "status")
    assert (result.returncode, "default.late: it has no commit yet" in result.stdout) == (4, True)
    assert tool(program, "status", "missing").returncode == 1

    events = catalog.load_table("events")
    program.sql("INSERT INTO events VALUES (1), (3)")
    assert events.maintenance.sort_overlapping_files("id").rewritten_files == 2
    program.sql("INSERT INTO events VALUES (4)")
    assert events.maintenance.merge_small_files().rewritten_files == 2
    assert events.maintenance.convert_equality_deletes().rewritten_files == 0
    assert events.maintenance.refresh_statistics() == []
