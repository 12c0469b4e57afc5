"""The writers of `serve-maintain`. `python -m bench.busy_writers KIND SCRATCH ROWS SECONDS_BETWEEN URL` runs one.

It makes its first commit and prints a line. From the next line on its input it goes on at its pace, through the
server that the latest line names, and at the end of the input it prints how many commits it has made. Each round
follows from its number, so the rows that the table must have do too. A commit that fails ends it.
"""

import select
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyarrow as pa

TABLE = "db.busy"
#: PyIceberg alone appends to this one, and never retries.
TOUCHY_TABLE = "db.touchy"
ROWS_A_ROUND = 200

Write = Callable[[int], None]


def ids_of(kind: str, stored_rows: int, round_number: int) -> list[int]:
    if kind == "appended":
        first = stored_rows + (round_number - 1) * ROWS_A_ROUND
        return list(range(first, first + ROWS_A_ROUND))
    step = stored_rows // ROWS_A_ROUND
    return [n * step + round_number * 7919 % step for n in range(ROWS_A_ROUND)]


def _rows(kind: str, stored_rows: int, round_number: int) -> pa.Table:
    ids = ids_of(kind, stored_rows, round_number)
    count = len(ids)
    return pa.table({"part": [kind] * count, "id": ids, "v": [round_number] * count, "text": ["new"] * count})


def _pyiceberg(stored_rows: int, url: str) -> Write:
    from peers.python import PyIceberg

    tables = [PyIceberg({"uri": url}).catalog.load_table(name) for name in (TABLE, TOUCHY_TABLE)]

    def write(round_number: int) -> None:
        tables[0].refresh()
        for table in tables:
            table.append(_rows("appended", stored_rows, round_number))

    return write


def _equality_deletes(stored_rows: int, url: str) -> Write:
    import bergy

    table = bergy.load_catalog("default", uri=url).load_table(TABLE)

    def write(round_number: int) -> None:
        table.upsert(_rows("upserted", stored_rows, round_number), ["part", "id"], equality_deletes=True)

    return write


def _spark(stored_rows: int, url: str, scratch: Path) -> Write:
    from peers.spark import Spark

    settings = {
        "spark.master": "local[1]",
        "spark.sql.shuffle.partitions": "1",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:ReservedCodeCacheSize=256m",
    }
    spark: Any = Spark(scratch, settings)
    catalog = f"port{url.rsplit(':', 1)[1]}"
    spark.attach(catalog, {"type": "rest", "uri": url})

    def write(round_number: int) -> None:
        first, second = ids_of("merged", stored_rows, round_number)[:2]
        spark.sql(
            f"MERGE INTO {catalog}.{TABLE} t USING (SELECT id FROM range({first}, {stored_rows}, {second - first})) s "
            f"ON t.part = 'merged' AND t.id = s.id WHEN MATCHED THEN UPDATE SET v = {round_number}, text = 'new'"
        )

    return write


def main(kind: str, scratch: Path, stored_rows: int, seconds_between: float, url: str) -> None:
    def connect(server: str) -> Write:
        if kind == "merged":
            return _spark(stored_rows, server, scratch)
        return (_pyiceberg if kind == "appended" else _equality_deletes)(stored_rows, server)

    rounds = 1
    connect(url)(rounds)
    print("ready", flush=True)
    while line := sys.stdin.readline():
        write = connect(line.strip())
        print("connected", flush=True)
        next_time = time.monotonic()
        while not select.select([sys.stdin], [], [], max(0, next_time - time.monotonic()))[0]:
            next_time = time.monotonic() + seconds_between
            rounds += 1
            write(rounds)
    print(rounds, flush=True)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]), float(sys.argv[4]), sys.argv[5])
