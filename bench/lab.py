"""The engines under measurement, which share one warehouse and start when first needed."""

import contextlib
import functools
import os
import re
import subprocess
import time
from collections.abc import Iterable
from pathlib import Path

from bench.measure import Run
from peers.bergy import Bergy, program
from peers.java import Java, compile_java
from peers.python import PyIceberg
from peers.services import Services
from peers.spark import Spark

# Every writer gets the same: zstd at its usual level.
ZSTD_LEVEL = 3
COMPRESSION = {"write.parquet.compression-codec": "zstd", "write.parquet.compression-level": str(ZSTD_LEVEL)}


class Lab:
    def __init__(self, home: Path) -> None:
        self.home = home
        self.warehouse = home / "warehouse"
        self.bergy = Bergy("--warehouse", self.warehouse)
        self.bergy.sql("CREATE NAMESPACE db")
        self._running = contextlib.ExitStack()

    def close(self) -> None:
        self._running.close()

    @functools.cached_property
    def spark(self) -> Spark:
        compile_java(self.home / "classes", Path(__file__).with_name("FakeFiles.java"))
        # Spark's default of 200 shuffle partitions suits a cluster, and would slow it here.
        settings = {
            "spark.sql.shuffle.partitions": str(len(os.sched_getaffinity(0))),
            "spark.driver.memory": "6g",
        }
        return self._running.enter_context(
            contextlib.closing(Spark(self.home, settings, [self.home / "classes"]))
        )

    @functools.cached_property
    def java(self) -> Java:
        return Java(self.spark, self.warehouse)

    @functools.cached_property
    def pyiceberg(self) -> PyIceberg:
        return PyIceberg(self.warehouse)

    @functools.cached_property
    def services(self) -> Services:
        return self._running.enter_context(contextlib.closing(Services(self.home)))

    def drive(self, driver: str, *arguments: str | Path) -> Run:
        """Runs a C++ driver once. Its time leaves out the start of the process."""
        command = [program().with_name(f"bench_{driver}"), self.warehouse, *arguments]
        return _read_run(
            subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines()
        )

    def sql(self, statement: str) -> Run:
        """Runs a statement in a bergy session that stays open, as the peers' sessions do."""
        assert self._session.stdin
        assert self._session.stdout
        print(" ".join(statement.splitlines()), file=self._session.stdin, flush=True)
        return _read_run(self._session.stdout)

    @functools.cached_property
    def _session(self) -> subprocess.Popen[str]:
        command = [program().with_name("bench_session"), self.warehouse]
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        return self._running.enter_context(process)

    def peak_megabytes(self, command: str, *arguments: str | Path) -> float:
        """Runs a bergy command, and returns the most resident memory that it had."""
        # getrusage would count this process's memory too, which the child has until it execs.
        peak = 0.0
        with subprocess.Popen(self.bergy.command(command, *arguments), stdout=subprocess.DEVNULL) as process:
            while process.poll() is None:
                peak = max(peak, peak_megabytes_of(process.pid))
                time.sleep(0.005)
        if process.returncode != 0:
            raise subprocess.CalledProcessError(process.returncode, process.args)
        return peak


def peak_megabytes_of(process_id: int) -> float:
    found = re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{process_id}/status").read_text())
    return int(found[1]) * 1024 / 1e6 if found else 0


def as_text(rows: Iterable[Iterable[object]]) -> list[tuple[str, ...]]:
    """Rows in the form of a driver's answer."""
    return [tuple(map(str, row)) for row in rows]


def _read_run(lines: Iterable[str]) -> Run:
    rows: list[list[str]] = []
    for line in lines:
        if line.startswith("seconds "):
            return Run(as_text(rows), float(line.split()[1]))
        rows.append(line.rstrip("\n").split("\t"))
    raise RuntimeError("the driver failed")
