"""Reading TPC-H's lineitem at scale 1."""

import functools
from collections.abc import Callable, Iterator

import duckdb

from bench.lab import COMPRESSION, FIRST_RUN, REPEATED_RUN, Lab, as_text, rows_in
from bench.loading import load_arguments
from bench.measure import Figure, Run
from peers.bergy import properties, quoted
from peers.tpch import QUERY_1, QUERY_6, tpch_file

DELETED = "hash(id) % 10 = 0"  # A tenth of the rows, scattered over every file.
# any_value makes the scan decode every column, and costs almost nothing itself.
FULL_SCAN = "SELECT count(*), sum(id), any_value(COLUMNS(*)) FROM {}"


def tpch_queries(lab: Lab) -> Iterator[Figure]:
    """Queries 1 and 6 on a table partitioned by month, against DuckDB's read_parquet on the same files."""
    source = tpch_file("lineitem", lab.scale)
    lab.bergy.run("load", *load_arguments("db.lineitem", source))
    paths = [
        row["file_path"].removeprefix("file://")
        for row in lab.bergy.query("SELECT file_path FROM db.lineitem.files")
    ]
    same_files = f"read_parquet([{', '.join(map(quoted, paths))}], hive_partitioning = false)"

    with lab.worker("DuckDB") as worker:
        for number, query, goal in ((1, QUERY_1, None), (6, QUERY_6, 0.8)):
            ours = query.format("db.lineitem")
            expected = _with_rounded_averages(worker.run, "query", query.format(quoted(source))).answer
            first, repeated, theirs = lab.race(
                functools.partial(_with_rounded_averages, lab.sql_with, FIRST_RUN, ours),
                functools.partial(_with_rounded_averages, lab.sql_with, REPEATED_RUN, ours),
                functools.partial(_with_rounded_averages, worker.run, "query", query.format(same_files)),
                runs=21,
                expected=[expected] * 3,
            )
            yield Figure(f"query {number}, a first run, DuckDB / bergy", theirs, first, at_least=goal)
            yield Figure(f"query {number}, run again, DuckDB / bergy", theirs, repeated, at_least=goal)


def _with_rounded_averages(run_query: Callable[..., Run], *arguments: str) -> Run:
    """Versions of DuckDB differ in the last bit of query 1's three averages."""
    run = run_query(*arguments)
    rows = [(*row[:6], *(f"{float(mean):.12g}" for mean in row[6:9]), *row[9:]) for row in rows_in(run)]
    return Run(rows, run.seconds, run.megabytes)


def scans_with_deletes(lab: Lab) -> Iterator[Figure]:
    """Scan every column with a tenth of the rows deleted, against the same files without the deletes."""
    rows = f"(SELECT l_orderkey * 8 + l_linenumber AS id, * FROM {quoted(tpch_file('lineitem', lab.scale))})"
    totals = [
        duckdb.sql(f"SELECT count(*), sum(id) FROM {rows} WHERE {kept}").fetchall()
        for kept in (f"NOT {DELETED}", "true")
    ]

    def sql_scan(setting: str, ref: str) -> Run:
        run = lab.sql_with(setting, FULL_SCAN.format(f"db.scanned VERSION AS OF '{ref}'"))
        assert isinstance(run.answer, list)
        return Run([run.answer[0][:2]], run.seconds)

    def library_scan(ref: str) -> Run:
        return lab.drive("scan", "db.scanned", ref)

    for kind, version, goal in (
        ("deletion vectors", 3, 0.77),
        ("position deletes", 2, 0.67),
        ("equality deletes", 2, 0.5),
    ):
        settings = COMPRESSION | {"format-version": str(version), "write.delete.mode": "merge-on-read"}
        lab.sql(f"CREATE TABLE db.scanned {properties(settings)} AS SELECT * FROM {rows}")
        lab.sql("ALTER TABLE db.scanned CREATE TAG clean")
        if kind == "equality deletes":
            _delete_by_equality(lab, "db.scanned", rows)
        else:
            lab.sql(f"DELETE FROM db.scanned WHERE {DELETED}")
        ways: list[tuple[str, Callable[[str], Run], int, float | None]] = [
            ("SQL, a first run", functools.partial(sql_scan, FIRST_RUN), 2, goal),
            ("SQL, run again", functools.partial(sql_scan, REPEATED_RUN), 2, None),
            ("library", library_scan, 1, goal),
        ]
        for how, scan, width, at_least in ways:
            expected: list[object] = [as_text([total[0][:width]]) for total in totals]
            sides = (functools.partial(scan, ref) for ref in ("main", "clean"))
            deleted, clean = lab.race(*sides, runs=5, expected=expected)
            yield Figure(f"{kind}, {how}, without / with", clean, deleted, at_least=at_least)
        lab.sql("DROP TABLE db.scanned PURGE")


def _delete_by_equality(lab: Lab, table: str, rows: str) -> None:
    feed = lab.home / "deletes.parquet"
    duckdb.sql(f"COPY (SELECT *, 'd' AS op FROM {rows} WHERE {DELETED}) TO {quoted(feed)}")
    lab.bergy.run("load", table, feed, "--upsert", "--key", "id", "--op-column", "op", "--equality-deletes")
