"""POSTs written straight to one of aiohttp's pooled connections.

Each pod takes two, its Binding and its Event, and `ClientSession.request` spends as long on preparing them
as the attempt takes. aiohttp still connects, pools and parses.
"""

import asyncio
import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import aiohttp
from aiohttp.http import HttpProcessingError
from yarl import URL

from debug_scheduler.kube.credentials import Credentials, Login

_NEEDS_NO_ESCAPING = re.compile(r"(/[a-z0-9][a-z0-9.-]*)+").fullmatch
_UNTIMED = aiohttp.ClientTimeout(total=None)


class Answer(NamedTuple):
    """As much of a `ClientResponse` as is used."""

    status: int
    reason: str
    headers: Mapping[str, str]
    body: bytes

    async def read(self) -> bytes:
        return self.body


class Poster:
    def __init__(
        self, connector: aiohttp.BaseConnector, credentials: Credentials, check: Callable[[str, str], None]
    ) -> None:
        """`check` gets the method and the path once a connection is open, and may raise."""
        self._connector, self._credentials, self._check = connector, credentials, check
        self._server = URL(credentials.server)
        self._prefix = self._server.raw_path.rstrip("/")
        self._route: aiohttp.ClientRequest | None = None  # Tells the connector where to connect, and how.

    def takes(self, path: str) -> bool:
        return self._credentials.proxy is None and bool(_NEEDS_NO_ESCAPING(path))

    async def post(self, login: Login, path: str, headers: Sequence[tuple[str, str]], body: bytes) -> Answer:
        if self._route is None or self._route.ssl is not login.tls:
            self._route = aiohttp.ClientRequest(
                "GET",
                self._server,
                loop=asyncio.get_running_loop(),
                ssl=login.tls,
                server_hostname=self._credentials.tls_server_name,
            )
        headers = (("Host", self._route.headers["Host"]), *headers, ("Content-Length", str(len(body))))
        head = "\r\n".join([f"POST {self._prefix}{path} HTTP/1.1", *map(": ".join, headers), "\r\n"])
        connection = await self._connector.connect(self._route, [], _UNTIMED)
        try:
            self._check("POST", path)
            answer = await _exchange(connection, head.encode() + body)
        except BaseException:
            connection.close()
            raise
        connection.release()
        return answer


async def _exchange(connection: aiohttp.connector.Connection, request: bytes) -> Answer:
    protocol, transport = connection.protocol, connection.transport
    if protocol is None or transport is None or transport.is_closing():
        raise aiohttp.ServerDisconnectedError
    protocol.set_response_params(read_until_eof=True)
    transport.write(request)
    try:
        message, payload = await protocol.read()
        while message.code < 200:
            message, payload = await protocol.read()
    except HttpProcessingError as error:
        raise aiohttp.ClientPayloadError(error.message) from error
    return Answer(message.code, message.reason, message.headers, await payload.read())
