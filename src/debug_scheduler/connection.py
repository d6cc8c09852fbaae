"""What it takes to reach a server as Go does: its URL, the proxy, and certificates."""

import base64
import contextlib
import ipaddress
import os
import ssl
import tempfile
import urllib.request
from pathlib import Path

from yarl import URL

from debug_scheduler.errors import UserError


def parse_url(text: str, default_scheme: str, where: str) -> URL:
    # The messages leave the text out, since a proxy's URL may hold a password.
    try:
        url = URL(text if "://" in text else f"{default_scheme}://{text}")
        if not url.host:
            raise ValueError
    except ValueError:
        raise UserError(f"{where} is not a valid URL: expected https://HOST or https://HOST:PORT") from None
    if url.scheme not in ("http", "https"):
        raise UserError(f"{where}: {url.scheme}:// is not supported; use http:// or https://")
    return url


def proxy_for(server: URL) -> URL | None:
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
    return parse_url(proxies[server.scheme], "http", f"{server.scheme.upper()}_PROXY")


def read_file(source: Path, field: str, name: str) -> bytes:
    path = source.parent / name
    try:
        content = path.read_bytes()
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise UserError(f"{source}: {field}: cannot read {path}: {cause}") from None
    if not content.strip():
        raise UserError(f"{source}: {field}: {path} is empty")
    return content


def read_pem(source: Path, field: str, name: str, data: str) -> bytes:
    if not data:
        return read_file(source, field, name) if name else b""
    try:
        return base64.b64decode("".join(data.split()), validate=True)
    except ValueError:
        raise UserError(f"{source}: {field}-data is not valid base64") from None


def trusting(
    authority: bytes, insecure: bool, source: Path, field: str = "certificate-authority"
) -> ssl.SSLContext:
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
            raise UserError(f"{source}: {field} holds no PEM certificate") from None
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
