"""New tables, on servers that stage them, refuse to, or only pretend to."""

import json

import pytest

from lakes import failure_of, ids
from peers.bergy import Bergy, BergyError
from rest.front import COMMIT, CREATE, DROP, RENAME, Front, RefusalError
from rest.profiles import Glue, Lakekeeper, OldNessie, Polaris, S3Tables

FILL = "CREATE TABLE db.n AS SELECT 7 AS id"
FAIL = "CREATE TABLE db.n AS SELECT CASE WHEN i < 5 THEN i ELSE error('bad row') END AS id FROM range(9) t(i)"


class Unstaging(Front):
    def serve(self, call):
        if call.is_staged_create:
            raise RefusalError(406, "stage-create is not supported")
        return super().serve(call)


class Hasty(Front):
    """Creates the table when it is asked to stage it."""

    def serve(self, call):
        if call.is_staged_create:
            call.body["stage-create"] = False
        return super().serve(call)


def tables(server):
    return [name["name"] for name in server.ask("GET", "/v1/namespaces/db/tables")["identifiers"]]


def test_only_a_table_that_gets_rows_is_staged(front, server):
    catalog = front(Front)
    catalog.client().sql("CREATE TABLE db.e (id INT)", FILL)
    assert [call.is_staged_create for call in catalog.calls if call.route == CREATE] == [False, True]
    assert [call.route for call in catalog.calls].count(COMMIT) == 1
    assert (ids(server.local, "db.e"), ids(server.local, "db.n")) == ([], [7])


@pytest.mark.parametrize("profile", [Unstaging, Hasty, S3Tables, Glue])
def test_without_staging_a_table_gets_its_rows_or_goes_again(front, server, profile, tmp_path):
    bergy = front(profile).client()
    assert "bad row" in failure_of(bergy, FAIL)
    bergy.sql("BEGIN", "CREATE TABLE db.e (id INT)", FILL, "ROLLBACK")
    assert tables(server) == ["t"]
    left = {file.relative_to(server.warehouse).parts[1] for file in server.warehouse.glob("db/**/*.*")}
    assert left == {"t"}
    (tmp_path / "1.csv").write_text("id\n1\n")
    bergy.sql(FILL, "BEGIN", "CREATE TABLE db.e (id INT)", "COMMIT")
    bergy.run("load", "db.loaded", tmp_path / "1.csv")
    assert [ids(server.local, f"db.{name}") for name in ("e", "loaded", "n")] == [[], [1], [7]]


@pytest.mark.parametrize("moment", [COMMIT, RENAME])
def test_a_table_that_another_writer_has_filled_is_not_dropped(front, server, moment):
    class Overtaken(Unstaging):
        def serve(self, call):
            if call.route == moment and "n" in tables(server) and not ids(server.local, "db.n"):
                server.local.sql("INSERT INTO db.n VALUES (99)")
            return super().serve(call)

    message = failure_of(front(Overtaken).client(), FILL if moment == COMMIT else FAIL)
    assert ("already exists" if moment == COMMIT else "bad row") in message
    assert (tables(server), ids(server.local, "db.n")) == (["n", "t"], [99])


@pytest.mark.parametrize("refused", ["rename", "look"])
def test_nor_is_it_dropped_or_left_aside_after_a_refusal(front, server, refused):
    class Overtaken(Unstaging):
        def serve(self, call):
            if call.route == RENAME and "n" in tables(server):
                server.local.sql("INSERT INTO db.n VALUES (99)")
            is_aside = "n" not in tables(server) and len(tables(server)) == 2
            if (refused == "rename") if call.route == RENAME else is_aside:
                raise RefusalError(403, "no", "ForbiddenException")
            return super().serve(call)

    assert "bad row" in failure_of(front(Overtaken).client(), FAIL)
    assert (tables(server), ids(server.local, "db.n")) == (["n", "t"], [99])


@pytest.mark.parametrize(
    "clause", ["TBLPROPERTIES ('owner' = 'me')", "TBLPROPERTIES ('format-version' = '3')", "SORTED BY (id)"]
)
def test_after_a_lost_request_a_table_that_differs_is_anothers(front, server, clause):
    class Cut(Unstaging):
        def serve(self, call):
            if call.route != CREATE or call.is_staged_create:
                return super().serve(call)
            server.local.sql("CREATE TABLE IF NOT EXISTS db.n (id INT)")
            return 502, None

    assert "already exists" in failure_of(
        front(Cut).client(), f"CREATE TABLE db.n {clause} AS SELECT 7 AS id"
    )
    assert ids(server.local, "db.n") == []


def test_a_table_that_cannot_be_dropped_keeps_its_name(front, server):
    class Keeping(Unstaging):
        def serve(self, call):
            if call.route == DROP:
                raise RefusalError(403, "no", "ForbiddenException")
            return super().serve(call)

    assert "the empty table db.n is left behind" in failure_of(front(Keeping).client(), FAIL)
    assert tables(server) == ["n", "t"]


def test_a_creation_whose_reply_is_lost_is_found(front, server):
    class Forgetful(Unstaging):
        def serve(self, call):
            reply = super().serve(call)
            return (502, None) if call.route == CREATE else reply

    bergy = front(Forgetful).client()
    bergy.sql(FILL, "CREATE TABLE db.e (id INT)")
    assert (ids(server.local, "db.n"), tables(server)) == ([7], ["e", "n", "t"])
    assert "already exists" in failure_of(bergy, "CREATE TABLE db.e (id INT)")


def test_files_carry_the_field_ids_that_the_server_chose(front, server):
    query = "SELECT {'a': 1, 'b': [2]} AS s, 3 AS id, MAP {'k': 4} AS m"
    front(OldNessie).client().sql(f"CREATE TABLE db.n PARTITIONED BY (id) SORTED BY (s.a) AS {query}")
    assert server.local.query("SELECT s.a, s.b[1] AS b, id, m['k'] AS k FROM db.n WHERE id = 3") == [
        {"a": 1, "b": 2, "id": 3, "k": 4}
    ]


@pytest.mark.parametrize(
    "statement", ["ALTER TABLE db.t CREATE TAG a", "SET spark.wap.id = 'a'; INSERT INTO db.t VALUES (2)"]
)
def test_nessie_is_sent_no_ref_that_it_would_forget(front, server, statement):
    server.local.sql("ALTER TABLE db.t SET TBLPROPERTIES ('write.wap.enabled' = 'true')")
    assert "Nessie cannot give db.t a branch" in failure_of(front(OldNessie).client(), statement)


def test_a_refusal_names_the_service_the_request_and_the_way_out(front):
    glue, bucket = front(Glue).client(), front(S3Tables).client()
    message = failure_of(glue, "CREATE NAMESPACE nowhere", "CREATE TABLE nowhere.t (id INT)")
    assert "AWS Glue answered 400 to POST" in message
    assert "give the table a location" in message
    assert "without PURGE" in failure_of(glue, "DROP TABLE db.t PURGE")
    assert "without PURGE" in failure_of(front(Polaris).client(), "DROP TABLE db.t PURGE")
    assert "add PURGE" in failure_of(bucket, "DROP TABLE db.t")
    assert "Amazon S3 Tables at" in failure_of(bucket, "CALL system.register_table('db.r', '/x.json')")


def test_a_plain_drop_keeps_the_files_where_purging_is_the_default(front, server):
    front(Lakekeeper).client().sql("DROP TABLE db.t")
    assert (tables(server), len(list(server.warehouse.rglob("*.parquet")))) == ([], 1)


def test_a_success_that_is_none_loses_no_commit(front, server):
    class Unrecognised(Glue):
        settings = {}  # noqa: RUF012

        def authenticate(self, headers):
            pass

    server.local.sql("CREATE TABLE db.u (id INT)")
    both = "BEGIN", "INSERT INTO db.t VALUES (2)", "INSERT INTO db.u VALUES (2)", "COMMIT"
    assert "does not know that operation" in failure_of(front(Unrecognised).client(), *both)
    assert (ids(server.local, "db.t"), ids(server.local, "db.u")) == ([1], [])


@pytest.mark.parametrize("is_served", [True, False])
def test_a_catalog_gives_tables_defaults_and_overrides(front, server, is_served):
    rules = {"table-default.a": "default", "table-default.b": "default", "table-override.c": "forced"}

    class Ruling(Front):
        overrides = rules

    bergy = (
        front(Ruling).client()
        if is_served
        else Bergy.configured(rules | {"warehouse": str(server.warehouse)})
    )
    given = "TBLPROPERTIES ('b' = 'own', 'c' = 'own')"
    bergy.sql(f"CREATE TABLE db.e (id INT) {given}", f"CREATE TABLE db.n {given} AS SELECT 1 AS id")
    bergy.sql(f"CREATE OR REPLACE TABLE db.n {given} AS SELECT 2 AS id")
    for table in ("db.e", "db.n"):
        rows = json.loads(bergy.run("sql", "--format=json", "-c", f"SHOW TBLPROPERTIES {table}"))
        shown = dict(row.values() for row in rows)
        assert [shown[key] for key in "abc"] == ["default", "own", "forced"]


@pytest.mark.parametrize("keeps_properties", [True, False])
def test_a_server_that_drops_the_record_of_progress_causes_no_second_load(
    front, server, keeps_properties, tmp_path
):
    class Dropping(OldNessie):
        overrides = {}  # noqa: RUF012

        def serve(self, call):
            for update in [] if keeps_properties else call.updates("set-properties"):
                update["updates"] = {}
            return super().serve(call)

    bergy = front(Dropping).client()
    load = "load", "db.t", tmp_path / "*.csv", "--new-files"
    (tmp_path / "2.csv").write_text("id\n2\n")
    bergy.run(*load)
    if keeps_properties:
        bergy.run(*load)
    else:
        with pytest.raises(BergyError, match="cannot tell what has been written"):
            bergy.run(*load)
    assert ids(server.local, "db.t") == [1, 2]


def test_an_old_server_is_asked_to_remove_one_snapshot_at_a_time(front, server):
    catalog = front(Front)
    server.local.sql(*(f"INSERT INTO db.t VALUES ({id})" for id in (2, 3, 4)))
    catalog.client().sql("CALL system.expire_snapshots('db.t', older_than => TIMESTAMP '2999-01-01')")
    removals = [
        update["snapshot-ids"] for call in catalog.calls for update in call.updates("remove-snapshots")
    ]
    assert [len(snapshots) for snapshots in removals] == [1, 1, 1]
