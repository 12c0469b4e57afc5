"""One local Spark, with the catalogs `default` (SQLite, as bergy's) and `folder` (a directory catalog)."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import SparkSession

from peers.rows import Row, rows_of

# The tables are tiny, so Spark's time goes on compiling and scheduling.
QUICK_SPARK = {
    "spark.master": "local[1]",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:ReservedCodeCacheSize=256m",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.shuffle.partitions": "1",
    # Not for speed: this cache mixes up the columns of equality deletes between queries.
    "spark.sql.iceberg.executor-cache.enabled": "false",
}


def iceberg_jars() -> list[Path]:
    return sorted(Path(os.environ["BERGY_JARS"]).glob("*.jar"))


class Spark:
    """Keeps everything under `home`: the warehouses in `warehouse` and `folder`, and its own scratch files."""

    def __init__(self, home: Path, settings: Mapping[str, str], classes: Sequence[Path] = ()) -> None:
        self.warehouse = home / "warehouse"
        self.folder = home / "folder"
        self.warehouse.mkdir(parents=True, exist_ok=True)
        os.environ.update(SPARK_LOCAL_IP="127.0.0.1", SPARK_LOCAL_HOSTNAME="localhost", TZ="UTC")
        common = {
            "spark.master": "local[*]",
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.driver.memory": "3g",
            "spark.driver.extraClassPath": os.pathsep.join(map(str, [*iceberg_jars(), *classes])),
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.log.level": "ERROR",
            "spark.local.dir": str(home / "spark-scratch"),
            "spark.sql.warehouse.dir": str(home / "spark-tables"),
            "spark.sql.session.timeZone": "UTC",
            "spark.sql.extensions": "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
            "spark.sql.defaultCatalog": "default",
            "spark.sql.catalog.default": "org.apache.iceberg.spark.SparkCatalog",
            "spark.sql.catalog.default.type": "jdbc",
            "spark.sql.catalog.default.uri": f"jdbc:sqlite:{self.warehouse}/catalog.db",
            "spark.sql.catalog.default.jdbc.schema-version": "V1",  # The layout that has views.
            "spark.sql.catalog.default.warehouse": str(self.warehouse),
            "spark.sql.catalog.default.cache-enabled": "false",
            "spark.sql.catalog.folder": "org.apache.iceberg.spark.SparkCatalog",
            "spark.sql.catalog.folder.type": "hadoop",
            "spark.sql.catalog.folder.warehouse": str(self.folder),
            "spark.sql.catalog.folder.cache-enabled": "false",
        }
        self.session = SparkSession.builder.config(map={**common, **settings}).getOrCreate()

    def close(self) -> None:
        self.session.stop()

    def attach(self, name: str, catalog: Mapping[str, str]) -> None:
        self.session.conf.set(f"spark.sql.catalog.{name}", "org.apache.iceberg.spark.SparkCatalog")
        for key, value in {"cache-enabled": "false", **catalog}.items():
            self.session.conf.set(f"spark.sql.catalog.{name}.{key}", value)

    def sql(self, *statements: str) -> None:
        for statement in statements:
            self.session.sql(statement)

    def query(self, query: str) -> list[Row]:
        return rows_of(self.session.sql(query).toArrow())

    def read(self, table: str) -> list[Row]:
        return self.query(f"SELECT * FROM {table}")

    def append(self, table: str, rows: pa.Table) -> None:
        columns = [_uuids_as_text(column) for column in rows.columns]
        with tempfile.NamedTemporaryFile(suffix=".parquet") as file:
            pq.write_table(pa.table(columns, rows.column_names), file.name)
            self.session.read.parquet(file.name).writeTo(table).append()


def _uuids_as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if column.type != pa.uuid():
        return column
    return pa.chunked_array([[value and str(value) for value in column.to_pylist()]], pa.string())
