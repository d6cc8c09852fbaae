"""Where the API server is and how to log in to it, kept fresh for as long as the process runs."""

import asyncio
import base64
import contextlib
import os
import re
import ssl
import threading
import time
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import structlog

from debug_scheduler.connection import (
    load_client_certificate,
    parse_url,
    proxy_for,
    read_file,
    read_pem,
    trusting,
)
from debug_scheduler.errors import UserError
from debug_scheduler.kube import oidc
from debug_scheduler.kube.exec_plugin import run_plugin
from debug_scheduler.kube.kubeconfig import ClusterEntry, Selection, User, find_kubeconfigs, select_context

log = structlog.get_logger(__name__)

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
_REREAD_SECONDS = 60.0  # How soon a rotated file is noticed when no 401 prompts it.
_RETRY_SECONDS = 1.0  # A failing plugin, or one whose tokens are refused, is not run more often.
_PLUGIN_SECONDS = 30.0  # How long a request waits for a plugin.


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Login:
    """What one request needs to authenticate."""

    headers: tuple[tuple[str, str], ...]
    tls: ssl.SSLContext
    # Wall-clock times, since they must pass while a laptop sleeps.
    refresh_at: float
    expires_at: float


class Credentials:
    """May be shared by event loops in several threads."""

    def __init__(self, selection: Selection) -> None:
        self._selection = selection
        cluster, file = selection.cluster, selection.cluster_file
        server = parse_url(cluster.server, "https", f"{file}: server")
        self.server = str(server.with_user(None)).rstrip("/")  # It appears in messages.
        self._in_url = User(username=server.user or "", password=server.password or "")
        self.namespace = selection.namespace
        self._secure = server.scheme == "https"
        self.tls_server_name = (cluster.tls_server_name or None) if self._secure else None
        self.proxy = (
            parse_url(cluster.proxy_url, "http", f"{file}: proxy-url")
            if cluster.proxy_url
            else proxy_for(server)
        )
        self._tls: tuple[tuple[bytes, bytes, bytes], ssl.SSLContext] | None = None
        self._lock = threading.Lock()
        self._refreshing: Future[None] | None = None
        self._refresh_began = -_PLUGIN_SECONDS
        self._login = self._log_in()

    async def login(self) -> Login:
        """The current login. It is renewed in the background, so this waits only once it has expired."""
        login, now = self._login, time.time()
        if now >= login.expires_at:
            return await self.refresh(login)
        if now >= login.refresh_at:
            self._start_refresh()
        return login

    async def refresh(self, refused: Login) -> Login:
        """A newer login than the one that the server refused, or the same if there is none to be had."""
        if self._login is refused:
            await asyncio.wait([asyncio.wrap_future(self._start_refresh())], timeout=_PLUGIN_SECONDS)
        return self._login

    def _start_refresh(self) -> Future[None]:
        with self._lock:
            last, age = self._refreshing, time.monotonic() - self._refresh_began
            if last and age < (_RETRY_SECONDS if last.done() else _PLUGIN_SECONDS):
                return last
            done = self._refreshing = Future()
            done.set_running_or_notify_cancel()  # One waiter's cancellation must not reach the others.
            self._refresh_began = time.monotonic()
        # A plugin that hangs must not keep the process from exiting, but rotated tokens must get saved.
        daemon = self._selection.user.auth_provider is None
        threading.Thread(target=self._refresh, args=(done,), name="credentials", daemon=daemon).start()
        return done

    def _refresh(self, done: Future[None]) -> None:
        try:
            self._login = self._log_in()
        except UserError as error:
            log.warning("Cannot refresh the credentials; keeping the old ones", error=str(error))
        finally:
            done.set_result(None)

    def _log_in(self) -> Login:
        chosen, never = self._selection, float("inf")
        if not self._secure:  # Like kubectl, send no secret in the clear.
            return Login((), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), never, never)
        user, file = chosen.user, chosen.user_file
        certificate = read_pem(
            file, "client-certificate", user.client_certificate, user.client_certificate_data
        )
        key = read_pem(file, "client-key", user.client_key, user.client_key_data)
        token, refresh_at, expires_at = user.token, time.time() + _REREAD_SECONDS, never
        if user.token_file:
            token = read_file(file, "tokenFile", user.token_file).decode(errors="replace")
        elif user.auth_provider and not (token or user.username):
            token, expires_at = oidc.id_token(chosen)
        elif user.exec and not (token or user.username or certificate):
            status = run_plugin(user.exec, chosen)
            token, refresh_at = status.token, never
            certificate, key = status.client_certificate_data.encode(), status.client_key_data.encode()
            if status.expiration_timestamp:
                expires_at = status.expiration_timestamp.timestamp()
                refresh_at = expires_at - min(60.0, (expires_at - time.time()) / 5)
        headers = _headers(user, token, user if user.username else self._in_url, file)
        return Login(headers, self._tls_for(certificate, key), refresh_at, expires_at)

    def _tls_for(self, certificate: bytes, key: bytes) -> ssl.SSLContext:
        cluster, file = self._selection.cluster, self._selection.cluster_file
        authority = self._selection.read_authority()
        material = (authority, certificate, key)
        # Connections are pooled by context: a new one retires those made with an old certificate.
        if self._tls is None or self._tls[0] != material:
            context = trusting(authority, cluster.insecure_skip_tls_verify, file)
            if certificate or key:
                load_client_certificate(context, certificate, key, self._selection.user_file)
            self._tls = (material, context)
        return self._tls[1]


def load_credentials(kubeconfig: str | None = None, context: str | None = None) -> Credentials:
    """Look where kubectl does: the given file, $KUBECONFIG, ~/.kube/config, the pod's service account."""
    if paths := find_kubeconfigs(kubeconfig):
        return Credentials(select_context(paths, context))
    looked = f"no kubeconfig at {os.environ.get('KUBECONFIG') or '~/.kube/config'}"
    if context:
        raise UserError(f"cannot use context {context!r}: {looked}")
    if not os.environ.get("KUBERNETES_SERVICE_HOST") or not os.environ.get("KUBERNETES_SERVICE_PORT"):
        raise UserError(f"{looked}, and this is not a pod in a cluster; pass --kubeconfig or set KUBECONFIG")
    return Credentials(_service_account())


def _service_account() -> Selection:
    # Imported late: it takes half a second, unless kopf has loaded it already.
    from kubernetes.client import Configuration
    from kubernetes.config import ConfigException, load_incluster_config

    token, authority, found = str(SERVICE_ACCOUNT / "token"), str(SERVICE_ACCOUNT / "ca.crt"), Configuration()
    try:
        load_incluster_config(found)  # type: ignore[no-untyped-call]
    except (ConfigException, OSError, UnicodeError) as error:
        read_file(SERVICE_ACCOUNT, "tokenFile", token)  # These name the file and the cause.
        read_file(SERVICE_ACCOUNT, "certificate-authority", authority)
        raise UserError(f"{SERVICE_ACCOUNT}: cannot use the pod's service account: {error}") from None
    namespace = ""
    with contextlib.suppress(OSError):
        namespace = (SERVICE_ACCOUNT / "namespace").read_text().strip()
    cluster = ClusterEntry(server=found.host, certificate_authority=authority)
    user = User(token_file=token)  # Read again as it rotates.
    return Selection(cluster, SERVICE_ACCOUNT, user, SERVICE_ACCOUNT, namespace or "default")


def _headers(user: User, token: str, basic: User, source: Path) -> tuple[tuple[str, str], ...]:
    headers = [("Impersonate-User", user.as_user), ("Impersonate-Uid", user.as_uid)]
    headers += [("Impersonate-Group", group) for group in user.as_groups]
    for key, values in user.as_user_extra.items():
        headers += [(f"Impersonate-Extra-{quote(key, safe='')}", value) for value in values]
    if token:
        headers.append(("Authorization", f"Bearer {token.strip()}"))
    elif basic.username:
        pair = base64.b64encode(f"{basic.username}:{basic.password}".encode()).decode()
        headers.append(("Authorization", f"Basic {pair}"))
    for name, value in headers:
        if re.search("[\x00-\x1f\x7f]", value):
            what = "the token" if name == "Authorization" else f"the value for {name}"
            raise UserError(f"{source}: {what} holds a line break or another control character")
    return tuple((name, value) for name, value in headers if value)
