"""Uses bergy beside other packages, after importing them in the order of the arguments.

An argument `global:LIBRARY` puts a shared library in the global scope, as PyTorch and TensorFlow do with theirs,
and `global` does so for all that is imported after it.
"""

import ctypes
import importlib
import os
import sys


def raises(error, work):
    try:
        work()
    except error:
        return True
    return False


def work_together():
    import duckdb
    import polars as pl
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.parquet as pq

    import bergy

    catalog = bergy.load_catalog(warehouse="warehouse")
    rows = pa.table({"id": [1, 2], "name": ["ab", "cd"]})
    table = catalog.create_table("t", rows.schema)
    table.append(rows)
    table.append(pl.DataFrame({"id": [3], "name": ["ef"]}))
    table.append(pa.table({"id": [4], "name": ["gh"]}).to_pandas())
    table.append(duckdb.sql("SELECT 5::BIGINT AS id, 'ij' AS name"))

    scan = table.scan("id > 1")
    assert pc.sum(scan.to_arrow()["id"]).as_py() == 14
    assert scan.to_polars()["id"].sum() == 14
    assert scan.to_pandas()["id"].sum() == 14
    assert duckdb.sql("SELECT sum(id) FROM scan").fetchall() == [(14,)]
    files = [task.file.file_path.removeprefix("file://") for task in table.scan().plan_files()]
    assert sum(pq.read_table(file).num_rows for file in files) == 5

    # Each has its own registry of functions, its own locales and time zones, and its own exceptions.
    query = "SELECT hour(TIMESTAMPTZ '2026-07-01 12:00:00+00' AT TIME ZONE 'Asia/Tokyo'), regexp_extract('a1', '\\d')"
    assert catalog.sql(query).fetchall() == duckdb.sql(query).fetchall() == [(21, "1")]
    assert raises(duckdb.CatalogException, lambda: duckdb.sql("FROM missing"))
    assert raises(bergy.exceptions.NoSuchTableError, lambda: catalog.load_table("missing"))
    assert raises(pa.ArrowInvalid, lambda: pc.cast(rows["name"], pa.int64()))
    print(pa.__version__)


for name in sys.argv[1:]:
    if name == "global":
        sys.setdlopenflags(os.RTLD_NOW | os.RTLD_GLOBAL)
    elif name.startswith("global:"):
        ctypes.CDLL(name.removeprefix("global:"), os.RTLD_GLOBAL)
    else:
        importlib.import_module(name)
sys.setdlopenflags(os.RTLD_NOW)
work_together()
