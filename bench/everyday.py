"""Everyday queries on the events, beside DuckDB and Polars reading the same files."""

import functools
import re
from collections.abc import Callable, Iterator, Sequence

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from bench.events import data_files, event_count, events_table, same_files
from bench.lab import FIRST_RUN, REPEATED_RUN, Lab, rows_in
from bench.measure import Figure, Run, Sample, timed
from bench.worker import Worker

DAY = "ts >= '2026-02-10' AND ts < '2026-02-11'"
MONTH = "ts >= '2026-02-01' AND ts < '2026-03-01'"
FUNCTIONS = {
    "strftime(ts, '%Y-%m-%d') = '2026-02-10'": DAY,
    "ts::DATE = '2026-02-10'": DAY,
    "year(ts) = 2026 AND month(ts) = 2": MONTH,
}


def newest_rows(lab: Lab) -> Iterator[Figure]:
    """The newest 10 of 10 million events."""
    query = (
        "SELECT event_id, epoch_us(ts), user_id, kind, country, url, amount FROM {} ORDER BY ts DESC LIMIT 10"
    )
    return _against_duckdb(lab, "", query, goal=10)


def counts(lab: Lab) -> Iterator[Figure]:
    """Count the events by day, and in a range of time that cuts two days."""
    by_day = "SELECT ts::DATE AS day, count(*) FROM {} GROUP BY day ORDER BY day"
    in_range = "SELECT count(*) FROM {} WHERE ts >= '2026-01-09 13:30:00' AND ts < '2026-02-17 08:15:00'"
    yield from _against_duckdb(lab, "by day, ", by_day, goal=10)
    yield from _against_duckdb(lab, "in a range, ", in_range, goal=5)


def filters_with_functions(lab: Lab) -> Iterator[Figure]:
    """Sum a day or a month that functions pick, against the same as a range, and against DuckDB."""
    table, query = events_table(lab), "SELECT count(*), sum(duration_ms) FROM {} WHERE {}"
    with lab.worker("DuckDB") as worker:
        _use_utc(lab, worker)
        for functions, plain in FUNCTIONS.items():
            ours, as_range, theirs = lab.race(
                functools.partial(lab.sql_with, FIRST_RUN, query.format(table, functions)),
                functools.partial(lab.sql_with, FIRST_RUN, query.format(table, plain)),
                functools.partial(worker.run, "query", query.format(same_files(lab), functions)),
                runs=7,
            )
            files = [_files_read(lab, query.format(table, each)) for each in (plain, functions)]
            yield Figure(
                f"{functions}, read as a range / as written", files[0], files[1], at_least=1, unit="files"
            )
            yield Figure(f"{functions}, as a range / as written", as_range, ours)
            yield Figure(f"{functions}, DuckDB / bergy", theirs, ours)


def scattered_keys(lab: Lab) -> Iterator[Figure]:
    """Fetch 20 events by their scattered keys, in SQL against DuckDB, and with to_arrow() against Polars."""
    picked = f"SELECT event_id FROM {events_table(lab)} ORDER BY hash(event_id) LIMIT 20"
    keys = [int(key) for (key,) in rows_in(lab.sql(picked))]
    condition = f"event_id IN {tuple(keys)}"
    columns = "event_id, epoch_us(ts), user_id, kind, country, url, amount::DECIMAL(9, 2), duration_ms"
    query = f"SELECT {columns} FROM {{}} WHERE {condition} ORDER BY event_id"
    yield from _against_duckdb(lab, "in SQL, ", query, goal=2)
    table = lab.catalog.load_table(events_table(lab))
    yield from _against_polars(
        lab,
        "to_arrow(), ",
        lambda: table.scan(condition).to_arrow(),
        lambda frame: frame.filter(pl.col("event_id").is_in(keys)),
        expected_rows=len(keys),
        goal=2,
    )


def two_columns(lab: Lab) -> Iterator[Figure]:
    """Read two columns of all events with to_arrow(), against Polars."""
    table = lab.catalog.load_table(events_table(lab))
    for columns in (("user_id", "amount"), ("user_id", "country")):
        yield from _against_polars(
            lab,
            f"{' and '.join(columns)}, ",
            functools.partial(lambda names: table.scan(selected_fields=names).to_arrow(), columns),
            functools.partial(lambda names, frame: frame.select(names), columns),
            expected_rows=event_count(lab),
            goal=1.25,
        )


def _files_read(lab: Lab, query: str) -> int:
    profile = lab.bergy.run("sql", "-c", f"EXPLAIN (ANALYZE, FORMAT json) {query}")
    ((skipped, files),) = re.findall(r'"Files skipped": [\[\s]*"(\d+) of (\d+)', profile)
    return int(files) - int(skipped)


def _use_utc(lab: Lab, worker: Worker) -> None:
    lab.sql("SET TimeZone = 'UTC'")
    worker.run("query", "SET TimeZone = 'UTC'")


def _against_duckdb(lab: Lab, what: str, query: str, goal: float) -> Iterator[Figure]:
    ours, theirs = query.format(events_table(lab)), query.format(same_files(lab))

    def in_duckdb(worker: Worker) -> Run:
        run = worker.run("query", theirs)
        rows = [tuple("NULL" if cell == "None" else cell for cell in row) for row in rows_in(run)]
        return Run(rows, run.seconds, run.megabytes)

    with lab.worker("DuckDB") as worker:
        _use_utc(lab, worker)
        samples = lab.race(
            lambda: lab.sql_with(FIRST_RUN, ours),
            lambda: lab.sql_with(REPEATED_RUN, ours),
            lambda: in_duckdb(worker),
            runs=11,
            warm_ups=2,
        )
    return _first_and_repeated(what, "DuckDB", samples, goal)


def _against_polars(
    lab: Lab,
    what: str,
    read: Callable[[], pa.Table],
    narrow: Callable[[pl.LazyFrame], pl.LazyFrame],
    *,
    expected_rows: int,
    goal: float,
) -> Iterator[Figure]:
    """Polars stops at its own frame, which saves it making Arrow's."""
    files = data_files(lab, events_table(lab))

    def summarized(run: Run) -> Run:
        rows = run.answer.to_arrow() if isinstance(run.answer, pl.DataFrame) else run.answer
        assert isinstance(rows, pa.Table)
        assert rows.num_rows == expected_rows
        return Run((rows.shape, pc.sum(rows["user_id"]).as_py()), run.seconds)

    def in_bergy(setting: str) -> Run:
        lab.catalog.sql(setting)
        return summarized(timed(read))

    samples = lab.race(
        lambda: in_bergy(FIRST_RUN),
        lambda: in_bergy(REPEATED_RUN),
        lambda: summarized(timed(lambda: narrow(pl.scan_parquet(files, hive_partitioning=False)).collect())),
        runs=9,
        warm_ups=2,
    )
    return _first_and_repeated(what, "Polars", samples, goal)


def _first_and_repeated(what: str, peer: str, samples: Sequence[Sample], goal: float) -> Iterator[Figure]:
    first, repeated, theirs = samples
    yield Figure(f"{what}a first run, {peer} / bergy", theirs, first, at_least=goal)
    yield Figure(f"{what}run again, {peer} / bergy", theirs, repeated, at_least=goal)
