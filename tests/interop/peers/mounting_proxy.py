"""An HTTP proxy on loopback that mounts a server under a path, as nginx does with `location /prefix/`."""

import http.client
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


@contextmanager
def mounted(servers: dict[str, str]) -> Iterator[str]:
    """`servers` has the URL for each prefix, such as `lake`. Gives the proxy's URL. `Host` is passed on."""

    class Handler(BaseHTTPRequestHandler):
        def forward(self) -> None:
            prefix, _, path = self.path.removeprefix("/").partition("/")
            if prefix not in servers:
                self.send_error(404)
                return
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            with closing(http.client.HTTPConnection(urlsplit(servers[prefix]).netloc)) as connection:
                connection.request(self.command, f"/{path}", body, dict(self.headers))
                reply = connection.getresponse()
                self.send_response_only(reply.status)
                for name, value in reply.getheaders():
                    self.send_header(name, value)
                self.send_header("Connection", "close")
                self.end_headers()
                self.wfile.write(reply.read())

        do_GET = do_POST = forward

    class Listener(ThreadingHTTPServer):
        request_queue_size = 64

    with Listener(("127.0.0.1", 0), Handler) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{proxy.server_port}"
        finally:
            proxy.shutdown()
