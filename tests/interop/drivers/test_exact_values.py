"""A value that SQL stores or computes is the one that Python's own arithmetic gives, and `Table.append` stores."""

import decimal
import fractions
import math
import random

import pandas as pd
import pytest

from bergy import exceptions

D = decimal.Decimal
WIDE = decimal.Context(prec=120, rounding=decimal.ROUND_HALF_UP)


def column(catalog, query, parameters=None, **tables):
    return [value for (value,) in catalog.sql(query, parameters, tables=tables).fetchall()]


def decimals(rng, digits, scale):
    sizes = [10 ** rng.randint(1, digits) for _ in range(500)]
    return [D(f"{rng.choice([-1, 1]) * rng.randrange(1, size)}e-{scale}") for size in sizes]


@pytest.mark.parametrize(("precision", "scale"), [(4, 2), (9, 0), (18, 6), (38, 18), (38, 38)])
def test_a_double_becomes_the_decimal_that_it_prints_as(catalog, precision, scale):
    rng = random.Random(1)
    numbers = [3326.95, 2.675, -0.005, 99.995, 0.0, 5e-324, 1e300]
    numbers += [
        round(rng.uniform(-1, 1), rng.randint(1, 17)) * 10.0 ** rng.randint(-25, 15) for _ in range(2000)
    ]
    rounded = [WIDE.quantize(D(repr(min(each, 1e50))), D(f"1e-{scale}")) for each in numbers]
    expected = [each if each.copy_abs() < 10 ** (precision - scale) else None for each in rounded]
    cast = f"SELECT try_cast(x AS DECIMAL({precision}, {scale})) FROM given"
    assert column(catalog, cast, given={"x": numbers}) == expected


@pytest.mark.parametrize(("precision", "scale"), [(15, 4), (18, 17), (38, 0), (38, 23)])
def test_a_decimal_becomes_the_nearest_double(catalog, precision, scale):
    numbers = decimals(random.Random(2), precision, scale)
    cast = f"SELECT x::DECIMAL({precision}, {scale})::DOUBLE FROM given"
    assert column(catalog, cast, given={"x": [f"{each:f}" for each in numbers]}) == list(map(float, numbers))


def test_every_way_in_stores_the_same_and_a_filter_finds_it(catalog):
    fine = D("0.12345678901234567890123")
    catalog.sql("CREATE TABLE t (d DECIMAL(38, 18), f DOUBLE, ds ARRAY<DECIMAL(38, 18)>, s STRING)")
    catalog.load_table("t").append([{"d": 3326.95, "f": fine, "ds": [3326.95], "s": "é".encode()}])
    catalog.sql("INSERT INTO t VALUES (?, ?, ?, ?)", [3326.95, fine, [3326.95], "é".encode()])
    catalog.sql(f"INSERT INTO t SELECT 3326.95::DOUBLE, {fine}, [3326.95::DOUBLE], encode('é')")
    assert catalog.sql("FROM t").fetchall() == [(D("3326.95"), float(fine), [D("3326.95")], "é")] * 3
    assert column(catalog, "SELECT count(*) FROM t WHERE d = ? AND f = ?", [3326.95, fine]) == [3]
    # DuckDB knows the bounds of a temporary table's column.
    script = "CREATE TEMP TABLE one AS SELECT 3326.95::DOUBLE AS x; SELECT count(*) FROM one WHERE "
    assert column(catalog, script + "x::DECIMAL(38, 14) = 3326.95 AND x::DECIMAL(18, 14) = 3326.95") == [1]


@pytest.mark.parametrize(
    ("left", "right", "scale"), [((9, 2), (9, 4), 18), ((38, 20), (38, 30), 20), ((30, 0), (38, 2), 6)]
)
def test_decimals_are_divided_without_a_double(catalog, left, right, scale):
    rng = random.Random(3)
    pairs = [
        (a, b) for a, b in zip(decimals(rng, *left), decimals(rng, *right), strict=True) if abs(a / b) < 1e15
    ]
    given = {"a": [f"{a:f}" for a, _ in pairs], "b": [f"{b:f}" for _, b in pairs]}
    operands = f"(a::DECIMAL{left}, b::DECIMAL{right}) FROM given"
    assert column(catalog, f"SELECT decimal_divide{operands}", given=given) == [
        WIDE.quantize(WIDE.divide(a, b), D(f"1e-{scale}")) for a, b in pairs
    ]
    assert column(catalog, f"SELECT decimal_floor_divide{operands}", given=given) == [
        math.floor(fractions.Fraction(a) / fractions.Fraction(b)) for a, b in pairs
    ]


def test_a_quotient_that_is_no_decimal_is_an_error(catalog):
    assert catalog.sql("SELECT decimal_divide(NULL, 2), decimal_divide(1, 4e0)").fetchall() == [(None, 0.25)]
    for operands, reason in [
        ("1, 0", "by zero"),
        (f"{10**37}, 0.1", "38 digits"),
        ("1, [2]", "takes numbers"),
    ]:
        with pytest.raises(exceptions.Error, match=reason):
            catalog.sql(f"SELECT decimal_divide({operands})").fetchall()


@pytest.mark.parametrize("kind", ["TIMESTAMP", "TIMESTAMPTZ"])
def test_nanoseconds_are_dropped_only_by_a_cast(catalog, kind):
    catalog.sql(f"CREATE TABLE t (ts {kind})")
    fine = pd.Timestamp(123456789)
    with pytest.raises(exceptions.InvalidInputError, match="finer than a microsecond"):
        catalog.sql("INSERT INTO t VALUES (?)", [fine])
    catalog.sql(
        "INSERT INTO t VALUES (?::TIMESTAMP), ('1970-01-01 00:00:00.123456'::TIMESTAMP_NS)",
        [pd.Timestamp(123456001)],
    )
    assert column(catalog, "SELECT epoch_us(ts) FROM t") == [123456, 123456]
