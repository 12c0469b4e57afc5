"""The shortcuts that bergy can switch off, and how to tell that one of them really acted."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import Any

from differential.engines.program import Program

SETTING = "iceberg_disabled_shortcuts"

INFERRED = (
    "page_reader",
    "column_cache",
    "reader_filters",
    "file_splitting",
    "delete_by_filter",
    "key_index",
    "single_pass_load",
)
"""A round knows that these acted from the files, the statement or a line of their own in the profile.

Any other has acted if the plan, or what a scan skipped, is different without it.
"""

REMOTE = ("disk_cache",)
"""These act only on files in a bucket."""

SIGNS = {
    r"Manifests skipped: [1-9]": ("manifest_pruning",),
    r"[1-9]\d* by partition": ("partition_pruning",),
    r"[1-9]\d* by statistics": ("file_pruning",),
    r"[1-9]\d* at run time": ("run_time_pruning",),
    r"Row groups skipped: [1-9]": ("row_group_pruning", "bloom_filters"),
    r"Rows skipped by page": ("page_pruning",),
    r"Files known from manifests": ("partial_counts",),
    r"Delete files": ("delete_pruning",),
}
"""What in a profile shows that a shortcut is worth switching off for that query."""


def discover(program: Program) -> list[str]:
    """Empty for a release from before the setting."""
    found = program.sql(f"SELECT description FROM duckdb_settings() WHERE name = '{SETTING}'")
    return found[0]["description"].partition("Any of: ")[2].split(", ") if found else []


def switch_off(names: str) -> str:
    return f"SET {SETTING} = '{names}'"


def choose(rng: Random, names: list[str], aims: tuple[str, ...], turn: int) -> list[str]:
    """Settings to compare with the default: the shortcut whose turn it is, one that the step aims at, or many."""
    if not names:
        return []
    chosen = [names[turn % len(names)]]
    if aimed := [name for name in aims if name in names and name not in chosen]:
        chosen.append(rng.choice(aimed))
    if rng.random() < 0.15:
        # One shortcut can hide the fault of another, by skipping the same rows first.
        chosen.append(rng.choice(["all", ", ".join(rng.sample(names, len(names) // 2))]))
    return chosen


def signs_in(work: str) -> tuple[str, ...]:
    return tuple(name for pattern, names in SIGNS.items() if re.search(pattern, work) for name in names)


def uses_cache(profile: Path) -> bool:
    return "Values from the cache" in profile.read_text()


def work_in(profile: Path) -> str:
    """The operators of a query's profile, their estimates and what its scans skipped, without timings."""
    shown = (
        "Manifests skipped",
        "Files skipped",
        "Files known from manifests",
        "Row groups skipped",
        "Rows skipped by page",
        "Delete files",
        "Filters",
        "Estimated Cardinality",
    )

    def lines(node: Any) -> Iterator[str]:
        details = node.get("extra_info", {})
        yield node.get("operator_name", "")
        yield from (f"{key}: {details[key]}" for key in shown if key in details)
        # DuckDB leaves out the tree of a query that reads nothing.
        for child in node.get("children", []):
            yield from lines(child)

    return "\n".join(lines(json.loads(profile.read_text())))
