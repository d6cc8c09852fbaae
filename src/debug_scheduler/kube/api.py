"""Calls to the API server: raw bytes in and out, with rate limits, retries and the leader's write guard."""

import asyncio
import contextlib
import random
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any, Self, TypeVar

import aiohttp
import msgspec
from aiohttp.connector import Connection
from yarl import URL

from debug_scheduler.kube.credentials import Credentials, Login
from debug_scheduler.kube.rate_limit import TokenBucket
from debug_scheduler.model.kinds import Kind
from debug_scheduler.model.lenient import UNREADABLE, repaired
from debug_scheduler.model.text import clip

JSON = "application/json"
PROTOBUF = "application/vnd.kubernetes.protobuf"
MERGE_PATCH = "application/merge-patch+json"
STRATEGIC_PATCH = "application/strategic-merge-patch+json"

USER_AGENT = f"debug-scheduler/{version('debug-scheduler')}"
PAGE_SIZE = 500

_LEASES = "/apis/coordination.k8s.io/"
_EVENTS = "/apis/events.k8s.io/"
_REVIEWS = "/apis/authorization.k8s.io/"
_MAX_IN_FLIGHT = 512  # Reached only when writes hang, as on one team's webhook.
_READ_RETRIES = 3
_THROTTLED_RETRIES = 10
_MAX_RETRY_AFTER = 60.0
_CONNECT_SECONDS = 10.0
# A webhook that is down or says no, and the size limits of etcd and of its client.
_REFUSALS_WITH_500 = (
    "failed calling webhook",
    "admission webhook",
    "request is too large",
    "larger than max",
)
_UNTIMED = aiohttp.ClientTimeout(total=None)  # asyncio.timeout is cheaper and is not rounded up.

_Headers = tuple[tuple[str, str], ...]


class ApiError(Exception):
    """A failed call. Status 0 means that no answer came, so a write may or may not have happened."""

    def __init__(self, status: int, reason: str, message: str, retry_after: float | None = None) -> None:
        super().__init__(f"{status} {reason}: {message}" if status else message)
        self.status = status
        self.reason = reason
        self.message = message
        self.retry_after = retry_after

    @property
    def transient(self) -> bool:
        return (self.status in (0, 429) or self.status >= 500) and not self.is_refusal

    @property
    def is_refusal(self) -> bool:
        """The write was not made, and what it held may be why."""
        if self.status == 500:
            return any(cause in self.message for cause in _REFUSALS_WITH_500)
        return 400 <= self.status < 500 and self.status not in (401, 404, 409, 410, 429)


class NotLeading(Exception):
    """The write guard stopped a write. If this was a retry, an earlier try may have got through."""


class ApiStatus(msgspec.Struct):
    """The body of a refusal, or the object of a watch's ERROR event."""

    code: int = 0
    reason: str = ""
    message: str = ""


@dataclass(frozen=True, slots=True)
class Page:
    items: list[msgspec.Raw]  # Views that keep the whole page alive: copy those to be kept.
    version: str


class _ListMeta(msgspec.Struct, rename="camel"):
    resource_version: str = ""
    token: str = msgspec.field(default="", name="continue")


class _List(msgspec.Struct):
    metadata: _ListMeta
    items: list[msgspec.Raw] | None = None


class _Resource(msgspec.Struct):
    name: str


class _Discovery(msgspec.Struct):
    resources: list[_Resource] = []


def backoff(failures: int) -> float:
    """Seconds to wait after that many failures in a row: jittered, and 3 at most."""
    return min(3.0, 0.1 * 2.0 ** min(failures, 10)) * random.uniform(0.5, 1.0)


def describe_failure(error: Exception) -> str:
    if isinstance(error, aiohttp.ClientHttpProxyError):  # Its own text holds the proxy's password.
        return f"the proxy said {error.status} {error.message}"
    return "timed out" if isinstance(error, TimeoutError) else str(error) or type(error).__name__


def micro_time(timestamp: float) -> str:
    """The API's MicroTime, which must have exactly six decimals."""
    return datetime.fromtimestamp(timestamp, UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")


class LineSplitter:
    """Lines of any length, in linear time. aiohttp's own reader gives up on a large object."""

    def __init__(self) -> None:
        self._unfinished: list[bytes] = []

    def feed(self, chunk: bytes) -> list[bytes]:
        """The lines that this chunk completes, without empty ones."""
        *lines, rest = chunk.split(b"\n")
        if lines and self._unfinished:
            lines[0] = b"".join((*self._unfinished, lines[0]))
            self._unfinished.clear()
        if rest:
            self._unfinished.append(rest)
        return [line for line in lines if line]


class _GuardedConnector(aiohttp.TCPConnector):
    """Checks a write once its connection is open: connecting can outlast a Lease."""

    def __init__(self, check: Callable[[str, str], None]) -> None:
        super().__init__(limit=0)
        self._check_write = check

    async def connect(self, req: aiohttp.ClientRequest, *args: Any, **kwargs: Any) -> Connection:
        connection = await super().connect(req, *args, **kwargs)
        try:
            self._check_write(req.method, req.url.raw_path)
        except BaseException:
            connection.release()
            raise
        return connection


async def _send_once(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """After these two errors aiohttp would silently repeat a PUT or a DELETE whose answer was lost."""
    try:
        return await send(request)
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
        raise aiohttp.ClientConnectionError(describe_failure(error)) from error


class Api:
    """Use as an async context manager.

    Calls about Leases skip the rate limit and the write guard and have connections of their own, so no
    backlog delays a renewal. Events have a rate limit of their own, as in kube-scheduler.
    """

    def __init__(
        self,
        credentials: Credentials,
        qps: float = 0,
        burst: int = 0,
        *,
        read_only: bool = False,
        is_dry_run: bool = False,
    ) -> None:
        """If it `is_dry_run`, every write asks the server to store nothing."""
        self.credentials = credentials
        self.read_only, self.is_dry_run = read_only, is_dry_run
        self.write_guard: Callable[[], bool] = lambda: True
        self.located: dict[Kind, Kind] = {}  # Kinds as this server has them: see `discovery.locate`.
        self._prefix = URL(credentials.server).raw_path.rstrip("/")
        self._buckets = (TokenBucket(qps, burst), TokenBucket(qps, burst)) if qps > 0 else None
        self._slots = asyncio.Semaphore(_MAX_IN_FLIGHT)

    async def __aenter__(self) -> Self:
        self._session, self._lease_session = self._open_session(), self._open_session()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._session.close()
        await self._lease_session.close()

    def _open_session(self) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            connector=_GuardedConnector(lambda method, path: self._check(method, path[len(self._prefix) :])),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=_UNTIMED,
            proxy=self.credentials.proxy,
        )

    def _check(self, method: str, path: str) -> None:
        if method == "GET" or path.startswith(_REVIEWS):
            return
        if self.read_only:
            raise ApiError(403, "ReadOnly", f"{method} {path} was not sent: this client is read-only")
        if not path.startswith(_LEASES) and not self.write_guard():
            raise NotLeading(f"{method} {path} was not sent: this replica is not the leader")

    async def call(
        self,
        method: str,
        path: str,
        body: bytes | Mapping[str, Any] | None = None,
        *,
        params: Mapping[str, str] | None = None,
        content_type: str = JSON,
        accept: str = JSON,
        timeout: float = 30.0,
        retries: int | None = None,
        before_try: Callable[[], None] | None = None,
    ) -> bytes:
        """The answer's body, or ApiError. `timeout` is for each try.

        `retries` counts further tries after a 5xx or no answer: by default 3 for a read and none for a
        write. A 429 or a first 401 is always tried again, since the server did nothing.
        `before_try` runs after every wait, and may raise to call the request off.
        """
        if body is not None and not isinstance(body, bytes):
            body = msgspec.json.encode(body if isinstance(body, dict) else dict(body))
        if retries is None:
            retries = _READ_RETRIES if method == "GET" else 0
        is_lease = path.startswith(_LEASES)
        headers = self._headers(content_type, accept)
        failures = throttled = 0
        while True:
            self._check(method, path)  # Early as well, to spend no token on a write that cannot be sent.
            if self._buckets and not is_lease:
                bucket = self._buckets[path.startswith(_EVENTS)]
                if wait := bucket.reserve(time.monotonic()):
                    await asyncio.sleep(wait)
            try:
                async with contextlib.nullcontext() if is_lease else self._slots:
                    if before_try is not None:
                        before_try()
                    try:
                        async with asyncio.timeout(timeout):
                            return await (await self._request(method, path, params, headers, body)).read()
                    except (aiohttp.ClientError, OSError) as error:
                        raise self._no_answer(error) from error
            except ApiError as error:
                if error.status == 429 and throttled < _THROTTLED_RETRIES:
                    throttled += 1
                elif error.status != 429 and error.transient and failures < retries:
                    failures += 1
                else:
                    raise
                wait = max(error.retry_after or 0.0, backoff(failures + throttled))
            await asyncio.sleep(wait)

    async def _request(
        self,
        method: str,
        path: str,
        params: Mapping[str, str] | None,
        headers: _Headers,
        body: bytes | None = None,
        timeout: aiohttp.ClientTimeout = _UNTIMED,
    ) -> aiohttp.ClientResponse:
        """Returns a successful response whose body is still to be read."""
        session = self._lease_session if path.startswith(_LEASES) else self._session
        if self.is_dry_run and method != "GET":
            params = {**(params or {}), "dryRun": "All"}
        login = await self.credentials.login()
        refused: Login | None = None
        while True:
            response = await session.request(
                method,
                self.credentials.server + path,
                params=params,
                data=body,
                headers=headers + login.headers,
                ssl=login.tls,
                server_hostname=self.credentials.tls_server_name,
                allow_redirects=False,
                timeout=timeout,
                middlewares=() if method in ("POST", "PATCH") else (_send_once,),
            )
            if response.status < 300:
                return response
            error = _refusal(response, await response.read())
            if response.status != 401 or refused:
                raise error
            refused, login = login, await self.credentials.refresh(login)
            if login is refused:
                raise error

    def _headers(self, content_type: str = JSON, accept: str = JSON) -> _Headers:
        return (
            ("Accept", accept),
            # A reader is often far from the cluster. The scheduler is in it, and short of CPU.
            ("Accept-Encoding", "gzip" if self.read_only else "identity"),
            ("Content-Type", content_type),
            ("User-Agent", USER_AGENT),
        )

    def _no_answer(self, error: Exception) -> ApiError:
        return ApiError(0, "NoAnswer", f"no answer from {self.credentials.server}: {describe_failure(error)}")

    async def watch(
        self, path: str, params: Mapping[str, str], *, inactivity_timeout: float
    ) -> AsyncGenerator[list[bytes], None]:
        """The lines of one watch, of any length, in batches as they arrive. Tries once."""
        timeout = aiohttp.ClientTimeout(total=None, sock_read=inactivity_timeout)
        try:
            async with asyncio.timeout(min(inactivity_timeout, _CONNECT_SECONDS)):
                query = {**params, "watch": "true"}
                response = await self._request("GET", path, query, self._headers(), timeout=timeout)
            async with response:
                splitter = LineSplitter()
                while chunk := await response.content.readany():
                    if lines := splitter.feed(chunk):
                        yield lines
        except (aiohttp.ClientError, OSError) as error:
            raise self._no_answer(error) from error

    async def list_pages(
        self, kind: Kind, namespace: str = "", field_selector: str = "", *, retries: int | None = None
    ) -> AsyncIterator[Page]:
        """One consistent list. A 410 means that its continue token expired, and it must be begun again."""
        params = {"limit": str(PAGE_SIZE)} | ({"fieldSelector": field_selector} if field_selector else {})
        while True:
            body = await self.call(
                "GET", self.collection(kind, namespace), params=params, timeout=65, retries=retries
            )
            page = decode_answer(body, _List)
            yield Page(page.items or [], page.metadata.resource_version)
            if not page.metadata.token:
                return
            params["continue"] = page.metadata.token

    async def list_all(
        self, kind: Kind, namespace: str = "", field_selector: str = ""
    ) -> AsyncIterator[bytes]:
        """Each object's JSON. Items of a list carry no `kind` or `apiVersion`."""
        async for page in self.list_pages(kind, namespace, field_selector):
            for item in page.items:
                yield bytes(item)

    def collection(self, kind: Kind, namespace: str) -> str:
        return self.located.get(kind, kind).path(namespace)

    async def serves(self, kind: Kind) -> bool:
        try:
            body = await self.call("GET", kind.path().rpartition("/")[0])
        except ApiError as error:
            if error.status == 404:
                return False
            raise
        return any(each.name == kind.plural for each in decode_answer(body, _Discovery).resources)


_T = TypeVar("_T")


def decode_answer(body: bytes | msgspec.Raw, shape: type[_T]) -> _T:
    """An answer that is not the API's, such as a proxy's login page, counts as none."""
    try:
        try:
            return msgspec.json.decode(body, type=shape)
        except UNREADABLE:  # One odd object must not cost the whole list or watch.
            return msgspec.json.decode(repaired(bytes(body)), type=shape)
    except UNREADABLE as error:
        raise ApiError(0, "BadAnswer", f"the answer is not a Kubernetes API server's: {error}") from None


def _refusal(response: aiohttp.ClientResponse, body: bytes) -> ApiError:
    try:
        status = decode_answer(body, ApiStatus)
    except ApiError:
        status = ApiStatus(message=clip(body.decode(errors="replace").strip(), 500))
    seconds = response.headers.get("Retry-After", "")
    retry_after = min(float(seconds), _MAX_RETRY_AFTER) if seconds.isdecimal() else None
    return ApiError(response.status, status.reason or response.reason or "", status.message, retry_after)
