# mypy: allow-untyped-calls
"""Where the API server is and how to log in to it, kept fresh for as long as the process runs."""

import asyncio
import base64
import contextlib
import ipaddress
import os
import re
import ssl
import tempfile
import threading
import time
import urllib.request
from concurrent.futures import Future
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from urllib.parse import quote

import msgspec
import structlog
from yarl import URL

from debug_scheduler.errors import UserError
from debug_scheduler.live.kubeconfig import Cluster, Exec, Selection, User, find_kubeconfigs, select_context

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
        server = _url(cluster.server, "https", f"{file}: server")
        self.server = str(server).rstrip("/")
        self.namespace = selection.namespace
        self._secure = server.scheme == "https"
        self.tls_server_name = (cluster.tls_server_name or None) if self._secure else None
        self.proxy = (
            _url(cluster.proxy_url, "http", f"{file}: proxy-url") if cluster.proxy_url else _proxy_for(server)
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
        # A daemon, so that a plugin that hangs cannot keep the process from exiting.
        threading.Thread(target=self._refresh, args=(done,), name="credentials", daemon=True).start()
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
        certificate = _pem(file, "client-certificate", user.client_certificate, user.client_certificate_data)
        key = _pem(file, "client-key", user.client_key, user.client_key_data)
        token, refresh_at, expires_at = user.token, time.time() + _REREAD_SECONDS, never
        if user.token_file:
            token = _read(file, "tokenFile", user.token_file).decode(errors="replace")
        elif user.auth_provider and not token:
            token = _ask_auth_provider(user.auth_provider, file)
        elif user.exec and not token and not certificate:
            status = _run_plugin(user.exec, chosen)
            token, refresh_at = status.token, never
            certificate, key = status.client_certificate_data.encode(), status.client_key_data.encode()
            if status.expiration_timestamp:
                expires_at = status.expiration_timestamp.timestamp()
                refresh_at = expires_at - min(60.0, (expires_at - time.time()) / 5)
        return Login(_headers(user, token, file), self._tls_for(certificate, key), refresh_at, expires_at)

    def _tls_for(self, certificate: bytes, key: bytes) -> ssl.SSLContext:
        cluster, file = self._selection.cluster, self._selection.cluster_file
        authority = _pem(
            file, "certificate-authority", cluster.certificate_authority, cluster.certificate_authority_data
        )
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
    host, port = os.environ.get("KUBERNETES_SERVICE_HOST"), os.environ.get("KUBERNETES_SERVICE_PORT")
    if not host or not port:
        raise UserError(f"{looked}, and this is not a pod in a cluster; pass --kubeconfig or set KUBECONFIG")
    namespace = ""
    with contextlib.suppress(OSError):
        namespace = (SERVICE_ACCOUNT / "namespace").read_text().strip()
    cluster = Cluster(
        server=f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}",
        certificate_authority=str(SERVICE_ACCOUNT / "ca.crt"),
    )
    user = User(token_file=str(SERVICE_ACCOUNT / "token"))
    return Credentials(Selection(cluster, SERVICE_ACCOUNT, user, SERVICE_ACCOUNT, namespace or "default"))


def _url(text: str, default_scheme: str, where: str) -> URL:
    # The messages leave the text out, since a proxy's URL may hold a password.
    try:
        url = URL(text if "://" in text else f"{default_scheme}://{text}")
        if not url.host:
            raise ValueError("it has no host")
    except ValueError as error:
        raise UserError(f"{where} is not a valid URL: {error}") from None
    if url.scheme not in ("http", "https"):
        raise UserError(f"{where}: {url.scheme}:// is not supported; use http:// or https://")
    return url


def _proxy_for(server: URL) -> URL | None:
    """HTTPS_PROXY and NO_PROXY as Go reads them: loopback is never proxied, and ranges are understood."""
    proxies = urllib.request.getproxies_environment()
    if server.scheme not in proxies or server.host == "localhost":
        return None
    exceptions = [each.strip().lower() for each in proxies.get("no", "").split(",")]
    for exception in ("127.0.0.0/8", "::1", *filter(None, exceptions)):
        with contextlib.suppress(ValueError):
            if ipaddress.ip_address(server.host or "") in ipaddress.ip_network(exception, strict=False):
                return None
        suffix = "." + exception.lstrip("*.")
        names = (f".{server.host}", f".{server.host_subcomponent}:{server.port}")
        if exception == "*" or any(name.endswith(suffix) for name in names):
            return None
    return _url(proxies[server.scheme], "http", f"{server.scheme.upper()}_PROXY")


def _read(source: Path, field: str, name: str) -> bytes:
    path = source.parent / name
    try:
        content = path.read_bytes()
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise UserError(f"{source}: {field}: cannot read {path}: {cause}") from None
    if not content.strip():
        raise UserError(f"{source}: {field}: {path} is empty")
    return content


def _pem(source: Path, field: str, name: str, data: str) -> bytes:
    if not data:
        return _read(source, field, name) if name else b""
    try:
        return base64.b64decode("".join(data.split()), validate=True)
    except ValueError:
        raise UserError(f"{source}: {field}-data is not valid base64") from None


def _headers(user: User, token: str, source: Path) -> tuple[tuple[str, str], ...]:
    headers = [("Impersonate-User", user.as_user), ("Impersonate-Uid", user.as_uid)]
    headers += [("Impersonate-Group", group) for group in user.as_groups]
    for key, values in user.as_user_extra.items():
        headers += [(f"Impersonate-Extra-{quote(key, safe='')}", value) for value in values]
    if token:
        headers.append(("Authorization", f"Bearer {token.strip()}"))
    elif user.username:
        pair = base64.b64encode(f"{user.username}:{user.password}".encode()).decode()
        headers.append(("Authorization", f"Basic {pair}"))
    for name, value in headers:
        if re.search("[\x00-\x1f\x7f]", value):
            what = "the token" if name == "Authorization" else f"the value for {name}"
            raise UserError(f"{source}: {what} holds a line break or another control character")
    return tuple((name, value) for name, value in headers if value)


def trusting(authority: bytes, insecure: bool, source: Path) -> ssl.SSLContext:
    # Not create_default_context: from Python 3.13 it refuses many clusters' certificates.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    if insecure and authority:
        raise UserError(f"{source}: set certificate-authority or insecure-skip-tls-verify, not both")
    if insecure:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    elif not authority:
        context.load_default_certs()
    else:
        try:
            context.load_verify_locations(cadata=authority.decode("ascii", errors="ignore"))
        except (ssl.SSLError, ValueError):
            raise UserError(f"{source}: certificate-authority holds no PEM certificate") from None
    return context


def load_client_certificate(context: ssl.SSLContext, certificate: bytes, key: bytes, source: Path) -> None:
    if not certificate or not key:
        raise UserError(f"{source}: client-certificate and client-key must be given together")
    try:
        # OpenSSL wants a file. Where possible it is one in memory: the root may be read-only.
        with contextlib.ExitStack() as stack:
            if hasattr(os, "memfd_create"):
                descriptor = os.memfd_create("client-key")
                stack.callback(os.close, descriptor)
                path = Path(f"/proc/self/fd/{descriptor}")
            else:
                path = Path(stack.enter_context(tempfile.TemporaryDirectory()), "client.pem")
            path.write_bytes(certificate + b"\n" + key)
            context.load_cert_chain(path, password="")  # Never prompt.
    except OSError as error:
        raise UserError(
            f"{source}: client-certificate and client-key are not a matching, unencrypted PEM pair: {error}"
        ) from None


class _PluginStatus(msgspec.Struct, rename="camel"):
    token: str = ""
    client_certificate_data: str = ""
    client_key_data: str = ""
    expiration_timestamp: datetime | None = None


def _run_plugin(plugin: Exec, chosen: Selection) -> _PluginStatus:
    # Imported here, since it takes a second. KubeConfigLoader would only log a plugin's failure.
    from kubernetes.config.exec_provider import ExecProvider
    from kubernetes.config.kube_config import ConfigNode

    settings = msgspec.to_builtins(plugin)
    if os.sep in plugin.command:
        settings["command"] = str(chosen.user_file.parent / plugin.command)
    cluster = ConfigNode("cluster", msgspec.to_builtins(chosen.cluster))
    where = f"{chosen.user_file}: exec plugin {plugin.command}"
    try:
        status = msgspec.convert(
            ExecProvider(ConfigNode("exec", settings), None, cluster).run(), _PluginStatus
        )
    except OSError as error:
        raise UserError(f"{where} cannot be run: {error.strerror}. {plugin.install_hint}".strip()) from None
    except Exception as error:  # The provider does not check the shape of what the plugin prints.
        raise UserError(f"{where} failed: {error}") from None
    if not status.token and not status.client_certificate_data:
        raise UserError(f"{where} gave neither a token nor a client certificate")
    return status


def _ask_auth_provider(provider: dict[str, Any], source: Path) -> str:
    """The loader renews an OIDC token near its expiry, and keeps the new one in `provider`."""
    from kubernetes.config.kube_config import KubeConfigLoader

    if provider.get("name") != "oidc":
        raise UserError(f"{source}: auth-provider {provider.get('name')!r} is not supported; use exec")
    loader = KubeConfigLoader(
        {
            "current-context": "only",
            "contexts": [{"name": "only", "context": {"cluster": "only", "user": "only"}}],
            "clusters": [{"name": "only", "cluster": {}}],
            "users": [{"name": "only", "user": {"auth-provider": provider}}],
        }
    )
    try:
        loader.load_and_set(SimpleNamespace(api_key={}))
        return str(provider["config"]["id-token"])
    except Exception as error:
        raise UserError(f"{source}: auth-provider oidc gave no token: {error}") from None
