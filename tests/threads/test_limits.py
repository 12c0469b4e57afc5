"""On a machine that seems to have 64 cores, the program keeps to its threads and its memory, as seen from outside."""

import contextlib
import os
import statistics
import tempfile
import time
import unittest
from dataclasses import dataclass, field
from pathlib import Path

from capped_program import GIB, Program, text_of

FULL_SIZE = "BERGY_FULL_SIZES" in os.environ
ROWS = 12_000_000 if FULL_SIZE else 1_500_000
MEMORY_LIMIT = 500_000_000 if FULL_SIZE else 150_000_000
THREADS = 2
LIMITS = ("--threads", str(THREADS), "--memory-limit", str(MEMORY_LIMIT))
# Those that sync files, those of the allocators, and those that wait for their turn.
MOST_WAITING_THREADS = 22
# Beside other tests, a thread that has handed its turn on must wait for a core before it can sleep.
HANDING_OVER = 0 if FULL_SIZE else 1


@dataclass(frozen=True)
class Usage:
    out: str = field(repr=False)
    most_threads: int
    running_threads: float
    """How many were running or ready to run, in the median sample."""
    peak_bytes: int


def thread_states(process_id: int) -> list[str]:
    states = []
    for task in Path(f"/proc/{process_id}/task").iterdir():
        with contextlib.suppress(OSError):  # The thread has ended.
            states.append((task / "stat").read_text().rpartition(") ")[2][0])
    return states


@unittest.skipUnless("BERGY_MANY_CORES" in os.environ, "only an optimised program is measured")
class Limits(unittest.TestCase):
    def setUp(self):
        self.program = Program(
            Path(self.enterContext(tempfile.TemporaryDirectory())),
            cpu_seconds=300,
            memory_bytes=16 * GIB,
            variables={"LD_PRELOAD": os.environ["BERGY_MANY_CORES"]},
        )

    def watch(self, *arguments: str) -> Usage:
        samples = []
        with tempfile.TemporaryFile() as log:
            process = self.program.start(arguments, log.fileno(), log.fileno())
            while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
                samples.append(thread_states(process.pid))
                time.sleep(0.005)
            process.returncode = os.waitstatus_to_exitcode(ended[1])
            assert process.returncode == 0, text_of(log)
            running = statistics.median(states.count("R") for states in samples)
            return Usage(text_of(log), max(map(len, samples)), running, ended[2].ru_maxrss * 1024)

    def within_limits(self, *arguments: str) -> str:
        usage = self.watch(*arguments, *LIMITS)
        if FULL_SIZE:
            print(arguments[-1][:40], usage)
        with self.subTest(arguments):
            assert usage.running_threads <= THREADS + HANDING_OVER, usage
            assert usage.most_threads <= THREADS + MOST_WAITING_THREADS, usage
            assert usage.peak_bytes <= 1.25 * MEMORY_LIMIT + 100_000_000, usage
        return usage.out

    def sql(self, text: str) -> str:
        return self.within_limits("sql", "--format", "csv", "-c", text)

    def test_without_a_limit_it_takes_the_cores(self):
        usage = self.watch("sql", "-c", "SELECT sleep_ms(200)")
        assert usage.most_threads > THREADS + MOST_WAITING_THREADS, usage

    def test_a_write_a_scan_a_merge_and_a_compaction(self):
        self.sql(
            "CREATE TABLE t PARTITIONED BY (p) TBLPROPERTIES ('write.merge.mode' = 'copy-on-write') AS"
            " SELECT id, id % 4 AS p, 0 AS n, concat('a comment that takes up some room: ', hash(id), '/', id) AS note"
            f" FROM range({ROWS}) r(id)"
        )
        self.sql(
            "MERGE INTO t USING (SELECT id, note || '!' AS note FROM t WHERE id % 3 = 0) s ON t.id = s.id"
            " WHEN MATCHED THEN UPDATE SET n = 1, note = s.note"
        )
        self.sql(
            "CALL system.rewrite_data_files(table => 't', sort_order => 'note', options => map('rewrite-all', 'true'))"
        )
        # Thrice, so that the cache fills.
        found = self.sql("SELECT sum(id), sum(n), count_if(note LIKE '%!') FROM t;" * 3)
        assert found.count(f"{ROWS * (ROWS - 1) // 2},{ROWS // 3},{ROWS // 3}") == 3, found
        self.within_limits("check", "--deep", "t")
