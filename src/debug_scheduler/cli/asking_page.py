"""Asks the web page of a running scheduler, or of a history, for one of its documents."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeVar

import click

from debug_scheduler.errors import UserError

if TYPE_CHECKING:
    from debug_scheduler.reports.base import Shape

Document = TypeVar("Document", bound="Shape")

TOKEN_VARIABLE = "DEBUG_SCHEDULER_UI_TOKEN"
_PATIENCE = 60
_LARGEST_REPLY = 64 * 2**20

page_option = click.option(
    "--scheduler-url",
    metavar="URL",
    help=f"Ask the web page of a running scheduler, or of a history. Its token goes in {TOKEN_VARIABLE}.",
)


class NotThere(UserError):
    """The page answered 404."""


def ask_page(
    url: str, path: Sequence[str], query: Sequence[tuple[str, str]], shape: type[Document]
) -> Document:
    import asyncio
    import os
    from urllib.parse import quote

    import aiohttp
    import pydantic

    from debug_scheduler.model.text import clip

    if not url.startswith(("http://", "https://")):
        raise UserError(f"--scheduler-url must start with http:// or https://, got {url.partition('?')[0]!r}")
    url, _, linked = url.partition("?token=")  # As `ui` and `sandbox` print it.
    address = "/".join([url.rstrip("/"), "api/v1", *(quote(each, safe="") for each in path)])
    token = linked or os.environ.get(TOKEN_VARIABLE, "").strip()

    async def fetch() -> tuple[int, bytes]:
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        async with (
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(_PATIENCE)) as session,
            session.get(address, params=query, headers=headers, allow_redirects=False) as reply,
        ):
            body = bytearray()
            async for chunk in reply.content.iter_any():
                body += chunk
                if len(body) > _LARGEST_REPLY:
                    raise UserError(f"{url}: the reply is larger than {_LARGEST_REPLY // 2**20} MiB")
            return reply.status, bytes(body)

    try:
        status, body = asyncio.run(fetch())
    except (aiohttp.ClientError, TimeoutError, ValueError) as error:
        raise UserError(f"cannot reach the scheduler at {url}: {error or 'it did not answer'}") from None
    if status == 401:
        raise UserError(f"{url} {'refused the' if token else 'needs a'} token in {TOKEN_VARIABLE}")
    if status != 200:
        problem = f"{address} answered {status}: {clip(body.decode(errors='replace').strip(), 300)}"
        raise NotThere(problem) if status == 404 else UserError(problem)
    try:
        return shape.model_validate_json(body)
    except pydantic.ValidationError:
        raise UserError(f"{address} did not answer with a debug-scheduler/v1 {shape.__name__}") from None
