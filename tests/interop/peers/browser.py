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

QUIET = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync --hide-scrollbars"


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
        self.call(
            "Emulation.setDeviceMetricsOverride", width=1440, height=940, deviceScaleFactor=1, mobile=False
        )

    def call(self, method: str, **parameters: object) -> Any:
        self._calls += 1
        self._socket.send(json.dumps({"id": self._calls, "method": method, "params": parameters}))
        while (message := json.loads(self._socket.recv())).get("id") != self._calls:
            if message.get("method") == "Runtime.exceptionThrown":
                self.problems.append(message["params"])
        return message.get("result", {})

    def evaluate(self, script: str) -> Any:
        return (
            self.call("Runtime.evaluate", expression=script, returnByValue=True)
            .get("result", {})
            .get("value")
        )

    def open(self, url: str) -> None:
        self.call("Page.navigate", url=url)

    def wait_for(self, text: str) -> str:
        """Gives the page's text, once that has `text` and nothing is loading."""
        deadline = time.monotonic() + 60
        while text not in (shown := self.evaluate("document.body.innerText") or "") or "Loading…" in shown:
            assert time.monotonic() < deadline, f"no {text!r} in:\n{shown}\n{self.problems}"
            time.sleep(0.02)
        return shown

    def click(self, selector: str, text: str = "") -> None:
        matches = f"[...document.querySelectorAll({json.dumps(selector)})]"
        found = f"{matches}.find(it => it.textContent.includes({json.dumps(text)}))"
        deadline = time.monotonic() + 60
        while not self.evaluate(f"(it => (it?.click(), it !== undefined))({found})"):
            assert time.monotonic() < deadline, f"no {selector} with {text!r}"
            time.sleep(0.02)

    def submit(self, text: str) -> None:
        assert self.evaluate(f"document.querySelector('input').value = {json.dumps(text)}, true")
        self.click("button.primary")

    def screenshot(self, file: Path) -> None:
        file.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))
