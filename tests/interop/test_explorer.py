"""The web explorer, in Chromium. BERGY_SCREENSHOTS names a folder for pictures, such as the README's."""

import os
from pathlib import Path

import pytest

from peers.browser import Browser
from peers.server import Server

EXAMPLE = Path(__file__).parents[2] / "examples/explorer.sql"
MARKUP = "<img src=x onerror=document.title=1>"


@pytest.fixture(scope="module")
def browser(services):
    return Browser(services)


def picture(browser, name):
    if folder := os.environ.get("BERGY_SCREENSHOTS"):
        browser.screenshot(Path(folder, f"{name}.png"))


def test_a_walk_through_a_table(browser, server):
    server.local.run("sql", "-f", EXAMPLE)
    browser.open(server.url)
    browser.wait_for("daily_sales")
    browser.click("a.entry", "orders")
    assert "129,600" in browser.wait_for("deletion vectors")

    browser.submit("placed_at >= '2026-03-05' AND region <> 'apac' AND id < 100000")
    shown = browser.wait_for("Reads 4 of 21 files")
    assert "No partition in it can have placed_at >=" in shown
    assert "The partition placed_at_day=2026-03-05, region=apac cannot have" in shown
    assert "Its statistics rule out id < 100000: id is 108" in shown
    picture(browser, "explorer")
    browser.click(".box.read > summary", "data file")
    browser.wait_for("upper bound")
    browser.click("summary", "Rows")
    browser.wait_for("2026-03-05T04:00:")
    picture(browser, "file")
    browser.submit("totl > 1")
    browser.wait_for("did you mean 'total'?")
    browser.submit("")

    browser.click(".tabs a", "schema")
    browser.wait_for("added coupon string")
    picture(browser, "schema")
    browser.click(".tabs a", "history")
    shown = browser.wait_for("first_four_days")
    assert all(str(row["snapshot_id"]) in shown for row in server.local.query("FROM shop.orders.snapshots"))
    assert browser.evaluate("document.querySelectorAll('circle.lane1').length") == 1
    picture(browser, "history")
    browser.click("a.commit", "first_four_days")
    assert "86,400" in browser.wait_for("as of")
    browser.click("a.entry", "daily_sales")
    browser.wait_for("sum(total)")
    assert browser.problems == []


def test_names_comments_and_values_are_text(browser, server):
    server.local.sql(
        f"CREATE TABLE db.`{MARKUP}` (`{MARKUP}` STRING COMMENT '{MARKUP}') PARTITIONED BY (`{MARKUP}`) COMMENT '{MARKUP}'",
        f"INSERT INTO db.`{MARKUP}` VALUES ('{MARKUP}')",
        f"ALTER TABLE db.`{MARKUP}` CREATE TAG `{MARKUP}`",
    )
    browser.open(server.url)
    browser.wait_for(MARKUP)
    browser.click("a.entry", MARKUP)
    for tab, text in {
        "schema": "added",
        "history": "append",
        "rows": "FIRST 100",
        "properties": "uuid",
        "files": "data file",
    }.items():
        browser.wait_for("data files")
        browser.click(".tabs a", tab)
        assert browser.wait_for(text).count(MARKUP) > 4
        assert browser.evaluate("document.querySelectorAll('main img, nav img').length") == 0


def test_it_asks_for_a_credential_and_shows_what_that_may_read(browser, services, server, tmp_path):
    server.local.sql("CREATE NAMESPACE hidden")
    with Server(services, {"warehouse": str(tmp_path / "warehouse")}, "--auth") as guarded:
        browser.open(f"{guarded.url}/#namespace=db&table=t&tab=rows")
        browser.wait_for("Sign in")
        browser.submit("reader:wrong")
        browser.wait_for("secret is wrong")
        browser.submit(guarded.add_client("reader", {"db": "read"}))
        assert "hidden" not in browser.wait_for("FIRST 100")
