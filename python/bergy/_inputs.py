"""Anyone's rows as a stream for the library."""

import re
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from bergy import _native, types
from bergy._arrays import array_of, type_named, values_at, without_nans
from bergy._optional import is_instance, require
from bergy.exceptions import InvalidInputError, UnsupportedError
from bergy.rows import Rows
from bergy.schema import Schema
from bergy.types import IcebergType

# Types whose Arrow form is not their value. Polars gives an object's address. DuckDB leaves out a time's zone, makes
# a large UHUGEINT negative, and gives its own encoding of the other two.
_POLARS_TYPES = re.compile(r"(^|\(|: )(Object|U?Int128)\b")
DUCKDB_TYPES = re.compile(r"(^|[( ])(TIME WITH TIME ZONE|UHUGEINT|BIGNUM|BIT)($|[,)\[])")

# By the id of each reader that was given to us and is still alive.
_readers: dict[int, _native.Stream] = {}
_readers_lock = threading.Lock()


def to_stream(rows: Any, target: Callable[[], Schema] = Schema) -> _native.Stream:
    """What lies in memory anyway is kept, uncopied, so that it can be read more than once.

    `target` gives the schema that they are for, which says how to take Python's own values.
    """
    if isinstance(rows, Rows):
        return rows._stream()
    rows = _to_arrow_source(rows, target)
    if hasattr(rows, "__arrow_c_stream__"):
        if isinstance(rows, Iterator) or hasattr(rows, "read_next_batch"):
            return _stream_of(_only_stream_of(rows))
        stream = _stream_of(rows)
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


def schema_of(source: Any, format_version: int) -> Schema:
    """From a schema, ours or Arrow's, or from the columns of anyone's rows, which are left unread."""
    if isinstance(source, Schema) or hasattr(source, "__arrow_c_schema__"):
        return Schema._of(source, format_version)
    if is_instance(source, "dask.dataframe", "DataFrame"):
        source = source._meta_nonempty
    elif is_instance(source, "polars", "LazyFrame"):
        source = source.clear().collect()
    elif is_instance(source, "duckdb", "DuckDBPyRelation"):
        source = source.limit(0)
    elif is_instance(source, "pyarrow", "RecordBatchReader"):
        return Schema._of(source.schema, format_version)
    elif not (
        isinstance(source, list | Mapping)
        or hasattr(source, "__arrow_c_stream__")
        or is_instance(source, "pandas", "DataFrame")
    ):
        raise InvalidInputError(f"a {type(source).__name__} is not a bergy or an Arrow schema, nor a frame")
    return Schema._of(to_stream(source), format_version)


def _stream_of(rows: Any) -> _native.Stream:
    return _native.Stream.from_capsule(rows.__arrow_c_stream__())


def _only_stream_of(reader: Any) -> _native.Stream:
    """A reader that has been read looks empty, so an overwrite that is run again with it would empty the table.

    Every use of it therefore goes through one stream of ours, which fails if it is read twice.
    """
    with _readers_lock:
        stream = _readers.get(id(reader))
        if stream is None:
            stream = _stream_of(reader)
            if type(reader).__weakrefoffset__:
                weakref.finalize(reader, _readers.pop, id(reader)).atexit = False
                _readers[id(reader)] = stream
        return stream


def _to_arrow_source(rows: Any, target: Callable[[], Schema]) -> Any:
    if is_instance(rows, "polars", "LazyFrame"):
        refuse_types(rows.collect_schema().items(), _POLARS_TYPES)
        batches = rows.collect_batches() if hasattr(rows, "collect_batches") else None
        return batches if hasattr(batches, "__arrow_c_stream__") else rows.collect()
    if is_instance(rows, "polars", "DataFrame"):
        refuse_types(rows.schema.items(), _POLARS_TYPES)
    if is_instance(rows, "duckdb", "DuckDBPyRelation"):
        refuse_types(zip(rows.columns, rows.types, strict=True), DUCKDB_TYPES)
    if is_instance(rows, "pandas", "DataFrame"):
        # An index without a name only numbers the rows.
        named = [name for name in rows.index.names if name is not None and name not in rows.columns]
        rows = rows.reset_index(named) if named else rows
    elif isinstance(rows, list) and all(isinstance(row, Mapping) for row in rows):
        # PyArrow's own conversion takes only the keys of the first row.
        keys = dict.fromkeys(key for row in rows for key in row)
        known = target().fields
        rows = {key: values_at(key, rows, known) for key in keys}
    elif not isinstance(rows, Mapping):
        return rows
    fields = target().fields
    columns = [(str(name), values) for name, values in rows.items()]
    arrays = [_column(values, type_named(fields, name), name) for name, values in columns]
    if len(set(map(len, arrays))) > 1:
        lengths = ", ".join(
            f"{name} has {len(array)}" for (name, _), array in zip(columns, arrays, strict=True)
        )
        raise InvalidInputError(f"the columns have different numbers of values: {lengths}")
    return require("pyarrow").table(arrays, names=[name for name, _ in columns])


def refuse_types(columns: Iterable[tuple[str, Any]], unwanted: re.Pattern[str]) -> None:
    for name, kind in columns:
        if unwanted.search(str(kind)):
            raise UnsupportedError(
                f"column '{name}' has the type {kind}, which cannot be passed on unchanged; cast it, such as to text"
            )


def _misleads_pyarrow(values: Any) -> bool:
    """It ends NumPy's strings at a NUL, takes `datetime64[10s]` for seconds, and keeps 32 bits of a day."""
    if not is_instance(values, "numpy", "ndarray"):
        return False
    if values.dtype == "datetime64[D]":
        return bool(abs(values[~require("numpy").isnat(values)].view("int64")).max(initial=0) >= 2**31)
    is_usual_time = re.search(r"\[[mun]?s\]", str(values.dtype)) is not None
    return values.dtype.kind in "SU" or (values.dtype.kind in "Mm" and not is_usual_time)


def _column(values: Any, target: IcebergType | None, name: str) -> Any:
    arrow = require("pyarrow")
    if isinstance(values, arrow.Array | arrow.ChunkedArray):
        return values
    if is_instance(values, "polars", "Series"):
        refuse_types([(name, values.dtype)], _POLARS_TYPES)
        return values.to_arrow()
    if isinstance(values, str | bytes | Mapping):
        raise InvalidInputError(f"column '{name}' needs a list of values, not one {type(values).__name__}")
    dtype = getattr(values, "dtype", None)
    if str(dtype) == "category" and str(dtype.categories.dtype) == "object":  # type: ignore[union-attr]
        values, dtype = values.astype(object), "object"
    if str(dtype) == "object":
        is_of_floats = isinstance(target, types.FloatType | types.DoubleType)
        return array_of(list(values) if is_of_floats else without_nans(values), target, name)
    if _misleads_pyarrow(values):
        return array_of(list(values), target, name)
    if dtype is not None or hasattr(values, "__arrow_c_array__") or hasattr(values, "__arrow_array__"):
        try:
            return arrow.array(values)
        except (arrow.ArrowException, TypeError) as error:
            raise UnsupportedError(
                f"column '{name}' has the type {dtype}, which Iceberg cannot store; convert it first ({error})"
            ) from None
    items = list(values)
    if isinstance(values, Iterator) and not items:
        raise InvalidInputError(
            f"column '{name}' is an iterator that is empty, or has been read once already; give a list"
        )
    return array_of(items, target, name)
