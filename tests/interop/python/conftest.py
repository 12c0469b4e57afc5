"""The Python package. Each test has a warehouse of its own."""

import pyarrow as pa
import pytest

from bergy import load_catalog


@pytest.fixture
def catalog(tmp_path):
    with load_catalog("default", warehouse=tmp_path / "warehouse") as catalog:
        yield catalog


@pytest.fixture
def orders(catalog):
    """Ids 0 to 29, in three files of ten, one for each region."""
    rows = pa.table(
        {
            "id": range(30),
            "region": [region for region in ("eu", "us", None) for _ in range(10)],
            "total": [id * 1.5 for id in range(30)],
        }
    )
    table = catalog.create_table("orders", rows.schema, partition_spec=["region"])
    table.append(rows)
    return table
