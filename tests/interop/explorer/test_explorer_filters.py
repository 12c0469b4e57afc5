"""The filter box says what SQL does, and lets a reader of one table do nothing else."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

import pytest

from peers.proxy import Proxy
from peers.server import Server

FILTERS = [
    "placed_at::DATE = '2026-03-02'",
    "placed_at > now() - INTERVAL 7 DAY",
    "region = 'eu' AND lower(coupon) = 'x'",
    "id > 1e5",
    "total > 3.99e2",
    "due > TIMESTAMP '2026-03-03 12:00:00'",
    "due = TIMESTAMP '2026-03-03 12:00:00'",
    "due < placed_at AND placed_at < '2026-03-02'",
    "upper(region) = 'APAC' AND id < 50000",
    "dayname(placed_at) = 'Monday' OR region LIKE 'u%'",
    "placed_at AT TIME ZONE 'Asia/Tokyo' >= TIMESTAMPTZ '2026-03-05 00:00:00+00'",
    "id IN (1, 2, 3, 4, 5, 6, 7, 100000) AND region ILIKE '%U'",
    "`region` <=> 'us' AND orders.id BETWEEN 10L AND 50000 -- Spark's spellings",
    "id % 7 = 1 AND _pos < 10",
    "coupon IS NOT NULL",
]


@pytest.fixture(scope="module")
def orders(services, tmp_path_factory):
    with Server(services, {"warehouse": str(tmp_path_factory.mktemp("orders"))}) as server:
        rows = """SELECT i, ['eu', 'us', 'apac'][1 + i % 3], i / 300, ts, ts::DATE, CASE WHEN i > 90000 THEN 'X' END
            FROM (SELECT range AS i, TIMESTAMP '2026-03-01' + to_seconds(i * 4) AS ts FROM range({}, {}, 10))"""
        server.local.sql(
            "CREATE NAMESPACE db",
            "CREATE TABLE db.secrets AS SELECT 'hunter2' AS word",
            "CREATE TABLE db.orders (id BIGINT, region STRING, total DECIMAL(9, 2), placed_at TIMESTAMP, "
            "due DATE, coupon STRING) PARTITIONED BY (day(placed_at), region)",
            *(f"INSERT INTO db.orders {rows.format(low, low + 40000)}" for low in (0, 40000, 80000)),
        )
        yield server


def explained(server, condition):
    """What EXPLAIN ANALYZE says of the scan; None if the query needs none."""
    query = f"EXPLAIN (ANALYZE, FORMAT JSON) SELECT * FROM db.orders WHERE {condition}"
    step = json.loads(server.local.run("sql", "-c", query))
    while "Files skipped" not in step.get("extra_info", {}):
        if step.get("operator_type") == "EMPTY_RESULT":
            return None
        step = step["children"][0]
    return step["extra_info"]


def ask(server, route, condition):
    return server.request(
        "GET", f"/explorer/namespaces/db/tables/orders/{route}?{urlencode({'filter': condition})}"
    )


def test_the_filter_box_skips_what_explain_analyze_skips(browser, orders):
    browser.open(f"{orders.url}/#namespace=db&table=orders")
    legends = ["skipped with their manifest", "by partition", "by statistics", "at run time"]
    for condition in FILTERS:
        scan = explained(orders, condition)
        browser.submit(condition)
        shown = browser.wait_for("Reads ")
        if scan is None:
            assert "Reads 0 of" in shown, condition
            continue
        skipped, files, *kinds = map(int, re.findall(r"\d+", " ".join(scan["Files skipped"])))
        assert f"Reads {files - skipped} of {files} files" in shown, condition
        assert f"Skips {scan['Manifests skipped']} manifests" in shown, condition
        expected = zip([files - skipped, *kinds], ["read", *legends], strict=True)
        assert browser.texts(".legend span") == [
            f"{count} {legend}" for count, legend in expected if count
        ], condition


def test_a_leading_where_a_contradiction_and_a_function_of_a_partition(browser, orders):
    browser.open(f"{orders.url}/#namespace=db&table=orders")
    browser.submit(" where id < 10;")
    browser.wait_for("Reads 1 of")
    browser.submit("id < 10 AND 1 = 2")
    assert "No row in it can pass the filter" in browser.wait_for("Reads 0 of")
    browser.submit("upper(region) = 'US'")
    browser.wait_for("Its statistics show that no row has (upper(region) = 'US')")


def test_rows_pass_the_whole_filter_and_not_just_the_part_that_skips(orders):
    for condition in FILTERS:
        query = f"SELECT id FROM db.orders WHERE {condition}\nLIMIT 100"
        expected = orders.local.run("sql", "--format=csv", "-c", query).split()[1:]
        assert [row[0] for row in ask(orders, "rows", condition).json()["rows"]] == expected, condition


def test_a_misspelt_filter_gets_a_suggestion(orders):
    for condition, hint in {
        "uper(region) = 'US'": "upper",
        "regon = 'us'": "region",
    }.items():
        reply = ask(orders, "rows", condition)
        assert (reply.status_code, hint.lower() in reply.text.lower()) == (400, True), reply.text


def test_a_filter_reaches_nothing_but_its_row(orders, tmp_path):
    file = tmp_path / "words.csv"
    file.write_text("word\nhunter2\n")
    with Proxy(orders.url) as listener:
        refusals = {
            f"region = (SELECT error(content) FROM read_text('{file}'))": "no subquery",
            f"region IN (FROM '{file}')": "no subquery",
            f"EXISTS (FROM read_csv('{listener.url}/health'))": "no subquery",
            "error((SELECT word FROM db.secrets))": "no subquery",
            "error((SELECT word FROM secrets))": "no subquery",
            "list_filter([1], lambda x: x = (SELECT count(*) FROM duckdb_settings())) = []": "subquer",
            "get_block_size('memory') > 0": "no subquery",
            "error(current_setting('temp_directory'))": "cannot call current_setting",
            "error(system.main.current_setting('home_directory'))": "cannot call current_setting",
            "error(getvariable('x'))": "cannot call getvariable",
            "error(getenv('HOME'))": "does not exist",
            f"error(json_serialize_plan('FROM ''{file}'''))": "cannot call json_serialize_plan",
            "pg_sleep(100) IS NULL": "cannot call sleep_ms",
            "true UNION SELECT word FROM secrets": "one condition",
            "true ORDER BY 1": "one condition",
            f"true; COPY (SELECT 1) TO '{file}'": "one statement",
            "true) OR (true": "syntax error",
            "id = $1": "no parameters",
            "(" * 1000 + "NOT " * 200: "syntax error",
            "id" + "+1" * 1500 + " > 0": "depth",
        }
        for condition, reason in refusals.items():
            for route in ("totals", "rows"):
                reply = ask(orders, route, condition)
                assert (reply.status_code, reason in reply.text) == (400, True), (condition, reply.text)
        assert listener.requests == []
    assert file.read_text() == "word\nhunter2\n"


def test_a_costly_filter_is_ended_and_the_catalog_goes_on(orders):
    costly = {
        "len(range(1000000000)) > id": "1 GiB of memory",
        "levenshtein(repeat('a', 1000000), repeat('b', 1000000)) > id": "10 s of computing",
    }
    with ThreadPoolExecutor() as pool:
        replies = [pool.submit(ask, orders, "totals", condition) for condition in costly]
        assert ask(orders, "totals", "").ok
        for reply, limit in zip(replies, costly.values(), strict=True):
            assert (reply.result().status_code, limit in reply.result().text) == (400, True)
        assert all(reply.ok for reply in pool.map(lambda _: ask(orders, "rows", "id = 10"), range(8)))
