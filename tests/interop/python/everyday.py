"""PyIceberg's everyday API. With `bergy` in place of `pyiceberg` in its imports, it must print the same."""

import datetime
import decimal
import sys

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.catalog import load_catalog
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.exceptions import (
    NamespaceAlreadyExistsError,
    NamespaceNotEmptyError,
    NoSuchNamespaceError,
    NoSuchTableError,
    TableAlreadyExistsError,
)
from pyiceberg.expressions import And, EqualTo, GreaterThanOrEqual, In, IsNull, Not, Or, StartsWith
from pyiceberg.partitioning import PartitionField, PartitionSpec
from pyiceberg.schema import Schema
from pyiceberg.table import StaticTable
from pyiceberg.table.sorting import SortDirection, SortField, SortOrder
from pyiceberg.transforms import BucketTransform, DayTransform, IdentityTransform
from pyiceberg.types import (
    DecimalType,
    DoubleType,
    IntegerType,
    ListType,
    LongType,
    NestedField,
    StringType,
    StructType,
    TimestampType,
)

folder = sys.argv[1]
settings = {"uri": f"sqlite:///{folder}/catalog.db", "warehouse": f"file://{folder}"}
catalog = load_catalog("shop", type="sql", **settings)


def show(scan):
    print(sorted(scan.to_arrow().to_pylist(), key=lambda row: row["id"]))


def fails(error, action, *arguments):
    try:
        action(*arguments)
    except error:
        print("raised", error.__name__)


catalog.create_namespace("sales", {"owner": "finance"})
catalog.create_namespace_if_not_exists("sales")
fails(NamespaceAlreadyExistsError, catalog.create_namespace, "sales")
print(
    ("sales",) in catalog.list_namespaces(), catalog.namespace_exists("sales"), catalog.namespace_exists("x")
)
print(catalog.update_namespace_properties("sales", removals={"owner", "absent"}, updates={"tier": "gold"}))
print(catalog.load_namespace_properties("sales")["tier"])

schema = Schema(
    NestedField(1, "id", LongType(), required=True),
    NestedField(field_id=2, name="customer", field_type=StringType(), required=False, doc="who paid"),
    NestedField(3, "total", DecimalType(12, 2)),
    NestedField(4, "placed_at", TimestampType()),
    NestedField(5, "count", IntegerType()),
    NestedField(6, "tags", ListType(element_id=8, element_type=StringType(), element_required=False)),
    NestedField(7, "address", StructType(NestedField(9, "city", StringType()))),
    identifier_field_ids=[1],
)
table = catalog.create_table(
    identifier="sales.orders",
    schema=schema,
    partition_spec=PartitionSpec(
        PartitionField(source_id=4, field_id=1000, transform=DayTransform(), name="day")
    ),
    sort_order=SortOrder(SortField(source_id=1, transform=IdentityTransform(), direction=SortDirection.DESC)),
    properties={"owner": "finance"},
)
print(table, table.name(), table.schema(), table.spec(), table.sort_order(), table.format_version, sep="\n")
print(table.schema().column_names, table.schema().find_field("address.city"), table.schema() == schema)
print(table.current_snapshot(), table.scan().to_arrow().num_rows, table.properties["owner"])
fails(TableAlreadyExistsError, catalog.create_table, "sales.orders", schema)
fails(NoSuchNamespaceError, catalog.create_table, "nowhere.orders", schema)
fails(NoSuchTableError, catalog.load_table, "sales.absent")
fails(NamespaceNotEmptyError, catalog.drop_namespace, "sales")
print(catalog.create_table_if_not_exists("sales.orders", schema).name())


def orders(ids):
    rows = [
        {
            "id": id,
            "customer": None if id == 4 else f"c-{id % 3}",
            "total": decimal.Decimal(id * 150) / 100,
            "placed_at": datetime.datetime(2026, 3, 1 + id % 2, 14),
            "count": id,
            "tags": ["new"] * (id % 2),
            "address": {"city": "Oslo" if id < 3 else "Lima"},
        }
        for id in ids
    ]
    return pa.Table.from_pylist(rows, schema=table.schema().as_arrow())


table.append(orders(range(4)), snapshot_properties={"job": "first"})
first = table.current_snapshot()
print(first.summary.operation, first.summary["added-records"], first.summary["job"], first.parent_snapshot_id)
table.append(orders(range(4, 8)))
show(table.scan())
show(table.scan(row_filter="total > 4 AND customer = 'c-0'", selected_fields=("total", "id")))
show(
    table.scan(row_filter=And(GreaterThanOrEqual("placed_at", "2026-03-02T00:00:00"), Not(EqualTo("id", 3))))
)
show(table.scan(Or(IsNull("customer"), In("id", [1, 2])), ("id", "address.city")))
show(table.scan(StartsWith("customer", "c-1") | EqualTo("address.city", "Oslo")).select("id"))
show(table.scan(snapshot_id=first.snapshot_id, selected_fields=("id",)).filter("id > 0"))
show(table.incremental_append_scan(from_snapshot_id_exclusive=first.snapshot_id, selected_fields=("id",)))
print(table.scan(limit=3).to_arrow().num_rows, table.scan().count(), table.scan("id >= 6").count())
print(
    sorted(task.file.record_count for task in table.scan("placed_at >= '2026-03-02T00:00:00'").plan_files())
)
print(sum(batch.num_rows for batch in table.scan().to_arrow_batch_reader()))
print(table.scan(selected_fields=("id", "count")).to_pandas().sort_values("id", ignore_index=True))
print(table.scan(selected_fields=("id", "customer")).to_polars().sort("id"))
print(table.to_polars().filter(pl.col("id") > 5).select("id").sort("id").collect())
print(table.scan().to_duckdb("orders").sql("SELECT sum(total) FROM orders").fetchall())
print(
    table.inspect.snapshots()["operation"].to_pylist(), table.inspect.history().num_rows, len(table.history())
)
print(
    sorted(table.inspect.files()["record_count"].to_pylist()),
    table.inspect.partitions()["record_count"].to_pylist(),
)

table.manage_snapshots().create_tag(first.snapshot_id, "start").create_branch(
    first.snapshot_id, "audit"
).commit()
table.append(orders([20]), branch="audit")
print(sorted((name, str(ref.snapshot_ref_type)) for name, ref in table.refs().items()))
show(table.scan(selected_fields=("id",)).use_ref("audit"))
print(table.snapshot_by_name("start").snapshot_id == first.snapshot_id)

table.delete(delete_filter="id = 7")
table.overwrite(orders([10, 12]), overwrite_filter="id < 2")
show(table.scan(selected_fields=("id",)))
with table.transaction() as transaction:
    transaction.delete(EqualTo("id", 10))
    transaction.append(orders([11]))
    transaction.set_properties(stage="two")
    transaction.remove_properties("owner")
print(table.properties.get("stage"), table.properties.get("owner"))

with table.update_schema() as update:
    update.add_column("note", StringType(), doc="free text")
    update.add_column(("address", "zip"), IntegerType())
    update.rename_column("customer", "buyer")
    update.update_column("count", field_type=LongType())
    update.delete_column("tags")
    update.move_after("note", "id")
with table.update_spec() as update:
    update.add_field("id", BucketTransform(4), "id_bucket")
    update.remove_field("day")
table = SqlCatalog("shop", **settings).load_table(("sales", "orders"))
print(table.schema(), table.spec(), sorted(table.schemas()), sep="\n")
show(table.scan())
show(StaticTable.from_metadata(table.metadata_location).scan(selected_fields=("id",)))

cities = pa.table({"id": [1, 2, 3], "city": ["Oslo", "Lima", "Pune"], "people": [0.7, 10.0, 7.0]})
table = catalog.create_table("sales.cities", cities.schema)
table.append(cities)
before = table.current_snapshot().snapshot_id
changes = pa.table({"id": [2, 3, 4], "city": ["Lima", "Pune", "Cork"], "people": [11.0, 7.0, 0.2]})
for options in ({"when_not_matched_insert_all": False}, {"when_matched_update_all": False}, {}):
    result = table.upsert(changes, join_cols=["id"], **options)
    print(result.rows_updated, result.rows_inserted)
    show(table.scan())
pq.write_table(cities, f"{folder}/more.parquet")
table.add_files([f"{folder}/more.parquet"])
print(table.scan("city = 'Oslo'").count())
newest = table.current_snapshot().snapshot_id
table.manage_snapshots().rollback_to_snapshot(before).commit()
table.maintenance.expire_snapshots().by_id(newest).commit()
print(table.snapshot_by_id(newest), table.refresh().scan().count())
table.update_schema().union_by_name(pa.schema({"id": pa.int64(), "area": pa.float64()})).commit()
print(table.schema(), table.schema().find_type("area") == DoubleType())

with catalog.create_table_transaction("sales.by_city", cities.schema) as transaction:
    with transaction.update_spec() as update:
        update.add_identity("city")
    transaction.append(cities)
table = catalog.rename_table("sales.by_city", "sales.towns")
table.dynamic_partition_overwrite(changes.slice(0, 1))
show(table.scan())
print(sorted(catalog.list_tables("sales")), catalog.table_exists("sales.by_city"))
catalog.drop_table("sales.towns")
print(catalog.register_table("sales.again", table.metadata_location).scan().count())
catalog.purge_table("sales.again")
print(sorted(catalog.list_tables("sales")))
