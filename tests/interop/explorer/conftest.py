"""The web explorer, in Chromium. BERGY_SCREENSHOTS names a folder for pictures, such as the README's."""

import os
from pathlib import Path

import pytest

from peers.browser import WIDE, Browser
from peers.server import Server

EXAMPLE = Path(__file__).parents[3] / "examples/explorer.sql"


@pytest.fixture(scope="session")
def chromium(services):
    return Browser(services)


@pytest.fixture
def browser(chromium):
    """No script of the page may throw."""
    chromium.resize(WIDE)
    chromium.problems.clear()
    yield chromium
    chromium.open("about:blank")
    assert chromium.problems == []


@pytest.fixture
def picture(browser):
    def take(name):
        if folder := os.environ.get("BERGY_SCREENSHOTS"):
            browser.screenshot(Path(folder, f"{name}.png"))

    return take


@pytest.fixture(scope="session")
def shop(services, tmp_path_factory):
    """A server with the example's tables, which no test changes."""
    with Server(services, {"warehouse": str(tmp_path_factory.mktemp("shop"))}) as server:
        server.local.run("sql", "-f", EXAMPLE)
        yield server
