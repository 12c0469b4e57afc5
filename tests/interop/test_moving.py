"""From Hive to Iceberg, and from one place to another."""

import csv
import shlex
import shutil
import subprocess
from pathlib import Path

import fastavro
import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet as pq
import pytest
from hive_metastore.ttypes import FieldSchema, Partition, SerDeInfo, StorageDescriptor, Table
from pyiceberg.catalog import load_catalog

from agreement import assert_same_history, row_change_properties
from lakes import failure_of, ids
from peers.bergy import Bergy, program, properties
from peers.server import Server
from upkeep import SOON, call, contents, findings, folder_of, history, paths, tool

PARTITIONS = {
    "n=1/d=2024%2F01%2F02": [1, 2],
    "n=__HIVE_DEFAULT_PARTITION__/d=a+b%2525": [3],
    "n=2/d=__HIVE_DEFAULT_PARTITION__": [4],
}
HIVE_ROWS = [(1, 1, "2024/01/02"), (2, 1, "2024/01/02"), (3, None, "a+b%25"), (4, 2, None)]


def write_rows(file, format, values):
    file.parent.mkdir(parents=True, exist_ok=True)
    rows = [{"id": id, "tags": {"k": id}} for id in values]
    if format == "avro":
        fields = [{"name": "id", "type": "long"}, {"name": "tags", "type": {"type": "map", "values": "long"}}]
        with file.open("wb") as stream:
            fastavro.writer(stream, {"type": "record", "name": "r", "fields": fields}, rows)
    else:
        table = pa.Table.from_pylist(
            rows, pa.schema({"id": pa.int64(), "tags": pa.map_(pa.string(), pa.int64())})
        )
        (pq if format == "parquet" else pyarrow.orc).write_table(table, file)


def hive_folder(folder, format="parquet"):
    for partition, values in PARTITIONS.items():
        write_rows(folder / partition / "000000_0", format, values)
        (folder / partition / ".000000_0.crc").write_text("crc")
    (folder / "_SUCCESS").touch()
    return folder


def plain_rows(engine, table):
    return sorted(((row["id"], row["n"], row["d"]) for row in engine.read(table)), key=str)


@pytest.mark.parametrize("format", ["parquet", "orc", "avro"])
def test_a_folder_is_migrated_in_place(bergy, spark, java, table, tmp_path, format):
    folder = hive_folder(tmp_path / "events", format)
    before = contents(folder)
    bergy.run("migrate", folder, table)
    assert before.items() <= contents(folder).items()
    assert plain_rows(bergy, table) == HIVE_ROWS
    assert (ids(bergy, f"{table} WHERE n IS NULL"), ids(bergy, f"{table} WHERE tags['k'] = 2")) == ([3], [2])
    assert findings(bergy, table, "--deep") == []
    bergy.sql(f"ALTER TABLE {table} RENAME COLUMN id TO key", f"DELETE FROM {table} WHERE key = 1")
    assert_same_history(bergy, spark, java, table, filters=["n IS NULL", "key > 3"])


def test_add_files_filters_keeps_statistics_and_refuses_what_would_read_wrongly(bergy, table, tmp_path):
    source = f"'`parquet`.`{hive_folder(tmp_path / 'events')}`'"
    bergy.sql(
        f"CREATE TABLE {table} (id BIGINT, n INT, d STRING) PARTITIONED BY (n, d)",
        f"CREATE TABLE {table}_flat (id BIGINT)",
    )
    assert call(bergy, "add_files", f"'{table}'", source, "map('n', '1')") == [
        {"added_files_count": 1, "changed_partition_count": 1}
    ]
    assert bergy.query(f"SELECT readable_metrics.id.upper_bound AS most FROM {table}.files") == [{"most": 2}]
    assert "double its rows" in failure_of(bergy, f"CALL system.add_files('{table}', {source})")
    assert "would be lost" in failure_of(bergy, f"CALL system.add_files('{table}_flat', {source})")
    with_id = pa.schema([pa.field("id", pa.int64(), metadata={"PARQUET:field_id": "7"})])
    bad = {
        "another letter case": pa.table({"ID": [1]}),
        "field id 7": pa.table({"id": [1]}, with_id),
        "cannot be read as": pa.table({"id": ["x"]}),
    }
    for number, (cause, rows) in enumerate(bad.items()):
        (tmp_path / str(number)).mkdir()
        pq.write_table(rows, tmp_path / str(number) / "bad.parquet")
        message = failure_of(bergy, f"CALL system.add_files('{table}_flat', '{tmp_path}/{number}')")
        assert (cause in message, "bad.parquet" in message) == (True, True), message
    assert ids(bergy, table) == [1, 2]


def test_partition_types_are_inferred_without_changing_a_value(bergy, table, tmp_path):
    write_rows(tmp_path / "zip=01234/day=2026-03-02/big=5000000000/n=7/f", "parquet", [1])
    bergy.run("migrate", tmp_path, table, "--type=n=string")
    assert bergy.query(f"SELECT zip, day, big, n FROM {table}") == bergy.query(
        "SELECT '01234' AS zip, DATE '2026-03-02' AS day, 5000000000 AS big, '7' AS n"
    )


def test_a_snapshot_never_deletes_the_files_that_it_borrows(bergy, table, tmp_path):
    before = contents(hive_folder(tmp_path))
    assert call(bergy, "snapshot", f"'{tmp_path}'", f"'{table}'") == [{"imported_files_count": 3}]
    assert ids(bergy, f"{table} WHERE d IS NULL") == [4]
    bergy.sql(f"DELETE FROM {table} WHERE id < 4")
    for procedure in (f"expire_snapshots('{table}', {SOON})", f"remove_orphan_files('{table}')"):
        assert "gc.enabled=false" in failure_of(bergy, f"CALL system.{procedure}")
    bergy.run("maintain", table, "--apply")
    bergy.sql(f"DROP TABLE {table} PURGE")
    assert contents(tmp_path) == before


def test_a_table_of_a_hive_metastore_is_migrated(services, spark, tmp_path, unique):
    def storage(folder):
        return StorageDescriptor(
            [FieldSchema("id", "bigint"), FieldSchema("added", "int")],
            str(folder),
            "in",
            "out",
            serdeInfo=SerDeInfo("s", "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe", {}),
            parameters={},
        )

    bergy = Bergy("--catalog", services.hive)
    bergy.sql(f"CREATE NAMESPACE {unique}")
    folders = {"1": tmp_path / "t/n=1", "02": tmp_path / "elsewhere"}
    write_rows(tmp_path / "t/n=9/f", "parquet", [9])
    with load_catalog("hive", uri=services.hive)._client as hive:
        hive.create_table(
            Table(
                "t",
                unique,
                sd=storage(tmp_path / "t"),
                partitionKeys=[FieldSchema("n", "string")],
                parameters={},
                tableType="MANAGED_TABLE",
            )
        )
        for value, folder in folders.items():
            write_rows(folder / "f", "parquet", [int(value)])
            hive.add_partition(Partition([value], unique, "t", sd=storage(folder), parameters={}))
    expected = [{"id": 1, "added": None, "n": "1"}, {"id": 2, "added": None, "n": "02"}]
    call(bergy, "snapshot", f"'{unique}.t'", f"'{unique}.trial'")
    assert call(bergy, "migrate", f"'{unique}.t'", "drop_backup => true") == [{"migrated_files_count": 2}]
    spark.attach(unique, {"type": "hive", "uri": services.hive})
    assert bergy.read(f"{unique}.trial") == bergy.read(f"{unique}.t") == spark.read(f"{unique}.{unique}.t")
    assert sorted(bergy.read(f"{unique}.t"), key=lambda row: row["id"]) == expected


def with_history(bergy, table):
    """It has position deletes, equality deletes, vectors, statistics and a tag."""
    bergy.sql(
        f"CREATE TABLE {table} PARTITIONED BY (p) {properties(row_change_properties(2, 'merge-on-read'))} AS SELECT i AS id, i % 2 AS p FROM range(9) r(i)",
        f"DELETE FROM {table} WHERE id < 2",
        f"ALTER TABLE {table} CREATE TAG early",
        f"CALL system.compute_table_stats('{table}')",
    )
    bergy.append(table, pa.table({"id": [2], "p": [0]}), "--upsert", "--key=id,p", "--equality-deletes")
    bergy.sql(
        f"ALTER TABLE {table} SET {properties({'format-version': 3})}", f"DELETE FROM {table} WHERE id = 3"
    )


def copy_listed_files(result):
    """Of rewrite_table_path. Gives each source with its target."""
    pairs = list(csv.reader(Path(result["file_list_location"]).read_text().splitlines()))
    for source, target in pairs:
        Path(target).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, target)
    return pairs


def test_a_copy_has_the_history_and_is_brought_up_to_date(bergy, spark, java, table, tmp_path):
    origin = Bergy("--warehouse", tmp_path)
    with_history(origin, "t")
    copy = "copy", "origin.t", table, f"--attach=origin=sqlite:{tmp_path}/catalog.db"
    hidden = next((tmp_path / "default/t/data").rglob("*-deletes.puffin"))
    hidden.rename(tmp_path / "hidden")
    assert hidden.name in tool(bergy, *copy).stderr
    assert "id" in failure_of(bergy, f"SELECT id FROM {table}")
    (tmp_path / "hidden").rename(hidden)
    bergy.run(*copy)

    origin.sql("UPDATE t SET id = 50 WHERE id = 5", "DELETE FROM t WHERE p = 0")
    assert "copied 2 snapshots" in tool(bergy, *copy).stderr
    assert "copied 0 snapshots and 0 files" in tool(bergy, *copy).stderr
    expected, lineage = history(origin, "t"), origin.query("SELECT id, _row_id FROM t")
    shutil.rmtree(tmp_path / "default")
    assert (history(bergy, table), bergy.query(f"SELECT id, _row_id FROM {table}")) == (expected, lineage)
    assert findings(bergy, table, "--deep") == []
    assert_same_history(bergy, spark, java, table)


@pytest.mark.parametrize("how", ["copy", "rewrite_table_path"])
def test_the_files_of_deleted_entries_may_be_gone(tmp_path, how):
    bergy = Bergy("--warehouse", tmp_path)
    with_history(bergy, "t")
    bergy.sql("ALTER TABLE t DROP TAG early", "DELETE FROM t WHERE p = 0")
    call(bergy, "expire_snapshots", "'t'", SOON)
    gone = paths(bergy, "SELECT data_file.file_path FROM t.entries WHERE status = 2")
    assert {file.exists() for file in gone} == {False}
    if how == "copy":
        bergy.run("copy", "t", "u")
    else:
        (result,) = call(bergy, how, "'t'", f"'{folder_of(bergy, 't')}'", f"'{tmp_path}/longer/path'")
        copy_listed_files(result)
        call(bergy, "register_table", "'u'", f"'{tmp_path}/longer/path/metadata/{result['latest_version']}'")
    assert (ids(bergy, "u"), findings(bergy, "u", "--deep")) == ([5, 7], [])


def test_a_copy_to_s3_behind_the_server_never_undoes_a_change(services, server, tmp_path, unique):
    with Server(
        services,
        services.s3 | {"uri": f"sqlite:{tmp_path}/s3.db", "warehouse": f"s3://lake/{unique}"},
        "--sts-role=arn:aws:iam::123456789012:role/lake",
    ) as remote:
        with_history(server.local, "db.h")
        copy = "copy", "db.h", "remote.t", f"--attach=remote={remote.url}"
        server.local.run(*copy)
        assert history(remote.local, "t") == history(server.local, "db.h")
        remote.local.sql("INSERT INTO t VALUES (77, 1)")
        assert "has been changed" in tool(server.local, *copy).stderr


@pytest.mark.parametrize("catalog", ["--warehouse={}", "--catalog=dir:{}"])
@pytest.mark.parametrize("move", [shutil.copytree, shutil.move])
def test_a_warehouse_that_was_moved_or_copied_is_noticed(tmp_path, catalog, move):
    old, new = tmp_path / "a", tmp_path / "it's longer"
    with_history(Bergy(catalog.format(old)), "t")
    expected = history(Bergy(catalog.format(old)), "t")
    move(old, new)
    original = contents(old)
    bergy = Bergy(catalog.format(new))
    assert history(bergy, "t") == expected
    for statement in (
        "DELETE FROM t",
        f"CALL system.expire_snapshots('t', {SOON})",
        "ALTER TABLE t ADD COLUMN x INT",
        "INSERT INTO t VALUES (70, 0)",
    ):
        message = failure_of(bergy, statement)
    subprocess.run([program(), *shlex.split(message.split("run: bergy ")[1])], check=True)
    assert (history(bergy, "t"), findings(bergy, "t", "--deep")) == (expected, [])
    bergy.sql(
        "DELETE FROM t WHERE id > 4", f"CALL system.expire_snapshots('t', {SOON})", "DROP TABLE t PURGE"
    )
    assert contents(old) == original


def test_rewrite_table_path_lists_what_to_copy_also_incrementally(bergy, spark, java, table, tmp_path):
    with_history(bergy, table)
    prefixes = f"'{folder_of(bergy, table)}'", f"'{tmp_path}/a/longer/path'"
    start, copied = [], []
    for round in range(2):
        (result,) = call(bergy, "rewrite_table_path", f"'{table}'", *prefixes, *start)
        copied.append(copy_listed_files(result))
        start = [f"'{result['latest_version']}'"]
        moved = f"{table}_{round}"
        bergy.sql(
            f"CALL system.register_table('{moved}', '{tmp_path}/a/longer/path/metadata/{result['latest_version']}')"
        )
        assert (history(bergy, moved), findings(bergy, moved, "--deep")) == (history(bergy, table), [])
        bergy.sql(f"DELETE FROM {table} WHERE id = {4 + round}")
    assert not {target for _, target in copied[0]} & {target for _, target in copied[1]}
    assert_same_history(bergy, spark, java, moved)


@pytest.mark.parametrize(
    "log", ["n=1/d=x/delete_delta_0000002_0000002", "n=1/d=x/base_0000005", "_delta_log"]
)
def test_folders_with_transactions_are_refused(bergy, table, tmp_path, log):
    folder = hive_folder(tmp_path / "events")
    write_rows(folder / log / "bucket_00000", "parquet", [9])
    assert "its files are not its rows" in tool(bergy, "migrate", folder, table).stderr


@pytest.mark.parametrize("version", [2, 3])
def test_spark_reads_the_snapshots_that_only_a_backup_still_has(server, spark, tmp_path, unique, version):
    source = Bergy("--warehouse", tmp_path / "source")
    settings = f"'format-version' = '{version}', 'write.delete.mode' = 'merge-on-read'"
    source.sql(
        "CREATE NAMESPACE n",
        f"CREATE TABLE n.t TBLPROPERTIES ({settings}) AS SELECT range AS id FROM range(3)",
        "DELETE FROM n.t WHERE id = 1",
        "CREATE VIEW n.v AS SELECT 7 AS id",
    )
    (old,) = source.query("SELECT snapshot_id::VARCHAR AS id FROM n.t.refs")
    copy = "copy", "n", "backup", f"--attach=backup={server.url}"
    source.run(*copy)
    source.sql(
        "ALTER TABLE n.t ADD COLUMN more INT",
        "INSERT OVERWRITE n.t VALUES (9, 9)",
        "CALL system.expire_snapshots('n.t', older_than => now(), clean_expired_metadata => true)",
    )
    source.run(*copy)
    assert source.run(*copy) == ""
    spark.attach(unique, {"type": "rest", "uri": server.url})
    assert spark.query(f"SELECT * FROM {unique}.n.t VERSION AS OF {old['id']}") == source.query(
        "SELECT * FROM range(0, 3, 2) r(id)"
    )
    assert spark.read(f"{unique}.n.t") == source.read("n.t")
    assert server.local.read("n.v") == source.read("n.v")
