"""Commits, against Java and PyIceberg. All three use the SQLite catalog, and all sync what they write."""

import os
import statistics
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from bench.lab import COMPRESSION, Lab, rows_in
from bench.measure import Figure, Run, Side, Slow, timed
from bench.planning import create_wide_table
from peers.bergy import Bergy, properties

TABLE = "db.committed"
# A file system in memory, where a sync costs nothing.
IN_MEMORY = Path("/dev/shm")


def existing_files(lab: Lab) -> Iterator[Figure]:
    """Commit 100,000 existing files, with statistics on 20 columns, in one snapshot."""
    count = lab.pick(100, 10_000, 100_000)
    with lab.worker("PyIceberg") as worker:
        ours, java, pyiceberg = lab.race(
            files_side(lab, count),
            _into_wide_table(lab, lambda: lab.java.run(lab.warehouse, "commitFiles", TABLE, count)),
            Slow(_into_wide_table(lab, lambda: worker.run("commit_files", lab.warehouse, TABLE, count))),
            runs=3,
            warm_ups=2,
        )
    yield Figure("Java / bergy", java, ours, at_least=3)
    yield Figure("PyIceberg / bergy", pyiceberg, ours, at_least=30)


def files_side(lab: Lab, count: int) -> Side:
    return _into_wide_table(lab, lambda: lab.drive("commit", TABLE, "files", count))


def _into_wide_table(lab: Lab, commit: Side) -> Side:
    columns = "partition, record_count, file_size_in_bytes, column_sizes, lower_bounds, upper_bounds"

    def side() -> Run:
        create_wide_table(lab, TABLE)
        run = commit()
        answer = lab.sql(
            f"SELECT count(*), sum(hash(parse_filename(file_path), {columns})) FROM {TABLE}.files"
        )
        lab.sql(f"DROP TABLE {TABLE} PURGE")
        return Run(answer.answer, run.seconds, run.megabytes)

    return side


def rows_with_sync(lab: Lab) -> Iterator[Figure]:
    """Commit one row 1,000 times, on disk."""
    return _rows(lab, lab.home)


def rows_without_sync(lab: Lab) -> Iterator[Figure]:
    """The same on a file system in memory, where no side pays for syncing."""
    return _rows(lab, IN_MEMORY)


def _rows(lab: Lab, folder: Path) -> Iterator[Figure]:
    count = lab.pick(10, 50, 1000)
    tenths: list[tuple[float, float]] = []

    def bergy(warehouse: Path) -> Run:
        run = lab.drive("commit", TABLE, "rows", count, warehouse=warehouse)
        ends = [float(end) for (end,) in rows_in(run)]
        tenth = count // 10
        files = sorted(warehouse.rglob("*.metadata.json"))
        larger = _time_to_write(files[-tenth:], warehouse) - _time_to_write(files[1 : tenth + 1], warehouse)
        tenths.append((ends[tenth - 1], ends[-1] - ends[-tenth - 1] - larger))
        return run

    with lab.worker("PyIceberg") as worker:
        ours, java, pyiceberg = lab.race(
            _in_new_warehouse(folder, bergy),
            _in_new_warehouse(folder, lambda home: lab.java.run(home, "commitRows", TABLE, count)),
            Slow(_in_new_warehouse(folder, lambda home: worker.run("commit_rows", home, TABLE, count))),
            runs=3,
        )
    yield Figure("Java / bergy", java, ours, at_least=3)
    yield Figure("PyIceberg / bergy", pyiceberg, ours, at_least=10)
    first, last = map(statistics.median, zip(*tenths, strict=True))
    yield Figure("the first tenth / the last, less writing its larger metadata", first, last, at_least=0.67)


def _in_new_warehouse(folder: Path, commit: Callable[[Path], Run]) -> Side:
    def side() -> Run:
        with tempfile.TemporaryDirectory(prefix="bergy-bench-", dir=folder) as warehouse:
            bergy = Bergy("--warehouse", warehouse)
            bergy.sql("CREATE NAMESPACE db", f"CREATE TABLE {TABLE} (id BIGINT) {properties(COMPRESSION)}")
            os.sync()
            run = commit(Path(warehouse))
            answer = bergy.query(
                f"SELECT sum(id)::INT AS s, (SELECT count(*) FROM {TABLE}.snapshots) AS n FROM {TABLE}"
            )
        return Run(answer, run.seconds, run.megabytes)

    return side


def _time_to_write(files: list[Path], folder: Path) -> float:
    contents = [file.read_bytes() for file in files]
    with tempfile.TemporaryDirectory(dir=folder) as scratch:

        def write() -> None:
            for number, content in enumerate(contents):
                with Path(scratch, str(number)).open("wb", buffering=0) as file:
                    file.write(content)
                    os.fsync(file.fileno())

        return timed(write).seconds
