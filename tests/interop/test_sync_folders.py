"""`bergy sync` from folders in buckets, and other engines on the tables that it keeps."""

import subprocess

import pytest

from lakes import every_store, ids, only_s3, sqlite_over_store, through_proxy
from peers.bergy import Bergy
from peers.proxy import http_reply


def land(bergy, file, rows):
    bergy.sql(f"COPY ({rows}) TO '{file}'")


def await_note(process, text):
    for line in process.stderr:
        if text in line:
            return
    pytest.fail(f"the sync ended without saying '{text}'")


@every_store
def test_a_folder_in_a_bucket_is_loaded_once(services, kind, unique, tmp_path):
    properties = sqlite_over_store(services, kind, unique, tmp_path)
    bergy = Bergy.configured(properties)
    landing = properties["warehouse"] + "-landing"
    land(bergy, f"{landing}/a.jsonl.gz", "SELECT 1 AS id")
    land(bergy, f"{landing}/_draft.csv", "SELECT 9 AS id")
    bergy.run("sync", landing, "--to", "t", "--once")
    land(bergy, f"{landing}/deep/b.parquet", "SELECT 2 AS id, 'new' AS note")
    for _ in range(2):
        bergy.run("sync", landing, "--to", "t", "--once")
    assert bergy.query("FROM t ORDER BY id") == [{"id": 1, "note": None}, {"id": 2, "note": "new"}]


@only_s3
def test_it_outlasts_an_outage_of_the_store(services, kind, unique, tmp_path):
    properties = sqlite_over_store(services, kind, unique, tmp_path)
    bergy = Bergy.configured(properties)
    landing = properties["warehouse"] + "-landing"
    land(bergy, f"{landing}/a.csv", "SELECT 1 AS id")
    with through_proxy(properties | {"s3.retry.num-retries": "1"}, "s3.endpoint") as (proxied, proxy):
        command = Bergy.configured(proxied).command("sync", landing, "--to", "t", "--commit-every", "100ms")
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            try:
                await_note(process, "synced 1 row")
                proxy.rule = lambda request: http_reply(503) if request.startswith(b"PUT ") else None
                land(bergy, f"{landing}/b.csv", "SELECT 2 AS id")
                await_note(process, "the sync starts again")
                proxy.rule = lambda _: None
                await_note(process, "synced 2 rows")
            finally:
                process.terminate()
        assert process.returncode == 0
    assert ids(bergy, "t") == [1, 2]


@pytest.mark.parametrize("version", [2, 3])
def test_others_read_a_table_that_was_upserted_compacted_and_expired(
    bergy, spark, pyiceberg, table, tmp_path, version
):
    expected = {}
    for file in range(45):
        rows = {(file * 37 + row * 3) % 2000: file for row in range(200)}
        expected |= rows
        (tmp_path / f"{file}.csv").write_text("id,file\n" + "".join(f"{key},{file}\n" for key in rows))
    properties = [f"format-version={version}", "history.expire.max-snapshot-age-ms=1"]
    properties.append("history.expire.min-snapshots-to-keep=5")
    flags = [f"--property={text}" for text in properties]
    flags += ["--to", table, "--once", "--upsert", "--key=id", "--commit-size=1kB"]
    bergy.run("sync", tmp_path, *flags)
    # So that it does not end just after a compaction, with no deletes to read.
    (tmp_path / "last.csv").write_text("id,file\n0,99\n")
    expected[0] = 99
    bergy.run("sync", tmp_path, *flags, "--no-upkeep")
    operations = [row["operation"] for row in bergy.query(f"SELECT operation FROM {table}.snapshots")]
    assert "replace" in operations
    assert len(operations) < 45
    assert bergy.query(f"SELECT DISTINCT content FROM {table}.delete_files") == [{"content": 1}]
    for engine in (bergy, spark, pyiceberg):
        assert sorted((row["id"], row["file"]) for row in engine.read(table)) == sorted(expected.items())
