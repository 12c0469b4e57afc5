"""Opening and planning, on tables whose manifests the Java library or PyIceberg wrote."""

import functools
import json
import time
from collections.abc import Iterator
from pathlib import Path

from bench.lab import Lab, as_text, rows_in
from bench.measure import Figure, Run, Side, Slow
from bench.worker import StoppedError

COLUMNS = "p INT, " + ", ".join(
    f"c{n} {('BIGINT', 'DOUBLE', 'STRING', 'INT')[(n - 1) % 4]}" for n in range(1, 20)
)
FILES_IN_A_MANIFEST = 1000
# Ten files in every manifest, so none can be skipped.
FROM, BELOW = 500_000, 510_000
CONDITION = f"c1 >= {FROM} AND c1 < {BELOW}"
OTHER_ENGINES = ("DuckDB's extension", "Polars", "chDB", "Daft")
PATIENCE = 40  # Seconds.


def create_wide_table(lab: Lab, table: str, partitioned: bool = True) -> None:
    lab.sql(f"CREATE TABLE {table} ({COLUMNS}) {'PARTITIONED BY (p)' if partitioned else ''}")


@functools.cache
def wide_table(lab: Lab, manifests: int) -> str:
    """One of its files exists, and has the one row with a negative c1."""
    table = f"db.wide_{manifests}"
    create_wide_table(lab, table)
    lab.sql(f"INSERT INTO {table} (p, c1, c3) VALUES (0, -7, 'found')")
    lab.java.run(lab.warehouse, "addFakeFiles", table, manifests)
    return table


def many_files(lab: Lab) -> Iterator[Figure]:
    """Plan 100,000 files in 100 manifests, with statistics on 20 columns, against every peer."""
    return _plan(lab, lab.pick(2, 10, 100))


def a_million_files(lab: Lab) -> Iterator[Figure]:
    """The same with 1,000,000 files."""
    return _plan(lab, lab.pick(3, 50, 1000))


def files_by_pyiceberg(lab: Lab) -> Iterator[Figure]:
    """Plan 100,000 files that PyIceberg added in one commit, and so in one manifest, against PyIceberg."""
    table, count = "db.by_pyiceberg", lab.pick(1000, 10_000, 100_000)
    create_wide_table(lab, table)
    with lab.worker("PyIceberg") as worker:
        worker.run("commit_files", lab.warehouse, table, count)
        ours, theirs, floor = lab.race(
            lambda: _in_any_order(lab.drive("metadata", table, "plan", CONDITION)),
            Slow(lambda: _in_any_order(worker.run("plan", lab.warehouse, table, CONDITION))),
            lambda: lab.drive("metadata", table, "decompress"),
            runs=9,
            expected=[*[_tasks_that_match(lab, table, count)] * 2, as_text([[count]])],
        )
    yield Figure("PyIceberg / bergy", theirs, ours, at_least=60)
    # PyIceberg deflates each entry on its own.
    yield Figure("only decompressing, on one core / bergy", floor, ours)


def _tasks_that_match(lab: Lab, table: str, files: int) -> list[tuple[str, ...]]:
    folder = Path(lab.metadata_file(table)).parent.parent
    return sorted(
        as_text((f"{folder}/data/{n}.parquet", 0) for n in range(files) if FROM <= n % 1000 * 1000 < BELOW)
    )


def plan_side(lab: Lab, manifests: int) -> Side:
    table = wide_table(lab, manifests)
    return lambda: _in_any_order(lab.drive("metadata", table, "plan", CONDITION))


def _plan(lab: Lab, manifests: int) -> Iterator[Figure]:
    table = wide_table(lab, manifests)
    files = manifests * FILES_IN_A_MANIFEST
    with lab.worker("PyIceberg") as worker:
        ours, java, pyiceberg, floor, streamed = lab.race(
            plan_side(lab, manifests),
            lambda: _in_any_order(lab.java.run(lab.warehouse, "plan", table, "c1", FROM, BELOW)),
            Slow(lambda: _in_any_order(worker.run("plan", lab.warehouse, table, CONDITION))),
            lambda: lab.drive("metadata", table, "decompress"),
            lambda: lab.drive("metadata", table, "stream"),
            runs=5,
            warm_ups=max(2, 1000 // manifests),
            expected=[*[_tasks_that_match(lab, table, files)] * 3, *[as_text([[files + 1]])] * 2],
        )
    yield Figure("Java / bergy", java, ours, at_least=5)
    yield Figure("PyIceberg / bergy", pyiceberg, ours, at_least=60)
    yield Figure("only decompressing / bergy", floor, ours, at_least=0.5)
    yield Figure(
        "the limit / memory to stream every task", 300, streamed.megabytes or 1, at_least=1, unit="MB"
    )
    for engine in OTHER_ENGINES:
        yield _point_query(lab, table, engine)


def _point_query(lab: Lab, table: str, engine: str) -> Figure:
    """These engines do not give out their plans, so both sides run a query that must plan, and reads one file."""
    query, file, what = "SELECT c3 FROM {} WHERE c1 = -7", lab.metadata_file(table), engine
    bergy = functools.partial(lab.sql, query.format(table))
    found = [[("found",)]] * 2
    with lab.worker(engine) as worker:
        peer = functools.partial(worker.run, "open_and_query", "t", file, query.format("t"), within=PATIENCE)
        start = time.perf_counter()
        try:
            first = peer()
        except StoppedError:
            first, what = Run(found[0], time.perf_counter() - start), f"{engine}, stopped"
        is_quick = first.seconds < 5
        ours, theirs = lab.race(bergy, peer if is_quick else Slow(lambda: first), runs=3, expected=found)
    return Figure(f"as a query, {what} / bergy", theirs, ours, at_least=3)


def many_delete_files(lab: Lab) -> Iterator[Figure]:
    """Plan 10,000 data files and as many delete files, against 1,000 of each."""
    kinds = {
        "position deletes, no partitions": (False, False),
        "equality deletes, ten to a partition": (True, True),
        "equality deletes, no partitions": (True, False),
    }
    most = lab.pick(100, 10_000, 10_000)
    for number, (kind, (equality, partitioned)) in enumerate(kinds.items()):
        sides = []
        expected: list[object] = []
        for count in (most, most // 10):
            table = f"db.deletes_{number}_{count}"
            create_wide_table(lab, table, partitioned)
            lab.java.run(lab.warehouse, "addFakeDeletes", table, count, equality)
            sides.append(functools.partial(_plan_everything, lab, table))
            folder = Path(lab.metadata_file(table)).parent.parent
            expected.append(sorted(as_text((f"{folder}/data/{n}.parquet", 1) for n in range(count))))
        large, small = lab.race(*sides, runs=9, expected=expected)
        # Linear growth is 1 and quadratic 0.1. The rest of the goal is room for noise.
        yield Figure(f"{kind}, ten times 1,000 / 10,000", 10 * small.median, large, at_least=0.83)


def long_history(lab: Lab) -> Iterator[Figure]:
    """Open a table with 10,000 snapshots, against Java."""
    count = lab.pick(100, 10_000, 10_000)
    table = table_with_history(lab, count)
    ours, ours_warm, java = lab.race(
        open_side(lab, count),
        lambda: lab.drive("metadata", table, "reopen"),
        lambda: lab.java.run(lab.warehouse, "open", table),
        runs=21,
        warm_ups=20,
    )
    yield Figure("Java / bergy in a new process", java, ours, at_least=5)
    yield Figure("Java / bergy, both warm", java, ours_warm, at_least=5)


def open_side(lab: Lab, snapshots: int) -> Side:
    return functools.partial(lab.drive, "metadata", table_with_history(lab, snapshots), "open")


@functools.cache
def table_with_history(lab: Lab, snapshots: int) -> str:
    """Repeats a snapshot that Java made: that many real commits would write 40 GB of metadata."""
    table = f"db.history_{snapshots}"
    lab.sql(f"CREATE TABLE {table} (id BIGINT)")
    lab.java.run(lab.warehouse, "commitRows", table, 2)
    file = Path(lab.metadata_file(table))
    metadata = json.loads(file.read_text())
    last = metadata["snapshots"][-1]
    metadata["snapshots"] = [
        last
        | {
            "snapshot-id": last["snapshot-id"] ^ age,
            "parent-snapshot-id": last["snapshot-id"] ^ (age + 1),
            "sequence-number": snapshots - age,
            "timestamp-ms": last["timestamp-ms"] - age,
        }
        for age in reversed(range(snapshots))
    ]
    metadata["snapshot-log"] = [
        {key: snapshot[key] for key in ("timestamp-ms", "snapshot-id")} for snapshot in metadata["snapshots"]
    ]
    file.write_text(json.dumps(metadata | {"last-sequence-number": snapshots}, separators=(",", ":")))
    return table


def _plan_everything(lab: Lab, table: str) -> Run:
    return _in_any_order(lab.drive("metadata", table, "plan", "p >= 0"))


def _in_any_order(run: Run) -> Run:
    return Run(sorted(rows_in(run)), run.seconds, run.megabytes)
