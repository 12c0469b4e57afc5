"""Work at the sizes that docs/limits.md promises, with its results checked.

As a program, it runs each case, or those named, at a tenth of its size and at full size, and prints the cost.
It fails if a step's CPU time grows much faster than its size.
"""

import json
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from capped_program import GIB, Outcome, Program, rows_of

Steps = Iterator[tuple[str, Outcome]]


def step(program: Program, name: str, script: str, *expected: object) -> tuple[str, Outcome]:
    outcome = program.succeed(*program.script(script))
    values = tuple(value for row in rows_of(outcome) for value in row.values())
    assert values == expected, f"{name}: {str(values)[:200]}"
    return name, outcome


def newest_metadata(program: Program) -> Path:
    return max(program.folder.glob("warehouse/default/t/metadata/*.metadata.json"))


def columns(program: Program, size: int) -> Steps:
    names = [f"c{i}" for i in range(size)]
    values = [str(i) for i in range(size)]
    yield step(program, "create", f"CREATE TABLE t ({', '.join(f'{name} bigint' for name in names)})")
    yield step(program, "insert", f"INSERT INTO t VALUES ({', '.join(values)})")
    (program.folder / "wide.csv").write_text(f"{','.join(names)}\n-1,{','.join(values[1:])}\n")
    yield "load", program.succeed("load", "t", "wide.csv")
    yield step(program, "select one", f"SELECT {names[-1]} FROM t WHERE c0 = 0", size - 1)
    yield step(program, "update", "UPDATE t SET c0 = 7 WHERE c0 = 0")
    yield step(program, "select all", "SELECT * FROM t WHERE c0 = 7", 7, *range(1, size))
    yield step(program, "add a column", "ALTER TABLE t ADD COLUMN added int")
    yield "check", program.succeed("check", "--deep", "t")


def snapshots(program: Program, size: int) -> Steps:
    """The history is one snapshot's entry repeated, since each real commit rewrites all that came before."""
    program.sql("CREATE TABLE t (id bigint); INSERT INTO t VALUES (1)")
    path = newest_metadata(program)
    table = json.loads(path.read_text())
    (last,) = table["snapshots"]
    table["snapshots"] = [
        last
        | {
            "snapshot-id": i,
            "parent-snapshot-id": i - 1 or None,
            "timestamp-ms": last["timestamp-ms"] - size + i,
        }
        for i in range(1, size)
    ] + [last | {"parent-snapshot-id": size - 1}]
    table["snapshot-log"] = [
        {key: one[key] for key in ("snapshot-id", "timestamp-ms")} for one in table["snapshots"]
    ]
    path.write_text(json.dumps(table))

    yield step(program, "insert", "INSERT INTO t VALUES (2)")
    yield step(program, "select", "SELECT count(*) FROM t", 2)
    yield step(program, "time travel", "SELECT id FROM t VERSION AS OF 1", 1)
    yield step(program, "history", "SELECT count(*) FROM t.history WHERE is_current_ancestor", size + 1)
    yield step(program, "delete", "DELETE FROM t WHERE id = 2")
    expire = "CALL system.expire_snapshots('t', older_than => now() + INTERVAL 1 DAY)"
    yield "expire", program.succeed(*program.script(expire))
    assert program.sql("SELECT id, (SELECT count(*) FROM t.snapshots) AS kept FROM t") == [
        {"id": 1, "kept": 1}
    ]


def partitions(program: Program, size: int) -> Steps:
    program.sql("CREATE TABLE t (id bigint, p bigint) PARTITIONED BY (p)")
    yield step(program, "insert", f"INSERT INTO t SELECT range, range % {size} FROM range({2 * size})")
    yield step(program, "select one", "SELECT id FROM t WHERE p = 5 ORDER BY id", 5, size + 5)
    yield step(program, "select all", "SELECT count(DISTINCT id) FROM t", 2 * size)
    yield step(program, "list", "SELECT count(*) FROM t.partitions WHERE file_count = 1", size)
    yield step(program, "delete half", f"DELETE FROM t WHERE p < {size // 2}; SELECT count(*) FROM t", size)


def in_list(program: Program, size: int) -> Steps:
    program.sql(
        "CREATE TABLE t (id bigint, s string) PARTITIONED BY (bucket(8, id));"
        f"INSERT INTO t SELECT range, 'k' || range FROM range({3 * size})"
    )
    numbers = ", ".join(str(3 * i) for i in range(size))
    texts = ", ".join(f"'k{3 * i}'" for i in range(size))
    yield step(program, "numbers", f"SELECT count(*) FROM t WHERE id IN ({numbers})", size)
    yield step(program, "strings", f"SELECT count(*) FROM t WHERE s IN ({texts})", size)
    yield step(program, "negated", f"SELECT count(*) FROM t WHERE id NOT IN ({numbers})", 2 * size)
    yield step(program, "delete", f"DELETE FROM t WHERE id IN ({numbers}); SELECT count(*) FROM t", 2 * size)


Case = Callable[[Program, int], Steps]
FULL_SIZES: dict[Case, int] = {columns: 10_000, snapshots: 100_000, partitions: 100_000, in_list: 100_000}


def measure(case: Case, size: int, cpu_seconds: int) -> dict[str, Outcome]:
    with tempfile.TemporaryDirectory() as folder:
        return dict(case(Program(Path(folder), cpu_seconds, 8 * GIB), size))


def main(names: list[str]) -> int:
    too_slow = []
    for case, size in FULL_SIZES.items():
        if names and case.__name__ not in names:
            continue
        tenth = measure(case, size // 10, 60)
        for name, full in measure(case, size, 600).items():
            title = f"{case.__name__}, {name}"
            print(
                f"{title}: {tenth[name].cpu_seconds:.2f} s at {size // 10:,}; {full.cpu_seconds:.2f} s "
                f"and {full.peak_bytes >> 20} MiB at {size:,}",
                flush=True,
            )
            if full.cpu_seconds > 25 * tenth[name].cpu_seconds:
                too_slow.append(title)
    if too_slow:
        print("error: out of proportion:", "; ".join(too_slow), file=sys.stderr)
    return 1 if too_slow else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
