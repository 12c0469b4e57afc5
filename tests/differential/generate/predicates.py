"""Filters. Their constants come from the table's own rows, so that most match a few rows and not none."""

from dataclasses import dataclass
from random import Random

from differential.engines.truth import Truth
from differential.generate import kinds
from differential.generate.columns import Column
from differential.generate.kinds import Family, quoted
from differential.generate.table import Table

COMPARISONS = ["=", "=", "=", "=", "<", "<=", ">", ">=", "<>"]


@dataclass(frozen=True)
class Predicate:
    sql: str
    library: str | None = None
    """The same in the language of `scan()`, if that can say it."""

    def __invert__(self) -> "Predicate":
        return Predicate(f"NOT ({self.sql})", self.library and f"NOT ({self.library})")

    def join(self, word: str, other: "Predicate") -> "Predicate":
        library = self.library and other.library and f"({self.library} {word} {other.library})"
        return Predicate(f"({self.sql} {word} {other.sql})", library)


class Predicates:
    """Make a new one when the table's columns change."""

    def __init__(self, rng: Random, table: Table, truth: Truth) -> None:
        self._rng = rng
        self._table = table
        self._truth = truth
        rows = table.extent.rows
        # Row groups and pages end at round numbers.
        edges = [0, rows - 1, 2047, 2048, 8191, 20000, 24999, 70000]
        ids = [*table.extent.rare_rows * 3, *edges, *(rng.randrange(rows) for _ in range(24))]
        fields = table.ordered_fields()
        source = table.rows(f"SELECT unnest({ids})::BIGINT AS i", without=kinds.OPAQUE)
        texts = ", ".join(map(_as_text, fields))
        names = [field.name for field in fields]
        self._samples = [
            dict(zip(names, row, strict=True)) for row in truth.rows(f"SELECT {texts} FROM ({source})")
        ]
        self._anchor = self._samples[0]

    def draw(self, *, for_library: bool = False) -> Predicate:
        rng = self._rng
        while True:
            # Tests that share a row can all be true at once.
            self._anchor = rng.choice(self._samples)
            predicate = self._test()
            for _ in range(rng.choice([0, 0, 0, 1, 1, 2])):
                predicate = predicate.join(rng.choice(["AND", "AND", "OR"]), self._test())
            if rng.random() < 0.06:
                predicate = ~predicate
            if predicate.library or not for_library:
                return predicate

    def on_partitions(self) -> Predicate:
        """One test of a column that the table is partitioned by, or could be."""
        name = self._rng.choice(self._table.spec).column if self._table.spec else "part"
        self._anchor = self._rng.choice(self._samples)
        return self._plain(self._table.column(name))

    def literal(self, column: Column) -> str:
        text = self._rng.choice(self._samples)[column.name]
        return f"NULL::{column.kind.sql}" if text is None else _sql_literal(column, text)

    def rarest(self, column: Column) -> str:
        """Of the values that are in enough rows to be in several row groups."""
        found = self._truth.rows(
            f"SELECT {_as_text(column)} FROM t WHERE {column.name} IS NOT NULL"
            f" GROUP BY {column.name} HAVING count(*) > 4 ORDER BY count(*), {column.name} LIMIT 1"
        )
        return _sql_literal(column, found[0][0]) if found else self.literal(column)

    def _test(self) -> Predicate:
        rng, table = self._rng, self._table
        favourites = [table.column(each.column) for each in table.spec]
        favourites += [column for column in table.columns if column.has_rare_value]
        column = rng.choice(favourites if favourites and rng.random() < 0.35 else table.fields())
        if not column.kind.is_ordered:
            return self._on_unordered(column)
        is_time = column.kind in (kinds.DATE, kinds.TIMESTAMP, kinds.TIMESTAMPTZ)
        if is_time and rng.random() < 0.25 and (text := self._text(column)) is not None:
            return self._on_periods(column, text)
        if rng.random() < 0.3 and (text := self._text(column)) is not None:
            return Predicate(rng.choice(self._computed(column, text)))
        return self._plain(column)

    def _text(self, column: Column) -> str | None:
        row = self._anchor if self._rng.random() < 0.8 else self._rng.choice(self._samples)
        text: str | None = row[column.name]
        return text

    def _plain(self, column: Column) -> Predicate:
        rng, name = self._rng, column.name
        text = self._text(column)
        form = rng.choices(["compare", "in", "between", "null", "own"], [10, 3, 3, 1, 2])[0]
        if text is None or form == "null":
            return _in_both(f"{name} IS {rng.choice(['', '', 'NOT '])}NULL")
        others = [row[name] for row in rng.sample(self._samples, 30) if row[name] is not None] or [text]
        if form == "in":
            texts = [text, *others[: rng.choice([1, 3, 30])]]
            slots = ", ".join(["{}"] * len(texts))
            return _with_literals(f"{name} {rng.choice(['', '', '', 'NOT '])}IN ({slots})", column, texts)
        if form == "between":
            return _with_literals(
                f"{name} BETWEEN {{}} AND {{}}", column, self._range(column, text, others[0])
            )
        if form == "own" and column.kind.family == Family.FLOAT:
            zero = _with_literals(
                f"{name} {rng.choice(COMPARISONS)} {{}}", column, [rng.choice(["0.0", "-0.0"])]
            )
            return rng.choice([zero, Predicate(f"isnan({name})", f"{name} IS NAN")])
        if form == "own" and column.kind == kinds.STRING:
            prefix = text[: rng.choice([1, 2, 17, max(1, min(40, len(text) - 2))])]
            return _in_both(f"{name} {rng.choice(['', '', 'NOT '])}LIKE {quoted(prefix + '%')}")
        return _with_literals(f"{name} {rng.choice(COMPARISONS)} {{}}", column, [text])

    def _range(self, column: Column, text: str, other: str) -> list[str]:
        if column.kind.family == Family.INTEGER and abs(int(text)) < 2**30:
            return [text, str(int(text) + self._rng.choice([0, 10, 3000, 40000]))]
        numeric = column.kind.family in (Family.INTEGER, Family.FLOAT, Family.DECIMAL)
        return sorted([text, other], key=float) if numeric else sorted([text, other])

    def _computed(self, column: Column, text: str) -> list[str]:
        """Tests that the optimizer rewrites, or that bergy must either translate exactly or leave alone."""
        rng, name, kind = self._rng, column.name, column.kind
        value, compared = _sql_literal(column, text), rng.choice(COMPARISONS)
        twin = rng.choice([field for field in self._table.fields() if field.kind == kind])
        tests = [
            f"{name} IS {rng.choice(['', 'NOT ', 'NOT '])}DISTINCT FROM {value}",
            f"coalesce({name}, {self.literal(column)}) {compared} {value}",
            f"{value} {compared} {name}",
            f"{name} {rng.choice(['', 'NOT '])}IN ({value}, NULL)",
            f"({name} {compared} {value}) IS NOT TRUE",
            f"{name} {compared} {twin.name}",
        ]
        match kind.family:
            case Family.INTEGER:
                tests += [
                    f"{name} % {rng.choice([2, 1000, 30011])} = 1",
                    f"{name} {compared} {text}.5",
                    f"{name} // {(divisor := rng.choice([7, 1000]))} {compared} {value} // {divisor}",
                    f"{name}::HUGEINT + 3 {compared} {text}",
                    f"{name}::DOUBLE {compared} {value}::DOUBLE",
                ]
            case Family.FLOAT:
                tests += [f"{name} {compared} {quoted(text)}::DOUBLE", f"-{name} {compared} {value}"]
            case Family.DECIMAL:
                tests += [f"{name} {compared} {text}5", f"round({name}) {compared} round({value})"]
            case Family.STRING:
                tests += [
                    f"{name} LIKE {quoted('%' + text[-3:])}",
                    f"{name} LIKE {quoted(text[:-2][:40] + '_%')}",
                    f"{name} ILIKE {quoted(text[:20].upper() + '%')}",
                    f"left({name}, 3) {compared} {quoted(text[:3])}",
                    f"length({name}) {compared} {len(text)}",
                ]
            case Family.DATE | Family.TIMESTAMP:
                functions = self._on_times(name, value, compared)
                # The truth's stand-in for them drops the nanoseconds, and rounds them up before 1970.
                if kind != kinds.TIMESTAMPTZ_NS:
                    tests = tests[: len(tests) // 2] + functions
        return tests

    def _on_periods(self, column: Column, text: str) -> Predicate:
        """Functions that the library's filters have too."""
        rng, name, compared = self._rng, column.name, self._rng.choice(COMPARISONS)
        year, month, day = text[:10].split("-")
        style, printed = rng.choice([("%Y-%m", f"{year}-{month}"), ("%Y-%m-%d", text[:10])])
        # These come round again, so the library wants their column limited.
        repeating = rng.choice(
            [
                f"month({name}) {compared} {int(month)}",
                f"day({name}) {compared} {int(day)}",
                f"strftime({name}, '%d/%m/%Y') {compared} '{day}/{month}/{year}'",
            ]
        )
        tests = [
            f"strftime({name}, '{style}') {compared} '{printed}'",
            f"(year({name}) = {int(year)} AND {repeating})",
            f"{name}::DATE {compared} DATE '{text[:10]}'",
            f"date_trunc('month', {name}) {compared} DATE '{year}-{month}-01'",
            f"{name} {compared} DATE '{text[:10]}' - INTERVAL {rng.choice(['36 HOUR', '1 MONTH'])}",
        ]
        return rng.choice([*map(_in_both, tests), Predicate(repeating)])

    def _on_times(self, name: str, value: str, compared: str) -> list[str]:
        unit = self._rng.choice(["year", "quarter", "month", "week", "day", "hour"])
        part = self._rng.choice(["year", "year", "month", "dayofweek"])
        return [
            f"date_trunc('{unit}', {name}) {compared} date_trunc('{unit}', {value})",
            f"date_trunc('{unit}', {name}) {compared} {value}::TIMESTAMP",
            f"{part}({name}) {compared} {part}({value})",
            f"{name}::DATE {compared} {value}::DATE",
            f"{name}::TIMESTAMP {compared} {value}::TIMESTAMP + INTERVAL 90 MINUTE",
            f"{name} + INTERVAL 1 {self._rng.choice(['DAY', 'MONTH'])} {compared} {value}::TIMESTAMP",
            f"{name}::TIMESTAMPTZ {compared} {value}::TIMESTAMPTZ",
        ]

    def _on_unordered(self, column: Column) -> Predicate:
        rng, name = self._rng, column.name
        null_test = f"{name} IS {rng.choice(['', 'NOT '])}NULL"
        tests = {
            Family.LIST: [f"len({name}) = {rng.randrange(4)}", f"{name}[2] IS NOT NULL"],
            Family.MAP: [f"cardinality({name}) = {rng.randrange(4)}", f"{name}['k1'] IS NULL"],
        }
        if column.kind in (kinds.GEOMETRY, kinds.GEOGRAPHY):
            tests[Family.OPAQUE] = [f"{name} && 'POINT (3 3)'"]
        return rng.choice([_in_both(null_test), *map(Predicate, tests.get(column.kind.family, []))])


def _in_both(text: str) -> Predicate:
    return Predicate(text, text)


def _with_literals(template: str, column: Column, texts: list[str]) -> Predicate:
    sql = template.format(*(_sql_literal(column, text) for text in texts))
    return Predicate(sql, template.format(*(_library_literal(column, text) for text in texts)))


def _as_text(field: Column) -> str:
    return f"hex({field.name})" if field.kind.family == Family.BYTES else f"{field.name}::VARCHAR"


def _sql_literal(column: Column, text: str) -> str:
    return f"unhex('{text}')" if column.kind.family == Family.BYTES else column.kind.literal(text)


def _library_literal(column: Column, text: str) -> str:
    match column.kind.family:
        case Family.BOOLEAN | Family.INTEGER | Family.DECIMAL:
            return text
        case Family.BYTES:
            return f"X'{text}'"
    return quoted(text)
