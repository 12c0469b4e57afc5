"""`bergy serve`, and plain requests to it."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import requests

from peers.bergy import Bergy
from peers.services import Services, free_port


class Server:
    """`local` is the program on the same database. It stops with the services, unless it is used in `with`."""

    def __init__(self, services: Services, catalog: Mapping[str, str], *flags: str | Path) -> None:
        port = free_port()
        self.local = Bergy.configured(catalog)
        self.warehouse = Path(catalog.get("warehouse", ""))
        self.url = f"http{'s' if '--tls-cert' in flags else ''}://127.0.0.1:{port}"
        self.process = services.start(self.local.command("serve", f"--port={port}", *flags), port)
        self._log = services.home / f"{port}.log"

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        self.process.wait()

    def request(
        self,
        method: str,
        path: str,
        body: Any = None,
        token: str = "",
        headers: Mapping[str, str] | None = None,
    ) -> requests.Response:
        given = {"Authorization": f"Bearer {token}"} if token else {}
        data = body if body is None or isinstance(body, bytes) else json.dumps(body)
        return requests.request(
            method,
            self.url + path,
            data=data,
            headers={"Content-Type": "application/json", **given, **(headers or {})},
        )

    def ask(self, method: str, path: str, body: Any = None, token: str = "") -> Any:
        response = self.request(method, path, body, token)
        assert response.ok, response.text
        return response.json() if response.content else None

    def add_client(self, name: str, grants: Mapping[str, str]) -> str:
        """`grants` has the right for each namespace. Gives the credential."""
        credential = self.local.run("access add-client", name).strip()
        for namespace, right in grants.items():
            self.local.run("access grant", name, right, namespace)
        return credential

    def token_for(self, credential: str) -> str:
        name, secret = credential.split(":")
        form = {"grant_type": "client_credentials", "client_id": name, "client_secret": secret}
        return str(requests.post(f"{self.url}/v1/oauth/tokens", form).json()["access_token"])

    def log(self) -> list[Any]:
        return [json.loads(line) for line in self._log.read_text().splitlines() if line.startswith("{")]
