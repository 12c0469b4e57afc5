"""One suite for every catalog, against real servers."""

import concurrent.futures
import itertools
import json
import os
import random
import re
import tempfile
import time
from pathlib import Path

import pyarrow as pa
import pytest

from lakes import (
    CATALOGS,
    REAL_CATALOGS,
    append_side_by_side,
    catalog,
    failure_of,
    for_peers,
    ids,
    lacks,
    through_proxy,
)
from peers.bergy import Bergy
from peers.proxy import HTTP_REQUEST, Fault, http_reply
from peers.python import PyIceberg
from peers.services import POSTGRES_PASSWORD, S3_SECRET, free_port, jdbc_properties
from rest.profiles import CHOSEN

KINDS = [*CATALOGS, *REAL_CATALOGS, *CHOSEN]
HIVES = [kind for kind in KINDS if kind.startswith("hive")]
RESTS = [kind for kind in KINDS if kind in ("rest", "served", "nessie", *CHOSEN)]
every_catalog = pytest.mark.parametrize("kind", KINDS)
ENDPOINTS = {
    "directory": "s3.endpoint",
    "postgres": "uri",
    "glue": "glue.endpoint",
    **dict.fromkeys([*RESTS, *HIVES], "uri"),
}


@pytest.fixture
def properties(services, kind, unique):
    return catalog(services, kind, unique)


@pytest.fixture
def bergy(properties, unique):
    bergy = Bergy.configured(properties)
    bergy.sql(f"CREATE NAMESPACE {unique}")
    return bergy


def shown(bergy, statement):
    return [list(row.values()) for row in json.loads(bergy.run("sql", "--format=json", "-c", statement))]


def skip_without(kind, *abilities):
    for ability in abilities:
        if reason := lacks(kind, ability):
            pytest.skip(reason)


def drop(kind, table, purge):
    """As the test would like it, unless the catalog takes only the other kind of drop."""
    purges = lacks(kind, "plain drop") or (purge and not lacks(kind, "purge"))
    return f"DROP TABLE {table}{' PURGE' if purges else ''}"


def says_the_table_has_gone(message):
    """Nessie's signer may be the first to notice."""
    return "another table" in message or "not allowed for signing" in message


def is_rest_commit(piece):
    """Of one table. A request to sign is a POST too."""
    return re.match(rb"POST \S+/tables/", piece) is not None


@every_catalog
def test_namespaces_and_tables(bergy, kind, unique):
    assert [unique] in shown(bergy, "SHOW NAMESPACES")
    assert "already exists" in failure_of(bergy, f"CREATE NAMESPACE {unique}").lower()
    assert "does not exist" in failure_of(bergy, f"CREATE TABLE {unique}_no.t (id INT)")
    bergy.sql(f"CREATE TABLE {unique}.t PARTITIONED BY (bucket(2, id)) SORTED BY (id) AS SELECT 1 AS id")
    assert "already exists" in failure_of(bergy, f"CREATE TABLE {unique}.t (id INT)")
    assert "did you mean t?" in failure_of(bergy, f"SELECT * FROM {unique}.tt")
    assert "not empty" in failure_of(bergy, f"DROP NAMESPACE {unique}")
    bergy.sql(
        f"USE {unique}",
        "ALTER TABLE t WRITE ORDERED BY id",
        "ALTER TABLE t WRITE UNORDERED",
        "ALTER TABLE t ADD COLUMN note STRING",
        "ALTER TABLE t ADD PARTITION FIELD note",
        "ALTER TABLE t SET TBLPROPERTIES ('write.delete.mode' = 'merge-on-read')",
        "INSERT INTO t VALUES (2, 'a'), (3, 'a'), (4, 'a')",
        "DELETE FROM t WHERE id = 3",
    )
    assert ids(bergy, f"{unique}.t") == [1, 2, 4]
    assert bergy.query(f"SELECT max(spec_id) AS newest FROM {unique}.t.files") == [{"newest": 1}]
    bergy.sql(f"CREATE OR REPLACE TABLE {unique}.t AS SELECT 9 AS id")
    assert ids(bergy, f"{unique}.t") == [9]
    assert [row[1] for row in shown(bergy, f"SHOW TABLES IN {unique}")] == ["t"]
    bergy.sql(drop(kind, f"{unique}.t", purge=True), f"DROP NAMESPACE {unique}")
    assert [unique] not in shown(bergy, "SHOW NAMESPACES")


@every_catalog
def test_a_tag_outlasts_deletion_vectors_and_a_replacement(bergy, kind, unique):
    skip_without(kind, "tags", "version 3")
    bergy.sql(
        f"USE {unique}",
        "CREATE TABLE t AS SELECT unnest([0, 1, 2]) AS id",
        "ALTER TABLE t SET TBLPROPERTIES ('format-version' = '3', 'write.delete.mode' = 'merge-on-read')",
        "ALTER TABLE t CREATE TAG whole",
        "DELETE FROM t WHERE id = 1",
    )
    assert ids(bergy, f"{unique}.t") == [0, 2]
    bergy.sql(f"CREATE OR REPLACE TABLE {unique}.t AS SELECT 9 AS id")
    assert (ids(bergy, f"{unique}.t"), ids(bergy, f"{unique}.t.tag_whole")) == ([9], [0, 1, 2])


@every_catalog
def test_files_are_loaded_once(bergy, unique, tmp_path):
    for number in (1, 2):
        (tmp_path / f"{number}.csv").write_text(f"id\n{number}\n")
        bergy.run("load", f"{unique}.t", tmp_path / "*.csv", "--new-files")
    assert ids(bergy, f"{unique}.t") == [1, 2]


# A server may number a new table's fields in its own way. Nessie numbers a struct's before the next column.
@every_catalog
def test_a_new_table_with_nested_columns_has_its_rows(bergy, unique):
    bergy.sql(f"CREATE TABLE {unique}.t PARTITIONED BY (z) AS SELECT {{'x': 1}} AS s, 2 AS y, 3 AS z")
    assert bergy.query(f"SELECT s.x, y, z FROM {unique}.t WHERE z = 3") == [{"x": 1, "y": 2, "z": 3}]


@every_catalog
def test_the_default_namespace_needs_no_creating(bergy, unique):
    bergy.sql(f"CREATE TABLE {unique}_t AS SELECT 5 AS id")
    assert ids(bergy, f"default.{unique}_t") == [5]


@every_catalog
def test_rename(bergy, kind, unique):
    bergy.sql(f"CREATE TABLE {unique}.t AS SELECT 1 AS id", f"CREATE TABLE {unique}.taken (id INT)")
    if kind == "directory" or lacks(kind, "rename"):
        assert "rename" in failure_of(bergy, f"ALTER TABLE {unique}.t RENAME TO u")
        assert ids(bergy, f"{unique}.t") == [1]
        return
    assert "already exists" in failure_of(bergy, f"ALTER TABLE {unique}.t RENAME TO taken")
    bergy.sql(f"ALTER TABLE {unique}.t RENAME TO u", f"INSERT INTO {unique}.u VALUES (2)")
    assert ids(bergy, f"{unique}.u") == [1, 2]
    assert [row[1] for row in shown(bergy, f"SHOW TABLES IN {unique}")] == ["taken", "u"]


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "directory"])
def test_a_dropped_table_keeps_its_files_and_can_be_registered(bergy, kind, unique):
    bergy.sql(f"CREATE TABLE {unique}.t AS SELECT 1 AS id")
    file = bergy.query(f"SELECT max(file) AS file FROM {unique}.t.metadata_log_entries")[0]["file"]
    register = f"CALL system.register_table('{unique}.v', '{file}')"
    if lacks(kind, "register"):
        assert "register" in failure_of(bergy, register)
        return
    bergy.sql(f"DROP TABLE {unique}.t", register)
    assert ids(bergy, f"{unique}.v") == [1]


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "directory"])
def test_namespace_properties(bergy, kind, unique):
    alter = f"ALTER NAMESPACE {unique}"
    if lacks(kind, "namespace properties"):
        assert "/properties" in failure_of(bergy, f"{alter} SET PROPERTIES ('a' = '1')")
        return
    bergy.sql(f"{alter} SET PROPERTIES ('a' = '1', 'b' = 'ü')", f"{alter} UNSET PROPERTIES ('a')")
    described = dict(shown(bergy, f"DESCRIBE NAMESPACE {unique}"))
    assert (described.get("a"), described["b"]) == (None, "ü")


@every_catalog
def test_views(bergy, kind, unique):
    bergy.sql(f"CREATE TABLE {unique}.t AS SELECT 1 AS id")
    create = f"CREATE OR REPLACE VIEW {unique}.v AS SELECT"
    if kind in ("directory", "glue") or lacks(kind, "views"):
        assert "views" in failure_of(bergy, f"{create} 1 AS id")
        return
    bergy.sql(f"{create} id FROM {unique}.t", f"{create} id + 1 AS id, 'x' AS x FROM {unique}.t")
    bergy.sql(f"ALTER VIEW {unique}.v SET TBLPROPERTIES ('k' = 'v')", f"ALTER VIEW {unique}.v RENAME TO w")
    assert ids(bergy, f"{unique}.w") == [2]
    assert [row[1] for row in shown(bergy, f"SHOW TABLES IN {unique}")] == ["t"]
    bergy.sql(f"DROP VIEW {unique}.w")
    assert shown(bergy, f"SHOW VIEWS IN {unique}") == []


@every_catalog
def test_transactions_on_several_tables(bergy, kind, unique):
    bergy.sql(f"USE {unique}", "CREATE TABLE a (id INT)", "CREATE TABLE b (id INT)")
    statements = f"USE {unique}", "BEGIN", "INSERT INTO a VALUES (1)", "INSERT INTO b VALUES (2)", "COMMIT"
    if kind in ("sqlite", "postgres", *RESTS) and not lacks(kind, "transactions"):
        bergy.sql(*statements)
        assert (ids(bergy, f"{unique}.a"), ids(bergy, f"{unique}.b")) == ([1], [2])
    else:
        assert "several tables" in failure_of(bergy, *statements)
        assert ids(bergy, f"{unique}.a") == []


@every_catalog
def test_concurrent_commits_all_land_once(bergy, kind, unique):
    bergy.sql(f"CREATE TABLE {unique}.t (id INT)")
    if lacks(kind, "first commits"):
        bergy.sql(f"INSERT INTO {unique}.t VALUES (-1)", f"DELETE FROM {unique}.t")
    written = append_side_by_side(bergy, f"{unique}.t", writers=4, each=6)
    assert ids(bergy, f"{unique}.t") == written
    snapshots = 1 if lacks(kind, "history") else len(written)
    assert bergy.query(f"SELECT count(*) AS n FROM {unique}.t.snapshots") == [{"n": snapshots}]


@every_catalog
def test_a_writer_never_commits_to_another_table_of_the_same_name(bergy, kind, unique):
    create = f"CREATE TABLE {unique}.t (id INT)"
    bergy.sql(create)
    with tempfile.TemporaryDirectory() as folder:
        os.mkfifo(gate := Path(folder, "gate"))
        script = f"BEGIN; INSERT INTO {unique}.t VALUES (1); FROM read_csv('{gate}'); COMMIT"
        with concurrent.futures.ThreadPoolExecutor() as pool:
            writer = pool.submit(failure_of, bergy, script)
            # Opening waits until the writer has staged its row, and closing lets it commit.
            with gate.open("w") as stream:
                bergy.sql(drop(kind, f"{unique}.t", purge=True), create)
                stream.write("go\n1\n")
    assert says_the_table_has_gone(writer.result())
    assert ids(bergy, f"{unique}.t") == []


@pytest.mark.parametrize("kind", RESTS)
def test_a_server_refuses_a_commit_to_a_table_that_has_just_taken_the_name(bergy, properties, kind, unique):
    create = f"CREATE TABLE {unique}.t (id INT)"
    bergy.sql(create)

    def rule(piece):
        if is_rest_commit(piece):
            bergy.sql(drop(kind, f"{unique}.t", purge=False), create)

    with through_proxy(properties, "uri", rule=rule) as (watched, _):
        message = failure_of(Bergy.configured(watched), f"INSERT INTO {unique}.t VALUES (1)")
    assert says_the_table_has_gone(message)
    assert ids(bergy, f"{unique}.t") == []


# Glue cannot tell, since it checks only a version number.
@pytest.mark.parametrize(
    ("kind", "last_moment"), [("postgres", b"begin"), *((kind, b"\x04lock") for kind in HIVES)]
)
def test_a_table_that_takes_the_name_just_before_the_swap_is_left_alone(
    bergy, properties, last_moment, unique
):
    create = f"CREATE TABLE {unique}.t (id INT)"
    bergy.sql(create)

    def rule(piece):
        if last_moment in piece.lower():
            bergy.sql(f"DROP TABLE {unique}.t", create)

    with through_proxy(properties, "uri", rule=rule) as (watched, _):
        assert "another table" in failure_of(Bergy.configured(watched), f"INSERT INTO {unique}.t VALUES (1)")
    assert ids(bergy, f"{unique}.t") == []


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "directory"])
def test_pyiceberg_and_bergy_change_each_others_tables(bergy, properties, services, kind, unique):
    skip_without(kind, "get_table")
    peer = PyIceberg(properties | for_peers(services, kind))
    bergy.sql(f"CREATE TABLE {unique}.ours AS SELECT 1::BIGINT AS id")
    folder = f"{services.home}/{kind}/{unique}/theirs" if kind == "like-glue" else None
    theirs = peer.catalog.create_table(f"{unique}.theirs", pa.schema({"id": pa.int64()}), folder)
    theirs.append(pa.table({"id": [1]}))
    for table in (f"{unique}.ours", f"{unique}.theirs"):
        peer.append(table, pa.table({"id": [2, 3]}))
        bergy.sql(f"UPDATE {table} SET id = 30 WHERE id = 3")
        peer.catalog.load_table(table).delete("id = 1")
        assert sorted(row["id"] for row in peer.read(table)) == ids(bergy, table) == [2, 30]


@pytest.mark.parametrize("kind", [kind for kind in ("postgres", *RESTS, *HIVES) if kind not in CHOSEN])
def test_spark_and_bergy_commit_side_by_side(properties, services, spark, kind, unique):
    skip_without(kind, "get_table")
    theirs = properties | for_peers(services, kind) | {"type": "rest" if kind in RESTS else "hive"}
    if kind == "postgres":
        theirs |= jdbc_properties(properties["uri"]) | {"type": "jdbc", "jdbc.schema-version": "V1"}
    spark.attach(unique, theirs)
    bergy = Bergy("--catalog", unique, *(f"--conf={key}={value}" for key, value in properties.items()))
    namespace = f"{unique}_db"
    bergy.sql(f"CREATE NAMESPACE {namespace}", f"CREATE TABLE {namespace}.ours (id INT)")
    spark.sql(f"CREATE TABLE {unique}.{namespace}.theirs (id INT)")
    for table in (f"{namespace}.ours", f"{namespace}.theirs"):
        bergy.sql(f"INSERT INTO {table} VALUES (1), (2)")
        spark.sql(f"UPDATE {unique}.{table} SET id = 20 WHERE id = 2")
        bergy.sql(f"DELETE FROM {table} WHERE id = 1")
        assert spark.read(f"{unique}.{table}") == bergy.read(table) == [{"id": 20}]


def is_commit(kind, piece):
    marks = {
        "directory": b"if-none-match",
        "postgres": b"commit\0",
        "glue": b"updatetable",
        **dict.fromkeys(HIVES, b"alter_table"),
    }
    return is_rest_commit(piece) if kind in RESTS else marks[kind] in piece.lower()


@pytest.mark.parametrize("kind", ENDPOINTS)
def test_no_commit_is_lost_or_doubled_on_a_bad_network(bergy, properties, kind, unique):
    skip_without(kind, "history")  # Where a writer looks for a commit whose reply was lost.
    bergy.sql(f"CREATE TABLE {unique}.t (id INT)")
    is_http = kind not in ("postgres", *HIVES)
    faults = [Fault.LOSE_REPLY, Fault.DROP, *([Fault.REPLY_503, http_reply(503)] if is_http else [])]
    at_commit = itertools.cycle([*faults, None])
    chance = random.Random(1)
    met = []

    def rule(piece):
        if is_commit(kind, piece):
            met.append(next(at_commit))
            return met[-1]
        starts_request = HTTP_REQUEST.match(piece) or not is_http
        return chance.choice(faults) if starts_request and chance.random() < 0.04 else None

    with through_proxy(properties, ENDPOINTS[kind], rule=rule) as (unreliable, _):
        written = append_side_by_side(Bergy.configured(unreliable), f"{unique}.t", writers=2, each=5)
    assert set(faults) <= set(met)
    assert ids(bergy, f"{unique}.t") == written


@pytest.mark.parametrize("kind", ENDPOINTS)
def test_a_server_that_is_away_or_talks_nonsense_is_named(properties, kind):
    key, start = ENDPOINTS[kind], time.monotonic()
    with through_proxy(properties, key, rule=lambda _: http_reply(200, b"<nonsense")) as (nonsense, proxy):
        port = proxy.url.split(":")[-1].split("/")[0]
        messages = {port: failure_of(Bergy.configured(nonsense), "SHOW TABLES")}
    closed = str(free_port())
    messages[closed] = failure_of(
        Bergy.configured(nonsense | {key: proxy.url.replace(port, closed)}), "SHOW TABLES"
    )
    assert time.monotonic() - start < 30
    for port, message in messages.items():
        assert f"127.0.0.1:{port}" in message
        assert POSTGRES_PASSWORD not in message
        assert S3_SECRET not in message


def test_a_wrong_postgres_password_is_not_shown(services):
    uri = services.new_postgres_database().replace(POSTGRES_PASSWORD, "wrong-one")
    message = failure_of(Bergy("--catalog", uri), "SHOW TABLES")
    assert "password authentication failed" in message
    assert "wrong-one" not in message


@pytest.mark.parametrize("kind", ["glue"])
def test_glue_checks_the_version_and_skips_the_archive(bergy, properties, unique):
    bergy.sql(f"CREATE TABLE {unique}.t (id INT)")
    updates = []

    def race(piece):
        if b'"VersionId"' in piece:
            updates.append(json.loads(piece[piece.index(b'{"DatabaseName"') :]))
            if len(updates) == 1:
                bergy.sql(f"INSERT INTO {unique}.t VALUES (2)")

    with through_proxy(properties, "glue.endpoint", rule=race) as (watched, _):
        Bergy.configured(watched).sql(f"INSERT INTO {unique}.t VALUES (1)")
    assert [(update["VersionId"], update["SkipArchive"]) for update in updates] == [("1", True), ("2", True)]
    assert ids(bergy, f"{unique}.t") == [1, 2]
