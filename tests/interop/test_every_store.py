"""One suite for every object against real servers and emulators."""

import http.server
import json
import random
import re
import ssl
import threading

import pyarrow as pa
import pytest

from lakes import (
    append_side_by_side,
    every_store,
    failure_of,
    ids,
    only_s3,
    sqlite_over_store,
    through_proxy,
)
from peers.bergy import Bergy
from peers.certificates import self_signed
from peers.proxy import HTTP_REQUEST, Fault, http_reply
from peers.python import PyIceberg
from peers.services import BUCKET, free_port
from upkeep import SOON, WRITTEN, call

# About 20 MB, which is three parts.
LARGE = "SELECT i AS id, unhex(md5(i::STRING)) AS hash FROM range(1200000) t(i)"
CHECKSUM = "SELECT count(*) AS n, sum(hash(id, hash))::STRING AS total FROM"


@pytest.fixture
def properties(services, kind, unique, tmp_path):
    return sqlite_over_store(services, kind, unique, tmp_path)


@pytest.fixture
def bergy(properties):
    return Bergy.configured(properties)


def keys_in(services, folder):
    pages = services.aws("s3").get_paginator("list_objects_v2").paginate(Bucket=BUCKET, Prefix=folder)
    return [item["Key"] for page in pages for item in page.get("Contents", [])]


@every_store
@pytest.mark.parametrize("format", ["parquet", "orc", "avro"])
def test_rows_are_written_changed_and_purged(bergy, properties, format):
    bergy.sql(
        f"CREATE TABLE t (id INT, p STRING) PARTITIONED BY (p) TBLPROPERTIES ('write.format.default' = '{format}',"
        " 'format-version' = '3', 'write.delete.mode' = 'merge-on-read')",
        "INSERT INTO t VALUES (1, 'a/b c'), (2, 'a/b c'), (3, '#?%+ü'), (4, NULL)",
        "DELETE FROM t WHERE id = 2",
    )
    scan = f"iceberg_scan('{properties['warehouse']}/default/t')"
    assert ids(bergy, "t") == ids(bergy, scan) == [1, 3, 4]
    bergy.sql("DROP TABLE t PURGE")
    assert "there is no table" in failure_of(bergy, f"SELECT * FROM {scan}")


@every_store
def test_a_file_of_several_parts(bergy):
    bergy.sql(f"CREATE TABLE t AS {LARGE}")
    assert bergy.query("SELECT max(file_size_in_bytes) > 16 << 20 AS large FROM t.files") == [{"large": True}]
    expected = bergy.query(f"{CHECKSUM} ({LARGE})")
    # The third comes from the cache.
    assert bergy.queries([f"{CHECKSUM} t"] * 3) == [expected] * 3


@every_store
def test_pyiceberg_and_bergy_share_a_table(properties):
    # With PyArrow it takes an Azure container only without the account's name.
    properties["warehouse"] = re.sub("@[^/]*", "", properties["warehouse"])
    bergy = Bergy.configured(properties)
    bergy.sql("CREATE TABLE t PARTITIONED BY (p) AS SELECT 1::BIGINT AS id, 'a/b c' AS p")
    peer = PyIceberg(properties | {"py-io-impl": "pyiceberg.io.pyarrow.PyArrowFileIO"})
    peer.append("default.t", pa.table({"id": [2], "p": ["x/y z"]}))
    assert sorted(row["id"] for row in peer.read("default.t")) == ids(bergy, "t") == [1, 2]


@every_store
def test_the_directory_catalog_commits_by_conditional_write(properties):
    bergy = Bergy.configured(properties | {"uri": f"dir:{properties['warehouse']}"})
    bergy.sql("CREATE TABLE t (id INT)")
    written = append_side_by_side(bergy, "t", writers=3, each=4)
    assert ids(bergy, "t") == written


@every_store
def test_a_missing_bucket_and_a_missing_server_are_named(properties, kind):
    elsewhere = properties | {"warehouse": properties["warehouse"].replace(BUCKET, "no-such-bucket", 1)}
    assert "no-such-bucket" in failure_of(Bergy.configured(elsewhere), "CREATE TABLE t (id INT)")
    key = {"s3": "s3.endpoint", "azure": "adls.blob-storage-authority", "gcs": "gcs.service.host"}[kind]
    away = f"{properties[key].rpartition(':')[0]}:{free_port()}"
    assert away in failure_of(Bergy.configured(properties | {key: away}), "CREATE TABLE t (id INT)")


@pytest.mark.parametrize(("kind", "key"), [("s3", "s3.secret-access-key"), ("azure", "adls.account-key")])
def test_wrong_credentials_are_named_but_not_shown(properties, key):
    message = failure_of(Bergy.configured(properties | {key: "d3Jvbmcta2V5"}), "CREATE TABLE t (id INT)")
    assert "403" in message
    assert "127.0.0.1" in message
    assert "d3Jvbmcta2V5" not in message


@only_s3
def test_locations_are_literal(bergy, services, unique):
    bergy.sql("CREATE TABLE t PARTITIONED BY (p) AS SELECT 1 AS id, 'a/b c' AS p")
    assert len(keys_in(services, f"{unique}/default/t/data/p=a%2Fb+c/")) == 1
    bergy.sql(
        f"CREATE TABLE u LOCATION 's3a://{BUCKET}/{unique}/a#b?c' TBLPROPERTIES ('write.object-storage.enabled' = 'true') AS FROM t"
    )
    assert ids(bergy, "u") == [1]
    assert keys_in(services, f"{unique}/a#b?c/data/")[0].split("/")[3].strip("01") == ""


@only_s3
def test_orphans_are_found_across_spellings_of_the_scheme_but_not_of_the_bucket(bergy, services, unique):
    bergy.sql(f"CREATE TABLE t LOCATION 's3a://{BUCKET}/{unique}/t' AS SELECT 1 AS id")
    s3, stray = services.aws("s3"), f"{unique}/t/data/{WRITTEN}"
    for key in (stray, f"{unique}/t2/data/neighbour"):
        s3.put_object(Bucket=BUCKET, Key=key, Body=b"stray")
    arguments = "'t'", SOON, f"location => 's3://{BUCKET}/{unique}/t'", "dry_run => true"
    assert call(bergy, "remove_orphan_files", *arguments) == [
        {"orphan_file_location": f"s3://{BUCKET}/{stray}"}
    ]

    (key,) = (key for key in keys_in(services, unique) if key.endswith(".metadata.json"))
    metadata = json.load(s3.get_object(Bucket=BUCKET, Key=key)["Body"])
    metadata["partition-statistics"] = [
        {"snapshot-id": 1, "statistics-path": f"s3://elsewhere/{stray}", "file-size-in-bytes": 5}
    ]
    s3.put_object(Bucket=BUCKET, Key=key, Body=json.dumps(metadata))
    assert "nothing was deleted" in failure_of(bergy, "CALL system.remove_orphan_files('t')")
    assert (
        call(bergy, "remove_orphan_files", *arguments, f"equal_authorities => map('elsewhere', '{BUCKET}')")
        == []
    )


@only_s3
def test_reads_make_no_request_that_the_format_does_not_need(bergy, properties):
    bergy.sql("CREATE TABLE t PARTITIONED BY (id) AS SELECT i::INT AS id, 'x' AS x FROM range(20) t(i)")
    with through_proxy(properties, "s3.endpoint") as (watched, proxy):
        Bergy.configured(watched).sql("SELECT x FROM t WHERE id = 7", "SELECT x FROM t WHERE id = 8")
        assert [(line[:3], line.rpartition(".")[2]) for line in proxy.requests] == [
            ("GET", extension) for extension in ("json", "avro", "avro", "parquet", "parquet")
        ]
        proxy.requests.clear()
        Bergy.configured(watched).sql("DROP TABLE t PURGE")
        assert [line for line in proxy.requests if not line.startswith("GET")] == [f"POST /{BUCKET}?delete"]


@only_s3
def test_a_file_that_is_missing_or_cut_short_fails_the_query(bergy, services, unique):
    bergy.sql("CREATE TABLE t AS SELECT i AS id FROM range(1000) t(i)")
    (key,) = keys_in(services, f"{unique}/default/t/data")
    s3 = services.aws("s3")
    s3.put_object(Bucket=BUCKET, Key=key, Body=s3.get_object(Bucket=BUCKET, Key=key)["Body"].read()[:-20])
    assert key in failure_of(bergy, "SELECT sum(id) FROM t")
    s3.delete_object(Bucket=BUCKET, Key=key)
    assert key in failure_of(bergy, "SELECT sum(id) FROM t")


@only_s3
def test_a_failed_upload_is_aborted(properties, services, unique):
    with through_proxy(
        properties,
        "s3.endpoint",
        rule=lambda piece: http_reply(403) if b"partNumber=2" in piece[:500] else None,
    ) as (failing, _):
        assert "403" in failure_of(Bergy.configured(failing), f"CREATE TABLE t AS {LARGE}")
    assert "Uploads" not in services.aws("s3").list_multipart_uploads(Bucket=BUCKET)
    assert keys_in(services, unique) == []


@only_s3
def test_a_bucket_with_object_lock_takes_small_and_large_files(properties, services, unique):
    s3, bucket = services.aws("s3"), f"locked-{unique}".replace("_", "-")
    s3.create_bucket(Bucket=bucket, ObjectLockEnabledForBucket=True)
    lock = {"ObjectLockEnabled": "Enabled", "Rule": {"DefaultRetention": {"Mode": "GOVERNANCE", "Days": 1}}}
    s3.put_object_lock_configuration(Bucket=bucket, ObjectLockConfiguration=lock)
    bergy = Bergy.configured(properties | {"warehouse": f"s3://{bucket}/w"})
    bergy.sql(
        "CREATE TABLE t AS SELECT 1 AS id",
        f"COPY (SELECT repeat('x', 9 << 20) AS x) TO 's3://{bucket}/a.csv'",
    )
    assert ids(bergy, "t") == [1]
    assert s3.head_object(Bucket=bucket, Key="a.csv")["ObjectLockMode"] == "GOVERNANCE"


@only_s3
def test_expiry_tags_the_files_that_it_may_not_delete(properties, services, unique):
    soft = {"s3.delete-enabled": "false", "s3.delete.tags.state": "gone", "s3.write.tags.team": "a"}
    bergy = Bergy.configured(properties | soft)
    bergy.sql("CREATE TABLE t AS SELECT 1 AS id")
    (old,) = keys_in(services, f"{unique}/default/t/data")
    bergy.sql("INSERT OVERWRITE t VALUES (2)")
    call(bergy, "expire_snapshots", "'t'", SOON)
    keys = keys_in(services, f"{unique}/default/t/data")
    assert len(keys) == 2
    for key in keys:
        tags = services.aws("s3").get_object_tagging(Bucket=BUCKET, Key=key)["TagSet"]
        assert {tag["Key"] for tag in tags} == ({"team", "state"} if key == old else {"team"})


@pytest.mark.parametrize("file", ["s3://lake/a.csv", "gs://lake/a.csv", "abfs://lake@me/a.csv"])
def test_a_store_is_trusted_by_the_catalogs_authorities_or_the_usual_ones(file, tmp_path, monkeypatch):
    (tmp_path / "other").mkdir()
    own, other = self_signed(tmp_path), self_signed(tmp_path / "other")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(own)
    # This server answers 501 to whoever gets through to it.
    with http.server.HTTPServer(("127.0.0.1", 0), http.server.BaseHTTPRequestHandler) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        url = f"https://127.0.0.1:{server.server_port}"
        properties = dict.fromkeys(("s3.endpoint", "gcs.service.host", "adls.connection-string"), url)
        properties |= dict.fromkeys(("s3.anonymous", "gcs.no-auth", "adls.anon"), "true")
        for catalogs, usual, expected in (
            (own, other, "answered 501"),
            (other, own, "answered 501"),
            (other, other, "ssl.cabundle"),
        ):
            monkeypatch.setenv("SSL_CERT_FILE", str(usual))
            bergy = Bergy.configured(
                properties | {"uri": f"sqlite:{tmp_path}/c.db", "ssl.cabundle": catalogs}
            )
            assert expected in failure_of(bergy, f"COPY (SELECT 1) TO '{file}'")
        server.shutdown()


@only_s3
def test_requests_are_retried(bergy, properties):
    chance = random.Random(2)

    def rule(piece):
        return (
            chance.choice([*Fault, http_reply(503), None, None, None, None, None, None])
            if HTTP_REQUEST.match(piece)
            else None
        )

    with through_proxy(properties, "s3.endpoint", rule=rule) as (unreliable, _):
        Bergy.configured(unreliable).sql(f"CREATE TABLE t AS {LARGE}")
        assert Bergy.configured(unreliable).query(f"{CHECKSUM} t") == bergy.query(f"{CHECKSUM} ({LARGE})")


@only_s3
def test_a_store_that_ignores_the_condition_gets_no_commit(properties, services, unique):
    ignoring = {"rule": lambda piece: http_reply(200) if b"if-none-match" in piece.lower() else None}
    with through_proxy(properties | {"uri": f"dir:{properties['warehouse']}"}, "s3.endpoint", **ignoring) as (
        naive,
        _,
    ):
        assert "no conditional write" in failure_of(
            Bergy.configured(naive), "CREATE TABLE t AS SELECT 1 AS id"
        )
    assert keys_in(services, unique) == []


def test_a_role_is_assumed(services, tmp_path, unique):
    role = {"s3.role-arn": "arn:aws:iam::123456789012:role/lake", "sts.endpoint": services.s3["s3.endpoint"]}
    catalog = {"uri": f"sqlite:{tmp_path}/catalog.db", "warehouse": f"s3://lake/{unique}"}
    bergy = Bergy.configured(services.s3 | role | catalog)
    bergy.sql("CREATE TABLE t AS SELECT 1 AS id")
    assert ids(bergy, "t") == [1]
