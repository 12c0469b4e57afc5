"""A table in MinIO, behind a proxy that adds the latency of a cloud."""

import contextlib
import multiprocessing
from collections.abc import Iterator
from multiprocessing.connection import Connection
from typing import Any

import pyarrow.compute as pc

from bench.lab import Lab
from bench.measure import Figure, Run, require_equal, timed
from peers.bergy import Bergy
from peers.proxy import Proxy
from peers.python import PyIceberg
from peers.services import BUCKET

LATENCY = 0.030


def slow_storage(lab: Lab) -> Iterator[Figure]:
    """Query 1,000 files in S3 with 30 ms added to each request, against PyIceberg."""
    catalog = lab.services.s3 | {
        "uri": f"sqlite:///{lab.home}/remote.db",
        "warehouse": f"s3://{BUCKET}/bench",
    }
    files = lab.pick(10, 200, 1000)
    rows = f"SELECT i AS id, (i % {files})::INT AS p, md5(i::STRING) AS text FROM range({files * 2000}) t(i)"
    Bergy.configured(catalog).sql(f"CREATE TABLE t PARTITIONED BY (p) AS {rows}")
    with _proxy_in_its_own_process(catalog["s3.endpoint"]) as proxy:
        catalog["s3.endpoint"] = proxy.recv()
        bergy = Bergy.configured(catalog)

        def answer(query: str) -> list[int]:
            return [int(cell) for cell in bergy.run("sql", "--format=csv", "-c", query).split()[1].split(",")]

        require_equal(answer("SELECT id, length(text) FROM t WHERE p = 7 AND id = 5007"), [5007, 32])
        proxy.send("count")
        # The metadata file, the manifest list, the manifest and the data file.
        yield Figure("a point query, made / needed", proxy.recv(), 4, at_most=1, unit="requests")

        def pyiceberg() -> list[int]:
            table = PyIceberg(catalog).catalog.load_table("default.t").scan().to_arrow()
            return [
                pc.sum(column).as_py() for column in (table["id"], table["p"], pc.utf8_length(table["text"]))
            ]

        def whole_process() -> Run:
            return timed(lambda: answer("SELECT sum(id), sum(p), sum(length(text)) FROM t"))

        ours, theirs = lab.race(whole_process, lambda: timed(pyiceberg), runs=3)
        yield Figure("a full scan, PyIceberg / bergy", theirs, ours, at_least=3)


@contextlib.contextmanager
def _proxy_in_its_own_process(target: str) -> Iterator["Connection[object, Any]"]:
    """In this one it would compete with PyIceberg for the interpreter."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_run_proxy, args=(target, theirs))
    process.start()
    theirs.close()  # So that its failure ends our wait.
    try:
        yield ours
    finally:
        ours.send(None)
        process.join()


def _run_proxy(target: str, pipe: "Connection[object, Any]") -> None:
    with Proxy(target, delay=LATENCY) as proxy:
        pipe.send(proxy.url)
        while pipe.recv():
            pipe.send(len(proxy.requests))
