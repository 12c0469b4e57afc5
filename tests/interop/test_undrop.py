"""Dropped and protected tables, and access by roles, on both databases and through the server."""

import base64
import hashlib
import os
import shutil
import subprocess

import pyarrow as pa
import pytest
import sqlalchemy

from lakes import failure_of, ids
from peers.bergy import Bergy, BergyError
from peers.python import PyIceberg
from peers.server import Server


def said_by(bergy, name, *arguments):
    done = subprocess.run(bergy.command(name, *arguments), capture_output=True, text=True)
    return done.stdout + done.stderr


def dropped_names(bergy):
    return [
        line.split(",")[1]
        for line in bergy.run("sql", "--format=csv", "-c", "SHOW DROPPED TABLES").splitlines()[1:]
    ]


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, services, tmp_path):
    uri = (
        services.new_postgres_database().replace("postgresql:", "postgresql+psycopg2:")
        if request.param == "postgres"
        else f"sqlite:///{tmp_path}/catalog.db"
    )
    return {"uri": uri, "warehouse": str(tmp_path / "warehouse")}


@pytest.mark.parametrize("is_served", [False, True])
def test_a_dropped_table_comes_back_whatever_happens_to_its_name(database, services, is_served):
    with Server(services, database) as server:
        bergy = Bergy("--catalog", server.url) if is_served else server.local
        bergy.sql(
            "CREATE NAMESPACE db WITH PROPERTIES ('owner' = 'ann')", "CREATE TABLE db.t AS SELECT 1 AS id"
        )
        assert "brings it back: UNDROP TABLE db.t" in said_by(bergy, "sql", "-c", "DROP TABLE db.t")
        assert PyIceberg(database).catalog.list_tables("db") == []
        bergy.sql("CREATE TABLE db.t AS SELECT 2 AS id")
        assert "already exists" in failure_of(bergy, "UNDROP TABLE db.t")
        assert "dropped tables of the same name" in said_by(bergy, "erase", "db.t", "--where=id = 1", "--yes")
        PyIceberg({"uri": server.url}).catalog.drop_table("db.t")
        assert dropped_names(bergy) == ["t", "t"]
        bergy.sql("UNDROP TABLE db.t AS second")
        assert ids(bergy, "db.second") == [2]
        bergy.sql("DROP TABLE db.second PURGE", "DROP NAMESPACE db", "UNDROP TABLE db.t")
        assert ids(bergy, "db.t") == [1]
        assert PyIceberg(database).catalog.load_namespace_properties("db")["owner"] == "ann"
        assert "no dropped table db.t" in failure_of(bergy, "UNDROP TABLE db.t AS again")


def test_a_successor_in_the_same_folder_spares_a_dropped_tables_files(tmp_path):
    bergy, peer = Bergy("--warehouse", tmp_path), PyIceberg(tmp_path)
    bergy.sql("CREATE NAMESPACE db", "CREATE TABLE db.t AS SELECT 1::BIGINT AS id")
    (file,) = tmp_path.glob("db/t/data/*.parquet")
    bergy.sql("DROP TABLE db.t")
    peer.catalog.create_table("db.t", pa.schema({"id": pa.int64()}), str(tmp_path / "db/t")).append(
        pa.table({"id": [2]})
    )
    orphans = "CALL system.remove_orphan_files('db.t', older_than => now() + INTERVAL 1 DAY, dry_run => true)"
    assert file.name not in bergy.run("sql", "-c", orphans)
    bergy.sql("DROP TABLE db.t PURGE", "UNDROP TABLE db.t")
    assert ids(bergy, "db.t") == [1]


@pytest.mark.parametrize("ending", ["", "PURGE"])
def test_an_earlier_version_that_is_registered_leaves_a_dropped_table_whole(tmp_path, ending):
    bergy = Bergy("--warehouse", tmp_path)
    bergy.sql("CREATE TABLE t AS SELECT 1 AS id")
    (earlier,) = tmp_path.glob("default/t/metadata/*.json")
    bergy.sql("INSERT INTO t VALUES (2)", "DROP TABLE t", f"CALL system.register_table('peek', '{earlier}')")
    assert "registered again, as default.peek" in failure_of(bergy, "UNDROP TABLE t")
    bergy.sql("INSERT OVERWRITE peek VALUES (3)")
    for file in tmp_path.glob("default/t/*/*"):
        os.utime(file, (1, 1))
    bergy.sql(
        "CALL system.expire_snapshots('peek', older_than => now())",
        "CALL system.remove_orphan_files('peek')",
        f"DROP TABLE peek {ending}",
        "UNDROP TABLE t",
    )
    assert ids(bergy, "t") == [1, 2]
    assert "0 errors" in bergy.run("check", "t", "--deep")


def test_registering_its_last_version_brings_a_dropped_table_back(tmp_path):
    bergy = Bergy("--warehouse", tmp_path)
    bergy.sql("CREATE TABLE t AS SELECT 1 AS id", "DROP TABLE t")
    (last,) = tmp_path.glob("default/t/metadata/*.json")
    bergy.sql(f"CALL system.register_table('u', '{last}')")
    assert dropped_names(bergy) == []


def test_relocating_takes_dropped_tables_along(tmp_path):
    Bergy("--warehouse", tmp_path / "old").sql("CREATE TABLE t AS SELECT 1 AS id", "DROP TABLE t")
    shutil.move(tmp_path / "old", tmp_path / "new")
    bergy = Bergy("--warehouse", tmp_path / "new")
    bergy.run("relocate")
    bergy.sql("UNDROP TABLE t", "INSERT INTO t VALUES (2)")
    assert ids(bergy, "t") == [1, 2]


def test_a_table_that_was_registered_from_elsewhere_still_is_after_an_undrop(tmp_path):
    owner, guest = Bergy("--warehouse", tmp_path / "a"), Bergy("--warehouse", tmp_path / "b")
    owner.sql("CREATE TABLE t AS SELECT 1 AS id")
    (file,) = tmp_path.glob("a/default/t/metadata/*.json")
    guest.sql(
        f"CALL system.register_table('t', '{file}')",
        "DROP TABLE t",
        "UNDROP TABLE t AS u",
        "DROP TABLE u PURGE",
    )
    assert ids(owner, "t") == [1]


def test_nothing_is_kept_past_its_time_or_in_other_catalogs(tmp_path):
    brief = Bergy("--warehouse", tmp_path, "--conf=bergy.undrop.retention-ms=1")
    brief.sql("CREATE TABLE t AS SELECT 1 AS id", "DROP TABLE t")
    assert dropped_names(brief) == []
    assert "no dropped table" in failure_of(brief, "UNDROP TABLE t")
    assert "cannot undrop" in failure_of(Bergy(f"--catalog=dir:{tmp_path}/folder"), "SHOW DROPPED TABLES")


@pytest.mark.parametrize("kind", ["sqlite:{}/catalog.db", "dir:{}"])
def test_a_protected_table_stays(tmp_path, kind):
    bergy = Bergy("--catalog", kind.format(tmp_path))
    bergy.sql(
        "CREATE NAMESPACE db",
        "CREATE TABLE db.a AS SELECT 1 AS id",
        "CREATE TABLE db.t TBLPROPERTIES ('bergy.protected' = 'true') AS SELECT 2 AS id",
    )
    for statement in (
        "DROP TABLE db.t",
        "DROP TABLE db.t PURGE",
        "REPLACE TABLE db.t (x INT)",
        "DROP NAMESPACE db CASCADE",
    ):
        assert "it is protected" in failure_of(bergy, statement)
    assert (ids(bergy, "db.a"), ids(bergy, "db.t")) == ([1], [2])
    bergy.sql("ALTER TABLE db.t UNSET TBLPROPERTIES ('bergy.protected')", "DROP TABLE db.t")


def test_access_is_managed_over_http(database, services):
    with Server(services, database, "--auth", "--log-loads") as server:
        server.local.sql(
            "CREATE NAMESPACE db", "CREATE TABLE db.t AS SELECT 1 AS id", "CREATE TABLE db.u (id INT)"
        )
        root = Bergy.configured({"uri": server.url, "credential": server.add_client("root", {"*": "admin"})})
        ann = Bergy.configured(
            {"uri": server.url, "credential": root.run("access add-client", "ann").strip()}
        )
        root.run("access add-role", "analysts")
        root.run("access add-member", "analysts", "ann")
        root.run("access grant", "role:analysts", "read", "--table", "db.t")
        assert "warning: there is no table or view db.x yet" in said_by(
            root, "access grant", "ann", "read", "--table", "db.x"
        )
        assert "give --table" in said_by(root, "access grant", "ann", "read", "db.u")
        root.run("access revoke", "ann", "db.u")
        server.local.sql("ALTER TABLE db.t RENAME TO w", "CREATE TABLE db.x AS SELECT 2 AS id")
        assert (ids(ann, "db.w"), ids(ann, "db.x")) == ([1], [2])
        assert "no read grant" in failure_of(ann, "FROM db.u")
        with pytest.raises(BergyError, match="no admin grant"):
            ann.run("access grant", "ann", "write", "--table", "db.w")
        assert (
            root.run("access list")
            == server.local.run("access list")
            == (
                "ann: member of analysts, read on table db.x\nrole:analysts: read on table db.w\nroot: admin on *\n"
            )
        )
        assert any(
            line["principal"] == "ann" and line["subjects"] == ["db.w"] and line["status"] == 200
            for line in server.log()
        )


# The server's tables as bergy 0.1.0 created them.
FIRST_LAYOUT = (
    "CREATE TABLE bergy_clients (catalog_name VARCHAR(255) NOT NULL, client_id VARCHAR(255) NOT NULL, "
    "secret_hash VARCHAR(255) NOT NULL, PRIMARY KEY (catalog_name, client_id))",
    "CREATE TABLE bergy_grants (catalog_name VARCHAR(255) NOT NULL, principal VARCHAR(255) NOT NULL, "
    "namespace VARCHAR(255) NOT NULL, access VARCHAR(16) NOT NULL, "
    "PRIMARY KEY (catalog_name, principal, namespace))",
    "CREATE TABLE bergy_keys (catalog_name VARCHAR(255) NOT NULL PRIMARY KEY, signing_key VARCHAR(255) NOT NULL)",
    "CREATE TABLE bergy_requests (request_key VARCHAR(255) NOT NULL PRIMARY KEY, fingerprint VARCHAR(255) NOT NULL, "
    "received_ms BIGINT NOT NULL, status INTEGER NOT NULL, refusal TEXT)",
)


def test_the_first_layout_of_the_database_keeps_its_grants_and_takes_new_ones(database, services):
    Bergy.configured(database).sql(
        *(f"CREATE NAMESPACE {name}" for name in ("db", "db.eu", "hr")),
        *(f"CREATE TABLE {name}.t AS SELECT 1 AS id" for name in ("db", "db.eu", "hr")),
    )
    digest = base64.urlsafe_b64encode(hashlib.sha256(b"secret").digest()).decode().rstrip("=")
    rows = {
        "bergy_clients": [f"'{name}', 'sha256:{digest}'" for name in ("ann", "root")],
        "bergy_grants": [
            "'ann', 'db', 'read'",
            "'ann', 'db.eu', 'write'",
            "'oidc:bob', 'hr', 'read'",
            "'root', '', 'admin'",
        ],
        "bergy_keys": [f"'{digest}'"],
    }
    with sqlalchemy.create_engine(database["uri"], poolclass=sqlalchemy.NullPool).begin() as connection:
        catalog = connection.exec_driver_sql("SELECT catalog_name FROM iceberg_tables").scalar()
        for statement in FIRST_LAYOUT:
            connection.exec_driver_sql(statement)
        for table, values in rows.items():
            for each in values:
                connection.exec_driver_sql(f"INSERT INTO {table} VALUES ('{catalog}', {each})")

    with Server(services, database, "--auth") as server:
        ann, root = (
            Bergy.configured({"uri": server.url, "credential": f"{name}:secret"}) for name in ("ann", "root")
        )
        assert root.run("access list").splitlines() == [
            "ann: read on db, write on db.eu",
            "oidc:bob: read on hr",
            "root: admin on *",
        ]
        ann.sql("INSERT INTO db.eu.t VALUES (2)", "DROP TABLE db.eu.t", "UNDROP TABLE db.eu.t")
        assert (ids(ann, "db.t"), ids(ann, "db.eu.t")) == ([1], [1, 2])
        assert "no write grant" in failure_of(ann, "INSERT INTO db.t VALUES (2)")
        assert "no read grant" in failure_of(ann, "FROM hr.t")
        root.run("access add-role", "analysts")
        root.run("access add-member", "analysts", "ann")
        root.run("access grant", "role:analysts", "read", "--table", "hr.t")
        assert ids(ann, "hr.t") == [1]


def test_java_does_not_see_a_dropped_table(bergy, spark, table):
    bergy.sql(f"CREATE TABLE {table} AS SELECT 1 AS id", f"DROP TABLE {table}")
    assert not spark.session.catalog.tableExists(table)
    bergy.sql(f"UNDROP TABLE {table}")
    assert spark.read(table) == bergy.read(table)
