"""Stands before `bergy serve`, and passes each request on. A subclass changes what one service does otherwise."""

import dataclasses
import json
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

import requests

from gateway import Listener
from peers.bergy import Bergy


@dataclasses.dataclass
class Call:
    method: str
    path: str
    """After the prefix, as it was sent."""
    query: dict[str, str]
    body: Any
    headers: Any

    @property
    def route(self):
        """As a list of endpoints spells it, such as `GET /namespaces/{namespace}/tables/{table}`."""
        steps = self.path.split("/")
        holes = {"namespaces": "{namespace}", "tables": "{table}", "views": "{view}", "plan": "{plan-id}"}
        for at in range(2, len(steps), 2) if steps[1] == "namespaces" else ():
            steps[at] = holes[steps[at - 1]]
        return f"{self.method} {'/'.join(steps)}"

    @property
    def namespace(self):
        steps = self.path.split("/")
        return unquote(steps[2]).split("\x1f") if steps[1] == "namespaces" and steps[2:] else []

    @property
    def delegation(self):
        return self.headers.get("X-Iceberg-Access-Delegation", "")

    @property
    def is_staged_create(self):
        return self.route == CREATE and self.body.get("stage-create", False)

    @property
    def commits(self):
        if self.route == TRANSACTION:
            return self.body["table-changes"]
        return [self.body] if self.route == COMMIT else []

    def updates(self, action):
        return [
            update for commit in self.commits for update in commit["updates"] if update["action"] == action
        ]


CREATE = "POST /namespaces/{namespace}/tables"
LOAD = "GET /namespaces/{namespace}/tables/{table}"
COMMIT = "POST /namespaces/{namespace}/tables/{table}"
DROP = "DELETE /namespaces/{namespace}/tables/{table}"
PLAN = "POST /namespaces/{namespace}/tables/{table}/plan"
RENAME = "POST /tables/rename"
TRANSACTION = "POST /transactions/commit"

# What a catalog may lack, by a part of its routes.
FEATURES = {
    "views": "/views",
    "rename": "/tables/rename",
    "register": "/register",
    "transactions": "/transactions",
    "namespace properties": "/properties",
}


class RefusalError(Exception):
    def __init__(self, status, message, kind="BadRequestException", body=None, headers=None):
        error = {"error": {"message": message, "type": kind, "code": status}}
        self.reply = status, body or error, headers or {}


class Front(Listener):
    path = ""
    prefix = "lake"
    lacks = frozenset()
    """Of FEATURES, and `tags`, `history`, `version 3`, `purge` and `plain drop`."""
    lists_endpoints = True
    """If so, but for those that it lacks and does not claim."""
    claims = frozenset()
    overrides: dict[str, str] = {}  # noqa: RUF012
    settings: dict[str, str] = {}  # noqa: RUF012
    """What bergy's user gives, beside the address."""
    pyiceberg_settings: dict[str, str] = {}  # noqa: RUF012
    """What PyIceberg's must add."""

    def __init__(self, server):
        super().__init__()
        self.server = server
        self.calls = []

    @property
    def properties(self):
        return {"uri": self.url + self.path} | self.settings

    def client(self, more=None):
        return Bergy.configured(self.properties | (more or {}))

    def answer(self, request):
        url = urlsplit(request.path)
        query = dict(parse_qsl(url.query, keep_blank_values=True))
        try:
            if url.path.endswith(("/token", "/tokens")):
                form = dict(parse_qsl(request.body.decode()))
                self.sign_in(url.path, form, request.headers)
                return 200, {"access_token": "signed-in", "token_type": "bearer", "expires_in": 3600}
            self.authenticate(request.headers)
            if url.path == f"{self.path}/v1/config":
                return 200, self.config(query.get("warehouse"))
            start = f"{self.path}/v1/{self.prefix}"
            if not url.path.startswith(start + "/"):
                raise RefusalError(404, f"no route {url.path}", "NoRouteException")
            body = json.loads(request.body) if request.body else None
            call = Call(request.command, url.path.removeprefix(start), query, body, request.headers)
            self.calls.append(call)
            for feature, part in FEATURES.items():
                if feature in self.lacks and part in call.route:
                    raise self.not_served(feature)
            return self.serve(call)
        except RefusalError as refusal:
            return refusal.reply

    def sign_in(self, path, form, headers):
        raise RefusalError(404, f"no route {path}", "NoRouteException")

    def authenticate(self, headers):
        pass

    def config(self, warehouse):
        config = {"defaults": {}, "overrides": {"prefix": self.prefix} | self.overrides}
        if not self.lists_endpoints:
            return config
        hidden = [FEATURES[feature] for feature in self.lacks - self.claims if feature in FEATURES]
        endpoints = self.server.ask("GET", "/v1/config")["endpoints"]
        return config | {
            "endpoints": [line for line in endpoints if not any(part in line for part in hidden)]
        }

    def not_served(self, feature):
        return RefusalError(404, "Method not found", "NoRouteException")

    def serve(self, call):
        response = requests.request(
            call.method, f"{self.server.url}/v1{call.path}", params=call.query, json=call.body
        )
        return response.status_code, response.json() if response.content else None
