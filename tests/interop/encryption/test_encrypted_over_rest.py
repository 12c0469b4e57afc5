"""Encrypted tables behind REST catalogs, whose servers need no key until they read the files themselves."""

import time

import pytest
from vault import KEY, MARKER, MERGE_ON_READ, encrypted, rows, totals, totals_of

import lakes
from peers.bergy import Bergy
from peers.server import Server

TABLE = "/v1/namespaces/db/tables/t"


def client_of(server, vault):
    return Bergy.configured({"uri": server.url, "encryption.key-file": vault.key_file})


@pytest.mark.parametrize("kind", ["served", "rest", "glue", "directory"])
def test_a_catalog_keeps_keys_that_it_cannot_open(services, vault, unique, kind):
    bergy = Bergy.configured(lakes.catalog(services, kind, unique) | {"encryption.key-file": vault.key_file})
    table = f"{unique}.t"
    bergy.sql(
        f"CREATE NAMESPACE {unique}", f"CREATE TABLE {table} {encrypted(MERGE_ON_READ)} AS SELECT -1 AS id"
    )
    expected = lakes.append_side_by_side(bergy, table, writers=3, each=2)
    for _ in range(2):
        bergy.run("load", table, "-", "--format=csv", "--idempotency-key=a", stdin="id\n6\n")
        bergy.sql(
            f"DELETE FROM {table} WHERE id < 0",
            f"CALL system.expire_snapshots('{table}', older_than => now() + INTERVAL 1 DAY)",
        )
    assert lakes.ids(bergy, table) == [*expected, 6]
    bergy.run("check", table, "--deep")


@pytest.mark.parametrize("staging", ["true", "false"])
def test_an_empty_table_behind_a_server_takes_only_its_creators_key(services, vault, staging):
    Bergy().run("create-key", vault.home / "wrong", KEY)
    with Server(services, {"warehouse": str(vault.warehouse)}) as server:
        settings = {"uri": server.url, "rest.staged-create": staging}
        creator = Bergy.configured(settings | {"encryption.key-file": vault.key_file})
        creator.sql(f"CREATE TABLE db.t (id INT) {encrypted()}")
        other = Bergy.configured(settings | {"encryption.key-file": vault.home / "wrong"})
        assert "is not the one" in lakes.failure_of(other, "INSERT INTO db.t VALUES (1)")
        creator.sql("INSERT INTO db.t VALUES (2)")


def test_the_server_refuses_commits_that_would_undo_the_encryption(services, vault):
    with Server(services, {"warehouse": str(vault.warehouse)}) as server:
        client_of(server, vault).sql(f"CREATE TABLE db.t {encrypted()} AS {rows(0, 9)}")
        (snapshot,) = server.ask("GET", TABLE)["metadata"]["snapshots"]
        plain = snapshot | {"snapshot-id": 1, "sequence-number": 2, "first-row-id": 9}
        del plain["key-id"]
        for update, reason in (
            ({"action": "add-snapshot", "snapshot": plain}, "comes with no key"),
            (
                {"action": "remove-properties", "removals": ["encryption.key-id"]},
                "cannot be changed or removed",
            ),
        ):
            response = server.request("POST", TABLE, {"requirements": [], "updates": [update]})
            assert (response.status_code, reason in response.text) == (400, True)
        for method, path in (
            ("POST", f"{TABLE}/plan"),
            ("GET", "/explorer/namespaces/db/tables/t/rows"),
            ("DELETE", f"{TABLE}?purgeRequested=true"),
        ):
            response = server.request(method, path)
            assert response.status_code == 403, response.text
            assert f"the key '{KEY}'" in response.text


def test_a_server_with_the_key_plans_maintains_and_explores(services, vault):
    with Server(services, vault.settings, "--maintain", "--writer-timeout=0s") as server:
        client = client_of(server, vault)
        client.sql(f"CREATE TABLE db.t PARTITIONED BY (region) {encrypted(MERGE_ON_READ)} AS {rows(0, 9)}")
        client.sql(*(f"INSERT INTO db.t {rows(first, first + 9)}" for first in range(9, 90, 9)))
        client.sql("DELETE FROM db.t WHERE id = 0")
        deadline = time.monotonic() + 120
        while not any(
            run["outcome"] == "done" for run in server.ask("GET", "/v1/bergy/maintenance-runs")["runs"]
        ):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        # Its tasks have the files' own keys, so this client needs no key service.
        planned = Bergy.configured({"uri": server.url, "scan-planning-mode": "server"})
        assert totals(planned, "db.t") == totals(client, "db.t") == totals_of(range(1, 90))
        assert MARKER in server.request("GET", "/explorer/namespaces/db/tables/t/rows").text
        assert MARKER not in str(server.log())
    vault.assert_sealed()
