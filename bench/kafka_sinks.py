"""The commands that run Apache Iceberg's sinks for Kafka Connect and Flink, each in one JVM on loopback."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from bench.lab import Lab
from peers.kafka import Broker, write_properties
from peers.services import Command, class_path, free_port, jdk
from peers.spark import iceberg_jars

CORES = len(os.sched_getaffinity(0))
FLINK_COLUMNS = """event_id BIGINT NOT NULL, ts TIMESTAMP_LTZ(6), user_id BIGINT, kind STRING, country STRING,
    url STRING, amount DOUBLE, duration_ms INT"""


def kafka_connect(lab: Lab, broker: Broker, topic: str, table: str, commit_seconds: int) -> Command:
    """Appends a topic of JSON records to a table."""
    control_topic = f"{table}.control"
    broker.create_topic(control_topic)
    worker = {
        "bootstrap.servers": broker.address(),
        "listeners": f"http://127.0.0.1:{free_port()}",
        "key.converter": "org.apache.kafka.connect.converters.ByteArrayConverter",
        "value.converter": "org.apache.kafka.connect.json.JsonConverter",
        "value.converter.schemas.enable": "false",
        "offset.storage.file.filename": str(lab.home / f"{table}.offsets"),
        # A task that has read everything hears of a commit only this often.
        "offset.flush.interval.ms": str(500 * commit_seconds),
        "plugin.discovery": "only_scan",
        "consumer.isolation.level": "read_committed",
    }
    connector = {
        "name": table,
        "connector.class": "org.apache.iceberg.connect.IcebergSinkConnector",
        "tasks.max": str(CORES),
        "topics": topic,
        "iceberg.tables": table,
        "iceberg.control.topic": control_topic,
        "iceberg.control.commit.interval-ms": str(1000 * commit_seconds),
        "iceberg.kafka.bootstrap.servers": broker.address(),
        "iceberg.catalog": "default",
        **{f"iceberg.catalog.{key}": value for key, value in _catalog_properties(lab).items()},
    }
    files = [lab.home / f"{table}.{part}.properties" for part in ("worker", "connector")]
    write_properties(files[0], worker)
    write_properties(files[1], connector)
    return [*_java(lab, "BERGY_KAFKA_CONNECT"), "org.apache.kafka.connect.cli.ConnectStandalone", *files]


def flink(lab: Lab, broker: Broker, topic: str, table: str, commit_seconds: int) -> Command:
    """Upserts a topic of JSON events into a table, by its identifier fields."""
    source = Path(__file__).parent / "java" / "flink" / "FlinkSql.java"
    jars = Path(os.environ["BERGY_FLINK"], "*")
    subprocess.run(
        [jdk("javac"), "-proc:none", "-nowarn", "-cp", jars, "-d", lab.classes, source], check=True
    )
    settings = {
        "parallelism.default": str(CORES),
        "pipeline.object-reuse": "true",
        "table.exec.sink.upsert-materialize": "NONE",
        "execution.checkpointing.interval": f"{commit_seconds}s",
        "restart-strategy.type": "none",
        **dict.fromkeys(("jobmanager.bind-host", "taskmanager.bind-host", "rest.bind-address"), "127.0.0.1"),
    }
    kafka = {
        "connector": "kafka",
        "topic": topic,
        "properties.bootstrap.servers": broker.address(),
        "properties.isolation.level": "read_committed",
        "scan.startup.mode": "earliest-offset",
        "format": "json",
        "json.timestamp-format.standard": "ISO-8601",
    }
    return [
        *_java(lab, "BERGY_FLINK"),
        *(f"--add-opens=java.base/java.{package}=ALL-UNNAMED" for package in ("lang", "nio", "util")),
        "FlinkSql",
        *(f"-D{key}={value}" for key, value in settings.items()),
        f"CREATE CATALOG `default` {_with({'type': 'iceberg', **_catalog_properties(lab)})}",
        f"CREATE TABLE records ({FLINK_COLUMNS}) {_with(kafka)}",
        f"INSERT INTO `default`.{table} /*+ OPTIONS('upsert-enabled'='true') */ SELECT * FROM records",
    ]


def _catalog_properties(lab: Lab) -> dict[str, str]:
    return {
        "catalog-impl": "org.apache.iceberg.jdbc.JdbcCatalog",
        "uri": f"jdbc:sqlite:{lab.warehouse}/catalog.db?busy_timeout=30000",
        "warehouse": str(lab.warehouse),
        "io-impl": "LocalFiles",
    }


def _java(lab: Lab, jars_variable: str) -> Command:
    sqlite = next(jar for jar in iceberg_jars() if "sqlite" in jar.name)
    entries = [lab.classes, sqlite, Path(os.environ[jars_variable], "*")]
    options = ["-Xmx8g", "-XX:+UseParallelGC", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"]
    return [jdk("java"), *options, "-cp", class_path(entries)]


def _with(options: Mapping[str, str]) -> str:
    return f"WITH ({', '.join(f"'{key}' = '{value}'" for key, value in options.items())})"
