"""Debezium's own connector, reading a PostgreSQL database."""

import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlsplit

from peers.services import QUICK_JVM, Services


def debezium_jars() -> list[Path]:
    return sorted(Path(os.environ["BERGY_DEBEZIUM"]).glob("*.jar"))


def connector_properties(database: str) -> dict[str, object]:
    address = urlsplit(database)
    return {
        "name": "shop",
        "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
        "offset.storage": "org.apache.kafka.connect.storage.MemoryOffsetBackingStore",
        "topic.prefix": "shop",
        "plugin.name": "pgoutput",
        "slot.name": address.path[1:],
        "database.hostname": address.hostname,
        "database.port": address.port,
        "database.user": address.username,
        "database.password": address.password,
        "database.dbname": address.path[1:],
        "poll.interval.ms": 20,
    }


class Debezium:
    """Takes a snapshot and then follows the log, with the connector's default encodings."""

    def __init__(self, services: Services, database: str, folder: Path) -> None:
        properties = connector_properties(database) | {
            # For messages that carry no row.
            "provide.transaction.metadata": "true",
            "heartbeat.interval.ms": 200,
        }
        self._file = folder / "captured.jsonl"
        self._file.touch()
        pairs = (f"{key}={value}" for key, value in properties.items())
        command = [*services.java("DebeziumCapture", debezium_jars(), QUICK_JVM), self._file, *pairs]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE)

    def messages(self) -> list[str]:
        """Those so far, a line each."""
        return self._file.read_bytes().rpartition(b"\n")[0].decode().split("\n")

    def has_sent(self, text: str) -> bool:
        return text.encode() in self._file.read_bytes().rpartition(b"\n")[0]

    def wait_until(self, is_reached: Callable[[], bool]) -> None:
        deadline = time.monotonic() + 600
        while not is_reached():
            if self._process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError("Debezium has stopped")
            time.sleep(0.1)

    def close(self) -> None:
        self._process.communicate()
