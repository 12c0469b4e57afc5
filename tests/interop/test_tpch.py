"""TPC-H's lineitem, partitioned by month, against DuckDB on the plain file. ./dev bench has scale 1."""

import duckdb

from agreement import assert_bergy_gives
from peers.rows import rows_of
from peers.tpch import QUERY_1, QUERY_6, tpch_file


def test_queries_1_and_6(bergy, spark, table):
    file = tpch_file("lineitem", 0.02)
    bergy.run("load", table, file, "--partition-by", "month(l_shipdate)")
    expected = {
        query.format(table): rows_of(duckdb.sql(query.format(f"'{file}'")).to_arrow_table())
        for query in (QUERY_1, QUERY_6)
    }
    assert_bergy_gives(bergy, expected)
    assert spark.query(QUERY_6.format(table)) == expected[QUERY_6.format(table)]
    months = duckdb.sql(f"SELECT DISTINCT date_trunc('month', l_shipdate) FROM '{file}'").fetchall()
    assert len(spark.query(f"SELECT file_path FROM {table}.files")) == len(months)
