"""The slot, the catalog or the server is moved or set back behind the sync's back."""

import contextlib
import re
import shutil
import subprocess

import pytest

from peers.services import POSTGRES_PASSWORD, installed
from sync.postgres_source import PostgresServer, Shop, wait_until

PASSED = "the slot has moved past"
OTHER_LOG = "the server's log is not the one"


def create_tables(shop):
    for name in "abc":
        shop.sql(
            f"CREATE TABLE {name} (id int PRIMARY KEY); INSERT INTO {name} SELECT generate_series(1, 100)"
        )


def copied(shop, cause, *flags):
    """The tables that a run copies, all for that cause. The next run copies none."""
    copies = re.findall(r"Copying public\.(\w+): (.*)", shop.sync(*flags))
    assert [why for _, why in copies if cause not in why] == []
    shop.follow(*flags)
    return "".join(sorted(name for name, _ in copies))


@pytest.fixture
def synced(shop):
    create_tables(shop)
    shop.sync()
    shop.sql("DELETE FROM c WHERE id = 100")
    shop.follow()
    return shop


@pytest.mark.parametrize(
    "statements",
    [
        ["SELECT pg_replication_slot_advance('{0}', pg_current_wal_lsn())"],
        [
            "SELECT pg_drop_replication_slot('{0}')",
            "SELECT pg_create_logical_replication_slot('{0}', 'pgoutput')",
        ],
        [
            "SELECT count(*) FROM pg_logical_slot_get_binary_changes("
            "'{0}', NULL, NULL, 'proto_version', '1', 'publication_names', '{0}')"
        ],
    ],
    ids=["advanced", "made anew", "consumed"],
)
def test_a_slot_that_was_moved_has_the_tables_copied_again(synced, statements):
    slot = synced.slot()
    synced.sql("DELETE FROM a WHERE id = 1", *(statement.format(slot) for statement in statements))
    assert copied(synced, PASSED) == "abc"
    synced.assert_equal(*"abc")


def test_a_slot_that_is_moved_during_a_copy_is_noticed(synced):
    synced.sql("CREATE TABLE large (id int PRIMARY KEY); INSERT INTO large SELECT generate_series(1, 30000)")
    with synced.running("--once", "--commit-size", "16KB") as process:
        wait_until(lambda: synced.has_table("large"))
        synced.sql(
            "DELETE FROM a WHERE id = 1", f"SELECT pg_replication_slot_advance('{synced.slot()}', 'FF/0')"
        )
        assert process.wait(120) == 0
    assert "another client has moved the slot" in synced.output()
    synced.assert_equal("a", "large")


def test_a_catalog_that_was_restored_has_the_tables_copied_again(synced):
    warehouse, backup = synced.home / "warehouse", synced.home / "backup"
    shutil.copytree(warehouse, backup)
    synced.sql("DELETE FROM a WHERE id = 1")
    synced.follow()
    shutil.copytree(backup, warehouse, dirs_exist_ok=True)
    assert copied(synced, PASSED) == "abc"
    synced.assert_equal(*"abc")


def test_one_table_that_was_restored_is_copied_again_alone(synced):
    earlier = synced.table("b").metadata_location
    synced.sql("DELETE FROM b WHERE id = 1")
    synced.follow()
    synced.bergy.sql("DROP TABLE shop.b", f"CALL system.register_table('shop.b', '{earlier}')")
    assert copied(synced, PASSED) == "b"
    synced.assert_equal("b")


def test_quiet_tables_need_no_copy_when_others_are_dropped_or_left_out(synced):
    synced.follow()
    synced.bergy.sql("DROP TABLE shop.a PURGE")
    assert copied(synced, "it is new") == "a"
    synced.follow("--tables", "c")


def test_a_sync_that_is_killed_while_a_table_is_quiet_goes_on(synced):
    with synced.running("--commit-every", "20ms"):
        for id in range(1, 4):
            ((lsn,),) = synced.sql(f"DELETE FROM a WHERE id = {id} RETURNING pg_current_wal_insert_lsn()")
            wait_until(lambda lsn=lsn: synced.has_confirmed(lsn))
    synced.sql("DELETE FROM b WHERE id = 1")
    synced.follow()
    synced.assert_equal(*"abc")


def test_two_catalogs_on_one_slot_lose_nothing_although_the_role_owns_nothing(synced, tmp_path):
    role = f"reader_{synced.database}"
    synced.sql(
        f"CREATE ROLE {role} LOGIN REPLICATION PASSWORD '{POSTGRES_PASSWORD}'",
        f"GRANT SELECT ON a, b, c TO {role}",
    )
    other = Shop(synced.server, synced.database, tmp_path / "other")
    synced.url = other.url = synced.server.url(synced.database, role)
    other.sync()
    for turn, each in enumerate([synced, other, synced], 1):
        synced.sql(f"DELETE FROM a WHERE id = {turn}")
        assert "give each its own name" in each.sync()
        each.assert_equal("a")


@pytest.fixture
def own_shop(tmp_path):
    """On a server that the test may copy and promote."""
    (tmp_path / "server").mkdir()
    server = PostgresServer(tmp_path / "server")
    server.start()
    try:
        shop = Shop(server, "postgres", tmp_path)
        create_tables(shop)
        yield shop
    finally:
        server.stop(crash=True)


@contextlib.contextmanager
def stopped(shop):
    """Gives the server's folder."""
    shop.server.stop()
    yield shop.server.home / "data"
    shop.server.start()


def back_up(shop):
    """A copy of the files, which has the slot too."""
    with stopped(shop) as data:
        shutil.copytree(data, shop.home / "backup")


def restore(shop, promotes=False):
    with stopped(shop) as data:
        shutil.rmtree(data)
        (shop.home / "backup").rename(data)
        if promotes:
            (data / "standby.signal").touch()
    if promotes:
        assert shop.sql("SELECT pg_promote()") == [(True,)]


def write_past(shop, lsn):
    while shop.sql(f"SELECT pg_current_wal_lsn() <= '{lsn}'") == [(True,)]:
        shop.sql("SELECT pg_logical_emit_message(true, 'filler', repeat('x', 1000000))")


@pytest.mark.parametrize("fate", ["shorter", "longer", "promoted"])
def test_a_server_whose_log_has_diverged_has_the_tables_copied_again(own_shop, fate):
    shop = own_shop
    shop.sync()
    back_up(shop)
    shop.sql(
        "DELETE FROM a WHERE id < 50", "SELECT pg_logical_emit_message(true, 'filler', repeat('x', 1000000))"
    )
    shop.follow()
    ((lsn,),) = shop.sql("SELECT pg_current_wal_lsn()")
    restore(shop, promotes=fate == "promoted")
    shop.sql("DELETE FROM a WHERE id > 90", "DELETE FROM b WHERE id = 1")
    if fate != "shorter":
        write_past(shop, lsn)
    assert "a" in copied(shop, OTHER_LOG)
    shop.assert_equal(*"abc")


def test_a_copy_of_rows_that_the_server_has_lost_is_made_again(own_shop):
    shop = own_shop
    shop.sync()
    back_up(shop)
    shop.sql("DELETE FROM a WHERE id < 50")
    shop.bergy.sql("DROP TABLE shop.a PURGE")
    assert "Copying public.a" in shop.sync()
    ((lsn,),) = shop.sql("SELECT pg_current_wal_lsn()")
    restore(shop)
    write_past(shop, lsn)
    assert "a" in copied(shop, OTHER_LOG)
    shop.assert_equal(*"abc")


def test_a_promoted_standby_that_has_the_slot_and_all_the_log_needs_no_copy(own_shop):
    shop = own_shop
    shop.sync()
    shop.sql("DELETE FROM a WHERE id = 1")
    shop.follow()
    back_up(shop)
    restore(shop, promotes=True)
    shop.sql("DELETE FROM b WHERE id = 1")
    shop.follow()
    shop.assert_equal(*"abc")


def test_a_base_backup_lacks_the_slot_and_a_new_one_does_not_pass_for_it(own_shop):
    shop = own_shop
    shop.sync()
    slot = shop.slot()
    backup = [
        installed("bin", "pg_basebackup"),
        "-d",
        shop.url,
        "-D",
        shop.home / "backup",
        "-c",
        "fast",
        "-N",
    ]
    subprocess.run(backup, check=True)
    shop.sql("DELETE FROM a WHERE id < 50", "SELECT pg_switch_wal()")
    shop.follow()
    ((lsn,),) = shop.sql("SELECT pg_current_wal_lsn()")
    restore(shop)
    assert "is gone" in shop.refusal()
    shop.sql(f"SELECT pg_create_logical_replication_slot('{slot}', 'pgoutput')")
    write_past(shop, lsn)
    assert copied(shop, OTHER_LOG) == "abc"
    shop.assert_equal(*"abc")
