"""The functions of PyIceberg's module of this name that scripts call."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from bergy import _native
from bergy._inputs import to_stream
from bergy._optional import require
from bergy.manifest import DataFile, _data_file
from bergy.schema import Schema
from bergy.table.refs import MAIN_BRANCH
from bergy.table.transaction import _options

if TYPE_CHECKING:
    import pyarrow as pa

    from bergy.io import FileIO
    from bergy.table.metadata import TableMetadata

__all__ = ["dataframe_to_data_files", "schema_to_pyarrow"]

_FIELD_ID = b"PARQUET:field_id"


def schema_to_pyarrow(
    schema: Schema, metadata: Mapping[bytes, bytes] | None = None, include_field_ids: bool = True
) -> pa.Schema:
    """As `Schema.as_arrow`. Leave the ids out of files that are to be added to a table, which may number them anew."""
    arrow = schema.as_arrow()
    fields = arrow if include_field_ids else map(_without_ids, arrow)
    return require("pyarrow").schema(fields, dict(metadata) if metadata else None)


def _without_ids(field: pa.Field) -> pa.Field:
    arrow, kind = require("pyarrow"), field.type
    if arrow.types.is_struct(kind):
        kind = arrow.struct(map(_without_ids, kind))
    elif arrow.types.is_map(kind):
        kind = arrow.map_(_without_ids(kind.key_field), _without_ids(kind.item_field))
    elif arrow.types.is_list(kind):
        kind = arrow.list_(_without_ids(kind.value_field))
    rest = {key: value for key, value in (field.metadata or {}).items() if key != _FIELD_ID}
    return arrow.field(field.name, kind, field.nullable, rest or None)


def dataframe_to_data_files(
    table_metadata: TableMetadata, df: Any, io: FileIO | None = None
) -> list[DataFile]:
    """Writes the rows to files of the table, and commits nothing: `update_snapshot().fast_append()` takes the files."""
    version = table_metadata._version
    written = _native.write_files(
        version, to_stream(df, table_metadata.schema), _options(MAIN_BRANCH, None, {})
    )
    return [
        _data_file(file, columns, (table_metadata.table_uuid, encoded))
        for file, columns, encoded in _native.describe_written(version, written)
    ]


# PyIceberg has no public way to write files, so scripts import this.
_dataframe_to_data_files = dataframe_to_data_files
