"""Asks bergy and Spark the same, and says where their answers differ."""

import math
import re
from collections import Counter

import pyarrow as pa
from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException

import bergy

# Spark takes long over each query, so those that bergy can answer are asked together.
BATCH = 30


def plain(scalar):
    kind = scalar.type
    if not scalar.is_valid:
        return None
    if pa.types.is_struct(kind):
        return [plain(child) for child in scalar.values()]
    if pa.types.is_nested(kind):
        return [plain(element) for element in scalar.values]
    return scalar.value if pa.types.is_temporal(kind) else scalar.as_py()


def rows_of(table):
    return [[plain(column[row]) for column in table.columns] for row in range(len(table))]


def agree(ours, theirs):
    """Doubles may differ in their last digits, by the order of a sum or by Java's own logarithm."""
    if isinstance(ours, list) and isinstance(theirs, list):
        return len(ours) == len(theirs) and all(map(agree, ours, theirs))
    if isinstance(ours, float) and isinstance(theirs, float):
        return math.isclose(ours, theirs, rel_tol=1e-12) or (math.isnan(ours) and math.isnan(theirs))
    return type(ours) is type(theirs) and str(ours) == str(theirs)


class Comparison:
    def __init__(self, connection, spark):
        self.connection = connection
        self.spark = spark
        self.differences = []
        self.counts = Counter()

    def ours(self, query):
        try:
            return rows_of(self.connection.sql(query).to_arrow())
        except bergy.exceptions.Error as error:
            return error

    def theirs(self, query):
        try:
            return rows_of(self.spark.session.sql(query).toArrow())
        except (PySparkException, Py4JJavaError) as error:
            return RuntimeError(str(error).split("\n")[0][:200])

    def judge(self, query, ours, theirs):
        """An error must be Spark's too, unless it says that bergy refuses."""
        if isinstance(ours, bergy.exceptions.UnsupportedError):
            self.counts["refused"] += 1
        elif isinstance(ours, Exception) and isinstance(theirs, Exception):
            self.counts["errors"] += 1
        elif re.search("DATATYPE_MISMATCH|^Index -|a boolean literal", str(theirs)):
            self.counts["rejected by Spark alone"] += 1
        elif (
            re.search("cannot be cast|can.t be cast|overflow", str(ours))
            and "CAST(NULL" in query
            and all(row == [None] for row in theirs)
        ):
            self.counts["errors"] += 1  # Spark's optimiser saw the NULL, and left out the cast.
        elif agree(ours, theirs):
            self.counts["equal"] += 1
        else:
            self.differences.append(f"{query}\n  bergy: {ours!s:.300}\n  Spark: {theirs!s:.300}")

    def query(self, query):
        self.judge(query, self.ours(query), self.theirs(query))

    def expressions(self, expressions, rest=""):
        """Compares the types and values of `SELECT expression rest`. Gives the expressions that have values."""
        answered = []
        for expression in expressions:
            kind = self.ours(f"SELECT typeof({expression}) {rest}")
            is_exotic = isinstance(kind, list) and ("interval" in kind[0][0] or "void" in kind[0][0])
            value = f"string({expression})" if is_exotic else expression
            ours = self.ours(f"SELECT {value}, typeof({expression}) {rest}")
            if isinstance(ours, list):
                answered.append((value, f"{value}, typeof({expression})", ours))
            else:
                query = f"SELECT {value} {rest}"
                self.judge(
                    query,
                    ours,
                    None if isinstance(ours, bergy.exceptions.UnsupportedError) else self.theirs(query),
                )
        return [
            value
            for start in range(0, len(answered), BATCH)
            for value in self._batch(answered[start : start + BATCH], rest)
        ]

    def _batch(self, answered, rest):
        theirs = self.theirs(f"SELECT {', '.join(columns for _, columns, _ in answered)} {rest}")
        if isinstance(theirs, Exception) and len(answered) > 1:
            half = len(answered) // 2
            return self._batch(answered[:half], rest) + self._batch(answered[half:], rest)
        for i, (value, _, ours) in enumerate(answered):
            self.judge(
                f"SELECT {value} {rest}",
                ours,
                theirs if isinstance(theirs, Exception) else [row[2 * i : 2 * i + 2] for row in theirs],
            )
        return [] if isinstance(theirs, Exception) else [value for value, _, _ in answered]
