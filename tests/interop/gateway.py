"""Stands before Java's REST server, and adds what hosted catalogs have: sign-in, paging, credentials, signing."""

import http.server
import json
import re
import secrets
import ssl
import threading
import time
from urllib.parse import parse_qs, urlsplit

import requests
from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from peers.proxy import http_reply
from peers.services import S3_KEY_ID, S3_SECRET

CLIENT_SECRET = "s3cr3t &="


class Listener:
    """An HTTP server on loopback. `answer` gives a status, a reply as JSON or None, and maybe headers."""

    def __init__(self, certificate=None):
        self.seen = []
        listener = self

        class Handler(http.server.BaseHTTPRequestHandler):
            def answer(self):
                self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                listener.seen.append(self)
                status, reply, *headers = listener.answer(self)
                body = b"" if reply is None or self.command == "HEAD" else json.dumps(reply).encode()
                lines = "".join(f"\r\n{name}: {value}" for given in headers for name, value in given.items())
                self.wfile.write(http_reply(status, body).replace(b"\r\n", lines.encode() + b"\r\n", 1))

            do_GET = do_HEAD = do_POST = do_DELETE = answer

        self._server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def answer(self, request):
        raise NotImplementedError


class Gateway(Listener):
    def __init__(self, services, lifetime=3600, overrides=None, certificate=None):
        super().__init__(certificate)
        self.services = services
        self.lifetime = lifetime
        self.overrides = {"prefix": "the/prefix"} | (overrides or {})
        self.table_config = {}
        self.vends = False
        self.tokens = {"fixed-token": float("inf")}
        self.storage_keys = {}
        self._sts = services.aws("sts")
        self._target = services.java_rest

    def refuse_expired_keys(self, piece):
        """A rule for a proxy before MinIO, whose own keys last 15 minutes at least."""
        key = re.search(rb"Credential=(\w+)/", piece[:4000])
        if key and self.storage_keys[key[1].decode()] < time.time():
            return http_reply(400, b"<Error><Code>ExpiredToken</Code><Message>expired</Message></Error>")
        return None

    def answer(self, request):
        url = urlsplit(request.path)
        if url.path == "/v1/oauth/tokens":
            return self._sign_in(parse_qs(request.body.decode()))
        authorization = request.headers.get("Authorization", "")
        if (
            not authorization.startswith("AWS4")
            and self.tokens.get(authorization.removeprefix("Bearer "), 0) < time.time()
        ):
            return 419, {"error": {"message": "the token has expired", "type": "Timeout", "code": 419}}
        if url.path == "/v1/config":
            return 200, requests.get(f"{self._target}/v1/config").json() | {"overrides": self.overrides}
        if url.path == "/sign":
            return 200, self._sign(json.loads(request.body))
        if url.path.endswith("/credentials"):
            return 200, self._vend()
        assert url.path.startswith("/v1/the/prefix/")
        return self._forward(request, url)

    def _forward(self, request, url):
        query = parse_qs(url.query, keep_blank_values=True)
        start = query.pop("pageToken", [None])[0]
        path = url.path.replace("/the/prefix", "").replace("%2E", "%1F").replace("~", "%1F")
        response = requests.request(
            request.command,
            self._target + path,
            params=query,
            data=request.body,
            headers={"Content-Type": "application/json"},
        )
        reply = response.json() if response.content else None
        for key in {"identifiers", "namespaces"} & set(reply or ()):
            first = int(start or 0)
            reply = {
                key: reply[key][first : first + 2],
                "next-page-token": str(first + 2) if reply[key][first + 2 :] else None,
            }
        if reply and "metadata" in reply and not (request.command == "POST" and "/tables/" in path):
            reply |= {"config": self.table_config} | (self._vend() if self.vends else {})
        return response.status_code, reply

    def _sign_in(self, form):
        if (form.get("client_id"), form["client_secret"]) != (["me"], [CLIENT_SECRET]):
            return 401, {"error": "invalid_client", "error_description": f"wrong: {form['client_secret']}"}
        token = secrets.token_hex()
        self.tokens[token] = time.time() + self.lifetime
        # A lifetime that is not true, so that the client meets a refusal.
        return 200, {"access_token": token, "token_type": "bearer", "expires_in": 3600}

    def _vend(self):
        keys = self._sts.assume_role(RoleArn="arn:aws:iam::123456789012:role/any", RoleSessionName="test")[
            "Credentials"
        ]
        self.storage_keys[keys["AccessKeyId"]] = time.time() + self.lifetime
        config = {
            "s3.access-key-id": keys["AccessKeyId"],
            "s3.secret-access-key": keys["SecretAccessKey"],
            "s3.session-token": keys["SessionToken"],
        }
        if self.vends == "with expiry":
            config["s3.session-token-expires-at-ms"] = str(int((time.time() + self.lifetime) * 1000))
        wrong = {"s3.access-key-id": "shorter", "s3.secret-access-key": "prefix"}
        return {
            "storage-credentials": [
                {"prefix": "s3", "config": wrong},
                {"prefix": "s3://lake/rest", "config": config},
            ]
        }

    @staticmethod
    def _sign(asked):
        class Unsigned(S3SigV4Auth):
            def payload(self, request):
                return "UNSIGNED-PAYLOAD"

        headers = {name: ",".join(values) for name, values in asked["headers"].items()}
        request = AWSRequest(asked["method"], asked["uri"], headers)
        Unsigned(Credentials(S3_KEY_ID, S3_SECRET), "s3", asked["region"]).add_auth(request)
        return {"uri": asked["uri"], "headers": {name: [value] for name, value in request.headers.items()}}
