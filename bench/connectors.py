"""pandas through the SQLAlchemy dialect, and a dbt project through the adapter."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import sqlalchemy

from bench.events import events_query, events_table
from bench.lab import Lab, as_text
from bench.measure import Figure, Run, timed

PROJECT = Path(__file__).parents[1] / "examples/dbt"
LAST_DAY = "2026-02-27"
TOTALS = """SELECT (SELECT concat_ws(' ', count(*), sum(events), sum(spent)) FROM {0}.users),
    (SELECT concat_ws(' ', count(*), sum(visitors), sum(revenue)) FROM {0}.daily_traffic),
    (SELECT concat_ws(' ', sum(purchases), sum(revenue)) FROM {0}.regions)"""


def pandas_both_ways(lab: Lab) -> Iterator[Figure]:
    """Store a million events with to_sql and fetch them with read_sql, against a DuckDB file through its dialect."""
    frame = lab.catalog.sql(events_query(lab.pick(2_000, 100_000, 1_000_000))).to_pandas()
    ours = sqlalchemy.create_engine(f"bergy:///{lab.warehouse}")
    settings = {"config": {"autoinstall_known_extensions": False}}
    theirs = sqlalchemy.create_engine(f"duckdb:///{lab.home}/pandas.duckdb", connect_args=settings)

    def store(engine: sqlalchemy.Engine) -> Run:
        with engine.begin() as connection:
            connection.exec_driver_sql("DROP TABLE IF EXISTS frame")
        seconds = timed(lambda: frame.to_sql("frame", engine, index=False)).seconds
        return Run(
            as_text(pd.read_sql("SELECT count(*), max(event_id) FROM frame", engine).to_numpy()), seconds
        )

    def fetch(engine: sqlalchemy.Engine) -> Run:
        run = timed(lambda: pd.read_sql("SELECT * FROM frame", engine))
        assert isinstance(run.answer, pd.DataFrame)
        return Run((run.answer.shape, int(run.answer["event_id"].sum()), run.answer["ts"].max()), run.seconds)

    with contextlib.ExitStack() as stack:
        for engine in (ours, theirs):
            stack.callback(engine.dispose)
        in_bergy, in_duckdb = lab.race(lambda: store(ours), lambda: store(theirs), runs=3)
        yield Figure("to_sql, DuckDB / bergy", in_duckdb, in_bergy, at_least=1)
        in_bergy, in_duckdb = lab.race(lambda: fetch(ours), lambda: fetch(theirs), runs=3)
        yield Figure("read_sql, DuckDB / bergy", in_duckdb, in_bergy, at_least=1)


class Shop:
    """The example project. It is built on all the events but the last day's, and again once those have come."""

    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        self._folder = shutil.copytree(PROJECT, lab.home / "dbt")
        self._builds: list[list[str]] = []
        self.executing_seconds: list[float] = []

    def _arrivals(self) -> Iterator[None]:
        run, events = self._lab.catalog.sql, events_table(self._lab)
        for name in ("raw", "analytics", "in_spark"):
            run(f"DROP NAMESPACE IF EXISTS {name} CASCADE; CREATE NAMESPACE {name}")
        run(f"CREATE TABLE raw.events PARTITIONED BY (days(ts)) AS FROM {events} WHERE ts < '{LAST_DAY}'")
        yield
        run(f"INSERT INTO raw.events FROM {events} WHERE ts >= '{LAST_DAY}'")
        yield

    def in_dbt(self) -> Run:
        """The time is that of the whole command, with Python's start and dbt's parsing."""
        command = [
            sys.executable,
            "-m",
            "dbt.cli.main",
            "build",
            "--quiet",
            "--no-send-anonymous-usage-stats",
        ]
        variables = os.environ | {"SHOP_WAREHOUSE": str(self._lab.warehouse), "PYTHONWARNINGS": "ignore"}
        seconds = executing = 0.0
        self._builds = []
        for _ in self._arrivals():
            seconds += timed(
                lambda: subprocess.run(command, cwd=self._folder, env=variables, check=True)
            ).seconds
            results = json.loads((self._folder / "target/run_results.json").read_text())
            executing += results["elapsed_time"]
            self._builds.append([self._statement_of(each["unique_id"]) for each in results["results"]])
        self.executing_seconds.append(executing)
        return Run(as_text(self._lab.catalog.sql(TOTALS.format("analytics")).fetchall()), seconds)

    def _statement_of(self, node: str) -> str:
        """As dbt ran it, with Spark's quotes, and in a namespace of its own."""
        kind, _, name, *_ = node.split(".")
        if kind == "seed":
            rows = self._lab.catalog.sql(f"FROM analytics.{name}").fetchall()
            return f"CREATE OR REPLACE TABLE in_spark.{name} AS SELECT * FROM VALUES {str(rows)[1:-1]} AS t(code, region)"
        (file,) = self._folder.glob(f"target/run/**/{name}.sql")
        return file.read_text().replace('"analytics"', "in_spark").replace('"', "`")

    def in_spark(self) -> Run:
        """The statements of the last `in_dbt`, in a session that is running already."""
        session: Any = self._lab.spark.session
        session.conf.set("spark.sql.sources.partitionOverwriteMode", "dynamic")
        seconds = 0.0
        for _, statements in zip(self._arrivals(), self._builds, strict=True):
            seconds += sum(self._lab.spark_sql(statement).seconds for statement in statements)
        session.conf.unset("spark.sql.sources.partitionOverwriteMode")
        return Run(as_text(self._lab.catalog.sql(TOTALS.format("in_spark")).fetchall()), seconds)


def dbt_project(lab: Lab) -> Iterator[Figure]:
    """Build the example dbt project on 10 million events, and again after a day more, against its statements on Spark."""
    shop = Shop(lab)
    ours, theirs = lab.race(shop.in_dbt, shop.in_spark, runs=2)
    yield Figure("the two commands, Spark / bergy", theirs, ours, at_least=5)
    yield Figure("without dbt's start and parsing, Spark / bergy", theirs, shop.executing_seconds[-1])
