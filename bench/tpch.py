"""All 22 of TPC-H's queries. Their text is that of DuckDB's tpch extension."""

import functools
import itertools
import math
import sys
import threading
from collections.abc import Callable, Iterable, Iterator

from bench.lab import COMPRESSION, FIRST_RUN, Lab, rows_in
from bench.measure import Figure, Run, Sample, require_equal
from bench.planning import OTHER_ENGINES
from bench.worker import NoAnswerError, StoppedError, Worker
from peers.bergy import properties, quoted
from peers.tpch import tpch_file

# The tables, with what picks the tenth that is deleted. A query asks for one nation or region by name.
KEYS = {
    "lineitem": "l_orderkey, l_linenumber",
    "orders": "o_orderkey",
    "partsupp": "ps_partkey, ps_suppkey",
    "part": "p_partkey",
    "customer": "c_custkey",
    "supplier": "s_suppkey",
    "nation": None,
    "region": None,
}


def scale_1(lab: Lab) -> Iterator[Figure]:
    """TPC-H at scale 1, against DuckDB's read_parquet and every peer; and with a tenth of the rows deleted."""
    return _compare(lab, lab.pick(0.01, 0.05, 1), runs=3)


def scale_10(lab: Lab) -> Iterator[Figure]:
    """The same at scale 10."""
    return _compare(lab, lab.pick(0.02, 0.1, 10), runs=1)


def _compare(lab: Lab, scale: float, runs: int) -> Iterator[Figure]:
    queries, clean, deleted = _queries(lab, scale), tables(lab, scale), _with_deletes(lab, scale)
    with lab.worker("DuckDB") as duckdb:
        _make_views(lab, duckdb, clean, hide_deleted=True)
        answers_after_deletes = _each(lambda query: duckdb.run("query", query), queries)
        _make_views(lab, duckdb, clean, hide_deleted=False)
        rounds = [_round(lab, duckdb, clean, deleted, queries) for _ in range(lab.pick(1, 2, runs))]
    for each in rounds:
        for side, answers in each.items():
            expected = answers_after_deletes if side == "deleted" else each["plain"]
            for run, wanted in zip(answers, expected, strict=True):
                if not _agree(run, wanted):
                    require_equal(run.answer, wanted.answer)
    total = {side: Sample.of([_total(each[side]) for each in rounds]) for side in rounds[0]}
    yield Figure("a first run, read_parquet / bergy", total["plain"], total["first"], at_least=1.2)
    yield Figure("run again, read_parquet / bergy", total["plain"], total["again"], at_least=2)
    yield Figure("with the cache off, read_parquet / bergy", total["plain"], total["uncached"])
    yield Figure(
        "a first run, no deletes / a tenth deleted", total["first"], total["deleted"], at_least=1 / 1.3
    )
    limit, passes = max(lab.pick(20, 4, 20), total["first"].median), lab.pick(1, 1, min(runs, 2))
    for engine in ("Spark", *OTHER_ENGINES):
        yield _against_peer(lab, engine, clean, queries, limit, passes, is_first=True)
    _in_new_session(lab, clean, queries)
    yield _against_peer(lab, "Polars", clean, queries, limit, passes, is_first=False)


def _round(lab: Lab, duckdb: Worker, clean: str, deleted: str, queries: list[str]) -> dict[str, list[Run]]:
    """A first run is the first of all queries in a new process, where one may gain from those before it."""
    lab.end_session()
    sides = {"deleted": _in_bergy(lab, deleted, queries)}
    sides["first"] = _in_new_session(lab, clean, queries)
    sides["plain"] = _each(functools.partial(duckdb.run, "query"), queries)
    sides["again"] = _in_bergy(lab, clean, queries)
    lab.sql(FIRST_RUN)
    return sides | {"uncached": _in_bergy(lab, clean, queries)}


def _in_new_session(lab: Lab, namespace: str, queries: list[str]) -> list[Run]:
    lab.end_session()
    return _in_bergy(lab, namespace, queries)


def _against_peer(
    lab: Lab, engine: str, namespace: str, queries: list[str], limit: float, passes: int, *, is_first: bool
) -> Figure:
    """Over the queries that the peer answered rightly, by each side's best time for each. The sides take turns.

    A query is stopped after `limit` seconds, and a pass after three times that.
    """
    peer = _SparkPeer(lab, namespace) if engine == "Spark" else _WorkerPeer(lab, namespace, engine)
    turns: dict[int, list[tuple[Run, Run]]] = {}
    numbers = list(range(len(queries)))
    for _ in range(passes):
        if is_first:
            lab.end_session()
            lab.sql(f"USE {namespace}")
        spent = 0.0
        for number in numbers:
            if spent > 3 * limit:
                break
            ours = lab.sql(queries[number])
            run = _try(peer.run, engine, number, queries[number], ours, limit)
            spent += run.seconds
            if run.answer is not None:
                turns.setdefault(number, []).append((run, ours))
        numbers = list(turns)
    peer.close()
    if not turns:
        raise NoAnswerError(f"{engine} answered no query")
    theirs, same = (
        Sample.of([_total([_fastest(turn[side] for turn in each) for each in turns.values()])])
        for side in (0, 1)
    )
    what = f"{'a first run' if is_first else 'run again'}, {engine} / bergy, on the {len(turns)} that it answered"
    return Figure(what, theirs, same, at_least=1 if is_first else 1.5)


def _fastest(runs: Iterable[Run]) -> Run:
    return min(runs, key=lambda run: run.seconds)


def _try(
    run: Callable[[str, float], Run], engine: str, number: int, query: str, ours: Run, limit: float
) -> Run:
    """The answer is None if the peer gave none, or a wrong one."""
    try:
        theirs = run(query, limit)
        if _agree(theirs, ours):
            return theirs
        reason, seconds = "its answer differs", theirs.seconds
    except NoAnswerError as error:
        reason, seconds = str(error).splitlines()[0], limit if isinstance(error, StoppedError) else 0
    print(f"{engine}, query {number + 1}: {reason}", file=sys.stderr)
    return Run(None, seconds)


class _WorkerPeer:
    def __init__(self, lab: Lab, namespace: str, engine: str) -> None:
        self._start = functools.partial(Worker, engine, lab.home)
        self._files = {table: lab.metadata_file(f"{namespace}.{table}") for table in KEYS}
        self._worker: Worker | None = None

    def run(self, query: str, limit: float) -> Run:
        if not self._worker or not self._worker.is_running:
            self.close()
            self._worker = self._start()
            for table, file in self._files.items():
                self._worker.run("attach", table, file)
        return self._worker.run("query", query, within=limit)

    def close(self) -> None:
        if self._worker:
            self._worker.close()


class _SparkPeer:
    def __init__(self, lab: Lab, namespace: str) -> None:
        self._lab = lab
        lab.spark.sql(f"USE default.{namespace}")

    def run(self, query: str, limit: float) -> Run:
        timer = threading.Timer(limit, self._lab.spark.session.sparkContext.cancelAllJobs)
        timer.start()
        try:
            return self._lab.spark_sql(query)
        except Exception as error:
            raise NoAnswerError(str(error)) if timer.is_alive() else StoppedError() from error
        finally:
            timer.cancel()

    def close(self) -> None:
        self._lab.spark.sql("USE default.db")


@functools.cache
def tables(lab: Lab, scale: float) -> str:
    """Loads them unpartitioned, and gives their namespace."""
    namespace = f"tpch_{scale}".replace(".", "_")
    lab.sql(f"CREATE NAMESPACE {namespace}")
    flags = [f"--property={key}={value}" for key, value in COMPRESSION.items()]
    for table in KEYS:
        lab.bergy.run("load", f"{namespace}.{table}", tpch_file(table, scale), *flags)
    return namespace


def total_in_bergy(lab: Lab, scale: float) -> Run:
    return _total(_in_new_session(lab, tables(lab, scale), _queries(lab, scale)))


def _with_deletes(lab: Lab, scale: float) -> str:
    clean = tables(lab, scale)
    namespace = f"{clean}_deleted"
    lab.sql(f"CREATE NAMESPACE {namespace}")
    settings = properties({"format-version": 3, "write.delete.mode": "merge-on-read"})
    for table, key in KEYS.items():
        lab.bergy.run("copy", f"{clean}.{table}", f"{namespace}.{table}")
        if key:
            lab.sql(f"ALTER TABLE {namespace}.{table} SET {settings}")
            lab.sql(f"DELETE FROM {namespace}.{table} WHERE hash({key}) % 10 = 0")
    return namespace


@functools.cache
def _queries(lab: Lab, scale: float) -> list[str]:
    with lab.worker("DuckDB's extension") as duckdb:
        duckdb.run("load", "tpch")
        rows = rows_in(duckdb.run("query", "SELECT query FROM tpch_queries() ORDER BY query_nr"))
    # Query 11's fraction goes with the scale.
    return [text.strip().rstrip(";").replace("0.0001000000", f"{0.0001 / scale:.10f}") for (text,) in rows]


def _make_views(lab: Lab, duckdb: Worker, namespace: str, hide_deleted: bool) -> None:
    for table, key in KEYS.items():
        paths = rows_in(lab.sql(f"SELECT file_path FROM {namespace}.{table}.files"))
        files = ", ".join(quoted(path.removeprefix("file://")) for (path,) in paths)
        condition = f"WHERE hash({key}) % 10 != 0" if key and hide_deleted else ""
        duckdb.run("query", f"CREATE OR REPLACE VIEW {table} AS FROM read_parquet([{files}]) {condition}")


def _in_bergy(lab: Lab, namespace: str, queries: list[str]) -> list[Run]:
    lab.sql(f"USE {namespace}")
    return _each(lab.sql, queries)


def _each(run: Callable[[str], Run], queries: list[str]) -> list[Run]:
    return [run(query) for query in queries]


def _total(runs: list[Run]) -> Run:
    return Run(None, sum(run.seconds for run in runs), max(run.megabytes or 0 for run in runs))


def _agree(left: Run, right: Run) -> bool:
    """Engines keep different numbers of places after dividing. TPC-H itself allows a hundredth."""

    def cells(rows: Iterable[tuple[str, ...]]) -> list[str]:
        return [cell.replace("None", "NULL") for row in rows for cell in row]

    def are_close(a: str, b: str) -> bool:
        try:
            return a == b or math.isclose(float(a), float(b), rel_tol=1e-12, abs_tol=0.01)
        except ValueError:
            return False

    def match(ours: list[str], theirs: list[str]) -> bool:
        return len(ours) == len(theirs) and all(map(are_close, ours, theirs))

    return any(match(cells(rows(left)), cells(rows(right))) for rows in (rows_in, _with_ties_sorted))


def _with_ties_sorted(run: Run) -> list[tuple[str, ...]]:
    """Query 11 orders by its last column alone, which has equal values at scale 10."""
    return [row for _, tied in itertools.groupby(rows_in(run), lambda row: row[-1]) for row in sorted(tied)]
