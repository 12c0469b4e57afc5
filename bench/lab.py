"""The engines under measurement, which share one warehouse and start when first needed."""

import contextlib
import enum
import functools
import os
import subprocess
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import bergy
from bench import measure
from bench.jvm import Jvm
from bench.measure import Run, Sample, Side, Slow, peak_megabytes_of, timed, with_peak_of
from bench.worker import Worker
from peers.bergy import Bergy, program
from peers.java import compile_java
from peers.python import PyIceberg
from peers.services import Command, Services
from peers.spark import Spark

# Every writer gets the same: zstd at its usual level.
ZSTD_LEVEL = 3
COMPRESSION = {"write.parquet.compression-codec": "zstd", "write.parquet.compression-level": str(ZSTD_LEVEL)}

# A first run finds no decoded column in the cache.
FIRST_RUN = "SET iceberg_disabled_shortcuts = 'column_cache'"
REPEATED_RUN = "SET iceberg_disabled_shortcuts = ''"


class Size(enum.Enum):
    TINY = "tiny"
    QUICK = "quick"
    FULL = "full"


class Lab:
    def __init__(self, home: Path, size: Size) -> None:
        self.home = home
        self.size = size
        self.warehouse = home / "warehouse"
        self.bergy = Bergy("--warehouse", self.warehouse)
        self.bergy.sql("CREATE NAMESPACE db")
        self._running = contextlib.ExitStack()

    def close(self) -> None:
        self._running.close()

    def pick[T](self, tiny: T, quick: T, full: T) -> T:
        return {Size.TINY: tiny, Size.QUICK: quick, Size.FULL: full}[self.size]

    @property
    def scale(self) -> float:
        """Of TPC-H, where a benchmark says scale 1."""
        return self.pick(0.01, 0.1, 1)

    def race(
        self, *sides: Side | Slow, runs: int, warm_ups: int = 1, expected: Sequence[object] | None = None
    ) -> list[Sample]:
        runs, warm_ups = self.pick((1, 0), (min(runs, 3), min(warm_ups, 1)), (runs, warm_ups))
        return measure.race(sides, runs, warm_ups, expected)

    @functools.cached_property
    def classes(self) -> Path:
        compile_java(self.home / "classes", *Path(__file__).parent.glob("java/*.java"))
        return self.home / "classes"

    def spark_settings(self) -> dict[str, str]:
        return {
            # The default of 200 suits a cluster.
            "spark.sql.shuffle.partitions": str(len(os.sched_getaffinity(0))),
            "spark.driver.memory": "8g",
            "spark.sql.catalog.default.io-impl": "LocalFiles",
        }

    @functools.cached_property
    def spark(self) -> Spark:
        return self._keep(Spark(self.home, self.spark_settings(), [self.classes]))

    def spark_sql(self, statement: str) -> Run:
        session = self.spark.session
        jvm: Any = session._jvm
        process_id = jvm.java.lang.ProcessHandle.current().pid()
        return with_peak_of(process_id, lambda: timed(lambda: as_text(session.sql(statement).collect())))

    @functools.cached_property
    def java(self) -> Jvm:
        return self._keep(Jvm(self.classes))

    @functools.cached_property
    def catalog(self) -> Any:
        """The warehouse in bergy's Python package, in this process."""
        return bergy.load_catalog("default", warehouse=self.warehouse)

    @functools.cached_property
    def pyiceberg(self) -> PyIceberg:
        return PyIceberg(self.warehouse)

    @functools.cached_property
    def services(self) -> Services:
        return self._keep(Services(self.home))

    def worker(self, engine: str) -> contextlib.closing[Worker]:
        return contextlib.closing(Worker(engine, self.home))

    def metadata_file(self, table: str) -> str:
        return str(self.pyiceberg.catalog.load_table(table).metadata_location).removeprefix("file://")

    def drive(self, driver: str, *arguments: object, warehouse: Path | None = None) -> Run:
        """Runs a C++ driver once. Its time leaves out the start of the process."""
        command: Command = [program().with_name(f"bench_{driver}"), warehouse or self.warehouse]
        return _read_run(subprocess.check_output([*command, *map(str, arguments)], text=True).splitlines())

    def sql(self, statement: str) -> Run:
        """Runs a statement in a bergy session that stays open, as the peers' sessions do."""
        assert self._session.stdin
        assert self._session.stdout
        print(" ".join(statement.splitlines()), file=self._session.stdin, flush=True)
        return _read_run(self._session.stdout)

    def sql_with(self, setting: str, statement: str) -> Run:
        self.sql(setting)
        return self.sql(statement)

    def end_session(self) -> None:
        """So that the next statement's memory is its own."""
        if session := self.__dict__.pop("_session", None):
            session.communicate()

    @functools.cached_property
    def _session(self) -> subprocess.Popen[str]:
        command = [program().with_name("bench_session"), self.warehouse]
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        return self._running.enter_context(process)

    def program(self, command: str, *arguments: str | Path) -> Run:
        return whole_process(self.bergy.command(command, *arguments))

    def _keep[T: (Spark, Jvm, Services)](self, running: T) -> T:
        self._running.callback(running.close)
        return running


def whole_process(command: Command) -> Run:
    """Runs a command that prints little. The answer is what it printed."""
    # getrusage would count this process's memory too, which the child has until it execs.
    peak = 0.0
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None:
            peak = max(peak, peak_megabytes_of(process.pid))
            time.sleep(max(0.001, min((time.perf_counter() - start) / 100, 0.01)))
        seconds = time.perf_counter() - start
        output, messages = process.communicate()
    if process.returncode != 0:
        raise RuntimeError(f"{command} failed with status {process.returncode}: {messages}")
    return Run(output, seconds, peak)


def as_text(rows: Iterable[Iterable[object]]) -> list[tuple[str, ...]]:
    """Rows in the form of a driver's answer."""
    return [tuple(map(str, row)) for row in rows]


def rows_in(run: Run) -> list[tuple[str, ...]]:
    assert isinstance(run.answer, list)
    return as_text(run.answer)


def _read_run(lines: Iterable[str]) -> Run:
    rows: list[list[str]] = []
    for line in lines:
        if line.startswith("seconds "):
            _, seconds, _, megabytes = line.split()
            return Run(as_text(rows), float(seconds), float(megabytes))
        rows.append(line.rstrip("\n").split("\t"))
    raise RuntimeError("the driver failed")
