"""`bergy sync` on a backlog in Kafka, beside Apache's own sinks."""

import contextlib
import functools
import json
import sqlite3
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import duckdb

from bench import kafka_sinks
from bench.events import event_count, events_query
from bench.lab import COMPRESSION, Lab, rows_in
from bench.measure import Figure, cpu_seconds_of, peak_megabytes_of, require_equal
from peers.bergy import properties
from peers.kafka import Broker
from peers.services import Command

PARTITIONS = 4
COLUMNS = """event_id bigint NOT NULL, ts timestamptz, user_id bigint, kind string, country string,
    url string, amount double, duration_ms int"""
CHECKSUM = "count(*), sum(hash(event_id, epoch_us(ts), user_id, kind, country, url, amount, duration_ms))"
LONGEST_SILENCE_SECONDS = 90

Sink = Callable[[Lab, Broker, str, str, int], Command]


@dataclass(frozen=True)
class Commit:
    """The totals since the process started."""

    rows: int
    seconds: float
    cpu_seconds: float


@dataclass(frozen=True)
class Drained:
    commits: Sequence[Commit]
    megabytes: float

    def steady_part(self) -> Commit:
        """Leaves out the first fifth, in which a JVM warms up, and the last commit, which waits for its timer."""
        warm = [commit for commit in self.commits[:-1] if commit.rows >= self.commits[-1].rows / 5]
        first, last = (warm[0], warm[-1]) if len(warm) > 1 else (Commit(0, 0, 0), self.commits[-1])
        return Commit(
            last.rows - first.rows, last.seconds - first.seconds, last.cpu_seconds - first.cpu_seconds
        )


def appends(lab: Lab) -> Iterator[Figure]:
    """Append 10 million JSON events from Kafka, against Apache's sink for Kafka Connect."""
    events = events_query(event_count(lab))
    sides = _race(lab, "appended", None, events, kafka_sinks.kafka_connect, [])
    yield from _figures("Kafka Connect", *sides)


def upserts(lab: Lab) -> Iterator[Figure]:
    """Upsert 5 million JSON events from Kafka, at scattered keys of 10 million, against Flink's sink."""
    keys = event_count(lab)
    # One change in 11 is to a new key.
    changes = f"""SELECT * REPLACE (duration_ms + 1 AS duration_ms) FROM ({events_query(keys * 11 // 10)})
        WHERE hash(event_id) % 11 < 5 ORDER BY hash(event_id, 1)"""
    sides = _race(
        lab, "upserted", events_query(keys), changes, kafka_sinks.flink, ["--upsert", "--key", "event_id"]
    )
    yield from _figures("Flink", *sides)


def _race(
    lab: Lab, topic: str, stored: str | None, records: str, sink: Sink, flags: Sequence[str]
) -> tuple[Drained, Drained]:
    """Both sides start from the rows of the query `stored`, and read those of `records`."""
    broker = _broker(lab)
    rows = _produce(broker, topic, records)
    interval = lab.pick(1, 2, 5)
    theirs, ours = (_create_table(lab, f"db.{topic}_by_{side}", stored) for side in ("peer", "bergy"))
    sync = lab.bergy.command(
        "sync", broker.url(topic), "--to", ours, "--commit-every", f"{interval}s", *flags
    )
    sides = (
        _drain(lab, sink(lab, broker, topic, theirs, interval), theirs, rows),
        _drain(lab, sync, ours, rows),
    )

    kept = f"UNION ALL SELECT * FROM ({stored}) ANTI JOIN ({records}) USING (event_id)" if stored else ""
    expected = rows_in(lab.sql(f"SELECT {CHECKSUM} FROM (({records}) {kept})"))
    for table in (theirs, ours):
        require_equal(rows_in(lab.sql(f"SELECT {CHECKSUM} FROM {table}")), expected)
    return sides


def _figures(peer: str, theirs: Drained, ours: Drained) -> Iterator[Figure]:
    parts = theirs.steady_part(), ours.steady_part()
    their_rate, our_rate = (part.rows / part.seconds for part in parts)
    yield Figure(f"rows a second, bergy / {peer}", our_rate, their_rate, at_least=3, unit="rows/s")
    their_cost, our_cost = (1e6 * part.cpu_seconds / part.rows for part in parts)
    yield Figure(f"CPU a row, {peer} / bergy", their_cost, our_cost, at_least=3, unit="µs")
    yield Figure(f"from start to end, {peer} / bergy", theirs.commits[-1].seconds, ours.commits[-1].seconds)
    yield Figure(f"memory, {peer} / bergy", theirs.megabytes, ours.megabytes, unit="MB")
    yield Figure("memory, the limit / bergy", 500, ours.megabytes, at_least=1, unit="MB")


@functools.cache
def _broker(lab: Lab) -> Broker:
    return Broker(lab.services, options=["-XX:+UseParallelGC"])


def _produce(broker: Broker, topic: str, query: str) -> int:
    """Writes a query's rows as JSON, keyed by their ids, and counts them."""
    broker.create_topic(topic, PARTITIONS)
    producer = broker.producer({"compression.type": "lz4", "linger.ms": 50})
    count = 0
    with duckdb.connect() as engine:
        engine.execute("SET TimeZone = 'UTC'")
        as_text = "strftime(ts, '%Y-%m-%dT%H:%M:%S.%fZ') AS ts"
        engine.execute(
            f"SELECT event_id::VARCHAR, to_json(e) FROM (SELECT * REPLACE ({as_text}) FROM ({query})) e"
        )
        while records := engine.fetchmany(50_000):
            for key, value in records:
                producer.produce(topic, value, key)
            require_equal(producer.flush(60), 0)
            count += len(records)
    return count


def _create_table(lab: Lab, table: str, rows: str | None) -> str:
    lab.sql(f"CREATE TABLE {table} ({COLUMNS}) {properties(COMPRESSION)}")
    if rows:
        lab.sql(f"ALTER TABLE {table} SET IDENTIFIER FIELDS event_id")
        lab.sql(f"INSERT INTO {table} {rows}")
    lab.end_session()
    return table


def _drain(lab: Lab, command: Command, table: str, rows: int) -> Drained:
    """Runs a sink until it has committed so many rows, and notes each commit as it appears."""
    log = lab.home / f"{table}.log"
    commits = [Commit(0, 0, 0)]
    with contextlib.closing(sqlite3.connect(lab.warehouse / "catalog.db", timeout=30)) as catalog:
        before = _rows_written(_metadata_file(catalog, table))
        start = time.perf_counter()
        with log.open("wb") as output, subprocess.Popen(command, stdout=output, stderr=output) as process:
            try:
                while commits[-1].rows < rows:
                    time.sleep(0.02)
                    seconds = time.perf_counter() - start
                    if process.poll() is not None or seconds > commits[-1].seconds + LONGEST_SILENCE_SECONDS:
                        raise RuntimeError(f"the sink of {table} has stopped:\n{log.read_text()[-3000:]}")
                    written = _rows_written(_metadata_file(catalog, table)) - before
                    if written > commits[-1].rows:
                        commits.append(Commit(written, seconds, cpu_seconds_of(process.pid)))
                return Drained(commits[1:], peak_megabytes_of(process.pid))
            finally:
                process.kill()


def _metadata_file(catalog: sqlite3.Connection, table: str) -> Path:
    query = "SELECT metadata_location FROM iceberg_tables WHERE table_namespace = ? AND table_name = ?"
    return Path(catalog.execute(query, table.split(".")).fetchall()[0][0].removeprefix("file://"))


@functools.cache
def _rows_written(metadata_file: Path) -> int:
    summaries = [
        snapshot["summary"] for snapshot in json.loads(metadata_file.read_bytes()).get("snapshots", [])
    ]
    return sum(int(each.get("added-records", 0)) for each in summaries if each["operation"] != "replace")
