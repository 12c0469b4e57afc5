"""dbt's own suite for adapters, from the package dbt-tests-adapter: `./dev interop tests/suites/dbt`."""

import pytest
from dbt.tests.fixtures.project import *  # noqa: F403 - The suite's fixtures.


@pytest.fixture(scope="class")
def dbt_profile_target(tmp_path_factory):
    return {"type": "bergy", "threads": 4, "warehouse": str(tmp_path_factory.mktemp("warehouse"))}


@pytest.fixture(scope="class")
def logs_dir(tmp_path_factory):
    """The suite's own is in the repository."""
    folder = str(tmp_path_factory.mktemp("logs"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DBT_LOG_PATH", folder)
        yield folder
