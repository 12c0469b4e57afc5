"""Headless Chromium, driven through its DevTools protocol."""

import base64
import json
import os
import shutil
import time
from pathlib import Path
from typing import Any

import requests
import websocket

from peers.services import Services, free_port

WIDE = 1440
QUIET = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync --hide-scrollbars"


def _all(selector: str) -> str:
    return f"[...document.querySelectorAll({json.dumps(selector)})]"


class Browser:
    def __init__(self, services: Services) -> None:
        program = next(
            filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
        )
        if program is None:
            raise RuntimeError("the explorer's tests need Chromium on the PATH")
        port = free_port()
        flags = [
            *QUIET.split(),
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            f"--user-data-dir={services.home}/chromium",
        ]
        flags += ["--no-sandbox"] if os.geteuid() == 0 else []
        services.start([program, *flags, f"--remote-debugging-port={port}", "about:blank"], port)
        page = requests.put(f"http://127.0.0.1:{port}/json/new").json()
        self._socket = websocket.create_connection(page["webSocketDebuggerUrl"], suppress_origin=True)
        self._calls = 0
        self.problems: list[Any] = []
        self.call("Runtime.enable")
        self.resize(WIDE)

    def call(self, method: str, **parameters: object) -> Any:
        self._calls += 1
        self._socket.send(json.dumps({"id": self._calls, "method": method, "params": parameters}))
        while (message := json.loads(self._socket.recv())).get("id") != self._calls:
            if message.get("method") == "Runtime.exceptionThrown":
                self.problems.append(message["params"])
        return message.get("result", {})

    def evaluate(self, script: str) -> Any:
        reply = self.call("Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True)
        return reply.get("result", {}).get("value")

    def resize(self, width: int) -> None:
        self.call(
            "Emulation.setDeviceMetricsOverride", width=width, height=940, deviceScaleFactor=1, mobile=False
        )

    def open(self, url: str) -> None:
        """Always loads the page anew, as a reload does."""
        self.call("Page.navigate", url="about:blank")
        self.call("Page.navigate", url=url)

    def texts(self, selector: str) -> list[str]:
        return list(self.evaluate(f"{_all(selector)}.map(it => it.innerText)"))

    def clipped(self, selector: str) -> list[str]:
        """The texts of the elements of which a part is out of view to the side, or that have no width."""
        is_clipped = """it => {
            const {left, right} = it.getBoundingClientRect();
            const limit = Math.min(it.parentElement.getBoundingClientRect().right, document.documentElement.clientWidth);
            return left === right || left < 0 || right > limit + 1 || it.scrollWidth > it.clientWidth + 1;
        }"""
        assert self.texts(selector), f"no {selector}"
        return list(self.evaluate(f"{_all(selector)}.filter({is_clipped}).map(it => it.innerText)"))

    def wait_for(self, text: str) -> str:
        """Gives the page's text, once that has `text` and nothing is loading."""
        deadline = time.monotonic() + 60
        while text not in (shown := self.evaluate("document.body?.innerText") or "") or "Loading…" in shown:
            assert time.monotonic() < deadline, f"no {text!r} in:\n{shown}\n{self.problems}"
            time.sleep(0.02)
        return shown

    def click(self, selector: str, text: str = "") -> None:
        self._act_on(selector, text, "it.click()")

    def type(self, selector: str, text: str) -> None:
        self._act_on(selector, "", f"it.value = {json.dumps(text)}; it.dispatchEvent(new Event('input'))")

    def submit(self, text: str) -> None:
        self.type("main form input", text)
        self.click("button.primary")

    def _act_on(self, selector: str, text: str, action: str) -> None:
        """Waits for such an element, and afterwards until the page has heard of any change of its address."""
        script = f"""(async () => {{
            const it = {_all(selector)}.find(it => it.textContent.includes({json.dumps(text)}));
            if (!it) return false;
            const [before, changed] = [location.hash, new Promise(done => addEventListener("hashchange", done))];
            {action};
            if (location.hash !== before) await changed;
            return true;
        }})()"""
        deadline = time.monotonic() + 60
        while not self.evaluate(script):
            assert time.monotonic() < deadline, f"no {selector} with {text!r}"
            time.sleep(0.02)

    def screenshot(self, file: Path) -> None:
        file.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))
