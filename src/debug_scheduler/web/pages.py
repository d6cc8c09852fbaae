"""The pages and the JSON routes of a pod, a workload and the configuration."""

import asyncio
import contextlib
from collections.abc import Sequence
from functools import partial
from typing import Any

from aiohttp import web

from debug_scheduler.annotations.keys import OLD_PREFIX, is_result
from debug_scheduler.cluster.places import Places, short_name
from debug_scheduler.config.catalog import Point
from debug_scheduler.config.describe import effective
from debug_scheduler.config.settings import Settings
from debug_scheduler.documents.secrets import may_hold_environment, public_annotations
from debug_scheduler.errors import UserError
from debug_scheduler.explanation.history.lives import lives_of_pod
from debug_scheduler.explanation.lookup import PodName, explain_if_deleted
from debug_scheduler.model.pod import Pod
from debug_scheduler.reports.explanation import Explanation
from debug_scheduler.reports.history import PodHistory
from debug_scheduler.sandbox.masking import masked
from debug_scheduler.sandbox.session import SandboxSession
from debug_scheduler.web.archive import Archive
from debug_scheduler.web.backend import Backend
from debug_scheduler.web.node_map import NodeMap, map_of
from debug_scheduler.web.pairs import pair_of
from debug_scheduler.web.rendering import Renderer, json_response, whole_number
from debug_scheduler.web.scores import bars_of, by_difference, reweighted, shared_points
from debug_scheduler.web.traces import trace_document
from debug_scheduler.web.workloads import workload_view
from debug_scheduler.workloads.names import workload_kind

PAGE_ROWS, JSON_ROWS, MOST_ROWS = 12, 50, 500
_MOST_NODES = 20
_WEIGHT = "w."


def config_context(settings: Settings, own: Sequence[str] = ()) -> dict[str, Any]:
    """Profiles that differ only in name are shown once, except for those of a sandbox's `own`."""
    config = effective(settings)
    alike: dict[tuple[str, str], tuple[list[str], dict[str, Any]]] = {}
    for profile in config["profiles"]:
        name = profile.pop("schedulerName")
        alike.setdefault((name if name in own[1:] else "", repr(profile)), ([], profile))[0].append(name)
    off = {
        name: 0 for name, info in settings.catalog.items() if info.is_default and Point.SCORE in info.points
    }
    return {"off": off, "config": config, "profiles": list(alike.values()), "warnings": settings.warnings}


class Pages:
    def __init__(
        self, source: Backend | Archive, renderer: Renderer, session: SandboxSession | None = None
    ) -> None:
        self._source, self._renderer, self._session = source, renderer, session

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/pods/{namespace}/{name}", self.pod_page),
            web.get("/workloads/{namespace}/{kind}/{name}", self.workload_page),
            web.get("/config", self.config_page),
            web.get("/api/v1/pods/{namespace}/{name}/explanation", self.explanation),
            web.get("/api/v1/pods/{namespace}/{name}/trace", self.trace),
            web.get("/api/v1/config", self.config),
        ]

    async def workload_page(self, request: web.Request) -> web.Response:
        backend = await self._renderer.backend(request)
        namespace, written, name = (request.match_info[key] for key in ("namespace", "kind", "name"))
        if (kind := workload_kind(written)) is None:
            raise web.HTTPNotFound(text=f"There are no pages for the kind {written}.")
        surveyor = backend.surveyor
        if (survey := await surveyor.survey()) is None:
            raise (
                UserError(surveyor.problem)
                if surveyor.problem
                else web.HTTPServiceUnavailable(text="Still reading the cluster.")
            )
        view = await survey.reading.ask(lambda evidence: workload_view(evidence, kind, namespace, name))
        return await self._renderer.page(
            request, "workload.html", survey=survey, result=view.result, pods=view.pods
        )

    async def config_page(self, request: web.Request) -> web.Response:
        backend = await self._renderer.backend(request)
        context = config_context(
            backend.scheduler.settings, self._session.own_profiles if self._session else ()
        )
        return await self._renderer.page(request, "config.html", problem="", **context)

    async def config(self, request: web.Request) -> web.Response:
        backend = await self._renderer.backend(request)
        settings = backend.scheduler.settings
        return await json_response(lambda: effective(settings))

    async def explanation(self, request: web.Request) -> web.Response:
        backend = await self._renderer.backend(request)
        nodes = request.query.getall("node", [])
        if len(nodes) > _MOST_NODES:
            raise web.HTTPBadRequest(text=f"Ask about at most {_MOST_NODES} nodes at once.")
        limit = whole_number("limit", request.query.get("limit", str(JSON_ROWS)), 2, MOST_ROWS)
        answer = await backend.answer(await self._pod(request), nodes, limit)
        return await json_response(answer.explanation.model_dump)

    async def trace(self, request: web.Request) -> web.Response:
        backend = await self._renderer.backend(request)
        pod = await self._pod(request)
        if backend.traces is None:
            raise web.HTTPNotFound(text="Only the scheduler's own page has traces: see run --ui-listen.")
        trace = backend.trace_of(pod)
        if trace is None:
            raise web.HTTPGone(text=f"The trace of {pod} has expired, or this process has not tried the pod.")
        return await json_response(lambda: masked(trace_document(trace)))

    async def pod_page(self, request: web.Request) -> web.Response:
        backend = await self._renderer.backend(request)
        query, (namespace, name) = request.query, (request.match_info[key] for key in ("namespace", "name"))
        if (pod := await backend.pod(namespace, name)) is None:
            return await self._departed_page(request, namespace, name)
        limit = whole_number("limit", query.get("limit", str(PAGE_ROWS)), 4, MOST_ROWS)
        weights = {
            key.removeprefix(_WEIGHT): whole_number(key, value, 0, 2**31 - 1)
            for key, value in query.items()
            if key.startswith(_WEIGHT)
        }
        asked = list(dict.fromkeys(filter(None, (query.get(side, "").strip() for side in "ab"))))
        answer = await backend.answer(pod, asked, limit)
        result, board = answer.explanation, answer.board and reweighted(answer.board, weights)
        asked = list(dict.fromkeys(each.name for each in result.answers[: len(asked)]))  # In full.
        is_supposed = board is not answer.board
        ranking = board.ranking(limit, [*asked, result.node]) if board and is_supposed else result.ranking
        today = answer.today and reweighted(answer.today, weights)
        hosts = await backend.lock.quick(lambda: Places(backend.scheduler.cluster.nodes).hosts)
        columns = by_difference(result.ranking) if result.ranking else []
        return await self._renderer.page(
            request,
            "pod.html",
            answer=answer,
            map=await _verdict_map(backend, result),
            lives=await self._lives(namespace, name),
            columns=columns,
            short=partial(short_name, hosts=hosts),
            shared=shared_points(ranking) if ranking else {},
            pod=pod,
            result=result,
            ranking=ranking,
            is_supposed=is_supposed,
            is_partial=board is not None and board.scored > len(board.names),
            bars=bars_of(ranking, columns) if ranking else {},
            pair=pair_of(asked, result, ranking, today, is_supposed=is_supposed),
            limit=limit,
            most_rows=MOST_ROWS,
            has_trace=result.record is not None and result.record.source == "trace",
            is_abridged=_is_abridged(result),
            preemptions=backend.preemptions.of(pod),
            labels=pod.labels,
            annotations=_annotations(pod),
        )

    async def _departed_page(self, request: web.Request, namespace: str, name: str) -> web.Response:
        """For a pod that is gone, while it is known who removed it."""
        backend = await self._renderer.backend(request)
        whole, known, objects = f"{namespace}/{name}", backend.preemptions, await backend.objects()
        taken, lives = known.that_took(whole), await self._lives(namespace, name)
        # The scheduler's memory and a history both know of later pods of that name, and Events may not.
        asks_events = objects and not (known.knows(whole) or lives)
        told = explain_if_deleted(objects, PodName(name, namespace)) if objects and asks_events else None
        if not (known.knows(whole) or told or lives):
            raise web.HTTPNotFound(text=f"There is no pod {name} in namespace {namespace}.")
        return await self._renderer.page(
            request, "departed.html", name=whole, taken=taken, told=told, lives=lives
        )

    async def _lives(self, namespace: str, name: str) -> PodHistory | None:
        if isinstance(self._source, Archive):
            with contextlib.suppress(UserError):  # The history holds no such pod.
                return await self._source.ask(lambda moments: lives_of_pod(moments, PodName(name, namespace)))
        return None

    async def _pod(self, request: web.Request) -> Pod:
        backend = await self._renderer.backend(request)
        namespace, name = request.match_info["namespace"], request.match_info["name"]
        pod = await backend.pod(namespace, name)
        if pod is None:
            raise web.HTTPNotFound(text=f"There is no pod {name} in namespace {namespace}.")
        return pod


async def _verdict_map(backend: Backend, result: Explanation) -> NodeMap | None:
    if result.state not in ("pending", "preempting") or not (result.filtering and result.filtering.by_node):
        return None
    survey, inventory = backend.surveyor.latest, await backend.inventory()
    limits = survey.limits if survey else {}
    return await asyncio.to_thread(map_of, inventory, "cpu", limits, result.filtering.by_node)


def _is_abridged(result: Explanation) -> bool:
    return (
        result.record is not None and result.record.source == "annotations" and result.record.detail != "full"
    )


def _annotations(pod: Pod) -> dict[str, str]:
    return {
        key: "(hidden: it may hold environment values)" if may_hold_environment(key, value) else value
        for key, value in public_annotations(pod.annotations).items()
        if not is_result(key) and not key.startswith(OLD_PREFIX)
    }
