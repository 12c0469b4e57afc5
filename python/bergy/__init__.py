"""Apache Iceberg tables without a JVM.

`load_catalog` opens a catalog, whose tables have PyIceberg's methods. `sql` and `connect` run SQL.
"""

from __future__ import annotations

import functools
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bergy import tools
from bergy._native import __version__
from bergy._parameters import Parameters
from bergy.catalog import Catalog, load_catalog
from bergy.dbapi import connect, default_settings
from bergy.exceptions import Error
from bergy.rows import Result
from bergy.runtime import limits, set_limits
from bergy.schema import Schema
from bergy.table import StaticTable, Table

__all__ = [
    "Catalog",
    "Error",
    "Result",
    "Schema",
    "StaticTable",
    "Table",
    "__version__",
    "connect",
    "limits",
    "load_catalog",
    "set_limits",
    "sql",
    "tools",
]


def sql(
    query: str,
    parameters: Parameters = None,
    *,
    catalog: Catalog | None = None,
    tables: Mapping[str, Any] | None = None,
    dialect: str = "bergy",
) -> Result:
    """Runs SQL, which commits as it goes, on the catalog; by default, the one that `bergy sql` uses here.

    `parameters` is a mapping for `:name`, or a sequence for `?`. `tables` gives names to frames and other rows:

        bergy.sql("INSERT INTO orders FROM new WHERE total > ?", [10], tables={"new": frame})
    """
    return (catalog or _default_catalog_in(Path.cwd(), os.getpid())).sql(
        query, parameters, tables=tables, dialect=dialect
    )


@functools.cache
def _default_catalog_in(_folder: Path, _process_id: int) -> Catalog:
    name, properties = default_settings()
    return Catalog(name, **properties)
