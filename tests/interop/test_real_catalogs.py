"""What is peculiar to each server of BERGY_REAL_CATALOGS. test_every_catalog.py has what they share."""

import pytest
from hive_metastore.ttypes import CreateTableRequest, FieldSchema, SerDeInfo, StorageDescriptor, Table
from pyiceberg.catalog import load_catalog

from lakes import catalog, failure_of, ids, through_proxy
from peers.bergy import Bergy, BergyError
from peers.catalog_servers import INSTALLED, add_to_unity
from peers.proxy import Fault


def on(*kinds):
    return pytest.mark.parametrize("kind", [kind for kind in kinds if kind in INSTALLED])


@pytest.fixture
def properties(services, kind, unique):
    return catalog(services, kind, unique)


@pytest.fixture
def bergy(properties, kind, services, unique, tmp_path):
    """With the table `t`, which has the id 1, in the test's namespace."""
    bergy = Bergy.configured(properties)
    writer = Bergy("--warehouse", tmp_path) if kind == "unity" else bergy
    writer.sql(f"CREATE NAMESPACE {unique}", f"CREATE TABLE {unique}.t AS SELECT 1 AS id")
    if kind == "unity":
        (entry,) = writer.query(f"SELECT file FROM {unique}.t.metadata_log_entries")
        add_to_unity(services, unique, "t", entry["file"])
    return bergy


def tables(bergy, namespace):
    lines = bergy.run("sql", "--format=csv", "-c", f"SHOW TABLES IN {namespace}").splitlines()
    return [line.split(",")[1] for line in lines[1:]]


@pytest.fixture
def insert_only_table(bergy, properties, kind, unique):
    table = Table(
        dbName=unique,
        tableName="acid",
        tableType="MANAGED_TABLE",
        parameters={"transactional": "true", "transactional_properties": "insert_only"},
        sd=StorageDescriptor(cols=[FieldSchema("id", "int")], serdeInfo=SerDeInfo()),
    )
    metastore = load_catalog("hive", uri=properties["uri"])._client
    with metastore as hive:
        if kind == "hive3":
            hive.create_table(table)
        else:
            hive.create_table_req(CreateTableRequest(table, processorCapabilities=["HIVEMANAGEDINSERTWRITE"]))
    yield
    with metastore as hive:
        hive.drop_table(unique, "acid", False)


@on("hive3", "hive4")
@pytest.mark.usefixtures("insert_only_table")
def test_an_insert_only_table_of_hives_is_in_nobodys_way(bergy, unique):
    bergy.sql(f"CREATE TABLE {unique}.u (id INT)", f"DROP TABLE {unique}.t PURGE")
    assert tables(bergy, unique) == ["u"]


@on("nessie")
def test_a_lost_reply_doubles_no_commit_although_the_next_one_hides_it(bergy, properties, unique):
    steps = ["lose the reply", "commit on top"]

    def rule(piece):
        if steps[:1] == ["lose the reply"] and piece.startswith(b"POST") and b"/tables/t " in piece:
            del steps[0]
            return Fault.LOSE_REPLY
        if steps == ["commit on top"] and piece.startswith(b"GET"):
            steps.clear()
            bergy.sql(f"INSERT INTO {unique}.t VALUES (3)")
        return None

    with through_proxy(properties, "uri", rule=rule) as (watched, _):
        try:
            Bergy.configured(watched).sql(f"INSERT INTO {unique}.t VALUES (2)")
        except BergyError as error:
            outcome = str(error)
        else:
            outcome = None
    assert outcome is None or "cannot tell whether" in outcome
    assert (steps, ids(bergy, f"{unique}.t")) == ([], [1, 2, 3])


@on("unity")
def test_unity_is_read(bergy, unique):
    assert (tables(bergy, unique), ids(bergy, f"{unique}.t")) == (["t"], [1])
    assert "did you mean t?" in failure_of(bergy, f"FROM {unique}.tt")


# It answers 400 to the separator of a nested namespace, so `n.t.snapshots` cannot be looked up as a table.
@on("unity")
def test_unity_has_metadata_tables(bergy, unique):
    assert bergy.query(f"SELECT count(*) AS n FROM {unique}.t.snapshots") == [{"n": 1}]


@on("unity")
@pytest.mark.parametrize(
    "statement", ["INSERT INTO t VALUES (2)", "CREATE TABLE u (id INT)", "DROP TABLE t", "CREATE NAMESPACE n"]
)
def test_unity_is_not_written(bergy, statement, unique, tmp_path):
    files = set(tmp_path.rglob("*.parquet"))
    assert "does not serve" in failure_of(bergy, f"USE {unique}", statement)
    assert (ids(bergy, f"{unique}.t"), set(tmp_path.rglob("*.parquet"))) == ([1], files)
