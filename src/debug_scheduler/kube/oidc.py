"""A kubeconfig's `auth-provider: oidc`, as client-go treats it.

The `kubernetes` package's is not used: without a CA it turns TLS verification off, and it fails for a public
client or a missing id-token.
"""

import base64
import http.client
import time
import urllib.error
import urllib.request
from pathlib import Path
from urllib.parse import quote_plus, urlencode

import msgspec

from debug_scheduler.connection import parse_url, proxy_for, read_pem, trusting
from debug_scheduler.errors import UserError
from debug_scheduler.kube.kubeconfig import Selection, read_user
from debug_scheduler.kube.saved_tokens import check_can_save, one_renewal_at_a_time, save_tokens
from debug_scheduler.model.text import clip

_EARLY_SECONDS = 10  # For clocks that differ.
_TIMEOUT_SECONDS = 20
_LARGEST_REPLY = 1 << 20


class _Claims(msgspec.Struct):
    exp: float = 0


class _Reply(msgspec.Struct):
    """Of discovery, or of the token endpoint."""

    token_endpoint: str | None = None
    id_token: str | None = None
    refresh_token: str | None = None
    error: str | None = None
    error_description: str | None = None


def id_token(chosen: Selection) -> tuple[str, float]:
    """A valid token, and when to stop using it. It is renewed only once it has expired."""
    file, where = chosen.user_file, f"{chosen.user_file}: auth-provider oidc"
    if valid := _valid_token(_current_config(chosen), where):
        return valid
    with one_renewal_at_a_time(file):
        config = _current_config(chosen)
        if valid := _valid_token(config, where):
            return valid
        for field in ("refresh-token", "idp-issuer-url", "client-id"):
            if not config.get(field):
                raise UserError(f"{where} gave no token: there is no valid id-token, and no {field}")
        check_can_save(file, chosen.user_name)  # A refresh token may be good for one use only.
        try:
            reply = _Provider(config, file, where).renew()
        except UserError:
            if valid := _valid_token(_current_config(chosen), where):  # kubectl got there first.
                return valid
            raise
        tokens = {"id-token": reply.id_token, "refresh-token": reply.refresh_token}
        save_tokens(file, chosen.user_name, {key: token for key, token in tokens.items() if token})
    if not reply.id_token:
        raise UserError(f"{where}: the provider sent no id_token; log in again with the scope openid")
    return reply.id_token, _good_until(reply.id_token, where)


def _current_config(chosen: Selection) -> dict[str, str]:
    """Read again, since kubectl may have rotated the tokens. A pipe can be read only once."""
    file = chosen.user_file
    provider = (read_user(file, chosen.user_name) if file.is_file() else chosen.user).auth_provider
    if provider is None or provider.name != "oidc":
        raise UserError(f"{file}: auth-provider {provider and provider.name!r} is not supported; use exec")
    return provider.config


def _valid_token(config: dict[str, str], where: str) -> tuple[str, float] | None:
    token = config.get("id-token")
    return (token, until) if token and (until := _good_until(token, where)) > time.time() else None


def _good_until(token: str, where: str) -> float:
    try:
        _, payload, _ = token.split(".")
        claims = msgspec.json.decode(base64.urlsafe_b64decode(payload + "=="), type=_Claims, strict=False)
    except (ValueError, msgspec.DecodeError):
        raise UserError(f"{where}: id-token is not a valid JWT") from None
    return claims.exp - _EARLY_SECONDS


class _Provider:
    def __init__(self, config: dict[str, str], file: Path, where: str) -> None:
        self._config, self._where = config, where
        field = "idp-certificate-authority"
        # Unlike a kubeconfig's other paths, this one starts at the working directory.
        path = config.get(field) and Path(config[field]).absolute()
        authority = read_pem(file, field, str(path or ""), config.get(f"{field}-data", ""))
        self._tls = trusting(authority, False, file, field)

    def renew(self) -> _Reply:
        config = self._config
        status, found = self._ask(config["idp-issuer-url"].rstrip("/") + "/.well-known/openid-configuration")
        if status != 200 or not found.token_endpoint:
            raise UserError(f"{self._where}: idp-issuer-url names no token endpoint (status {status})")
        form = {"grant_type": "refresh_token", "refresh_token": config["refresh-token"]}
        client, secret = config["client-id"], config.get("client-secret", "")
        # Providers differ in where they want the client named, so Go tries the header and then the form.
        basic = base64.b64encode(f"{quote_plus(client)}:{quote_plus(secret)}".encode()).decode()
        status, reply = self._ask(found.token_endpoint, form, f"Basic {basic}")
        if status >= 300 or reply.error:
            form |= {"client_id": client} | ({"client_secret": secret} if secret else {})
            status, reply = self._ask(found.token_endpoint, form)
        if status >= 300 or reply.error:
            cause = ": ".join(filter(None, (f"status {status}", reply.error, reply.error_description)))
            for hidden in filter(None, (config["refresh-token"], secret)):  # Some providers quote them.
                cause = cause.replace(hidden, "<hidden>")
            raise UserError(
                f"{self._where}: the refresh-token was refused ({clip(cause, 300)}); log in again"
            )
        return reply

    def _ask(self, address: str, form: dict[str, str] | None = None, login: str = "") -> tuple[int, _Reply]:
        url = parse_url(address, "https", f"{self._where}: the provider's address").with_user(None)
        request = urllib.request.Request(str(url), urlencode(form).encode() if form else None)
        request.add_header("User-Agent", "debug-scheduler")
        if login:
            request.add_unredirected_header("Authorization", login)
        proxy = proxy_for(url)
        opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({url.scheme: str(proxy)} if proxy else {}),
            urllib.request.HTTPSHandler(context=self._tls),
        )
        try:
            try:
                response = opener.open(request, timeout=_TIMEOUT_SECONDS)
            except urllib.error.HTTPError as refusal:
                response = refusal
            with response:
                status, body = response.status, response.read(_LARGEST_REPLY)
        except (OSError, http.client.HTTPException) as error:
            raise UserError(f"{self._where}: cannot reach {url}: {getattr(error, 'reason', error)}") from None
        try:
            return status, msgspec.json.decode(body, type=_Reply)
        except (msgspec.DecodeError, ValueError):
            return status, _Reply()
