"""bergy against itself on a tenth of the data."""

import functools
from collections.abc import Callable, Iterator

from bench import changing, committing, loading, planning, starting, tpch, upkeep
from bench.lab import Lab
from bench.measure import Figure, Run, Side

# Linear growth is 1 and quadratic 0.1. The rest is room for noise, and for data that outgrows a cache.
LEAST = 0.77
# A run of a few milliseconds needs more repeats, and one of a minute can do with fewer.
RUNS = {"open": 21, "tpch": 1}


def ten_times_the_size(lab: Lab) -> Iterator[Figure]:
    """How time and memory grow from a tenth of each benchmark's size to all of it."""
    works: dict[str, Callable[[int], Side]] = {
        "plan": lambda tenths: planning.plan_side(lab, tenths * lab.pick(1, 10, 100)),
        "open": lambda tenths: planning.open_side(lab, tenths * lab.pick(10, 1000, 1000)),
        "commit-files": lambda tenths: committing.files_side(lab, tenths * lab.pick(10, 1000, 10_000)),
        "load-plain": lambda tenths: loading.load_side(lab, lab.scale * tenths / 10, ""),
        "load-partitions": lambda tenths: loading.load_side(lab, lab.scale * tenths / 10, loading.BUCKETS),
        "merge-cow": lambda tenths: changing.merge_side(lab, lab.scale * tenths / 10, "copy-on-write"),
        "merge-mor": lambda tenths: changing.merge_side(lab, lab.scale * tenths / 10, "merge-on-read"),
        "compact": lambda tenths: upkeep.compaction_side(lab, tenths * lab.pick(1, 2, 10)),
        "start": lambda tenths: starting.start_side(lab, tenths * lab.pick(1, 10, 10)),
        "tpch": lambda tenths: functools.partial(tpch.total_in_bergy, lab, lab.pick(0.001, 0.01, 1) * tenths),
    }
    for name, work in works.items():
        sides = (functools.partial(_unchecked, work(tenths)) for tenths in (10, 1))
        large, small = lab.race(*sides, runs=RUNS.get(name, 3), warm_ups=0)
        yield Figure(f"{name}, ten times the tenth / the whole", 10 * small.median, large, at_least=LEAST)
        ten_tenths, whole = 10 * (small.megabytes or 1), large.megabytes or 1
        yield Figure(f"{name}, the same of memory", ten_tenths, whole, at_least=LEAST, unit="MB")


def _unchecked(side: Side) -> Run:
    """The two sizes have different answers, which each benchmark checks against a peer's."""
    run = side()
    return Run(None, run.seconds, run.megabytes)
