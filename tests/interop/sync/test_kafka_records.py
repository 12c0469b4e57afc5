"""What the records of a topic become: JSON, Debezium's events and Avro."""

import contextlib
import datetime
import json
import uuid
from decimal import Decimal

import pytest

from sync.kafka_source import framed, record
from sync.postgres_source import wait_until


def test_json_is_appended_once_and_new_fields_become_columns(feed):
    feed.send(
        {"id": 1, "at": "2026-03-02T10:00:00Z"}, json.dumps({"id": 2, "place": {"zip": "007"}}, indent=2)
    )
    assert "created db.t" in feed.sync("--partition-by", "bucket(2, id)")
    feed.send({"id": 3, "price": 1, "place": {"city": "Oslo"}}, {"id": 4, "price": 1.5}, ("k", None))
    output = feed.sync()
    assert "added columns to db.t (price double)" in output
    assert "partition 0, offset 4 is a tombstone" in output
    feed.sync()
    assert len(feed.table().snapshots()) == 2
    assert feed.types()["at"] == "timestamptz"
    assert sorted((row["id"], row["place"]) for row in feed.rows()) == [
        (1, None),
        (2, {"zip": "007", "city": None}),
        (3, {"zip": None, "city": "Oslo"}),
        (4, None),
    ]
    assert "is not partitioned in that way" in feed.refusal("--partition-by", "id")


def test_a_bad_record_stops_the_sync_or_is_set_aside(feed):
    feed.bergy.sql("CREATE TABLE db.t (id int NOT NULL)")
    bad = [
        '{"id": 1}\n{"id": 2}',
        "",
        " ",
        "null",
        '[{"id": 3}]',
        '{"id": "x"}',
        "{}",
        b'{"id": "\xff"}',
        '{"id"',
    ]
    feed.send({"id": 0}, *bad, framed(1, b""), {"id": 9}, partition=1)
    message = feed.refusal()
    assert f"topic {feed.topic}, partition 1, offset 1" in message
    assert "more text after the value" in message
    assert feed.ids() == []
    for _ in range(2):
        feed.sync("--rejects", "db.bad")
    assert feed.ids() == [0, 9]
    causes = {int(row["position"].split()[-1]): row["cause"] for row in feed.rows("bad")}
    assert sorted(causes) == list(range(1, 11))
    assert causes[6] == "column id: 'x' is not a valid int"
    assert "--schema-registry" in causes[10]


def test_upserts_take_keys_from_the_value_or_the_key_and_tombstones_delete(feed):
    feed.send(*(({"id": n}, {"v": "old"}) for n in range(1, 7)))
    feed.sync("--upsert")
    assert feed.table().schema().identifier_field_names() == {"id"}
    wrapped = {
        "schema": {"type": "struct", "fields": [{"field": "id", "type": "int64"}]},
        "payload": {"id": 4},
    }
    feed.send(
        {"id": 1, "v": "new"}, ("2", None), ('"3"', None), (wrapped, None), ("5", None), ("5", {"v": "back"})
    )
    feed.send((None, None), ("x", None), ({"other": 6}, None), (b"\0\0\0\6", None))
    feed.sync("--upsert", "--rejects", "db.bad")
    feed.assert_rows({"id": 1, "v": "new"}, {"id": 5, "v": "back"}, {"id": 6, "v": "old"})
    assert len(feed.rows("bad")) == 4


def test_a_column_that_is_added_within_a_batch_keeps_its_gaps_and_nulls(feed):
    feed.bergy.sql("CREATE TABLE db.t (id bigint, v bigint)")
    filler = [{"id": 100 + n % 2, "v": n} for n in range(9000)]
    changes = [{"id": 1, "v": 1, "x": 5}, {"id": 2, "v": 2, "x": 6}]
    feed.send(*filler, *changes, *filler, {"id": 1, "x": None}, {"id": 2, "v": 3})
    assert "--missing-columns" in feed.refusal("--upsert", "--key", "id")
    feed.sync("--upsert", "--key", "id", "--missing-columns", "keep")
    last = [{**row, "x": None} for row in filler[-2:]]
    feed.assert_rows({"id": 1, "v": 1, "x": None}, {"id": 2, "v": 3, "x": 6}, *last)


def test_an_order_decides_between_partitions(feed):
    feed.send({"id": 1, "version": 2})
    feed.sync("--upsert", "--key", "id", "--order-by", "version")
    feed.send({"id": 1, "version": 1}, {"id": 1}, ("1", None), partition=1)
    feed.sync("--upsert", "--order-by", "version", "--rejects", "db.bad")
    feed.assert_rows({"id": 1, "version": 2})
    assert len(feed.rows("bad")) == 2


def test_the_parts_of_a_record_can_be_columns(feed):
    producer = feed.broker.producer()
    producer.produce(feed.topic, b'{"id": 1}', b"a", 2, timestamp=1_700_000_000_123)
    feed.send(("b", {"id": 2}), ("b", None), partition=2, producer=producer)
    feed.sync("--record-columns", "topic,partition,offset,timestamp,key=name", "--upsert", "--key", "name")
    (row,) = feed.rows()
    assert row.pop("kafka_timestamp").startswith("2023-11-14T22:13:20.123")
    assert row == {"id": 1, "kafka_topic": feed.topic, "kafka_partition": 2, "kafka_offset": 0, "name": "a"}


def event(operation, lsn, row, table="orders"):
    source = {
        "connector": "postgresql",
        "db": "shop",
        "schema": "public",
        "table": table,
        "lsn": lsn,
        "ts_ms": 1,
    }
    sides = {"before": row, "after": None} if operation == "d" else {"before": None, "after": row}
    return {**sides, "source": source, "op": operation}


def test_debeziums_events_with_and_without_their_envelope(feed):
    columns = [
        {"field": "id", "type": "int32"},
        {"field": "day", "type": "int32", "name": "io.debezium.time.Date"},
    ]
    sides = [{"field": side, "type": "struct", "fields": columns} for side in ("before", "after")]
    schema = {"type": "struct", "fields": sides}
    feed.send(
        *(({"id": n}, {"schema": schema, "payload": event("c", n, {"id": n, "day": 1})}) for n in (1, 2, 3))
    )
    feed.send({"ts_ms": 5}, ({"id": 2}, event("d", 4, {"id": 2})))
    feed.sync("--upsert")
    assert feed.types() == {"id": "int", "day": "date"}
    feed.send(({"id": 2}, None))
    feed.sync("--upsert")
    # The connector repeats events after it has restarted.
    feed.send(event("u", 5, {"id": 3, "day": 2}), event("c", 2, {"id": 2, "day": 1}))
    feed.sync("--upsert")
    feed.assert_rows({"id": 1, "day": "1970-01-02"}, {"id": 3, "day": "1970-01-03"})


UNCHANGED = "__debezium_unavailable_value"


def keyed(operation, lsn, row, table="orders"):
    return {"id": row["id"]}, event(operation, lsn, row, table)


def test_a_tombstone_deletes_where_its_delete_event_is_gone(feed):
    feed.use_compacted_topic()
    routed = ("--to", "db", "--route-by", "source.table", "--upsert")
    chosen = ("--to", "db.chosen", "--source-table", "orders", "--upsert")
    feed.send(*(keyed("c", n, {"id": n}) for n in (1, 2, 3)))
    for flags in (["--upsert"], routed, chosen):
        feed.sync(*flags)
    feed.send_after_gaps(keyed("u", 4, {"id": 3}))
    # A run that ends between the gap and the tombstones.
    feed.send(*[keyed("u", 5, {"id": 3})] * 1100, ("9", "junk"))
    feed.send(({"id": 1}, None), ({"id": 2}, None), keyed("c", 9, {"id": 2}))
    feed.refusal("--upsert", "--commit-size", "1kB")
    assert len(feed.table().snapshots()) > 1
    feed.sync("--upsert", "--rejects", "db.bad")
    assert feed.ids() == [2, 3]
    for flags in (routed, chosen):
        feed.sync(*flags, "--rejects", "db.bad")
    assert sum("does not say which table" in row["cause"] for row in feed.rows("bad")) == 4


@pytest.mark.parametrize("settings", [None, {}, {"min_compaction_lag_ms": "3600000"}])
def test_an_unchanged_value_is_not_kept_where_a_compaction_may_have_hidden_it(feed, settings):
    if settings is not None:
        feed.use_compacted_topic(**settings)
    feed.send(keyed("c", 1, {"id": 1, "v": "old"}))
    feed.sync("--upsert")
    feed.send_after_gaps(keyed("c", 2, {"id": 2, "v": "x"}))
    feed.send(keyed("u", 3, {"id": 2, "v": "y"}), *(keyed("u", 4, {"id": n, "v": UNCHANGED}) for n in (2, 1)))
    flags = ["--upsert", "--rejects", "db.bad"]
    if settings == {}:
        assert "offset 6: the event leaves out 'v'" in feed.refusal(*flags)
        flags += ["--missing-columns", "null"]
    feed.sync(*flags)
    feed.assert_rows({"id": 1, "v": None if settings == {} else "old"}, {"id": 2, "v": "y"})


def test_nor_is_a_value_that_a_plain_record_lacks(feed):
    feed.use_compacted_topic()
    feed.send_after_gaps(("1", {"id": 1, "a": 1, "b": 1}))
    feed.send(("1", {"id": 1, "a": 2}))
    assert "compaction may have removed" in feed.refusal(
        "--upsert", "--key", "id", "--missing-columns", "keep"
    )


def test_a_topic_that_was_compacted_while_the_sync_was_stopped(feed):
    feed.use_compacted_topic(segment_ms="1", min_cleanable_dirty_ratio="0")
    feed.send(*(({"id": n}, event("c", n, {"id": n, "v": 0})) for n in (1, 2)))
    feed.sync("--upsert")
    feed.send(({"id": 1}, event("d", 4242, {"id": 1})), ({"id": 1}, None))

    def is_delete_event_gone():
        feed.send(({"id": 2}, event("u", 5000, {"id": 2, "v": 1})))
        with contextlib.suppress(FileNotFoundError):
            segments = (feed.broker.home / "log" / f"{feed.topic}-0").glob("*.log")
            return not any(b'"lsn": 4242' in segment.read_bytes() for segment in segments)

    wait_until(is_delete_event_gone)
    feed.sync("--upsert")
    feed.assert_rows({"id": 2, "v": 1})


def test_events_are_routed_by_their_source_table(feed):
    feed.send(({"id": 1}, event("c", 1, {"id": 1})), ({"sku": "a"}, event("c", 2, {"sku": "a"}, "Items")))
    feed.send({"ts_ms": 1}, ({"id": 1}, event("d", 3, {"id": 1})), ({"id": 1}, None))
    feed.sync("--to", "db", "--route-by", "source.table", "--upsert")
    assert (feed.rows("orders"), feed.rows("items")) == ([], [{"sku": "a"}])


def test_avro_keeps_its_types_and_follows_its_schemas(feed, registry):
    def logical(kind, name, **more):
        return {"type": kind, "logicalType": name, **more}

    registry.register(record("home.Address", city="string"), subject="home/address")
    registry.register(record("work.Address", floor="int"), subject="work")
    first = record(
        "Order",
        id="int",
        total=logical("bytes", "decimal", precision=9, scale=2),
        at=logical("long", "timestamp-millis"),
        day=logical("int", "date"),
        token=logical("string", "uuid"),
        state={"type": "enum", "name": "State", "symbols": ["NEW", "PAID"]},
        tags={"type": "array", "items": "string"},
        scores={"type": "map", "values": "double"},
        blob="bytes",
        either=["null", "long", "string"],
        home=["null", "home.Address"],
        work="work.Address",
    )
    row = {
        "id": 1,
        "total": Decimal("-12.50"),
        "at": datetime.datetime(2026, 3, 2, 10, 0, 0, 5000, tzinfo=datetime.UTC),
        "day": datetime.date(1969, 12, 31),
        "token": uuid.UUID(int=7),
        "state": "PAID",
        "tags": ["", " a"],
        "scores": {"x": 0.1},
        "blob": b"\0\xff",
        "either": 5,
        "home": {"city": "Oslo"},
        "work": {"floor": 3},
    }
    feed.send(registry.encode(registry.register(first, references=["home/address", "work"]), row))
    flags = ("--schema-registry", registry.url)
    feed.sync(*flags)
    assert feed.table().scan().to_arrow().to_pylist() == [{**row, "scores": [("x", 0.1)], "either": "5"}]

    second = registry.register(record("Order", id="long", note=["null", "string"]))
    good = registry.encode(second, {"id": 2, "note": None})
    as_json = framed(registry.register({}, schema_type="JSON"), b'{"id": 3}')
    protobuf = framed(registry.register("", schema_type="PROTOBUF"), b"\0")
    feed.send(good, as_json)
    feed.sync(*flags)
    assert (feed.types()["id"], feed.types()["note"]) == ("long", "string")
    feed.send(good[:-1], good + b"\0", framed(99, b""), protobuf)
    feed.sync(*flags, "--rejects", "db.bad")
    assert feed.ids() == [1, 2, 3]
    assert len(feed.rows("bad")) == 4


def test_debeziums_events_in_avro(feed, registry):
    def named(kind, name):
        return ["null", {"type": kind, "connect.name": f"io.debezium.{name}"}]

    decimal = {
        **record("Scaled", scale="int", value="bytes"),
        "connect.name": "io.debezium.data.VariableScaleDecimal",
    }
    value = record(
        "shop.Value",
        id="int",
        at=named("long", "time.Timestamp"),
        n=["null", decimal],
        body=["null", "string"],
    )
    source = record(
        "Source",
        connector="string",
        db="string",
        schema="string",
        table="string",
        lsn=["null", "long"],
        ts_ms="long",
    )
    envelope = registry.register(
        record("shop.Envelope", before=["null", value], after=["null", "Value"], source=source, op="string")
    )
    key = registry.register(record("shop.Key", id="int"))

    def change(operation, lsn, number, body):
        row = {"id": number, "at": 1500, "n": {"scale": 1, "value": b"\x7b"}, "body": body}
        return registry.encode(key, {"id": number}), registry.encode(envelope, event(operation, lsn, row))

    feed.send(change("c", 1, 1, "large"), change("c", 2, 2, "x"))
    feed.sync("--upsert", "--schema-registry", registry.url)
    deleted = change("d", 4, 2, None)
    feed.send(change("u", 3, 1, "__debezium_unavailable_value"), deleted, (deleted[0], None))
    feed.sync("--upsert", "--schema-registry", registry.url)
    at = datetime.datetime.fromisoformat("1970-01-01T00:00:01.500")
    assert feed.table().scan().to_arrow().to_pylist() == [{"id": 1, "at": at, "n": "12.3", "body": "large"}]


def test_a_registry_that_denies_or_fails_rejects_no_record(feed, registry):
    feed.send(registry.encode(registry.register(record("R", id="int")), {"id": 1}))
    flags = ("--rejects", "db.bad", "--schema-registry")
    assert "answers 404" in feed.refusal(*flags, registry.url + "/wrong")
    registry.needs_user = True
    assert "denies access" in feed.refusal(*flags, registry.url)
    (feed.home / "secrets").write_text(f"basic.auth.user.info={registry.USER_INFO}\n")
    registry.outages = 1
    assert "starts again" in feed.sync(*flags, registry.url, "--kafka-file", feed.home / "secrets")
    assert (feed.tables(), feed.ids()) == (["t"], [1])


def test_a_routing_field_is_only_ever_a_tables_name(feed):
    kinds = ["Order.Created", 7, "../../x", "a/b", "`a`", "", "é", None, "bad", "x" * 101]
    feed.send(*({"id": n, "kind": kind} for n, kind in enumerate(kinds)))
    feed.sync("--to", "db", "--route-by", "kind", "--rejects", "db.bad")
    assert feed.tables() == ["7", "bad", "order_created"]
    assert len(feed.rows("bad")) == 8
    feed.send(*({"id": n, "kind": f"k{n}"} for n in range(255)))
    assert "at most 256 tables" in feed.refusal("--to", "db", "--route-by", "kind")
