"""Queries whose result is fully determined: every order ends with `id`, and no floating-point number is summed.

Joins are written with ON, since without its optimizer DuckDB would make a cross product of `FROM a, b WHERE`.
"""

from dataclasses import replace
from random import Random

from differential.generate import kinds
from differential.generate.columns import Column
from differential.generate.kinds import Family
from differential.generate.predicates import Predicates
from differential.generate.table import Table
from differential.steps import Query, Scan

READING = ("reader_filters", "page_reader", "page_pruning", "column_cache")
METADATA = ("counts_from_metadata", "extremes_from_metadata", "whole_file_matches", "partial_counts")


class Queries:
    def __init__(self, rng: Random, table: Table, predicates: Predicates, *, is_remote: bool) -> None:
        self._is_remote = is_remote
        self._rng = rng
        self._table = table
        self._predicates = predicates

    def draw(self) -> Query:
        shapes = {
            self._filter: 8,
            self._lookup: 2,
            self.needle: 2,
            self._join: 5,
            self._subquery: 2,
            self._exists: 1,
            self._top: 3,
            self._limit: 1,
            self.totals: 2,
            self._groups: 2,
            self._by_period: 1,
            self._known_groups: 3,
            self._window: 2,
            self._common_table: 2,
        }
        query = self._rng.choices(list(shapes), list(shapes.values()))[0]()
        if self._rng.random() < 0.1:
            zone = self._rng.choice(["Asia/Kolkata", "America/New_York"])
            # The truth has nanoseconds only without a zone, which is the same thing only in UTC.
            if all(field.kind != kinds.TIMESTAMPTZ_NS for field in self._table.fields()):
                return replace(query, time_zone=zone)
        return query

    def draw_scan(self) -> Scan:
        rng = self._rng
        predicate = (
            self._predicates.draw(for_library=True)
            if rng.random() < 0.8
            else self._predicates.on_partitions()
        )
        assert predicate.library
        if rng.random() < 0.2:
            return Scan(predicate.library, predicate.sql, ())
        # These come as bytes that DuckDB would have to decode.
        others = [
            each.name for each in self._table.columns if each.kind not in kinds.OPAQUE and each.name != "id"
        ]
        columns = ("id", *rng.sample(others, min(len(others), rng.choice([1, 3, 6]))))
        return Scan(predicate.library, predicate.sql, columns, rng.choice([None] * 5 + [1, 5000]))

    def whole_table(self) -> Query:
        names = ", ".join(column.name for column in self._table.columns)
        aims = ("file_splitting", "disk_cache") if self._is_remote else ("file_splitting",)
        return Query("whole table", f"SELECT {names} FROM t", aims, tests_each_aim=True)

    def for_each_way_to_plan(self) -> list[Query]:
        """Each is likely to take a shortcut of the planner's, and is compared without it."""
        near = self._predicates.literal(self._table.column("id"))
        queries = [
            Query(
                "top-N", "SELECT id, part FROM t ORDER BY id DESC LIMIT 10", ("top_n_order",), is_ordered=True
            ),
            Query("totals", f"SELECT count(*), max(id) FROM t WHERE id >= {near}", ("partial_counts",)),
            Query(
                "filter",
                f"SELECT id, part FROM t WHERE id // 1000 = {near} // 1000",
                ("function_pruning", "page_pruning"),
            ),
            Query("groups", "SELECT status, count(*) FROM t GROUP BY status", ("distinct_counts",)),
        ]
        return [replace(query, tests_each_aim=True) for query in queries]

    def totals(self, *, is_thorough: bool = False) -> Query:
        """What manifests can answer, if no delete, NaN or shortened bound is in the way."""
        rng = self._rng
        terms = [f"{rng.choice(['min', 'max'])}({self._key().name})" for _ in range(rng.choice([0, 1, 1, 2]))]
        if not terms or rng.random() < 0.5:
            terms.append(rng.choice(["count(*)"] * 4 + [f"count({self._key().name})"]))
        where = f" WHERE {self._predicates.on_partitions().sql}" if rng.random() < 0.6 else ""
        sql = f"SELECT {', '.join(terms)} FROM t{where}"
        return Query("totals", sql, METADATA, tests_each_aim=is_thorough, merges_zeros=True)

    def needle(self, *, is_thorough: bool = False) -> Query:
        """A column's rarest value. A reader passes over most of the other columns' values, and must keep its place."""
        table = self._table
        key = self._rng.choice([each for each in table.ordered_fields() if each.has_rare_value])
        outputs = self._outputs()
        if is_thorough:
            key, outputs = table.column("status"), ", ".join(column.name for column in table.columns)
        sql = f"SELECT {outputs} FROM t WHERE {key.name} = {self._predicates.rarest(key)}"
        return Query("lookup", sql, (*READING, "bloom_filters"), tests_each_aim=is_thorough)

    def _key(self) -> Column:
        return self._rng.choice(self._table.ordered_fields())

    def _where(self) -> str:
        return self._predicates.draw().sql

    def _outputs(self, most: int = 8) -> str:
        fields = self._table.fields()
        count = min(len(fields), most, self._rng.choice([1, 2, 4, 8]))
        return ", ".join(f"t.{each.name} AS o{n}" for n, each in enumerate(self._rng.sample(fields, count)))

    def _direction(self) -> str:
        return self._rng.choice(["ASC", "DESC"]) + self._rng.choice(["", " NULLS FIRST", " NULLS LAST"])

    def _filter(self) -> Query:
        return Query(
            "filter", f"SELECT {self._outputs()} FROM t WHERE {self._where()}", (*READING, "function_pruning")
        )

    def _lookup(self) -> Query:
        key = self._key()
        sql = f"SELECT id, {self._outputs()} FROM t WHERE {key.name} = {self._predicates.literal(key)}"
        return Query("lookup", sql, READING)

    def _keys(self, key: Column) -> str:
        """A query for distinct values `k`, so that a join gives each row at most once."""
        if self._rng.random() < 0.5:
            return f"SELECT DISTINCT {key.name} AS k FROM t WHERE {self._where()}"
        # DuckDB makes a list of a join's keys if they are few, and otherwise a range and a Bloom filter.
        values = ", ".join(
            f"({self._predicates.literal(key)})" for _ in range(self._rng.choice([1, 2, 5, 60]))
        )
        return f"SELECT DISTINCT k FROM (VALUES {values}) v(k)"

    def _join(self) -> Query:
        rng = self._rng
        key = rng.choice([self._key(), self._key(), self._table.column("id")])
        kind = rng.choice(["INNER", "INNER", "INNER", "SEMI", "ANTI", "LEFT", "RIGHT", "FULL"])
        condition = f"t.{key.name} {rng.choice(['='] * 5 + ['IS NOT DISTINCT FROM'])} d.k"
        keys = self._keys(key)
        if kind in ("INNER", "SEMI") and rng.random() < 0.2:
            keys = f"SELECT {rng.choice(['min', 'max'])}(k) AS k FROM ({keys})"
            condition = f"t.{key.name} {rng.choice(['<', '<=', '>', '>='])} d.k"
        outputs = self._outputs(4) + ("" if kind in ("SEMI", "ANTI") else ", d.k IS NULL")
        where = f" WHERE {self._where()}" if rng.random() < 0.3 else ""
        first = (
            f"(FROM t ORDER BY {self._key().name} {self._direction()}, id LIMIT {rng.choice([900, 60000])}) t"
        )
        source = first if rng.random() < 0.15 else "t"
        sql = f"SELECT {outputs} FROM {source} {kind} JOIN ({keys}) d ON {condition}{where}"
        return Query("join", sql, (*READING, "distinct_counts"))

    def _subquery(self) -> Query:
        key = self._key()
        keys, name = self._keys(key), f"t.{key.name}"
        condition = self._rng.choice(
            [
                f"{name} IN ({keys})",
                f"{name} NOT IN ({keys})",
                f"{name} = (SELECT max(k) FROM ({keys}))",
                f"{name} >= (SELECT max({key.name}) FROM t)",
            ]
        )
        return Query("subquery", f"SELECT {self._outputs(4)} FROM t WHERE {condition}")

    def _exists(self) -> Query:
        key, head = self._key(), f"SELECT {self._outputs(4)} FROM t"
        keys, same = self._keys(key), f"d.k = t.{key.name}"
        word, join = self._rng.choice([("EXISTS", "SEMI"), ("NOT EXISTS", "ANTI")])
        sql = f"{head} WHERE {word} (SELECT 1 FROM ({keys}) d WHERE {same})"
        return Query("subquery", sql, for_truth=f"{head} {join} JOIN ({keys}) d ON {same}")

    def _top(self) -> Query:
        rng = self._rng
        order = [f"t.{self._key().name} {self._direction()}" for _ in range(rng.choice([0, 1, 1, 1, 2]))]
        where = f" WHERE {self._where()}" if rng.random() < 0.5 else ""
        sql = (
            f"SELECT id, {self._outputs(2)} FROM t{where} ORDER BY {', '.join([*order, f'id {self._direction()}'])}"
            f" LIMIT {rng.choice([1, 10, 50, 3000])} OFFSET {rng.choice([0, 0, 0, 7, 5000])}"
        )
        return Query("top-N", sql, (*READING, "top_n_order", "top_n_order"), is_ordered=True)

    def _limit(self) -> Query:
        """Any rows will do, if they are as many as asked for, all different, and pass the filter."""
        where = self._where()
        limit = f"LIMIT {self._rng.choice([1, 100, 2049, 50000])} OFFSET {self._rng.choice([0, 0, 3000])}"
        rows = f"SELECT id, {where} AS passes FROM t WHERE {where} {limit}"
        return Query("limit", f"SELECT count(*), count(DISTINCT id), bool_and(passes) FROM ({rows})")

    def _aggregates(self) -> str:
        column = self._key()
        terms = [f"min({column.name})", f"max({column.name})", f"count({column.name})", "sum(id)"]
        if column.kind.family in (Family.INTEGER, Family.DECIMAL):
            terms.append(f"sum({column.name})")
        terms += [f"count(DISTINCT {column.name})", f"count(*) FILTER ({self._where()})"]
        return ", ".join(["count(*)", *self._rng.sample(terms, 2)])

    def _groups(self) -> Query:
        keys = ", ".join(self._key().name for _ in range(self._rng.choice([1, 1, 2])))
        where = f" WHERE {self._where()}" if self._rng.random() < 0.7 else ""
        sql = f"SELECT {keys}, {self._aggregates()} FROM t{where} GROUP BY {keys}"
        return Query("groups", sql, merges_zeros=True)

    def _by_period(self) -> Query:
        times = [each for each in self._table.fields() if each.kind.family in (Family.DATE, Family.TIMESTAMP)]
        if not times:
            return self._groups()
        name = self._rng.choice(times).name
        period = self._rng.choice([f"date_trunc('month', {name})", f"year({name})", f"{name}::DATE"])
        sql = f"SELECT {period}, {self._aggregates()} FROM t WHERE {self._where()} GROUP BY 1"
        return Query("periods", sql, merges_zeros=True)

    def _known_groups(self) -> Query:
        """Groups that may be the same for a whole file, with totals that its manifest may have."""
        rng, table = self._rng, self._table
        column = table.column(rng.choice(table.spec).column) if table.spec else self._key()
        name, keys = column.name, [column.name]
        if column.kind.family in (Family.DATE, Family.TIMESTAMP):
            keys = [
                f"{name}::DATE",
                f"date_trunc('month', {name})",
                f"year({name})",
                f"strftime({name}, '%Y-%m')",
            ]
        elif column.kind.family == Family.INTEGER:
            keys.append(f"{name} // {rng.choice([10, 100000])}")
        other = self._key().name
        totals = rng.choice(["", "", f", count({other})", f", min({other})", f", max({other})"])
        where = rng.choice(["", f" WHERE {self._predicates.on_partitions().sql}", f" WHERE {self._where()}"])
        sql = f"SELECT {rng.choice(keys)}, count(*){totals} FROM t{where} GROUP BY 1"
        return Query("known groups", sql, METADATA, merges_zeros=True)

    def _window(self) -> Query:
        rng = self._rng
        group, key = rng.choice(["part", self._key().name]), self._key().name
        window = f"PARTITION BY t.{group} ORDER BY t.{key} {self._direction()}, id"
        source = f"FROM t WHERE {self._where()}"
        if rng.random() < 0.5:
            sql = f"SELECT id, {self._outputs(2)} {source} QUALIFY row_number() OVER ({window}) <= {rng.choice([1, 3])}"
        else:
            function = rng.choice(["rank()", f"lag({self._key().name})", "sum(id)"])
            # Without its optimizer, DuckDB sums each row's frame anew, so the frame must be short.
            sql = f"SELECT id, {function} OVER ({window} ROWS 3 PRECEDING) {source}"
        return Query("window", sql)

    def _common_table(self) -> Query:
        """Scans of one table that differ only in their filters, which an optimizer may take for the same."""
        rng, key = self._rng, self._key().name
        one, other = (f"SELECT id, {key} AS k FROM t WHERE {self._where()}" for _ in range(2))
        materialized = rng.choice(["", "MATERIALIZED ", "NOT MATERIALIZED "])
        sql = rng.choice(
            [
                f"{one} {rng.choice(['UNION ALL', 'UNION', 'EXCEPT', 'INTERSECT'])} {other}",
                f"WITH w AS {materialized}({one}) SELECT a.id, b.k FROM w a JOIN w b ON a.id = b.id + 1",
                f"WITH w AS {materialized}({one}) SELECT * FROM w WHERE id % 2 = 0"
                " UNION ALL SELECT * FROM w WHERE k IS NULL",
                f"SELECT (SELECT count(*) FROM ({one})), (SELECT count(*) FROM ({other})), (SELECT count(*) FROM t)",
            ]
        )
        return Query("common table", sql, METADATA, merges_zeros=True)
