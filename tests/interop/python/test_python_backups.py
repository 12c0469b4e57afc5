"""Backups of a catalog, the way back, and dropped tables."""

import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

import bergy
from bergy import exceptions, tools
from peers.bergy import program
from peers.python import PyIceberg
from peers.server import Server

EXPIRE = "CALL system.expire_snapshots('sales.t', older_than => now())"
KEEP_ROWS = "bergy.maintenance.keep-rows"


@pytest.fixture
def lake(tmp_path):
    catalog = bergy.load_catalog(warehouse=tmp_path / "lake")
    catalog.create_namespace("sales", {"owner": "ann"})
    catalog.sql("CREATE NAMESPACE sales.eu")
    catalog.sql("CREATE TABLE sales.t AS SELECT 1 AS id")
    catalog.sql("CREATE TABLE sales.eu.u AS SELECT 5 AS id")
    catalog.sql("CREATE VIEW sales.v AS SELECT id FROM sales.t")
    return catalog


@pytest.fixture
def backup(tmp_path):
    return bergy.load_catalog(warehouse=tmp_path / "backup")


def ids_in(catalog, source):
    return sorted(catalog.sql(f"SELECT id FROM {source}").to_arrow()["id"].to_pylist())


def outcomes(*arguments, **options):
    return {each.name: each.outcome for each in tools.copy_namespace(*arguments, **options)}


def create_dated(catalog, name):
    """Row 1 is of today, and row 2 is 100 days old."""
    catalog.sql(f"CREATE TABLE {name} AS FROM (VALUES (1, current_date), (2, current_date - 100)) t(id, day)")


def keep_rows(catalog, namespace, time):
    if time:
        catalog.update_namespace_properties(namespace, updates={KEEP_ROWS: f"{time} by day"})
    else:
        catalog.update_namespace_properties(namespace, removals={KEEP_ROWS})


def maintained_ids(catalog, name):
    tools.maintain_table(catalog, name, apply=True)
    return ids_in(catalog, name)


def names_in(catalog, namespace):
    return sorted(name[-1] for name in catalog.list_tables(namespace))


@contextmanager
def unreadable(catalog, name):
    """A copy of the table stops half way."""
    file = Path(next(iter(catalog.load_table(name).scan().plan_files())).file.file_path)
    hidden = file.rename(file.with_suffix(".hidden"))
    yield
    hidden.rename(file)


def test_a_backup_loses_nothing_unless_it_is_pruned(lake, backup, tmp_path):
    first = lake.load_table("sales.t").current_snapshot().snapshot_id
    tools.copy_namespace(lake, (), backup)
    assert set(outcomes(lake, (), backup).values()) == {"up to date"}
    assert (ids_in(backup, "sales.v"), backup.load_namespace_properties("sales")["owner"]) == ([1], "ann")

    for statement in ("INSERT OVERWRITE sales.t VALUES (2)", EXPIRE, "DROP TABLE sales.eu.u PURGE"):
        lake.sql(statement)
    assert {"sales.t": "copied", "sales.eu.u": "left alone"}.items() <= outcomes(lake, (), backup).items()
    assert outcomes(lake, (), backup)["sales.t"] == "up to date"
    old = PyIceberg(tmp_path / "backup").catalog.load_table("sales.t").scan(snapshot_id=first)
    assert (old.to_arrow()["id"].to_pylist(), ids_in(backup, "sales.t")) == ([1], [2])
    assert not tools.check_table(backup, "sales.t", deep=True).findings

    lake.sql("CREATE TABLE sales.eu.u AS SELECT 6 AS id")
    lake.sql("INSERT INTO sales.t VALUES (3)")
    with pytest.raises(exceptions.Error, match="copy of an earlier table"):
        tools.copy_namespace(lake, (), backup)
    assert (ids_in(backup, "sales.eu.u"), ids_in(backup, "sales.t")) == ([5], [2, 3])

    lake.sql("DROP VIEW sales.v")
    assert outcomes(lake, (), backup, prune=True)["sales.v"] == "pruned"
    assert ids_in(backup, "sales.eu.u") == [6]
    assert first not in [snapshot.snapshot_id for snapshot in backup.load_table("sales.t").snapshots()]
    with pytest.raises(exceptions.NotFoundError, match="has no table"):
        tools.copy_namespace(bergy.load_catalog(warehouse=tmp_path / "mistyped"), (), backup, prune=True)


def test_the_way_back_restores_what_is_missing_and_the_backups_go_on(lake, backup):
    tools.copy_namespace(lake, "sales", backup)
    for statement in ("DROP TABLE sales.t PURGE", "INSERT INTO sales.eu.u VALUES (6)"):
        lake.sql(statement)
    assert {"sales.t": "copied", "sales.eu.u": "left alone"}.items() <= outcomes(
        backup, "sales", lake
    ).items()
    lake.sql("INSERT INTO sales.t VALUES (2)")
    tools.copy_namespace(lake, "sales", backup)
    assert (ids_in(backup, "sales.t"), ids_in(backup, "sales.eu.u")) == ([1, 2], [5, 6])


def test_properties_that_the_source_has_lost_leave_the_backup(lake, backup):
    create_dated(lake, "sales.d")
    keep_rows(lake, "sales", "15d")
    lake.sql("ALTER TABLE sales.t SET TBLPROPERTIES ('note' = 'x')")
    lake.sql("ALTER VIEW sales.v SET TBLPROPERTIES ('note' = 'x')")
    tools.copy_namespace(lake, "sales", backup)
    assert "note" in str(backup.sql("SHOW TBLPROPERTIES sales.v").fetchall())
    keep_rows(lake, "sales", None)
    lake.sql("ALTER TABLE sales.t UNSET TBLPROPERTIES ('note')")
    lake.sql("ALTER VIEW sales.v UNSET TBLPROPERTIES ('note')")
    tools.copy_namespace(lake, "sales", backup)
    assert "note" not in backup.load_table("sales.t").properties
    assert "note" not in str(backup.sql("SHOW TBLPROPERTIES sales.v").fetchall())

    for statement in ("DROP NAMESPACE sales.eu CASCADE", "DROP NAMESPACE sales CASCADE"):
        lake.sql(statement)
    tools.copy_namespace(backup, "sales", lake)
    assert lake.load_namespace_properties("sales") == {"owner": "ann"}
    assert maintained_ids(lake, "sales.d") == [1, 2]
    lake.update_namespace_properties("sales", updates={"owner": "bob"})
    tools.copy_namespace(lake, "sales", backup)
    assert backup.load_namespace_properties("sales")["owner"] == "bob"


@pytest.mark.parametrize("has_other_table", [False, True])
def test_a_restore_gives_a_live_namespace_no_policy(lake, backup, has_other_table):
    lake.create_namespace("logs")
    keep_rows(lake, "logs", "15d")
    create_dated(lake, "logs.d")
    tools.copy_namespace(lake, "logs", backup)
    keep_rows(lake, "logs", None)
    lake.drop_table("logs.d")
    if has_other_table:
        create_dated(lake, "logs.live")
    assert outcomes(backup, "logs", lake, prune=True)["logs"] == "left alone"
    assert lake.load_namespace_properties("logs") == {}
    assert maintained_ids(lake, "logs.d") == [1, 2]


@pytest.mark.filterwarnings("ignore:.*has got the property")
def test_a_copy_keeps_its_rows_under_a_parent_that_keeps_fewer(lake, backup):
    create_dated(lake, "sales.eu.d")
    backup.create_namespace("brief")
    keep_rows(backup, "brief", "15d")
    tools.copy_table(lake, "sales.eu.d", backup, "brief.one")
    assert maintained_ids(backup, "brief.one") == [1, 2]
    keep_rows(lake, "sales", "365d")
    tools.copy_namespace(lake, "sales.eu", backup, "brief.eu")
    assert backup.load_table("brief.eu.d").properties[KEEP_ROWS] == "365d by day"

    # The way back compares with what the original inherited, though its parent was never copied.
    lake.drop_table("sales.eu.d")
    tools.copy_namespace(backup, "brief.eu", lake, "sales.eu")
    assert KEEP_ROWS not in lake.load_table("sales.eu.d").properties
    lake.drop_table("sales.eu.d")
    keep_rows(lake, "sales", "15d")
    tools.copy_namespace(backup, "brief.eu", lake, "sales.eu")
    assert maintained_ids(lake, "sales.eu.d") == [1, 2]


def test_pruning_takes_only_what_this_backup_has_made(lake, backup, tmp_path):
    lake.sql("ALTER TABLE sales.t SET TBLPROPERTIES ('bergy.protected' = 'true')")
    tools.copy_namespace(lake, "sales", backup)
    tools.copy_table(lake, "sales.t", lake, "sales.keep")
    tools.copy_namespace(backup, "sales", lake, prune=True)
    assert names_in(lake, "sales") == ["keep", "t"]

    other = bergy.load_catalog(warehouse=tmp_path / "other")
    other.create_namespace("sales")
    other.sql("CREATE TABLE sales.theirs AS SELECT 7 AS id")
    assert "pruned" not in outcomes(other, "sales", backup, prune=True).values()
    lake.sql("ALTER TABLE sales.t RENAME TO sales.renamed")
    assert outcomes(lake, "sales", backup, prune=True)["sales.t"] == "pruned"
    assert names_in(backup, "sales") == ["keep", "renamed", "theirs"]
    assert backup.load_table("sales.renamed").properties["bergy.protected"] == "true"

    before = lake.load_table("sales.keep").metadata_location
    assert outcomes(backup, "sales", lake, prune=True)["sales.keep"] == "left alone"
    assert lake.load_table("sales.keep").metadata_location == before


@pytest.mark.parametrize("kind", ["sqlite:{}/catalog.db", "dir:{}"])
def test_a_backup_stays_until_its_replacement_is_whole(lake, tmp_path, kind):
    (tmp_path / "kept").mkdir()
    backup = bergy.load_catalog(uri=kind.format(tmp_path / "kept"))
    tools.copy_namespace(lake, "sales.eu", backup)
    lake.drop_table("sales.eu.u")
    lake.sql("CREATE TABLE sales.eu.u AS SELECT 6 AS id")
    with unreadable(lake, "sales.eu.u"), pytest.raises(exceptions.Error, match="could not be copied"):
        tools.copy_namespace(lake, "sales.eu", backup, prune=True)
    tools.copy_namespace(backup, "sales.eu", lake, "restored")
    assert (names_in(lake, "restored"), ids_in(lake, "restored.u")) == (["u"], [5])
    tools.copy_namespace(lake, "sales.eu", backup, prune=True)
    assert (names_in(backup, "sales.eu"), ids_in(backup, "sales.eu.u")) == (["u"], [6])


def test_a_protected_backup_is_replaced_through_a_server(lake, services, tmp_path):
    database = {"uri": f"sqlite:///{tmp_path}/served.db", "warehouse": str(tmp_path / "served")}
    lake.sql("ALTER TABLE sales.t SET TBLPROPERTIES ('bergy.protected' = 'true')")
    with Server(services, database) as server:
        backup = bergy.load_catalog(uri=server.url)
        tools.copy_namespace(lake, "sales", backup)
        assert set(outcomes(lake, "sales", backup).values()) == {"up to date"}
        lake.rename_table("sales.t", "sales.old")
        lake.sql("CREATE TABLE sales.t AS SELECT 2 AS id")
        tools.copy_namespace(lake, "sales", backup, prune=True)
        assert (names_in(backup, "sales"), ids_in(backup, "sales.t")) == (["old", "t"], [2])


def test_a_replacement_that_lacks_only_its_name_serves_both_ways(lake, backup):
    tools.copy_namespace(lake, "sales.eu", backup)
    backup.rename_table("sales.eu.u", "sales.eu.u_bergy_replacement")
    tools.copy_namespace(backup, "sales.eu", lake, "restored")
    assert (names_in(lake, "restored"), ids_in(lake, "restored.u")) == (["u"], [5])
    tools.copy_namespace(lake, "sales.eu", backup)
    assert names_in(backup, "sales.eu") == ["u"]


def test_a_restored_table_is_damaged_until_it_is_whole_and_then_maintained(lake, backup, services, tmp_path):
    def status_in(catalog):
        (status,) = (each for each in tools.table_statuses(catalog) if each.identifier == ("sales", "d"))
        return status.health, status.is_maintenance_enabled

    create_dated(lake, "sales.d")
    keep_rows(lake, "sales", "15d")
    tools.copy_namespace(lake, "sales", backup)
    lake.sql("DROP TABLE sales.d PURGE")
    with unreadable(backup, "sales.d"), pytest.raises(exceptions.Error, match="could not be copied"):
        tools.copy_namespace(backup, "sales", lake)
    assert status_in(lake) == ("damaged", False)
    tools.copy_namespace(backup, "sales", lake)
    # It has rows that its policy no longer keeps.
    assert (status_in(lake), status_in(backup)) == (("needs-maintenance", True), ("healthy", False))

    database = {"uri": f"sqlite:///{tmp_path}/lake/catalog.db", "warehouse": str(tmp_path / "lake")}
    with Server(services, database, "--maintain", "--writer-timeout=1s"):
        deadline = time.monotonic() + 60
        while ids_in(lake, "sales.d") != [1]:
            assert time.monotonic() < deadline
            time.sleep(0.2)
    assert outcomes(backup, "sales", lake)["sales.d"] == "left alone"
    tools.copy_namespace(lake, "sales", backup)
    assert ids_in(backup, "sales.d") == [1]


def test_the_copy_of_one_table_goes_on_after_a_restore(lake, backup):
    tools.copy_table(lake, "sales.t", backup, "t")
    lake.drop_table("sales.t")
    tools.copy_table(backup, "t", lake, "sales.t")
    lake.sql("INSERT INTO sales.t VALUES (2)")
    tools.copy_table(lake, "sales.t", backup, "t")
    assert ids_in(backup, "t") == [1, 2]


def test_the_program_takes_a_namespace_or_a_catalog(lake, backup, tmp_path):
    def copy(*names):
        flags = f"--warehouse={tmp_path}/lake", f"--attach=backup=sqlite:{tmp_path}/backup/catalog.db"
        done = subprocess.run([program(), "copy", *names, *flags], capture_output=True, text=True)
        return done.stdout + done.stderr

    assert "table sales.eu.u: copied 1 snapshot" in copy("sales", "backup")
    assert "copied 0 snapshots and 0 files" in copy("iceberg", "backup")
    assert "to backup.fresh.t" in copy("sales.t", "backup.fresh.t")
    assert "in the source catalog backup" in copy("backup.sales.none", "x")
    assert ids_in(backup, "fresh.t") == ids_in(lake, "sales.t")


def test_undrop_by_id(lake):
    lake.drop_table("sales.t")
    (dropped,) = lake.list_dropped_tables("sales")
    assert (dropped.identifier, dropped.expires_at_ms - dropped.dropped_at_ms) == (
        ("sales", "t"),
        7 * 86_400_000,
    )
    lake.sql("CREATE TABLE sales.t AS SELECT 2 AS id")
    lake.drop_table("sales.t")
    lake.undrop_table("sales.t", "sales.old", id=dropped.id)
    assert ids_in(lake, "sales.old") == [1]
    with pytest.raises(exceptions.NoSuchTableError):
        lake.undrop_table("sales.none")
