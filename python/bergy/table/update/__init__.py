"""Builders that change a table's definition or its refs."""

from __future__ import annotations

from collections.abc import Callable
from types import TracebackType
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from bergy import _native
from bergy._inputs import schema_of
from bergy._values import milliseconds, plain
from bergy.exceptions import InvalidInputError, NotFoundError
from bergy.schema import Schema
from bergy.table.refs import SnapshotRefType
from bergy.table.sorting import NullOrder
from bergy.table.statistics import StatisticsFile
from bergy.transforms import Transform
from bergy.types import IcebergType, NestedField

if TYPE_CHECKING:
    from typing_extensions import Self

    from bergy.table.transaction import RowChanges, Transaction

__all__ = ["ManageSnapshots", "UpdateSchema", "UpdateSortOrder", "UpdateSpec", "UpdateStatistics"]

Path = str | tuple[str, ...]
Target = TypeVar("Target")


class _Builder(Generic[Target]):
    """Collects steps, each of which sees those before it. `commit`, or the end of a `with`, applies all or none."""

    def __init__(self, transaction: RowChanges) -> None:
        """A table does in place of a transaction."""
        self._owner = transaction
        self._steps: list[Callable[[Target, Transaction], object]] = []

    def commit(self) -> None:
        """Applies the steps to the table, or stages them in the transaction that made the builder."""
        steps, self._steps = self._steps, []

        def apply(transaction: Transaction) -> None:
            target = self._begin(transaction._native)
            for step in steps:
                step(target, transaction)
            self._finish(target, transaction._native)

        if steps:
            self._owner._stage(apply)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        if error is None:
            self.commit()

    def _then(self, step: Callable[[Target], object]) -> Self:
        return self._add(lambda target, _: step(target))

    def _add(self, step: Callable[[Target, Transaction], object]) -> Self:
        self._steps.append(step)
        return self

    def _begin(self, transaction: _native.Transaction) -> Target:
        raise NotImplementedError

    def _finish(self, target: Any, transaction: _native.Transaction) -> None:
        target.commit(transaction)


def _dotted(path: Path) -> str:
    return path if isinstance(path, str) else ".".join(path)


class UpdateSchema(_Builder[_native.UpdateSchema]):
    """Changes a table's columns. A path is `"total"`, `"address.city"` or `("address", "city")`.

    A step that cannot be taken raises at once, and is left out. Only a new name may be another column's until the
    commit, so that two columns can swap theirs.
    """

    def __init__(
        self, transaction: RowChanges, allow_incompatible_changes: bool = False, case_sensitive: bool = True
    ) -> None:
        super().__init__(transaction)
        self._allows_incompatible_changes = allow_incompatible_changes
        self._tried: tuple[_native.UpdateSchema, Transaction] | None = None

    def add_column(
        self,
        path: Path,
        field_type: IcebergType | str,
        doc: str | None = None,
        required: bool = False,
        default_value: Any = None,
    ) -> Self:
        """Adds it at the end of the table, or of its struct.

        A required one needs a default, and so version 3, or else `allow_incompatible_changes` and a table that was
        never written to.
        """
        if required and default_value is None and not self._allows_incompatible_changes:
            raise InvalidInputError(
                f"cannot add '{_dotted(path)}' as a required column without a default. Make it optional or, if the"
                " table was never written to, use update_schema(allow_incompatible_changes=True)"
            )
        *parent, name = path.split(".") if isinstance(path, str) else path
        field = Schema(
            NestedField(0, name, field_type, required, doc, default_value, default_value)
        )._to_json()
        return self._then(lambda update: update.add_field(".".join(parent), field))

    def delete_column(self, path: Path) -> Self:
        return self._then(lambda update: update.delete_column(_dotted(path)))

    def rename_column(self, path_from: Path, new_name: str) -> Self:
        return self._then(lambda update: update.rename_column(_dotted(path_from), new_name))

    def update_column(
        self,
        path: Path,
        field_type: IcebergType | str | None = None,
        required: bool | None = None,
        doc: str | None = None,
    ) -> Self:
        """The type can only widen. `required` is refused unless statistics prove that there is no NULL."""
        name = _dotted(path)
        if field_type is not None:
            field = Schema(NestedField(0, name, field_type))._to_json()
            self._then(lambda update: update.update_type(name, field))
        if required is not None:
            self._then(lambda update: update.require(name) if required else update.make_optional(name))
        return self if doc is None else self._then(lambda update: update.update_doc(name, doc))

    def make_column_optional(self, path: Path) -> Self:
        return self.update_column(path, required=False)

    def set_default_value(self, path: Path, default_value: Any) -> Self:
        """What later writes store when they omit the column. None removes it."""
        return self._then(lambda update: update.set_default(_dotted(path), plain(default_value)))

    def set_identifier_fields(self, *fields: str) -> Self:
        """The required columns that identify a row, for upserts."""
        return self._then(lambda update: update.set_identifier_fields(list(fields)))

    def move_first(self, path: Path) -> Self:
        return self._then(lambda update: update.move_first(_dotted(path)))

    def move_before(self, path: Path, before_path: Path) -> Self:
        return self._then(lambda update: update.move_before(_dotted(path), _dotted(before_path)))

    def move_after(self, path: Path, after_name: Path) -> Self:
        return self._then(lambda update: update.move_after(_dotted(path), _dotted(after_name)))

    def union_by_name(self, new_schema: Any, format_version: int | None = None) -> Self:
        """Adds the fields that only the other schema or frame has, and widens the types that it has wider."""

        def unite(update: _native.UpdateSchema, transaction: Transaction) -> None:
            version = format_version or transaction.table_metadata.format_version
            update.union_by_name(schema_of(new_schema, version)._to_json())

        return self._add(unite)

    def _add(self, step: Callable[[_native.UpdateSchema, Transaction], object]) -> Self:
        if self._tried is None or not self._steps:
            trial = self._owner._trial()
            self._tried = self._begin(trial._native), trial
        update, trial = self._tried
        step(update, trial)
        update.check(trial._native)
        return super()._add(step)

    def _begin(self, transaction: _native.Transaction) -> _native.UpdateSchema:
        return _native.UpdateSchema.begin(transaction)


class UpdateSpec(_Builder[_native.UpdateSpec]):
    """Changes how new files are partitioned. Old files keep the spec that they were written with."""

    def add_field(
        self, source_column_name: str, transform: Transform | str, partition_field_name: str | None = None
    ) -> Self:
        """The transform may be text, such as `bucket[16]`."""
        return self._then(
            lambda update: update.add_field((source_column_name, str(transform), partition_field_name or ""))
        )

    def add_identity(self, source_column_name: str) -> Self:
        return self.add_field(source_column_name, "identity")

    def identity(self, source_column_name: str) -> Self:
        """As `add_identity`."""
        return self.add_identity(source_column_name)

    def remove_field(self, name: str) -> Self:
        return self._then(lambda update: update.remove_field(name))

    def rename_field(self, name: str, new_name: str) -> Self:
        return self._then(lambda update: update.rename_field(name, new_name))

    def _begin(self, transaction: _native.Transaction) -> _native.UpdateSpec:
        return _native.UpdateSpec.begin(transaction)


class UpdateSortOrder(_Builder[list[tuple[str, str, bool, bool]]]):
    """Builds a sort order, which replaces the table's. With no steps, the table is left unsorted."""

    def __init__(self, transaction: RowChanges) -> None:
        super().__init__(transaction)
        self._then(lambda _: None)  # The first commit counts even without steps.

    def asc(
        self,
        source_column_name: str,
        transform: Transform | str = "identity",
        null_order: NullOrder = NullOrder.NULLS_LAST,
    ) -> Self:
        term = source_column_name, str(transform), False, NullOrder(null_order) is NullOrder.NULLS_FIRST
        return self._then(lambda terms: terms.append(term))

    def desc(
        self,
        source_column_name: str,
        transform: Transform | str = "identity",
        null_order: NullOrder = NullOrder.NULLS_LAST,
    ) -> Self:
        term = source_column_name, str(transform), True, NullOrder(null_order) is NullOrder.NULLS_FIRST
        return self._then(lambda terms: terms.append(term))

    def _begin(self, transaction: _native.Transaction) -> list[tuple[str, str, bool, bool]]:
        return []

    def _finish(self, target: Any, transaction: _native.Transaction) -> None:
        transaction.replace_sort_order(target)


class ManageSnapshots(_Builder[_native.ManageSnapshots]):
    """Changes branches and tags, and which snapshot is current."""

    def create_tag(self, snapshot_id: int, tag_name: str, max_ref_age_ms: int | None = None) -> Self:
        """Raises AlreadyExistsError if the name is another snapshot's; `replace_tag` moves it."""
        return self._set_ref(False, SnapshotRefType.TAG, tag_name, snapshot_id, (max_ref_age_ms, None, None))

    def replace_tag(self, snapshot_id: int, tag_name: str, max_ref_age_ms: int | None = None) -> Self:
        return self._set_ref(True, SnapshotRefType.TAG, tag_name, snapshot_id, (max_ref_age_ms, None, None))

    def create_branch(
        self,
        snapshot_id: int,
        branch_name: str,
        max_ref_age_ms: int | None = None,
        max_snapshot_age_ms: int | None = None,
        min_snapshots_to_keep: int | None = None,
    ) -> Self:
        """Raises AlreadyExistsError if the name is another snapshot's; `replace_branch` moves it."""
        retention = max_ref_age_ms, max_snapshot_age_ms, min_snapshots_to_keep
        return self._set_ref(False, SnapshotRefType.BRANCH, branch_name, snapshot_id, retention)

    def replace_branch(
        self,
        snapshot_id: int,
        branch_name: str,
        max_ref_age_ms: int | None = None,
        max_snapshot_age_ms: int | None = None,
        min_snapshots_to_keep: int | None = None,
    ) -> Self:
        retention = max_ref_age_ms, max_snapshot_age_ms, min_snapshots_to_keep
        return self._set_ref(True, SnapshotRefType.BRANCH, branch_name, snapshot_id, retention)

    def remove_tag(self, tag_name: str) -> Self:
        return self._then(lambda refs: refs.remove_tag(tag_name))

    def remove_branch(self, branch_name: str) -> Self:
        return self._then(lambda refs: refs.remove_branch(branch_name))

    def set_current_snapshot(self, snapshot_id: int | None = None, ref_name: str | None = None) -> Self:
        """Makes any snapshot the current one, by its id, or by a branch or tag that exists before this builder."""
        if (snapshot_id is None) == (ref_name is None):
            raise InvalidInputError("set_current_snapshot needs either a snapshot_id or a ref_name")

        def move(refs: _native.ManageSnapshots, transaction: Transaction) -> None:
            if snapshot_id is not None:
                return refs.set_current_snapshot(snapshot_id)
            known = transaction.table_metadata.refs
            if ref_name not in known:
                raise NotFoundError(
                    f"the table has no branch or tag {ref_name}; it has {', '.join(known) or 'none'}"
                )
            return refs.set_current_snapshot(known[ref_name].snapshot_id)

        return self._add(move)

    def rollback_to_snapshot(self, snapshot_id: int) -> Self:
        """Goes back to an ancestor of the current snapshot."""
        return self._then(lambda refs: refs.rollback_to_snapshot(snapshot_id))

    def rollback_to_timestamp(self, timestamp_ms: int) -> Self:
        """Goes back to the newest ancestor that was committed before this time."""
        return self._then(lambda refs: refs.rollback_to_timestamp(milliseconds(timestamp_ms)))

    def fast_forward(self, branch_name: str, to_ref: str) -> Self:
        """Moves the branch to the snapshot of the other ref, of which it must be an ancestor."""
        return self._then(lambda refs: refs.fast_forward(branch_name, to_ref))

    def cherrypick_snapshot(self, snapshot_id: int) -> Self:
        """Applies an append or a dynamic overwrite to the current snapshot."""
        return self._then(lambda refs: refs.cherrypick_snapshot(snapshot_id))

    def revert_snapshot(self, snapshot_id: int) -> Self:
        """Undoes one commit with a new one, keeping those after it, or says which of them depends on it."""
        return self._then(lambda refs: refs.revert_snapshot(snapshot_id))

    def _set_ref(
        self,
        moves: bool,
        kind: SnapshotRefType,
        name: str,
        snapshot_id: int,
        retention: tuple[int | None, int | None, int | None],
    ) -> Self:
        def step(refs: _native.ManageSnapshots, transaction: Transaction) -> None:
            known = transaction.table_metadata.refs.get(name)
            stays = known is not None and (known.snapshot_ref_type, known.snapshot_id) == (kind, snapshot_id)
            refs.set_ref(moves or stays, kind is SnapshotRefType.TAG, name, snapshot_id, *retention)

        return self._add(step)

    def _begin(self, transaction: _native.Transaction) -> _native.ManageSnapshots:
        return _native.ManageSnapshots.begin(transaction)


class UpdateStatistics(_Builder[_native.Transaction]):
    """Changes which files of statistics the table lists. It reads and deletes none."""

    def set_statistics(self, statistics_file: StatisticsFile) -> Self:
        """It takes the place of any that its snapshot has."""
        return self._then(lambda staged: staged.set_statistics(statistics_file._to_json()))

    def remove_statistics(self, snapshot_id: int) -> Self:
        return self._then(lambda staged: staged.remove_statistics(snapshot_id))

    def _begin(self, transaction: _native.Transaction) -> _native.Transaction:
        return transaction

    def _finish(self, target: Any, transaction: _native.Transaction) -> None:
        """Each step is staged already."""
