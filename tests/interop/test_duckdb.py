"""DuckDB's iceberg extension and bergy take turns on one table, through `bergy serve`."""

import json
from contextlib import closing

import duckdb
import pytest

from agreement import assert_bergy_gives, row_change_properties
from lakes import ids
from peers.bergy import Bergy, properties
from peers.duckdb_iceberg import DuckDbIceberg
from peers.rows import rows_of
from peers.server import Server

COLUMNS = "id BIGINT, status VARCHAR, amount DECIMAL(12, 2), placed TIMESTAMP, tags VARCHAR[]"
# Mostly totals, since the table is large enough for several row groups.
QUERIES = [
    "SELECT count(*) AS n FROM db.orders",
    "SELECT min(id) AS least, max(id) AS greatest FROM db.orders",
    "SELECT status, count(*) AS n, sum(hash(id, amount, placed, tags))::VARCHAR AS rows FROM db.orders GROUP BY 1",
    "SELECT * FROM db.orders WHERE status = 'failed' OR id BETWEEN 9995 AND 10005",
]


def insert(first, count):
    return f"""
        INSERT INTO db.orders
        SELECT i, CASE WHEN i % 7001 = 0 THEN 'failed' WHEN i % 11 > 0 THEN 'open' END, i * 0.25,
               TIMESTAMP '1969-12-31' + to_seconds(i), ['t' || i % 3]
        FROM range({first}, {first + count}) r(i)"""


def turns(number):
    """Each round changes rows that both engines have written, in files that both have deleted from."""
    # With one column, as in `id % 13 = 1`, DuckDB would skip the files that cannot hold the id 1.
    scattered = "(id + len(tags))"
    return [
        insert(number * 30000, 30000),
        f"UPDATE db.orders SET amount = amount + 1, status = 'paid' WHERE {scattered} % 13 = {number}",
        f"DELETE FROM db.orders WHERE {scattered} % 17 = {number} OR id < {number * 100}",
    ]


class SharedTable:
    """`db.orders` as both engines see it, and as plain DuckDB has it in memory."""

    def __init__(self, server, duck):
        self.bergy = Bergy("--catalog", server.url)
        self.duck = duck
        self._truth = duckdb.connect()
        self._truth.execute(f"CREATE SCHEMA db; CREATE TABLE db.orders ({COLUMNS})")

    def create_in_bergy(self, version):
        modes = row_change_properties(version, "merge-on-read") | {"write.parquet.row-group-limit": 8000}
        self.bergy.sql(f"CREATE TABLE db.orders ({COLUMNS}){properties(modes)}")

    def change(self, engine, statement):
        engine.sql(statement)
        self._truth.execute(statement)

    def compact(self):
        self.bergy.sql("CALL system.rewrite_data_files('db.orders', options => map('rewrite-all', 'true'))")

    def expected(self):
        return {query: rows_of(self._truth.execute(query).to_arrow_table()) for query in QUERIES}

    def assert_both_read_the_truth(self):
        expected = self.expected()
        assert {query: self.duck.query(query) for query in QUERIES} == expected
        assert_bergy_gives(self.bergy, expected)

    def assert_sound(self):
        report = json.loads(self.bergy.run("check", "db.orders", "--deep", "--json"))
        # DuckDB miscounts the totals of its snapshots, and records no size for a Puffin file.
        allowed = {("warning", "wrong-summary"), ("warning", "wrong-size")}
        assert {(finding["severity"], finding["code"]) for finding in report["findings"]} <= allowed


@pytest.fixture
def shared(server):
    with closing(DuckDbIceberg(server.url)) as duck:
        yield SharedTable(server, duck)


@pytest.mark.parametrize(("creator", "version"), [("bergy", 2), ("DuckDB", 2), ("bergy", 3)])
def test_taking_turns(shared, creator, version):
    if creator == "bergy":
        shared.create_in_bergy(version)
    else:
        shared.duck.sql(f"CREATE TABLE db.orders ({COLUMNS})")

    # A round has three statements, so each engine gets each kind of statement in two rounds.
    for turn, statement in enumerate([*turns(0), *turns(1), *turns(2)]):
        engine = shared.bergy if turn % 2 else shared.duck
        if engine is shared.duck and version == 3 and "INSERT" not in statement:
            shared.compact()  # Otherwise DuckDB would give a file a second deletion vector.
        shared.change(engine, statement)
        shared.assert_both_read_the_truth()
    formats = shared.bergy.query("SELECT DISTINCT file_format FROM db.orders.delete_files")
    assert formats == [{"file_format": "PUFFIN" if version == 3 else "PARQUET"}]
    shared.assert_sound()

    shared.compact()
    shared.assert_both_read_the_truth()
    shared.assert_sound()


def test_a_second_deletion_vector_brings_no_row_back(shared):
    """DuckDB's new vector has only its own positions, and it leaves the file's old vector in the table."""
    shared.create_in_bergy(3)
    first, update, delete = turns(0)
    shared.change(shared.bergy, first)
    shared.change(shared.bergy, update)
    shared.change(shared.duck, delete)
    assert_bergy_gives(shared.bergy, shared.expected())


def test_create_table_as_is_atomic(server, tmp_path):
    with closing(DuckDbIceberg(server.url)) as duck:
        for _ in range(3):
            with pytest.raises(duckdb.Error, match="no rows today"):
                duck.sql("CREATE TABLE c AS SELECT error('no rows today' || i)::INT AS id FROM range(3) r(i)")
        duck.sql("BEGIN", "CREATE TABLE c AS SELECT i AS id FROM range(3) r(i)")
        assert server.request("HEAD", "/v1/namespaces/db/tables/c").status_code == 404
        duck.sql("COMMIT")
    assert ids(server.local, "db.c") == [0, 1, 2]
    assert sorted(path.name for path in (tmp_path / "warehouse/db").iterdir()) == ["c", "t"]


def test_vended_credentials_are_all_that_it_needs(services, tmp_path, unique):
    catalog = services.s3 | {"uri": f"sqlite:{tmp_path}/catalog.db", "warehouse": f"s3://lake/{unique}"}
    with Server(services, catalog, "--sts-role=arn:aws:iam::123456789012:role/lake") as server:
        server.local.sql("CREATE NAMESPACE db")
        with closing(DuckDbIceberg(server.url)) as duck:
            # Not a store, but on loopback: without the vended endpoint DuckDB would turn to AWS.
            duck.sql(f"SET s3_endpoint = '{server.url.removeprefix('http://')}'")
            duck.sql("CREATE TABLE c AS SELECT i AS id FROM range(3) r(i)", "INSERT INTO c VALUES (7)")
            assert duck.query("SELECT count(*) AS n FROM c") == [{"n": 4}]
        assert ids(server.local, "db.c") == [0, 1, 2, 7]
