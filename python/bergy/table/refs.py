"""Branches and tags."""

import enum
from dataclasses import dataclass

__all__ = ["MAIN_BRANCH", "SnapshotRef", "SnapshotRefType"]

MAIN_BRANCH = "main"


class SnapshotRefType(str, enum.Enum):
    BRANCH = "branch"
    TAG = "tag"

    def __str__(self) -> str:
        return self.value


@dataclass(frozen=True)
class SnapshotRef:
    """A name for a snapshot, and how long expiry keeps it. None means the table's default."""

    snapshot_id: int
    snapshot_ref_type: SnapshotRefType
    min_snapshots_to_keep: int | None = None
    max_snapshot_age_ms: int | None = None
    max_ref_age_ms: int | None = None
