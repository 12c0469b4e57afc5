"""Planning, on tables whose metadata the Java library wrote."""

import functools
from collections.abc import Iterator
from typing import Any

from bench.lab import Lab, as_text
from bench.measure import Figure, Run, race, timed

COLUMNS = {"p": "int"} | {f"c{n}": ("long", "double", "string", "int")[(n - 1) % 4] for n in range(1, 20)}
PARTITIONED = [("identity", "p")]


@functools.cache
def wide_table(lab: Lab) -> str:
    lab.java.create("db.wide", COLUMNS, PARTITIONED)
    _fake_files(lab).append(lab.java.table("db.wide"), 100, 1000)
    return "db.wide"


def many_files(lab: Lab) -> Iterator[Figure]:
    """Plan 100,000 files in 100 manifests, with statistics on 20 columns, against PyIceberg."""
    wide_table(lab)
    condition = "c1 >= 500000 AND c1 < 510000"  # Ten files in every manifest, so none can be skipped.

    def pyiceberg() -> Run:
        def plan() -> object:
            tasks = lab.pyiceberg.catalog.load_table("db.wide").scan(condition).plan_files()
            return as_text((task.file.file_path, len(task.delete_files)) for task in tasks)

        return _in_any_order(timed(plan))

    ours, theirs = race(lambda: _in_any_order(lab.drive("plan", "db.wide", condition)), pyiceberg, runs=3)
    yield Figure("PyIceberg / bergy", theirs, ours, at_least=30)


def many_delete_files(lab: Lab) -> Iterator[Figure]:
    """Plan 10,000 data files and as many delete files, against 1,000 of each."""
    kinds = {
        "position deletes, no partitions": (False, []),
        "equality deletes, ten to a partition": (True, PARTITIONED),
        "equality deletes, no partitions": (True, []),
    }
    for number, (kind, (equality, terms)) in enumerate(kinds.items()):
        sides = []
        expected: list[object] = []
        for count in (10_000, 1000):
            table = f"db.deletes_{number}_{count}"
            lab.java.create(table, COLUMNS, terms)
            _fake_files(lab).appendWithDeletes(lab.java.table(table), count, equality)
            sides.append(functools.partial(_plan_everything, lab, table))
            location = lab.java.table(table).location()
            expected.append(sorted(as_text((f"{location}/data/{n}.parquet", 1) for n in range(count))))
        large, small = race(*sides, runs=9, expected=expected)
        # Linear growth is 10 and quadratic 100. The rest of the goal is room for noise.
        yield Figure(f"{kind}, 10,000 / 1,000", large, small, at_most=12)


def _plan_everything(lab: Lab, table: str) -> Run:
    return _in_any_order(lab.drive("plan", table, "p >= 0"))


def _in_any_order(run: Run) -> Run:
    assert isinstance(run.answer, list)
    assert run.answer
    return Run(sorted(run.answer), run.seconds)


def _fake_files(lab: Lab) -> Any:
    jvm: Any = lab.spark.session._jvm
    return jvm.FakeFiles
