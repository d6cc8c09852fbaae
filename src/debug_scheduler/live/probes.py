"""The health checks and the metrics, over HTTP."""

import contextlib
import ipaddress
import os
import socket
from collections.abc import AsyncIterator, Awaitable, Callable

from aiohttp import web
from prometheus_client import CollectorRegistry
from prometheus_client.exposition import choose_encoder

from debug_scheduler.errors import UserError

Check = Callable[[], str | None]  # None when all is well, else the problem.


def parse_address(text: str) -> tuple[str, int]:
    """Splits HOST:PORT, [IPV6]:PORT or :PORT. An empty host means every interface."""

    def refuse(cause: str) -> UserError:
        return UserError(f"bad address {text!r}: {cause}; write it as 127.0.0.1:8080, [::1]:8080 or :8080")

    host, colon, port = text.rpartition(":")
    if "/" in text:
        raise refuse("it takes no scheme or path")
    if not colon or not port or text.endswith("]"):
        raise refuse("it needs a host, a colon and a port")
    if not (port.isascii() and port.isdecimal() and len(port) <= 5 and int(port) <= 65535):
        raise refuse("the port must be a number from 0 to 65535")
    if host.startswith("[") and host.endswith("]"):
        host = host[1:-1]
        try:
            ipaddress.IPv6Address(host)
        except ValueError:
            raise refuse("the brackets must hold an IPv6 address") from None
    elif ":" in host:
        raise refuse("an IPv6 address needs brackets")
    elif not all(character.isalnum() or character in ".-_" for character in host):
        raise refuse("the host is not a name or an IP address")
    return host, int(port)


@contextlib.asynccontextmanager
async def serve_probes(
    host: str, port: int, *, healthy: Check, ready: Check, registry: CollectorRegistry
) -> AsyncIterator[int]:
    """Serves /healthz, /livez, /readyz and /metrics. Gives the port, which matters if 0 was asked for."""

    async def metrics(request: web.Request) -> web.Response:
        encode, content_type = choose_encoder(request.headers.get("Accept", ""))
        return web.Response(body=encode(registry), headers={"Content-Type": content_type})

    app = web.Application()
    app.router.add_get("/healthz", _answer(healthy))
    app.router.add_get("/livez", _answer(healthy))
    app.router.add_get("/readyz", _answer(ready))
    app.router.add_get("/metrics", metrics)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host or None, port).start()
        except (OSError, UnicodeError) as error:
            cause = str(error)
            if isinstance(error, OSError) and error.errno:
                cause = (
                    str(error.strerror) if isinstance(error, socket.gaierror) else os.strerror(error.errno)
                )
            address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
            raise UserError(f"cannot listen on {address}: {cause}; choose another with --listen") from None
        yield runner.addresses[0][1]
    finally:
        await runner.cleanup()


def _answer(check: Check) -> Callable[[web.Request], Awaitable[web.Response]]:
    async def handle(_request: web.Request) -> web.Response:
        problem = check()
        return web.Response(text="ok") if problem is None else web.Response(status=503, text=problem)

    return handle
