"""What the program says, and leaves alone, when a command cannot do what it was asked."""

import pytest

from peers.bergy import Bergy, BergyError
from peers.server import Server


@pytest.fixture
def program(tmp_path):
    program = Bergy("--warehouse", tmp_path / "warehouse")
    program.sql(
        "CREATE TABLE t AS SELECT 1 AS n", "ALTER TABLE t CREATE TAG first", "INSERT INTO t VALUES (2)"
    )
    return program


def head(program):
    return program.run(
        "sql", "--format=csv", "-c", "SELECT snapshot_id FROM t.refs WHERE name = 'main'"
    ).split()[-1]


@pytest.mark.parametrize(
    "explain", ["EXPLAIN ANALYZE", "EXPLAIN (ANALYZE)", "EXPLAIN (FORMAT json, ANALYZE)"]
)
def test_explain_analyze_writes_no_file(program, tmp_path, explain):
    with pytest.raises(BergyError, match="takes only a query"):
        program.sql(f"{explain} COPY t TO '{tmp_path}/t.csv'")
    assert not (tmp_path / "t.csv").exists()
    program.sql(f"{explain} FROM t", "EXPLAIN (SELECT 1)")


def test_a_second_revert_is_told_of_the_first(program):
    revert = f"CALL system.revert_snapshot('t', {head(program)})"
    program.sql(revert)
    with pytest.raises(BergyError, match=f"reverted already, by snapshot {head(program)}"):
        program.sql(revert)


def test_a_ref_starts_at_any_version_that_a_query_can_read(program):
    program.sql(
        "ALTER TABLE t CREATE BRANCH b AS OF VERSION 'first'",
        "ALTER TABLE t REPLACE TAG first AS OF VERSION (SELECT snapshot_id FROM t.refs WHERE name = 'main')",
    )
    counts = program.run(
        "sql", "--format=csv", "-c", "SELECT sum(n), (SELECT sum(n) FROM t.tag_first) FROM t.branch_b"
    )
    assert counts.split()[-1] == "1,3"
    with pytest.raises(BergyError, match="no branch or tag 'frist'"):
        program.sql("ALTER TABLE t CREATE TAG other AS OF VERSION 'frist'")


def test_changes_after_a_tag_say_that_history_has_expired(program):
    program.sql(
        "INSERT INTO t VALUES (3)", f"CALL system.expire_snapshots('t', snapshot_ids => [{head(program)}])"
    )
    with pytest.raises(BergyError, match="later snapshots have expired"):
        program.sql("FROM iceberg_changes('t', 'first')")


def test_a_sync_names_the_sources_that_it_takes(program):
    with pytest.raises(BergyError, match="a postgresql:// or kafka:// URL"):
        program.run("sync", "mysql://127.0.0.1/shop", "--to", "copied", "--once")


def test_a_narrow_client_asks_only_for_what_it_may_have(program, services, tmp_path):
    program.sql("CREATE NAMESPACE sales", "CREATE TABLE sales.orders AS SELECT 1 AS n")
    with Server(services, {"warehouse": str(tmp_path / "warehouse")}, "--auth") as server:
        reader = Bergy.configured(
            {"uri": server.url, "credential": server.add_client("reader", {"sales": "read"})}
        )
        for command in (["status", "sales"], ["status"], ["doctor"]):
            assert "sales.orders" in reader.run(*command)
        with pytest.raises(BergyError, match="ask its administrator") as refusal:
            reader.sql("DROP TABLE sales.orders")
        assert "PURGE" not in str(refusal.value)
    assert [line["method"] for line in server.log() if line.get("status") == 403] == ["DELETE"]
