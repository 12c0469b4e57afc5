"""A TCP proxy on loopback that delays, drops and answers requests. It serves HTTP, PostgreSQL and Thrift."""

import asyncio
import contextlib
import enum
import re
import threading
from collections.abc import Callable
from urllib.parse import urlsplit

HTTP_REQUEST = re.compile(rb"(GET|HEAD|PUT|POST|DELETE) (\S+) HTTP/1")


class Fault(enum.Enum):
    DROP = enum.auto()
    """The server never sees the request."""
    LOSE_REPLY = enum.auto()
    """The server carries the request out, and the client never hears of it."""
    REPLY_503 = enum.auto()
    """The same, but the client is told that the server is unavailable."""


# Sees each piece that a client sends. Bytes are a reply to send in the server's place.
Rule = Callable[[bytes], Fault | bytes | None]


def http_reply(status: int, body: bytes = b"") -> bytes:
    return b"HTTP/1.1 %d -\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s" % (status, len(body), body)


class Proxy:
    """`url` is the target's, with the proxy's port. `requests` has the method and path of each HTTP request."""

    def __init__(self, target: str, rule: Rule = lambda _: None, delay: float = 0) -> None:
        self.rule = rule
        self.delay = delay
        self.requests: list[str] = []
        self._target_port = urlsplit(target).port
        self._loop = asyncio.new_event_loop()
        self._server = self._loop.run_until_complete(
            asyncio.start_server(self._serve, "127.0.0.1", 0, backlog=1024)
        )
        self.url = target.replace(f":{self._target_port}", f":{self._server.sockets[0].getsockname()[1]}")
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def __enter__(self) -> "Proxy":
        return self

    def __exit__(self, *_: object) -> None:
        asyncio.run_coroutine_threadsafe(self._shut_down(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _shut_down(self) -> None:
        self._server.close()
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _serve(self, client: asyncio.StreamReader, to_client: asyncio.StreamWriter) -> None:
        with contextlib.closing(to_client), contextlib.suppress(OSError, asyncio.CancelledError):
            server, to_server = await asyncio.open_connection("127.0.0.1", self._target_port)
            with contextlib.closing(to_server):
                faults: list[Fault] = []
                directions = [
                    asyncio.create_task(self._forward(client, to_client, to_server, faults)),
                    asyncio.create_task(self._answer(server, to_client, faults)),
                ]
                await asyncio.wait(directions, return_when=asyncio.FIRST_COMPLETED)
                for direction in directions:
                    direction.cancel()
                await asyncio.gather(*directions, return_exceptions=True)

    async def _forward(
        self,
        client: asyncio.StreamReader,
        to_client: asyncio.StreamWriter,
        to_server: asyncio.StreamWriter,
        faults: list[Fault],
    ) -> None:
        while piece := await client.read(1 << 20):
            if request := HTTP_REQUEST.match(piece):
                self.requests.append(b" ".join(request.groups()).decode())
                await asyncio.sleep(self.delay)
            action = self.rule(piece)
            if isinstance(action, bytes):
                to_client.write(action)
                # Closing with a body unread would reset the connection before the client has the reply.
                while await client.read(1 << 20):
                    pass
            if isinstance(action, bytes) or action is Fault.DROP:
                return
            if action:
                faults.append(action)
            to_server.write(piece)
            await to_server.drain()

    async def _answer(
        self, server: asyncio.StreamReader, to_client: asyncio.StreamWriter, faults: list[Fault]
    ) -> None:
        while piece := await server.read(1 << 20):
            if faults:
                to_client.write(http_reply(503) if Fault.REPLY_503 in faults else b"")
                return
            to_client.write(piece)
            await to_client.drain()
