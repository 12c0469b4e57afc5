"""Tokens from OAuth2, Google and Entra, delegated access, and servers that are busy."""

import base64
import json
from urllib.parse import parse_qsl

import pytest

from gateway import Listener
from lakes import failure_of, ids
from peers.bergy import Bergy
from peers.certificates import self_signed
from rest.front import COMMIT, LOAD, Front, RefusalError
from rest.profiles import Bearer, BigLake, OneLake, Polaris


class Provider(Listener):
    def answer(self, request):
        return 200, {"access_token": "signed-in", "token_type": "Bearer", "expires_in": "3599"}

    @property
    def forms(self):
        return [dict(parse_qsl(request.body.decode())) for request in self.seen]


def without_token(catalog, more):
    return Bergy.configured(
        {key: value for key, value in catalog.properties.items() if key != "token"} | more
    )


def test_each_librarys_keys_sign_in_as_that_library_does(front):
    catalog = front(Bearer)
    with Provider() as provider:
        common = {"header.X-Realm": "ours"}
        java = {
            "credential": "me : a:b",
            "token": "unused",
            "oauth2-server-uri": provider.url,
            "audience": "lake",
        }
        newer = {"client_id": "me", "client-secret": "a&b", "token_url": provider.url}
        python = {"auth.type": "oauth2"} | {f"auth.oauth2.{key}": value for key, value in newer.items()}
        assert (
            ids(catalog.client(common | java), "db.t") == ids(catalog.client(common | python), "db.t") == [1]
        )
    grant = {"grant_type": "client_credentials"}
    in_form = {"client_id": "me", "client_secret": "a:b", "scope": "catalog", "audience": "lake"}
    assert provider.forms == [grant | in_form, grant]
    assert [(request.headers["X-Realm"], request.headers["Authorization"]) for request in provider.seen] == [
        ("ours", None),
        (None, "Basic " + base64.b64encode(b"me:a&b").decode()),
    ]


def test_a_token_that_is_about_to_expire_is_exchanged(front):
    class Lenient(Front):
        def authenticate(self, headers):
            self.last_token = headers["Authorization"]

    catalog = front(Lenient)
    with Provider() as provider:
        expiring = {"token": "first", "token-expires-in-ms": "1", "oauth2-server-uri": provider.url}
        for switch in ("token-refresh-enabled", "token-exchange-enabled"):
            catalog.client(expiring | {switch: "false"}).sql("FROM db.t")
        assert (provider.forms, catalog.last_token) == ([], "Bearer first")
        catalog.client(expiring).sql("FROM db.t")
    assert ([form["subject_token"] for form in provider.forms], catalog.last_token) == (
        ["first"],
        "Bearer signed-in",
    )


def test_a_refused_scope_or_token_is_explained_and_not_shown(front):
    class Quoting(Front):
        def authenticate(self, headers):
            raise RefusalError(401, f"{headers['Authorization']} is not valid")

    message = failure_of(front(Polaris).client({"scope": "catalog"}), "FROM db.t")
    assert "for Apache Polaris: it answered 400 invalid_scope; set scope" in message
    message = failure_of(front(Quoting).client({"token": "a-long-secret"}), "FROM db.t")
    assert "Bearer *** is not valid; check token" in message


def google_user(provider, folder):
    user = {"type": "authorized_user", "client_id": "c", "client_secret": "s", "refresh_token": "r"}
    (folder / "google.json").write_text(json.dumps(user | {"token_uri": provider.url}))
    return str(folder / "google.json")


class CloudProvider(Provider):
    def answer(self, request):
        return 200, {"access_token": "signed-in", "expires_in": 3599}


@pytest.mark.parametrize("key", ["auth.google.credentials_path", "gcp.auth.credentials-path"])
def test_biglake_takes_googles_credentials(front, key, tmp_path):
    with CloudProvider() as google:
        assert ids(without_token(front(BigLake), {key: google_user(google, tmp_path)}), "db.t") == [1]
    assert [form["grant_type"] for form in google.forms] == ["refresh_token"]


def test_only_the_user_can_choose_to_send_googles_token(front, tmp_path):
    class Asking(Front):
        overrides = {"rest.auth.type": "google"}  # noqa: RUF012

    with CloudProvider() as google:
        bergy = front(Asking).client({"gcp.auth.credentials-path": google_user(google, tmp_path)})
        assert (ids(bergy, "db.t"), google.forms) == ([1], [])


def test_onelake_takes_entras_credentials(front, tmp_path, monkeypatch):
    certificate = self_signed(tmp_path)
    with CloudProvider(certificate) as entra:
        # With a secret there is no chain of credentials, so no other address is tried.
        monkeypatch.setenv("AZURE_AUTHORITY_HOST", entra.url)
        application = {"adls.tenant-id": "ours", "adls.client-id": "app", "adls.client-secret": "secret"}
        assert ids(without_token(front(OneLake), application | {"ssl.cabundle": certificate}), "db.t") == [1]
    assert [request.path for request in entra.seen] == ["/ours/oauth2/v2.0/token"]
    assert entra.forms[0]["scope"] == "https://storage.azure.com/.default"


def test_signing_is_asked_of_those_who_sign_and_the_users_header_stands(front):
    class Signing(Front):
        def config(self, warehouse):
            config = super().config(warehouse)
            config["endpoints"].append("POST /v1/{prefix}/namespaces/{namespace}/tables/{table}/sign")
            return config

    def asked(profile, more=None):
        catalog = front(profile)
        catalog.client(more).sql("FROM db.t")
        return [call.delegation for call in catalog.calls if call.route == LOAD]

    assert asked(Front) == ["vended-credentials"]
    assert asked(Signing) == ["vended-credentials,remote-signing"]
    assert asked(Polaris) == ["vended-credentials", ""]
    assert asked(Polaris, {"header.X-Iceberg-Access-Delegation": ""}) == [""]


def test_a_busy_server_is_left_alone_for_as_long_as_it_asks(front, server):
    def busy(route, times, wait):
        class Busy(Front):
            def serve(self, call):
                if call.route == route and [seen.route for seen in self.calls].count(route) <= times:
                    raise RefusalError(429, "slow down", headers={"Retry-After": wait})
                return super().serve(call)

        return front(Busy)

    patient = busy(LOAD, 99, 3600)
    assert "asks to wait 3600 s" in failure_of(patient.client(), "FROM db.t")
    assert len(patient.calls) == 1
    twice = {"rest.client.max-retries": "2"}
    assert "tried 3 times" in failure_of(busy(COMMIT, 3, 0).client(twice), "INSERT INTO db.t VALUES (2)")
    busy(COMMIT, 2, 0).client(twice).sql("INSERT INTO db.t VALUES (3)")
    assert ids(server.local, "db.t") == [1, 3]
