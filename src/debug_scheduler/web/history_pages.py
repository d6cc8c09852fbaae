"""The routes that only a history has."""

import math
from functools import partial

from aiohttp import web

from debug_scheduler.explanation.history.lives import lives_of_pod, lives_of_workload
from debug_scheduler.explanation.history.moments import Moments
from debug_scheduler.explanation.history.over_time import Slice, waiting_over_time
from debug_scheduler.explanation.history.waits import rank_waits
from debug_scheduler.explanation.lookup import PodName
from debug_scheduler.objects.history.times import parse_time
from debug_scheduler.reports.history import Waits
from debug_scheduler.web.archive import Archive
from debug_scheduler.web.rendering import Renderer, json_response
from debug_scheduler.workloads.names import workload_kind

_REACHES = {"1 hour": 3600, "12 hours": 12 * 3600, "2 days": 2 * 86400, "all": math.inf}


class HistoryPages:
    def __init__(self, archive: Archive, renderer: Renderer) -> None:
        self._archive, self._renderer = archive, renderer

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/history", self.history_page),
            web.get("/api/v1/pods/{namespace}/{name}/history", self.lives),
            web.get("/api/v1/workloads/{namespace}/{kind}/{name}/history", self.lives),
            web.get("/api/v1/waits", self.waits),
        ]

    async def history_page(self, request: web.Request) -> web.Response:
        if (reach := request.query.get("last", "12 hours")) not in _REACHES:
            raise web.HTTPBadRequest(text=f"last must be one of: {', '.join(_REACHES)}.")

        def gather(moments: Moments) -> tuple[Waits, list[str], list[Slice]]:
            history = moments.history
            since = max(history.ended - _REACHES[reach], history.began)
            return rank_waits(history, since), *waiting_over_time(history, since)

        waits, causes, slices = await self._archive.ask(gather)
        return await self._renderer.page(
            request, "history.html", waits=waits, causes=causes, slices=slices, reach=reach, reaches=_REACHES
        )

    async def lives(self, request: web.Request) -> web.Response:
        named = request.match_info
        asked, kind = PodName(named["name"], named["namespace"]), workload_kind(named.get("kind", ""))
        if "kind" in named and kind is None:
            raise web.HTTPNotFound(text=f"There are no pages for the kind {named['kind']}.")
        tell = partial(lives_of_workload, kind=kind.name) if kind else lives_of_pod
        result = await self._archive.ask(lambda moments: tell(moments, asked=asked))
        return await json_response(result.model_dump)

    async def waits(self, request: web.Request) -> web.Response:
        written, namespace = request.query.get("since"), request.query.get("namespace") or None
        since = parse_time(written) if written else None
        result = await self._archive.ask(lambda moments: rank_waits(moments.history, since, namespace))
        return await json_response(result.model_dump)
