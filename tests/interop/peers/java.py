"""Iceberg's Java library, run inside Spark's JVM, for what Spark cannot write or read."""

import json
import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyspark

from peers.rows import Row, from_json, rows_of
from peers.spark import Spark, iceberg_jars


def compile_java(classes: Path, *more_sources: Path) -> None:
    hadoop = Path(pyspark.__file__).parent.glob("jars/hadoop-client-api-*.jar")
    class_path = os.pathsep.join(map(str, [*iceberg_jars(), *hadoop]))
    javac = Path(os.environ["JAVA_HOME"], "bin", "javac")
    sources = [*Path(__file__).parent.glob("*.java"), *more_sources]
    subprocess.run([javac, "-proc:none", "-nowarn", "-cp", class_path, "-d", classes, *sources], check=True)


class Java:
    """Opens the SQLite catalog in `warehouse` with Java's default settings. See JavaPeer.java."""

    def __init__(self, spark: Spark, warehouse: Path) -> None:
        jvm: Any = spark.session._jvm
        self._peer = jvm.JavaPeer(str(warehouse))

    def create(
        self,
        table: str,
        columns: Mapping[str, Any],
        partition_by: Sequence[tuple[str, str]] = (),
        properties: Mapping[str, str] | None = None,
    ) -> None:
        """`columns` gives each type in the specification's JSON; `partition_by` has (transform, column)."""
        arguments = schema_json(columns), json.dumps(partition_by), json.dumps(properties or {})
        self._peer.create(table, *arguments)

    def table(self, table: str) -> Any:
        """The org.apache.iceberg.Table."""
        return self._peer.load(table)

    def add_column(self, table: str, parent: str | None, name: str, kind: str, default: Any) -> None:
        self._peer.addColumn(table, parent, name, kind, json.dumps(default))

    def set_default(self, table: str, column: str, default: Any) -> None:
        self._peer.setDefault(table, column, json.dumps(default))

    def append(self, table: str, rows: pa.Table) -> None:
        self.change(table, add=rows_of(rows))

    def change(
        self, table: str, add: Sequence[Row] = (), delete: Sequence[Row] = (), keys: Sequence[str] = ()
    ) -> None:
        """One commit that adds rows, and equality deletes on `keys` in the partitions of the rows `delete`."""
        self._peer.change(table, json.dumps(add), json.dumps(delete), json.dumps(keys))

    def read(self, table: str, snapshot_id: int | None = None) -> list[Row]:
        return from_json(self._peer.read(table, str(snapshot_id or "")))

    def ids_where(self, table: str, column: str, operator: str, value: Any) -> list[int]:
        return sorted(json.loads(self._peer.idsWhere(table, column, operator, json.dumps(value))))

    def data_files(self, table: str) -> list[dict[str, Any]]:
        """The live ones, in the REST protocol's JSON."""
        return list(json.loads(self._peer.dataFiles(table)))


def schema_json(columns: Mapping[str, Any]) -> str:
    fields = [
        {"id": number, "name": name, "type": kind, "required": False}
        for number, (name, kind) in enumerate(columns.items(), 1)
    ]
    return json.dumps({"type": "struct", "fields": fields})
