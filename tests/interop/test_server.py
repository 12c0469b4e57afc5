"""The REST protocol as `bergy serve` speaks it."""

import concurrent.futures
import re
import subprocess
import uuid
import xml.etree.ElementTree as ET

import pyarrow as pa
import pytest
import requests

from bodies import SCHEMA, commit, new_snapshot, set_properties, transaction
from lakes import ids
from peers.bergy import Bergy, BergyError
from peers.python import PyIceberg
from peers.server import Server
from peers.services import QUICK_JVM, class_path, jdk, rest_jars

TABLES = "/v1/namespaces/db/tables"
TABLE = f"{TABLES}/t"

SKIPPED_BY_THE_KIT = {
    "testCreateTableWithVariantColumn": "the published kit has no switch for variant columns",
    "testAddVariantColumnToExistingTable": "the same",
    "testCreateV2TableWithVariantColumnFails": "the same",
    "createTableInUniqueLocation": "the kit cannot configure a server for one test",
    "testListNestedNamespaces": "the kit turns nested namespaces off; test_names_and_pages has them",
    "testDropNamespaceWithNestedNamespace": "the same",
    "testNamespaceWithSlash": "the kit turns slashes off; test_names_and_pages has them",
    "testTableNameWithSlash": "the same",
    "testNamespaceWithDot": "the SQL layout that Java shares joins a namespace's levels with dots",
    "testTableNameWithDot": "the kit has one switch for dots in tables and in namespaces",
    "listNamespacesWithEmptyNamespace": "no table can lie in the root namespace",
    "createAndDropEmptyNamespace": "the same",
    "namespacePropertiesOnEmptyNamespace": "the same",
    "listTablesInEmptyNamespace": "the same",
    "listViewsInEmptyNamespace": "the same",
}


def test_the_rest_compatibility_kit(services, tmp_path):
    # The kit asks for locations below /tmp, and below Java's temporary folder.
    with Server(
        services, {"warehouse": str(tmp_path / "warehouse")}, "--allow-root=/tmp", f"--allow-root={tmp_path}"
    ) as server:
        settings = {
            "uri": f"{server.url}/",
            "java.io.tmpdir": tmp_path,
            "rck.local": "false",
            "rck.requires-namespace-create": "true",
        }
        command = [
            jdk("java"),
            *QUICK_JVM,
            "-cp",
            class_path(rest_jars()),
            *(f"-D{key}={value}" for key, value in settings.items()),
        ]
        command += [
            "org.junit.platform.console.ConsoleLauncher",
            "execute",
            "--details=summary",
            f"--reports-dir={tmp_path}",
        ]
        for suite in ("Catalog", "ViewCatalog"):
            command.append(f"--select-class=org.apache.iceberg.rest.RESTCompatibilityKit{suite}Tests")
        subprocess.run(command, capture_output=True, check=False)
        assert len(server.log()) > 500
    cases = ET.parse(tmp_path / "TEST-junit-jupiter.xml").findall("testcase")
    problems = [
        (case.get("name"), child.text[:600])
        for case in cases
        for child in case
        if child.tag in ("failure", "error")
    ]
    assert problems == []
    assert {case.get("name").split("(")[0] for case in cases if case.find("skipped") is not None} == set(
        SKIPPED_BY_THE_KIT
    )
    assert len(cases) > 150


def test_names_and_pages(server):
    server.ask("POST", "/v1/namespaces", {"namespace": ["db", "a b/c"]})
    assert server.ask("GET", "/v1/namespaces?parent=db")["namespaces"] == [["db", "a b/c"]]
    tables = "/v1/namespaces/db%1Fa+b%2Fc/tables"
    names = sorted(["x/y z+", "../..", *(f"t{n}" for n in range(248))])
    for name in names:
        server.ask("POST", tables, {"name": name, "schema": SCHEMA})
    assert server.request("HEAD", f"{tables}/x%2Fy%20z%2B").status_code == 204
    assert [table["name"] for table in server.ask("GET", tables)["identifiers"]] == names
    pages, token = [], ""
    while token is not None:
        page = server.ask("GET", f"{tables}?pageSize=100&pageToken={token}")
        pages.append([table["name"] for table in page["identifiers"]])
        token = page["next-page-token"]
    assert pages == [names[:100], names[100:200], names[200:]]
    assert (
        server.request("DELETE", "/v1/namespaces/db").json()["error"]["type"] == "NamespaceNotEmptyException"
    )


def test_etags_follow_commits_by_a_program_beside_the_server(server):
    unchanged = {"If-None-Match": server.request("GET", TABLE).headers["ETag"]}
    assert server.request("GET", TABLE, headers=unchanged).status_code == 304
    server.local.sql("INSERT INTO db.t VALUES (2)")
    assert len(server.request("GET", TABLE, headers=unchanged).json()["metadata"]["snapshots"]) == 2
    assert len(server.ask("GET", f"{TABLE}?snapshots=refs")["metadata"]["snapshots"]) == 1
    server.local.sql("INSERT INTO db.t VALUES (3)")
    server.ask("POST", TABLE, commit(set_properties({"k": "v"})))
    assert ids(server.local, "db.t") == [1, 2, 3]


def test_races_that_pass_the_requirements_are_conflicts(server):
    server.ask("POST", TABLE, new_snapshot(10, 2, "a"))
    late = new_snapshot(11, 2, "b")
    late["updates"][0]["snapshot"]["parent-snapshot-id"] = 10
    assert server.request("POST", TABLE, late).status_code == 409
    assert "created concurrently" in server.request("POST", TABLE, new_snapshot(12, 3, "a")).text
    server.ask("POST", TABLE, commit({"action": "upgrade-format-version", "format-version": 3}))
    for id, status in ((20, 200), (21, 409)):
        body = new_snapshot(id, id, f"b{id}")
        body["updates"][0]["snapshot"] |= {"first-row-id": 0, "added-rows": 5}
        assert server.request("POST", TABLE, body).status_code == status


def test_a_snapshot_without_a_parent_may_repeat_a_sequence_number(server):
    # Java's clients send one when a table is replaced beside another writer.
    server.ask("POST", TABLE, new_snapshot(10, 5, "a"))
    assert server.ask("POST", TABLE, new_snapshot(11, 2, "b"))["metadata"]["last-sequence-number"] == 5


def test_a_client_with_a_slow_clock_turns_no_log_back(server):
    before = server.ask("GET", TABLE)["metadata"]
    body = new_snapshot(10, 2, "main") | {"requirements": []}
    body["updates"][0]["snapshot"]["timestamp-ms"] = 1
    after = server.ask("POST", TABLE, body)["metadata"]
    first, second = after["snapshot-log"]
    assert second == {"snapshot-id": 10, "timestamp-ms": first["timestamp-ms"]}
    assert after["last-updated-ms"] >= before["last-updated-ms"]


@pytest.mark.parametrize(
    ("status", "body"),
    [
        (400, b"{"),
        (400, b"[" * 100_000),
        (400, b'{"requirements": [], "updates": [{"action": "set-properties", "updates": {"\xff": ""}}]}'),
        (400, {"updates": []}),
        (400, commit(set_properties({"a": "b"}), {"action": "levitate"})),
        (400, commit(requirements=[{"type": "assert-luck"}])),
        (400, commit({"action": "set-current-schema", "schema-id": 7})),
        (400, commit({"action": "set-snapshot-ref", "ref-name": "x", "type": "tag", "snapshot-id": 7})),
        (400, commit({"action": "upgrade-format-version", "format-version": 9})),
        (400, commit({"action": "remove-schemas", "schema-ids": [0]})),
        (
            409,
            commit(
                set_properties({"a": "b"}),
                requirements=[{"type": "assert-current-schema-id", "current-schema-id": 3}],
            ),
        ),
        (409, commit(set_properties({"a": "b"}), requirements=[{"type": "assert-create"}])),
        (413, commit(set_properties({"a": "b" * (17 << 20)}))),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_commit_changes_nothing(server, status, body):
    before = server.ask("GET", TABLE)
    response = server.request("POST", TABLE, body)
    assert (response.status_code, response.json()["error"]["code"]) == (status, status)
    assert server.ask("GET", TABLE) == before


def test_a_transaction_is_all_or_nothing(server):
    server.local.sql("CREATE TABLE db.u (id INT)")
    change = commit(set_properties({"k": "v"}))
    stale = change | {"requirements": [{"type": "assert-default-spec-id", "default-spec-id": 5}]}
    for second, status in ((stale, 409), (change, 204)):
        assert (
            server.request(
                "POST", "/v1/transactions/commit", transaction({"db.t": change, "db.u": second})
            ).status_code
            == status
        )
        for name in "tu":
            assert ("k" in server.ask("GET", f"{TABLES}/{name}")["metadata"]["properties"]) == (status == 204)


def test_a_request_with_an_idempotency_key_runs_once(server):
    def send(method, path, body, key):
        return server.request(
            method, path, body, headers={"Idempotency-Key": str(uuid.UUID(int=key))}
        ).status_code

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert (
            list(pool.map(lambda _: send("POST", TABLE, new_snapshot(10, 2, "a"), 1), range(4))) == [200] * 4
        )
    assert send("POST", TABLE, new_snapshot(11, 3, "b"), 1) == 400
    assert [send("DELETE", f"{TABLES}/u", None, 2), send("DELETE", TABLE, None, 3)] == [404, 204]
    server.local.sql("CREATE TABLE db.t (id INT)", "CREATE TABLE db.u (id INT)")
    assert [send("DELETE", f"{TABLES}/u", None, 2), send("DELETE", TABLE, None, 3)] == [404, 204]
    assert len(server.ask("GET", TABLES)["identifiers"]) == 2


def test_engines_read_with_the_servers_plans(server, spark, unique):
    server.local.sql(
        "CREATE TABLE db.p (id INT, day DATE, x DOUBLE, s STRING) PARTITIONED BY (month(day)) TBLPROPERTIES ('write.delete.mode' = 'merge-on-read')",
        "INSERT INTO db.p SELECT i, DATE '2026-01-01' + i::INT, i / 2, CASE WHEN i > 30 THEN 'a' END FROM range(90) t(i)",
        "DELETE FROM db.p WHERE id % 7 = 0",
    )
    planned = {"uri": server.url, "scan-planning-mode": "server"}
    spark.attach(unique, planned | {"type": "rest"})
    for condition in (
        "day >= '2026-03-01'",
        "id IN (1, 7, 40) OR x > 44",
        "s IS NULL",
        "NOT (id < 80)",
        "s LIKE 'a%'",
    ):
        expected = ids(server.local, f"db.p WHERE {condition}")
        assert (
            sorted(row["id"] for row in spark.query(f"SELECT id FROM {unique}.db.p WHERE {condition}"))
            == expected
        )
        assert (
            sorted(PyIceberg(planned).catalog.load_table("db.p").scan(condition).to_arrow()["id"].to_pylist())
            == expected
        )
    assert 'tables/{table}/plan",status="200"} 10' in server.request("GET", "/metrics").text

    plan = server.ask(
        "POST",
        f"{TABLES}/p/plan",
        {"filter": {"type": "lt", "term": "id", "value": 5}, "stats-fields": ["id"]},
    )
    (task,) = plan["file-scan-tasks"]
    assert (task["data-file"]["partition"], task["data-file"]["upper-bounds"]) == (
        [672],
        {"keys": [1], "values": ["1E000000"]},
    )
    server.local.sql("DELETE FROM db.p")
    assert server.ask("GET", f"{TABLES}/p/plan/{plan['plan-id']}")["file-scan-tasks"] == [task]
    assert server.request("POST", f"{TABLES}/p/tasks", {"plan-task": "nonsense"}).status_code == 404


def test_odd_partition_values_survive_a_plan(server):
    server.local.sql(
        "CREATE TABLE db.odd (s STRING, d DOUBLE) PARTITIONED BY (s, d)",
        "INSERT INTO db.odd VALUES (NULL, 'NaN'), (NULL, '-NaN'), ('null', '-0.0'), ('', '0.0')",
    )
    tasks = server.ask("POST", f"{TABLES}/odd/plan", {})["file-scan-tasks"]
    partitions = [task["data-file"]["partition"] for task in tasks]
    assert sorted(repr((s, float(d))) for s, d in partitions) == [
        "('', 0.0)",
        "('null', -0.0)",
        "(None, nan)",
    ]


def test_spark_and_pyiceberg_work_on_s3_with_credentials_for_one_table(services, spark, tmp_path, unique):
    catalog = services.s3 | {"uri": f"sqlite:{tmp_path}/catalog.db", "warehouse": f"s3://lake/{unique}"}
    with Server(services, catalog, "--auth", "--sts-role=arn:aws:iam::123456789012:role/lake") as server:
        client = {"uri": server.url, "credential": server.add_client("engine", {"db": "admin"})}
        spark.attach(unique, client | {"type": "rest"})
        spark.sql(
            f"CREATE NAMESPACE {unique}.db",
            f"CREATE TABLE {unique}.db.t AS SELECT id FROM range(3)",
            f"MERGE INTO {unique}.db.t USING (SELECT id FROM range(2, 4)) s ON t.id = s.id WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT *",
        )
        peer = PyIceberg(client)
        peer.append("db.t", pa.table({"id": [7]}))
        other = peer.catalog.create_table("db.t2", pa.schema({"id": pa.int64(), "v": pa.string()}))
        other.upsert(pa.table({"id": [1], "v": ["a"]}), join_cols=["id"])
        assert spark.read(f"{unique}.db.t") == peer.read("db.t") == Bergy.configured(client).read("db.t")
        assert ids(server.local, "db.t") == [0, 1, 3, 7]

        table = peer.catalog.load_table("db.t")
        with pytest.raises(OSError, match="ACCESS_DENIED"):
            table.io.new_input(other.metadata_location).open().read()
        reader = client | {"credential": server.add_client("reader", {"db": "read"})}
        assert ids(Bergy.configured(reader), "db.t") == [0, 1, 3, 7]
        for write in ("INSERT INTO db.t VALUES (8)", "DELETE FROM db.t WHERE id = 0"):
            with pytest.raises(
                BergyError, match=r"cannot write s3://.*AccessDenied.*do not allow writing"
            ) as error:
                Bergy.configured(reader).sql(write)
            assert "left behind" not in str(error.value)


def test_no_acknowledged_commit_is_lost_when_a_replica_is_killed(services, tmp_path):
    catalog = {"uri": services.new_postgres_database(), "warehouse": str(tmp_path)}
    with Server(services, catalog) as first, Server(services, catalog) as second:
        first.local.sql("CREATE NAMESPACE db", *(f"CREATE TABLE db.t{n} (id INT)" for n in range(4)))
        acknowledged = []

        def client(number):
            replica = (first, second)[number % 2]
            for step in range(6):
                if number == 0 and step == 3:
                    first.process.kill()
                id = number * 100 + step
                try:
                    Bergy("--catalog", replica.url).sql(f"INSERT INTO db.t{number // 8} VALUES ({id})")
                    acknowledged.append(id)
                except BergyError:
                    assert replica is first
                    replica = second

        with concurrent.futures.ThreadPoolExecutor(32) as pool:
            list(pool.map(client, range(32)))
        stored = [id for n in range(4) for id in ids(Bergy("--catalog", second.url), f"db.t{n}")]
    assert len(stored) == len(set(stored))
    assert set(acknowledged) <= set(stored)
    assert len(acknowledged) >= 32 * 6 - 16


def test_health_metrics_log_and_shutdown(server):
    assert [server.ask("GET", path)["status"] for path in ("/health", "/ready")] == ["ok", "ready"]
    server.ask("POST", TABLE, commit(set_properties({"k": "v"})))
    metrics = server.request("GET", "/metrics").text
    assert re.search(
        r'^bergy_requests_total{method="POST",route="[^"]*{table}",status="200"} 1$', metrics, re.MULTILINE
    )
    (line,) = server.log()
    assert (line["principal"], line["subjects"], line["changes"]) == (
        "anonymous",
        ["db.t"],
        ["set-properties"],
    )
    with requests.Session() as idle:
        idle.get(f"{server.url}/health")
        server.process.terminate()
        assert server.process.wait() == 0
