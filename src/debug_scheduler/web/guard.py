"""Who may ask, and what a browser may do with the answer."""

import base64
import hashlib
import hmac
import ipaddress
import re
from collections.abc import Mapping
from dataclasses import dataclass

from aiohttp import web

TOKEN_VARIABLE = "DEBUG_SCHEDULER_UI_TOKEN"
HOSTS_VARIABLE = "DEBUG_SCHEDULER_UI_HOSTS"

HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",  # Under no-referrer, our own forms would send `Origin: null`.
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_AUTHORITY = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9._-]+))(?::[0-9]{1,5})?")


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host == "localhost"


@dataclass(frozen=True)
class Guard:
    token: str = ""
    hosts: frozenset[str] = frozenset()  # Names beside localhost.
    is_exposed: bool = False  # It listens beyond loopback, so any IP address may be its own.

    def check(self, request: web.BaseRequest, *, writable: bool) -> None:
        """Raises the refusal, if there is one, or a redirect that takes the token out of the address."""
        method, headers = request.method, request.headers
        authority, is_read = headers.get("Host", "").lower(), method in ("GET", "HEAD")
        if not self._is_ours(authority):
            raise web.HTTPForbidden(
                text=f"This Host is not served. If it is yours, put it in {HOSTS_VARIABLE}."
            )
        origin = headers.get("Origin")
        is_foreign = origin is not None and origin.lower() not in (
            f"http://{authority}",
            f"https://{authority}",
        )
        # Another site may link to a page, and no more.
        is_link = is_read and headers.get("Sec-Fetch-Mode") == "navigate"
        if is_foreign or (headers.get("Sec-Fetch-Site") in ("cross-site", "same-site") and not is_link):
            raise web.HTTPForbidden(text="Requests from another origin are refused.")
        if self.token:
            self._check_token(request, is_read)
        if not is_read and not writable:
            raise web.HTTPForbidden(text="This page is read-only. Only the sandbox takes changes.")

    def _check_token(self, request: web.BaseRequest, is_read: bool) -> None:
        # A browser sends a host's cookies to all its ports, so each token has a cookie of its own.
        digest = hashlib.sha256(self.token.encode()).hexdigest()
        name, value = (
            f"debug-scheduler-{digest[:8]}",
            hmac.new(self.token.encode(), b"cookie", "sha256").hexdigest(),
        )
        if is_read and _is_same(request.query.get("token", ""), self.token):
            place = request.rel_url.without_query_params("token")
            onwards = web.HTTPSeeOther(f"/{place.raw_path_qs.lstrip('/')}")
            onwards.set_cookie(name, value, httponly=True, samesite="Lax")
            raise onwards
        is_offered = hmac.compare_digest(_offered(request.headers), self.token.encode())
        if not (is_offered or _is_same(request.cookies.get(name, ""), value)):
            raise web.HTTPUnauthorized(
                text="Open the link that the command printed. Or give the token as a bearer token, or as the "
                "password with any user name.",
                headers={"WWW-Authenticate": 'Basic realm="debug-scheduler", charset="UTF-8"'},
            )

    def _is_ours(self, authority: str) -> bool:
        """On any port, since `kubectl port-forward` picks its own. Only a name can be rebound to us."""
        found = _AUTHORITY.fullmatch(authority)
        host = (found[1] or found[2]) if found else ""
        return is_loopback(host) or host in self.hosts or (self.is_exposed and _address(host) is not None)


def _is_same(offered: str, secret: str) -> bool:
    return hmac.compare_digest(offered.encode(errors="replace"), secret.encode())


def _offered(headers: Mapping[str, str]) -> bytes:
    scheme, _, value = headers.get("Authorization", "").partition(" ")
    try:
        if scheme.lower() == "basic":
            return base64.b64decode(value).partition(b":")[2]
        return value.strip().encode() if scheme.lower() == "bearer" else b""
    except ValueError:
        return b""
