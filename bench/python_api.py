"""The Python package beside PyIceberg, on the same tables."""

import subprocess
import sys
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from bench.lab import COMPRESSION, FIRST_RUN, REPEATED_RUN, Lab
from bench.measure import Figure, Run, timed
from peers.bergy import properties, quoted
from peers.tpch import tpch_file

FIRST_READ = """
from {package}.catalog import load_catalog
table = load_catalog("default", uri="sqlite:///{warehouse}/catalog.db", warehouse="{warehouse}").load_table("db.small")
print(table.scan().to_arrow().num_rows)
"""
APPENDS = 50


def first_read(lab: Lab) -> Iterator[Figure]:
    """Start Python, import, load a table of 1,000 rows and read it to PyArrow, against PyIceberg."""
    lab.sql("CREATE TABLE db.small AS SELECT i AS id, md5(i::STRING) AS text FROM range(1000) t(i)")

    def process(package: str) -> Run:
        script = FIRST_READ.format(package=package, warehouse=lab.warehouse)
        return timed(lambda: subprocess.check_output([sys.executable, "-c", script]))

    ours, theirs = lab.race(lambda: process("bergy"), lambda: process("pyiceberg"), runs=9)
    yield Figure("PyIceberg / bergy", theirs, ours, at_least=5)


def small_appends(lab: Lab) -> Iterator[Figure]:
    """Append 10 rows, 50 times, to a new table, against PyIceberg. bergy syncs its files, and PyIceberg does not."""
    rows = pa.table({"id": range(10), "text": [f"row {n}" for n in range(10)]})

    def append_with(catalog: Any) -> Run:
        table = catalog.create_table("db.appended", rows.schema, properties=COMPRESSION)
        seconds = timed(lambda: [table.append(rows) for _ in range(APPENDS)]).seconds
        answer = lab.sql("SELECT count(*), sum(id) FROM db.appended").answer
        lab.sql("DROP TABLE db.appended PURGE")
        return Run(answer, seconds / APPENDS)

    ours, theirs = lab.race(
        lambda: append_with(lab.catalog), lambda: append_with(lab.pyiceberg.catalog), runs=5
    )
    yield Figure("an append, PyIceberg / bergy", theirs, ours, at_least=10)


def reads(lab: Lab) -> Iterator[Figure]:
    """Read tables of several shapes with to_arrow(), against PyIceberg."""
    lineitem = f"SELECT l_orderkey AS id, * FROM {quoted(tpch_file('lineitem', lab.scale))}"
    wide = ", ".join(f"hash(i + {n}) % 1000 / 7 AS c{n}" for n in range(500))
    nested = "{'name': md5(i::STRING), 'tags': [i % 7, i % 11]} AS s, MAP {'k': i} AS m"
    shapes = {
        "10 rows": "AS SELECT i AS id FROM range(10) t(i)",
        "lineitem": f"AS {lineitem}",
        "lineitem, a tenth deleted": f"AS {lineitem}",
        "1,000 small files": f"PARTITIONED BY (p) AS SELECT i AS id, i % {int(1000 * lab.scale)} AS p FROM range({int(100_000 * lab.scale)}) t(i)",
        "500 columns": f"AS SELECT i AS id, {wide} FROM range({int(50_000 * lab.scale)}) t(i)",
        "nested columns": f"AS SELECT i AS id, {nested} FROM range({int(2_000_000 * lab.scale)}) t(i)",
    }

    def read_with(catalog: Any) -> Run:
        run = timed(lambda: catalog.load_table("db.shape").scan().to_arrow())
        assert isinstance(run.answer, pa.Table)
        return Run((run.answer.shape, pc.sum(run.answer["id"]).as_py()), run.seconds)

    def in_bergy(setting: str) -> Run:
        lab.catalog.sql(setting)
        return read_with(lab.catalog)

    settings = properties(COMPRESSION | {"write.delete.mode": "merge-on-read"})
    for shape, definition in shapes.items():
        lab.sql(f"CREATE TABLE db.shape {settings} {definition}")
        if "deleted" in shape:
            lab.sql("DELETE FROM db.shape WHERE hash(id) % 10 = 0")
        first, repeated, theirs = lab.race(
            lambda: in_bergy(FIRST_RUN),
            lambda: in_bergy(REPEATED_RUN),
            lambda: read_with(lab.pyiceberg.catalog),
            runs=5 if "columns" in shape else 3,
        )
        goal = 1.5 if "columns" in shape else 1
        yield Figure(f"{shape}, a first run, PyIceberg / bergy", theirs, first, at_least=goal)
        yield Figure(f"{shape}, run again, PyIceberg / bergy", theirs, repeated, at_least=goal)
        lab.sql("DROP TABLE db.shape PURGE")
