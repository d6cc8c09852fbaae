"""Extenders: services that filter, score, trim preemption and bind over HTTP. Every call here blocks."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from typing import TypeVar

import msgspec
import numpy as np

from debug_scheduler.cluster.arrays import Ints, Rows
from debug_scheduler.config.catalog import Point
from debug_scheduler.config.schema import Extender
from debug_scheduler.documents.secrets import public_message
from debug_scheduler.extenders import wire
from debug_scheduler.extenders.transport import CallFailed, Transport
from debug_scheduler.framework.cycle import Cycle, ExtenderError
from debug_scheduler.framework.trace import Candidate
from debug_scheduler.framework.verdicts import Rejection, Screening, Verdicts, unresolvable, unschedulable
from debug_scheduler.model.manifest_parts import resources_in
from debug_scheduler.model.pod import Pod
from debug_scheduler.model.text import clip

T = TypeVar("T")

_REASON = "Extender"
_SCALE = 10  # Extenders score from 0 to 10, and plugins to 100.
_LARGEST_SCORE = 2**40  # Scores are not checked upstream; this only keeps totals clear of overflow.
_LONGEST_ERROR = 400
_POINTS = {"filter": Point.FILTER, "preempt": Point.POST_FILTER, "bind": Point.BIND}


class _Extender:
    def __init__(self, config: Extender, name: str, where: str) -> None:
        self.config, self.name = config, name
        self._managed = {resource.name for resource in config.managed_resources}
        self._transport = Transport(config, where)

    def handles(self, pod: Pod) -> bool:
        if not self._managed:
            return True
        spec = resources_in(pod.manifest)
        named = (each.resources for each in (*spec.containers, *spec.init_containers) if each.resources)
        return any(not self._managed.isdisjoint((*each.requests, *each.limits)) for each in named)

    def send(self, verb: str, request: object) -> Future[bytes]:
        return self._transport.post(getattr(self.config, f"{verb}_verb"), msgspec.json.encode(request))

    def record(self, cycle: Cycle, verb: str, reply: object) -> None:
        cycle.trace.extender_results.setdefault(verb, {})[self.name] = reply

    @contextmanager
    def calling(self, cycle: Cycle, verb: str) -> Iterator[None]:
        """A failure ends the block and is recorded. It fails the attempt too, unless it may be ignored."""
        try:
            yield
        except CallFailed as failure:
            cause = clip(public_message(str(failure)), _LONGEST_ERROR)
            self.record(cycle, verb, wire.failure(verb, cause))
            if verb in _POINTS and not self.config.ignorable:
                raise ExtenderError(_POINTS[verb], self.name, cause) from None


class HttpExtenders:
    """Implements `framework.cycle.Extenders`. Raises `UserError` if a certificate cannot be used."""

    def __init__(self, configs: Sequence[Extender]) -> None:
        seen: Counter[str] = Counter()
        extenders = []
        for index, config in enumerate(configs):
            seen[url := public_message(config.public_url)] += 1
            name = url if seen[url] == 1 else f"{url} #{seen[url]}"
            extenders.append(_Extender(config, name, f"extenders[{index}]"))
        self._extenders = sorted(extenders, key=lambda extender: extender.config.ignorable)

    def concern(self, pod: Pod) -> bool:
        return any(extender.handles(pod) for extender in self._extenders)

    def binds(self, pod: Pod) -> bool:
        return bool(self._serving("bind", pod))

    def filter(self, cycle: Cycle, screening: Screening) -> None:
        for extender in self._serving("filter", cycle.pod):
            if screening.standing.any():
                with extender.calling(cycle, "filter"):
                    screening.add(extender.name, _filter(extender, cycle, screening))

    def prioritize(self, cycle: Cycle, rows: Rows) -> Mapping[str, Ints]:
        nodes = [cycle.cluster.nodes.nodes[row] for row in rows.tolist()]
        calls = {
            each: each.send(
                "prioritize", wire.nodes_request(cycle.pod, nodes, by_name=each.config.node_cache_capable)
            )
            for each in self._serving("prioritize", cycle.pod)
        }
        added = {}
        for extender, call in calls.items():
            with extender.calling(cycle, "prioritize"):
                reply, by_host = _read(call, wire.read_prioritize), Counter[str]()
                for entry in reply:
                    entry.score *= extender.config.weight * _SCALE
                    by_host[entry.host] += entry.score
                extender.record(cycle, "prioritize", reply)
                scores = [max(-_LARGEST_SCORE, min(by_host[node.name], _LARGEST_SCORE)) for node in nodes]
                added[extender.name] = np.array(scores, np.int64)
        return added

    def preempt(self, cycle: Cycle, candidates: Sequence[Candidate]) -> Sequence[Candidate]:
        for extender in self._serving("preempt", cycle.pod):
            if candidates:
                with extender.calling(cycle, "preempt"):
                    candidates = _preempt(extender, cycle, candidates)
        return candidates

    def bind(self, cycle: Cycle, node: str) -> bool:
        for extender in self._serving("bind", cycle.pod):
            with extender.calling(cycle, "bind"):
                reply = _read(extender.send("bind", wire.bind_request(cycle.pod, node)), wire.read_bind)
                if reply.error:
                    raise CallFailed(reply.error)
                extender.record(cycle, "bind", reply)
                return True
        return False

    def _serving(self, verb: str, pod: Pod) -> list[_Extender]:
        return [
            each for each in self._extenders if getattr(each.config, f"{verb}_verb") and each.handles(pod)
        ]


def _read(call: Future[bytes], read: Callable[[bytes], T]) -> T:
    try:
        return read(call.result().decode(errors="replace").encode())  # Go, too, lets bad UTF-8 by.
    except (msgspec.DecodeError, RecursionError) as error:
        raise CallFailed(f"the reply cannot be read: {error}") from None


def _filter(extender: _Extender, cycle: Cycle, screening: Screening) -> Verdicts:
    nodes, by_name = cycle.cluster.nodes.nodes, extender.config.node_cache_capable
    offered = [nodes[row] for row in np.flatnonzero(screening.standing).tolist()]
    call = extender.send("filter", wire.nodes_request(cycle.pod, offered, by_name=by_name))
    reply = _read(call, wire.read_filter)
    if reply.error:
        raise CallFailed(reply.error)
    if by_name and reply.node_names is not None:
        passed = set(reply.node_names)
    else:
        passed = set(reply.nodes.names if reply.nodes else ())
        cycle.bare_nodes = True
    if strangers := passed.difference(node.name for node in offered):
        raise CallFailed(f'it passed the node "{min(strangers)}", which it was not offered')
    extender.record(cycle, "filter", reply)
    failed, hopeless = reply.failed_nodes or {}, reply.failed_and_unresolvable_nodes or {}

    def judge(row: int) -> Rejection | None:
        if (name := nodes[row].name) in passed:
            return None
        if name in failed and name not in hopeless:
            return unschedulable(_REASON, failed[name])
        return unresolvable(_REASON, hopeless.get(name, ""))

    return Verdicts.one_by_one(screening.standing, judge)


def _preempt(extender: _Extender, cycle: Cycle, candidates: Sequence[Candidate]) -> list[Candidate]:
    request = wire.preempt_request(cycle.pod, candidates, by_uid=extender.config.node_cache_capable)
    reply, nodes = _read(extender.send("preempt", request), wire.read_preempt), cycle.cluster.nodes
    protected = {victim for candidate in candidates for victim in candidate.violating}
    kept = []
    for node, chosen in (reply.node_name_to_meta_victims or {}).items():
        if node not in nodes.row_of:
            raise CallFailed(f'it chose the node "{node}", which does not exist')
        there, uids = nodes.pods[nodes.row_of[node]], dict.fromkeys(pod.uid for pod in chosen.pods or ())
        if strangers := uids.keys() - there.keys():
            raise CallFailed(f'it chose a victim (UID {min(strangers)}) that is not on the node "{node}"')
        if victims := tuple(there[uid] for uid in uids):
            violating = tuple(victim for victim in victims if victim in protected)
            kept.append(Candidate(node, victims, violating, chosen.violations))
        elif not extender.config.ignorable:
            raise CallFailed(f'expected at least one victim pod on node "{node}"')
    extender.record(cycle, "preempt", reply)
    return kept
