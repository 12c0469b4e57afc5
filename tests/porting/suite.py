"""Runs PyIceberg's tests of catalogs, writes and evolution that need no Spark. A function counts once."""

import inspect
import sys
from pathlib import Path

import pytest

from porting.names import folder, save, summary
from porting.rewriting import rewrite

TESTS = [
    "table/test_upsert.py",
    "catalog/test_catalog_behaviors.py",
    "catalog/test_sql.py",
    "integration/test_writes/test_partitioned_writes.py",
    "integration/test_writes/test_writes.py",
    "integration/test_add_files.py",
    "integration/test_deletes.py",
    "integration/test_partition_evolution.py",
    "integration/test_rest_schema.py",
    "integration/test_sort_order_update.py",
]
HELPERS = ["catalog/test_base.py", "integration/test_writes/utils.py"]
FIXTURES = "conftest.py"


class Recorder:
    def __init__(self):
        self.results = {}

    def pytest_collection_modifyitems(self, items):
        # INSTALL has DuckDB download an extension.
        items[:] = [
            item
            for item in items
            if "spark" not in item.fixturenames and "INSTALL " not in inspect.getsource(item.function)
        ]

    def pytest_runtest_makereport(self, item, call):
        name = item.nodeid.partition("[")[0].removeprefix("tests/")
        is_failure = call.excinfo is not None and not call.excinfo.errisinstance(pytest.skip.Exception)
        if is_failure:
            self.results[name] = self.results.get(name) or summary(call.excinfo.value)
        elif call.when == "call" and call.excinfo is None:
            self.results.setdefault(name, None)


def main(checkout, *more):
    for name in [*TESTS, *HELPERS, FIXTURES]:
        copy = folder() / "tests" / name
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_text(rewrite(Path(checkout, "tests", name).read_text(), borrows=name == FIXTURES))
    recorder = Recorder()
    flags = ["--quiet", "--tb=no", "--disable-warnings", f"--rootdir={folder()}"]
    status = pytest.main([*flags, *(f"tests/{name}" for name in TESTS), *more], [recorder])
    if status in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
        save(recorder.results)


if __name__ == "__main__":
    main(*sys.argv[1:])
