"""`bergy sync` from PostgreSQL, with its default settings. Its times are those of a whole process."""

import contextlib
import functools
import os
import re
import resource
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import requests

import bergy
from bench.lab import Lab, Size, whole_process
from bench.measure import Figure, Run, Sample, Slow, cpu_seconds_of, require_equal
from bench.orders_source import OrdersSource, changed_orders, new_orders, synced_totals
from peers.bergy import Bergy
from peers.debezium import connector_properties, debezium_jars
from peers.services import Command, free_port, installed

MOST_MEGABYTES = 500
# How far the last third of a run may be from the one before, and still count as level.
LEVEL = 0.85


@functools.cache
def _large_source(lab: Lab) -> OrdersSource:
    return OrdersSource(lab, "large", lab.pick(20_000, 1_000_000, 10_000_000))


def _memory(ours: Sample) -> Figure:
    return Figure("memory, the limit / bergy", MOST_MEGABYTES, ours.megabytes or 1, at_least=1, unit="MB")


def first_copy(lab: Lab) -> Iterator[Figure]:
    """Copy 10 million rows from PostgreSQL, against a binary COPY to /dev/null."""
    source, warehouse = _large_source(lab), lab.home / "copied"
    totals = source.totals()

    def in_bergy() -> Run:
        shutil.rmtree(warehouse, ignore_errors=True)
        run = whole_process(source.sync(warehouse, "--once"))
        whole_process(source.sync(warehouse, "--drop-slot"))
        return Run(synced_totals(warehouse), run.seconds, run.megabytes)

    copy = source.psql(f"\\copy orders TO '{os.devnull}' (FORMAT binary)")
    ours, theirs = lab.race(in_bergy, lambda: whole_process(copy), runs=3, warm_ups=0, expected=[totals, ""])
    yield Figure("COPY / bergy", theirs, ours, at_least=1 / 1.5)
    yield _memory(ours)


class _Backlog:
    """Changes that wait in a slot. Each run gets a copy of the slot, and bergy one of the warehouse too."""

    def __init__(self, lab: Lab, transactions: int) -> None:
        self.source = source = _large_source(lab)
        self.warehouse, self._saved = lab.home / "followed", lab.home / "followed-before"
        self.cpu_seconds: dict[str, list[float]] = {}
        whole_process(source.sync(self.warehouse, "--once"))
        shutil.copytree(self.warehouse, self._saved)
        self.slot = source.slot()
        source.sql(f"SELECT pg_copy_logical_replication_slot('{self.slot}', 'saved')")
        # 70 updates, 10 deletes and 20 inserts in each. No row is picked twice, so each counts.
        picked = f"SELECT (t * 80 + n) * 2654435761 % {source.rows} FROM generate_series({{}}, {{}}) n"
        self.rows = 100 * transactions
        self.end = source.sql(
            f"""DO $$ DECLARE t bigint = 0; BEGIN WHILE t < {transactions} LOOP
                {changed_orders(picked.format(0, 69))};
                DELETE FROM orders WHERE id = ANY (ARRAY({picked.format(70, 79)}));
                {new_orders(f"{source.rows} + t * 20", 20, "now()")};
                COMMIT; t = t + 1; END LOOP; END $$""",
            "VACUUM orders",
            "SELECT pg_current_wal_flush_lsn()",
        )

    def read(self, reader: str, command: Command) -> Run:
        self.source.sql(
            self._drop(self.slot), f"SELECT pg_copy_logical_replication_slot('saved', '{self.slot}')"
        )
        before = _cpu_seconds_of_children()
        run = whole_process(command)
        self.cpu_seconds.setdefault(reader, []).append(_cpu_seconds_of_children() - before)
        while self.source.sql(
            f"SELECT 1 FROM pg_replication_slots WHERE slot_name = '{self.slot}' AND active"
        ):
            time.sleep(0.05)
        return run

    def in_bergy(self) -> Run:
        shutil.rmtree(self.warehouse)
        shutil.copytree(self._saved, self.warehouse)
        os.sync()
        run = self.read("bergy", self.source.sync(self.warehouse, "--once"))
        return Run(synced_totals(self.warehouse), run.seconds, run.megabytes)

    def in_recvlogical(self) -> Run:
        options = ("proto_version=1", f"publication_names={self.slot}", "binary=true")
        command: Command = [
            installed("bin", "pg_recvlogical"),
            *(f"--dbname={self.source.url}", f"--slot={self.slot}", "--start", f"--endpos={self.end}"),
            *("--no-loop", f"--file={os.devnull}", *(f"--option={option}" for option in options)),
        ]
        return self.read("pg_recvlogical", command)

    def in_debezium(self, java: Command) -> Run:
        """From its first change to its last, which leaves out the start of the JVM and of the connector."""
        properties = connector_properties(self.source.url) | {
            "slot.name": self.slot,
            "publication.name": self.slot,
            "publication.autocreate.mode": "disabled",
            "snapshot.mode": "no_data",
            "tombstones.on.delete": "false",
            "max.batch.size": 16_384,
            "max.queue.size": 65_536,
        }
        run = self.read("Debezium", [*java, str(self.rows), *(f"{k}={v}" for k, v in properties.items())])
        rows, seconds, cpu_seconds = str(run.answer).splitlines()[-1].split()
        self.cpu_seconds["Debezium"][-1] = float(cpu_seconds)
        return Run(int(rows), float(seconds), run.megabytes)

    def close(self) -> None:
        self.source.sql(self._drop("saved"), self._drop(self.slot), f"DROP PUBLICATION {self.slot}")

    @staticmethod
    def _drop(slot: str) -> str:
        return f"SELECT pg_drop_replication_slot('{slot}')"


def _cpu_seconds_of_children() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def changes(lab: Lab) -> Iterator[Figure]:
    """Catch up with 3 million changes to 10 million rows, against pg_recvlogical and Debezium merely reading."""
    java = lab.services.java("DebeziumCount", debezium_jars(), ("-Xmx4g", "-XX:+UseParallelGC"))
    with contextlib.closing(_Backlog(lab, lab.pick(20, 3000, 30_000))) as backlog:
        ours, bare, debezium = lab.race(
            backlog.in_bergy,
            backlog.in_recvlogical,
            Slow(lambda: backlog.in_debezium(java)),
            runs=3,
            warm_ups=0,
            expected=[backlog.source.totals(), "", backlog.rows],
        )
    rate = backlog.rows / ours.median
    yield Figure("rows, bergy / pg_recvlogical", rate, backlog.rows / bare.median, unit="a second")
    yield Figure("rows, bergy / Debezium", rate, backlog.rows / debezium.median, unit="a second")
    allowed = max(1.25 * bare.median, debezium.median / 5)
    yield Figure("1.25 times pg_recvlogical, or a fifth of Debezium / bergy", allowed, ours, at_least=1)
    cpu = {name: 1e6 * statistics.median(runs) / backlog.rows for name, runs in backlog.cpu_seconds.items()}
    for peer in ("pg_recvlogical", "Debezium"):
        yield Figure(f"CPU a row, {peer} / bergy", cpu[peer], cpu["bergy"], unit="µs")
    allowed = max(1.25 * cpu["pg_recvlogical"], cpu["Debezium"] / 5)
    yield Figure("CPU a row, the same goal / bergy", allowed, cpu["bergy"], at_least=1, unit="µs")
    yield _memory(ours)


@dataclass(frozen=True)
class _Reading:
    """Of a running sync."""

    megabytes: float
    commits: float
    busy_seconds: float
    cpu_seconds: float

    @staticmethod
    def of(process_id: int, port: int) -> "_Reading":
        text = requests.get(f"http://127.0.0.1:{port}/metrics").text
        metrics = {
            name: float(value) for name, value in re.findall(r"^bergy_sync_(\w+)\S* (\S+)", text, re.M)
        }
        pages = int(Path(f"/proc/{process_id}/statm").read_text().split()[1])
        cpu = cpu_seconds_of(process_id)
        busy = metrics["commit_seconds_total"] + metrics["upkeep_seconds_total"]
        return _Reading(pages * resource.getpagesize() / 1e6, metrics["commits_total"], busy, cpu)


class _Reader:
    """Sees the new orders, each of which has the time at which its transaction was about to commit."""

    def __init__(self, warehouse: Path, first_new_id: int) -> None:
        self.lags: list[float] = []
        self.next_id = first_new_id
        self._catalog = bergy.load_catalog("default", warehouse=warehouse)
        self._seen: object = None

    def look(self) -> None:
        table = self._catalog.load_table("shop.orders")
        if table.metadata_location == self._seen:
            return
        self._seen = table.metadata_location
        rows = table.scan(f"id >= {self.next_id}", ("id", "placed_at")).to_arrow()
        now = time.time()
        self.lags += [now - micros / 1e6 for micros in rows["placed_at"].cast("int64").to_pylist()]
        self.next_id += rows.num_rows


def _steady_load(rows: int, transactions: int) -> str:
    """Runs in the server: 20 transactions a second, of 100 updates, 25 deletes of the oldest rows and 25 inserts."""
    picked = f"SELECT t * 25 + floor(random() * {rows})::bigint FROM generate_series(1, 100)"
    return f"""DO $$ DECLARE t bigint = 0; began timestamptz = clock_timestamp(); BEGIN
        WHILE t < {transactions} LOOP
            PERFORM pg_sleep_until(began + t * interval '50 ms');
            {changed_orders(picked)};
            DELETE FROM orders WHERE id BETWEEN t * 25 AND t * 25 + 24;
            {new_orders(f"{rows} + t * 25", 25, "clock_timestamp()")};
            COMMIT; t = t + 1;
        END LOOP; END $$"""


@contextlib.contextmanager
def _running(command: Command, log: Path) -> Iterator[subprocess.Popen[bytes]]:
    with log.open("wb") as output, subprocess.Popen(command, stdout=output, stderr=output) as process:
        try:
            yield process
        finally:
            process.terminate()


def lag(lab: Lab) -> Iterator[Figure]:
    """Follow 3,000 changes a second to a million rows for 30 minutes, with a commit every second."""
    source, warehouse = (
        OrdersSource(lab, "steady", lab.pick(20_000, 1_000_000, 1_000_000)),
        lab.home / "steady",
    )
    seconds, port = lab.pick(3, 60, 1800), free_port()
    interval = "200ms" if lab.size is Size.TINY else "1s"
    whole_process(source.sync(warehouse, "--once"))
    reader, log = _Reader(warehouse, source.rows), lab.home / "steady.log"
    readings: list[_Reading] = []
    with (
        _running(source.sync(warehouse, f"--commit-every={interval}", f"--metrics-port={port}"), log) as sync,
        _running(source.psql(_steady_load(source.rows, 20 * seconds)), lab.home / "load.log") as load,
    ):
        began = time.monotonic()
        while len(reader.lags) < 500 * seconds:
            elapsed = time.monotonic() - began
            if sync.poll() is not None or load.poll() or elapsed > 2 * seconds + 60:
                raise RuntimeError(f"the sync or the load has failed:\n{log.read_text()[-2000:]}")
            reader.look()
            if reader.lags and len(readings) < 10 * min(elapsed, seconds):
                readings.append(_Reading.of(sync.pid, port))
            time.sleep(0.025)
    require_equal(synced_totals(warehouse), source.totals())
    whole_process(source.sync(warehouse, "--drop-slot"))

    yield Figure("the limit / the lag's p99", 2, statistics.quantiles(reader.lags, n=100)[-1], at_least=1)
    yield Figure("the limit / the greatest lag", 2, max(reader.lags))
    yield from _levels(readings)
    yield _scan_against_fresh_copy(lab, warehouse)


def _levels(readings: Sequence[_Reading]) -> Iterator[Figure]:
    """A table keeps 10 minutes of snapshots, so only the first third of the run has a history that grows."""
    thirds = [readings[len(readings) * n // 3 : len(readings) * (n + 1) // 3 + 1] for n in range(3)]
    memory = [statistics.mean(reading.megabytes for reading in third) for third in thirds]

    def per_commit(total: Callable[[_Reading], float]) -> list[float]:
        ends = [(third[0], third[-1]) for third in thirds]
        return [
            max(0.001, total(last) - total(first)) / max(1, last.commits - first.commits)
            for first, last in ends
        ]

    for what, amounts, unit in (
        ("memory", memory, "MB"),
        ("time a commit, with upkeep", per_commit(lambda reading: reading.busy_seconds), "s"),
        ("CPU a commit", per_commit(lambda reading: reading.cpu_seconds), "s"),
    ):
        yield Figure(f"{what}, the first third / the last", amounts[0], amounts[2], unit=unit)
        yield Figure(
            f"{what}, the second third / the last", amounts[1], amounts[2], at_least=LEVEL, unit=unit
        )


def _scan_against_fresh_copy(lab: Lab, warehouse: Path) -> Figure:
    """Compaction comes in cycles, so it takes the slowest of several of the last 100 snapshots."""
    snapshots = bergy.load_catalog("default", warehouse=warehouse).load_table("shop.orders").snapshots()
    chosen = [each.snapshot_id for each in snapshots if each.summary and each.summary["total-records"] != "0"]
    chosen = chosen[:-100:-12]
    Bergy("--warehouse", warehouse).sql(
        "CREATE TABLE shop.fresh AS SELECT * FROM shop.orders",
        *(f"ALTER TABLE shop.orders CREATE TAG t{id} AS OF VERSION {id}" for id in chosen),
    )
    scans = [("shop.fresh", "main"), *(("shop.orders", f"t{id}") for id in chosen)]
    sides = (functools.partial(lab.drive, "scan", *scan, warehouse=warehouse) for scan in scans)
    fresh, *synced = lab.race(*sides, runs=15)
    return Figure("a scan, of a fresh copy / of the table", fresh, max(synced, key=float), at_least=1 / 1.5)
