"""What the generators hand to a round. Each step is plain text and values, so a finding can print it."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Query:
    shape: str
    sql: str
    aims: tuple[str, ...] = ()
    """Shortcuts that it is likely to take. One of them is compared on and off, or with `tests_each_aim`, each."""
    tests_each_aim: bool = False
    is_ordered: bool = False
    merges_zeros: bool = False
    """It groups or compares values, and may then give either of -0.0 and 0.0."""
    time_zone: str = "UTC"
    for_truth: str = ""
    """The same query in other words, where DuckDB would make a cross product of `sql` without its optimizer."""

    def __str__(self) -> str:
        zone = "" if self.time_zone == "UTC" else f"SET TimeZone = '{self.time_zone}'; "
        return f"{zone}{self.sql};"


@dataclass(frozen=True)
class Scan:
    """Python's `scan()`. Without columns, it is `count()`."""

    row_filter: str
    where: str
    """The filter in SQL."""
    columns: tuple[str, ...]
    limit: int | None = None

    def __str__(self) -> str:
        if not self.columns:
            return f"table.scan({self.row_filter!r}).count()"
        return f"table.scan({self.row_filter!r}, {self.columns}, limit={self.limit})"


@dataclass(frozen=True)
class TextLoad:
    """Plain DuckDB writes the rows of a query as text, and bergy loads that as a new table."""

    rows: str
    extension: str
    exact: Mapping[str, str]
    """The columns whose text is exact, with their types. The others only have to load alike each time."""

    def __str__(self) -> str:
        return f"catalog.load_files('loaded', 'load.{self.extension}')  # It holds: {self.rows}"


@dataclass(frozen=True)
class Sql:
    text: str

    def __str__(self) -> str:
        return f"{self.text};"


@dataclass(frozen=True)
class PythonCall:
    """A method of `bergy.Table`. If there is a query for `rows`, plain DuckDB's result is the first argument."""

    method: str
    arguments: Mapping[str, object]
    rows: str = ""

    def __str__(self) -> str:
        given = [f"duckdb.sql({self.rows!r})"] if self.rows else []
        given += [f"{name}={value!r}" for name, value in self.arguments.items()]
        return f"table.{self.method}({', '.join(given)})"


@dataclass(frozen=True)
class Load:
    """`bergy load` of a Parquet file that has the rows of a query."""

    rows: str
    flags: tuple[str, ...]

    def __str__(self) -> str:
        return f"bergy load t FILE {' '.join(self.flags)}  # FILE holds: {self.rows}"


@dataclass(frozen=True)
class AddFiles:
    """PyArrow or DuckDB writes the rows of a query, and `add_files` takes the files in."""

    writer: str
    rows: str
    omitted: tuple[str, ...]
    """Columns that the files lack."""
    options: Mapping[str, object]
    has_field_ids: bool
    is_partitioned: bool

    def __str__(self) -> str:
        ids = "with" if self.has_field_ids else "without"
        return (
            f"add_files of what {self.writer} writes, {ids} field ids, by {self.options}, from: {self.rows}"
        )


@dataclass(frozen=True)
class SparkSql:
    """A statement of Spark's, in which `source` has the rows of a query."""

    text: str
    rows: str = ""

    def __str__(self) -> str:
        return f"in Spark: {self.text}" + (f"  -- source holds: {self.rows}" if self.rows else "")


type Action = Sql | PythonCall | Load | AddFiles | SparkSql


@dataclass(frozen=True)
class Change:
    name: str
    action: Action
    truth: list[str] = field(default_factory=list)
    """The statements that do the same in plain DuckDB."""
    aims: tuple[str, ...] = ()
