"""The walk-through of orders.sql in Python, on the catalog in ./warehouse. It needs PyArrow."""

import datetime
from decimal import Decimal

import pyarrow as pa

import bergy

catalog = bergy.load_catalog(warehouse="warehouse")
if catalog.table_exists("orders"):
    catalog.purge_table("orders")

schema = pa.schema(
    {
        "id": pa.int64(),
        "customer": pa.string(),
        "total": pa.decimal128(12, 2),
        "placed_at": pa.timestamp("us"),
    }
)
orders = catalog.create_table("orders", schema, partition_spec=["hour(placed_at)"])
orders.append(
    [
        {
            "id": 1,
            "customer": "c-204",
            "total": Decimal("19.90"),
            "placed_at": datetime.datetime(2026, 3, 2, 14, 5),
        }
    ]
)
(first,) = orders.snapshots()

catalog.sql("INSERT INTO orders VALUES (?, ?, ?, ?)", [2, "c-311", Decimal("5.00"), "2026-03-02 15:30"])
print(catalog.sql("SELECT * FROM orders ORDER BY id"))

orders.refresh()
print(orders.scan(row_filter="total > 10", selected_fields=("id", "total")).to_arrow())
print("rows now:", orders.scan().count(), "and at first:", orders.scan(snapshot_id=first.snapshot_id).count())
