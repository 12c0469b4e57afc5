"""The front page: every table's health and freshness, and recent maintenance."""

import json
import os
import sqlite3
import time
import uuid
from contextlib import closing

from bodies import SCHEMA
from peers.server import Server

TABLES = int(os.environ.get("BERGY_EXPLORER_TABLES", "130"))


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def add_empty_tables(server, names, metadata):
    """Straight into the database, since creating each would check its folder against all the others."""
    with closing(sqlite3.connect(server.warehouse / "catalog.db")) as database, database:
        for name in names:
            folder = server.warehouse / "db" / name
            file = folder / "metadata/00000.metadata.json"
            file.parent.mkdir(parents=True)
            own = {"location": str(folder), "table-uuid": str(uuid.uuid4()), "properties": {}}
            file.write_text(json.dumps(metadata | own))
            database.execute(
                "INSERT INTO iceberg_tables (catalog_name, table_namespace, table_name, metadata_location, "
                "iceberg_type) VALUES ('default', 'db', ?, ?, 'TABLE')",
                (name, str(file)),
            )


def test_without_maintain_it_shows_each_tables_health_with_the_worst_first(browser, picture, server):
    server.local.sql(
        "CREATE NAMESPACE web",
        "CREATE TABLE db.late TBLPROPERTIES ('bergy.maintenance.fresh-within' = '1s') AS SELECT 1 AS id",
        "CREATE TABLE web.lost AS SELECT 1 AS id",
        "CREATE TABLE web.clicks (id INT) PARTITIONED BY (id)",
        *["INSERT INTO web.clicks FROM range(15)"] * 10,
    )
    [lost] = server.warehouse.glob("web/lost/metadata/snap-*")
    lost.unlink()
    wait_until(lambda: server.ask("GET", "/v1/bergy/status")["counts"]["stale"])

    browser.open(server.url)
    shown = browser.wait_for("bergy serve --maintain")
    assert browser.texts(".tile b") == ["4", "1", "1", "1", "1"]
    assert browser.texts("a.status .name b") == ["lost", "late", "clicks", "t"]
    assert browser.texts("a.status .pill") == ["damaged", "stale", "needs maintenance", "healthy"]
    for text in (lost.name, "limit 1 s", "150 small files could be merged", "150 rows"):
        assert text in shown
    picture("front-page")
    for width in (900, 390):
        browser.resize(width)
        assert browser.clipped(".tile b, a.status, a.status .pill") == []
    picture("front-page-390")

    browser.click("a.tile", "stale")
    browser.wait_for("STALE")
    assert browser.texts("a.status .name b") == ["late"]
    browser.click("a.status")
    browser.click("header a", "stale")
    browser.wait_for("Its last commit was")
    browser.click("h1 a", "db")
    browser.wait_for("THE WORST FIRST")
    assert browser.texts("a.status .name b") == ["late", "t"]


def test_it_shows_why_maintenance_ran_and_what_it_did(browser, picture, services, server):
    server.local.sql(*(f"INSERT INTO db.t VALUES ({n})" for n in range(10)))
    flags = "--maintain", "--writer-timeout=0s"
    with Server(services, {"warehouse": str(server.warehouse)}, *flags) as maintained:
        wait_until(lambda: maintained.ask("GET", "/v1/bergy/maintenance-runs")["runs"])
    run = server.ask("GET", "/v1/bergy/maintenance-runs")["runs"][-1]
    browser.open(server.url)
    shown = browser.wait_for(f"merge small files of db.t: {run['reason']}")
    assert run["result"] in shown
    assert "not yet maintained" not in shown
    picture("maintenance")
    browser.click(".run a")
    assert run["result"] in browser.wait_for("maintenance is allowed")
    browser.click(".tabs a", "history")
    browser.wait_for("same rows")


def test_it_shows_only_the_tables_that_may_be_read(browser, services, server):
    server.local.sql("CREATE NAMESPACE hidden", "CREATE TABLE hidden.salaries AS SELECT 1 AS id")
    with Server(services, {"warehouse": str(server.warehouse)}, "--auth") as guarded:
        browser.open(guarded.url)
        browser.wait_for("Sign in")
        browser.submit(guarded.add_client("reader", {"db": "read"}))
        assert "salaries" not in browser.wait_for("THE WORST FIRST")
        assert browser.texts(".tile b") == ["1", "0", "0", "0", "1"]


def test_among_many_tables_the_one_in_trouble_comes_first_and_the_rest_a_page_at_a_time(browser, server):
    names = [f"events_{n:05}" for n in range(TABLES - 2)]
    body = {"name": "zz", "schema": SCHEMA, "properties": {"bergy.maintenance.fresh-within": "1h"}}
    add_empty_tables(server, names, server.ask("POST", "/v1/namespaces/db/tables", body)["metadata"])

    browser.open(server.url)
    browser.wait_for(f"{TABLES - 51:,} tables left")
    assert browser.texts(".tile b") == [f"{TABLES:,}", "0", "1", "0", f"{TABLES - 1:,}"]
    browser.click("main button.more")
    browser.wait_for(f"{TABLES - 101:,} tables left")
    assert browser.texts("a.status .name b") == ["zz", *names[:100]]
    browser.type("aside .search", names[-1])
    browser.click("a.entry:has(small)", names[-1])
    browser.wait_for("Nothing has been written yet")
