"""What a run's figures were taken with."""

import importlib.metadata
import os
import re
import subprocess
from pathlib import Path

from peers.bergy import program
from peers.spark import iceberg_jars


def versions() -> dict[str, str]:
    engines = [str(path) for path in Path(os.environ["BERGY_ENGINES"]).glob("lib/python3*/site-packages")]
    packages = {each.name.lower(): each.version for each in importlib.metadata.distributions(path=engines)}
    (newest_duckdb,) = importlib.metadata.distributions(path=[os.environ["BERGY_NEWEST_DUCKDB"]])
    runtime = next(jar for jar in iceberg_jars() if "spark-runtime" in jar.name)
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return {
        "bergy": subprocess.check_output([program(), "--version"], text=True).split()[1],
        "Iceberg's Java library": runtime.stem.rpartition("-")[2],
        "Spark": importlib.metadata.version("pyspark"),
        **{name: packages[name.lower()] for name in ("PyIceberg", "Polars", "chDB", "Daft")},
        "DuckDB": newest_duckdb.version,
        "DuckDB's extension and DuckLake": packages["duckdb"],
        "cores": f"{len(os.sched_getaffinity(0))} {processor[1] if processor else ''}",
    }
