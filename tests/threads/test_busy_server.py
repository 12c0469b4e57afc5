"""Many clients use one server at once. Under ThreadSanitizer, a data race fails the server's exit status."""

import json
import tempfile
import unittest
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from capped_program import GIB, Program

CLIENTS = range(6)
STEPS = range(4)
TABLES = "/v1/namespaces/db/tables"
SCHEMA = {"type": "struct", "fields": [{"id": 1, "name": "id", "type": "int", "required": False}]}


def set_property(key):
    return {"requirements": [], "updates": [{"action": "set-properties", "updates": {key: "set"}}]}


class BusyServer(unittest.TestCase):
    def setUp(self):
        self.program = Program(Path(self.enterContext(tempfile.TemporaryDirectory())), memory_bytes=4 * GIB)
        self.program.sql(
            "CREATE NAMESPACE db; CREATE TABLE db.shared (id int) PARTITIONED BY (bucket(4, id));"
            "INSERT INTO db.shared FROM range(50); INSERT INTO db.shared FROM range(50, 100)"
        )
        self.credential = self.program.succeed("access", "add-client", "team").out.strip()
        self.program.succeed("access", "grant", "team", "admin", "*")
        self.server = self.enterContext(self.program.serve("--auth"))

    def sign_in(self):
        token = self.server.sign_in(self.credential)

        def ask(path, body=None, **headers):
            content = None if body is None else json.dumps(body).encode()
            status, reply = self.server.request(path, content, Authorization=token, **headers)
            assert status == 200, (path, status, reply)
            return reply

        return ask

    def in_each_client(self, work):
        with ThreadPoolExecutor(len(CLIENTS)) as pool:
            return list(pool.map(work, CLIENTS))

    def test_keeps_every_commit_while_others_read(self):
        def work(client):
            ask = self.sign_in()
            ask(TABLES, {"name": f"own{client}", "schema": SCHEMA})
            for step in STEPS:
                ask(f"{TABLES}/shared", set_property(f"key.{client}.{step}"))
                ask(f"{TABLES}/own{client}", set_property(f"key.{step}"))
                assert f"key.{client}.{step}" in ask(f"{TABLES}/shared")
                assert len(json.loads(ask(f"{TABLES}/shared/plan", {}))["file-scan-tasks"]) == 8
                for part in ("totals", "rows"):
                    ask(f"/explorer/namespaces/db/tables/shared/{part}")
                ask("/metrics")

        self.in_each_client(work)
        ask = self.sign_in()
        properties = json.loads(ask(f"{TABLES}/shared"))["metadata"]["properties"]
        assert properties.keys() >= {f"key.{client}.{step}" for client in CLIENTS for step in STEPS}
        assert len(json.loads(ask(TABLES))["identifiers"]) == len(CLIENTS) + 1

    def test_runs_a_repeated_request_once(self):
        key = str(uuid.UUID(int=1))

        def create(_):
            reply = self.sign_in()(TABLES, {"name": "once", "schema": SCHEMA}, Idempotency_Key=key)
            return json.loads(reply)["metadata"]["table-uuid"]

        assert len(set(self.in_each_client(create))) == 1
