"""The slot, rights, verification, and the messages that say how to mend the server."""

import contextlib
import copy
import re

import psycopg2.extras
import pytest

from peers.services import POSTGRES_PASSWORD
from sync.postgres_source import wait_until


@pytest.fixture(autouse=True)
def table_t(shop):
    shop.sql(
        "CREATE TABLE t (id int PRIMARY KEY, v text)",
        "INSERT INTO t SELECT n, n FROM generate_series(1, 100) n",
    )


def mend(shop, message):
    """Runs the statement that the message ends with."""
    statement = re.search(r"[Rr]un(?: this[^:]*)?: (.*)", message)[1]
    shop.sql(statement)
    return statement


def test_the_slot_moves_on_while_the_tables_are_quiet(shop):
    def write_elsewhere():
        return shop.sql("INSERT INTO other SELECT generate_series(1, 1000)", "SELECT pg_current_wal_lsn()")[
            0
        ][0]

    shop.sql("CREATE TABLE other (id int)")
    shop.sync("--tables", "t")
    snapshots = len(shop.table("t").snapshots())
    lsn = write_elsewhere()
    shop.follow("--tables", "t")
    assert shop.has_confirmed(lsn)
    with shop.running("--tables", "t", "--commit-every", "20ms"):
        for _ in range(2):
            lsn = write_elsewhere()
            wait_until(lambda lsn=lsn: shop.has_confirmed(lsn))
    assert len(shop.table("t").snapshots()) == snapshots


def test_once_has_a_commit_that_did_not_wait_for_the_disk(shop):
    shop.sync()
    shop.sql("SET synchronous_commit = off", "DELETE FROM t WHERE id = 1")
    shop.follow()
    shop.assert_equal("t")


def test_drop_slot_leaves_nothing_in_the_server(shop):
    shop.sync()
    shop.run("--drop-slot")
    assert (
        shop.sql("SELECT slot_name FROM pg_replication_slots UNION SELECT pubname FROM pg_publication") == []
    )
    assert "no slot" in shop.run("--drop-slot")
    shop.sql("DELETE FROM t WHERE id < 50")
    assert "Copying" in shop.sync()
    shop.assert_equal("t")


@pytest.mark.parametrize("fate", ["is gone", "has been invalidated"])
def test_a_lost_slot_is_an_error_with_a_way_on(shop, fate):
    shop.sync()
    shop.sql("DELETE FROM t WHERE id < 50")
    if fate == "is gone":
        shop.sql(f"SELECT pg_drop_replication_slot('{shop.slot()}')")
    else:
        shop.sql("ALTER SYSTEM SET max_slot_wal_keep_size = 0", "SELECT pg_reload_conf()")
        lost = "SELECT 1 FROM pg_replication_slots WHERE wal_status = 'lost'"
        wait_until(lambda: shop.sql("SELECT txid_current()", "SELECT pg_switch_wal()", "CHECKPOINT", lost))
        shop.sql("ALTER SYSTEM RESET max_slot_wal_keep_size", "SELECT pg_reload_conf()")
    message = shop.refusal()
    assert fate in message
    mend(shop, message)
    shop.sync()
    shop.assert_equal("t")


def test_a_wrong_wal_level_is_named(shop):
    shop.server.stop()
    shop.server.start(wal_level="replica")
    try:
        assert "ALTER SYSTEM SET wal_level = logical" in shop.refusal()
    finally:
        shop.server.stop()
        shop.server.start()


def test_each_missing_right_comes_with_its_statement(shop):
    shop.sql(
        f"CREATE ROLE \"Reader\" LOGIN PASSWORD '{POSTGRES_PASSWORD}'",
        "ALTER TABLE t ENABLE ROW LEVEL SECURITY",
        "REVOKE EXECUTE ON FUNCTION pg_logical_emit_message(boolean, text, text, boolean) FROM PUBLIC",
    )
    shop.url = shop.server.url(shop.database, "Reader")
    for start in (
        'ALTER ROLE "Reader" REPLICATION',
        "GRANT SELECT",
        'ALTER ROLE "Reader" BYPASSRLS',
        "CREATE PUBLICATION",
        "GRANT EXECUTE",
    ):
        assert mend(shop, shop.refusal("--tables", "t")).startswith(start)
    shop.sync("--tables", "t")
    shop.sql("CREATE TABLE u (id int PRIMARY KEY); GRANT SELECT ON u TO PUBLIC; DELETE FROM t WHERE id = 1")
    assert "ADD TABLE" in mend(shop, shop.refusal())
    shop.sync()
    shop.assert_equal("t", "u")
    assert "DROP TABLE" in mend(shop, shop.refusal("--tables", "t"))


def test_a_publication_that_leaves_changes_out_is_refused(shop):
    shop.sync()
    shop.sql(f"ALTER PUBLICATION {shop.slot()} SET (publish = 'insert')", "DELETE FROM t WHERE id = 1")
    mend(shop, shop.refusal())
    shop.sync()
    shop.assert_equal("t")


@pytest.mark.parametrize("password", ["secret-word", "secret@word", "secret/word", "secret%word"])
def test_no_message_has_the_password(shop, password):
    shop.url = shop.url.replace(POSTGRES_PASSWORD, password)
    message = shop.refusal()
    assert "password authentication failed" in message or "not a valid URL" in message
    assert not re.search(r"secret|\bword\b", message)


def test_a_newer_process_takes_over_but_a_verification_does_not(shop):
    with shop.running("--commit-every", "100ms", may_fail=True) as older:
        wait_until(lambda: shop.is_equal("t"))
        assert "another process is syncing" in shop.run("--verify", fails=True)
        assert older.poll() is None
        with shop.running("--commit-every", "100ms") as newer:
            assert older.wait(30) != 0
            assert "has taken over" in shop.output()
            shop.sql("INSERT INTO t VALUES (0)")
            wait_until(lambda: shop.is_equal("t"))
            newer.terminate()
            assert newer.wait(10) == 0


def test_a_table_that_comes_back_while_the_sync_runs_is_copied_again(shop):
    shop.sql("CREATE TABLE u (id int PRIMARY KEY); INSERT INTO u VALUES (1)")
    shop.sync()
    shop.sql("DROP TABLE u", "DELETE FROM t WHERE id = 1")
    with shop.running("--commit-every", "100ms"):
        wait_until(lambda: shop.is_equal("t"))
        shop.sql("CREATE TABLE u (id int PRIMARY KEY); INSERT INTO u VALUES (2)")
        wait_until(lambda: shop.is_equal("u"))


def test_a_table_that_was_rolled_back_is_copied_again(shop):
    shop.sync()
    copied = shop.table("t").current_snapshot().snapshot_id
    shop.sql("DELETE FROM t WHERE id = 1")
    shop.follow()
    shop.bergy.sql(f"CALL system.rollback_to_snapshot('shop.t', {copied})")
    assert "rolled back" in shop.sync()
    shop.assert_equal("t")
    shop.follow()


@pytest.mark.parametrize("change", ["v = 'new'", "id = 0"])
def test_an_update_of_a_row_that_was_deleted_in_iceberg_has_the_table_copied_again(shop, change):
    shop.sql(
        "ALTER TABLE t ADD large text; CREATE TABLE other (id int PRIMARY KEY)",
        "UPDATE t SET large = (SELECT string_agg(md5(n::text), '') FROM generate_series(1, 300) n) WHERE id = 1",
    )
    shop.sync()
    shop.bergy.sql("DELETE FROM shop.t WHERE id = 1")
    shop.sql(f"UPDATE t SET {change} WHERE id = 1", "INSERT INTO other VALUES (1)")
    assert re.findall(r"Copying (\S+):", shop.sync()) == ["public.t"]
    shop.assert_equal("t", "other")
    shop.follow()


@pytest.fixture
def second(shop):
    """Another database with a table `t`, and the same warehouse."""
    second = copy.copy(shop)
    second.database = f"{shop.database}_second"
    second.url = shop.server.url(second.database)
    shop.server.sql(f"CREATE DATABASE {second.database}")
    second.sql("CREATE TABLE t (id int PRIMARY KEY, v text)", "INSERT INTO t VALUES (-1, 'second')")
    yield second
    wait_until(lambda: not shop.sql("SELECT 1 FROM pg_replication_slots WHERE active"))
    shop.server.sql(f"DROP DATABASE {second.database} WITH (FORCE)")


def test_a_second_database_is_refused_and_the_first_goes_on(shop, second):
    with shop.running("--commit-every", "100ms"):
        wait_until(lambda: shop.is_equal("t"))
        assert re.search(r"shop.t is synced from another database.*--drop-slot", second.refusal())
        assert second.sql("SELECT * FROM pg_publication") == []
        shop.sql("DELETE FROM t WHERE id = 1")
        wait_until(lambda: shop.is_equal("t"))
    shop.run("--drop-slot")
    assert "another database" in second.refusal()
    shop.assert_equal("t")


def test_a_table_of_the_same_name_in_another_schema_is_refused(shop):
    shop.sql(
        "CREATE SCHEMA other", "CREATE TABLE other.t (id int PRIMARY KEY)", "INSERT INTO other.t VALUES (-1)"
    )
    shop.sync("--tables=public.t")
    assert "shop.t is synced from another database or schema" in shop.refusal("--tables=other.t")
    shop.sync("--tables=public.t")
    shop.assert_equal("t")


def test_a_restored_database_takes_over_after_drop_slot(shop, second):
    shop.sync()
    assert "the next run will replace" in second.run("--drop-slot")
    assert "Copying" in second.sync()
    assert "another database" in shop.refusal()
    assert shop.rows("t") == [{"id": -1, "v": "second"}]


@contextlib.contextmanager
def synchronous_standbys(shop, names):
    def await_setting(value):
        wait_until(lambda: shop.sql("SHOW synchronous_standby_names") == [(value,)])

    shop.sql(f"ALTER SYSTEM SET synchronous_standby_names = '{names}'", "SELECT pg_reload_conf()")
    try:
        await_setting(names)
        yield
    finally:
        shop.sql("ALTER SYSTEM RESET synchronous_standby_names", "SELECT pg_reload_conf()")
        await_setting("")


@pytest.mark.parametrize(
    ("names", "mended"),
    [
        ("*", '"replica"'),
        ('ANY 2 ("a, ""b"" c", *)', 'ANY 2 ("a, ""b"" c", "replica")'),
        ('east,"Bergy Sync"', '"east"'),
    ],
)
def test_it_refuses_to_be_a_synchronous_standby(shop, names, mended):
    standby = psycopg2.connect(
        shop.url, application_name="replica", connection_factory=psycopg2.extras.PhysicalReplicationConnection
    )
    with contextlib.closing(standby), synchronous_standbys(shop, names):
        assert mend(shop, shop.refusal()) == f"ALTER SYSTEM SET synchronous_standby_names = '{mended}'"
        shop.sql("SELECT pg_reload_conf()")
        wait_until(lambda: shop.sql("SHOW synchronous_standby_names") == [(mended,)])
        shop.sync()
    shop.assert_equal("t")


def test_it_stops_when_it_becomes_a_synchronous_standby(shop):
    with shop.running("--commit-every", "100ms", may_fail=True) as process:
        wait_until(lambda: shop.is_equal("t"))
        with synchronous_standbys(shop, "*"):
            assert process.wait(30) == 1
    assert "synchronous_standby_names" in shop.output()


def test_verify_names_the_rows_that_differ(shop):
    assert "nothing to verify" in shop.run("--verify", fails=True)
    shop.sync()
    shop.sql("UPDATE t SET v = 'not synced yet' WHERE id = 50")
    assert re.search(r"shop.t equals public.t at \w+/\w+: 100 rows", shop.run("--verify"))
    shop.bergy.sql(
        "DELETE FROM shop.t WHERE id = 1",
        "UPDATE shop.t SET v = NULL WHERE id = 2",
        "INSERT INTO shop.t VALUES (3, '3'), (0, '')",
    )
    report = shop.run("--verify", fails=True)
    assert re.findall(r"id = .*", report) == [
        "id = 0 is only in the table",
        "id = 1 is missing from the table",
        "id = 2 differs",
        "id = 3 is 1 time in the source, and 2 times in the table",
    ]
