"""Scripts and tables that PyIceberg's users already have."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from tables import ids_of

import lakes
from bergy import load_catalog
from peers.python import PyIceberg


def test_a_script_ports_by_its_imports(tmp_path):
    script = Path(__file__).with_name("everyday.py").read_text()
    printed = {}
    for package in ("pyiceberg", "bergy"):
        (tmp_path / package).mkdir()
        # conda's sqlite3 cannot load after PyArrow has brought the system's libstdc++.
        ported = "import sqlite3\n" + re.sub(
            r"^from pyiceberg\b", f"from {package}", script, flags=re.MULTILINE
        )
        run = subprocess.run(
            [sys.executable, "-c", ported, tmp_path / package], capture_output=True, text=True
        )
        assert run.returncode == 0, run.stderr
        printed[package] = run.stdout.splitlines()
    assert printed["bergy"] == printed["pyiceberg"]


@pytest.mark.parametrize("kind", ["sqlite", "rest"])
def test_the_two_take_turns_on_one_table(services, kind, unique):
    properties = lakes.catalog(services, kind, unique)
    ours = load_catalog("default", **properties)
    ours.create_namespace(unique)
    ours.sql(f"CREATE TABLE {unique}.t AS SELECT 1::BIGINT AS id")
    table, theirs = ours.load_table(f"{unique}.t"), PyIceberg(properties).catalog.load_table(f"{unique}.t")
    theirs.append(table.scan().to_arrow())
    table.append([{"id": 2}])
    assert ids_of(table) == sorted(theirs.refresh().scan().to_arrow()["id"].to_pylist()) == [1, 1, 2]
    assert table.to_dask()["id"].sum().compute() == 4


@pytest.mark.parametrize(
    "order",
    [["bergy", "pyarrow", "polars", "pandas", "duckdb"], ["duckdb", "pandas", "polars", "pyarrow", "bergy"]],
)
def test_it_shares_a_process_in_either_order(tmp_path, order):
    script = f"""
import {", ".join(order)}
bergy.sql("CREATE TABLE t AS SELECT 1.5::DOUBLE AS x")
table = bergy.load_catalog().load_table("t")
for rows in pyarrow.table(table), polars.DataFrame(table), table.scan().to_pandas(), duckdb.sql("SELECT 2.0::DOUBLE AS x"):
    table.append(rows)
print(duckdb.from_arrow(table).sum("x").fetchall(), bergy.sql("SELECT sum(x) FROM t").fetchall())
"""
    run = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert (run.stdout, run.stderr, run.returncode) == ("[(8.0,)] [(8.0,)]\n", "", 0)
