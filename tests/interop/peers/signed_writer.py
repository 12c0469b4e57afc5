"""PyIceberg as the client of a remote signer. It runs in a process of its own, with s3fs on its path."""

import sys

import pyarrow as pa
from pyiceberg.catalog import load_catalog

catalog = load_catalog("lake", uri=sys.argv[1], credential=sys.argv[2])
first = catalog.load_table("db.t")
with catalog.create_table_transaction("db.staged", pa.schema({"id": pa.int64()})) as staged:
    staged.append(pa.table({"id": [1]}))
second = catalog.load_table("db.staged")
# By turns, since each table has its own signer.
for table, value in ((first, 7), (second, 2), (first, 8)):
    table.append(pa.table({"id": [value]}))
print(sorted(first.scan().to_arrow()["id"].to_pylist()))
