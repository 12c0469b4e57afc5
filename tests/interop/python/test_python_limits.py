"""The process's limits on threads and memory, and work in a forked child."""

import subprocess
import sys

import pytest

import bergy
from bergy import exceptions


@pytest.fixture(autouse=True)
def default_limits():
    before = bergy.limits()
    yield
    bergy.set_limits()
    assert bergy.limits() == before


def test_new_connections_follow_the_limits_unless_they_have_their_own(catalog):
    bergy.set_limits(threads=3, memory_limit=1 << 30)
    assert bergy.limits() == (3, 1 << 30)
    query = "SELECT current_setting('threads'), current_setting('memory_limit')"
    with bergy.connect(catalog) as usual, bergy.connect(catalog, threads=5, memory_limit=2 << 30) as own:
        assert usual.cursor().execute(query).fetchone() == (3, "1.0 GiB")
        assert own.cursor().execute(query).fetchone() == (5, "2.0 GiB")


@pytest.mark.parametrize(
    "limit", [{"threads": 0}, {"threads": 1.5}, {"memory_limit": "1GB"}, {"memory_limit": -1}]
)
def test_a_wrong_limit_is_refused(limit):
    with pytest.raises(exceptions.InvalidInputError, match=next(iter(limit))):
        bergy.set_limits(**limit)


FORKING = """
import multiprocessing, bergy

def work(name):
    catalog = bergy.load_catalog("local", uri="sqlite:catalog.db", warehouse=".")
    catalog.sql(f"CREATE TABLE {name} PARTITIONED BY (p) AS SELECT id, id % 8 AS p FROM range(100000) r(id)")
    return catalog.load_table(f"default.{name}").scan().to_arrow().num_rows

bergy.set_limits(threads=4)
print(work("parent"))
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply(work, ["child"]))
"""


def test_a_forked_child_works_after_its_parent_has_started_threads(tmp_path):
    done = subprocess.run(
        [sys.executable, "-c", FORKING],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    assert done.stdout.split() == ["100000", "100000"], done.stderr
