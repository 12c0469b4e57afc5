"""A real Kafka broker on loopback."""

import os
import subprocess
import time
import uuid
from base64 import urlsafe_b64encode
from collections.abc import Mapping, Sequence
from pathlib import Path
from signal import SIGKILL
from typing import Any

from confluent_kafka import KafkaException, Producer
from confluent_kafka.admin import AdminClient, NewTopic

from peers.certificates import self_signed
from peers.services import QUICK_JVM, Command, Services, free_port, jdk

KAFKA_USER = "bergy"
KAFKA_PASSWORD = "not-a-real-password"
PROTOCOLS = ("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")
LOGIN_MODULES = "org.apache.kafka.common.security"


class Broker:
    """One node that is its own controller, with a listener for each of PROTOCOLS. SASL is PLAIN or SCRAM-SHA-256."""

    def __init__(
        self,
        services: Services,
        options: Sequence[str] = QUICK_JVM,
        settings: Mapping[str, str] | None = None,
    ) -> None:
        self._services = services
        self._ports = {listener: free_port() for listener in (*PROTOCOLS, "CONTROLLER")}
        self.home = services.home / f"kafka-{self._ports['PLAINTEXT']}"
        self.home.mkdir()
        self.certificate = self_signed(self.home)
        self._settings = self.home / "server.properties"
        write_properties(self._settings, {**self._default_settings(), **(settings or {})})
        jars = Path(os.environ["BERGY_KAFKA"], "*")
        self._java: Command = [
            jdk("java"),
            *options,
            "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
            "-cp",
            jars,
        ]
        self._format()
        self.start()

    def address(self, protocol: str = "PLAINTEXT") -> str:
        return f"127.0.0.1:{self._ports[protocol]}"

    def url(self, topic: str, protocol: str = "PLAINTEXT") -> str:
        return f"kafka://{self.address(protocol)}/{topic}"

    def start(self) -> None:
        command: Command = [*self._java, "kafka.Kafka", self._settings]
        self._process = self._services.start(command, self._ports["PLAINTEXT"], stop=SIGKILL)

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def restart(self) -> None:
        self.kill()
        self.start()

    def client_settings(self) -> dict[str, Any]:
        return {"bootstrap.servers": self.address(), "enable.metrics.push": False, "log_level": 2}

    def producer(self, settings: Mapping[str, Any] | None = None) -> Any:
        return Producer({**self.client_settings(), "enable.idempotence": True, **(settings or {})})

    def admin(self) -> Any:
        return AdminClient(self.client_settings())

    def create_topic(self, name: str, partitions: int = 1, settings: Mapping[str, str] | None = None) -> None:
        """Returns once each partition has its leader."""
        admin = self.admin()
        admin.create_topics([NewTopic(name, partitions, config=dict(settings or {}))])[name].result(60)
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline:
            found = admin.list_topics(name, timeout=60).topics[name].partitions.values()
            if sum(partition.leader >= 0 for partition in found) == partitions:
                return
            time.sleep(0.02)
        raise KafkaException(f"the partitions of {name} got no leader")

    def _format(self) -> None:
        # A cluster's id is a UUID in base64, and must not look like a flag.
        cluster = urlsafe_b64encode(b"\0" + uuid.uuid4().bytes[1:]).decode().rstrip("=")
        scram = f"SCRAM-SHA-256=[name={KAFKA_USER},password={KAFKA_PASSWORD}]"
        arguments: Command = [
            "format",
            "--cluster-id",
            cluster,
            "--config",
            self._settings,
            "--add-scram",
            scram,
        ]
        subprocess.run([*self._java, "kafka.tools.StorageTool", *arguments], check=True, capture_output=True)

    def _default_settings(self) -> dict[str, str]:
        plain = f'{LOGIN_MODULES}.plain.PlainLoginModule required user_{KAFKA_USER}="{KAFKA_PASSWORD}";'
        logins = {"plain": plain, "scram-sha-256": f"{LOGIN_MODULES}.scram.ScramLoginModule required;"}
        return {
            "node.id": "1",
            "process.roles": "broker,controller",
            "log.dirs": str(self.home / "log"),
            "listeners": ",".join(f"{name}://{self.address(name)}" for name in self._ports),
            "advertised.listeners": ",".join(f"{name}://{self.address(name)}" for name in PROTOCOLS),
            "controller.listener.names": "CONTROLLER",
            "controller.quorum.voters": f"1@{self.address('CONTROLLER')}",
            "listener.security.protocol.map": ",".join(
                ["CONTROLLER:PLAINTEXT", *(f"{name}:{name}" for name in PROTOCOLS)]
            ),
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": str(self.certificate),
            "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256",
            **{
                f"listener.name.{listener}.{mechanism}.sasl.jaas.config": login
                for listener in ("sasl_plaintext", "sasl_ssl")
                for mechanism, login in logins.items()
            },
            "auto.create.topics.enable": "false",
            "offsets.topic.replication.factor": "1",
            "offsets.topic.num.partitions": "1",
            "transaction.state.log.replication.factor": "1",
            "transaction.state.log.min.isr": "1",
            "transaction.state.log.num.partitions": "1",
            "group.initial.rebalance.delay.ms": "0",
            # A killed broker may register again only once its session has run out.
            "broker.session.timeout.ms": "4000",
            "broker.heartbeat.interval.ms": "500",
            "log.cleaner.dedupe.buffer.size": "4000000",
        }


def write_properties(file: Path, properties: Mapping[str, str]) -> None:
    file.write_text("".join(f"{key}={value}\n" for key, value in properties.items()))
