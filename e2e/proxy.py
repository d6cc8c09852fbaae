"""A proxy on loopback that stands between a client and the API server, and misbehaves on request.

with FaultProxy(cluster.control_plane) as proxy:
    start_scheduler(kubeconfig=proxy.kubeconfig)
    fault = proxy.drop_answer("POST .*/binding")
    ...
    assert fault.hits == 1

A pattern is a regular expression, searched for in "METHOD /path?query". The proxy runs in a thread of its
own, so it serves sync and async tests alike. It presents the API server's own certificate, and passes
tokens on.
"""

import asyncio
import contextlib
import json
import re
import ssl
import threading
from dataclasses import dataclass
from http import HTTPStatus

LOOPBACK = "127.0.0.1"


@dataclass
class Fault:
    pattern: str
    times: float
    answer: bytes | None  # None forwards the request and loses the answer.
    hits: int = 0

    def clear(self):
        self.times = 0


@dataclass(eq=False)
class _Link:
    client: asyncio.StreamWriter
    stalled: bool
    server: asyncio.StreamWriter | None = None
    loses_answer: bool = False
    request: str = ""  # The latest.

    def cut(self):
        for end in filter(None, (self.client, self.server)):
            end.transport.abort()


class FaultProxy:
    """`requests` lists every "METHOD /path?query" seen. `tunnel_url` is a forward proxy, for `proxy-url`."""

    def __init__(self, control_plane):
        self.requests = []
        self.tunnels = []  # The heads of CONNECT requests.
        self._plane = control_plane
        self._faults = []
        self._links = set()
        self._refusing = self._stalling = False
        self._largest_body = float("inf")
        self._upstream_tls = ssl.create_default_context(cafile=control_plane.ca_file)

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="fault proxy", daemon=True)
        self._thread.start()
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(self._plane.folder / "server.crt", self._plane.folder / "server.key")
        self._listeners = [
            self._run(asyncio.start_server(self._serve, LOOPBACK, 0, ssl=tls)),
            self._run(asyncio.start_server(self._tunnel, LOOPBACK, 0)),
        ]
        port, tunnel_port = (listener.sockets[0].getsockname()[1] for listener in self._listeners)
        self.url, self.tunnel_url = f"https://{LOOPBACK}:{port}", f"http://{LOOPBACK}:{tunnel_port}"
        self.kubeconfig = self._plane.write_kubeconfig(self._plane.folder / f"proxy-{port}", url=self.url)
        return self

    def __exit__(self, *_):
        async def close():
            for listener in self._listeners:
                listener.close()
            for link in self._links:
                link.cut()
            if tasks := asyncio.all_tasks() - {asyncio.current_task()}:
                await asyncio.wait(tasks, timeout=5)

        self._run(close())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def cut(self):
        """Break every open connection."""
        self._each_link(_Link.cut)

    def refuse(self):
        """An outage: break every connection, new ones too, until `heal`."""
        self._refusing = True
        self.cut()

    def stall(self, *, new=False):
        """Open connections go silent for good, with no reset. With `new`, so do later ones, until `heal`."""
        self._stalling = new
        self._each_link(lambda link: setattr(link, "stalled", True))

    def stall_only(self, pattern):
        """Like `stall`, for the connections whose latest request matches."""
        self._each_link(
            lambda link: setattr(link, "stalled", link.stalled or bool(re.search(pattern, link.request)))
        )

    def limit_bodies(self, size):
        """Hang up on every request whose body is larger, as some gateways do."""
        self._largest_body = size

    def heal(self):
        """End `refuse`, `stall(new=True)` and every fault. Stalled connections stay dead."""
        self._refusing = self._stalling = False
        self._faults = []

    def inject(self, pattern, status, *, times=1, retry_after=None, message="injected"):
        """Answer matching requests with an error, without forwarding them. `times` may be math.inf."""
        extra = "" if retry_after is None else f"Retry-After: {retry_after}\r\n"
        return self._add(pattern, times, _response(status, json.dumps(_status(status, message)), extra))

    def answer(self, pattern, body, *, times=1):
        """Answer matching requests with 200 and this text, without forwarding them."""
        return self._add(pattern, times, _response(200, body))

    def expire_watch(self, pattern="", *, times=1):
        """End the next matching watch as the server ends one that is too far behind: with an ERROR 410."""
        event = {"type": "ERROR", "object": _status(410, "too old resource version")}
        return self.answer(f"^(?=.*watch=true).*{pattern}", json.dumps(event) + "\n", times=times)

    def lag(self, version):
        """As a server whose cache is stuck at `version`: watches and reads of the cache bring no news."""
        self.answer("watch=true", "", times=float("inf"))
        stale = {"metadata": {"resourceVersion": version}, "items": []}
        self.answer("resourceVersion=0(&|$)", json.dumps(stale), times=float("inf"))
        self.stall()

    def drop_answer(self, pattern, *, times=1):
        """Let the server carry out matching requests, then break the connection instead of answering."""
        return self._add(pattern, times, None)

    def count(self, pattern):
        return sum(bool(re.search(pattern, request)) for request in list(self.requests))

    def _add(self, pattern, times, answer):
        self._faults.append(fault := Fault(pattern, times, answer))
        return fault

    def _run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(60)

    def _each_link(self, action):
        async def act():
            for link in self._links:
                action(link)

        self._run(act())

    @contextlib.asynccontextmanager
    async def _linked(self, writer):
        self._links.add(link := _Link(writer, self._stalling))
        try:
            with contextlib.suppress(OSError, asyncio.IncompleteReadError):
                yield link
        finally:
            self._links.discard(link)
            link.cut()

    async def _serve(self, reader, writer):
        async with asyncio.TaskGroup() as pumps, self._linked(writer) as link:
            while not self._refusing:
                head = await reader.readuntil(b"\r\n\r\n")
                length = re.search(rb"(?im)^content-length: *(\d+)", head)
                body = await reader.readexactly(int(length[1])) if length else b""
                request = head.decode().partition(" HTTP/")[0]
                self.requests.append(request)
                link.request = request
                if link.stalled:
                    continue
                if len(body) > self._largest_body:
                    return
                fault = next(
                    (f for f in self._faults if f.hits < f.times and re.search(f.pattern, request)), None
                )
                if fault:
                    fault.hits += 1
                    if fault.answer:
                        writer.write(fault.answer)
                        continue
                    link.loses_answer = True
                if not link.server:
                    answers, link.server = await asyncio.open_connection(
                        LOOPBACK, self._plane.port, ssl=self._upstream_tls
                    )
                    pumps.create_task(_pump(link, answers, writer))
                link.server.write(head + body)

    async def _tunnel(self, reader, writer):
        async with asyncio.TaskGroup() as pumps, self._linked(writer) as link:
            self.tunnels.append((await reader.readuntil(b"\r\n\r\n")).decode())
            # Whatever was asked for, the tunnel leads only to this control plane.
            answers, link.server = await asyncio.open_connection(LOOPBACK, self._plane.port)
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
            pumps.create_task(_pump(link, answers, writer))
            await _pump(link, reader, link.server)


async def _pump(link, reader, writer):
    with contextlib.suppress(OSError):
        while (data := await reader.read(1 << 18)) and not link.loses_answer:
            if not link.stalled:
                writer.write(data)
                await writer.drain()
    if not link.stalled:
        writer.close()


def _status(code, message):
    reason = "Expired" if code == 410 else HTTPStatus(code).phrase.replace(" ", "")
    return {"kind": "Status", "status": "Failure", "code": code, "reason": reason, "message": message}


def _response(code, text, extra_headers=""):
    body = text.encode()
    head = f"HTTP/1.1 {code} {HTTPStatus(code).phrase}\r\nContent-Type: application/json\r\n{extra_headers}"
    return f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body
