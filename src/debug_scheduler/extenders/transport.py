"""Blocking calls to one extender. They run on an event loop of their own, which can end one at any point."""

import asyncio
import atexit
import base64
import contextlib
import netrc
import os
import ssl
import threading
from concurrent.futures import Future
from functools import cache
from pathlib import Path
from urllib.parse import unquote_to_bytes, urlsplit

import aiohttp

from debug_scheduler.config.schema import Extender, ExtenderTLSConfig
from debug_scheduler.connection import load_client_certificate, trusting
from debug_scheduler.documents.secrets import public_text
from debug_scheduler.errors import UserError
from debug_scheduler.model.durations import go_duration

# Beyond twice the request, since a reply may hand every node back.
REPLY_ALLOWANCE = 16 * 1024 * 1024
_NETRC_VARIABLE = "DEBUG_SCHEDULER_NETRC"


class CallFailed(Exception):
    """The text goes on the pod, so it holds no credentials and nothing of an error page."""


class _Courier:
    """One for the process, so that a change of policy leaves nothing to close."""

    def __init__(self) -> None:
        self.loop = asyncio.new_event_loop()
        threading.Thread(target=self.loop.run_forever, name="extenders", daemon=True).start()
        self.session = asyncio.run_coroutine_threadsafe(self._open(), self.loop).result()
        atexit.register(self._close)

    async def _open(self) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(cookie_jar=aiohttp.DummyCookieJar(), auto_decompress=False)

    def _close(self) -> None:
        with contextlib.suppress(TimeoutError):
            asyncio.run_coroutine_threadsafe(self.session.close(), self.loop).result(1)


_courier = cache(_Courier)


class Transport:
    def __init__(self, config: Extender, where: str) -> None:
        """`where` is the extender's place in the configuration, for errors."""
        self._config, self._tls_config = config, config.tls_config or ExtenderTLSConfig()
        self._where, self._courier = f"{where}.tlsConfig", _courier()
        self._headers = {"Content-Type": "application/json", "Accept-Encoding": "identity"}
        self._url = urlsplit(config.url_prefix)
        self._authorization = self._read_authorization()
        self._pems = self._read_pems()
        self._tls = self._context(*self._pems) if self._url.scheme == "https" else None

    def post(self, verb: str, body: bytes) -> Future[bytes]:
        """The reply's body, or `CallFailed`, within the extender's timeout."""
        self._renew_tls()
        with contextlib.suppress(UserError):  # A mounted password gets rotated too.
            self._authorization = self._read_authorization()
        return asyncio.run_coroutine_threadsafe(self._post(verb, body), self._courier.loop)

    async def _post(self, verb: str, body: bytes) -> bytes:
        url, seconds = f"{self._config.public_url.rstrip('/')}/{verb}", self._config.http_timeout
        reply, limit = bytearray(), REPLY_ALLOWANCE + 2 * len(body)
        try:
            async with (
                asyncio.timeout(seconds),
                self._courier.session.post(
                    url,
                    data=aiohttp.BytesPayload(body),
                    headers=self._headers | self._authorization,
                    allow_redirects=False,
                    timeout=aiohttp.ClientTimeout(),
                    ssl=self._tls or True,
                    server_hostname=(self._tls and self._tls_config.server_name) or None,
                ) as response,
            ):
                if response.status != 200:
                    raise CallFailed(f"failed {verb} with extender at URL {url}, code {response.status}")
                async for chunk in response.content.iter_any():
                    reply += chunk
                    if len(reply) > limit:
                        raise CallFailed(f"the reply to {verb} is larger than {limit // 2**20} MiB")
        except TimeoutError:
            raise CallFailed(f"no complete reply to {verb} within {go_duration(seconds)}") from None
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise CallFailed(f"cannot call {verb}: {_cause(error)}") from None
        return bytes(reply)

    def _read_authorization(self) -> dict[str, str]:
        if self._url.username is not None:
            login = unquote_to_bytes(f"{self._url.username}:{self._url.password or ''}")
        else:
            login = _netrc_login(self._url.hostname or "")
        return {"Authorization": f"Basic {base64.b64encode(login).decode()}"} if login else {}

    def _renew_tls(self) -> None:
        """Mounted certificates get rotated. Halfway through that, the old ones stay in use."""
        if self._tls is not None:
            with contextlib.suppress(UserError):
                if (pems := self._read_pems()) != self._pems:
                    self._tls, self._pems = self._context(*pems), pems

    def _read_pems(self) -> tuple[bytes, bytes, bytes]:
        def read(field: str, data: bytes, file: str) -> bytes:
            try:
                if data or not file or (data := Path(file).read_bytes()):
                    return data
                problem = "is empty"  # Which must not pass for "no authority, so trust anyone".
            except (OSError, ValueError) as error:
                problem = f"cannot be read: {getattr(error, 'strerror', error)}"
            name = public_text(file).strip() or "a key in place of a file name"
            raise UserError(f"{self._where}.{field}: {name} {problem}")

        tls = self._tls_config
        return (
            read("caFile", tls.ca_data, tls.ca_file),
            read("certFile", tls.cert_data, tls.cert_file),
            read("keyFile", tls.key_data, tls.key_file),
        )

    def _context(self, authority: bytes, certificate: bytes, key: bytes) -> ssl.SSLContext:
        insecure = self._tls_config.insecure or (self._config.enable_https and not authority)  # As upstream.
        problem = "caFile or caData holds no PEM certificate"
        try:
            context = trusting(authority, insecure, Path())
            problem = "the client's certificate and key must be a matching, unencrypted PEM pair"
            if certificate or key:
                load_client_certificate(context, certificate, key, Path())
        except UserError:
            raise UserError(f"{self._where}: {problem}") from None
        return context


def _netrc_login(host: str) -> bytes:
    """A `default` entry is not used, or whoever may write the policy could have it sent to any host."""
    if not (path := os.environ.get(_NETRC_VARIABLE)):
        return b""
    try:
        hosts = netrc.netrc(path).hosts
    except OSError as error:
        raise UserError(f"{_NETRC_VARIABLE}: {path} cannot be read: {error.strerror}") from None
    except (netrc.NetrcParseError, ValueError):  # Its text may quote a password.
        expected = "expected lines such as `machine HOST login USER password PASSWORD`"
        raise UserError(f"{_NETRC_VARIABLE}: {path} is not a netrc file; {expected}") from None
    entry = next((each for name, each in hosts.items() if name.lower() == host != "default"), None)
    return f"{entry[0]}:{entry[2]}".encode() if entry else b""


def _cause(error: BaseException) -> str:
    """Without the addresses and object ids of the library's own text, so that repeats read alike."""
    while error.__cause__ is not None and not isinstance(error, aiohttp.ClientResponseError):
        error = error.__cause__
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted: {error.verify_message}"
    if isinstance(error, ssl.SSLError):
        return f"TLS failed: {error.reason}"
    if isinstance(error, ConnectionRefusedError):
        return "connection refused"
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    if isinstance(error, aiohttp.ServerDisconnectedError):
        return "it closed the connection"
    return (
        "the reply is not valid HTTP"
        if isinstance(error, aiohttp.ClientResponseError)
        else type(error).__name__
    )
