"""Anyone's rows as a stream for the library."""

from collections.abc import Mapping
from typing import Any

from bergy import _native
from bergy._optional import is_instance, require
from bergy.exceptions import InvalidInputError
from bergy.rows import Rows


def to_stream(rows: Any) -> _native.Stream:
    """What lies in memory anyway is kept, uncopied, so that it can be read more than once."""
    if isinstance(rows, Rows):
        return rows._stream()
    rows = _to_arrow_source(rows)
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


def _to_arrow_source(rows: Any) -> Any:
    if is_instance(rows, "pandas", "DataFrame"):
        # An index without a name only numbers the rows.
        named = [name for name in rows.index.names if name is not None and name not in rows.columns]
        return require("pyarrow").Table.from_pandas(
            rows.reset_index(named) if named else rows, preserve_index=False
        )
    if is_instance(rows, "polars", "LazyFrame"):
        batches = rows.collect_batches() if hasattr(rows, "collect_batches") else None
        return batches if hasattr(batches, "__arrow_c_stream__") else rows.collect()
    if isinstance(rows, list) and all(isinstance(row, Mapping) for row in rows):
        # PyArrow's own conversion takes only the keys of the first row.
        names = dict.fromkeys(name for row in rows for name in row)
        rows = {name: [row.get(name) for row in rows] for name in names}
    return require("pyarrow").table(dict(rows)) if isinstance(rows, Mapping) else rows
