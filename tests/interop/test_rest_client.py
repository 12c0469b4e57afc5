"""What the REST client does beyond the suite for every catalog."""

import json
import time

import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from gateway import CLIENT_SECRET, Gateway
from lakes import failure_of, ids
from peers.bergy import Bergy
from peers.certificates import self_signed
from peers.proxy import Proxy


def client(gateway, more=None):
    return Bergy.configured(gateway.services.s3 | {"uri": gateway.url, "token": "fixed-token"} | (more or {}))


def listed(bergy, statement):
    return json.loads(bergy.run("sql", "--format=json", "-c", statement))


@pytest.mark.parametrize(("separator", "overrides"), [("%1F", {}), ("%2E", {"namespace-separator": "%2E"})])
def test_names_are_encoded_once(services, unique, separator, overrides):
    with Gateway(services, overrides=overrides) as gateway:
        table = f"{unique}.b.`x/y z+`"
        client(gateway).sql(f"CREATE NAMESPACE {unique}.b", f"CREATE TABLE {table} AS SELECT 1 AS id")
        assert ids(client(gateway), table) == [1]
    assert f"/v1/the/prefix/namespaces/{unique}{separator}b/tables/x%2Fy%20z%2B" in [
        request.path for request in gateway.seen
    ]


def test_lists_follow_pages_and_a_query_loads_its_table_once(services, unique):
    with Gateway(services) as gateway:
        bergy = client(gateway)
        bergy.sql(f"CREATE NAMESPACE {unique}")
        for n in range(5):
            bergy.sql(
                f"CREATE TABLE {unique}.t{n} (id INT)",
                f"CREATE VIEW {unique}.v{n} AS SELECT 1 AS id",
                f"CREATE NAMESPACE {unique}.n{n}",
            )
        for what in ("TABLES", "VIEWS", "NAMESPACES"):
            assert len(listed(bergy, f"SHOW {what} IN {unique}")) == 5
        gateway.seen.clear()
        bergy.sql(f"SELECT * FROM {unique}.t4")
    assert [request.path for request in gateway.seen] == [
        "/v1/config",
        f"/v1/the/prefix/namespaces/{unique}/tables/t4",
    ]


def test_a_page_without_a_token_is_the_last(services, unique):
    class Terse(Gateway):
        def answer(self, request):
            status, reply = super().answer(request)
            return status, reply and {key: value for key, value in reply.items() if value is not None}

    with Terse(services) as gateway:
        bergy = client(gateway)
        bergy.sql(f"CREATE NAMESPACE {unique}", *(f"CREATE NAMESPACE {unique}.n{n}" for n in range(3)))
        assert len(listed(bergy, f"SHOW NAMESPACES IN {unique}")) == 3


@pytest.mark.parametrize("vends", ["with expiry", "without"])
def test_tokens_and_storage_credentials_expire_in_mid_statement(services, unique, vends):
    with (
        Gateway(services, lifetime=2) as gateway,
        Proxy(services.s3["s3.endpoint"], gateway.refuse_expired_keys, delay=0.25) as storage,
    ):
        gateway.vends = vends
        gateway.table_config = {"s3.endpoint": storage.url}
        bergy = Bergy.configured({"uri": gateway.url, "credential": f"me:{CLIENT_SECRET}"})
        table = f"{unique}.t"
        bergy.sql(
            f"CREATE NAMESPACE {unique}",
            f"CREATE TABLE {table} PARTITIONED BY (id) AS SELECT i AS id FROM range(40) t(i)",
        )
        assert len(gateway.tokens) > 2
        storage.delay = 0.9
        keys_before = len(gateway.storage_keys)
        assert ids(bergy, table) == list(range(40))
        assert len(gateway.storage_keys) > keys_before + 1


class Unreliable(Gateway):
    """Carries the first commit out, and then answers with `status`, or for None too late."""

    def __init__(self, services, status):
        super().__init__(services)
        self.statuses = [status]

    def answer(self, request):
        reply = super().answer(request)
        if b'"add-snapshot"' not in request.body or not self.statuses:
            return reply
        status = self.statuses.pop()
        if status is None:
            time.sleep(4)
            return reply
        return status, {"error": {"message": "no", "type": "Failure", "code": status}}


@pytest.mark.parametrize("status", [500, 502, 503, 504, 409, 412, None])
def test_a_commit_that_landed_is_found_whatever_the_reply(services, unique, status):
    with Unreliable(services, status) as gateway:
        bergy = client(gateway, {"rest.client.socket-timeout-ms": "2000"} if status is None else {})
        bergy.sql(f"CREATE NAMESPACE {unique}", f"CREATE TABLE {unique}.t AS SELECT 1 AS id")
        assert gateway.statuses == []
        gateway.statuses = [status]
        bergy.sql(f"INSERT INTO {unique}.t VALUES (2)")
        assert (gateway.statuses, ids(bergy, f"{unique}.t")) == ([], [1, 2])


@pytest.mark.parametrize("status", [401, 419])
def test_a_refused_token_brings_one_fresh_sign_in(services, status):
    class Forgetful(Gateway):
        def answer(self, request):
            if "/namespaces" in request.path and len(self.tokens) == 2:
                return status, {"error": {"message": "no", "type": "NotAuthorized", "code": status}}
            return super().answer(request)

    with Forgetful(services) as gateway:
        bergy = Bergy.configured({"uri": gateway.url, "credential": f"me:{CLIENT_SECRET}"})
        assert {"namespace": "default"} in listed(bergy, "SHOW NAMESPACES")
        assert [request.path for request in gateway.seen].count("/v1/oauth/tokens") == 2


def test_remote_signing_needs_no_storage_credentials(services, unique):
    with Gateway(services) as gateway:
        signing = {"s3.remote-signing-enabled": "true", "s3.signer.endpoint": "sign"}
        gateway.table_config = signing | {"s3.endpoint": services.s3["s3.endpoint"]}
        bergy = Bergy.configured({"uri": gateway.url, "token": "fixed-token"})
        bergy.sql(
            f"CREATE NAMESPACE {unique}",
            f"CREATE TABLE {unique}.t PARTITIONED BY (p) AS SELECT 1 AS id, 'a/b c' AS p",
        )
        assert ids(bergy, f"{unique}.t") == [1]


def test_vended_credentials_are_preferred_to_signing(services, unique):
    with Gateway(services) as gateway:
        gateway.vends = "without"
        signing = {"s3.remote-signing-enabled": "true", "s3.signer.endpoint": "sign"}
        gateway.table_config = signing | {"s3.endpoint": services.s3["s3.endpoint"]}
        bergy = Bergy.configured({"uri": gateway.url, "token": "fixed-token"})
        bergy.sql(f"CREATE NAMESPACE {unique}", f"CREATE TABLE {unique}.t AS SELECT 1 AS id")
        assert ids(bergy, f"{unique}.t") == [1]
    assert "/sign" not in [request.path for request in gateway.seen]


def test_wrong_credentials_are_named_but_not_shown(services):
    with Gateway(services) as gateway:
        message = failure_of(
            Bergy.configured({"uri": gateway.url, "credential": "me:hunter2"}), "SHOW TABLES"
        )
        assert f"cannot sign in at {gateway.url}" in message
        assert "invalid_client" in message
        assert "hunter2" not in message
        assert "419" in failure_of(client(gateway, {"token": "stale"}), "SHOW TABLES")
        assert "line break" in failure_of(
            client(gateway, {"header.X-Team": "a\r\nX-Admin: yes"}), "SHOW TABLES"
        )


def test_tls_is_verified(services, tmp_path):
    certificate = self_signed(tmp_path)
    with Gateway(services, certificate=certificate) as gateway:
        assert "ssl.cabundle" in failure_of(client(gateway), "SHOW NAMESPACES")
        assert {"namespace": "default"} in listed(
            client(gateway, {"ssl.cabundle": certificate}), "SHOW NAMESPACES"
        )


def test_sigv4_signatures_are_botocores(services, unique):
    keys = {"rest.access-key-id": "id", "rest.secret-access-key": "secret", "rest.session-token": "session"}
    with Gateway(services) as gateway:
        bergy = client(
            gateway, keys | {"rest.sigv4-enabled": "true", "rest.signing-name": "glue", "warehouse": "a:b/c"}
        )
        bergy.sql(
            f"CREATE NAMESPACE {unique}.b",
            f"CREATE TABLE {unique}.b.`x y` (id INT)",
            f"SHOW NAMESPACES IN {unique}",
        )
    for seen in gateway.seen:
        fields = dict(
            field.strip().split("=") for field in seen.headers["Authorization"].split(" ", 1)[1].split(",")
        )
        headers = {name: seen.headers[name] for name in fields["SignedHeaders"].split(";")}
        request = AWSRequest(seen.command, gateway.url + seen.path, headers, seen.body)
        request.context["timestamp"] = seen.headers["X-Amz-Date"]
        signer = SigV4Auth(Credentials("id", "secret"), "glue", "us-east-1")
        text = signer.string_to_sign(request, signer.canonical_request(request))
        assert fields["Signature"] == signer.signature(text, request), seen.path
        assert headers["x-amz-security-token"] == "session"
