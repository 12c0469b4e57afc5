"""Tables in MinIO, behind a proxy that adds the latency of a cloud."""

import contextlib
import functools
import itertools
import multiprocessing
import shutil
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from typing import Any

import pyarrow.compute as pc

from bench.events import event_count, events_query
from bench.lab import COMPRESSION, Lab, rows_in, whole_process
from bench.measure import Figure, Run, Sample, require_equal, timed
from bergy.catalog import load_catalog
from peers.bergy import Bergy, properties, quoted
from peers.proxy import Proxy
from peers.python import PyIceberg
from peers.services import BUCKET

LATENCY = 0.030


def slow_storage(lab: Lab) -> Iterator[Figure]:
    """Query 1,000 files in S3 with 30 ms added to each request, against PyIceberg."""
    catalog = _catalog_on_s3(lab, "remote") | {"bergy.disk-cache.max-total-bytes": "0"}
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
        yield Figure("a point query, needed / made", 4, proxy.recv(), at_least=1, unit="requests")

        def pyiceberg() -> list[int]:
            table = PyIceberg(catalog).catalog.load_table("default.t").scan().to_arrow()
            return [
                pc.sum(column).as_py() for column in (table["id"], table["p"], pc.utf8_length(table["text"]))
            ]

        def full_scan() -> Run:
            return timed(lambda: answer("SELECT sum(id), sum(p), sum(length(text)) FROM t"))

        ours, theirs = lab.race(full_scan, lambda: timed(pyiceberg), runs=3)
        yield Figure("a full scan, PyIceberg / bergy", theirs, ours, at_least=3)


def repeated_query(lab: Lab) -> Iterator[Figure]:
    """Run a query on the events again, in S3 with 30 ms added to each request, against its first run."""
    cache = lab.home / "disk-cache"
    catalog = _catalog_on_s3(lab, "again") | {"bergy.disk-cache.directory": str(cache)}
    rows = events_query(event_count(lab))
    Bergy.configured(catalog).sql(
        f"CREATE TABLE t PARTITIONED BY (days(ts)) {properties(COMPRESSION)} AS {rows}"
    )
    query = "SELECT kind, count(*), sum(duration_ms), max(user_id) FROM t GROUP BY kind ORDER BY kind"
    with _proxy_in_its_own_process(catalog["s3.endpoint"]) as proxy:
        catalog["s3.endpoint"] = proxy.recv()

        def in_a_new_process() -> Run:
            return whole_process(Bergy.configured(catalog).command("sql", "--format=csv", "-c", query))

        def with_nothing_cached() -> Run:
            shutil.rmtree(cache, ignore_errors=True)
            return in_a_new_process()

        first, again = lab.race(with_nothing_cached, in_a_new_process, runs=5)
        yield Figure("in a new process, the first run / again", first, again, at_least=5)

        shutil.rmtree(cache)
        lasting = load_catalog("default", **catalog)
        runs = [timed(lambda: lasting.sql(query).fetchall()) for _ in range(lab.pick(2, 4, 6))]
        for run in runs:
            require_equal(run.answer, runs[0].answer)
        yield Figure(
            "in one process, the first run / again", Sample.of(runs[:1]), Sample.of(runs[1:]), at_least=5
        )


def small_commits(lab: Lab) -> Iterator[Figure]:
    """Commit 10 rows at a time to S3 with 30 ms added to each request, against DuckLake. Both catalogs are local."""
    catalog = _catalog_on_s3(lab, "commits")
    commits = lab.pick(2, 10, 30)
    inserts = [f"SELECT i, md5(i::STRING) FROM range({n * 10}, {n * 10 + 10}) r(i)" for n in range(commits)]
    names = (f"t{number}" for number in itertools.count())

    def commit_with(run_sql: Callable[[str], Run], namespace: str) -> Run:
        table = f"{namespace}.{next(names)}"
        run_sql(f"CREATE TABLE {table} (id BIGINT, text STRING)")
        seconds = sum(run_sql(f"INSERT INTO {table} {rows}").seconds for rows in inserts)
        return Run(rows_in(run_sql(f"SELECT count(*), sum(id), max(text) FROM {table}")), seconds / commits)

    with _proxy_in_its_own_process(catalog["s3.endpoint"]) as proxy, lab.worker("DuckLake") as worker:
        catalog["s3.endpoint"] = proxy.recv()
        lasting = load_catalog("default", **catalog)
        lasting.create_namespace("db")

        def in_bergy(statement: str) -> Run:
            return timed(lambda: result.fetchall() if (result := lasting.sql(statement)).columns else [])

        in_ducklake = functools.partial(worker.run, "query")
        in_ducklake(
            f"CREATE SECRET (TYPE s3, KEY_ID {quoted(catalog['s3.access-key-id'])},"
            f" SECRET {quoted(catalog['s3.secret-access-key'])}, URL_STYLE 'path', USE_SSL false,"
            f" ENDPOINT {quoted(catalog['s3.endpoint'].removeprefix('http://'))})"
        )
        for lake, options in (
            ("files", ", DATA_INLINING_ROW_LIMIT 0"),
            ("inlined", ", DATA_INLINING_ROW_LIMIT 10"),
        ):
            in_ducklake(
                f"ATTACH {quoted(f'ducklake:{lab.home}/{lake}.ducklake')} AS {lake}"
                f" (DATA_PATH 's3://{BUCKET}/{lake}/'{options})"
            )
        ours, files, inlined = lab.race(
            lambda: commit_with(in_bergy, "db"),
            lambda: commit_with(in_ducklake, "files"),
            lambda: commit_with(in_ducklake, "inlined"),
            runs=3,
            warm_ups=0,
        )
    yield Figure("a commit, DuckLake writing a file / bergy", files, ours)
    yield Figure("a commit, DuckLake keeping the rows in its catalog / bergy", inlined, ours)


def _catalog_on_s3(lab: Lab, name: str) -> dict[str, str]:
    return lab.services.s3 | {"uri": f"sqlite:///{lab.home}/{name}.db", "warehouse": f"s3://{BUCKET}/{name}"}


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
