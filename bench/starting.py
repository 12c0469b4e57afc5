"""From the start of a process to the answer of a point query."""

import functools
import json
import sys
from collections.abc import Iterator

from bench.lab import Lab, whole_process
from bench.measure import Figure, Side, Slow

PYICEBERG = """
import sys
from pyiceberg.catalog import load_catalog
warehouse, table = sys.argv[1:]
table = load_catalog("default", uri=f"sqlite:///{warehouse}/catalog.db").load_table(table)
print("text", *table.scan("id = 5007", ("text",)).to_arrow()["text"].to_pylist(), sep="\\n")
"""
# It leaves at once, since stopping Spark is no part of the answer.
SPARK = """
import json, os, pathlib, sys
from peers.spark import Spark
home, classes, settings, query = sys.argv[1:]
rows = Spark(pathlib.Path(home), json.loads(settings), [pathlib.Path(classes)]).session.sql(query).collect()
print("text", *(row.text for row in rows), sep="\\n", flush=True)
os._exit(0)
"""
QUERY = "SELECT text FROM {} WHERE id = 5007"


def point_query(lab: Lab) -> Iterator[Figure]:
    """Start a process and find one row among a million in 100 files, against PyIceberg and Spark."""
    files = lab.pick(2, 100, 100)
    table = _table(lab, files)
    spark = [lab.home, lab.classes, json.dumps(lab.spark_settings()), QUERY.format(table)]
    ours, pyiceberg, theirs = lab.race(
        start_side(lab, files),
        lambda: whole_process([sys.executable, "-c", PYICEBERG, lab.warehouse, table]),
        Slow(lambda: whole_process([sys.executable, "-c", SPARK, *map(str, spark)])),
        runs=9,
    )
    yield Figure("PyIceberg / bergy", pyiceberg, ours, at_least=5)
    yield Figure("Spark / bergy", theirs.median, ours, at_least=50)


def start_side(lab: Lab, files: int) -> Side:
    return functools.partial(lab.program, "sql", "--format=csv", "-c", QUERY.format(_table(lab, files)))


@functools.cache
def _table(lab: Lab, files: int) -> str:
    table = f"db.points_{files}"
    rows = f"SELECT i AS id, i // 10000 AS p, md5(i::STRING) AS text FROM range({files * 10_000}) r(i)"
    lab.sql(f"CREATE TABLE {table} PARTITIONED BY (p) AS {rows}")
    return table
