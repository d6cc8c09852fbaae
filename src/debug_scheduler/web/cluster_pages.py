"""The pages of the whole cluster, and of one node."""

import asyncio
from collections.abc import Mapping
from functools import partial

from aiohttp import web

from debug_scheduler.errors import UserError
from debug_scheduler.explanation.evidence import Evidence
from debug_scheduler.model.quantity import nanos
from debug_scheduler.model.text import clip
from debug_scheduler.objects.store import Ref
from debug_scheduler.reports.node import NodeExplanation
from debug_scheduler.reports.triage import StuckGroup
from debug_scheduler.web.node_map import map_of
from debug_scheduler.web.overview import ORDERS, ClusterCopy, Overview, Selection, node_view, overview_of
from debug_scheduler.web.rendering import Renderer, json_response, whole_number
from debug_scheduler.web.search import terms_of
from debug_scheduler.web.surveys import ClusterSurvey
from debug_scheduler.whatif.planning.node import explain_node

_PODS_WORTH_WAITING_FOR = 2000
_NODES_ON_A_PAGE = 50
_REQUEST = "fit."


class ClusterPages:
    def __init__(self, renderer: Renderer) -> None:
        self._renderer = renderer

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/", self.cluster_page),
            web.get("/nodes/{name}", self.node_page),
            web.get("/api/v1/cluster", self.cluster),
        ]

    async def cluster(self, request: web.Request) -> web.Response:
        inventory = await (await self._renderer.backend(request)).inventory()
        return await json_response((await self._overview(request, inventory, _selection(request))).model_dump)

    async def cluster_page(self, request: web.Request) -> web.Response:
        backend, query = await self._renderer.backend(request), request.query
        inventory, selection = await backend.inventory(), _selection(request)._replace(size=_NODES_ON_A_PAGE)
        cluster = await self._overview(request, inventory, selection)
        # A large cluster's survey takes seconds, so the page goes without and gets it when it next asks.
        is_small = cluster.placed_count + cluster.pending_count <= _PODS_WORTH_WAITING_FOR
        survey = await backend.surveyor.survey(waits=is_small)
        resource = query.get("resource", "")
        requests, problem = _requests(query)
        verdicts = await backend.verdicts_on(requests) if requests and inventory.nodes else None
        chosen = resource if resource in cluster.resources else "cpu"
        findings, workloads = _found(survey, selection)
        homes = {each.namespace for each in survey.workloads} if survey else set()
        return await self._renderer.page(
            request,
            "cluster.html",
            cluster=cluster,
            survey=survey,
            findings=findings,
            workloads=workloads,
            namespaces=sorted(
                homes.union(each.namespace for each in (*inventory.pending, *inventory.placed))
            ),
            map=await asyncio.to_thread(map_of, inventory, chosen, survey.limits if survey else {}, verdicts),
            fit_problem=problem,
        )

    async def node_page(self, request: web.Request) -> web.Response:
        backend, name = await self._renderer.backend(request), request.match_info["name"]
        inventory = await backend.inventory()
        if (node := node_view(inventory, name)) is None:
            raise web.HTTPNotFound(text=f"There is no node {name}.")
        survey = await backend.surveyor.survey()
        if survey and node.name not in survey.nodes:
            survey.nodes[node.name] = await survey.reading.ask(partial(_explained, node.name))
        result = survey.nodes[node.name] if survey else None
        return await self._renderer.page(request, "node.html", node=node, survey=survey, result=result)

    async def _overview(self, request: web.Request, inventory: ClusterCopy, selection: Selection) -> Overview:
        overview = await asyncio.to_thread(overview_of, inventory, selection)
        overview.unseen = [str(gap) for gap in (await self._renderer.backend(request)).unseen]
        return overview


def _selection(request: web.Request) -> Selection:
    query = request.query
    if (order := query.get("sort", "name")).removeprefix("-") not in ORDERS:
        raise web.HTTPBadRequest(
            text=f"sort must be one of {', '.join(ORDERS)}, with a - in front to reverse it."
        )
    page = whole_number("page", query.get("page", "1"), 1, 10**6)
    return Selection(query.get("q", ""), query.get("namespace", ""), query.get("cause", ""), order, page)


def _requests(query: Mapping[str, str]) -> tuple[dict[str, str], str]:
    """Returns the requests that the user typed, or else what is wrong with one."""
    typed = {
        key.removeprefix(_REQUEST): text.strip() for key, text in query.items() if key.startswith(_REQUEST)
    }
    for resource, text in typed.items():
        try:
            if len(text) > 30 or not 0 <= nanos(text or 0) < nanos("1Ei"):
                raise ValueError
        except ValueError:
            return {}, f"{clip(resource, 60)}: {clip(text, 30)!r} is not a quantity such as 500m, 2 or 4Gi."
    return {resource: text for resource, text in typed.items() if text}, ""


def _found(survey: ClusterSurvey | None, selection: Selection) -> tuple[list[StuckGroup], list[Ref]]:
    """Returns the triage's rows that the filter and the search leave, and the workloads that it finds."""
    terms = terms_of(selection.search)

    def is_wanted(each: StuckGroup | Ref, *more: str) -> bool:
        texts = [f"{each.namespace}/{each.name}", each.namespace, each.name, each.kind, *more]
        return selection.namespace in ("", each.namespace) and all(term.is_among(texts) for term in terms)

    findings = survey.triage.findings if survey and survey.triage else []
    return (
        [each for each in findings if is_wanted(each, each.cause, each.next_step, each.code, *each.pods)],
        list(filter(is_wanted, survey.workloads)) if survey and (terms or selection.namespace) else [],
    )


def _explained(name: str, evidence: Evidence) -> NodeExplanation | None:
    """Returns None for a node that is newer than the survey."""
    try:
        return explain_node(evidence.start, name)
    except UserError:
        return None
    finally:
        evidence.start.cluster.end_run()
