"""Anyone's rows as a stream for the library."""

import datetime
import math
from collections.abc import Callable, Mapping
from typing import Any

from bergy import _native
from bergy._optional import is_instance, require
from bergy._values import builtin, plain
from bergy.exceptions import InvalidInputError
from bergy.rows import Rows
from bergy.schema import Schema


def to_stream(rows: Any, target: Callable[[], Schema] = Schema) -> _native.Stream:
    """What lies in memory anyway is kept, uncopied, so that it can be read more than once.

    `target` gives the schema that they are for, which Python's own values need where they are maps.
    """
    if isinstance(rows, Rows):
        return rows._stream()
    rows = _to_arrow_source(rows, target)
    if hasattr(rows, "__arrow_c_stream__"):
        stream = _native.Stream.from_capsule(rows.__arrow_c_stream__())
        # The length of a DuckDB relation is a query.
        if hasattr(rows, "__len__") and not is_instance(rows, "duckdb", "DuckDBPyRelation"):
            stream.keep()
        return stream
    if hasattr(rows, "__arrow_c_array__"):
        return _native.Stream.from_array_capsules(*rows.__arrow_c_array__())
    raise InvalidInputError(
        f"a {type(rows).__name__} is not rows; give a table or a stream of PyArrow, Polars, pandas or DuckDB,"
        " a list of dicts, or a dict of lists"
    )


def _to_arrow_source(rows: Any, target: Callable[[], Schema]) -> Any:
    if is_instance(rows, "pandas", "DataFrame"):
        # An index without a name only numbers the rows.
        named = [name for name in rows.index.names if name is not None and name not in rows.columns]
        frame = rows.reset_index(named) if named else rows
        arrow, types = require("pyarrow"), _types_with_maps(target())
        columns = [
            _array(list(column), types.get(str(name).lower()))
            if column.dtype == object
            else arrow.array(column)
            for name, column in frame.items()
        ]
        return arrow.table(columns, names=[str(name) for name in frame.columns])
    if is_instance(rows, "polars", "LazyFrame"):
        batches = rows.collect_batches() if hasattr(rows, "collect_batches") else None
        return batches if hasattr(batches, "__arrow_c_stream__") else rows.collect()
    if isinstance(rows, list) and all(isinstance(row, Mapping) for row in rows):
        # PyArrow's own conversion takes only the keys of the first row.
        names = dict.fromkeys(name for row in rows for name in row)
        rows = {name: [row.get(name) for row in rows] for name in names}
    if not isinstance(rows, Mapping):
        return rows
    types = _types_with_maps(target())
    return require("pyarrow").table(
        {
            name: _array(list(values), types.get(name.lower()))
            if isinstance(values, list | tuple)
            else values
            for name, values in rows.items()
        }
    )


def _types_with_maps(schema: Schema) -> dict[str, Any]:
    names = {field.name.lower() for field in schema.fields if "map<" in str(field.field_type)}
    fields = schema.as_arrow() if names else ()
    return {field.name.lower(): field.type for field in fields if field.name.lower() in names}


def _array(values: list[Any], arrow_type: Any) -> Any:
    """PyArrow takes a type from the first value, and would cut the others to fit it."""
    kinds = set(map(type, values)) - {type(None)}
    if len(kinds) > 1 or any(issubclass(kind, datetime.date) or "NA" in kind.__name__ for kind in kinds):
        values = [builtin(value) for value in values]
        if not all(value is None or isinstance(value, int | float) for value in values):
            # pandas' mark for a missing value of any type.
            values = [None if isinstance(value, float) and math.isnan(value) else value for value in values]
        present = [value for value in values if value is not None]
        forms = {(type(value), getattr(value, "tzinfo", None) is None) for value in present}
        has_times = any(isinstance(value, datetime.date) for value in present)
        if has_times and (len(forms) > 1 or any(getattr(value, "nanosecond", 0) for value in present)):
            values = [plain(value) for value in values]  # The library reads text exactly, or refuses it.
    arrow = require("pyarrow")
    try:
        return arrow.array(values, arrow_type)
    except (arrow.ArrowException, OverflowError) as error:
        raise InvalidInputError(f"a column's values are not of one type: {error}") from None
