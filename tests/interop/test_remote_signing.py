"""Clients with no S3 keys of their own, whose requests to MinIO `bergy serve` signs."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import requests

from lakes import ids
from peers.bergy import Bergy, BergyError
from peers.server import Server


@pytest.fixture
def signer(services, tmp_path, unique):
    catalog = services.s3 | {"uri": f"sqlite:{tmp_path}/catalog.db", "warehouse": f"s3://lake/{unique}"}
    with Server(services, catalog, "--auth", "--remote-signing") as server:
        server.local.sql("CREATE NAMESPACE db", "CREATE TABLE db.t AS SELECT 0::BIGINT AS id")
        yield server


def client_of(server, name, grants):
    return {"uri": server.url, "credential": server.add_client(name, grants)}


def test_spark_writes_through_the_signer(signer, services, spark, unique):
    client = client_of(signer, "spark", {"db": "write"}) | {"type": "rest"}
    spark.attach(unique, client)
    spark.sql(
        f"CREATE TABLE {unique}.db.s PARTITIONED BY (p) AS SELECT id, 'a b+/../é=%' AS p FROM range(3)",
        f"DELETE FROM {unique}.db.s WHERE id = 1",
        f"INSERT INTO {unique}.db.t VALUES (5)",
    )
    assert sorted(row.id for row in spark.session.table(f"{unique}.db.s").collect()) == [0, 2]
    assert (ids(signer.local, "db.s"), ids(signer.local, "db.t")) == ([0, 2], [0, 5])

    signer.local.sql("ALTER TABLE db.s SET TBLPROPERTIES ('bergy.protected' = 'true')")
    for statement in ("DROP TABLE {}", "DROP TABLE {} PURGE", "REPLACE TABLE {} AS SELECT 1 AS id"):
        with pytest.raises(Exception, match="it is protected"):
            spark.sql(statement.format(f"{unique}.db.s"))
    spark.sql(f"DROP TABLE {unique}.db.t")
    signer.local.sql("UNDROP TABLE db.t")
    assert (ids(signer.local, "db.s"), ids(signer.local, "db.t")) == ([0, 2], [0, 5])
    spark.attach(f"{unique}p", client | {"rest-catalog-purge": "true"})
    spark.sql(f"DROP TABLE {unique}p.db.t PURGE")
    assert "Contents" not in services.aws("s3").list_objects_v2(Bucket="lake", Prefix=f"{unique}/db/t/")


def test_pyiceberg_writes_through_the_signer(signer):
    script = Path(__file__).parent / "peers/signed_writer.py"
    done = subprocess.run(
        [sys.executable, "-P", script, *client_of(signer, "python", {"db": "write"}).values()],
        # Each of PyIceberg's threads takes the signer off their shared S3 client and puts it back, so another
        # thread's request may go unsigned.
        env=os.environ | {"PYTHONPATH": os.environ["BERGY_S3FS"], "PYICEBERG_MAX_WORKERS": "1"},
        capture_output=True,
        text=True,
    )
    assert done.stdout == "[0, 7, 8]\n", done.stderr
    assert ids(signer.local, "db.staged") == [1, 2]


def test_bergy_writes_in_parts_and_a_reader_only_reads(signer):
    writer = Bergy.configured(client_of(signer, "writer", {"db": "write"}))
    writer.sql(
        "CREATE TABLE db.big AS SELECT range AS id, md5(range::VARCHAR) AS v FROM range(1000000)",
        "INSERT INTO db.t VALUES (1)",
        "DELETE FROM db.t WHERE id = 0",
        "CALL system.expire_snapshots('db.t', older_than => now())",
        "CALL system.remove_orphan_files('db.t')",
    )
    count = "SELECT count(*) = 1000000 AS whole FROM db.big WHERE v = md5(id::VARCHAR)"
    assert writer.query(count) == signer.local.query("SELECT true AS whole")
    reader = Bergy.configured(client_of(signer, "reader", {}))
    signer.local.run("access grant", "reader", "read", "--table", "db.t")
    assert ids(reader, "db.t") == [1]
    with pytest.raises(BergyError, match="reader has no write grant"):
        reader.sql("INSERT INTO db.t VALUES (2)")


def test_a_signature_is_good_for_its_own_request_alone(signer, services, unique):
    signer.local.sql("CREATE TABLE db.t2 AS SELECT 1 AS id")
    token = signer.token_for(signer.add_client("writer", {"db": "write"}))
    bucket = services.s3["s3.endpoint"] + "/lake"
    other = services.aws("s3").list_objects_v2(Bucket="lake", Prefix=f"{unique}/db/t2/")["Contents"][0]["Key"]

    def ask(method, uri, **more):
        body = {"region": "us-east-1", "method": method, "uri": uri, "headers": {}, **more}
        return signer.request("POST", "/v1/namespaces/db/tables/t/sign", body, token)

    assert ask("GET", f"{bucket}/{other}").status_code == 403
    signed = ask("PUT", f"{bucket}/{unique}/db/t/data/x").json()
    headers = {name: values[0] for name, values in signed["headers"].items()}
    # MinIO takes headers that are not signed, and does not check the body of a bulk delete.
    assert (
        requests.put(signed["uri"], headers=headers | {"x-amz-copy-source": f"/lake/{other}"}).status_code
        == 403
    )
    assert requests.put(signed["uri"], b"rows", headers=headers).status_code == 200
    keys = f"<Delete><Object><Key>{unique}/db/t/data/x</Key></Object></Delete>"
    assert "does not check the body" in ask("POST", f"{bucket}?delete", body=keys).text


@pytest.mark.parametrize("flag", ["--remote-signing", "--sts-role=arn:aws:iam::123456789012:role/lake"])
def test_a_grant_does_not_reach_a_dropped_table_in_the_same_folder(services, tmp_path, unique, flag):
    catalog = services.s3 | {"uri": f"sqlite:{tmp_path}/catalog.db", "warehouse": f"s3://lake/{unique}"}
    with Server(services, catalog, "--auth", flag) as server:
        server.local.sql("CREATE NAMESPACE db", "CREATE TABLE db.t AS SELECT 1 AS id", "DROP TABLE db.t")
        writer = Bergy.configured(client_of(server, "writer", {"db": "write"}))
        writer.sql(f"CREATE TABLE db.t LOCATION 's3://lake/{unique}/db/t' AS SELECT 2 AS id")
        reader = Bergy.configured(client_of(server, "reader", {}))
        server.local.run("access grant", "reader", "read", "--table", "db.t")
        with pytest.raises(BergyError, match=r"folder of (another|the dropped) table"):
            reader.run("sql", "-c", "SELECT max(id + 1) FROM db.t")
        writer.sql("DROP TABLE db.t PURGE", "UNDROP TABLE db.t")
        assert ids(writer, "db.t") == [1]
