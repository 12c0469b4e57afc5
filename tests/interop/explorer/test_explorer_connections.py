"""The explorer's way to its tables: signing in, proxies, S3, and what it says when that way fails."""

import time

import pytest

from peers.mounting_proxy import mounted
from peers.proxy import Fault, Proxy, http_reply
from peers.server import Server
from peers.services import BUCKET

ROWS = "#namespace=db&table=t&tab=rows"


@pytest.fixture
def guarded(services, server):
    with Server(services, {"warehouse": str(server.warehouse)}, "--auth") as guarded:
        yield guarded


def test_it_shows_who_is_signed_in_and_what_they_may_read_until_they_sign_out(browser, picture, guarded):
    guarded.local.sql("CREATE NAMESPACE hidden")
    browser.open(f"{guarded.url}/{ROWS}")
    browser.wait_for("Sign in")
    browser.submit("reader:wrong")
    browser.wait_for("secret is wrong")
    browser.submit(guarded.add_client("reader", {"db": "read"}))
    shown = browser.wait_for("1 row.")
    assert "Signed in as reader" in shown
    assert "hidden" not in shown
    picture("signed-in")
    browser.click("button", "Sign out")
    assert "db" not in browser.wait_for("You have signed out")
    browser.open(f"{guarded.url}/{ROWS}")
    browser.wait_for("Sign in")


def test_a_grant_on_one_table_shows_that_table_and_its_rows(browser, guarded):
    guarded.local.sql("CREATE TABLE db.salaries AS SELECT 1 AS id")
    credential = guarded.add_client("reader", {})
    guarded.local.run("access grant", "reader", "read", "--table", "db.t")
    browser.open(f"{guarded.url}/{ROWS}")
    browser.wait_for("Sign in")
    browser.submit(credential)
    browser.wait_for("1 row.")
    assert browser.texts("a.entry") == ["t"]


def test_an_expired_token_gives_the_reason_and_the_form_and_then_the_same_page(browser, services, guarded):
    credential = guarded.add_client("reader", {"db": "read"})
    with Server(services, {"warehouse": str(guarded.warehouse)}, "--auth", "--token-lifetime=6") as hasty:
        browser.open(f"{guarded.url}/#namespace=db&table=t")
        browser.wait_for("Sign in")
        browser.submit(token := hasty.token_for(credential))
    browser.wait_for("manifest list")
    while guarded.request("GET", "/v1/config", token=token).ok:
        time.sleep(0.1)
    browser.click(".tabs a", "rows")
    browser.wait_for("You are signed out: the token has expired")
    browser.submit(credential)
    browser.wait_for("1 row.")


def test_text_that_is_no_token_is_not_kept(browser, guarded):
    for text, reason in {"密码": "not a token", "имя:密码": "secret is wrong", "abc": "not valid"}.items():
        browser.open(guarded.url)
        browser.wait_for("Sign in")
        browser.submit(text)
        browser.wait_for(reason)
    browser.open(guarded.url)
    browser.wait_for("Sign in")
    assert browser.evaluate("sessionStorage.length") == 0


def test_a_listing_that_fails_gives_the_cause_and_can_be_tried_again(browser, server):
    refusal = http_reply(500, b'{"error": {"message": "the database is down"}}')
    with Proxy(server.url, lambda piece: refusal if b"/tables?" in piece else None) as proxy:
        browser.open(proxy.url)
        assert "Empty" not in browser.wait_for("the database is down")
        proxy.rule = lambda piece: http_reply(502, b"<h1>Bad Gateway</h1>") if b"/tables?" in piece else None
        browser.click("aside button", "Try again")
        browser.wait_for("with status 502")
        proxy.rule = lambda _: None
        browser.click("aside button", "Try again")
        browser.click("a.entry", "t")
        browser.wait_for("manifest list")


@pytest.mark.parametrize("lost", [b"", b"/explorer/"], ids=["everything", "the figures"])
def test_after_a_cut_network_one_click_loads_all_that_failed(browser, picture, server, lost):
    with Proxy(server.url) as proxy:
        browser.open(f"{proxy.url}/#namespace=db&table=t&tab=properties")
        browser.wait_for("uuid")
        proxy.rule = lambda piece: Fault.DROP if lost in piece else None
        browser.click(".tabs a", "files")
        browser.wait_for("The server cannot be reached")
        picture("unreachable")
        proxy.rule = lambda _: None
        browser.click("main button", "Try again")
        shown = browser.wait_for("FILE SIZES")
        assert ("of data" in shown, "1 row · " in shown, "cannot be reached" in shown) == (True, True, False)


def test_a_link_to_what_is_gone_says_so_and_leads_on(browser, server):
    [first] = server.local.query("SELECT snapshot_id FROM db.t.snapshots")
    server.local.sql(
        "INSERT INTO db.t VALUES (2)",
        "CALL system.expire_snapshots('db.t', older_than => now(), retain_last => 1)",
    )
    browser.open(f"{server.url}/{ROWS}&snapshot={first['snapshot_id']}")
    assert "Nothing has been written" not in browser.wait_for("It has probably expired")
    browser.click("a", "as it is now")
    browser.wait_for("2 rows.")
    browser.open(f"{server.url}/{ROWS}&ref=constructor")
    browser.wait_for("no branch or tag constructor")
    browser.click("a", "Choose from")
    browser.wait_for("BRANCHES AND TAGS")
    browser.open(f"{server.url}/#namespace=db&table=gone")
    browser.wait_for("Table does not exist: db.gone")
    browser.click("a", "front page")
    browser.wait_for("CONNECT AN ENGINE")


def test_a_damaged_snapshot_names_the_lost_file_and_leaves_the_history(browser, server):
    [lost] = server.warehouse.glob("db/t/metadata/snap-*")
    lost.unlink()
    browser.open(f"{server.url}/{ROWS}")
    assert browser.wait_for("Try again").count(lost.name) >= 2
    browser.click(".tabs a", "history")
    browser.wait_for("append")


def test_over_s3_and_under_a_proxys_prefix(browser, services, guarded, tmp_path, unique):
    catalog = services.s3 | {"warehouse": f"s3://{BUCKET}/{unique}", "uri": f"sqlite:{tmp_path}/s3.db"}
    with (
        Server(services, catalog, "--auth") as lake,
        mounted({"lake": lake.url, "other": guarded.url}) as proxy,
    ):
        lake.local.sql(
            "CREATE NAMESPACE db",
            "CREATE TABLE db.`a/b c` (id BIGINT, part INT) PARTITIONED BY (part) "
            "TBLPROPERTIES ('format-version' = '3', 'write.delete.mode' = 'merge-on-read')",
            "INSERT INTO db.`a/b c` SELECT range, range % 4 FROM range(1000000)",
            "DELETE FROM db.`a/b c` WHERE id = 999995",
        )
        browser.open(f"{proxy}/lake#namespace=db&table=a%2Fb+c")
        browser.wait_for("Sign in")
        browser.submit(lake.add_client("reader", {"db": "read"}))
        assert "1,000,000" in browser.wait_for("1 deletion vector")
        browser.submit("part::STRING = '3' AND id > 999990")
        browser.wait_for("Reads 1 of 4 files")
        browser.click(".box.read > summary", "data file")
        browser.wait_for(f"s3://{BUCKET}/{unique}/")
        browser.click(".tabs a", "rows")
        browser.wait_for("2 rows under the filter")
        assert browser.texts(".rows td:nth-child(2)") == ["999991", "999999"]
        browser.click("a.brand")
        browser.wait_for(f"bergy sql --catalog {proxy}/lake\n")

        # Its neighbour must not be sent the token, which it would call not valid.
        browser.open(f"{proxy}/other/")
        assert "not valid" not in browser.wait_for("Sign in")
