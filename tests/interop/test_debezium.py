"""The events of Debezium's own connector, however they are cut into batches, give a table equal to the source."""

import contextlib
import itertools
import json
import os
import random
from typing import NamedTuple

import pytest

from peers.bergy import BergyError
from peers.debezium import Debezium
from peers.rows import in_order
from shop import UNMARKED_ARRAYS, Shop

SEED = int(os.environ.get("BERGY_DEBEZIUM_SEED", "1"))
STEPS = int(os.environ.get("BERGY_DEBEZIUM_STEPS", "400"))
UPSERT = "--upsert", "--key=id", "--source-table=public.items", "--missing-columns=keep"
PLACEHOLDER = "__debezium_unavailable_value"


class Capture(NamedTuple):
    messages: list[str]
    source_rows: list

    def events(self):
        """Those of `items`, each with the number of its message."""
        for number, message in enumerate(self.messages):
            event = (json.loads(message) or {}).get("payload") or {}
            if "op" in event and event["source"]["table"] == "items":
                yield number, event


def straddle_the_snapshot(shop, debezium):
    """A new slot waits for the open transactions twice. One that begins in the second wait misses the snapshot."""
    keys = [key for (key,) in shop.query("SELECT id FROM items ORDER BY id")]
    for session in range(2):
        waits = (
            f"SELECT 1 FROM pg_locks WHERE NOT granted AND transactionid = '{shop.transaction_of(session)}'"
        )
        debezium.wait_until(lambda waits=waits: shop.query(waits))
        shop.update(session + 1, keys[session + 1])
        shop.end(session)
    debezium.wait_until(lambda: debezium.has_sent('"snapshot":"last"'))
    shop.end(2)


@pytest.fixture(scope="module")
def capture(services, tmp_path_factory):
    database = services.new_postgres_database()
    with contextlib.closing(Shop(database, SEED)) as shop:
        for _ in range(30):
            shop.change(0)
        shop.end(0)
        shop.update(0, shop.query("SELECT min(id) FROM items")[0][0])
        with contextlib.closing(
            Debezium(services, database, tmp_path_factory.mktemp("debezium"))
        ) as debezium:
            straddle_the_snapshot(shop, debezium)
            for _ in range(STEPS):
                shop.step()
            for session in range(Shop.SESSIONS):
                shop.end(session)
            shop.query("INSERT INTO notes VALUES (-1, 'the end')")
            debezium.wait_until(lambda: debezium.has_sent("the end"))
            messages = debezium.messages()
        shop.query("SELECT pg_terminate_backend(active_pid, 10000) FROM pg_replication_slots")
        shop.query("SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots")
        return Capture(messages, shop.items())


def second_halves(capture):
    """The messages that create the new key of a row whose large values they leave out."""
    return [number for number, event in capture.events() if event["op"] == "c" and PLACEHOLDER in str(event)]


def by_cell(rows):
    """So that a failure names the key and the column."""
    assert len({row["id"] for row in rows}) == len(rows)
    return {(row["id"], name): value for row in rows for name, value in row.items()}


def load(bergy, table, messages, *flags):
    bergy.run("load", table, "-", *UPSERT, *flags, stdin="\n".join(messages))


def test_the_workload_has_the_hard_cases(capture):
    events = [event for _, event in capture.events()]
    snapshot = events[0]["source"]["lsn"]
    streamed = [event["source"]["lsn"] for event in events if event["op"] != "r"]
    assert events[0]["op"] == "r"
    assert streamed[0] < snapshot
    assert streamed != sorted(streamed)
    assert second_halves(capture)
    assert any(event["op"] == "d" and event["before"]["name"] == "" for event in events)
    for text in ('"status":"BEGIN"', '"op":"m"', '"table":"notes"', "Heartbeat"):
        assert any(text in message for message in capture.messages), text
    assert "null" in capture.messages


def test_one_batch_gives_the_source(bergy, table, capture):
    load(bergy, table, capture.messages)
    assert by_cell(bergy.read(table)) == by_cell(capture.source_rows)

    history = bergy.query(f"FROM {table}.snapshots")
    load(bergy, table, capture.messages)
    assert bergy.query(f"FROM {table}.snapshots") == history


def test_a_sync_from_kafka_gives_the_source(bergy, table, capture, broker, unique):
    broker.create_topic(unique)
    producer = broker.producer()
    sync = ("sync", broker.url(unique), "--to", table, "--once", *UPSERT)
    for part in itertools.batched(capture.messages, len(capture.messages) // 4, strict=False):
        for message in part:
            producer.produce(unique, None if message == "null" else message)
        assert producer.flush(60) == 0
        bergy.run(*sync)
    assert by_cell(bergy.read(table)) == by_cell(capture.source_rows)


def test_default_settings_give_the_source_or_say_what_is_unclear(bergy, table, capture):
    def load_with(*flags):
        bergy.run("load", table, "-", "--upsert", "--key=id", *flags, stdin="\n".join(capture.messages))

    with pytest.raises(BergyError, match="several tables"):
        load_with()
    with pytest.raises(BergyError, match="Debezium also sends NULL if the value is unchanged"):
        load_with("--source-table=items")
    load_with("--source-table=items", f"--ignore={','.join(UNMARKED_ARRAYS)}")
    assert bergy.read(table) == in_order(
        {name: value for name, value in row.items() if name not in UNMARKED_ARRAYS}
        for row in capture.source_rows
    )


def test_the_order_within_a_batch_does_not_matter(bergy, table, capture):
    snapshot_ends = max(number for number, event in capture.events() if event["op"] == "r") + 1
    streamed = capture.messages[snapshot_ends:]
    random.Random(SEED).shuffle(streamed)
    load(bergy, table, capture.messages[:snapshot_ends] + streamed)
    assert by_cell(bergy.read(table)) == by_cell(capture.source_rows)


@pytest.mark.parametrize(
    "flags",
    [
        (),
        ("--property=format-version=3", "--property=write.merge.mode=merge-on-read"),
        ("--equality-deletes", "--partition-by=is_open"),
    ],
    ids=["copy-on-write", "deletion-vectors", "equality-deletes"],
)
def test_batches_of_any_size_with_repeats_give_the_source(bergy, table, capture, flags):
    rng = random.Random(f"{SEED} {flags}")
    first_row, _ = next(capture.events())
    halves = second_halves(capture)
    cuts = {0, len(capture.messages), *rng.sample(halves, (len(halves) + 1) // 2)}
    cut = first_row + 1
    while cut < len(capture.messages):
        cuts.add(cut)
        cut += rng.choice([1, 1, 2, 5, 20, 80])
    for start, end in itertools.pairwise(sorted(cuts)):
        load(bergy, table, capture.messages[start:end], *flags)
        if rng.random() < 0.3:
            # As after a restart from an earlier offset, which need not be where a batch began.
            again = rng.randrange(end)
            load(bergy, table, capture.messages[again : min(again + rng.choice([1, 10, 100]), end)], *flags)
    assert by_cell(bergy.read(table)) == by_cell(capture.source_rows)
