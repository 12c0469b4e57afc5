"""Taking the events out: as text, as Python's tuples, and into Polars."""

import functools
import subprocess
from collections.abc import Iterator
from typing import Any

import polars as pl

from bench.events import data_files, event_count, events_table, same_files
from bench.lab import FIRST_RUN, REPEATED_RUN, Lab, as_text
from bench.measure import Figure, Run, timed


def printing(lab: Lab) -> Iterator[Figure]:
    """Print three weeks of events as CSV and as JSON Lines, from a new process, against DuckDB's COPY."""
    table, output = events_table(lab), lab.home / "printed"
    query = "SELECT * FROM {} WHERE ts < '2026-01-22'"

    def lines_written(run: Run) -> Run:
        with output.open("rb") as file:
            lines = sum(block.count(b"\n") for block in iter(lambda: file.read(1 << 20), b""))
        output.unlink()
        return Run(lines, run.seconds)

    def in_bergy(kind: str) -> Run:
        command = lab.bergy.command("sql", f"--format={kind}", "-c", query.format(table))
        with output.open("wb") as file:
            run = timed(lambda: subprocess.run(command, stdout=file, check=True))
        return lines_written(run)

    with lab.worker("DuckDB") as worker:
        worker.run("query", "SET TimeZone = 'UTC'")
        rows = query.format(same_files(lab))

        def in_duckdb(kind: str) -> Run:
            return lines_written(worker.run("query", f"COPY ({rows}) TO '{output}' (FORMAT {kind})"))

        for name, our_kind, their_kind in (("CSV", "csv", "csv"), ("JSON Lines", "jsonl", "json")):
            ours, theirs = lab.race(
                functools.partial(in_bergy, our_kind), functools.partial(in_duckdb, their_kind), runs=3
            )
            yield Figure(f"{name}, DuckDB / bergy", theirs, ours, at_least=1)


def tuples(lab: Lab) -> Iterator[Figure]:
    """Fetch 500,000 events as Python's tuples, against DuckDB."""
    table, catalog = events_table(lab), lab.catalog
    query = "SELECT * FROM {} WHERE ts < '2026-01-03 21:36:00+00'"  # A twentieth.

    def in_bergy(setting: str) -> Run:
        catalog.sql(setting)
        run = timed(lambda: catalog.sql(query.format(table)).fetchall())
        assert isinstance(run.answer, list)
        return Run(as_text([[len(run.answer), sum(row[0] for row in run.answer)]]), run.seconds)

    with lab.worker("DuckDB") as worker:
        worker.run("query", "SET TimeZone = 'UTC'")
        first, repeated, theirs = lab.race(
            lambda: in_bergy(FIRST_RUN),
            lambda: in_bergy(REPEATED_RUN),
            functools.partial(worker.run, "count_fetched", query.format(same_files(lab))),
            runs=5,
            warm_ups=2,
        )
    yield Figure("a first run, DuckDB / bergy", theirs, first, at_least=2)
    yield Figure("run again, DuckDB / bergy", theirs, repeated, at_least=2)


def lazy_polars(lab: Lab) -> Iterator[Figure]:
    """Group the events in a lazy frame of Polars, against Polars' own scan of the same files."""
    catalog = lab.catalog
    table = catalog.load_table(events_table(lab))
    files = data_files(lab, events_table(lab))

    def grouped(frame: pl.LazyFrame) -> list[tuple[Any, ...]]:
        groups = (
            frame.group_by("country").agg(pl.len(), pl.col("duration_ms").sum()).sort("country").collect()
        )
        assert groups["len"].sum() == event_count(lab)
        return groups.rows()

    def in_bergy(setting: str) -> Run:
        catalog.sql(setting)
        return timed(lambda: grouped(table.scan().to_polars_lazy()))

    first, repeated, theirs = lab.race(
        lambda: in_bergy(FIRST_RUN),
        lambda: in_bergy(REPEATED_RUN),
        lambda: timed(lambda: grouped(pl.scan_parquet(files, hive_partitioning=False))),
        runs=9,
        warm_ups=2,
    )
    yield Figure("a first run, Polars / bergy", theirs, first, at_least=1)
    yield Figure("run again, Polars / bergy", theirs, repeated, at_least=1)
