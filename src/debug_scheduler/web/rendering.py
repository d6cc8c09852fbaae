"""Templates to responses, off the event loop."""

import asyncio
import hashlib
import json
import re
from collections import Counter
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote, urlencode

import jinja2
import msgspec
from aiohttp import web

from debug_scheduler.explanation.status.evidence import span
from debug_scheduler.model.durations import lasting
from debug_scheduler.model.text import clip, printable
from debug_scheduler.model.words import capitalised, counted, listed, sentence
from debug_scheduler.objects.history.times import local_time
from debug_scheduler.objects.queues import QUEUE_LABEL
from debug_scheduler.reports.explanation_text import effect_of, own_next_step, status_lines
from debug_scheduler.reports.plan_text import rounded, too_large
from debug_scheduler.reports.triage import STAGES
from debug_scheduler.web.archive import Archive
from debug_scheduler.web.backend import Backend
from debug_scheduler.web.node_map import HEAT
from debug_scheduler.workloads.names import workload_kind

_BACKEND = web.RequestKey("backend", Backend)
_AT = ContextVar("at", default="")  # Every link of a page stays at the time that the page shows.


def _shown(value: object) -> object:
    """Characters that reorder or hide text are spelt out. Markup, a subclass, has been escaped already."""
    return printable(value) if type(value) is str else value


def _link(path: str, query: Mapping[str, object] = {}, **changes: object) -> str:
    kept = {
        key: value for key, value in {"at": _AT.get(), **query, **changes}.items() if value not in ("", None)
    }
    return quote(path) + (f"?{urlencode(kept)}" if kept else "")


def workload_path(kind: str, namespace: str, name: str) -> str:
    """Empty for a kind that has no page."""
    return _link(f"/workloads/{namespace}/{kind.lower()}/{name}") if workload_kind(kind) else ""


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("debug_scheduler.web"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    finalize=_shown,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.globals.update(
    link=_link,
    rounded=rounded,
    too_large=too_large,
    heat=HEAT,
    queue_label=QUEUE_LABEL,
    workload_path=workload_path,
    stages=STAGES,
    status_lines=status_lines,
    effect_of=effect_of,
    own_next_step=own_next_step,
)
_TEMPLATES.filters.update(
    counted=counted,
    listed=listed,
    sentence=sentence,
    span=span,
    call=lambda value, function: function(value),
    lasting=lasting,
    local_time=local_time,
    exact_time=lambda seconds: datetime.fromtimestamp(seconds, UTC).isoformat(),
    total=Counter.total,
    clip=clip,
    number="{:,}".format,
    upfirst=capitalised,
    letter=lambda column: chr(ord("A") + column) if column < 26 else str(column + 1),
    json=lambda value, indent=None: json.dumps(value, indent=indent, ensure_ascii=False),
)


class Renderer:
    def __init__(self, source: Backend | Archive, *, is_sandbox: bool) -> None:
        self._source, self._is_sandbox = source, is_sandbox

    async def backend(self, request: web.Request) -> Backend:
        """Returns the one for the time that the request names."""
        if _BACKEND not in request:
            request[_BACKEND] = await self._source.at(request.query.get("at", "").strip())
        return request[_BACKEND]

    async def page(
        self, request: web.Request, template: str, *, status: int = 200, **context: Any
    ) -> web.Response:
        """The page's own text tells a polling browser whether it has changed."""
        context |= {
            "backend": request.get(_BACKEND, self._source),
            "sandbox": self._is_sandbox,
            "path": request.path,
        }
        context |= {"query": dict(request.query), "has_history": isinstance(self._source, Archive)}
        _AT.set(request.query.get("at", "") if status == 200 else "")
        text = await asyncio.to_thread(lambda: _TEMPLATES.get_template(template).render(context))
        etag = f'"{hashlib.sha256(text.encode(errors="replace")).hexdigest()[:20]}"'
        if status == 200 and request.headers.get("If-None-Match") == etag:
            return web.Response(status=304)
        body, headers = text.encode(errors="replace"), {"ETag": etag}
        return web.Response(
            body=body, status=status, content_type="text/html", charset="utf-8", headers=headers
        )


def whole_number(name: str, text: str, low: int, high: int) -> int:
    if not re.fullmatch("[0-9]{1,9}", text) or not low <= int(text) <= high:
        raise web.HTTPBadRequest(text=f"{name} must be a whole number from {low} to {high:,}.")
    return int(text)


async def json_response(make: Callable[[], object]) -> web.Response:
    body = await asyncio.to_thread(lambda: msgspec.json.encode(make()))
    return web.Response(body=body, content_type="application/json")
