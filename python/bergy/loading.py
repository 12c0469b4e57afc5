"""The options and the result of `Catalog.load_files`, which does what `bergy load` does."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, Literal, TypedDict

from bergy import _native
from bergy._values import name_list, text_properties
from bergy.exceptions import InvalidInputError
from bergy.expressions import Filter, to_native
from bergy.table.transaction import MoreOptions, WriteResult, _options, _upsert_options, _UpsertOptions
from bergy.types import IcebergType

__all__ = ["FileOptions", "LoadOptions", "LoadResult"]

Path = str | os.PathLike[str]


class FileOptions(TypedDict, total=False):
    """How files become rows, in a load and in a sync of a folder."""

    # The table.
    partition_by: Iterable[str]
    properties: Mapping[str, object]
    types: Mapping[str, IcebergType | str]
    # Finding the rows.
    format: Literal["csv", "json", "jsonl", "xlsx", "parquet", "orc", "avro", "debezium"]
    encoding: str
    sheet: str | int
    delimiter: str
    quote: Literal['"', "'", "none"]
    escape: Literal["quoted", "all"]
    header_line: int
    data_line: int
    skip_footer: int
    totals: Literal["skip", "load"]
    source_table: Iterable[str]
    # Choosing the columns.
    columns: Iterable[str]
    ignore: Iterable[str]
    rename_keys: Mapping[str, str]
    variant_column: str
    file_column: str
    no_folder_columns: bool
    # Reading the values.
    null: Iterable[str]
    trim: bool
    keep_quoted: bool
    fill_merged: bool
    percent: bool
    date_order: Literal["dmy", "mdy", "ymd"]
    years_from: int
    decimal_mark: Literal[".", ","]
    time_unit: Literal["s", "ms", "us", "ns", "excel"]
    # Upserts and change feeds.
    upsert: bool
    key: Iterable[str]
    op_column: str
    order_by: str
    missing_columns: Literal["keep", "null"]
    remember: timedelta | Literal[0]
    rewrite_unchanged: bool
    equality_deletes: bool


class LoadOptions(FileOptions, total=False):
    """The flags of `bergy load`: `--date-order dmy` is `date_order="dmy"`, and `--dry-run` is `dry_run=True`.

    `--type`, `--property` and `--rename-key` are the mappings `types`, `properties` and `rename_keys`. Where a flag
    takes several names, the option takes one or a list. `memory_limit` is in bytes. None is as if it were not given.
    """

    merge_schema: bool
    # The commit.
    new_files: bool
    overwrite: bool
    replace_where: Filter
    dry_run: bool
    rejects: Path
    branch: str
    idempotency_key: str
    snapshot_properties: Mapping[str, object]
    memory_limit: int


@dataclass(frozen=True)
class LoadResult(WriteResult):
    """What a load did. A dry run counts the rows that it read, and none as written."""

    created: bool = False
    new_columns: dict[str, str] = field(default_factory=dict)
    """The types of a new table's columns, or of those that were added to one."""
    files_read: int = 0
    files_skipped: int = 0
    """With `new_files`: how many the table has had."""
    changed_files: tuple[str, ...] = ()
    """Those of them that have changed since."""
    rows_read: int = 0
    rows_rejected: int = 0
    first_rejection: str = ""
    notes: tuple[str, ...] = ()
    """What was inferred about the files."""
    columns: dict[str, str] = field(default_factory=dict)
    """Of a dry run: the types that the rows were read as."""
    first_rows: tuple[tuple[str, ...], ...] = ()
    """Of a dry run: a few rows, as text."""


_UPSERT_OPTIONS = (
    "key",
    "op_column",
    "order_by",
    "missing_columns",
    "remember",
    "rewrite_unchanged",
    "equality_deletes",
)
_CONVERSIONS: dict[str, Any] = {
    **dict.fromkeys(("partition_by", "source_table", "columns", "ignore", "null"), name_list),
    "properties": text_properties,
    "types": lambda types: {name: str(kind) for name, kind in types.items()},
    "rename_keys": dict,
    "rejects": os.fspath,
    "sheet": str,
}


def _check(function: str, given: Mapping[str, object], known: Mapping[str, object]) -> None:
    if unknown := sorted(given.keys() - known.keys()):
        raise TypeError(f"{function}() got an unexpected keyword argument {unknown[0]!r}")
    if not isinstance(given.get("upsert", False), bool):
        raise InvalidInputError(f"upsert is True or False, and not {given['upsert']!r}")
    for name in _UPSERT_OPTIONS:
        if given.get(name, False) is not False and not given.get("upsert"):
            raise InvalidInputError(f"{name} needs upsert=True")


def _plain(given: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: _CONVERSIONS[name](value) if name in _CONVERSIONS else value for name, value in given.items()
    }


def _upsert(given: Mapping[str, Any]) -> _UpsertOptions | None:
    if not given.get("upsert"):
        return None
    return _upsert_options(
        given.get("key"),
        given.get("op_column", ""),
        given.get("order_by", ""),
        given.get("equality_deletes", False),
        given.get("missing_columns"),
        not given.get("rewrite_unchanged"),
        given.get("remember"),
    )


def _load(
    catalog: _native.Catalog, table: list[str], files: Path | Iterable[Path], options: LoadOptions
) -> LoadResult:
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    _check("load_files", given, LoadOptions.__annotations__)
    paths = [files] if isinstance(files, (str, bytes, os.PathLike)) else list(files)
    more: Any = {name: given[name] for name in MoreOptions.__annotations__ if name in given}
    fields = _native.load_files(
        catalog,
        table,
        [os.fsencode(path) for path in paths],
        _plain(given),
        to_native(given["replace_where"]) if "replace_where" in given else None,
        _upsert(given),
        _options(given.get("branch", "main"), given.get("snapshot_properties"), more),
    )
    return LoadResult(**fields)
