"""The ways in for other tools. Each test has a warehouse of its own."""

import pytest

from bergy import load_catalog


@pytest.fixture
def warehouse(tmp_path):
    return tmp_path / "warehouse"


@pytest.fixture
def catalog(warehouse):
    """Another writer and reader of that warehouse."""
    with load_catalog("default", warehouse=warehouse) as catalog:
        yield catalog
