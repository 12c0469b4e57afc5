"""Timing sides against each other, and judging the ratio."""

import re
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path


@dataclass(frozen=True)
class Run:
    answer: object
    seconds: float
    megabytes: float | None = None  # The peak of resident memory, where the side has a process to itself.


Side = Callable[[], Run]


@dataclass(frozen=True)
class Slow:
    """A side that takes so long that it runs once, in the last round."""

    side: Side


@dataclass(frozen=True)
class Sample:
    median: float
    lowest: float
    highest: float
    runs: int
    megabytes: float | None = None

    @staticmethod
    def of(runs: Sequence[Run]) -> "Sample":
        times = [run.seconds for run in runs]
        peak = max((run.megabytes for run in runs if run.megabytes), default=None)
        return Sample(statistics.median(times), min(times), max(times), len(times), peak)

    def __float__(self) -> float:
        return self.median


def timed(work: Callable[[], object]) -> Run:
    start = time.perf_counter()
    answer = work()
    return Run(answer, time.perf_counter() - start)


def peak_megabytes_of(process_id: int) -> float:
    found = re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{process_id}/status").read_text())
    return int(found[1]) * 1024 / 1e6 if found else 0


def cpu_seconds_of(process_id: int) -> float:
    """Of all its threads, also those that have ended."""
    return time.clock_gettime((~process_id << 3) | 2)  # As clock_getcpuclockid(3) numbers them.


def with_peak_of(process_id: int, side: Side) -> Run:
    Path(f"/proc/{process_id}/clear_refs").write_text("5")  # Resets the peak.
    run = side()
    return Run(run.answer, run.seconds, peak_megabytes_of(process_id))


def require_equal(actual: object, expected: object) -> None:
    if actual != expected:
        raise AssertionError(f"the answers differ:\n{str(actual)[:1000]}\n{str(expected)[:1000]}")


def race(
    sides: Sequence[Side | Slow], runs: int, warm_ups: int, expected: Sequence[object] | None
) -> list[Sample]:
    """The sides take turns, so that a change in the machine's load hits all alike.

    Every run must give its side's `expected` answer, or else the same answer as the first side.
    """
    kept: list[list[Run]] = [[] for _ in sides]
    for turn in range(-warm_ups, runs):
        results = {
            index: side.side() if isinstance(side, Slow) else side()
            for index, side in enumerate(sides)
            if turn == runs - 1 or not isinstance(side, Slow)
        }
        for index, result in results.items():
            require_equal(result.answer, expected[index] if expected else results[0].answer)
            kept[index] += [result] if turn >= 0 else []
    return [Sample.of(side) for side in kept]


@dataclass(frozen=True)
class Figure:
    """`value` as a multiple of `base`, chosen so that more is better for bergy, and the goal, if there is one."""

    what: str
    value: Sample | float
    base: Sample | float
    at_least: float | None = None
    unit: str = "s"

    @property
    def ratio(self) -> float:
        return float(self.value) / float(self.base)

    @property
    def met(self) -> bool:
        return self.ratio >= (self.at_least or 0)

    def to_json(self) -> dict[str, object]:
        return asdict(self) | {"ratio": self.ratio, "met": self.met}

    def __str__(self) -> str:
        text = f"{self.what}: {self._show(self.value)} / {self._show(self.base)} = {self.ratio:.2f}"
        if self.at_least is None:
            return text
        return f"{text} (goal: at least {self.at_least:.3g}; {'met' if self.met else 'MISSED'})"

    def _show(self, amount: Sample | float) -> str:
        text = f"{float(amount):.4g} {self.unit}"
        if not isinstance(amount, Sample):
            return text
        spread = f"{amount.lowest:.3g} to {amount.highest:.3g}" if amount.runs > 1 else "one run"
        return f"{text} [{spread}{f', {amount.megabytes:.0f} MB' if amount.megabytes else ''}]"
