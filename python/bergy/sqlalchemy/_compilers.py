"""Where bergy's SQL differs from what SQLAlchemy writes by default."""

import datetime
import decimal
import functools
import warnings
from typing import Any

from sqlalchemy import CheckConstraint, Column, Table, UniqueConstraint, exc, types
from sqlalchemy.sql import compiler

from bergy import exceptions
from bergy._parameters import describe
from bergy._reflection import quoted_text, table_clauses

# What a definition that Iceberg has no use for compiles to. The dialect does not run it.
NOTHING_TO_DO = "-- Iceberg has no indexes"

# DuckDB's keywords that cannot name a column, beyond those of standard SQL; and Spark's, which bergy reads.
_KEYWORDS = """anti asof at by columns describe fetch glob lambda lateral map pivot pivot_longer pivot_wider positional
    qualify returning row semi show struct summarize tablesample try_cast unpack unpivot variadic window collation
    concurrently generated partition replace"""

_TYPED_LITERALS: tuple[tuple[type, type], ...] = (
    (decimal.Decimal, types.Numeric),
    (datetime.datetime, types.DateTime),  # Before `date`, which it derives from.
    (datetime.date, types.Date),
    (datetime.time, types.Time),
)


class Preparer(compiler.IdentifierPreparer):
    reserved_words = compiler.RESERVED_WORDS | set(_KEYWORDS.split())

    def quote_schema(self, schema: str) -> str:
        """Dots part a namespace's levels."""
        return ".".join(map(self.quote, schema.split("."))) if "." in schema else self.quote(schema)


def _is_decimal(kind: types.TypeEngine[Any]) -> bool:
    """Such a value must not pass through `/`, which gives a double."""
    if isinstance(kind, types.TypeDecorator):
        return _is_decimal(kind.impl_instance)
    return isinstance(kind, types.Numeric)


class StatementCompiler(compiler.SQLCompiler):
    @functools.cached_property
    def _parameter_names(self) -> set[str] | None:
        """None if a parameter's key is not its name."""
        names = self.bind_names
        return set(names.values()) if all(bind.key == name for bind, name in names.items()) else None

    def construct_params(  # type: ignore[override]
        self, params: Any = None, extracted_parameters: Any = None, escape_names: bool = True, **options: Any
    ) -> Any:
        """A row that gives every parameter needs no look at each, which is a quarter of a bulk insert's time."""
        if params and not escape_names and params.keys() == self._parameter_names:
            return dict(params)
        return super().construct_params(params, extracted_parameters, escape_names, **options)

    def visit_column(self, column: Any, *arguments: Any, **options: Any) -> str:
        """A column can be qualified by a namespace of only one level."""
        text = super().visit_column(column, *arguments, **options)
        schema = getattr(column.table, "schema", None) or ""
        return text.removeprefix(self.preparer.quote_schema(schema) + ".") if "." in schema else text

    def render_literal_value(self, value: Any, type_: Any) -> str:
        """Gives it the type that it has as a parameter. A bare time would be text, and `1E-7` a double."""
        if isinstance(type_, next((sql for kind, sql in _TYPED_LITERALS if isinstance(value, kind)), ())):
            described = describe(value)
            if isinstance(described, tuple):
                return f"CAST({quoted_text(described[1])} AS {described[0]})"
        return super().render_literal_value(value, type_)

    def limit_clause(self, select: Any, **options: Any) -> str:
        clauses = {"LIMIT": select._limit_clause, "OFFSET": select._offset_clause}
        return "".join(
            f" {keyword} {self.process(value, **options)}"
            for keyword, value in clauses.items()
            if value is not None
        )

    def fetch_clause(self, select: Any, *_: Any, **options: Any) -> str:
        """DuckDB's own FETCH takes no expression."""
        if any(select._fetch_clause_options.values()):
            raise exc.CompileError("bergy's FETCH has neither PERCENT nor WITH TIES")
        return f" LIMIT {self.process(select._fetch_clause, **options)}{self.limit_clause(select, **options)}"

    def for_update_clause(self, select: Any, **options: Any) -> str:
        """No row is locked. A commit fails instead if another writer has changed what was read."""
        return ""

    def update_from_clause(
        self, update_stmt: Any, from_table: Any, extra_froms: Any, from_hints: Any, **options: Any
    ) -> str:
        return "FROM " + self._tables(extra_froms, from_hints, options)

    def delete_extra_from_clause(
        self, delete_stmt: Any, from_table: Any, extra_froms: Any, from_hints: Any, **options: Any
    ) -> str:
        return "USING " + self._tables(extra_froms, from_hints, options)

    def _tables(self, tables: Any, hints: Any, options: dict[str, Any]) -> str:
        return ", ".join(
            self.process(table, **options | {"asfrom": True, "fromhints": hints}) for table in tables
        )

    def visit_empty_set_expr(self, element_types: Any, **options: Any) -> str:
        return f"SELECT {', '.join('NULL' for _ in element_types or [None])} WHERE false"

    def visit_truediv_binary(self, binary: Any, operator: Any, **options: Any) -> str:
        if _is_decimal(binary.type):
            return self._call("decimal_divide", options, binary.left, binary.right)
        return f"{self.process(binary.left, **options)} / {self.process(binary.right, **options)}"

    def visit_floordiv_binary(self, binary: Any, operator: Any, **options: Any) -> str:
        if _is_decimal(binary.left.type) or _is_decimal(binary.right.type):
            return self._call("decimal_floor_divide", options, binary.left, binary.right)
        left, right = self.process(binary.left, **options), self.process(binary.right, **options)
        # `/` gives a double, which would round a long.
        are_whole = all(isinstance(side.type, types.Integer) for side in (binary.left, binary.right))
        return f"{left} // {right}" if are_whole else f"floor({left} / {right})"

    def visit_getitem_binary(self, binary: Any, operator: Any, **options: Any) -> str:
        return f"({self.process(binary.left, **options)})[{self.process(binary.right, **options)}]"

    def visit_json_getitem_op_binary(self, binary: Any, operator: Any, **options: Any) -> str:
        if isinstance(binary.type, types.JSON):
            return self._call("json_extract", options, binary.left, binary.right)
        text = self._call("json_extract_string", options, binary.left, binary.right)
        return f"CAST({text} AS {self.dialect.type_compiler_instance.process(binary.type)})"

    visit_json_path_getitem_op_binary = visit_json_getitem_op_binary

    def visit_slice(self, element: Any, **options: Any) -> str:
        return f"{self.process(element.start, **options)} : {self.process(element.stop, **options)}"

    def visit_bitwise_xor_op_binary(self, binary: Any, operator: Any, **options: Any) -> str:
        return self._call("xor", options, binary.left, binary.right)

    def visit_regexp_match_op_binary(self, binary: Any, operator: Any, **options: Any) -> str:
        return self._call(
            "regexp_matches", options, binary.left, binary.right, flags=binary.modifiers["flags"]
        )

    def visit_not_regexp_match_op_binary(self, binary: Any, operator: Any, **options: Any) -> str:
        return "NOT " + self.visit_regexp_match_op_binary(binary, operator, **options)

    def visit_regexp_replace_op_binary(self, binary: Any, operator: Any, **options: Any) -> str:
        return self._call(
            "regexp_replace", options, binary.left, *binary.right.clauses, flags=binary.modifiers["flags"]
        )

    def visit_aggregate_strings_func(self, fn: Any, *, use_function_name: Any = None, **options: Any) -> str:
        visit: Any = super().visit_aggregate_strings_func
        return str(visit(fn, use_function_name="string_agg", **options))

    def visit_char_length_func(self, function: Any, **options: Any) -> str:
        return "length" + self.function_argspec(function, **options)

    def _call(self, name: str, options: dict[str, Any], *arguments: Any, flags: str | None = None) -> str:
        texts = [self.process(argument, **options) for argument in arguments]
        return f"{name}({', '.join([*texts, quoted_text(flags)] if flags else texts)})"


def _is_temporary(table: Table) -> bool:
    return any(prefix.upper() in ("TEMP", "TEMPORARY") for prefix in table._prefixes)


def _warn_unenforced(what: str, table: Any) -> None:
    message = f"Iceberg cannot enforce {what}, so the table {table.name} is created without it"
    warnings.warn(message, exceptions.Warning, stacklevel=2)


class DefinitionCompiler(compiler.DDLCompiler):
    """Of all constraints, Iceberg has only NOT NULL. A primary key becomes the table's identifier fields."""

    def visit_create_table(self, create: Any, **options: Any) -> str:
        statement = str(super().visit_create_table(create, **options)).strip()  # type: ignore[no-untyped-call]
        table = create.element
        key = list(table.primary_key)
        # With IF NOT EXISTS, it might be another's table that would get the key.
        if not key or _is_temporary(table) or create.if_not_exists or not all(map(self._can_identify, key)):
            return statement
        columns = ", ".join(map(self.preparer.format_column, key))
        return (
            f"{statement};\nALTER TABLE {self.preparer.format_table(table)} SET IDENTIFIER FIELDS {columns}"
        )

    def _can_identify(self, column: Column[Any]) -> bool:
        name = self.dialect.type_compiler_instance.process(column.type, type_expression=column)
        return not column.nullable and name not in ("FLOAT", "REAL", "DOUBLE", "DOUBLE PRECISION")

    def visit_create_column(self, create: Any, first_pk: bool = False, **options: Any) -> str | None:
        column = create.element
        if column.system:
            return None
        if column.computed is not None:
            raise exc.CompileError("Iceberg has no computed columns")
        if isinstance(column.type, types.Interval) and column.type.native and not _is_temporary(column.table):
            raise exc.CompileError(
                "Iceberg has no interval; Interval(native=False) stores one as a time after 1970"
            )
        default = getattr(column.server_default, "arg", "")
        if not isinstance(default, str) and default.__visit_name__ == "function":
            raise exc.CompileError("Iceberg computes a default once, and not for each row; use `default=`")
        if any(isinstance(constraint, CheckConstraint) for constraint in column.constraints):
            _warn_unenforced("a CHECK", column.table)
        has_comment = column.comment is not None and not _is_temporary(column.table)
        return self.get_column_specification(column) + (
            f" COMMENT {quoted_text(column.comment)}" if has_comment else ""
        )

    def create_table_constraints(self, table: Table, *_: Any, **options: Any) -> str:
        for constraint in table.constraints:
            if isinstance(constraint, UniqueConstraint | CheckConstraint) and not constraint._type_bound:
                _warn_unenforced("UNIQUE" if isinstance(constraint, UniqueConstraint) else "a CHECK", table)
        # A temporary table is DuckDB's, and has no identifier fields.
        return self.process(table.primary_key) if _is_temporary(table) else ""

    def post_create_table(self, table: Table) -> str:
        options = table.dialect_options["bergy"]
        comment = (
            f" COMMENT {quoted_text(table.comment)}" if table.comment and not _is_temporary(table) else ""
        )
        return table_clauses(options["partition_by"], options["sort_by"], options["properties"]) + comment

    def visit_create_index(self, create: Any, *_: Any, **options: Any) -> str:
        if create.element.unique:
            _warn_unenforced("a unique index", create.element.table)
        return NOTHING_TO_DO

    def visit_drop_index(self, drop: Any, **options: Any) -> str:
        return NOTHING_TO_DO

    def visit_set_column_comment(self, create: Any, **options: Any) -> str:
        return self._comment_on(create.element, quoted_text(create.element.comment))

    def visit_drop_column_comment(self, drop: Any, **options: Any) -> str:
        return self._comment_on(drop.element, "NULL")

    def _comment_on(self, column: Column[Any], text: str) -> str:
        return f"COMMENT ON COLUMN {self.preparer.format_column(column, use_table=True, use_schema=True)} IS {text}"
