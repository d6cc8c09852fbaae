"""The web server: its address, its guard and its routes."""

import asyncio
import contextlib
import errno
import os
import secrets
import socket
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path

import structlog
from aiohttp import web
from aiohttp.typedefs import Handler

from debug_scheduler.errors import UserError
from debug_scheduler.kube.api import ApiError
from debug_scheduler.live.probes import parse_address
from debug_scheduler.live.service import SchedulerService
from debug_scheduler.model.permission import Permission
from debug_scheduler.sandbox.session import SandboxSession
from debug_scheduler.web.archive import Archive
from debug_scheduler.web.backend import Backend
from debug_scheduler.web.cluster_pages import ClusterPages
from debug_scheduler.web.guard import HEADERS, HOSTS_VARIABLE, TOKEN_VARIABLE, Guard, is_loopback
from debug_scheduler.web.history_pages import HistoryPages
from debug_scheduler.web.pages import Pages
from debug_scheduler.web.rendering import Renderer
from debug_scheduler.web.sandbox_pages import SandboxPages
from debug_scheduler.web.sources import Running, Sandboxed

log = structlog.get_logger(__name__)

DEFAULT_ADDRESS = "127.0.0.1:10252"
LARGEST_REQUEST = 2 * 2**20
_SHORTEST_TOKEN = 16


@dataclass(frozen=True)
class Listener:
    socket: socket.socket
    guard: Guard
    url: str
    link: str  # The URL, with the token if we made it. One that the user chose stays out of logs.


def listen(address: str | None, *, makes_token: bool = False) -> Listener:
    """Takes the port at once, so that a bad address is refused before anything starts.

    With no address it takes the default one, or any free port on loopback if that is in use.
    """
    host, port = parse_address(DEFAULT_ADDRESS if address is None else address)
    host, token = host.lower(), os.environ.get(TOKEN_VARIABLE, "").strip()
    if not is_loopback(host) and len(token) < _SHORTEST_TOKEN:
        raise UserError(
            f"--ui-listen {address} is not loopback, so it needs a token of at least {_SHORTEST_TOKEN} "
            f"characters in {TOKEN_VARIABLE}"
        )
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        bound = socket.create_server((host, port), family=family)
    except (OSError, UnicodeError, TypeError) as error:
        if address is None and getattr(error, "errno", None) == errno.EADDRINUSE:
            return listen(f"{host}:0", makes_token=makes_token)
        cause = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise UserError(f"cannot listen on {address}: {cause}; choose another with --ui-listen") from None
    names = [host, *os.environ.get(HOSTS_VARIABLE, "").lower().replace(",", " ").split()]
    shown = "localhost" if host in ("", "0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    made = secrets.token_hex(24) if makes_token and not token else ""
    guard = Guard(token or made, frozenset(filter(None, names)), is_exposed=not is_loopback(host))
    url = f"http://{shown}:{bound.getsockname()[1]}"
    return Listener(bound, guard, url, f"{url}/?token={made}" if made else url)


def application(
    backend: Backend | Archive, guard: Guard, session: SandboxSession | None = None
) -> web.Application:
    renderer = Renderer(backend, is_sandbox=session is not None)

    @web.middleware
    async def guarded(request: web.Request, handler: Handler) -> web.StreamResponse:
        guard.check(request, writable=session is not None)
        try:
            if not backend.ready.is_set() and not request.path.startswith("/static/"):
                raise web.HTTPServiceUnavailable(text="Still reading the cluster.")
            return await handler(request)
        except web.HTTPError as error:
            status, problem = error.status, error.text or error.reason
        except UserError as error:
            status, problem = 400, str(error)
        except ApiError as error:
            status, problem = error.status if error.status in (403, 404, 409) else 502, error.message
        except web.HTTPException:
            raise
        except Exception:
            log.exception("Cannot serve a page", path=request.path)
            status, problem = 500, "Something went wrong in debug-scheduler. Its log has the details."
        if request.path.startswith("/api/"):
            return web.json_response({"error": problem}, status=status)
        return await renderer.page(request, "problem.html", status=status, code=status, problem=problem)

    async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(HEADERS)

    app = web.Application(middlewares=[guarded], client_max_size=LARGEST_REQUEST)
    app.on_response_prepare.append(add_headers)
    app.add_routes(ClusterPages(renderer).routes())
    app.add_routes(Pages(backend, renderer, session).routes())
    if isinstance(backend, Archive):
        app.add_routes(HistoryPages(backend, renderer).routes())
    elif session is not None:
        app.add_routes(SandboxPages(session, backend, renderer).routes())
    app.router.add_static("/static", Path(__file__).with_name("static"))
    return app


@contextlib.asynccontextmanager
async def serving(
    listener: Listener, backend: Backend | Archive, session: SandboxSession | None = None
) -> AsyncIterator[None]:
    runner = web.AppRunner(application(backend, listener.guard, session), access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        await web.SockSite(runner, listener.socket).start()
        yield
    finally:
        await runner.cleanup()


class PageCompanion:
    """Serves the pages beside a scheduler."""

    def __init__(
        self, service: SchedulerService, listener: Listener, session: SandboxSession | None = None
    ) -> None:
        self.needs: list[Permission] = []
        self.synced = asyncio.Event()
        self._backend = Running(service) if session is None else Sandboxed(service)
        self._listener, self._session = listener, session

    async def run(self) -> None:
        async with self._backend.api, serving(self._listener, self._backend, self._session):
            log.info("Serving the web page", url=self._listener.url)
            self.synced.set()
            await asyncio.Future()
