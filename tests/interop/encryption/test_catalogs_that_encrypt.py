"""A catalog that gives its new tables a key lets no plain one in, whichever way it comes."""

import pytest
from vault import KEY, MARKER, encrypted, rows, totals, totals_of

from bergy import tools
from lakes import failure_of
from peers.bergy import Bergy, BergyError
from peers.server import Server

TABLES = "/v1/namespaces/db/tables"
SCHEMA = {"type": "struct", "fields": [{"id": 1, "name": "id", "type": "long", "required": False}]}
REFUSAL = f"encrypts new tables under the key '{KEY}'"

both_rules = pytest.mark.parametrize("rule", ["table-default", "table-override"])


def metadata_file(bergy, table):
    return max(row["file"] for row in bergy.query(f"SELECT file FROM {table}.metadata_log_entries"))


@both_rules
def test_the_server_holds_every_client_to_its_rules(services, vault, rule):
    vault.bergy.sql("CREATE TABLE db.old AS SELECT 1 AS id")
    rules = {f"{rule}.encryption.key-id": KEY, f"{rule}.owner": "sales"}
    with Server(services, {"warehouse": str(vault.warehouse)} | rules) as server:
        client = Bergy.configured({"uri": server.url, "encryption.key-file": vault.key_file})
        client.sql(f"CREATE TABLE db.t AS {rows(0, 9)}", "CREATE TABLE db.u (s STRING)")
        client.sql(f"INSERT INTO db.u VALUES ('{MARKER}')", "INSERT INTO db.old VALUES (2)")
        assert "no key service" in failure_of(
            Bergy.configured({"uri": server.url}), "CREATE TABLE db.v (id INT)"
        )

        made = server.ask("POST", TABLES, {"name": "raw", "schema": SCHEMA})["metadata"]
        assert (made["format-version"], made["properties"]["encryption.key-id"]) == (3, KEY)
        assert made["properties"]["owner"] == "sales"
        updates = [
            {"action": "add-schema", "schema": SCHEMA},
            {"action": "set-current-schema", "schema-id": -1},
            {"action": "add-spec", "spec": {"fields": []}},
            {"action": "set-default-spec", "spec-id": -1},
            {"action": "add-sort-order", "sort-order": {"order-id": 0, "fields": []}},
            {"action": "set-default-sort-order", "sort-order-id": -1},
            {"action": "set-location", "location": f"{vault.warehouse}/db/v"},
        ]
        for path, body in (
            (f"{TABLES}/v", {"requirements": [{"type": "assert-create"}], "updates": updates}),
            (
                "/v1/namespaces/db/register",
                {"name": "v", "metadata-location": metadata_file(client, "db.old")},
            ),
        ):
            if path.endswith("register"):
                client.sql("DROP TABLE db.old")
            response = server.request("POST", path, body)
            assert (response.status_code, REFUSAL in response.text) == (400, True), response.text
    for table in ("t", "u"):
        (folder,) = vault.warehouse.glob(f"db*/{table}")
        vault.assert_sealed(folder)


@both_rules
def test_a_table_that_keeps_its_files_needs_the_key_already(vault, rule):
    tools.create_key(vault.key_file, "other")
    folder = vault.home / "files"
    folder.mkdir()
    vault.bergy.sql(
        "CREATE TABLE db.plain AS SELECT 1 AS id",
        f"CREATE TABLE db.same {encrypted()} AS {rows(0, 9)}",
        f"CREATE TABLE db.other {encrypted(key='other')} AS {rows(0, 9)}",
        f"COPY (FROM db.plain) TO '{folder}/a.parquet'",
    )
    bergy = Bergy.configured(vault.settings | {f"{rule}.encryption.key-id": KEY})
    for source in ("plain", "other") if rule == "table-override" else ("plain",):
        with pytest.raises(BergyError, match=REFUSAL):
            bergy.run("copy", f"db.{source}", "db.new")
        register = f"CALL system.register_table('db.new', '{metadata_file(bergy, f'db.{source}')}')"
        assert REFUSAL in failure_of(bergy, register)
    for flags in ([], ["--snapshot"]):
        with pytest.raises(BergyError, match="is a plain file"):
            bergy.run("migrate", folder, "db.new", *flags)
    assert "does not exist" in failure_of(bergy, "FROM db.new")
    for source in ("same", "other") if rule == "table-default" else ("same",):
        bergy.run("copy", f"db.{source}", f"db.{source}_copy")
        assert totals(bergy, f"db.{source}_copy") == totals_of(range(9))
