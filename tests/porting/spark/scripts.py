"""Plays recorded scripts on bergy and on real Spark, and compares the tables that they leave."""

import functools
import shutil

from pyspark.errors import PySparkException

import bergy
from peers.spark import QUICK_SPARK, Spark
from porting.names import summary
from porting.spark.recording import ForeignTable, View
from porting.spark.sessions import Session, catalog_in


def run_on_bergy(suite, dialect, chosen, warehouse):
    errors = {}
    with Session(catalog_in(warehouse, suite.catalog), dialect) as session:
        for name in (name for name in suite.scripts if chosen in name):
            errors[name] = None
            try:
                for step in suite.scripts[name]:
                    if isinstance(step, View):
                        session.arrange(f"CREATE OR REPLACE TEMP VIEW {step.name} AS FROM '{step.file}'")
                    elif isinstance(step, ForeignTable):
                        session.arrange(step.definition)
                    else:
                        session.run(step)
            except bergy.Error as error:
                errors[name] = summary(error)
    return errors


@functools.cache
def spark_in(home):
    spark = Spark(home, QUICK_SPARK | {"spark.sql.defaultCatalog": "spark_catalog"})
    spark.session.conf.unset(
        "spark.sql.catalog.default"
    )  # It would hide the scripts' namespace of that name.
    return spark


def made_by_spark(suite, folder):
    """Gives the warehouse."""
    warehouse, finished = folder / "warehouse", folder / "finished"
    if finished.exists():
        return warehouse
    shutil.rmtree(warehouse, ignore_errors=True)
    with Session(catalog_in(warehouse, suite.catalog)) as session:
        session.arrange("CREATE NAMESPACE unused")  # Lays out the database.
        spark = spark_in(folder.parent)
        database = f"jdbc:sqlite:{warehouse}/catalog.db"
        spark.attach(suite.catalog, {"type": "jdbc", "uri": database, "warehouse": str(warehouse)})
        spark.sql(f"USE {suite.catalog}", "CREATE NAMESPACE IF NOT EXISTS default", "USE NAMESPACE default")
        for step in (step for steps in suite.scripts.values() for step in steps):
            if isinstance(step, View):
                spark.session.read.parquet(str(step.file)).createOrReplaceTempView(step.name)
            elif isinstance(step, ForeignTable):
                session.arrange(step.definition)
            else:
                try:
                    spark.sql(step)
                except PySparkException as error:
                    print(f"Spark itself fails at {' '.join(step.split())[:80]}: {summary(error)}")
    finished.touch()
    return warehouse


def tables_in(catalog, parent=()):
    for namespace in catalog.list_namespaces(parent):
        yield from (".".join(table) for table in catalog.list_tables(namespace))
        yield from tables_in(catalog, namespace)


def layout_of(table):
    schema = table.schema()
    return {
        "columns": [
            (field.name, str(field.field_type), field.required, field.doc) for field in schema.fields
        ],
        "partitioning": [
            (str(field.transform), schema.find_column_name(field.source_id)) for field in table.spec().fields
        ],
        "order": str(table.sort_order()),
        "version": table.format_version,
        # Unlike Spark, bergy makes no snapshot of an INSERT of no rows.
        "refs": sorted({"main", *table.refs()}),
    }


def difference(session, name, ours, theirs):
    our_layout, their_layout = layout_of(ours.load_table(name)), layout_of(theirs.load_table(name))
    for key, value in their_layout.items():
        if our_layout[key] != value:
            return f"its {key}: {our_layout[key]}, and in Spark {value}"
    for ref in their_layout["refs"]:
        version = "" if ref == "main" else f"VERSION AS OF '{ref}'"
        mine, sparks = (f"SELECT t::STRING FROM {place}{name} {version} t" for place in ("", "spark."))
        for side, query in (
            ("bergy", f"{mine} EXCEPT ALL {sparks}"),
            ("Spark", f"{sparks} EXCEPT ALL {mine}"),
        ):
            if rows := session.arrange(query):
                return f"only {side} has {len(rows)} rows in {ref}, such as {rows[0][0]}"
    return None


def compare(suite, our_warehouse, their_warehouse, chosen):
    ours, theirs = catalog_in(our_warehouse, suite.catalog), catalog_in(their_warehouse, suite.catalog)
    with Session(ours, attach={"spark": theirs}) as session:
        return {
            name: difference(session, name, ours, theirs) if ours.table_exists(name) else "it is missing"
            for name in tables_in(theirs)
            if chosen in name
        }
