"""Backups of a catalog, the way back, and dropped tables."""

import subprocess

import pytest

import bergy
from bergy import exceptions, tools
from peers.bergy import program
from peers.python import PyIceberg

EXPIRE = "CALL system.expire_snapshots('sales.t', older_than => now())"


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
