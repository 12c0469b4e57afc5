"""Where a sync from Kafka starts and goes on, and how it connects."""

import datetime
import signal

import pytest
from confluent_kafka import ConsumerGroupTopicPartitions, TopicPartition
from confluent_kafka.admin import NewPartitions

from peers.kafka import KAFKA_PASSWORD, KAFKA_USER
from sync.postgres_source import wait_until


def numbered(*ids):
    return ({"id": n} for n in ids)


def test_only_committed_transactions_are_read_and_once_ends(feed):
    producer = feed.transactional_producer()
    for number, end in enumerate([producer.commit_transaction, producer.abort_transaction]):
        producer.begin_transaction()
        feed.send({"id": number}, producer=producer)
        end()
    producer.begin_transaction()
    feed.send({"id": 2}, producer=producer)
    feed.send({"id": 3})
    feed.sync()
    assert feed.ids() == [0]
    producer.commit_transaction()
    wait_until(lambda: feed.sync() and feed.ids() == [0, 2, 3])

    admin = feed.broker.admin()
    (asked,) = admin.list_consumer_group_offsets(
        [ConsumerGroupTopicPartitions("bergy.db.t.default")]
    ).values()
    own = [one for one in asked.result(60).topic_partitions if one.topic == feed.topic]
    assert {one.partition: one.offset for one in own} == {0: 7, 1: 0, 2: 0}


def test_a_running_sync_takes_new_partitions_and_others_columns_and_stops_cleanly(feed):
    feed.send({"id": 1, "a": 1})
    with feed.running() as process:
        feed.wait_for_ids([1])
        feed.bergy.sql("ALTER TABLE db.t DROP COLUMN a")
        admin = feed.broker.admin()
        admin.create_partitions([NewPartitions(feed.topic, 4)])[feed.topic].result(60)
        wait_until(lambda: len(admin.list_topics(feed.topic, 60).topics[feed.topic].partitions) == 4)
        feed.send({"id": 2, "a": "text"}, partition=3)
        feed.wait_for_ids([1, 2])
        feed.send({"id": 3, "a": 3})
        feed.wait_for_ids([1, 2, 3])
        process.send_signal(signal.SIGTERM)
        assert process.wait(30) == 0
    assert "stopped: " in feed.output()


def test_a_first_run_starts_where_it_is_told(feed):
    now = datetime.datetime.now(datetime.UTC)
    producer = feed.broker.producer()
    producer.produce(feed.topic, b'{"id": 1}', None, 0, timestamp=int(now.timestamp() * 1000) - 60_000)
    feed.send({"id": 2}, producer=producer)
    feed.sync("--start-from", (now - datetime.timedelta(seconds=30)).isoformat())
    assert "Create the table first" in feed.refusal("--to", "db.late", "--start-from", "latest")
    feed.bergy.sql("CREATE TABLE db.late (id bigint)")
    routed = ("--to", "db", "--route-by", "id", "--name", "routed")
    advised = feed.refusal(*routed, "--start-from", "latest").split()[-1]
    feed.sync(*routed, "--start-from", advised)
    feed.sync("--to", "db.late", "--start-from", "latest")
    feed.send({"id": 3})
    feed.sync("--to", "db.late", "--start-from", "latest")
    assert (feed.ids(), feed.ids("late")) == ([2], [3])


def test_dropped_offsets_are_an_error_with_a_way_on(feed):
    feed.send({"id": 0})
    feed.sync()
    feed.send(*numbered(1, 2, 3))
    admin = feed.broker.admin()
    (deleting,) = admin.delete_records([TopicPartition(feed.topic, 0, 3)]).values()
    deleting.result(60)
    assert "offsets 1 to 2 of partition 0" in feed.refusal()
    assert "warning" in feed.sync("--reset-to", "earliest")
    feed.sync()
    assert feed.ids() == [0, 3]


def test_another_topic_is_an_error_even_under_the_same_name(feed):
    feed.send({"id": 0})
    feed.sync()
    admin = feed.broker.admin()
    with feed.running(may_fail=True) as process:
        feed.send({"id": 1})
        feed.wait_for_ids([0, 1])
        admin.delete_topics([feed.topic])[feed.topic].result(60)
        feed.broker.create_topic(feed.topic, 3)
        feed.send(*numbered(2, 3, 4))
        assert process.wait(60) == 1
    assert "was deleted and made again" in feed.output().splitlines()[-1]
    assert feed.ids() == [0, 1]
    feed.sync("--reset-to", "earliest")
    feed.sync()
    assert feed.ids() == [0, 1, 2, 3, 4]

    feed.url += "-2"
    assert "has no topic" in feed.refusal()
    feed.broker.create_topic(feed.topic + "-2")
    assert "--name" in feed.refusal()


def test_a_routed_table_that_is_rolled_back_or_dropped_gets_its_records_again(feed):
    flags = ("--to", "db", "--route-by", "kind")
    for number, kinds in enumerate(["abc", "ab", "b"]):
        feed.send(*({"id": number, "kind": kind} for kind in kinds))
        feed.sync(*flags)
    first = feed.table("a").history()[0].snapshot_id
    feed.table("a").manage_snapshots().rollback_to_snapshot(first).commit()
    feed.bergy.sql("DROP TABLE db.c")
    feed.sync(*flags)
    assert [feed.ids(kind) for kind in "abc"] == [[0, 1], [0, 1, 2], [0]]


@pytest.mark.parametrize(("mark", "of_b"), [("earliest", [0, 1, 2]), ("latest", [0])])
def test_a_reset_moves_only_the_tables_that_have_lost_records(feed, mark, of_b):
    flags = ("--to", "db", "--route-by", "kind")
    for number, kinds in enumerate(["cab", "ab", "ab"]):
        feed.send(*({"id": number, "kind": kind} for kind in kinds))
        feed.sync(*flags)
    feed.table("b").manage_snapshots().rollback_to_snapshot(feed.table("b").history()[0].snapshot_id).commit()
    admin = feed.broker.admin()
    (deleting,) = admin.delete_records([TopicPartition(feed.topic, 0, 4)]).values()
    deleting.result(60)
    feed.send({"id": 9, "kind": "a"}, {"id": 9, "kind": "c"})
    feed.sync(*flags, "--reset-to", mark)
    feed.sync(*flags)
    assert [feed.ids(kind) for kind in "abc"] == [[0, 1, 2, 9], of_b, [0, 9]]


def test_a_replaced_table_stops_it_and_a_rollback_to_before_it_does_not(feed):
    feed.bergy.sql("CREATE TABLE db.t AS SELECT 0::bigint AS id")
    feed.send({"id": 1})
    feed.sync()
    feed.table().manage_snapshots().rollback_to_snapshot(feed.table().history()[0].snapshot_id).commit()
    feed.sync()
    feed.bergy.sql("CREATE OR REPLACE TABLE db.t AS FROM db.t")
    statement = feed.refusal().partition("run: ")[2]
    assert feed.ids() == [0, 1]
    feed.bergy.sql(statement)
    feed.sync("--start-from", "latest")
    feed.send({"id": 2})
    feed.sync()
    assert feed.ids() == [0, 1, 2]


def test_no_error_quotes_the_file_of_settings(feed):
    file = feed.home / "client.properties"
    for text in (
        "sasl.password c2VjcmV0==",
        "ssl.key.pem=-----BEGIN\\\nc2VjcmV0==",
        "fetch.max.bytes=c2VjcmV0",
        "basic.auth.c2VjcmV0=",
    ):
        file.write_text("# Ours.\n" + text)
        message = feed.refusal("--kafka-file", file)
        assert f"line {text.count(chr(10)) + 2}:" in message
        assert "c2VjcmV0" not in message
    file.write_text("sasl.password: c2VjcmV0==")
    assert "c2VjcmV0" not in feed.sync("--kafka-file", file)


def test_a_batch_that_reached_only_some_tables_is_completed(feed):
    flags = ("--to", "db", "--route-by", "kind")
    for number, kinds in enumerate(["ab", "abc"]):
        feed.send(*({"id": number, "kind": kind} for kind in kinds))
        feed.sync(*flags)
    # As a crash leaves them on a catalog that commits tables one by one.
    feed.table("b").manage_snapshots().rollback_to_snapshot(feed.table("b").history()[0].snapshot_id).commit()
    feed.bergy.sql("DROP TABLE db.c")
    feed.sync(*flags)
    assert [feed.ids(kind) for kind in "abc"] == [[0, 1], [0, 1], [1]]


@pytest.mark.parametrize(
    ("protocol", "mechanism"), [("SSL", None), ("SASL_PLAINTEXT", "PLAIN"), ("SASL_SSL", "SCRAM-SHA-256")]
)
def test_sasl_and_tls(feed, protocol, mechanism):
    feed.send({"id": 1})
    feed.url = feed.broker.url(feed.topic, protocol)
    file = feed.home / "client.properties"
    user = f"sasl.mechanism={mechanism}\nsasl.username={KAFKA_USER}\nsasl.password = {KAFKA_PASSWORD}\n"
    file.write_text(f"# Ours.\nsecurity.protocol={protocol}\n{user if mechanism else ''}")
    flags = ["--kafka-file", file]
    if protocol.endswith("SSL"):
        assert "certificate verify failed" in feed.refusal(*flags)
        flags += ["--kafka", f"ssl.ca.location={feed.broker.certificate}"]
    if mechanism:
        assert "Authentication failed" in feed.refusal(*flags, "--kafka", f"sasl.password={KAFKA_PASSWORD}!")
    feed.sync(*flags)
    assert feed.ids() == [1]


def test_what_cannot_work_is_refused(feed):
    for flags, words in {
        "--kafka isolation.level=read_uncommitted": "exactly once",
        "--kafka topic.auto.offset.reset=latest": "--reset-to",
        "--kafka fetch.sped=1": "there is no Kafka setting fetch.sped",
        "--kafka fetch.max.bytes=much": "fetch.max.bytes is wrong",
        "--kafka security.protocol=sasl_ssl": "Kerberos",
        "--kafka sasl.username=app": "need security.protocol",
        "--kafka-file absent.properties": "absent.properties",
        "--start-from yesterday": "earliest, latest, or a time",
        "--record-columns headers": "--record-columns takes",
        "--delimiter ;": "is for files",
        "--format avro": "--schema-registry",
        "--format debezium": "--upsert",
        "--tables a": "only for a postgresql:// source",
    }.items():
        assert words in feed.refusal(*flags.split())
    assert feed.tables() == []
