"""What a commit writes into a Hive metastore, what it keeps there, and the other tables beside it."""

import json
import socket
import struct
from pathlib import Path
from urllib.parse import urlsplit

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hive_metastore.ttypes import (
    CreateTableRequest,
    FieldSchema,
    SerDeInfo,
    SkewedInfo,
    StorageDescriptor,
    Table,
)
from hive_peer import HiveDatabase, every_hive
from thrift.protocol.TBinaryProtocol import TBinaryProtocol
from thrift.Thrift import TType
from thrift.transport.TTransport import TMemoryBuffer

from lakes import failure_of, ids, through_proxy
from peers import catalog_servers
from peers.bergy import Bergy

HANDLER = "org.apache.iceberg.mr.hive.HiveIcebergStorageHandler"
ORC = "org.apache.hadoop.hive.ql.io.orc.Orc"


@pytest.fixture
def database(services, kind, unique):
    return HiveDatabase(services, kind, unique)


def foreign_table(database, name, kind, parameters, location=None):
    storage = StorageDescriptor(
        [FieldSchema("id", "bigint")],
        location,
        f"{ORC}InputFormat",
        f"{ORC}OutputFormat",
        serdeInfo=SerDeInfo("s", f"{ORC}Serde", {}),
        parameters={},
    )
    return Table(
        name, database.namespace, sd=storage, partitionKeys=[], parameters=parameters, tableType=kind
    )


def thrift_string(text):
    return struct.pack(">i", len(text)) + text.encode()


def is_whole_message(data):
    protocol = TBinaryProtocol(TMemoryBuffer(bytes(data)))
    try:
        protocol.readMessageBegin()
        protocol.skip(TType.STRUCT)
    except EOFError:
        return False
    return True


def thrift_reply(request, kind, message, more=b""):
    """`kind` 2 is a declared exception, in the field that `more` gives; 3 is Thrift's own, of the type `more`."""
    (length,) = struct.unpack_from(">i", request, 4)
    head, text = bytes([0x80, 1, 0, kind]) + request[4 : 12 + length], b"\x0b\0\1" + thrift_string(message)
    return head + (
        b"\x0c\0" + more + text + b"\0\0" if kind == 2 else text + b"\x08\0\2\0\0\0" + more + b"\0"
    )


@every_hive
def test_a_commit_writes_what_java_writes(database):
    database.sql(
        "CREATE TABLE t PARTITIONED BY (id) SORTED BY (id) TBLPROPERTIES ('gc.enabled' = 'false', 'k' = 'v', "
        "'engine.hive.enabled' = 'true', 'hive.metastore.table.owner' = 'finance', 'EXTERNAL' = 'FALSE', "
        f"'long' = '{'x' * 40_000}') AS SELECT 1 AS id"
    )
    table = database.stored()
    (snapshot,) = database.bergy.query(f"SELECT snapshot_id FROM {database.namespace}.t.snapshots")
    expected = {
        "external.table.purge": "false",
        "k": "v",
        "long": None,
        "EXTERNAL": "TRUE",
        "storage_handler": HANDLER,
        "numFiles": "1",
        "numRows": "1",
        "snapshot-count": "1",
        "current-snapshot-id": str(snapshot["snapshot_id"]),
    }
    assert {key: table.parameters.get(key) for key in expected} == expected
    assert (table.owner, table.sd.serdeInfo.serializationLib.split(".")[-1]) == (
        "finance",
        "HiveIcebergSerDe",
    )
    for key in ("current-schema", "default-partition-spec", "default-sort-order"):
        assert len(json.loads(table.parameters[key])["fields"]) == 1
    assert json.loads(table.parameters["current-snapshot-summary"])["added-records"] == "1"

    database.sql("ALTER TABLE t UNSET TBLPROPERTIES ('gc.enabled', 'k', 'engine.hive.enabled', 'EXTERNAL')")
    assert database.stored().parameters.keys() & expected.keys() == expected.keys() - {
        "external.table.purge",
        "k",
        "long",
        "storage_handler",
    }
    terse = Bergy.configured(database.properties | {"iceberg.hive.table-property-max-size": "0"})
    terse.sql(f"INSERT INTO {database.namespace}.t VALUES (2)")
    assert not {"current-schema", "current-snapshot-id"} & database.stored().parameters.keys()


@every_hive
def test_a_commit_keeps_what_others_wrote_but_not_their_statistics(database):
    database.sql("CREATE TABLE t (id INT, note STRING COMMENT 'ours')")
    table = database.stored()
    table.parameters |= {
        "theirs": "1",
        "storage_handler": HANDLER,
        "COLUMN_STATS_ACCURATE": '{"BASIC_STATS":"true"}',
    }
    table.sd.cols[0].comment = "the key"
    table.sd.serdeInfo.parameters = {"a": "b"}
    table.sd.skewedInfo = SkewedInfo(["note"], [["x"]], {})
    database.store(table)
    assert "COLUMN_STATS_ACCURATE" in database.stored().parameters
    database.sql("INSERT INTO t VALUES (1, 'x')", "ALTER TABLE t ALTER COLUMN note COMMENT ''")
    after = database.stored()
    assert [column.comment for column in after.sd.cols] == ["the key", None]
    assert (after.sd.serdeInfo.parameters, after.sd.skewedInfo) == ({"a": "b"}, table.sd.skewedInfo)
    keys = ("theirs", "storage_handler", "COLUMN_STATS_ACCURATE")
    assert [after.parameters.get(key) for key in keys] == ["1", HANDLER, None]


@every_hive
def test_columns_are_dropped_though_hive_matches_them_by_position(database):
    database.sql("CREATE TABLE t AS SELECT 'a' AS note, 1 AS id", "ALTER TABLE t DROP COLUMN note")
    assert [(column.name, column.type) for column in database.stored().sd.cols] == [("id", "int")]


@every_hive
def test_other_kinds_of_table_share_the_database(database, kind):
    others = [foreign_table(database, "a_view", "VIRTUAL_VIEW", {})]
    if kind != "hive":
        for name in ("inserts", "acid"):
            parameters = {"transactional": "true", "transactional_properties": "insert_only"}
            others.append(foreign_table(database, name, "MANAGED_TABLE", parameters))
    with database.client() as hive:
        for table in others:
            if kind == "hive4":
                rights = ["HIVEMANAGEDINSERTWRITE", "HIVEFULLACIDWRITE"]
                hive.create_table_req(CreateTableRequest(table, processorCapabilities=rights))
            else:
                hive.create_table(table)
    if kind != "hive":
        # A standalone metastore lacks the classes to create a full ACID table, but turns this into one.
        acid = database.stored("acid")
        acid.parameters["transactional_properties"] = "default"
        database.store(acid)
        assert database.stored("acid").parameters["transactional_properties"] == "default"

    requests = []
    with through_proxy(database.properties, "uri", rule=requests.append) as (watched, _):
        script = f"USE {database.namespace}; CREATE TABLE t AS SELECT 1 AS id; SHOW TABLES"
        listed = Bergy.configured(watched).run("sql", "--format=csv", "-c", script)
    assert f"{database.namespace},t" in listed
    # Hive 2.3 has no insert-only tables, so there only the requests can show that bergy says it knows them.
    reads = [request for request in requests if b"get_table_" in request]
    assert reads
    assert all(b"\x0c\0\3\x0f\0\1\x08\0\0\0\1\0\0\0\2" in request for request in reads)
    for table in others:
        name = f"{database.namespace}.{table.tableName}"
        assert table.tableName not in listed
        assert "already exists" in failure_of(database.bergy, f"CREATE TABLE {name} (id INT)")
        assert "files are not its rows" in failure_of(database.bergy, f"CALL system.migrate('{name}')")
    database.sql("CALL system.remove_orphan_files('t')", "DROP TABLE t PURGE")
    assert "not empty" in failure_of(database.bergy, f"DROP NAMESPACE {database.namespace}")


@every_hive
def test_the_metastore_moves_no_file_of_a_table_that_is_migrated_or_renamed(database):
    # Hive 4 turns this into an external table whose files follow its name.
    with database.client() as hive:
        hive.create_table(foreign_table(database, "t", "MANAGED_TABLE", {}))
    file = Path(urlsplit(database.stored().sd.location).path, "rows")
    pq.write_table(pa.table({"id": [1]}), file)
    database.sql(f"CALL system.migrate('{database.namespace}.t')", "ALTER TABLE t RENAME TO u")
    assert (file.exists(), ids(database.bergy, f"{database.namespace}.u")) == (True, [1])

    table = database.stored("u")
    table.tableType, table.parameters["EXTERNAL"] = "MANAGED_TABLE", "FALSE"
    database.store(table)
    assert "managed table" in failure_of(database.bergy, f"ALTER TABLE {database.namespace}.u RENAME TO v")


@every_hive
@pytest.mark.parametrize("call", [b"create_table", b"alter_table"])
def test_a_swap_that_the_metastore_makes_twice_is_one_commit(database, call):
    address = ("127.0.0.1", urlsplit(database.properties["uri"]).port)
    request, repeated = bytearray(), []

    def repeat(piece):
        if request or call in piece:
            request.extend(piece)
        if is_whole_message(request):
            with socket.create_connection(address, timeout=60) as direct:
                direct.sendall(request)
                repeated.append(direct.recv(1))
            request.clear()

    table = f"{database.namespace}.t"
    with through_proxy(database.properties, "uri", rule=repeat) as (watched, _):
        Bergy.configured(watched).sql(
            f"CREATE TABLE {table} AS SELECT 1 AS id", f"INSERT INTO {table} VALUES (2)"
        )
    assert (len(repeated), ids(database.bergy, table)) == (1, [1, 2])


@every_hive
def test_the_metastore_is_told_who_calls(database, monkeypatch):
    def first_request(properties, name):
        requests = []
        with through_proxy(database.properties | properties, "uri", rule=requests.append) as (watched, _):
            Bergy.configured(watched).sql(f"CREATE TABLE {database.namespace}.{name} (id INT)")
        return requests[0]

    monkeypatch.setenv("HADOOP_USER_NAME", "etl")
    assert b"set_ugi\0\0\0\0\x0b\0\1" + thrift_string("etl") in first_request({}, "a")
    assert thrift_string("x") + thrift_string("y") in first_request({"ugi": "ann:x,y"}, "b")
    assert b"set_ugi" not in first_request({"hive.metastore.execute.setugi": "false"}, "c")
    assert [database.stored(name).owner for name in "abc"] == ["etl", "ann", "etl"]


@pytest.mark.parametrize("kind", ["hive"])
@pytest.mark.parametrize(
    ("reply", "way_out"),
    [
        ((2, "Permission denied: user=ann", b"\1"), "Grant that right to ann"),
        ((3, "Invalid method name", b"\1"), "Hive 2.3 to 4.2"),
    ],
)
def test_a_refusal_names_the_metastore_the_call_and_the_way_out(database, reply, way_out):
    def refuse(piece):
        return thrift_reply(piece, *reply) if b"get_all_databases" in piece else None

    with through_proxy(database.properties | {"ugi": "ann"}, "uri", rule=refuse) as (watched, proxy):
        message = failure_of(Bergy.configured(watched), "SHOW NAMESPACES")
    assert f"Hive metastore {proxy.url} answered get_all_databases with: {reply[1]}" in message
    assert way_out in message


@pytest.mark.parametrize("kind", ["hive"])
def test_kerberos_and_other_transports_are_refused_by_name(database):
    for key, value in {
        "hive.kerberos-authentication": "true",
        "hive.kerberos-service-name": "hive",
        "hadoop.hive.metastore.sasl.enabled": "true",
        "metastore.use.SSL": "true",
        "metastore.catalog.default": "spark",
    }.items():
        assert f"{key} asks for" in failure_of(
            Bergy.configured(database.properties | {key: value}), "SHOW TABLES"
        )
    off = {"hive.kerberos-authentication": "False", "hive.kerberos-service-name": "hive"}
    Bergy.configured(database.properties | off).sql("SHOW TABLES")


@pytest.mark.parametrize("kind", ["hive"])
@pytest.mark.parametrize(
    ("checks", "locks", "is_checked"),
    [("true", "true", True), ("false", "true", False), ("false", "false", True)],
)
def test_the_old_pointer_goes_unchecked_only_under_a_lock(database, checks, locks, is_checked):
    database.sql("CREATE TABLE t (id INT)")
    properties = database.properties | {"hive.check-old-pointer": checks, "engine.hive.lock-enabled": locks}
    requests = []
    with through_proxy(properties, "uri", rule=requests.append) as (watched, _):
        Bergy.configured(watched).sql(f"INSERT INTO {database.namespace}.t VALUES (1)")
    assert (b"expected_parameter_key" in b"".join(requests)) == is_checked


@pytest.mark.skipif("hive4" not in catalog_servers.INSTALLED, reason="BERGY_REAL_CATALOGS lacks hive4")
def test_commits_land_on_a_metastore_that_cannot_check_the_old_pointer(services, tmp_path):
    bergy = Bergy.configured({"uri": catalog_servers.hive4(services, "derby"), "warehouse": str(tmp_path)})
    bergy.sql("CREATE TABLE t AS SELECT 1 AS id", "INSERT INTO t VALUES (2)", "ALTER TABLE t RENAME TO u")
    assert ids(bergy, "u") == [1, 2]
