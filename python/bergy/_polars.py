"""A scan as a lazy frame of Polars."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from bergy import expressions as ex
from bergy._optional import require

if TYPE_CHECKING:
    import polars as pl

    from bergy.table.scan import DataScan
else:
    pl = require("polars")

_FILTERED_ROWS = 1 << 18

_COMPARISONS = {
    "Eq": ex.EqualTo,
    "NotEq": ex.NotEqualTo,
    "Lt": ex.LessThan,
    "LtEq": ex.LessThanOrEqual,
    "Gt": ex.GreaterThan,
    "GtEq": ex.GreaterThanOrEqual,
}
_MIRRORED = {"Lt": "Gt", "LtEq": "GtEq", "Gt": "Lt", "GtEq": "LtEq"}
_TESTS = {"IsNull": ex.IsNull, "IsNotNull": ex.NotNull, "IsNan": ex.IsNaN, "IsNotNan": ex.NotNaN}


def lazy_frame(scan: DataScan) -> pl.LazyFrame:
    schema = pl.DataFrame(scan._no_rows()).schema

    def read(
        columns: list[str] | None, predicate: pl.Expr | None, limit: int | None, _batch_size: int | None
    ) -> Iterator[pl.DataFrame]:
        narrowed = scan
        if columns:
            needed = predicate.meta.root_names() if predicate is not None else []
            narrowed = narrowed._with_columns(dict.fromkeys(columns + needed))
        # Polars' limit comes before its filter, and so does the scan's own.
        limits = [each for each in (limit, scan.limit) if each is not None]
        if limits:
            narrowed = dataclasses.replace(narrowed, limit=min(limits))
        elif predicate is not None:
            narrowed = narrowed.filter(_pushable_part(predicate, schema))
        frames: Iterator[pl.DataFrame] = map(pl.DataFrame, iter(narrowed._stream().reader().next_batch, None))
        if predicate is not None:
            frames = (frame.filter(predicate) for frame in _joined(frames))
        for frame in frames:
            # `select` would run a query for each.
            yield frame[columns] if columns and columns != frame.columns else frame

    frame: pl.LazyFrame = require("polars.io.plugins").register_io_source(read, schema=schema)
    return frame


def _joined(frames: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Without copying them, since each `filter` costs a query. The first stay small: a few rows may be enough."""
    rows_given = 0
    for first in frames:
        parts, rows = [first], first.height
        while rows < min(rows_given, _FILTERED_ROWS) and (more := next(frames, None)) is not None:
            parts.append(more)
            rows += more.height
        rows_given += rows
        yield pl.concat(parts, rechunk=False)


class _UntranslatableError(Exception):
    pass


def _pushable_part(predicate: pl.Expr, schema: pl.Schema) -> ex.BooleanExpression:
    """A filter that every row passes which the predicate keeps."""
    try:
        operator, operands = _take_apart(predicate)
        if operator in ("And", "LogicalAnd"):
            return ex.And(*(_pushable_part(operand, schema) for operand in operands))
        if operator in ("Or", "LogicalOr"):
            return ex.Or(*(_pushable_part(operand, schema) for operand in operands))
        return _translate(predicate, schema)
    except (_UntranslatableError, KeyError, TypeError, ValueError, pl.exceptions.PolarsError):
        # The form of Polars' expressions is not a stable interface. What we do not recognise, Polars filters.
        return ex.ALWAYS_TRUE


def _take_apart(expression: pl.Expr) -> tuple[Any, list[pl.Expr]]:
    ((kind, node),) = json.loads(expression.meta.serialize(format="json")).items()
    operands = expression.meta.pop()[::-1]
    if kind == "BinaryExpr":
        return node["op"], operands
    if kind == "Function" and isinstance(node["function"], dict):
        return node["function"].get("Boolean") or node["function"]["StringExpr"], operands
    raise _UntranslatableError


def _translate(expression: pl.Expr, schema: pl.Schema) -> ex.BooleanExpression:
    """Exactly, NULLs included, so that it can be negated."""
    if expression.meta.is_column() and schema[expression.meta.output_name()] == pl.Boolean:
        return ex.EqualTo(expression.meta.output_name(), True)
    operator, operands = _take_apart(expression)
    if operator == "Not":
        return ex.Not(_translate(operands[0], schema))
    if operator in ("And", "LogicalAnd", "Or", "LogicalOr"):
        return (ex.And if operator.endswith("And") else ex.Or)(
            *(_translate(each, schema) for each in operands)
        )
    if isinstance(operator, str) and operator in _COMPARISONS and operands[1].meta.is_column():
        operator, operands = _MIRRORED.get(operator, operator), operands[::-1]
    if not operands[0].meta.is_column():
        raise _UntranslatableError
    name = operands[0].meta.output_name()
    if isinstance(operator, str) and operator in _TESTS and (schema[name].is_float() or "Null" in operator):
        return _TESTS[operator](name)
    values = [_constants(operand, schema[name]) for operand in operands[1:]]
    if isinstance(operator, dict) and "IsIn" in operator and not operator["IsIn"]["nulls_equal"]:
        return ex.In(name, values[0])
    if isinstance(operator, dict):
        closed = operator["IsBetween"]["closed"]
        (lower,), (upper,) = values
        above = ex.GreaterThanOrEqual if closed in ("Both", "Left") else ex.GreaterThan
        below = ex.LessThanOrEqual if closed in ("Both", "Right") else ex.LessThan
        return above(name, lower) & below(name, upper)
    ((value,),) = values
    return (ex.StartsWith if operator == "StartsWith" else _COMPARISONS[operator])(name, value)


def _constants(expression: pl.Expr, column_type: pl.DataType) -> list[Any]:
    """Only where no cast could give the comparison another meaning."""
    if "Literal" not in json.loads(expression.meta.serialize(format="json")):
        raise _UntranslatableError
    values = pl.select(expression).to_series()
    values = values.explode() if values.dtype == pl.List else values
    are_integers = values.dtype.is_integer() and column_type.is_integer()
    are_decimals = values.dtype.is_decimal() and column_type.is_decimal()
    is_plain = column_type in (pl.Boolean, pl.String, pl.Float32, pl.Float64, pl.Date, pl.Datetime)
    if values.null_count() or not (
        are_integers or are_decimals or (is_plain and values.dtype == column_type)
    ):
        raise _UntranslatableError
    # Days or ticks since 1970 keep the nanoseconds that Python's datetime lacks.
    return (values.to_physical() if column_type.is_temporal() else values).to_list()
