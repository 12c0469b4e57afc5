"""Loading the events from CSV and JSON Lines into a new table."""

import functools
from collections.abc import Callable, Iterator
from pathlib import Path

import polars as pl

from bench.events import events_query
from bench.lab import Lab
from bench.measure import Figure, Run, timed
from peers.bergy import quoted

CHECKSUM = "SELECT count(*), sum(event_id), count(amount), sum(length(url)) FROM {}"


def from_csv(lab: Lab) -> Iterator[Figure]:
    """Load 5 million events from CSV, against DuckDB and Polars writing plain Parquet. All use their defaults."""
    return _load(lab, "events.csv", functools.partial(pl.scan_csv, try_parse_dates=True))


def from_json_lines(lab: Lab) -> Iterator[Figure]:
    """The same from JSON Lines."""
    return _load(lab, "events.jsonl", pl.scan_ndjson)


def _load(lab: Lab, name: str, scan: Callable[[Path], pl.LazyFrame]) -> Iterator[Figure]:
    text, plain = lab.home / name, lab.home / "plain.parquet"

    def in_bergy() -> Run:
        run = lab.program("load", "db.loaded", text)
        answer = lab.sql(CHECKSUM.format("db.loaded")).answer
        lab.sql("DROP TABLE db.loaded PURGE")
        return Run(answer, run.seconds, run.megabytes)

    with lab.worker("DuckDB") as worker:

        def checked(run: Run) -> Run:
            answer = worker.run("query", CHECKSUM.format(quoted(plain))).answer
            plain.unlink()
            return Run(answer, run.seconds, run.megabytes)

        worker.run("query", "SET TimeZone = 'UTC'; SET preserve_insertion_order = false")
        worker.run("query", f"COPY ({events_query(lab.pick(20_000, 500_000, 5_000_000))}) TO {quoted(text)}")
        ours, in_duckdb, in_polars = lab.race(
            in_bergy,
            lambda: checked(worker.run("query", f"COPY (FROM {quoted(text)}) TO {quoted(plain)}")),
            lambda: checked(timed(lambda: scan(text).sink_parquet(plain, maintain_order=False))),
            runs=3,
        )
    text.unlink()
    yield Figure("DuckDB / bergy", in_duckdb, ours, at_least=2)
    yield Figure("Polars / bergy", in_polars, ours, at_least=2)
