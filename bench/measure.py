"""Timing two sides against each other, and judging the ratio."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Run:
    answer: object
    seconds: float


def timed(work: Callable[[], object]) -> Run:
    start = time.perf_counter()
    answer = work()
    return Run(answer, time.perf_counter() - start)


def require_equal(actual: object, expected: object) -> None:
    if actual != expected:
        raise AssertionError(f"the answers differ:\n{str(actual)[:1000]}\n{str(expected)[:1000]}")


def race(
    *sides: Callable[[], Run], runs: int, warm_ups: int = 1, expected: list[object] | None = None
) -> list[float]:
    """The median seconds of each side. They take turns, so that a change in the machine's load hits all alike.

    Every run must give its side's `expected` answer, or else the same answer as the other sides.
    """
    rounds = []
    for _ in range(warm_ups + runs):
        results = [side() for side in sides]
        for result, answer in zip(results, expected or [results[-1].answer] * len(sides), strict=True):
            require_equal(result.answer, answer)
        rounds.append([result.seconds for result in results])
    return [statistics.median(times) for times in zip(*rounds[warm_ups:], strict=True)]


@dataclass(frozen=True)
class Figure:
    """`value` as a multiple of `base`, and the goal for that ratio, if it has one."""

    what: str
    value: float
    base: float
    at_least: float | None = None
    at_most: float | None = None
    unit: str = "s"

    @property
    def ratio(self) -> float:
        return self.value / self.base

    @property
    def met(self) -> bool:
        return (self.at_least or 0) <= self.ratio <= (self.at_most or self.ratio)

    def __str__(self) -> str:
        text = f"{self.what}: {self.value:.4g} {self.unit} / {self.base:.4g} {self.unit} = {self.ratio:.2f}"
        if self.at_least is None and self.at_most is None:
            return text
        goal = f"at least {self.at_least}" if self.at_least else f"at most {self.at_most}"
        return f"{text} (goal: {goal}; {'met' if self.met else 'MISSED'})"
