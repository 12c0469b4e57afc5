"""How each service differs from the reference server. No hosted one was contacted, so each quirk has its source.

Sources that are cited by a short name:

- matrix: xbill9/lakehouse-iceberg-2026, papers/iceberg-rest-catalog-conformance: evidence/conformance-matrix.md
  and the article beside it, which probed the hosted services on 2026-09-03.
- probe: djouallah/iceberg-probe-native, results/pyiceberg.json, which probed OneLake on 2026-10-09.
- recipes: apache/iceberg-python at 3073098, mkdocs/docs/configuration.md, "Common Integrations & Examples".
- DuckDB: duckdb/duckdb-iceberg at 68623ff.
"""

import collections
import itertools
import os
from urllib.parse import quote

from rest.front import COMMIT, CREATE, DROP, LOAD, Front, RefusalError

AWS_KEYS = {"client.access-key-id": "id", "client.secret-access-key": "secret"}
BUCKET_ARN = "arn:aws:s3tables:eu-west-1:123456789012:bucket/lake"


def is_purge(call):
    return call.query.get("purgeRequested", "").lower() == "true"


def wrong_form(code):
    return RefusalError(400, "", body={"error": code})


class Bearer(Front):
    token = "signed-in"

    def authenticate(self, headers):
        if headers.get("Authorization") != f"Bearer {self.token}":
            raise RefusalError(401, "not signed in", "NotAuthorizedException")


class Aws(Front):
    path = "/iceberg"
    lists_endpoints = False  # matrix
    signing_name = ""

    def authenticate(self, headers):
        # recipes; "Accessing tables using the Amazon S3 Tables Iceberg REST endpoint" in S3's user guide
        if f"/eu-west-1/{self.signing_name}/aws4_request" not in headers.get("Authorization", ""):
            raise RefusalError(403, "", body={"message": "Credential should be scoped to correct service"})

    def serve(self, call):
        if len(call.namespace) > 1 or "parent" in call.query:  # matrix: list_namespaces_parent
            raise RefusalError(400, "Multipart namespaces are not supported")
        if call.is_staged_create:  # duckdb-iceberg#549, trinodb/trino#28739; DuckDB: SetAWSCatalogOptions
            raise RefusalError(400, "Stage create is not supported")
        return super().serve(call)


class S3Tables(Aws):
    signing_name = "s3tables"
    prefix = quote(BUCKET_ARN, safe="")  # matrix
    # DuckDB: AddS3TablesEndpoints
    lacks = frozenset({"views", "register", "transactions", "namespace properties", "plain drop"})
    settings = AWS_KEYS | {"warehouse": BUCKET_ARN}
    pyiceberg_settings = {  # noqa: RUF012
        "rest.sigv4-enabled": "true",
        "rest.signing-name": "s3tables",
        "rest.signing-region": "eu-west-1",
    }

    def not_served(self, feature):
        return RefusalError(404, "", body={"message": "UnknownOperationException"})  # matrix

    def serve(self, call):
        if call.route == DROP and not is_purge(call):  # apache/iceberg-go#570
            raise RefusalError(400, "S3 Tables only supports dropping tables with purge enabled.")
        return super().serve(call)


class Glue(Aws):
    signing_name = "glue"
    prefix = "catalogs/123456789012"  # matrix
    lacks = frozenset({"views", "register", "transactions", "rename", "purge"})  # DuckDB: AddGlueEndpoints
    settings = AWS_KEYS | {"rest.service": "glue", "client.region": "eu-west-1"}
    pyiceberg_settings = {"rest.sigv4-enabled": "true", "rest.signing-name": "glue"}  # noqa: RUF012

    def not_served(self, feature):
        if feature == "transactions":  # matrix: "Glue answers unrouted operations with HTTP 200"
            unknown = {"Output": {"__type": "com.amazon.coral.service#UnknownOperationException"}}
            return RefusalError(200, "", body=unknown)
        return RefusalError(406, "This endpoint is not supported for Glue Catalog")  # matrix

    def serve(self, call):
        if call.route == DROP and is_purge(call):  # duckdb-iceberg#785
            raise RefusalError(400, "PurgeRequested cannot be true for Glue iceberg tables.")
        if call.route == CREATE and not call.is_staged_create and not call.body.get("location"):
            # apache/paimon#8290; matrix
            raise RefusalError(400, "Location information cannot be null while creating an iceberg table")
        status, reply = super().serve(call)
        if call.route == "GET /namespaces/{namespace}" and status == 200:
            # As if each database but one had been made with a LocationUri.
            reply["properties"].setdefault("location", f"{self.server.warehouse}/{call.namespace[0]}")
            if call.namespace == ["nowhere"]:
                del reply["properties"]["location"]
        return status, reply


class Polaris(Bearer):
    """With a realm of its own, and storage for which it has no credentials. apache/polaris at 4b42186."""

    path = "/api/catalog"
    lacks = frozenset({"purge"})
    settings = {"rest.service": "polaris", "credential": "me:secret", "header.Polaris-Realm": "ours"}  # noqa: RUF012
    pyiceberg_settings = {"scope": "PRINCIPAL_ROLE:ALL", "header.X-Iceberg-Access-Delegation": ""}  # noqa: RUF012

    def sign_in(self, path, form, headers):
        # DefaultRealmContextResolver chooses the realm, and so the principals, by this header.
        if (headers.get("Polaris-Realm"), form.get("client_id"), form["client_secret"]) != (
            "ours",
            "me",
            "secret",
        ):
            raise wrong_form("unauthorized_client")
        if not form["scope"].startswith("PRINCIPAL_ROLE:"):  # TokenRequestValidator
            raise wrong_form("invalid_scope")

    def serve(self, call):
        if call.route == DROP and is_purge(call):  # LocalIcebergCatalog, without DROP_WITH_PURGE_ENABLED
            raise RefusalError(403, "Unable to purge entity", "ForbiddenException")
        if call.route in (CREATE, LOAD) and "remote-signing" in call.delegation:  # IcebergCatalogHandler:1721
            raise RefusalError(400, "Unsupported access delegation mode: REMOTE_SIGNING")
        status, reply = super().serve(call)
        # IcebergCatalogHandler:1149, which runs once the table has been created.
        if call.route in (CREATE, LOAD) and call.delegation and status == 200:
            raise RefusalError(400, "Credential vending was requested, but no credentials are available")
        return status, reply


class Horizon(Bearer):
    path = "/polaris/api/catalog"
    claims = frozenset({"views", "transactions", "namespace properties"})  # matrix: "overclaims"
    lacks = claims | {"version 3"}
    settings = {"rest.service": "horizon", "credential": "a.signed.jwt", "scope": "session:role:etl"}  # noqa: RUF012

    def sign_in(self, path, form, headers):
        # matrix: "Bringing up Snowflake Horizon"
        if "client_id" in form or not form["scope"].startswith("session:role:"):
            raise wrong_form("invalid_request")

    def not_served(self, feature):
        return RefusalError(403, "Authorization failed", "ForbiddenException")  # matrix

    def serve(self, call):
        if call.is_staged_create:  # DuckDB: horizon_compatible_writes.test. The status is a guess.
            raise RefusalError(400, "Staged create is not supported")
        if call.updates("upgrade-format-version"):  # matrix
            raise RefusalError(
                400, "Upgrading the Iceberg format version of an existing table is not allowed"
            )
        return super().serve(call)


class Unity(Bearer):
    path = "/api/2.1/unity-catalog/iceberg-rest"
    prefix = "catalogs/workspace"  # matrix
    claims = frozenset({"namespace properties"})
    lacks = claims | {"views", "transactions"}  # matrix
    settings = {"rest.service": "unity", "credential": "me:secret", "warehouse": "workspace"}  # noqa: RUF012

    @property
    def pyiceberg_settings(self):
        return {"oauth2-server-uri": f"{self.url}/oidc/v1/token", "scope": "all-apis"}

    def sign_in(self, path, form, headers):
        if path != "/oidc/v1/token":  # MaterializeInc/materialize#38373
            raise RefusalError(401, "Credential was not sent or was of an unsupported type for this API.")
        if form["scope"] != "all-apis":  # redpanda-data/redpanda#25644
            raise wrong_form("invalid_scope")

    def not_served(self, feature):
        if feature == "namespace properties":  # matrix
            return RefusalError(400, "INVALID_PARAMETER_VALUE: Etag token version is missing")
        return RefusalError(404, "", body={"error_code": "ENDPOINT_NOT_FOUND", "message": "No API found"})


class Lakekeeper(Front):
    """Which bergy is not told of. lakekeeper/lakekeeper at 90892e9."""

    path = "/catalog"

    def serve(self, call):
        if call.route == DROP:
            call.query.setdefault("purgeRequested", "true")  # api/iceberg/types.rs: DropParams
        # migrations/20250326153233_table_statistics_fkey.sql
        if any(update["snapshot-id"] < 0 for update in call.updates("set-statistics")):
            message = 'insert or update on table "table_statistics" violates foreign key constraint'
            raise RefusalError(503, message, "CatalogBackendError")
        return super().serve(call)


class BigLake(Bearer):
    """With the end user's credentials."""

    path = "/iceberg/v1/restcatalog"
    prefix = "projects/1/catalogs/lake"  # matrix
    lacks = frozenset({"views", "rename", "transactions"})  # matrix
    settings = {"rest.service": "biglake", "token": "signed-in", "header.x-goog-user-project": "ours"}  # noqa: RUF012
    pyiceberg_settings = {"header.X-Iceberg-Access-Delegation": ""}  # noqa: RUF012

    def serve(self, call):
        # recipes says that the header must be empty. The status is that of /credentials in matrix.
        if call.route.endswith("/credentials") or (call.route in (CREATE, LOAD) and call.delegation):
            raise RefusalError(400, "Precondition check failed")
        return super().serve(call)


class OneLake(Bearer):
    path = "/iceberg"
    prefix = "workspace/item"  # matrix
    claims = frozenset({"rename"})
    # probe
    lacks = claims | {"views", "register", "transactions", "namespace properties", "plain drop", "version 3"}
    settings = {"rest.service": "onelake", "token": "signed-in", "warehouse": "workspace/item"}  # noqa: RUF012

    def not_served(self, feature):
        return RefusalError(501 if feature == "rename" else 405, "The operation is not supported.")  # probe

    def serve(self, call):
        if call.is_staged_create:  # probe: create_staged
            raise RefusalError(400, "Malformed request")
        if call.route == DROP and not is_purge(call):  # djouallah/lakehouse_benchmark, chDB's DROP TABLE
            raise RefusalError(405, "Method Not Allowed")
        actions = collections.Counter(
            update["action"] for commit in call.commits for update in commit["updates"]
        )
        if any(count > 1 for count in actions.values()):  # probe: two_snapshots_one_commit
            raise RefusalError(400, "Only one instance of each update type is allowed per request.")
        return super().serve(call)


class Gravitino(Front):
    path = "/iceberg"

    def serve(self, call):
        # apache/gravitino at f461aa3, IcebergTableOperations.isCredentialVending
        if call.route in (CREATE, LOAD) and call.delegation not in ("", "vended-credentials"):
            raise RefusalError(400, f"X-Iceberg-Access-Delegation: {call.delegation} is illegal")
        return super().serve(call)


def numbered_depth_first(schema):
    """The schema, and the new id for each old one."""
    counter, new_ids = itertools.count(1), {}

    def visit(node):
        if not isinstance(node, dict):
            return node
        node = dict(node)
        for id, part in (("id", "type"), ("element-id", "element"), ("key-id", "key"), ("value-id", "value")):
            if id in node:
                new_ids[node[id]] = node[id] = next(counter)
                node[part] = visit(node[part])
        return node | ({"fields": [visit(field) for field in node["fields"]]} if "fields" in node else {})

    return visit(schema), new_ids


class OldNessie(Front):
    """Before 0.105.3. Each quirk was seen on the real 0.99.0; see IcebergMetadataUpdate and NessieModelIceberg."""

    path = "/iceberg"
    prefix = "main"
    lacks = frozenset({"tags", "history", "version 3"})
    lists_endpoints = False
    overrides = {"nessie.is-nessie-catalog": "true"}  # noqa: RUF012

    def serve(self, call):
        self.check_updates(call)
        for commit in call.commits:
            # It keeps only the current snapshot's statistics, and only the ref `main`, and says nothing.
            commit["updates"] = [
                update
                for update in commit["updates"]
                if update["action"] != "set-statistics" or update["snapshot-id"] > 0
                if update.get("ref-name", "main") == "main"
            ]
        if self.creates(call):
            for update in call.updates("add-schema"):
                update["schema"], _ = numbered_depth_first(update["schema"])
        status, reply = super().serve(call)
        if metadata := (reply or {}).get("metadata", {}) if "/tables" in call.route else {}:
            self.show(metadata, call.is_staged_create)
        return status, reply

    @staticmethod
    def creates(call):
        return call.route == COMMIT and {"type": "assert-create"} in call.body["requirements"]

    def check_updates(self, call):
        for update in call.updates("add-schema"):
            if "last-column-id" not in update:  # Until commit 8e602bd6c3.
                raise RefusalError(500, "HTTP 400 Bad Request", "WebApplicationException")
            if update["schema"]["schema-id"] == 0 and call.route == COMMIT and not self.creates(call):
                raise RefusalError(400, "A schema with ID 0 already exists")
        if self.creates(call) and len(call.updates("set-properties")) > 1:
            raise RefusalError(400, "Found multiple updates of type SetProperties")

    @staticmethod
    def show(metadata, is_staged):
        if is_staged:
            metadata["schemas"][0], new_ids = numbered_depth_first(metadata["schemas"][0])
            for layout in (*metadata["partition-specs"], *metadata["sort-orders"]):
                for field in layout["fields"]:
                    field["source-id"] = new_ids[field["source-id"]]
        for key in ("snapshots", "snapshot-log"):
            metadata[key] = [
                entry
                for entry in metadata.get(key, [])
                if entry["snapshot-id"] == metadata["current-snapshot-id"]
            ]
        metadata["metadata-log"] = []


class R2(Bearer):
    path = "/account/bucket"
    settings = {"rest.service": "r2", "token": "signed-in"}  # noqa: RUF012
    pyiceberg_settings = {"warehouse": "account_bucket"}  # noqa: RUF012

    def config(self, warehouse):
        if warehouse != "account_bucket":  # DuckDB: test_r2_pagination.test, which also shows that it pages
            raise RefusalError(404, "no such warehouse", "NoSuchWarehouseException")
        return super().config(warehouse)

    def serve(self, call):
        if "pageToken" in call.query:
            call.query["pageSize"] = "2"
        return super().serve(call)


PROFILES = {
    "like-s3tables": S3Tables,
    "like-glue": Glue,
    "like-polaris": Polaris,
    "like-horizon": Horizon,
    "like-unity": Unity,
    "like-lakekeeper": Lakekeeper,
    "like-biglake": BigLake,
    "like-onelake": OneLake,
    "like-gravitino": Gravitino,
    "like-old-nessie": OldNessie,
    "like-r2": R2,
}
# The suite for every catalog runs on these.
CHOSEN = list(PROFILES) if os.environ.get("BERGY_EVERY_PROFILE") else ["like-s3tables", "like-old-nessie"]
