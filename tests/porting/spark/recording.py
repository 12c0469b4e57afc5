"""Runs the projects' Python with a stand-in for Spark, which notes the statements and keeps the input files."""

import importlib
import pickle
import re
import runpy
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import duckdb

from peers.tpch import tpch_file

GENERATORS = "scripts/data_generators/tests"
PROVISION = "dev/provision.py"
TPCH_TABLES = ["lineitem", "customer", "nation", "orders", "part", "partsupp", "region", "supplier"]
# Some scripts ask for six million rows, which would show nothing more.
TPCH_SCALE = 0.01


@dataclass
class View:
    """A temporary view of a Parquet file."""

    name: str
    file: Path


@dataclass
class ForeignTable:
    """One that the script makes without Spark, which lacks its types."""

    definition: str


@dataclass
class Suite:
    catalog: str
    unit: str
    # By name, lists of statements, views and foreign tables.
    scripts: dict


class Frame:
    """The few methods of a DataFrame that the scripts use, as SQL."""

    def __init__(self, steps, query):
        self._steps, self._query, self._table, self._clauses = steps, query, None, ""

    def _select(self, columns):
        return Frame(self._steps, f"SELECT {columns} FROM ({self._query})")

    def coalesce(self, _):
        return self

    def withColumnRenamed(self, only_column, name):
        return self._select(f"{only_column} AS {name}")

    def withColumn(self, name, expression):
        # The script turns ANSI mode off, which has no cast of a number to its bytes.
        expression = re.sub(r"CAST\((\w+) AS BINARY\)", r"unhex(lpad(hex(\1), 16, '0'))", expression)
        return self._select(f"*, {expression} AS {name}")

    def writeTo(self, table):
        self._table = table
        return self

    def tableProperty(self, key, value):
        self._clauses += f" TBLPROPERTIES ('{key}' = '{value}')"
        return self

    def partitionedBy(self, column):
        self._clauses += f" PARTITIONED BY ({column})"
        return self

    def append(self):
        self._steps.append(f"INSERT INTO {self._table} {self._query}")

    def createOrReplace(self):
        self._steps.append(
            f"CREATE OR REPLACE TABLE {self._table} USING iceberg{self._clauses} AS {self._query}"
        )


class Recorder:
    def __init__(self, folder):
        self.steps, self.read, self._folder = [], self, folder

    def sql(self, text):
        text = text.strip().removesuffix(";")
        if not text.upper().startswith("SELECT"):
            # The scripts drop their tables in case these exist.
            self.steps.append(re.sub("^DROP TABLE (?!IF)", "DROP TABLE IF EXISTS ", text))
        return Frame(self.steps, text)

    def range(self, start, end, step, _):
        return Frame(self.steps, f"SELECT id FROM range({start}, {end}, {step})")

    def parquet(self, path):
        file = shutil.copy(path, self._folder / f"{len(list(self._folder.iterdir()))}.parquet")
        return SimpleNamespace(createOrReplaceTempView=lambda name: self.steps.append(View(name, file)))

    def create_table(self, identifier, schema):
        columns = ", ".join(f"{field.name} {field.field_type}" for field in schema.fields)
        self.steps.append(ForeignTable(f"CREATE TABLE IF NOT EXISTS {identifier} ({columns})"))


class OfflineDuckDB:
    """Has TPC-H's tables without the extension that generates them, which DuckDB would download."""

    def __init__(self, connect=duckdb.connect):
        self._connection = connect(config={"autoinstall_known_extensions": False})

    def execute(self, text):
        if not text.startswith("call dbgen"):
            return self._connection.execute(text)
        for table in TPCH_TABLES:
            self._connection.execute(f"CREATE VIEW {table} AS FROM '{tpch_file(table, TPCH_SCALE)}'")
        return None

    query = execute


def record_generators(checkout, folder):
    # They write beside themselves, and into temporary folders that they leave behind.
    shutil.copytree(checkout / GENERATORS, folder / GENERATORS)
    (folder / "tmp").mkdir()
    scripts = {}
    with (
        mock.patch("duckdb.connect", OfflineDuckDB),
        mock.patch("tempfile.tempdir", str(folder / "tmp")),
        mock.patch("sys.path", [str(folder), *sys.path]),
    ):
        for kind in importlib.import_module(GENERATORS.replace("/", ".")).IcebergTest.registry:
            generator, spark = kind(), Recorder(folder)
            generator.write_intermediates = False
            generator.generate(SimpleNamespace(con=spark, name="recorder"))
            scripts[generator.table] = spark.steps
    return Suite("iceberg_catalog", "scripts", scripts)


def record_provision(checkout, folder):
    spark = Recorder(folder)
    pyspark = mock.Mock(current_date=lambda: "current_date()", date_add="date_add({}, {})".format, expr=str)
    pyspark.SparkSession.builder.remote().getOrCreate.return_value = spark
    modules = {
        "pyspark.sql": pyspark,
        "pyspark.sql.functions": pyspark,
        "pyiceberg.catalog": SimpleNamespace(load_catalog=lambda name, **_: spark),
    }
    with mock.patch.dict(sys.modules, modules):
        runpy.run_path(str(checkout / PROVISION))
    # It does everything twice: in the catalog `rest`, and then in `hive`.
    steps = spark.steps[: len(spark.steps) // 2]
    return Suite(
        "rest",
        "statements",
        {f"{number} {' '.join(str(step).split())[:90]}": [step] for number, step in enumerate(steps, 1)},
    )


def recorded(project, checkout, folder):
    """Once for a folder, since some inputs are random."""
    kept = folder / "suite.pickle"
    if not kept.exists():
        folder.mkdir(parents=True)
        record = record_provision if project == "iceberg-python" else record_generators
        kept.write_bytes(pickle.dumps(record(checkout, folder)))
    return pickle.loads(kept.read_bytes())
