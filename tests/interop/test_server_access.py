"""Who may do what through `bergy serve`, and where."""

import json
import re
import shutil
import time

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from bodies import SCHEMA, VIEW_VERSION, commit, identifier, new_snapshot, set_properties, transaction
from lakes import failure_of, ids
from peers.bergy import Bergy, BergyError
from peers.certificates import self_signed
from peers.proxy import Proxy, http_reply
from peers.python import PyIceberg
from peers.server import Server

TABLES = "/v1/namespaces/db/tables"
TABLE = f"{TABLES}/t"
EXPLORER = [("GET", f"/explorer/namespaces/db/tables/t/{what}") for what in ("totals", "entries", "rows")]
# Enough for any route to find out what it is about.
BODY = {
    "namespace": ["db", "new"],
    "source": identifier("db.t"),
    "destination": identifier("other.t"),
} | transaction({"db.t": commit()})


@pytest.fixture
def guarded(services, tmp_path):
    with Server(services, {"warehouse": str(tmp_path / "warehouse")}, "--auth") as server:
        server.local.sql(
            "CREATE NAMESPACE db",
            "CREATE NAMESPACE other",
            "CREATE TABLE db.t AS SELECT 1 AS id",
            "CREATE VIEW db.v AS SELECT 1 AS id",
        )
        yield server


def routes_of(server, token):
    values = {"/{prefix}": "", "{namespace}": "db", "{table}": "t", "{view}": "v", "{plan-id}": "x"}
    endpoints = server.ask("GET", "/v1/config", token=token)["endpoints"]
    return [
        tuple(re.sub("|".join(values), lambda hole: values[hole[0]], endpoint).split())
        for endpoint in endpoints
    ] + EXPLORER


def statuses(server, routes, token):
    return {
        route: server.request(*route, BODY if route[0] == "POST" else None, token).status_code
        for route in routes
    }


def test_every_route_refuses_no_token_an_expired_one_and_a_grant_elsewhere(guarded, services, tmp_path):
    admin = guarded.add_client("admin", {"*": "admin"})
    with Server(
        services, {"warehouse": str(tmp_path / "warehouse")}, "--auth", "--token-lifetime=1"
    ) as replica:
        expiring = replica.token_for(admin)
    routes = routes_of(guarded, expiring)
    assert len(routes) == 36
    while guarded.request("GET", "/v1/config", token=expiring).ok:
        time.sleep(0.1)
    header, claims, _ = guarded.token_for(admin).split(".")
    unsigned = jwt.encode({"sub": "admin", "exp": 2**33}, None, "none")
    for token in ("", expiring, f"{header}.{claims}.AAAA", unsigned):
        assert set(
            statuses(guarded, [*routes, ("GET", "/v1/config"), ("GET", "/metrics")], token).values()
        ) == {401}

    outsider = guarded.token_for(guarded.add_client("outsider", {"other": "admin", "d": "admin"}))
    assert statuses(guarded, routes, outsider) == dict.fromkeys(routes, 403) | {
        ("GET", "/v1/namespaces"): 200,
        **{
            ("GET", f"/v1/bergy/{listing}"): 200
            for listing in ("dropped-tables", "status", "maintenance-runs")
        },
    }
    assert guarded.ask("GET", "/v1/namespaces", token=outsider)["namespaces"] == [["other"]]
    assert ids(guarded.local, "db.t") == [1]


def test_each_right_includes_the_lesser_ones(guarded):
    reader = guarded.token_for(guarded.add_client("reader", {"*": "read"}))
    routes = routes_of(guarded, reader)
    reading = [
        route
        for route in routes
        if route[0] in ("GET", "HEAD") or re.search("/(plan|tasks|metrics)", route[1])
    ]
    assert [route for route, status in statuses(guarded, routes, reader).items() if status != 403] == reading

    writer = Bergy.configured(
        {"uri": guarded.url, "credential": guarded.add_client("writer", {"db": "write"})}
    )
    writer.sql("CREATE TABLE db.u AS FROM db.t", "DROP TABLE db.t PURGE")
    assert "no admin grant" in failure_of(writer, "CREATE NAMESPACE db.deeper")
    assert {"principal": "writer", "changes": ["purge"]}.items() <= guarded.log()[-2].items()


def test_secrets_are_hashed_and_can_be_withdrawn(guarded, tmp_path):
    credential = guarded.add_client("job", {"db": "read"})
    assert credential.split(":")[1].encode() not in (tmp_path / "warehouse/catalog.db").read_bytes()
    assert guarded.local.run("access list") == "job: read on db\n"
    token = guarded.token_for(credential)
    guarded.local.run("access revoke", "job", "db")
    assert guarded.request("GET", TABLE, token=token).status_code == 403
    guarded.local.run("access new-secret", "job")
    assert "invalid_client" in failure_of(
        Bergy.configured({"uri": guarded.url, "credential": credential}), "SHOW TABLES"
    )
    while guarded.request("GET", TABLE, token=token).status_code != 401:
        time.sleep(0.1)


def test_tokens_of_an_oidc_provider(services, server, tmp_path):
    keys = {"RS256": rsa.generate_private_key(65537, 2048), "ES256": ec.generate_private_key(ec.SECP256R1())}
    public = [
        jwt.get_algorithm_by_name(name).to_jwk(key.public_key(), as_dict=True) | {"kid": name}
        for name, key in keys.items()
    ]
    # One reply serves as the discovery document and as the key set.
    with Proxy(
        server.url, lambda _: http_reply(200, json.dumps({"jwks_uri": provider.url, "keys": public}).encode())
    ) as provider:
        flags = f"--oidc-issuer={provider.url}", "--oidc-audience=lake"
        with Server(services, {"warehouse": str(tmp_path / "warehouse")}, *flags) as guarded:
            guarded.local.run("access grant", "oidc:4f1c", "read", "db")
            guarded.add_client("4f1d", {"db": "read"})

            def status(algorithm="RS256", key=None, **changes):
                claims = {
                    "iss": provider.url,
                    "aud": ["lake"],
                    "sub": "4f1c",
                    "exp": time.time() + 60,
                } | changes
                token = jwt.encode(claims, key or keys[algorithm], algorithm, {"kid": algorithm})
                return guarded.request("GET", TABLE, token=token).status_code

            assert [status(), status("ES256", aud="lake"), status(sub="4f1d")] == [200, 200, 403]
            forged = status(key=rsa.generate_private_key(65537, 2048)), status("HS256", key=public[0]["n"])
            assert {*forged, status(exp=1), status(nbf=2**33), status(aud="else"), status(iss="else")} == {
                401
            }


def test_tls(services, tmp_path):
    certificate = self_signed(tmp_path)
    with Server(services, {"warehouse": str(tmp_path)}, "--tls-cert", certificate) as server:
        client = Bergy.configured({"uri": server.url, "ssl.cabundle": certificate})
        client.sql("CREATE TABLE t AS SELECT 1 AS id")
        assert ids(client, "t") == [1]


def test_another_address_needs_authentication(tmp_path):
    # An address for documentation, which no machine has, so a failure of the guard opens nothing.
    with pytest.raises(BergyError, match="--allow-unauthenticated if that is meant"):
        Bergy("--warehouse", tmp_path).run("serve", "--host=192.0.2.1")


def test_pages_of_another_origin_are_refused(server):
    for headers in (
        {"Origin": "http://example.test"},
        {"Origin": "null"},
        {"Host": "example.test"},
        {"Host": "127.example.test"},
    ):
        assert server.request("DELETE", TABLE, headers=headers).status_code == 403
    assert server.request("GET", TABLE, headers={"Origin": server.url}).ok


def test_no_location_leads_outside_the_roots_or_into_another_table(server, tmp_path):
    warehouse = tmp_path / "warehouse"
    server.local.sql(
        "CREATE TABLE db.victim TBLPROPERTIES ('write.data.path' = '"
        + f"{warehouse}/apart') AS SELECT 2 AS id"
    )
    shutil.copytree(warehouse / "db/t", tmp_path / "outside")
    (warehouse / "link").symlink_to(tmp_path / "outside")
    before = sorted(tmp_path.rglob("*"))
    places = [
        "",
        "/../outside",
        "-next",
        "/link/x",
        "/db",
        "/db/victim",
        "/db/victim/data",
        "/apart/x",
        "/catalog.db-journal",
    ]
    for location in [
        *(f"{warehouse}{place}" for place in places),
        f"file://{tmp_path}/outside",
        "relative",
        "s3://lake/x",
    ]:
        attempts = [
            (TABLES, {"name": "u", "schema": SCHEMA, "location": location}),
            (
                TABLES,
                {
                    "name": "u",
                    "schema": SCHEMA,
                    "stage-create": True,
                    "properties": {"write.metadata.path": location},
                },
            ),
            (TABLE, commit({"action": "set-location", "location": location})),
            (TABLE, commit(set_properties({"write.data.path": location}))),
            (
                "/v1/namespaces/db/views",
                {"name": "v", "schema": SCHEMA, "view-version": VIEW_VERSION, "location": location},
            ),
        ]
        assert [server.request("POST", *attempt).status_code for attempt in attempts] == [403] * 5, location
    for folder in (tmp_path / "outside", warehouse / "db/victim"):
        body = {"name": "u", "metadata-location": str(next(folder.glob("metadata/*.json")))}
        assert server.request("POST", "/v1/namespaces/db/register", body).status_code == 403

    for id, folder in enumerate([tmp_path / "outside", warehouse / "db/victim"], start=2):
        server.ask("POST", TABLE, new_snapshot(id, id, f"b{id}", str(next(folder.glob("metadata/snap-*")))))
        assert server.request("POST", f"{TABLE}/plan", {"snapshot-id": id}).status_code == 403
        assert (
            server.request("GET", f"/explorer/namespaces/db/tables/t/rows?snapshot={id}").status_code == 403
        )
    server.ask("POST", TABLE, commit({"action": "remove-snapshots", "snapshot-ids": [2]}))
    server.ask("DELETE", f"{TABLE}?purgeRequested=true")
    assert sorted(tmp_path.rglob("*")) == [
        path for path in before if not path.is_relative_to(warehouse / "db/t")
    ]


def test_the_tables_of_one_transaction_cannot_share_a_folder(server, tmp_path):
    create = commit(
        {"action": "assign-uuid", "uuid": "0b7e2f0c-5d1a-4c53-9a55-3f6f1d2c8e41"},
        {"action": "upgrade-format-version", "format-version": 2},
        {"action": "add-schema", "schema": SCHEMA},
        {"action": "set-current-schema", "schema-id": -1},
        {"action": "add-spec", "spec": {"spec-id": 0, "fields": []}},
        {"action": "set-default-spec", "spec-id": -1},
        {"action": "add-sort-order", "sort-order": {"order-id": 0, "fields": []}},
        {"action": "set-default-sort-order", "sort-order-id": -1},
        {"action": "set-location", "location": f"{tmp_path}/warehouse/db/u"},
    ) | {"requirements": [{"type": "assert-create"}]}
    for folder, status in (("db/u/rows", 403), ("db/rows", 204)):
        move = commit(set_properties({"write.data.path": f"{tmp_path}/warehouse/{folder}"}))
        body = transaction({"db.u": create, "db.t": move})
        assert server.request("POST", "/v1/transactions/commit", body).status_code == status


def test_a_writer_cannot_take_the_folder_of_another_namespace(guarded, tmp_path):
    token = guarded.token_for(guarded.add_client("writer", {"db": "write"}))
    for folder, status in (("other/next", 403), ("db/elsewhere", 200)):
        body = {"name": "u", "schema": SCHEMA, "location": f"{tmp_path}/warehouse/{folder}"}
        assert guarded.request("POST", TABLES, body, token).status_code == status


def test_a_metadata_file_edited_in_place_gets_no_keys_to_another_table(services, tmp_path, unique):
    catalog = services.s3 | {"uri": f"sqlite:{tmp_path}/catalog.db", "warehouse": f"s3://lake/{unique}"}
    with Server(services, catalog, "--auth", "--sts-role=arn:aws:iam::123456789012:role/lake") as server:
        server.local.sql("CREATE NAMESPACE db", "CREATE TABLE db.t (id INT)", "CREATE TABLE db.u (id INT)")
        table = PyIceberg(catalog | {"uri": f"sqlite:///{tmp_path}/catalog.db"}).catalog.load_table("db.t")
        metadata = json.loads(table.io.new_input(table.metadata_location).open().read())
        metadata["properties"]["write.data.path"] = f"s3://lake/{unique}/db/u/data"
        with table.io.new_output(table.metadata_location).create(overwrite=True) as file:
            file.write(json.dumps(metadata).encode())

        token = server.token_for(server.add_client("writer", {"db": "admin"}))
        for method, path in (("GET", "t"), ("GET", "t/credentials"), ("DELETE", "t?purgeRequested=true")):
            assert server.request(method, f"{TABLES}/{path}", None, token).status_code == 403
        assert server.request("DELETE", f"{TABLES}/t", None, token).status_code == 204
        assert server.request("GET", f"{TABLES}/u", None, token).status_code == 200
