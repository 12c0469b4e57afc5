"""What encryption costs a reader."""

import functools
from collections.abc import Iterator

import bergy
from bench.lab import COMPRESSION, FIRST_RUN, REPEATED_RUN, Lab
from bench.measure import Figure, Run, timed
from peers.bergy import properties, quoted
from peers.tpch import QUERY_6, tpch_file

# any_value makes the scan decode every column, and costs almost nothing itself.
EVERY_COLUMN = "SELECT count(*), sum(l_orderkey), any_value(COLUMNS(*)) FROM {}"
TABLES = {"db.plain": {}, "db.encrypted": {"encryption.key-id": "bench"}}


def scans(lab: Lab) -> Iterator[Figure]:
    """Scan TPC-H's lineitem in an encrypted table, against the same rows in a plain one."""
    bergy.tools.create_key(lab.home / "keys", "bench")
    settings = {"warehouse": str(lab.warehouse), "encryption.key-file": str(lab.home / "keys")}
    with bergy.load_catalog("default", **settings) as catalog:
        source = quoted(tpch_file("lineitem", lab.scale))
        for table, key in TABLES.items():
            layout = properties(COMPRESSION | {"format-version": "3"} | key)
            catalog.sql(f"CREATE TABLE {table} {layout} AS FROM {source}")

        def query(text: str, table: str) -> Run:
            return timed(lambda: catalog.sql(text.format(table)).fetchall()[0][:2])

        def read(table: str) -> Run:
            scan = catalog.load_table(table).scan()
            return timed(lambda: sum(batch.num_rows for batch in scan.to_arrow_batch_reader()))

        # Decoded columns in the cache would need no decrypting.
        catalog.sql(FIRST_RUN)
        try:
            for what, side in (
                ("every column in SQL", functools.partial(query, EVERY_COLUMN)),
                ("query 6", functools.partial(query, QUERY_6)),
                ("every column to Arrow", read),
            ):
                plain, encrypted = lab.race(*(functools.partial(side, table) for table in TABLES), runs=15)
                yield Figure(f"{what}, plain / encrypted", plain, encrypted, at_least=1 / 1.2)
        finally:
            catalog.sql(REPEATED_RUN)
        for table in TABLES:
            catalog.sql(f"DROP TABLE {table} PURGE")
