"""Tables and columns that come, change and go."""

import psycopg2
import pytest

from sync.postgres_source import wait_until

SCHEMA_CHANGES = {
    # Whether the log is enough, and statements that are run between two syncs.
    "add": (True, "ALTER TABLE t ADD c text"),
    "add and fill": (
        True,
        "ALTER TABLE t ADD c text; UPDATE t SET c = 'x' WHERE id = 1; ALTER TABLE t ADD d text",
    ),
    "drop": (True, "ALTER TABLE t DROP a"),
    "rename": (True, "ALTER TABLE t RENAME a TO z; ALTER TABLE t RENAME id TO key"),
    "swap names": (
        True,
        "ALTER TABLE t RENAME a TO z; ALTER TABLE t RENAME b TO a; ALTER TABLE t RENAME z TO b",
    ),
    "come and go": (True, "ALTER TABLE t ADD c int; UPDATE t SET c = 1; ALTER TABLE t DROP c"),
    "more digits": (True, "ALTER TABLE t ALTER n TYPE numeric(12, 2); UPDATE t SET n = 1e9 WHERE id = 1"),
    "longer text": (True, "ALTER TABLE t ALTER v TYPE text"),
    "new label": (True, "ALTER TYPE mood ADD VALUE 'calm'", "UPDATE t SET m = 'calm' WHERE id = 1"),
    "vacuum": (True, "VACUUM FULL t"),
    "add with a default": (False, "ALTER TABLE t ADD c int NOT NULL DEFAULT 7"),
    "add with a default, vacuumed": (False, "ALTER TABLE t ADD c int DEFAULT 7", "VACUUM FULL t"),
    "add a serial": (False, "ALTER TABLE t ADD c serial"),
    "add a generated": (False, "ALTER TABLE t ADD c int GENERATED ALWAYS AS (id * 2) STORED"),
    "drop and add again": (
        False,
        "ALTER TABLE t DROP b; ALTER TABLE t ADD b int; UPDATE t SET b = 5 WHERE id = 1",
    ),
    "widen": (False, "ALTER TABLE t ALTER id TYPE bigint; UPDATE t SET id = 1e12 WHERE id = 1"),
    "narrow": (False, "ALTER TABLE t ALTER n TYPE numeric(4, 2)"),
    "rewrite": (False, "ALTER TABLE t ALTER a TYPE int USING a * 10"),
    "rename a label": (False, "ALTER TYPE mood RENAME VALUE 'sad' TO 'blue'"),
    "a passing label": (
        False,
        "ALTER TYPE mood ADD VALUE 'x'",
        "UPDATE t SET m = 'x'",
        "ALTER TYPE mood RENAME VALUE 'x' TO 'y'",
    ),
    "new key": (False, "ALTER TABLE t DROP id, ADD PRIMARY KEY (a)"),
    "new table": (
        False,
        "DROP TABLE t; CREATE TABLE t (id int PRIMARY KEY, n numeric(6, 2), z text); INSERT INTO t VALUES (1, 1)",
    ),
}


@pytest.mark.parametrize("name", SCHEMA_CHANGES)
def test_schema_changes_are_followed(shop, name):
    log_is_enough, *statements = SCHEMA_CHANGES[name]
    shop.sql(
        "CREATE TYPE mood AS ENUM ('sad')",
        "CREATE TABLE t (id int PRIMARY KEY, n numeric(6, 2), v varchar(5), m mood, a int, b int)",
        "INSERT INTO t SELECT n, n, n, 'sad', n, -n FROM generate_series(1, 6) n",
    )
    shop.sync()
    shop.sql("UPDATE t SET n = 20, b = 20 WHERE id = 2", *statements, "UPDATE t SET n = 30 WHERE n = 3")
    assert ("Copying" not in shop.sync()) == log_is_enough
    shop.assert_equal("t")
    shop.sql("UPDATE t SET n = 40 WHERE n = 4")
    shop.follow()
    shop.assert_equal("t")


def test_a_renamed_column_keeps_its_field_with_no_row_written(shop):
    shop.sql("CREATE TABLE t (id int PRIMARY KEY, a int)", "INSERT INTO t VALUES (1, 2)")
    shop.sync()
    for old, new in (("a", "b"), ("b", "c")):
        shop.sql(f"ALTER TABLE t RENAME {old} TO {new}")
        shop.follow()
        assert shop.table("t").schema().find_field(new).field_id == 2
    shop.assert_equal("t")


def test_a_type_that_iceberg_cannot_follow_is_refused_by_name(shop):
    shop.sql("CREATE TABLE t (id int PRIMARY KEY, a int)", "INSERT INTO t VALUES (1, 2)")
    shop.sync()
    shop.sql("ALTER TABLE t ALTER a TYPE text")
    assert "public.t: its column 'a' needs the type string" in shop.refusal()
    assert shop.rows("t") == [{"id": 1, "a": 2}]
    shop.bergy.sql("ALTER TABLE shop.t DROP COLUMN a")
    shop.sync()
    shop.assert_equal("t")


def test_odd_names_are_quoted(shop):
    shop.sql(
        """CREATE TABLE "it's ""odd""; --" ("Id" int PRIMARY KEY, "key" text, "a.b" inet, "select" int)""",
        """INSERT INTO "it's ""odd""; --" VALUES (1, 'a', '::1', 1)""",
    )
    flags = ("--tables", """`it's "odd"; --`""")
    shop.sync(*flags)
    shop.sql(
        """UPDATE "it's ""odd""; --" SET "key" = 'b'; ALTER TABLE "it's ""odd""; --" RENAME "a.b" TO "c.d" """
    )
    shop.follow(*flags)
    shop.assert_equal("""it's "odd"; --""")


def test_partitions_are_one_table(shop):
    def partition(number):
        return f"FOR VALUES FROM ({number}00) TO ({number + 1}00)"

    shop.sql(
        "CREATE TABLE t (id int PRIMARY KEY, v text) PARTITION BY RANGE (id)",
        f"CREATE TABLE t0 PARTITION OF t {partition(0)}",
        f"CREATE TABLE t1 (v text, id int NOT NULL); ALTER TABLE t ATTACH PARTITION t1 {partition(1)}",
        "INSERT INTO t SELECT n, n FROM generate_series(1, 150) n",
    )
    shop.sync()
    assert not shop.has_table("t0")
    for log_is_enough, statement in [
        (True, "UPDATE t SET id = 199 WHERE id = 1; DELETE FROM t1 WHERE id = 120"),
        (True, f"CREATE TABLE t2 PARTITION OF t {partition(2)}; COMMIT; INSERT INTO t VALUES (200, 'new')"),
        (
            False,
            f"CREATE TABLE t7 PARTITION OF t {partition(7)}; COMMIT; INSERT INTO t VALUES (700); TRUNCATE t7",
        ),
        (True, f"CREATE TABLE t3 (LIKE t); ALTER TABLE t ATTACH PARTITION t3 {partition(3)}"),
        (
            False,
            f"CREATE TABLE t4 (LIKE t); INSERT INTO t4 VALUES (400); ALTER TABLE t ATTACH PARTITION t4 {partition(4)}",
        ),
        (False, f"CREATE TABLE t5 PARTITION OF t {partition(5)}; INSERT INTO t VALUES (500); DROP TABLE t5"),
        (False, f"CREATE TABLE t6 PARTITION OF t {partition(6)}; INSERT INTO t VALUES (600); TRUNCATE t6"),
        (False, "ALTER TABLE t ADD c int DEFAULT 3"),
        (False, "TRUNCATE t0"),
        (False, "ALTER TABLE t DETACH PARTITION t1"),
    ]:
        shop.sql(statement)
        assert ("Copying" not in shop.sync()) == log_is_enough, statement
        shop.assert_equal("t")


def create_partitioned(shop):
    shop.sql(
        "CREATE TABLE t (id int, region int, code int NOT NULL, PRIMARY KEY (id, region)) PARTITION BY LIST (region)",
        "CREATE TABLE t1 PARTITION OF t FOR VALUES IN (1)",
        "INSERT INTO t VALUES (1, 1, 1)",
    )


@pytest.mark.parametrize("fate", ["ALTER TABLE t DETACH PARTITION t2", "DROP TABLE t2"])
def test_a_partition_that_comes_and_goes_leaves_no_rows(shop, fate):
    create_partitioned(shop)
    shop.sync()
    shop.sql("CREATE TABLE t2 PARTITION OF t FOR VALUES IN (2)", "INSERT INTO t VALUES (2, 2, 2)", fate)
    shop.sync()
    assert shop.rows("t") == [{"id": 1, "region": 1, "code": 1}]


def test_a_partition_that_was_emptied_while_detached_leaves_no_rows(shop):
    create_partitioned(shop)
    shop.sync()
    shop.sql(
        "CREATE TABLE t2 PARTITION OF t FOR VALUES IN (2)",
        "INSERT INTO t VALUES (2, 2, 2)",
        "ALTER TABLE t DETACH PARTITION t2; DELETE FROM t2",
        # So that nothing ties the insert's transaction to the one that attaches.
        "DO 'BEGIN FOR n IN 1..70000 LOOP PERFORM txid_current(); COMMIT; END LOOP; END'",
        "VACUUM t2",
        "ALTER TABLE t ATTACH PARTITION t2 FOR VALUES IN (2)",
    )
    shop.sync()
    assert shop.rows("t") == [{"id": 1, "region": 1, "code": 1}]


@pytest.mark.parametrize("layout", ["", "PARTITION BY LIST (id); CREATE TABLE u0 PARTITION OF u DEFAULT"])
def test_a_table_that_was_a_partition_for_a_while_has_the_rows_of_that_time(shop, layout):
    create_partitioned(shop)
    shop.sql(f"CREATE TABLE u (LIKE t INCLUDING ALL) {layout}")
    shop.sync()
    shop.sql(
        "ALTER TABLE t ATTACH PARTITION u FOR VALUES IN (2)",
        "INSERT INTO t VALUES (2, 2, 2)",
        "ALTER TABLE t DETACH PARTITION u",
    )
    shop.sync()
    assert shop.rows("t") == [{"id": 1, "region": 1, "code": 1}]
    assert shop.rows("u") == [{"id": 2, "region": 2, "code": 2}]


def test_a_table_that_is_truncated_with_a_partitioned_one_is_not_its_partition(shop):
    create_partitioned(shop)
    shop.sql("CREATE TABLE u (id int PRIMARY KEY)", "INSERT INTO u VALUES (1)")
    shop.sync()
    shop.sql("TRUNCATE t, u; INSERT INTO t VALUES (3, 1, 3); INSERT INTO u VALUES (2)")
    assert "Copying public.u" not in shop.sync()
    shop.assert_equal("t", "u")


@pytest.mark.parametrize(
    ("identity", "log_is_enough"),
    [("USING INDEX by_code", False), ("USING INDEX t1_pkey", True), ("FULL", True)],
)
def test_a_partitions_passing_identity_doubles_no_row(shop, identity, log_is_enough):
    create_partitioned(shop)
    shop.sql("CREATE UNIQUE INDEX by_code ON t1 (code)")
    shop.sync()
    shop.sql(
        f"ALTER TABLE t1 REPLICA IDENTITY {identity}",
        "UPDATE t SET id = 2",
        "ALTER TABLE t1 REPLICA IDENTITY DEFAULT",
    )
    assert ("Copying" not in shop.sync()) == log_is_enough
    assert shop.rows("t") == [{"id": 2, "region": 1, "code": 1}]


@pytest.mark.parametrize(
    ("definition", "obstacle"),
    [
        ("TABLE t (id int)", 'ALTER TABLE "public"."t" REPLICA IDENTITY FULL'),
        ("TABLE t (id int PRIMARY KEY DEFERRABLE)", "no replica identity"),
        ("TABLE t (id int PRIMARY KEY); ALTER TABLE t REPLICA IDENTITY NOTHING", "no replica identity"),
        (
            "TABLE t (id int, v int GENERATED ALWAYS AS (id) VIRTUAL); ALTER TABLE t REPLICA IDENTITY FULL",
            "virtual",
        ),
        (
            "TABLE t (id int) PARTITION BY LIST (id); CREATE TABLE p PARTITION OF t DEFAULT",
            "needs a primary key",
        ),
        (
            "TABLE t (id int PRIMARY KEY) PARTITION BY LIST (id); CREATE TABLE p PARTITION OF t DEFAULT; "
            "ALTER TABLE p REPLICA IDENTITY NOTHING",
            "ALTER TABLE public.p REPLICA IDENTITY DEFAULT",
        ),
        ("UNLOGGED TABLE t (id int PRIMARY KEY)", "SET LOGGED"),
        ('TABLE t (id int PRIMARY KEY, "ID" int)', "letter case"),
        ("TABLE t (id float8 PRIMARY KEY)", "no arrays or floats"),
        ("TABLE t (id int PRIMARY KEY, rights aclitem[])", "'rights' in binary"),
    ],
)
def test_a_table_that_cannot_be_synced_is_named_and_stays_writable(shop, definition, obstacle):
    shop.sql("CREATE TABLE other (id int PRIMARY KEY)", f"CREATE {definition}", "INSERT INTO t VALUES (1)")
    assert obstacle in shop.refusal("--tables", "other,t")
    assert shop.sql("SELECT * FROM pg_publication") == []
    assert "public.t is not synced" in shop.sync()
    assert shop.has_table("other")
    assert not shop.has_table("t")
    shop.sql("UPDATE t SET id = 2", "DELETE FROM t")


def test_a_table_that_loses_its_key_is_unpublished(shop):
    shop.sql("CREATE TABLE t (id int PRIMARY KEY)", "INSERT INTO t VALUES (1)")
    shop.sync()
    shop.sql("ALTER TABLE t DROP CONSTRAINT t_pkey")
    with pytest.raises(psycopg2.errors.ObjectNotInPrerequisiteState):
        shop.sql("UPDATE t SET id = 2")
    assert "no replica identity" in shop.refusal("--tables", "t")
    shop.sql("UPDATE t SET id = 2", "ALTER TABLE t ADD PRIMARY KEY (id)")
    shop.sync()
    shop.assert_equal("t")


def test_a_table_with_a_full_identity_that_gains_a_virtual_column_is_unpublished(shop):
    shop.sql(
        "CREATE TABLE t (id int PRIMARY KEY); ALTER TABLE t REPLICA IDENTITY FULL; INSERT INTO t VALUES (1)"
    )
    shop.sync()
    shop.sql("ALTER TABLE t ADD twice int GENERATED ALWAYS AS (id * 2) VIRTUAL")
    with pytest.raises(psycopg2.errors.InvalidColumnReference):
        shop.sql("UPDATE t SET id = 2")
    assert "virtual column" in shop.refusal("--tables", "t")
    assert shop.sql("UPDATE t SET id = 2 RETURNING twice") == [(4,)]


def test_a_table_with_a_full_identity_needs_no_key(shop):
    shop.sql(
        "CREATE TABLE t (v int, twice int GENERATED ALWAYS AS (v * 2) STORED); ALTER TABLE t REPLICA IDENTITY FULL",
        "INSERT INTO t VALUES (1), (1)",
    )
    shop.sync()
    shop.sql("INSERT INTO t VALUES (1), (NULL)")
    shop.follow()
    shop.assert_equal("t")
    shop.sql("DELETE FROM t WHERE ctid = '(0,1)'")
    assert "it has no key" in shop.sync()
    shop.assert_equal("t")


def test_tables_come_and_go_while_it_runs(shop):
    shop.sql("CREATE TABLE a (id int PRIMARY KEY)", "INSERT INTO a VALUES (1)")
    with shop.running("--commit-every", "100ms"):
        wait_until(lambda: shop.is_equal("a"))
        shop.sql("CREATE TABLE b (id int PRIMARY KEY); INSERT INTO b VALUES (1); INSERT INTO a VALUES (2)")
        wait_until(lambda: shop.is_equal("b"))
        shop.assert_equal("a")
        shop.sql("DROP TABLE a", "INSERT INTO b VALUES (2)")
        wait_until(lambda: shop.is_equal("b"))
    assert "public.a is synced no longer" in shop.output()
    assert len(shop.rows("a")) == 2


def test_a_table_that_is_dropped_between_runs_draws_a_warning(shop):
    shop.sql("CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (id int PRIMARY KEY)")
    assert "no longer" not in shop.sync()
    shop.sql("DROP TABLE a")
    assert "public.a is synced no longer" in shop.sync()


def test_a_table_that_was_left_out_for_a_while_is_copied_again(shop):
    shop.sql("CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (id int PRIMARY KEY)")
    shop.sync()
    shop.sql("INSERT INTO a VALUES (1); INSERT INTO b VALUES (1)")
    shop.follow("--tables", "public.a")
    assert "Copying public.b" in shop.sync()
    shop.assert_equal("a", "b")


def test_names_that_clash_or_are_unknown_are_refused(shop):
    shop.sql("CREATE SCHEMA eu; CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE eu.t (id int PRIMARY KEY)")
    assert "eu.t and public.t would go to one table" in shop.refusal()
    assert "public.u: there is no such table" in shop.refusal("--tables", "u")


def test_a_table_of_the_users_is_filled_only_if_it_is_empty(shop):
    shop.sql("CREATE TABLE t (id int PRIMARY KEY, v int)", "INSERT INTO t VALUES (1, 1), (2, 2)")
    shop.bergy.sql(
        "CREATE TABLE shop.t (id bigint) PARTITIONED BY (bucket(4, id))", "INSERT INTO shop.t VALUES (9)"
    )
    assert "has rows that are not from this sync" in shop.refusal()
    shop.bergy.sql("DELETE FROM shop.t")
    shop.sync()
    shop.sql("UPDATE t SET id = 3 WHERE id = 1")
    shop.follow()
    shop.assert_equal("t")
    assert len(shop.table("t").spec().fields) == 1
