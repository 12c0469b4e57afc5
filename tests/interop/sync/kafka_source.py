"""A topic with the warehouse that it is synced to, and a stand-in for a schema registry."""

import io
import json
import subprocess
import threading
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote

import fastavro
from confluent_kafka import IsolationLevel, TopicPartition
from confluent_kafka.admin import OffsetSpec

from peers.bergy import Bergy
from peers.kafka import KAFKA_PASSWORD
from peers.python import PyIceberg
from peers.rows import in_order
from sync.postgres_source import wait_until
from sync.synced_source import SyncedSource


def encoded(part):
    if part is None or isinstance(part, bytes):
        return part
    return (part if isinstance(part, str) else json.dumps(part)).encode()


class Feed(SyncedSource):
    """A topic of three partitions, which is synced to `db.t` unless the flags have another `--to`."""

    def __init__(self, broker, topic, home):
        self.broker = broker
        self.topic = topic
        self.home = home
        self.url = broker.url(topic)
        self.bergy = Bergy("--warehouse", home / "warehouse")
        self.bergy.sql("CREATE NAMESPACE db")
        self.pyiceberg = PyIceberg(home / "warehouse")
        broker.create_topic(topic, 3)

    def send(self, *records, partition=0, producer=None):
        """Each is a value, or a tuple of a key and a value."""
        producer = producer or self.broker.producer()
        failures = []
        for record in records:
            key, value = record if isinstance(record, tuple) else (None, record)
            producer.produce(
                self.topic, encoded(value), encoded(key), partition, lambda error, _: failures.append(error)
            )
        assert producer.flush(60) == 0
        assert not any(failures)

    def use_compacted_topic(self, **settings):
        self.topic += "-compacted"
        self.url = self.broker.url(self.topic)
        dotted = {name.replace("_", "."): value for name, value in settings.items()}
        self.broker.create_topic(self.topic, settings={"cleanup.policy": "compact", **dotted})

    def send_after_gaps(self, *records):
        """The markers of transactions leave gaps, as a compaction does."""
        producer = self.transactional_producer()
        for record in records:
            producer.begin_transaction()
            self.send(record, producer=producer)
            producer.commit_transaction()
        self.send(({"serverName": "shop"}, {"ts_ms": 1}))
        wait_until(lambda: self.end_offset("READ_COMMITTED") == self.end_offset("READ_UNCOMMITTED"))

    def end_offset(self, isolation):
        admin = self.broker.admin()
        asked = {TopicPartition(self.topic, 0): OffsetSpec.latest()}
        (answer,) = admin.list_offsets(asked, isolation_level=IsolationLevel[isolation]).values()
        return answer.result(60).offset

    def sync_both_ways(self, records, *flags):
        """A batch for each record, and then one for all. Gives the rows and the offsets that were set aside."""
        for record in records:
            self.send(record)
            self.sync(*flags, "--rejects", "db.bad")
        self.sync(*flags, "--to", "db.whole", "--rejects", "db.whole_bad")
        assert self.rows() == self.rows("whole")
        offsets = [
            sorted(int(row["position"].split()[-1]) for row in self.rows(name))
            for name in ("bad", "whole_bad")
        ]
        assert offsets[0] == offsets[1]
        return self.rows(), offsets[0]

    def transactional_producer(self, name="producer"):
        producer = self.broker.producer({"transactional.id": f"{self.topic}-{name}"})
        producer.init_transactions(60)
        return producer

    def command(self, *flags):
        return self.bergy.command("sync", self.url, *([] if "--to" in flags else ["--to", "db.t"]), *flags)

    def sync(self, *flags, fails=False):
        """Gives all that it printed."""
        command = self.command("--once", *flags)
        done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
        assert done.returncode == int(fails), done.stderr
        assert KAFKA_PASSWORD not in done.stderr
        return done.stderr

    def refusal(self, *flags):
        return self.sync(*flags, fails=True)

    def running(self, *flags, may_fail=False):
        return super().running("--commit-every", "200ms", *flags, may_fail=may_fail)

    def table(self, name="t"):
        return self.pyiceberg.catalog.load_table(f"db.{name}")

    def tables(self):
        return sorted(name for _, name in self.pyiceberg.catalog.list_tables("db"))

    def rows(self, name="t"):
        """As PyIceberg reads them."""
        return self.pyiceberg.read(f"db.{name}") if name in self.tables() else []

    def ids(self, name="t"):
        return sorted(row["id"] for row in self.rows(name))

    def wait_for_ids(self, ids):
        wait_until(lambda: self.ids() == ids, 30)

    def types(self, name="t"):
        return {field.name: str(field.field_type) for field in self.table(name).schema().fields}

    def assert_rows(self, *rows):
        assert self.rows() == in_order(rows)


class Registry(ThreadingHTTPServer):
    """The two routes of Confluent's API that a consumer needs."""

    USER_INFO = f"reader:{KAFKA_PASSWORD}"

    def __init__(self):
        super().__init__(("127.0.0.1", 0), RegistryHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.documents = {}
        self.parsed = {}
        self.named = {}
        self.outages = 0
        self.needs_user = False
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def register(self, schema, subject=None, references=(), schema_type=None):
        """Gives its id. `references` are subjects."""
        number = len(self.parsed) + 1
        self.parsed[number] = (
            None
            if schema_type
            else fastavro.parse_schema(schema, self.named if subject or references else {})
        )
        document = {"schema": json.dumps(schema)}
        if schema_type:
            document["schemaType"] = schema_type
        if references:
            document["references"] = [{"name": name, "subject": name, "version": 1} for name in references]
        self.documents[f"/schemas/ids/{number}"] = document
        if subject:
            path = f"/subjects/{quote(subject, safe='')}/versions/1"
            self.documents[path] = {**document, "subject": subject, "version": 1, "id": number}
        return number

    def encode(self, number, value):
        body = io.BytesIO()
        fastavro.schemaless_writer(body, self.parsed[number], value)
        return framed(number, body.getvalue())


def framed(number, body):
    return b"\0" + number.to_bytes(4, "big") + body


class RegistryHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        registry = self.server
        path = self.path.partition("?")[0]
        signed = self.headers["Authorization"] == "Basic " + b64encode(registry.USER_INFO.encode()).decode()
        if registry.outages > 0:
            registry.outages -= 1
            status, document = 500, {"error_code": 50001, "message": "Error in the backend datastore"}
        elif registry.needs_user and not signed:
            status, document = 401, {"error_code": 401, "message": "Unauthorized"}
        elif path in registry.documents:
            status, document = 200, registry.documents[path]
        else:
            status, document = 404, {"error_code": 40403 if path.startswith("/schemas/") else 404}
        body = json.dumps(document).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/vnd.schemaregistry.v1+json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def record(name, **fields):
    return {
        "type": "record",
        "name": name,
        "fields": [{"name": key, "type": kind} for key, kind in fields.items()],
    }
