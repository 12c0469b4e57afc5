"""Inserts, updates, deletes and truncates, and the values of each type."""

import json
import math
from datetime import UTC, date, datetime, time
from decimal import Decimal
from uuid import UUID

import pyarrow as pa
import pytest

from peers.rows import in_order
from sync.postgres_source import Shop

# It does not compress, so PostgreSQL stores it apart from its row.
LARGE = "(SELECT string_agg(md5(n || '{}'), '') FROM generate_series(1, 300) n)"


def test_changes_follow_a_first_copy(shop):
    shop.sql(
        "CREATE TABLE orders (id int PRIMARY KEY, note text)",
        "CREATE TABLE lines (id int, line int, price numeric(9, 2), PRIMARY KEY (line, id))",
        "INSERT INTO orders SELECT n, 'o' || n FROM generate_series(1, 1000) n",
    )
    assert "Copying public.orders" in shop.sync()
    shop.assert_equal("orders", "lines")
    assert shop.table("lines").schema().identifier_field_names() == {"id", "line"}

    shop.sql(
        "INSERT INTO lines SELECT n / 3, n % 3, n / 7.0 FROM generate_series(1, 100) n",
        "UPDATE orders SET note = NULL WHERE id % 3 = 0",
        "UPDATE orders SET id = -id WHERE id % 5 = 0",
        "DELETE FROM orders WHERE id % 7 = 0",
        "INSERT INTO orders VALUES (7, 'again')",
        "BEGIN; DELETE FROM orders; ROLLBACK",
        "BEGIN; UPDATE lines SET line = 9 WHERE line = 1; SAVEPOINT s; DELETE FROM lines; ROLLBACK TO s; COMMIT",
    )
    shop.follow()
    shop.assert_equal("orders", "lines")
    files = shop.table("orders").inspect.all_files()
    assert 2 not in files["content"].to_pylist(), "equality deletes"

    snapshots = len(shop.table("orders").snapshots())
    shop.follow()
    assert len(shop.table("orders").snapshots()) == snapshots


@pytest.mark.parametrize(
    "then",
    ["SELECT 1", "INSERT INTO t VALUES (1, 1)", "INSERT INTO t VALUES (1, 1), (2, 2); UPDATE t SET v = 5"],
)
def test_a_truncate_lands_with_the_rest_of_its_transaction(shop, then):
    shop.sql(
        "CREATE TABLE t (id int PRIMARY KEY, v int)", "INSERT INTO t SELECT n, 0 FROM generate_series(1, 9) n"
    )
    shop.sync()
    seen = len(shop.table("t").history())
    shop.sql(f"DELETE FROM t WHERE id = 3; TRUNCATE t; {then}")
    shop.follow()
    shop.assert_equal("t")
    assert len(shop.table("t").history()) == seen + 1


@pytest.mark.parametrize("identity", ["DEFAULT", "FULL", "USING INDEX t_pkey"])
def test_unchanged_large_values_are_kept(shop, identity):
    shop.sql(
        "CREATE TABLE t (id int PRIMARY KEY, gone int, n int, body text)",
        f"ALTER TABLE t DROP gone, REPLICA IDENTITY {identity}",
        *(f"INSERT INTO t VALUES ({n}, 0, {LARGE.format(n)})" for n in range(1, 6)),
    )
    shop.sync()
    shop.sql(
        "UPDATE t SET n = 1 WHERE id = 1",
        "UPDATE t SET id = 20 WHERE id = 2",
        "UPDATE t SET id = 30 WHERE id = 3; UPDATE t SET id = 3 WHERE id = 4; UPDATE t SET id = 4 WHERE id = 30",
        "DELETE FROM t WHERE id = 5; UPDATE t SET n = 2 WHERE id = 1",
        f"INSERT INTO t VALUES (6, 0, {LARGE.format(6)}); UPDATE t SET n = 3; UPDATE t SET id = 5 WHERE id = 6",
        f"ALTER TABLE t ADD more text; UPDATE t SET more = {LARGE.format('more')}",
        "UPDATE t SET id = id + 100",
    )
    shop.follow()
    shop.assert_equal("t")


def test_a_large_key_is_kept(shop):
    key = "(SELECT string_agg(md5(n::text), '') FROM generate_series(1, 75) n)"
    shop.sql("CREATE TABLE t (id text PRIMARY KEY, n int)", f"INSERT INTO t VALUES ({key}, 0)")
    shop.sync()
    shop.sql("UPDATE t SET n = 1")
    shop.follow()
    shop.assert_equal("t")


@pytest.mark.parametrize("version", [2, 3])
def test_a_key_may_have_any_scalar_types(shop, version):
    shop.sql(
        "CREATE TABLE t (u uuid, d date, n numeric, p numeric(9, 2), i inet, v int, PRIMARY KEY (u, d, n, p, i))",
        """INSERT INTO t SELECT md5(n::text)::uuid, date '2026-01-01' + n, n, n, inet '10.0.0.0' + n, n
        FROM generate_series(1, 2500) n""",
    )
    shop.sync("--property", f"format-version={version}")
    shop.sql(
        "UPDATE t SET n = n * 1.0 WHERE v % 2 = 0", "UPDATE t SET i = i + 1", "DELETE FROM t WHERE v % 5 = 0"
    )
    shop.follow()
    assert sorted((row["n"], row["i"]) for row in shop.rows("t")) == sorted(
        shop.sql("SELECT n::text, i FROM t")
    )
    assert "2,000 rows" in shop.run("--verify")


def test_spark_reads_the_same_rows(shop, home, spark):
    shop = Shop(shop.server, shop.database, home)
    shop.sql(
        "CREATE TABLE t (id int PRIMARY KEY, gone int, tags text[], body text)",
        f"INSERT INTO t SELECT n, n, ARRAY['a', NULL], {LARGE} FROM generate_series(1, 50) n",
    )
    shop.sync()
    shop.sql("UPDATE t SET id = -id WHERE id < 9", "DELETE FROM t WHERE id > 40", "ALTER TABLE t DROP gone")
    shop.follow()
    assert spark.read("shop.t") == in_order(shop.source_rows("t"))


def test_a_transaction_of_many_batches_lands_whole(shop):
    shop.sql(
        "CREATE TABLE t (id int PRIMARY KEY, v int, tags text[])",
        "INSERT INTO t SELECT n, 0 FROM generate_series(1, 20000) n",
    )
    shop.sync()
    seen = len(shop.table("t").history())
    shop.sql("UPDATE t SET v = 1, tags = ARRAY[id::text]; UPDATE t SET id = -id WHERE id % 2 = 0")
    shop.follow("--commit-size", "256KB", "--no-upkeep")
    shop.assert_equal("t")
    assert len(shop.table("t").history()) == seen + 1


# A type, Iceberg's for it, and pairs of a literal and what is read.
TYPES = [
    ("boolean", "boolean", [("true", True), ("false", False)]),
    ("smallint", "int", [("-32768", -32768)]),
    ("integer", "int", [("2147483647", 2**31 - 1)]),
    ("bigint", "long", [("-9223372036854775808", -(2**63))]),
    ("oid", "long", [("4294967295", 2**32 - 1)]),
    ("money", "long", [("12.34", 1234)]),
    ("real", "float", [("1.5", 1.5), ("-Infinity", -math.inf), ("NaN", math.nan)]),
    ("float8", "double", [("0.1", 0.1), ("-0", -0.0), ("NaN", math.nan)]),
    ("numeric(38, 10)", "decimal(38, 10)", [(text := "-" + "9" * 28 + "." + "9" * 10, Decimal(text))]),
    ("numeric(3, -2)", "decimal(5, 0)", [("12345", Decimal(12300))]),
    ("numeric(2, 5)", "decimal(5, 5)", [("0.00012", Decimal("0.00012"))]),
    ("numeric(40, 1)", "string", [("1", "1.0")]),
    (
        "numeric",
        "string",
        [(text, text) for text in ("0", "-0.00001230", "1" + "0" * 50, "NaN", "-Infinity")],
    ),
    ("text", "string", [("", ""), ("é😀", "é😀")]),
    ("char(3)", "string", [("a", "a  ")]),
    ("varchar(3)", "string", [("a", "a")]),
    ("bytea", "binary", [(r"\x00ff", b"\0\xff")]),
    ("uuid", "uuid", [(text := "f79c3e09-677c-4bbd-a479-3f349cb785e7", UUID(text))]),
    ("json", "string", [('{"a":  1}', '{"a":  1}')]),
    ("jsonb", "string", [('{"a":  1}', '{"a": 1}')]),
    ("date", "date", [("1969-12-31", date(1969, 12, 31))]),
    ("time", "time", [("23:59:59.999999", time(23, 59, 59, 999999))]),
    ("timestamp", "timestamp", [("0001-01-01 00:00:00.000001", datetime(1, 1, 1, 0, 0, 0, 1))]),
    ("timestamptz", "timestamptz", [("2026-03-02 10:00+02", datetime(2026, 3, 2, 8, tzinfo=UTC))]),
    ("interval", "string", [("14 mons -3 days 04:05:06.5", "P1Y2M-3DT4H5M6.5S"), ("infinity", "infinity")]),
    ("mood", "string", [("glad", "glad")]),
    ("price", "decimal(6, 2)", [("1.5", Decimal("1.50"))]),
    ("int[]", "list<int>", [("{}", []), ("{1,NULL}", [1, None])]),
    ("mood[]", "list<string>", [("{sad,glad}", ["sad", "glad"])]),
    ("price[]", "list<decimal(6, 2)>", [("{2}", [Decimal("2.00")])]),
    ("uuid[]", "list<uuid>", [("{NULL}", [None])]),
    *(
        (name, "string", [(text, text)])
        for name, text in {
            "inet": "10.0.0.1",
            "inet[]": "{10.0.0.0/8,NULL}",
            "timetz": "10:00:00+02",
            "varbit": "101",
            "xml": "<a>é</a>",
            "point": "(0.1,2)",
            "tstzrange": '["2026-03-02 08:00:00+00",)',
            "int4multirange": "{[1,3),[5,7)}",
            "pair": "(,)",
            "tsvector": "'a':1",
            "aclitem": "bergy=r/bergy",
        }.items()
    ),
]


def test_every_type_is_the_same_from_the_copy_and_from_the_log(shop):
    def insert(first_id):
        for row in range(6):
            values = (f"$${pairs[row][0]}$$" if row < len(pairs) else "NULL" for _, _, pairs in TYPES)
            shop.sql(f"INSERT INTO t VALUES ({first_id + row}, {', '.join(values)})")

    shop.sql(
        "CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE DOMAIN price AS numeric(6, 2)",
        "CREATE TYPE pair AS (a int, b mood)",
        f"ALTER DATABASE {shop.database} SET TimeZone = 'Asia/Kolkata'",
        "CREATE TABLE t (id int PRIMARY KEY, {})".format(
            ", ".join(f'"{name}" {name}' for name, _, _ in TYPES)
        ),
    )
    insert(0)
    shop.sync()
    insert(6)
    shop.sql("UPDATE t SET id = id WHERE id = 7")
    shop.follow()

    rows = sorted(shop.rows("t"), key=lambda row: row["id"])
    fields = {field.name: str(field.field_type) for field in shop.table("t").schema().fields}
    for name, stored_as, pairs in TYPES:
        expected = [value for _, value in pairs] + [None] * (6 - len(pairs))
        assert (name, fields[name]) == (name, stored_as)
        assert (name, [str(row[name]) for row in rows]) == (name, [str(value) for value in expected * 2])
    assert "shop.t equals public.t" in shop.run("--verify")


def test_numerics_and_intervals_read_as_the_server_prints_them(shop):
    shop.sql(
        "CREATE TABLE t (id int PRIMARY KEY, n numeric, d numeric(30, 7), i interval)",
        """SELECT setseed(0.5);
        INSERT INTO t SELECT id, round(n, id % 23 - 3), n, make_interval(
            months => (random() * 30 - 15)::int * (id % 2), days => id % 3 - 1, secs => round(n % 1e6, id % 7))
        FROM (SELECT id, (random() - 0.5)::numeric * 10::numeric ^ (id % 31 - 12) AS n FROM generate_series(1, 3000) id) s""",
    )
    shop.sync()
    printed = shop.sql("SET IntervalStyle = iso_8601", "SELECT id, n::text, d, i::text FROM t ORDER BY id")
    assert sorted(tuple(row.values()) for row in shop.rows("t")) == printed


def test_infinite_times_are_the_extremes(shop):
    shop.sql(
        "CREATE TABLE t (id int PRIMARY KEY, d date, at timestamptz)",
        "INSERT INTO t VALUES (1, 'infinity', 'infinity'), (2, '-infinity', '-infinity'), (3, 'today', 'now')",
    )
    shop.sync()
    rows = shop.table("t").scan("id < 3").to_arrow().sort_by("id")
    assert rows["d"].cast(pa.int32()).to_pylist() == [2**31 - 1, 1 - 2**31]
    assert rows["at"].cast(pa.int64()).to_pylist() == [2**63 - 1, 1 - 2**63]
    assert shop.bergy.query("SELECT d::text AS d FROM shop.t WHERE \"at\" = 'infinity'") == [
        {"d": "infinity"}
    ]


@pytest.mark.parametrize(
    ("kind", "value", "cause"),
    [
        ("numeric(5, 2)", "NaN", "NaN is no decimal(5, 2)"),
        ("int[]", "{{1},{2}}", "2 dimensions"),
        ("time[]", "{01:00:00,24:00:00}", "24:00:00"),
        ("timestamp", "294276-01-01 00:00:00", "294247"),
    ],
)
def test_a_value_that_does_not_fit_stops_the_sync_or_is_set_aside(shop, kind, value, cause):
    shop.sql(
        f"CREATE TABLE t (id int PRIMARY KEY, v {kind})",
        f"INSERT INTO t VALUES (1, '{value}'), (2, NULL), (3, NULL)",
    )
    assert cause in shop.refusal()
    shop.sync("--rejects", "shop.rejects")
    shop.sql(f"UPDATE t SET v = '{value}' WHERE id = 2", "INSERT INTO t VALUES (4, NULL)")
    assert "in the column 'v'" in shop.refusal()
    assert sorted(row["id"] for row in shop.rows("t")) == [2, 3]

    shop.follow("--rejects", "shop.rejects")
    assert sorted(row["id"] for row in shop.rows("t")) == [3, 4]
    rejects = sorted(shop.rows("rejects"), key=lambda row: row["record"])
    assert [json.loads(row["record"]) for row in rejects] == [{"id": id, "v": value} for id in "12"]
    assert all(cause in row["cause"] and row["position"].startswith("0/") for row in rejects)

    shop.sql("UPDATE t SET v = NULL")
    shop.follow()
    shop.assert_equal("t")


def test_a_mended_row_gets_the_large_value_that_was_set_aside_with_it(shop):
    shop.sql(
        "CREATE TABLE t (id int PRIMARY KEY, v numeric(5, 2), body text)",
        f"INSERT INTO t VALUES (1, 'NaN', {LARGE})",
    )
    shop.sync("--rejects", "shop.rejects")
    shop.sql("UPDATE t SET v = 1")
    assert "left out a large value" in shop.sync()
    shop.assert_equal("t")
