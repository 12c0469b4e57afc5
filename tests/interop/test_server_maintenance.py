"""`bergy serve --maintain` beside Spark and PyIceberg, which must never fail because of it."""

import contextlib
import csv
import json
import sqlite3
import subprocess
import threading
import time

import pyarrow as pa
import pytest
from pyiceberg.exceptions import CommitFailedException
from pyiceberg.types import StringType

from lakes import sqlite_over_store, through_proxy
from peers.bergy import Bergy, properties
from peers.proxy import http_reply
from peers.python import PyIceberg
from peers.server import Server
from upkeep import age, findings, tool

# So that any commit of maintenance that a writer notices fails it.
NO_RETRIES = {"commit.retry.num-retries": 0}


def maintained(services, tmp_path, *flags):
    server = Server(services, {"warehouse": str(tmp_path / "warehouse")}, "--maintain", *flags)
    server.local.sql("CREATE NAMESPACE db")
    return server


def done(server, token=""):
    runs = server.ask("GET", "/v1/bergy/maintenance-runs", token=token)["runs"]
    assert [run for run in runs if run["outcome"] in ("failed", "damaged")] == []
    return [run["procedure"] for run in runs if run["outcome"] == "done"]


def repeat_until(condition, step=lambda: time.sleep(0.05)):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        step()


def ids(rows):
    return sorted(row["id"] for row in rows)


@pytest.mark.parametrize("version", [1, 2])
def test_an_append_lands_on_top_of_maintenance_but_not_of_another_writer(
    services, tmp_path, spark, unique, version
):
    with maintained(services, tmp_path, "--writer-timeout=0s") as server:
        server.local.sql(
            f"CREATE TABLE db.t (id BIGINT) {properties(NO_RETRIES | {'format-version': version})}"
        )
        client = PyIceberg({"uri": server.url})
        table = client.catalog.load_table("db.t")
        for n in range(8):
            table.append(pa.table({"id": [n]}))
        repeat_until(lambda: done(server))
        table.append(pa.table({"id": [8]}))
        snapshot = table.current_snapshot()
        assert (
            table.snapshot_by_id(snapshot.parent_snapshot_id).summary["bergy.maintenance"]
            == "merge_small_files"
        )
        assert (snapshot.summary["total-data-files"], snapshot.summary["total-records"]) == ("2", "9")

        client.append("db.t", pa.table({"id": [9]}))
        with pytest.raises(CommitFailedException):
            table.append(pa.table({"id": [10]}))
        spark.attach(unique, {"type": "rest", "uri": server.url})
        assert ids(spark.read(f"{unique}.db.t")) == ids(client.read("db.t")) == list(range(10))
        assert findings(server.local, "db.t", "--deep") == []


def append_twice(change):
    change.append(pa.table({"id": [8]}))
    change.append(pa.table({"id": [9]}))


def append_with_a_column(change):
    change.update_schema().add_column("note", StringType()).commit()
    change.append(pa.table({"id": [8, 9], "note": ["a", "b"]}))


def append_with_partitions(change):
    change.update_spec().add_identity("id").commit()
    change.append(pa.table({"id": [8, 9]}))


@pytest.mark.parametrize("version", [1, 2])
def test_every_commit_that_only_adds_rows_is_moved_and_no_other(services, tmp_path, version):
    merging = {"commit.manifest-merge.enabled": "true", "commit.manifest.min-count-to-merge": 2}
    cases = [
        (change, settings)
        for change in (append_twice, append_with_a_column, append_with_partitions, None)
        for settings in ({}, merging)
    ]
    with maintained(services, tmp_path, "--writer-timeout=0s") as server:
        server.ask(
            "POST", "/v1/namespaces/db/properties", {"updates": {"bergy.maintenance.enabled": "false"}}
        )
        client = PyIceberg({"uri": server.url})
        for n, (_, settings) in enumerate(cases):
            server.local.sql(
                f"CREATE TABLE db.t{n} (id BIGINT) {properties(NO_RETRIES | settings | {'format-version': version})}",
                *(f"INSERT INTO db.t{n} VALUES ({row})" for row in range(8)),
            )
        tables = [client.catalog.load_table(f"db.t{n}") for n in range(len(cases))]
        server.ask("POST", "/v1/namespaces/db/properties", {"removals": ["bergy.maintenance.enabled"]})
        repeat_until(lambda: len(done(server)) == len(cases))
        for n, (table, (change, _)) in enumerate(zip(tables, cases, strict=True)):
            if change is None:
                with pytest.raises(CommitFailedException):
                    table.overwrite(pa.table({"id": [8]}), "id = 3")
                assert ids(client.read(f"db.t{n}")) == list(range(8))
                continue
            before = table.current_snapshot().snapshot_id
            with table.transaction() as transaction:
                change(transaction)
            assert table.current_snapshot().summary["total-records"] == "10"
            assert ids(client.read(f"db.t{n}")) == list(range(10))
            assert table.scan(row_filter="id = 9").to_arrow()["id"].to_pylist() == [9]
            assert len(table.scan(row_filter="id > 9").plan_files()) == 0
            assert ids(server.local.query(f"FROM iceberg_appends('db.t{n}', {before})")) == [8, 9]
            assert findings(server.local, f"db.t{n}", "--deep") == []


@pytest.mark.parametrize("kind", ["newFastAppend", "newAppend"])
def test_a_moved_append_gets_fresh_row_ids(services, tmp_path, spark, unique, kind):
    settings = NO_RETRIES | {"format-version": 3, "commit.manifest.min-count-to-merge": 4}
    with maintained(services, tmp_path, "--writer-timeout=0s") as server:
        server.local.sql(
            f"CREATE TABLE db.t (id BIGINT) {properties(settings)}",
            *(f"INSERT INTO db.t VALUES ({n})" for n in range(3)),
            "CREATE TABLE db.u (id BIGINT)",
        )
        spark.attach(unique, {"type": "rest", "uri": server.url})
        jvm = spark.session._jvm
        table = jvm.org.apache.iceberg.spark.Spark3Util.loadIcebergTable(
            spark.session._jsparkSession, f"{unique}.db.t"
        )
        server.local.sql("INSERT INTO db.u VALUES (3)")
        (file,) = server.local.query("SELECT file_path, file_size_in_bytes FROM db.u.files")
        builder = jvm.org.apache.iceberg.DataFiles.builder(table.spec()).withPath(file["file_path"])
        data = builder.withFileSizeInBytes(file["file_size_in_bytes"]).withRecordCount(1).build()
        append = getattr(table, kind)().appendFile(data)
        snapshot = append.apply()
        assert len(snapshot.dataManifests(table.io())) == (1 if kind == "newAppend" else 4)

        server.local.sql("CALL system.merge_small_files('db.t')")
        head = {"ref-name": "main", "type": "branch", "snapshot-id": snapshot.snapshotId()}
        updates = [
            {
                "action": "add-snapshot",
                "snapshot": json.loads(jvm.org.apache.iceberg.SnapshotParser.toJson(snapshot)),
            },
            {"action": "set-snapshot-ref", **head},
        ]
        unmoved = {"type": "assert-ref-snapshot-id", "ref": "main", "snapshot-id": snapshot.parentId()}
        server.ask("POST", "/v1/namespaces/db/tables/t", {"requirements": [unmoved], "updates": updates})
        rows = spark.query(f"SELECT id, _row_id AS r, _last_updated_sequence_number AS s FROM {unique}.db.t")
        assert sorted((row["id"], row["s"]) for row in rows) == [(0, 1), (1, 2), (2, 3), (3, 5)]
        assert len({row["r"] for row in rows}) == 4


@pytest.mark.parametrize(
    ("version", "mode"), [(2, "merge-on-read"), (3, "merge-on-read"), (2, "copy-on-write")]
)
def test_a_table_that_spark_never_stops_merging_into_is_maintained(
    services, tmp_path, spark, unique, version, mode
):
    with maintained(services, tmp_path) as server:
        settings = NO_RETRIES | {"format-version": version, "write.merge.mode": mode}
        server.local.sql(f"CREATE TABLE db.t (id BIGINT, v BIGINT) {properties(settings)}")
        spark.attach(unique, {"type": "rest", "uri": server.url})
        rounds = []

        def merge():
            rounds.append(len(rounds) + 1)
            spark.sql(
                f"MERGE INTO {unique}.db.t t USING (SELECT 0 AS id) s ON t.id = s.id "
                f"WHEN MATCHED THEN UPDATE SET v = v + 1 WHEN NOT MATCHED THEN INSERT (id, v) VALUES (0, 1)"
            )

        merge()
        server.local.sql(*(f"INSERT INTO db.t VALUES ({n}, 0)" for n in range(1, 10)))
        repeat_until(lambda: "merge_small_files" in done(server), merge)
        merge()
        rows = spark.read(f"{unique}.db.t")
        assert sorted((row["id"], row["v"]) for row in rows) == [
            (0, len(rounds)),
            *((n, 0) for n in range(1, 10)),
        ]
        assert findings(server.local, "db.t", "--deep") == []


def test_pyiceberg_can_keep_its_table_and_change_rows_without_a_retry(services, tmp_path):
    with maintained(services, tmp_path) as server:
        server.local.sql(f"CREATE TABLE db.t (id BIGINT) {properties(NO_RETRIES)}")
        table = PyIceberg({"uri": server.url}).catalog.load_table("db.t")
        kept = []

        def change():
            kept.append(len(kept))
            table.append(pa.table({"id": [kept[-1], -1]}))
            table.delete("id = -1")

        repeat_until(lambda: "merge_small_files" in done(server), change)
        change()
        assert ids(server.local.read("db.t")) == kept


def test_it_follows_a_namespaces_policies(services, tmp_path, spark, unique):
    with maintained(services, tmp_path, "--writer-timeout=0s") as server:
        rows = "SELECT md5(range::STRING) AS k, current_date - {} AS day FROM range({}, {})"
        server.local.sql(
            f"CREATE TABLE db.t AS {rows.format(0, 0, 75_000)}",
            f"INSERT INTO db.t {rows.format(20, 75_000, 150_000)}",
            f"INSERT INTO db.t {rows.format(30, 150_000, 200_000)}",
        )
        policies = {
            "keep-rows": "25d by day",
            "sort-order": "k",
            "target-file-size": "1MB",
            "statistics": "true",
            "keep-history": "0s",
        }
        updates = {f"bergy.maintenance.{name}": value for name, value in policies.items()}
        server.ask("POST", "/v1/namespaces/db/properties", {"updates": updates})
        wanted = {"expire_rows", "sort_overlapping_files", "refresh_statistics", "expire_snapshots"}
        repeat_until(lambda: wanted <= set(done(server)))
        spark.attach(unique, {"type": "rest", "uri": server.url})
        ranges = spark.query(
            f"SELECT min(k) AS low, max(k) AS high, count(*) AS n FROM {unique}.db.t GROUP BY _file"
        )
        bounds = [
            bound for row in sorted(ranges, key=lambda row: row["low"]) for bound in (row["low"], row["high"])
        ]
        assert (bounds, sum(row["n"] for row in ranges)) == (sorted(bounds), 150_000)
        assert done(server).count("sort_overlapping_files") == 1


def test_rows_that_a_branch_keeps_past_their_policy_show_in_the_status(services, tmp_path):
    with maintained(services, tmp_path, "--writer-timeout=0s") as server:
        server.local.sql(
            f"CREATE TABLE db.t {properties({'write.delete.mode': 'merge-on-read'})} "
            "AS SELECT current_date - 10 * range::INT AS day FROM range(4)",
            "ALTER TABLE db.t CREATE BRANCH audit",
            f"ALTER TABLE db.t SET {properties({'bergy.maintenance.keep-rows': '15d by day'})}",
        )
        printed = tool(server.local, "status")
        assert printed.returncode == 3
        assert "db.t: the policy bergy.maintenance.keep-rows is overdue" in printed.stdout
        assert "db.t: maintenance is held back: main could be fast-forwarded" in printed.stdout
        server.local.sql("ALTER TABLE db.t DROP BRANCH audit")
        repeat_until(lambda: "expire_rows" in done(server))
        (status,) = server.ask("GET", "/v1/bergy/status")["tables"]
        assert (status["health"], status["held-back"]) == ("healthy", [])


def test_a_sync_runs_beside_it(services, tmp_path):
    landing = tmp_path / "landing"
    landing.mkdir()
    with maintained(services, tmp_path, "--writer-timeout=0s") as server:
        policies = {"bergy.maintenance.keep-history": "2s", "bergy.maintenance.keep-snapshots": "3"}
        server.ask("POST", "/v1/namespaces/db/properties", {"updates": policies})
        flags = ["--to=db.t", "--upsert", "--key=id", "--commit-every=100ms"]
        command = Bergy.configured({"uri": server.url}).command("sync", landing, *flags)
        rounds = []
        with subprocess.Popen(command) as process:

            def has_landed():
                assert process.poll() is None
                read = tool(server.local, "sql", "--format=csv", "-c", "SELECT max(id) FROM db.t")
                return read.stdout.split()[-1:] == [str(rounds[-1])]

            def land():
                rounds.append(len(rounds) + 1)
                draft = tmp_path / "draft"
                draft.write_text(f"id,v\n0,{rounds[-1]}\n{rounds[-1]},0\n")
                age(draft, 1).rename(landing / f"{rounds[-1]:04}.csv")
                repeat_until(has_landed)

            try:
                repeat_until(lambda: len(rounds) > 10 and "expire_snapshots" in done(server), land)
                land()
            finally:
                process.terminate()
        assert process.returncode == 0
        rows = PyIceberg({"uri": server.url}).read("db.t")
        assert sorted((row["id"], row["v"]) for row in rows) == [(0, len(rounds)), *((n, 0) for n in rounds)]


def test_on_s3_a_replica_takes_over_from_one_that_was_killed_in_a_run(services, tmp_path, unique):
    catalog = sqlite_over_store(services, "s3", unique, tmp_path)
    local = Bergy.configured(catalog)
    local.sql("CREATE TABLE t (id BIGINT)", *(f"INSERT INTO t VALUES ({n})" for n in range(8)))
    is_writing, is_killed = threading.Event(), threading.Event()

    def stall_the_manifests(request):
        if not (request.startswith(b"PUT ") and b".avro" in request.partition(b"\r\n")[0]):
            return None
        is_writing.set()
        is_killed.wait(60)
        return http_reply(503)

    with through_proxy(catalog, "s3.endpoint") as (proxied, proxy):
        proxy.rule = stall_the_manifests
        with Server(services, proxied, "--maintain") as killed:
            assert is_writing.wait(60)
            killed.process.kill()
            killed.process.wait()
            is_killed.set()
    # As the lease would by itself, 15 seconds later.
    with contextlib.closing(sqlite3.connect(tmp_path / "catalog.db")) as database, database:
        assert (
            database.execute(
                "UPDATE bergy_maintenance_tables SET lease_end_ms = 1, due_ms = 1 WHERE lease_end_ms > 0"
            ).rowcount
            == 1
        )
    with Server(services, catalog, "--maintain") as server:
        repeat_until(lambda: done(server) == ["merge_small_files"])
    assert (len(local.query("FROM t.files")), ids(local.read("t"))) == (1, list(range(8)))
    assert findings(local, "t", "--deep") == []


def test_status_and_runs_name_only_what_the_caller_may_read(services, tmp_path):
    catalog = {"uri": services.new_postgres_database(), "warehouse": str(tmp_path / "warehouse")}
    with Server(services, catalog, "--maintain", "--auth") as server:
        server.local.sql("CREATE NAMESPACE open", "CREATE NAMESPACE closed")
        reader = server.token_for(server.add_client("reader", {"open": "read"}))
        admin = server.token_for(server.add_client("admin", {"*": "admin"}))
        for name in ("open.t", "closed.secret"):
            server.local.sql(
                f"CREATE TABLE {name} (id INT)", *(f"INSERT INTO {name} VALUES ({n})" for n in range(7))
            )
        # One who may only read holds nothing up.
        server.ask("GET", "/v1/namespaces/open/tables/t", token=reader)
        server.local.sql("INSERT INTO open.t VALUES (7)", "INSERT INTO closed.secret VALUES (7)")
        repeat_until(lambda: len(done(server, admin)) == 2)
        for path in ("/v1/bergy/status", "/v1/bergy/maintenance-runs", "/metrics"):
            assert server.request("GET", path).status_code == 401
            assert "secret" in server.request("GET", path, token=admin).text
            text = server.request("GET", path, token=reader).text
            assert '"open"' in text
            assert "secret" not in text
        assert (
            server.request(
                "GET", "/v1/bergy/maintenance-runs?namespace=closed&table=secret", token=reader
            ).status_code
            == 403
        )

        def shown(program, within=""):
            lines = program.run("sql", "--format=csv", "-c", f"SHOW MAINTENANCE RUNS {within}").splitlines()
            return sorted(
                (run["tableName"], run["procedure"], run["outcome"]) for run in csv.DictReader(lines)
            )

        merges = [(name, "merge_small_files", "done") for name in ("secret", "t")]
        assert shown(server.local) == shown(Bergy.configured({"uri": server.url, "token": admin})) == merges
        assert shown(Bergy.configured({"uri": server.url, "token": reader})) == merges[1:]
        assert shown(server.local, "IN closed") == merges[:1]

        (served,) = server.ask("GET", "/v1/bergy/status", token=reader)["tables"]
        printed = json.loads(tool(server.local, "status", "open", "--json").stdout)
        assert served.pop("last-run")["result"].startswith("8 data files to 1")
        assert served | {"freshness": None} == printed | {"freshness": None}
