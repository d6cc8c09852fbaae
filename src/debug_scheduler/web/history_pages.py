"""The routes that only a history has."""

from functools import partial

from aiohttp import web

from debug_scheduler.explanation.history.lives import lives_of_pod, lives_of_workload
from debug_scheduler.explanation.history.waits import rank_waits
from debug_scheduler.explanation.lookup import PodName
from debug_scheduler.objects.history.times import parse_time
from debug_scheduler.web.archive import Archive
from debug_scheduler.web.rendering import json_response
from debug_scheduler.workloads.names import workload_kind


class HistoryPages:
    def __init__(self, archive: Archive) -> None:
        self._archive = archive

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/v1/pods/{namespace}/{name}/history", self.lives),
            web.get("/api/v1/workloads/{namespace}/{kind}/{name}/history", self.lives),
            web.get("/api/v1/waits", self.waits),
        ]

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
