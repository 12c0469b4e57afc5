"""What a catalog may demand of a reader: its own plans, read restrictions, and narrow grants."""

import json

import pytest

from lakes import failure_of, ids, sqlite_over_store
from peers.bergy import Bergy, BergyError
from peers.server import Server
from rest.front import LOAD, PLAN, Front, RefusalError


class Planning(Front):
    def serve(self, call):
        status, reply = super().serve(call)
        if call.route == LOAD and status == 200:
            reply["config"] = {"scan-planning-mode": "server"}
        return status, self.plan(reply) if call.route == PLAN and status == 200 else reply

    def plan(self, reply):
        return reply


def test_scans_are_planned_by_the_server(front, server):
    server.local.sql(
        "CREATE TABLE db.p (id INT, day DATE, x DOUBLE, s STRING) PARTITIONED BY (month(day))"
        " TBLPROPERTIES ('write.delete.mode' = 'merge-on-read')",
        "INSERT INTO db.p SELECT i, DATE '2026-01-01' + i::INT, i / 2, CASE WHEN i > 30 THEN 'a' END FROM range(90) t(i)",
        "DELETE FROM db.p WHERE id % 7 = 0",
    )
    catalog = front(Planning)
    conditions = ["day >= '2026-03-01'", "id IN (1, 7, 40) OR x > 44", "s IS NULL", "id <> 3 AND s LIKE 'a%'"]
    queries = [f"SELECT count(*), min(id), sum(id) FROM db.p WHERE {condition}" for condition in conditions]
    queries.append("SELECT count(*), max(day) FROM db.p")
    assert catalog.client().queries(queries) == server.local.queries(queries)
    filters = [call.body.get("filter") for call in catalog.calls if call.route == PLAN]
    assert {"type": "gt-eq", "term": "day", "value": "2026-03-01"} in filters


def test_a_planned_table_can_be_described_and_changed(front, server):
    bergy = front(Planning).client()
    bergy.sql(
        "DESCRIBE db.t",
        "INSERT INTO db.t VALUES (2), (3), (4)",
        "UPDATE db.t SET id = 30 WHERE id = 3",
        "BEGIN",
        "INSERT INTO db.t VALUES (5), (6)",
        "DELETE FROM db.t WHERE id % 2 = 0 AND id < 10",
        "COMMIT",
        "CALL system.rewrite_data_files('db.t', options => map('rewrite-all', 'true'))",
        "ALTER TABLE db.t SET TBLPROPERTIES ('format-version' = '3')",
        "INSERT INTO db.t VALUES (7)",
    )
    assert ids(bergy, "db.t") == ids(server.local, "db.t") == [1, 5, 7, 30]
    assert "plans lack" in failure_of(bergy, "SELECT _last_updated_sequence_number FROM db.t")


def test_a_plan_may_come_later_and_in_parts(front, server):
    class Slow(Planning):
        def plan(self, reply):
            self.tasks = reply["file-scan-tasks"]
            return {"status": "submitted", "plan-id": "a/b"}

        def serve(self, call):
            if call.path.endswith("/plan/a%2Fb"):
                is_first = [seen.path for seen in self.calls].count(call.path) == 1
                return 200, {"status": "submitted"} if is_first else {
                    "status": "completed",
                    "plan-tasks": ["0"],
                }
            if call.path.endswith("/tasks"):
                at = int(call.body["plan-task"])
                return 200, {"file-scan-tasks": [self.tasks[at]], "plan-tasks": ["1"][at:]}
            return super().serve(call)

    server.local.sql("INSERT INTO db.t VALUES (2)")
    assert ids(front(Slow).client(), "db.t") == [1, 2]


def test_a_plan_brings_the_credentials_for_its_files(services, unique, tmp_path):
    class Vending(Planning):
        def plan(self, reply):
            return reply | {"storage-credentials": [{"prefix": "s3://", "config": services.s3}]}

    with (
        Server(services, sqlite_over_store(services, "s3", unique, tmp_path)) as server,
        Vending(server) as catalog,
    ):
        server.local.sql("CREATE TABLE t AS SELECT 1 AS id")
        own = {"s3.access-key-id": "wrong", "s3.secret-access-key": "wrong"}
        bergy = catalog.client(services.s3 | own)
        assert ids(bergy, "t") == [1]
        assert "gives no access to its manifests" in failure_of(bergy, "INSERT INTO t VALUES (2)")


def test_files_that_a_plan_leaves_out_are_never_read(front, server):
    class Hiding(Planning):
        def plan(self, reply):
            shown = [task for task in reply["file-scan-tasks"] if task["data-file"]["record-count"] == 1]
            return reply | {"file-scan-tasks": shown}

    server.local.sql("INSERT INTO db.t VALUES (2), (3)")
    bergy = front(Hiding).client()
    assert (ids(bergy, "db.t"), bergy.query("SELECT count(*) AS n FROM db.t")) == ([1], [{"n": 1}])
    for statement in (
        "UPDATE db.t SET id = id + 1",
        "UPDATE db.t SET id = 0 WHERE id % 2 = 0",
        "MERGE INTO db.t USING (SELECT 2 AS id) s ON t.id = s.id WHEN NOT MATCHED THEN INSERT *",
        "CREATE OR REPLACE TABLE db.t AS FROM db.t",
        "CALL system.compute_table_stats('db.t')",
        "SELECT * FROM iceberg_changes('db.t')",
        "CALL system.rewrite_data_files('db.t', options => map('rewrite-all', 'true'))",
        "BEGIN; INSERT INTO db.t VALUES (4); SELECT count(*) FROM db.t",
    ):
        assert "plans the scans of db.t itself" in failure_of(bergy, statement), statement
    assert ids(server.local, "db.t") == [1, 2, 3]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"residual-filter": {"type": "gt", "term": "id", "value": 5}}, "a row filter of its own"),
        (
            {"status": "failed", "error": {"message": "too large"}},
            "has not planned the scan of db.t: too large",
        ),
    ],
)
def test_a_plan_that_cannot_be_followed_is_refused(front, change, message):
    class Odd(Planning):
        def plan(self, reply):
            return reply | change | {"file-scan-tasks": [task | change for task in reply["file-scan-tasks"]]}

    assert message in failure_of(front(Odd).client(), "SELECT * FROM db.t WHERE id > 0")


def test_an_error_is_no_empty_page_whatever_its_status(front):
    class Failing(Planning):
        def plan(self, reply):
            return reply | {"plan-tasks": ["more"]}

        def serve(self, call):
            if call.path.endswith(("/tasks", "/db/tables")):
                return 200, {"error": {"message": "out of order", "code": 500}}
            return super().serve(call)

    bergy = front(Failing).client()
    assert "out of order" in failure_of(bergy, "SELECT count(*) FROM db.t")
    assert "holds an error" in failure_of(bergy, "SHOW TABLES IN db")


def test_a_misspelt_planning_mode_is_refused(front):
    assert "client or server" in failure_of(front(Front).client({"scan-planning-mode": "sever"}), "FROM db.t")


def restricting(restrictions):
    class Restricting(Front):
        def serve(self, call):
            status, reply = super().serve(call)
            return status, reply | {"read-restrictions": restrictions} if call.route == LOAD else reply

    return Restricting


def test_a_table_with_read_restrictions_gives_nothing_out(front, server, tmp_path):
    mask = {"required-column-projections": [{"field-id": 1, "action": "replace-with-null"}]}
    bergy = front(restricting(mask)).client()
    bergy.sql("DESCRIBE db.t")
    for statement in (
        "SELECT * FROM db.t",
        "SELECT count(*), max(id) FROM db.t",
        "SELECT * FROM db.t.files",
        "SELECT * FROM db.t.snapshots",
        "SELECT * FROM iceberg_changes('db.t')",
        "DELETE FROM db.t",
        "CALL system.compute_table_stats('db.t')",
    ):
        assert "gives db.t with read-restrictions" in failure_of(bergy, statement), statement
    for tool in (["tree", "db.t"], ["copy", "db.t", "other.t", f"--attach=other=sqlite:{tmp_path}/other.db"]):
        with pytest.raises(BergyError, match="read-restrictions"):
            bergy.run(*tool)
    row_filter = {"required-row-filter": {"type": "gt", "term": "id", "value": 5}}
    assert "read-restrictions" in failure_of(front(restricting(row_filter)).client(), "FROM db.t")
    assert ids(front(restricting({"required-column-projections": []})).client(), "db.t") == [1]


def test_no_right_to_list_is_needed(front, server, tmp_path):
    class Unlisting(Front):
        """In Polaris each list is a privilege of its own: RbacOperationSemantics."""

        def serve(self, call):
            if call.method == "GET" and call.route.endswith(("/namespaces", "/tables", "/views")):
                raise RefusalError(403, "not authorized", "ForbiddenException")
            return super().serve(call)

    bergy = front(Unlisting).client()
    (tmp_path / "1.csv").write_text("id\n1\n")
    bergy.sql("CREATE TABLE db.n AS FROM db.t", "DROP TABLE IF EXISTS db.none", "FROM db.n.snapshots")
    bergy.run("load", "db.loaded", tmp_path / "1.csv")
    assert ids(bergy, "db.n") == ids(bergy, "db.loaded") == [1]
    assert "table db.none does not exist" in failure_of(bergy, "FROM db.none")
    assert "403" in failure_of(bergy, "SHOW TABLES IN db")


def test_read_on_one_namespace_is_enough(services, tmp_path):
    with Server(services, {"warehouse": str(tmp_path / "warehouse")}, "--auth") as server:
        server.local.sql(
            "CREATE NAMESPACE sales",
            "CREATE NAMESPACE secret",
            "CREATE TABLE sales.orders AS SELECT 1 AS id",
            "CREATE TABLE secret.t (id INT)",
            "CREATE TABLE hidden (id INT)",
            "CREATE VIEW sales.v AS SELECT id FROM sales.orders",
        )
        bergy = Bergy.configured(
            {"uri": server.url, "credential": server.add_client("ann", {"sales": "read"})}
        )
        file = tmp_path / "out.csv"
        bergy.sql(
            *[f"COPY (FROM iceberg.sales.orders) TO '{file}'"] * 2, "USE sales", "DESCRIBE orders.files"
        )
        assert ids(bergy, "sales.v") == ids(bergy, f"'{file}'") == [1]
        listing = "SELECT table_name FROM information_schema.tables ORDER BY 1"
        assert json.loads(bergy.run("sql", "--format=json", "-c", listing)) == [
            {"table_name": "orders"},
            {"table_name": "v"},
        ]
        assert "did you mean orders?" in failure_of(bergy, "FROM sales.ordrs")
        assert "did you mean the namespace sales?" in failure_of(bergy, "FROM sale.orders")
        assert "table default.orders does not exist" in failure_of(bergy, "FROM orders")
        for statement in ("FROM secret.t", "DROP TABLE IF EXISTS secret.t"):
            assert "ann has no read grant on secret" in failure_of(bergy, statement)
