"""The table tools from Python. Their rules are tested in tests/maintain."""

import datetime
import shutil
import uuid
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from bergy import StaticTable, exceptions, load_catalog, tools
from bergy.expressions import EqualTo
from bergy.types import StringType


def ids_in(catalog, name="orders"):
    return sorted(catalog.load_table(name).scan().to_arrow()["id"].to_pylist())


def add_row(table, id):
    table.append(pa.table({"id": [id], "region": ["eu"], "total": [0.5]}))


def test_a_repair_changes_nothing_until_it_is_applied(catalog, orders):
    whole = tools.check_table(catalog, "orders", deep=True)
    assert (whole.findings, whole.files, whole.needs_repair) == ([], 3, False)
    assert whole.newest_whole_snapshot_id == orders.current_snapshot().snapshot_id
    assert tools.plan_repair(catalog, "orders", whole).steps == []

    lost = next(iter(orders.scan("region = 'eu'").plan_files())).file.file_path
    Path(lost).unlink()
    report = tools.check_table(catalog, "orders")
    assert [(found.is_error, found.code, found.file) for found in report.findings] == [
        (True, "missing-file", lost)
    ]
    assert (
        tools.check_static_table(StaticTable.from_metadata(orders.metadata_location)).findings
        == report.findings
    )
    repair = tools.plan_repair(catalog, "orders", report)
    assert "costs up to 10 rows" in repair.steps[0]
    assert tools.check_table(catalog, "orders").has_errors
    repair.apply()
    assert ids_in(catalog) == list(range(10, 30))


def test_a_lost_catalog_is_rebuilt(catalog, orders, tmp_path):
    catalog.drop_table("orders")
    with pytest.raises(exceptions.NoSuchTableError):
        tools.check_table(catalog, "orders")
    tools.plan_registration(catalog, tmp_path / "warehouse").apply()
    assert ids_in(catalog) == list(range(30))


def test_upkeep_is_a_plan_unless_it_is_applied(catalog, orders):
    for id in range(30, 35):
        add_row(orders, id)
    (step,) = tools.maintain_table(catalog, "orders")
    assert (step.procedure, step.before, step.after) == ("rewrite_data_files", 6, 1)
    assert tools.measure_health(orders.refresh()).data_files == 8
    tools.maintain_table(catalog, "orders", apply=True)
    assert tools.measure_health(orders.refresh()).data_files == 3
    assert ids_in(catalog) == list(range(35))


def test_erasure_plans_and_then_proves(catalog, orders):
    stale = tools.plan_erasure(catalog, "orders", "id = 3")
    add_row(orders, 3)
    with pytest.raises(exceptions.ConflictError):
        stale.apply()
    plan = tools.plan_erasure(catalog, "orders", EqualTo("id", 3))
    assert (plan.matching_rows, plan.matching_files, plan.drops_history) == (2, 2, True)
    assert len(ids_in(catalog)) == 31
    proof = plan.apply(no_writers=True)
    assert (proof.read_rows, proof.is_complete) == (29, True)
    assert len(orders.refresh().snapshots()) == 1


def test_a_diff_has_pythons_own_values(catalog):
    catalog.sql("CREATE TABLE t (id INT, day DATE, key UUID, tags VARCHAR[]); INSERT INTO t (id) VALUES (1)")
    first = catalog.load_table("t").current_snapshot().snapshot_id
    key = uuid.uuid4()
    catalog.sql(f"DELETE FROM t; INSERT INTO t SELECT range, '2026-03-02', '{key}', ['a'] FROM range(2, 5)")
    diff = tools.diff_snapshots(catalog.load_table("t"), first, "main", limit=1)
    assert diff.removed.rows == [{"id": 1, "day": None, "key": None, "tags": None}]
    assert diff.added.rows == [{"id": 2, "day": datetime.date(2026, 3, 2), "key": key, "tags": ["a"]}]
    assert (diff.added.row_count, len(diff.added.files), diff.schema_changes) == (3, 1, [])
    assert len(tools.diff_snapshots(catalog.load_table("t"), first, limit=None).added.rows) == 3


def test_a_copy_takes_only_what_is_new(catalog, orders, tmp_path):
    with load_catalog(warehouse=tmp_path / "backup") as backup:
        assert tools.copy_table(catalog, "orders", backup, "kept").snapshots == 1
        assert tools.copy_table(catalog, "orders", backup, "kept") == tools.CopyResult(0, 0, 0)
        assert ids_in(backup, "kept") == list(range(30))


def test_a_moved_warehouse_names_the_function_that_relocates_it(orders, tmp_path):
    shutil.copytree(tmp_path / "warehouse", tmp_path / "moved")
    with load_catalog(warehouse=tmp_path / "moved") as moved:
        with pytest.raises(
            exceptions.InvalidInputError, match=r"`bergy\.tools\.relocate_catalog` `warehouse='"
        ):
            add_row(moved.load_table("orders"), 30)
        assert tools.relocate_catalog(moved) == 1
        assert not tools.relocate_table(moved, "orders")
        add_row(moved.load_table("orders"), 30)
        assert ids_in(moved) == list(range(31))


def test_a_folder_of_hives_is_imported_in_place(catalog, tmp_path):
    pq.write_to_dataset(pa.table({"id": [1, 2], "zip": [7, 8]}), tmp_path / "hive", partition_cols=["zip"])
    result = tools.import_table(
        catalog, tmp_path / "hive", "t", partition_types={"zip": StringType()}, snapshot=True
    )
    assert result == tools.ImportResult(files=2, partitions=2)
    assert catalog.sql("FROM t ORDER BY id").fetchall() == [(1, "7"), (2, "8")]
    with pytest.raises(exceptions.NotFoundError, match="no table of Hive's"):
        tools.replace_hive_table(catalog, "t")
