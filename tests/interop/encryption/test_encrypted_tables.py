"""Every way to change, keep and move a table leaves an encrypted one right, and nothing plain on the disk."""

import contextlib
import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import dask.dataframe as dd
import pandas as pd
import polars as pl
import pytest
from vault import KEY, MARKER, MERGE_ON_READ, Vault, encrypted, rows, totals, totals_of

from bergy import load_catalog
from lakes import append_side_by_side, failure_of, ids, sqlite_over_store
from peers.bergy import Bergy, BergyError

TOMORROW = "now() + INTERVAL 1 DAY"


@pytest.mark.parametrize(
    "settings",
    [{}, MERGE_ON_READ, MERGE_ON_READ | {"write.format.default": "avro"}],
    ids=["copy-on-write", "merge-on-read", "avro"],
)
def test_changes_and_upkeep(vault, settings):
    bergy = vault.bergy
    layout = encrypted(settings | {"write.summary.partition-limit": 10})
    bergy.sql(
        f"CREATE TABLE db.t PARTITIONED BY (region) {layout} AS {rows(0, 3000)}",
        "ALTER TABLE db.t CREATE TAG first",
        "DELETE FROM db.t WHERE id % 10 = 0",
        "UPDATE db.t SET secret = secret || '!' WHERE id % 7 = 0",
        f"MERGE INTO db.t USING ({rows(2991, 3100)}) AS s ON t.id = s.id "
        "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *",
    )
    feed = vault.home / "feed.csv"
    for id, flags in ((3100, ["--equality-deletes"]), (3101, [])):
        feed.write_text(f"id,region,secret\n1,{MARKER}1,{MARKER}x{id}\n{id},{MARKER}0,{MARKER}{id}\n")
        bergy.run("load", "db.t", feed, "--upsert", "--key=secret", "--key=region", *flags)
    bergy.sql(f"DELETE FROM db.t WHERE secret LIKE '{MARKER}x%'")
    expected = [id for id in range(3102) if id % 10 or id >= 3000]
    assert totals(bergy, "db.t") == totals_of(expected)
    assert json.loads(bergy.run("diff", "db.t", "first", "--json"))["removed"]["row-count"] >= 300
    assert "manifest list" in bergy.run("tree", "db.t", "--stats")
    for name in ("files", "entries", "all_manifests", "partitions", "position_deletes", "all_entries"):
        bergy.sql(f"SELECT count(*) FROM db.t.{name}")
    assert bergy.query("SELECT * FROM db.t.files WHERE key_metadata IS NULL") == []
    bergy.sql("CALL system.compute_table_stats('db.t')")
    vault.assert_sealed()

    bergy.sql(
        "ALTER TABLE db.t DROP TAG first",
        "CALL system.rewrite_position_delete_files('db.t')",
        "CALL system.rewrite_data_files('db.t', options => map('rewrite-all', 'true'))",
        "CALL system.rewrite_manifests('db.t')",
        f"CALL system.expire_snapshots('db.t', older_than => {TOMORROW})",
        "CALL system.remove_orphan_files('db.t')",
    )
    assert (
        len(vault.metadata("db.t")["encryption-keys"]) == 2
    )  # That of the one list, and that which seals it.
    bergy.run("maintain", "db.t", "--apply")
    bergy.run("erase", "db.t", "--where", f"secret = '{MARKER}11'", "--yes", "--no-writers")
    expected.remove(11)
    assert totals(bergy, "db.t") == totals_of(expected)
    assert json.loads(bergy.run("check", "db.t", "--deep", "--json"))["findings"] == []

    bergy.sql(
        f"CREATE OR REPLACE TABLE db.t AS {rows(0, 10)}",
        "ALTER TABLE db.t ALTER COLUMN id TYPE DOUBLE USING id::DOUBLE",
        "CREATE TABLE db.alike LIKE db.t",
        "INSERT INTO db.alike FROM db.t",
    )
    assert totals(bergy, "db.alike") == totals_of(range(10))
    vault.assert_sealed()


@pytest.mark.parametrize("codec", ["zstd", "snappy", "gzip", "uncompressed"])
def test_parquets_library_and_bergy_read_the_same_pages(vault, codec):
    source = (
        "SELECT id, nullif(id % 5, 0) AS few, [id, NULL] AS items, {'a': id::STRING} AS nested, "
        "NULL::STRING AS nothing FROM range(30000) AS numbers(id)"
    )
    settings = {
        "write.parquet.compression-codec": codec,
        "write.parquet.page-version": "v2",
        "write.parquet.page-row-limit": 500,
        "write.parquet.row-group-limit": 12_000,
        "write.parquet.bloom-filter-enabled.column.id": "true",
    }
    vault.bergy.sql(f"CREATE TABLE db.t {encrypted(settings)} AS {source}")
    tests = ["id % 997 = 0", "id = 23456", "id BETWEEN 11990 AND 12600"]
    expected = vault.bergy.queries([f"FROM ({source}) WHERE {test}" for test in tests])
    for disabled in ("", "page_reader"):
        setup = f"SET iceberg_disabled_shortcuts = '{disabled}'"
        assert (
            vault.bergy.queries([f"FROM db.t WHERE {test} ORDER BY id" for test in tests], setup) == expected
        )


def test_backups_moves_and_rewritten_paths(vault):
    bergy = vault.bergy
    backup = vault.home / "a_backup_with_longer_paths"
    attach = f"--attach=backup=sqlite:{backup}/catalog.db"
    bergy.sql(
        f"CREATE TABLE db.t {encrypted(MERGE_ON_READ)} AS {rows(0, 100)}", "DELETE FROM db.t WHERE id < 10"
    )
    (first,) = bergy.query("SELECT snapshot_id FROM db.t.snapshots WHERE parent_id IS NULL")
    bergy.run("load", "db.t", "-", "--format=csv", "--idempotency-key=a", stdin=f"id,secret\n100,{MARKER}\n")
    bergy.run("copy", "db", "backup.db", attach)
    bergy.sql(
        "DELETE FROM db.t WHERE id < 20", f"CALL system.expire_snapshots('db.t', older_than => {TOMORROW})"
    )
    bergy.run("copy", "db", "backup.db", attach)
    files = set(backup.rglob("*.json"))
    bergy.run("copy", "db", "backup.db", attach)
    assert set(backup.rglob("*.json")) == files
    vault.assert_sealed(backup)

    moved = backup.rename(vault.home / "moved")
    there = Bergy.configured(vault.settings | {"warehouse": str(moved)})
    there.run("relocate")
    assert totals(there, "db.t") == totals_of(range(20, 101))
    assert totals(there, f"db.t VERSION AS OF {first['snapshot_id']}") == totals_of(range(100))
    there.run("check", "--deep")
    vault.assert_sealed(moved)

    far = vault.home / "far_away_from_the_warehouse"
    arguments = f"'db.t', '{vault.warehouse}', '{far}', staging_location => '{vault.home}/staged'"
    version = ""
    for id in (101, 102):
        bergy.sql(f"INSERT INTO db.t {rows(id, id + 1)}")
        printed = bergy.run(
            "sql", "--format=csv", "-c", f"CALL system.rewrite_table_path({arguments}{version})"
        )
        latest, listed, *_ = printed.splitlines()[1].split(",")
        version = f", start_version => '{latest}'"
        for source, target in (line.split(",") for line in Path(listed).read_text().splitlines()):
            Path(target).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, target)
    bergy.sql(f"CALL system.register_table('db.far', '{next(far.rglob(latest))}')")
    assert totals(bergy, "db.far") == totals_of(range(20, 103))
    bergy.run("check", "db.far", "--deep")
    vault.assert_sealed(far)


def spilled_by(command, folder, stdin=None):
    """Runs it, and looks into the temporary files that it has open, named or not. Gives their kinds."""
    kinds = set()
    environment = os.environ | {"TMPDIR": str(folder)}
    with subprocess.Popen(command, env=environment, stdin=stdin, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with contextlib.suppress(FileNotFoundError, ProcessLookupError, PermissionError):
                for descriptor in Path(f"/proc/{process.pid}/fd").iterdir():
                    name = str(descriptor.readlink())
                    if not name.startswith(str(folder)) or not descriptor.is_file():
                        continue
                    with descriptor.open("rb") as file:
                        start = file.read(1 << 20)
                    if str(descriptor.readlink()) == name and start:  # A descriptor may be used again.
                        assert MARKER.encode() not in start, name
                        kinds.add(Path(name).name[:11])
            time.sleep(0.002)
    assert process.returncode == 0
    return kinds


def test_a_million_rows_spill_nothing_plain(vault):
    scratch = vault.home / "scratch"
    scratch.mkdir()
    source = vault.home / "source.csv"
    padded = (
        f"SELECT * REPLACE (secret || md5(secret) || md5(id::STRING) AS secret) FROM ({rows(0, 1_000_000)})"
    )
    vault.bergy.sql(
        f"COPY ({padded}) TO '{source}'",
        f"CREATE TABLE db.t (id BIGINT, region STRING, secret STRING) PARTITIONED BY (bucket(64, id)) {encrypted()}",
        f"CREATE TABLE db.sorted (id BIGINT, region STRING, secret STRING) {encrypted()}",
    )
    limits = ("--memory-limit=100MB", "--threads=2")
    with subprocess.Popen(["cat", source], stdout=subprocess.PIPE) as pipe:
        load = vault.bergy.command("load", "db.t", "-", "--format=csv", *limits)
        assert spilled_by(load, scratch, pipe.stdout) == {"bergy-input", "bergy-spill"}
    sort = vault.bergy.command("sql", *limits, "-c", "INSERT INTO db.sorted FROM db.t ORDER BY secret DESC")
    assert "duckdb_temp" in spilled_by(sort, scratch)
    assert totals(vault.bergy, "db.sorted") == totals_of(range(1_000_000))
    assert vault.bergy.query(f"FROM db.sorted EXCEPT {padded}") == []
    vault.assert_sealed()


def test_values_larger_than_duckdbs_blocks_come_back_from_a_spill(vault):
    value = "if(i % 2048 = 0, repeat(md5(i::STRING), 12000), '')"
    # 150 MB in all. Each such value is spilled to a file of its own.
    source = f"SELECT i, {value} AS text FROM range(2048 * 400) AS numbers(i) ORDER BY hash(i) OFFSET 1"
    query = f"SELECT bool_and(text = {value}) AS same FROM ({source})"
    printed = vault.bergy.run("sql", "--memory-limit=100MB", "--threads=1", "--format=csv", "-c", query)
    assert printed.split() == ["same", "true"]


def test_the_disk_cache_holds_what_the_store_does(services, kms_key, unique, tmp_path):
    cache = tmp_path / "cache"
    settings = sqlite_over_store(services, "s3", unique, tmp_path) | services.kms
    bergy = Bergy.configured(settings | {"bergy.disk-cache.directory": str(cache)})
    for table, file_format in (("p", "parquet"), ("a", "avro")):
        layout = encrypted(MERGE_ON_READ | {"write.format.default": file_format}, kms_key)
        bergy.sql(f"CREATE TABLE {table} {layout} AS {rows(0, 150_000)}", f"DELETE FROM {table} WHERE id = 0")
        assert totals(bergy, table) == totals(bergy, table) == totals_of(range(1, 150_000))
    cached = b"".join(file.read_bytes() for file in cache.rglob("*") if file.is_file())
    assert len(cached) > 1 << 20
    assert MARKER.encode() not in cached


def test_writers_side_by_side_each_add_their_keys(vault):
    vault.bergy.sql(f"CREATE TABLE db.t (id BIGINT) {encrypted()}")
    expected = append_side_by_side(vault.bergy, "db.t", writers=4, each=5)
    assert ids(vault.bergy, "db.t") == expected
    assert len(vault.metadata("db.t")["encryption-keys"]) == len(expected) + 1
    vault.bergy.run("check", "db.t")


def test_a_sync_encrypts_its_progress_and_its_rejects(vault):
    landing = vault.home / "landing"
    landing.mkdir()
    vault.bergy.sql(f"CREATE TABLE db.t (id BIGINT, secret STRING) {encrypted()}")
    sync = ("sync", landing, "--to=db.t", "--once")
    for id in range(2):
        (landing / f"{id}.csv").write_text(f"id,secret\n{id},{MARKER}\n{MARKER},{id}\n")
        vault.bergy.run(*sync, "--rejects=db.rejects")
    assert ids(vault.bergy, "db.t") == [0, 1]
    assert len(vault.bergy.query(f"FROM db.rejects WHERE record LIKE '%{MARKER}%'")) == 2
    vault.assert_sealed()

    vault.bergy.sql("CREATE TABLE db.plain AS FROM db.rejects LIMIT 0")
    (landing / "2.csv").write_text(f"id,secret\n{MARKER},2\n")
    with pytest.raises(BergyError, match="which is plain"):
        vault.bergy.run(*sync, "--rejects=db.plain")
    Bergy().run("create-key", vault.key_file, "other")
    other = ("--to=db.u", "--once", "--type=id=int", "--property=encryption.key-id=other")
    with pytest.raises(BergyError, match=f"which is under the key '{KEY}'"):
        vault.bergy.run("sync", landing, *other, "--rejects=db.rejects")


def test_python_and_dasks_workers(vault):
    frame = pd.DataFrame({"id": range(600), "secret": [f"{MARKER}{id}" for id in range(600)]})
    with load_catalog("default", **vault.settings) as catalog:
        catalog.sql(f"CREATE TABLE db.t (id BIGINT, secret STRING) {encrypted(MERGE_ON_READ)}")
        table = catalog.load_table("db.t")
        table.append(dd.from_pandas(frame[:500], npartitions=3))
        table.upsert(frame[400:], join_cols=["id"])
        table.delete("id < 10")
        assert sorted(table.scan().to_dask().compute()["secret"]) == sorted(frame["secret"][10:])
        assert table.to_polars().filter(pl.col("id") == 77).collect()["secret"].to_list() == [f"{MARKER}77"]
    vault.assert_sealed()


def test_a_catalog_can_encrypt_every_new_table(tmp_path):
    vault = Vault(tmp_path)
    bergy = Bergy.configured(vault.settings | {"table-default.encryption.key-id": KEY})
    bergy.run("load", "db.t", "-", "--format=csv", stdin=f"id,secret\n1,{MARKER}\n")
    vault.assert_sealed()


def test_what_would_make_a_plain_file_is_refused(vault):
    bergy = vault.bergy
    plain_file = vault.home / "plain" / "rows.parquet"
    plain_file.parent.mkdir()
    bergy.sql(
        f"CREATE TABLE db.t PARTITIONED BY (region) {encrypted()} AS {rows(0, 9)}",
        f"CREATE TABLE db.flat {encrypted()} AS {rows(0, 9)}",
        f"COPY ({rows(0, 9)}) TO '{plain_file}'",
        "CREATE TABLE db.plain AS SELECT 1 AS id",
    )
    Bergy().run("create-key", vault.key_file, "other")
    refusals = {
        "ALTER TABLE db.t UNSET TBLPROPERTIES ('encryption.key-id')": "cannot be changed or removed",
        f"ALTER TABLE db.t SET {encrypted(key='other')}": "cannot be changed or removed",
        f"CREATE OR REPLACE TABLE db.t {encrypted(key='other')} AS SELECT 1 AS id": "cannot be changed",
        f"ALTER TABLE db.plain SET {encrypted()}": "has plain files",
        f"CREATE TABLE db.u (id INT) {encrypted({'format-version': 2})}": "needs format version 3",
        f"CREATE TABLE db.u (id INT) {encrypted(key='slaes')}": "has no key 'slaes'",
        f"CREATE TABLE db.u (id INT) {encrypted({'encryption.data-key-length': 20})}": "16, 24 or 32",
        "CREATE TABLE db.u (id INT) TBLPROPERTIES ('encryption.keyid' = 'sales')": "is no table property",
        f"CREATE TABLE db.u {encrypted({'write.format.default': 'orc'})} AS SELECT 1 AS id": "encrypted ORC",
        f"CALL system.add_files('db.flat', '`parquet`.`{plain_file.parent}`')": "is a plain file",
        "CALL system.compute_partition_stats('db.t')": "no place for a key",
    }
    for statement, reason in refusals.items():
        assert reason in failure_of(bergy, statement), statement
    rejects = vault.home / "rejects.csv"
    with pytest.raises(BergyError, match="bad rows in the plain file"):
        bergy.run("load", "db.t", "-", "--format=csv", "--rejects", rejects, stdin=f"id\n1\n{MARKER}\n")
    assert not rejects.exists()
    assert totals(bergy, "db.t") == totals(bergy, "db.flat") == totals_of(range(9))
    for table in ("t", "flat"):
        (folder,) = vault.warehouse.glob(f"db*/{table}")
        vault.assert_sealed(folder)
