"""TIMESTAMPTZ_NS in queries, against pandas, which has nanoseconds with a zone."""

import json

import pandas as pd
import pyarrow as pa
import pytest

from bergy.exceptions import InvalidInputError, UnsupportedError

V3 = "TBLPROPERTIES ('format-version' = 3)"
# Around 1970, New York's two changes of the clocks, and midnight in Kolkata.
NANOS = [
    pd.Timestamp(start, tz="UTC").value + hours * 3600 * 10**9 + step
    for start in ("1970-01-01", "2024-03-10 07:00", "2024-11-03 06:00", "2024-12-31 18:30")
    for hours in (-1, 0, 1)
    for step in (-1, 0, 1, 123_456_789)
]


def column(catalog, expression, rest=""):
    return catalog.sql(f"SELECT {expression} AS v FROM t {rest} ORDER BY id").to_arrow()["v"]


def nanos(values):
    return values.cast(pa.int64()).to_pylist()


@pytest.fixture(params=["UTC", "America/New_York", "Asia/Kolkata"])
def times(catalog, request):
    rows = pa.table({"id": range(len(NANOS)), "n": pa.array(NANOS, pa.timestamp("ns", "UTC"))})
    catalog.create_table(
        "t", rows.schema, partition_spec=["hour(n)"], properties={"format-version": "3"}
    ).append(rows)
    catalog.sql(f"SET TimeZone = '{request.param}'")
    return [pd.Timestamp(value, tz="UTC").tz_convert(request.param) for value in NANOS]


def test_results_have_the_sessions_zone(catalog, times):
    kind = pa.timestamp("ns", str(times[0].tz))
    assert column(catalog, "n").type == kind
    assert column(catalog, "{a: [n]}").type.field("a").type.value_type == kind
    texts = column(catalog, "n::VARCHAR").to_pylist()
    assert [(pd.Timestamp(text), pd.Timestamp(text).utcoffset()) for text in texts] == [
        (each, each.utcoffset()) for each in times
    ]
    assert [json.loads(text)["a"] for text in column(catalog, "to_json({a: n})").to_pylist()] == texts
    assert [json.loads(text) for text in column(catalog, "n::JSON").to_pylist()] == texts
    for same in (
        "n",
        "n::VARCHAR::TIMESTAMPTZ_NS",
        "n::VARIANT::TIMESTAMPTZ_NS",
        "epoch_ns(n)",
        "greatest(n, DATE '1960-01-01')",
        "max(n) OVER (PARTITION BY id)",
        "arg_max(n, id) OVER (PARTITION BY id)",
    ):
        assert nanos(column(catalog, same)) == NANOS, same


def test_functions_follow_the_zone(catalog, times):
    def check(expression, expected):
        values = column(catalog, expression)
        assert (nanos(values) if pa.types.is_timestamp(values.type) else values.to_pylist()) == list(
            map(expected, times)
        ), expression

    check("n::DATE", lambda each: each.date())
    check("n::TIMESTAMPTZ", lambda each: each.value // 1000)
    check("n::TIMESTAMP_NS", lambda each: each.tz_localize(None).value)
    check("n::TIMESTAMP", lambda each: each.tz_localize(None).value // 1000)
    check("n::TIME", lambda each: each.time())
    check("n AT TIME ZONE 'Asia/Tokyo'", lambda each: each.value + 9 * 3600 * 10**9)
    check(
        "[year(n), day(n), hour(n), extract(minute FROM n)]",
        lambda each: [each.year, each.day, each.hour, each.minute],
    )
    check("nanosecond(n)", lambda each: each.value % (60 * 10**9))
    check("date_trunc('day', n)", lambda each: each.normalize().value // 1000)
    check("n - INTERVAL 90 MINUTE", lambda each: each.value - 90 * 60 * 10**9)
    check(
        "INTERVAL 30 DAY + n",
        lambda each: (each.tz_localize(None) + pd.Timedelta(days=30)).tz_localize(each.tz).value,
    )
    check("strftime(n, '%H:%M:%S.%n %%n')", lambda each: f"{each:%H:%M:%S}.{each.value % 10**9:09} %n")
    check(
        "count(*) OVER (ORDER BY n RANGE INTERVAL 1 HOUR PRECEDING)",
        lambda each: sum(0 <= each.value - other <= 3600 * 10**9 for other in NANOS),
    )


def test_filters_are_exact_and_prune(catalog, times):
    zone = times[0].tz
    fine, whole = pd.Timestamp("2024-11-03 06:00:00.000000001Z"), pd.Timestamp("2024-11-03 06:00Z")
    local = pd.Timestamp("2025-01-01", tz=zone)
    tests = {
        f"n = '{fine}'": lambda each: each == fine,
        f"n > TIMESTAMPTZ '{whole}'": lambda each: each > whole,
        f"n IN (TIMESTAMPTZ '{whole}', TIMESTAMPTZ_NS '{fine}')": lambda each: each in (fine, whole),
        "n >= '2024-12-31 23:59:59.999999999'": lambda each: each.value >= local.value - 1,
        "n >= DATE '2025-01-01' AND n < DATE '9999-12-31'": lambda each: each >= local,
        "n::DATE = '1969-12-31'": lambda each: each.year == 1969,
        "year(n) = 2024 AND month(n) = 11 AND hour(n) = 1": lambda each: (each.month, each.hour) == (11, 1),
        f"n + INTERVAL 1 HOUR = '{fine}'": lambda each: each + pd.Timedelta(hours=1) == fine,
    }
    for where, test in tests.items():
        expected = [id for id, each in enumerate(times) if test(each)]
        assert column(catalog, "id", f"WHERE {where}").to_pylist() == expected, where
        assert column(catalog, where).to_pylist() == list(map(test, times)), where
        assert "Pruned by" in str(catalog.sql(f"EXPLAIN FROM t WHERE {where}").to_arrow().to_pylist()), where
        if str(zone) == "UTC":
            assert sorted(catalog.load_table("t").scan(where).to_arrow()["id"].to_pylist()) == expected, where
    # In New York this time comes twice.
    twice = column(catalog, "id", "WHERE n::TIMESTAMP_NS = '2024-11-03 01:00:00.000000001'")
    assert len(twice) == (2 if str(zone) == "America/New_York" else 0)
    assert catalog.sql("SELECT count(*) AS n FROM t WHERE n = ?", [fine]).to_arrow()["n"].to_pylist() == [1]
    ends = "JOIN (VALUES (TIMESTAMPTZ '0001-01-01', TIMESTAMPTZ '9999-12-31')) v(a, b) ON n > a AND n < b"
    assert len(column(catalog, "id", ends)) == len(NANOS)


def test_writes_keep_the_type_and_the_instant(catalog, times):
    catalog.sql(f"CREATE TABLE copied {V3} AS SELECT id, n, n::TIMESTAMPTZ AS micros, n::VARIANT AS v FROM t")
    assert str(catalog.load_table("copied").schema().find_field("n").field_type) == "timestamptz_ns"
    catalog.sql("UPDATE copied SET micros = n::TIMESTAMPTZ, n = v")
    stored = catalog.sql("SELECT n, micros FROM copied ORDER BY id").to_arrow()
    assert (nanos(stored["n"]), nanos(stored["micros"])) == (NANOS, [value // 1000 for value in NANOS])
    noon = pd.Timestamp("2026-07-01 12:00:00.000000001", tz=times[0].tz).value
    for written in ("'2026-07-01 12:00:00.000000001'", "TIMESTAMP_NS '2026-07-01 12:00:00.000000001'"):
        catalog.sql(f"UPDATE t SET n = {written} WHERE id = 0")
        assert nanos(column(catalog, "n", "WHERE id = 0")) == [noon]
    for written in ("TIMESTAMPTZ '2300-01-01'", "'2026-07-01 12:00:00.0000000001'"):
        with pytest.raises(InvalidInputError, match="does not fit column n"):
            catalog.sql(f"UPDATE t SET n = {written}")
    assert column(catalog, "TRY_CAST(DATE '2300-01-01' + id::INT AS TIMESTAMPTZ_NS)").null_count == len(NANOS)


def test_containers_keep_the_zone_in_a_variant(catalog, times):
    for build, take in {
        "{a: n, b: n::TIMESTAMP_NS}": "v.a",
        "{a: [{b: n::VARIANT}]}": "v.a[1].b",
        "[NULL, n]": "v[2]",
        "array_value(n)": "v[1]",
        "MAP {'k': n}": "v[1].value",
    }.items():
        catalog.sql(f"CREATE OR REPLACE TABLE c {V3} AS SELECT id, ({build})::VARIANT AS v FROM t")
        back = catalog.sql(f"SELECT ({take})::TIMESTAMPTZ_NS AS n FROM c ORDER BY id").to_arrow()["n"]
        assert nanos(back) == NANOS, build
    plain = column(catalog, "({a: n, b: n::TIMESTAMP_NS}::VARIANT).b::VARCHAR")
    assert plain == column(catalog, "n::TIMESTAMP_NS::VARIANT::VARCHAR")
    both = "{a: n, b: 'x'}::VARIANT"
    assert all('+00"' in text for text in column(catalog, f"{both}::VARCHAR").to_pylist())
    assert nanos(column(catalog, f"({both}::STRUCT(a TIMESTAMPTZ_NS, b VARCHAR)).a")) == NANOS
    for member in ("VARIANT", "VARCHAR"):
        with pytest.raises(UnsupportedError, match="zone"):
            column(catalog, f"({both}::STRUCT(a {member})).a::VARCHAR")
    catalog.sql("DELETE FROM c")
    catalog.sql("INSERT INTO c SELECT id, {a: n} FROM t")
    assert nanos(catalog.sql("SELECT v.a::TIMESTAMPTZ_NS AS n FROM c ORDER BY id").to_arrow()["n"]) == NANOS


def test_copy_keeps_the_zone_or_refuses(catalog, times, tmp_path):
    for value in ("n", "[{a: n}]", "n::VARIANT", "{a: n}::VARIANT"):
        with pytest.raises(UnsupportedError, match="zone"):
            catalog.sql(f"COPY (SELECT {value} AS v FROM t) TO '{tmp_path}/n.parquet'")
    with pytest.raises(UnsupportedError, match="zone"):
        catalog.sql(f"COPY (FROM t) TO '{tmp_path}/parts' (FORMAT csv, PARTITION_BY n)")
    for name in ("csv", "json"):
        catalog.sql(f"COPY (FROM t) TO '{tmp_path}/n.{name}'")
        source = f"read_{name}('{tmp_path}/n.{name}', columns = {{id: 'INT', n: 'VARCHAR'}})"
        assert (
            nanos(catalog.sql(f"SELECT n::TIMESTAMPTZ_NS AS n FROM {source} ORDER BY id").to_arrow()["n"])
            == NANOS
        )
