"""TPC-H's tables and two of its queries."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

QUERY_1 = """
    SELECT l_returnflag, l_linestatus, sum(l_quantity) AS sum_qty, sum(l_extendedprice) AS sum_base_price,
           sum(l_extendedprice * (1 - l_discount)) AS sum_disc_price,
           sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)) AS sum_charge,
           avg(l_quantity) AS avg_qty, avg(l_extendedprice) AS avg_price, avg(l_discount) AS avg_disc,
           count(*) AS count_order
    FROM {} WHERE l_shipdate <= DATE '1998-12-01' - INTERVAL 90 DAY
    GROUP BY l_returnflag, l_linestatus ORDER BY l_returnflag, l_linestatus"""

QUERY_6 = """
    SELECT sum(l_extendedprice * l_discount) AS revenue
    FROM {} WHERE l_shipdate >= DATE '1994-01-01' AND l_shipdate < DATE '1995-01-01'
      AND l_discount BETWEEN 0.05 AND 0.07 AND l_quantity < 24"""


def tpch_file(table: str, scale: float) -> Path:
    """The table as a Parquet file, generated once and kept in the user's cache folder."""
    folder = Path(os.environ["BERGY_CACHE"], "tpch")
    file = folder / f"{table}-{scale}.parquet"
    if not file.exists():
        folder.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            options = [f"--scale-factor={scale}", f"--tables={table}", f"--output-dir={scratch}"]
            generator = Path(sys.executable).with_name("tpchgen-cli")
            subprocess.run([generator, "parquet", *options], check=True, capture_output=True)
            Path(scratch, f"{table}.parquet").rename(file)
    return file
