"""What the explorer shows of tables: their files, history, schema and rows, and the list of them."""

import json

import pytest

from bodies import SCHEMA, commit

MARKUP = "<img src=x onerror=document.title=1>"
VERSION_3 = "TBLPROPERTIES ('format-version' = '3', 'write.delete.mode' = 'merge-on-read')"


def at(server, table, more=""):
    return f"{server.url}/#namespace=db&table={table}&{more}"


def test_a_walk_through_a_table(browser, picture, shop):
    browser.open(shop.url)
    browser.wait_for("daily_sales")
    browser.click("a.entry", "orders")
    assert "129,600" in browser.wait_for("deletion vectors")

    browser.submit("placed_at >= '2026-03-05' AND region <> 'apac' AND id < 100000")
    shown = browser.wait_for("Reads 4 of 21 files")
    assert "No partition in it can have placed_at >=" in shown
    assert "The partition placed_at_day=2026-03-05, region=apac cannot have" in shown
    assert "Its statistics rule out id < 100000: id is 108" in shown
    picture("explorer")
    browser.click(".box.read > summary", "data file")
    browser.wait_for("upper bound")
    browser.click("summary", "Rows")
    browser.wait_for("2026-03-05 04:00:")
    picture("file")
    browser.submit("totl > 1")
    assert "129,600" in browser.wait_for('Candidate bindings: "total"')
    browser.submit("")

    browser.click(".tabs a", "schema")
    browser.wait_for("added coupon string")
    picture("schema")
    browser.click(".tabs a", "history")
    shown = browser.wait_for("first_four_days")
    assert all(str(row["snapshot_id"]) in shown for row in shop.local.query("FROM shop.orders.snapshots"))
    assert browser.evaluate("document.querySelectorAll('circle.lane1').length") == 1
    picture("history")
    browser.click("a.commit", "first_four_days")
    assert "86,400" in browser.wait_for("as of")
    browser.click("a.entry", "daily_sales")
    browser.wait_for("sum(total)")


@pytest.mark.parametrize("width", [390, 900])
def test_no_tab_is_wider_than_a_narrow_window(browser, picture, shop, width):
    browser.resize(width)
    for tab in ("files", "rows", "history", "schema", "health", "properties"):
        browser.open(f"{shop.url}/#namespace=shop&table=orders&filter=id<50000&tab={tab}")
        browser.wait_for("Reads")
        picture(f"{tab}-{width}")
        assert browser.clipped("main .card, .tabs a") == []


def test_names_comments_and_values_are_text(browser, server):
    server.local.sql(
        f"CREATE TABLE db.`{MARKUP}` (`{MARKUP}` STRING COMMENT '{MARKUP}') PARTITIONED BY (`{MARKUP}`) COMMENT '{MARKUP}'",
        f"INSERT INTO db.`{MARKUP}` VALUES ('{MARKUP}')",
        f"ALTER TABLE db.`{MARKUP}` CREATE TAG `{MARKUP}`",
    )
    browser.open(server.url)
    browser.wait_for(MARKUP)
    assert browser.texts("main img, nav img") == []
    browser.click("a.entry", MARKUP)
    browser.submit(f"`{MARKUP}` = '{MARKUP}'")
    tabs = {
        "schema": "added",
        "history": "append",
        "properties": "uuid",
        "files": "manifest list",
        "rows": "1 row",
    }
    for tab, text in tabs.items():
        browser.click(".tabs a", tab)
        assert browser.wait_for(text).count(MARKUP) > 4
        assert browser.texts("main img, nav img") == []
    browser.click(".rows tbody tr")
    assert browser.texts("dialog pre") == [MARKUP]


def test_a_tag_has_its_own_columns_and_partitioning_and_a_branch_the_present_ones(browser, server):
    server.local.sql(
        "CREATE TABLE db.p (id INT, region STRING) PARTITIONED BY (region)",
        "INSERT INTO db.p VALUES (1, 'eu')",
        "ALTER TABLE db.p CREATE TAG early",
        "ALTER TABLE db.p CREATE BRANCH side",
        "ALTER TABLE db.p ADD COLUMN coupon STRING",
        "ALTER TABLE db.p ADD PARTITION FIELD bucket(4, id)",
        "INSERT INTO db.p VALUES (2, 'us', 'x')",
    )
    browser.open(at(server, "p", "tab=history"))
    browser.click("a.ref", "early")
    browser.click(".tabs a", "schema")
    shown = browser.wait_for("2 COLUMNS")
    assert "1 file: by region\n" in shown
    assert "by region" in browser.texts("header .pill")
    assert "coupon" not in shown
    assert "bucket" not in shown

    browser.open(at(server, "p", "ref=side&tab=schema"))
    assert "New files: by region, bucket(4, id)" in browser.wait_for("3 COLUMNS")
    browser.click(".tabs a", "rows")
    browser.wait_for("1 row.")
    assert browser.texts(".rows td")[1:] == ["1", "eu", "NULL"]


@pytest.mark.parametrize("version", [2, 3])
def test_the_history_counts_the_rows_that_each_delete_removed(browser, server, version):
    server.local.sql(
        f"CREATE TABLE db.d {VERSION_3.replace('3', str(version))} AS SELECT range AS id FROM range(1000)",
        "DELETE FROM db.d WHERE id < 500",
        "DELETE FROM db.d WHERE id = 700",
    )
    browser.open(at(server, "d", "tab=history"))
    browser.wait_for("append")
    assert browser.texts(".changes") == ["\N{MINUS SIGN}1", "\N{MINUS SIGN}500", "+1,000"]


def test_with_2000_snapshots_an_early_tag_is_one_click_away_and_ids_stay_in_view(browser, picture, server):
    first = server.ask("GET", "/v1/namespaces/db/tables/t")["metadata"]["snapshots"][0]
    ids = [first["snapshot-id"], *range(2**62, 2**62 + 1999)]
    snapshots = [
        first | {"snapshot-id": id, "parent-snapshot-id": ids[n], "sequence-number": n + 2}
        for n, id in enumerate(ids[1:])
    ]
    refs = [("main", "branch", ids[-1]), *((f"day_{n}", "tag", ids[n]) for n in range(100))]
    updates = [{"action": "add-snapshot", "snapshot": snapshot} for snapshot in snapshots]
    updates += [
        {"action": "set-snapshot-ref", "ref-name": name, "type": kind, "snapshot-id": id}
        for name, kind, id in refs
    ]
    server.ask("POST", "/v1/namespaces/db/tables/t", commit(*updates))

    browser.open(at(server, "t", "tab=history"))
    browser.wait_for("1,800 snapshots left")
    for width in (1440, 900, 700, 390):
        browser.resize(width)
        assert browser.clipped(".commit code") == []
    picture("long-history")
    browser.type(".history .search", str(ids[500]))
    browser.wait_for(str(ids[500]))
    browser.type(".history > :last-child .search", "day_99")
    browser.wait_for("day_99")
    browser.type(".history > :last-child .search", "")
    browser.click("a.ref", "day_1")
    assert "tag day_1, as of" in browser.wait_for(f"snapshot {ids[1]}")


def test_rows_are_readable_in_full(browser, picture, server):
    long = "".join(f"{n} " for n in range(2000)) + "end"
    server.local.sql(
        "CREATE TABLE db.r (v VARIANT, g GEOMETRY, long STRING, padded STRING, empty STRING, none STRING, "
        f"nested STRUCT<ids: ARRAY<BIGINT>, note: STRING, inner_v: VARIANT>) {VERSION_3}",
        f"INSERT INTO db.r SELECT {{'a': [1, 2]}}::VARIANT, 'POINT (1 2)', '{long}', '  a   b ', '', NULL, "
        """{'ids': [9007199254740993], 'note': 'x,{"y": []}', 'inner_v': 5::VARIANT}""",
    )
    browser.open(at(server, "r", "tab=rows"))
    browser.wait_for("POINT (1 2)")
    assert browser.texts(".rows td")[4] == "  a   b "
    assert browser.texts(".rows .space") == ["  ", " "]
    picture("rows")
    browser.click(".rows tbody tr")
    variant, *plain, nested = browser.texts("dialog pre")
    assert json.loads(variant) == {"a": [1, 2]}
    assert plain == ["POINT (1 2)", long, "  a   b ", "empty", "NULL"]
    assert nested == json.dumps({"ids": [9007199254740993], "note": 'x,{"y": []}', "inner_v": 5}, indent=2)
    assert browser.clipped("dialog pre") == []
    picture("row")
    browser.click("dialog button")
    browser.click(".tabs a", "files")
    browser.click(".box > summary", "data file")
    browser.wait_for("upper bound")


def test_the_sidebar_shows_whole_names_and_searches_every_namespace(browser, picture, server):
    names = [f"customer_order_line_items_daily_snapshot_for_region_{n:03}" for n in range(200)]
    for levels in (["a"], ["b"], ["c"], ["c", "deep"]):
        server.ask("POST", "/v1/namespaces", {"namespace": levels})
    for namespace, name in [("c%1Fdeep", "Region_137"), *(("db", name) for name in names)]:
        server.ask("POST", f"/v1/namespaces/{namespace}/tables", {"name": name, "schema": SCHEMA})
    browser.open(at(server, names[5]))
    browser.wait_for(names[-1])
    assert browser.texts("a.entry") == names
    assert browser.texts("a.entry.current") == [names[5]]
    assert browser.clipped("a.entry") == []
    picture("sidebar")

    browser.type("aside .search", "137 region")
    browser.wait_for("c.deep")
    assert sorted(browser.texts("a.entry:has(small)")) == ["c.deep\nRegion_137", f"db\n{names[137]}"]
    browser.click("a.entry", "Region_137")
    browser.wait_for("c.deep.Region_137")
    browser.type("aside .search", "nothing")
    browser.wait_for("No table or view has that name")

    browser.resize(390)
    assert "No table or view" not in browser.wait_for("Tables")
    browser.click("#menu")
    browser.wait_for("No table or view")


def test_a_skipped_file_shows_its_rows(browser, server):
    browser.open(at(server, "t", "filter=id>5"))
    browser.wait_for("Reads 0 of 1 file")
    browser.click(".box.skipped > summary", "data file")
    browser.click("summary", "Rows")
    browser.wait_for("1 row of this file, whatever the filter")
    assert browser.texts(".rows td.number") == ["1"]


def test_no_two_partitions_read_alike(browser, server):
    server.local.sql(
        "CREATE TABLE db.p (k STRING) PARTITIONED BY (k)",
        "INSERT INTO db.p VALUES ('a, b=c'), (''), (' '), (NULL), ('null'), ('it''s'), ('plain')",
    )
    labels = {"'a, b=c'", "''", "' '", "NULL", "'null'", "'it''s'", "plain"}
    browser.open(at(server, "p"))
    assert "k '' to plain or NULL" in browser.wait_for("PARTITIONS")
    assert set(browser.texts(".bars .name")) == labels
    assert set(browser.texts(".fold .title")) == {f"k={label}" for label in labels}


def test_a_dropped_columns_bounds_are_not_those_of_its_namesake(browser, server):
    server.local.sql(
        "CREATE TABLE db.c AS SELECT 1 AS id, 77 AS x",
        "ALTER TABLE db.c DROP COLUMN x",
        "ALTER TABLE db.c ADD COLUMN x INT",
    )
    browser.open(at(server, "c"))
    browser.click(".box > summary", "data file")
    browser.wait_for("upper bound")
    assert browser.texts(".box td:first-child") == ["id", "xdropped"]
    assert browser.texts(".box td s") == ["x"]


def test_deletion_vectors_and_their_rows_are_counted_apart(browser, server):
    server.local.sql(
        f"CREATE TABLE db.d {VERSION_3} AS SELECT range AS id FROM range(1000)",
        "DELETE FROM db.d WHERE id < 500",
    )
    browser.open(at(server, "d"))
    browser.click(".node:has(> .box .kind.manifest):last-child .fold > summary")
    browser.wait_for("500 deleted rows")
    assert browser.texts(".bars .name")[:2] == ["1 data file", "1 deletion vector"]
    assert browser.texts(".bars .note")[:2] == ["1,000 rows", "500 rows"]
