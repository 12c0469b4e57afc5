"""A seeded workload, while the sync is killed and the broker restarted. BERGY_KAFKA_SEEDS=1-20 runs more seeds."""

import contextlib
import os
import random
import time

import pytest

from peers.bergy import Bergy
from peers.rows import in_order
from sync.postgres_source import wait_until

FIRST_SEED, LAST_SEED = map(int, os.environ.get("BERGY_KAFKA_SEEDS", "1-1").split("-"))


class Workload:
    """Knows the rows of its committed transactions. Fields are added as it goes."""

    def __init__(self, feed, seed):
        self.feed = feed
        self.random = random.Random(seed)
        self.producer = feed.transactional_producer()
        self.fields = []
        self.log = []
        self.latest = {}

    def transact(self):
        draw = self.random.randrange
        if draw(8) == 0:
            self.fields.append(f"x{len(self.fields)}")
        keys = [draw(100) for _ in range(draw(1, 60))]
        changes = [(key, None if draw(6) == 0 else self.row(key)) for key in keys]
        self.producer.begin_transaction()
        for partition in range(3):
            own = ((str(key), row) for key, row in changes if key % 3 == partition)
            self.feed.send(*own, partition=partition, producer=self.producer)
        if draw(5) == 0:
            return self.producer.abort_transaction(60)
        self.producer.commit_transaction(60)
        self.log += [row for _, row in changes if row]
        self.latest.update(changes)
        return None

    def row(self, key):
        draw = self.random.randrange
        extras = {name: draw(1000) for name in self.fields if draw(3) > 0}
        return {"id": key, "kind": f"k{draw(2 + len(self.fields) // 2)}", "v": f"v{draw(10**9)}", **extras}


def without_nulls(rows):
    return in_order({name: value for name, value in row.items() if value is not None} for row in rows)


@pytest.mark.parametrize("seed", range(FIRST_SEED, LAST_SEED + 1))
def test_tables_end_equal_under_kills_restarts_and_schema_changes(feed, seed, home, spark, pyiceberg, unique):
    chance = random.Random(seed)
    workload = Workload(feed, seed)
    shared = Bergy("--warehouse", home / "warehouse")
    # This catalog commits tables one by one.
    folder = Bergy("--catalog", f"dir:{feed.home / 'folder'}")
    syncs = [
        (shared, "--to", f"db.{unique}_log"),
        (shared, "--to", f"db.{unique}_latest", "--upsert", "--key", "id", "--missing-columns", "null"),
        (folder, "--to", "routed", "--route-by", "kind"),
    ]
    for turn in range(6):
        with contextlib.ExitStack() as running:
            for feed.bergy, *flags in syncs:
                running.enter_context(feed.running(*flags, "--commit-size", chance.choice(["2KB", "64MB"])))
            for _ in range(chance.randrange(2, 8)):
                workload.transact()
            if turn == 3:
                time.sleep(0.5)
                feed.broker.restart()
                workload.transact()
                wait_until(
                    lambda: without_nulls(pyiceberg.read(f"db.{unique}_log")) == in_order(workload.log)
                )
            time.sleep(chance.uniform(0, 0.4))
    # This waits for the markers of the last transaction.
    feed.transactional_producer()
    for feed.bergy, *flags in syncs:
        feed.sync(*flags)

    latest = [row for row in workload.latest.values() if row]
    for name, rows in ((f"db.{unique}_log", workload.log), (f"db.{unique}_latest", latest)):
        assert without_nulls(pyiceberg.read(name)) == in_order(rows)
        assert spark.read(name) == pyiceberg.read(name)
    kinds = sorted({row["kind"] for row in workload.log})
    for kind, rows in zip(kinds, folder.queries([f"FROM routed.{kind}" for kind in kinds]), strict=True):
        assert without_nulls(rows) == in_order(row for row in workload.log if row["kind"] == kind)


def test_a_log_that_was_truncated_and_has_grown_again_is_an_error(feed):
    feed.send({"id": 0})
    segment = feed.broker.home / "log" / f"{feed.topic}-0" / f"{0:020}.log"
    size = segment.stat().st_size
    zipping = feed.broker.producer({"compression.type": "zstd", "linger.ms": 100})
    feed.send(*({"id": n, "text": "a" * 200} for n in (1, 2)), producer=zipping)
    feed.sync()
    # As after a power failure, the broker has lost what it had not flushed.
    feed.broker.kill()
    os.truncate(segment, size)
    feed.broker.start()
    feed.send(*({"id": n} for n in (3, 4, 5)))
    assert "was truncated" in feed.refusal()
    feed.sync("--reset-to", "latest")
    feed.send({"id": 6})
    feed.sync()
    assert feed.ids() == [0, 1, 2, 6]
