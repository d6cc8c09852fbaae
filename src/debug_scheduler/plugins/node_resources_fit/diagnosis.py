"""How much room is missing, who holds it, and how far the pod's request would have to fall."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from debug_scheduler.cluster.arrays import Mask
from debug_scheduler.cluster.nodes import POD_COUNT
from debug_scheduler.framework.diagnosis import (
    BY_NEED,
    Account,
    Confinement,
    Diagnosis,
    NodeFinding,
    ResourceGap,
)
from debug_scheduler.framework.proposals import (
    DRASTIC,
    MODERATE,
    SLIGHT,
    Proposal,
    keeps_too_little,
)
from debug_scheduler.framework.reasons import Reason
from debug_scheduler.framework.verdicts import unschedulable
from debug_scheduler.model.demand import request_of
from debug_scheduler.model.pod import Pod
from debug_scheduler.model.quantity import from_nanos, nanos
from debug_scheduler.model.well_known import how_to_provide
from debug_scheduler.model.words import amount, counted, listed
from debug_scheduler.plugins.node_resources_fit import occupants, supply
from debug_scheduler.plugins.node_resources_fit.requests import (
    containers_in,
    init_containers,
    lowered,
    must_equal_limit,
    origins,
    rename_resource,
    replace_amount,
    set_requests,
    slip_in,
    step_of,
)

TOO_MANY_PODS = unschedulable("TooManyPods", "Too many pods", "too many pods")
INSUFFICIENT = unschedulable("Insufficient:{}", "Insufficient {}", "not enough {}")
_HOLDERS_NAMED = 3


def _resource_of(reason: Reason) -> str:
    return str(reason.subjects[0]) if reason.subjects else POD_COUNT


def _requests_nothing(pod: Pod) -> bool:
    return not any(map(pod.demand.requests.get, ("cpu", "memory")))


class FitDiagnosis(Diagnosis):
    def _is_absent(self, resource: str) -> bool:
        """Whether it is a resource that a plugin must provide, and no node has it."""
        return "/" in resource and not self.nodes.allocatable(resource).any()

    def confinement(self, reason: Reason, failing: Mask, among: Mask) -> Confinement | None:
        if not must_equal_limit(resource := _resource_of(reason)):
            return None
        having = self.nodes.allocatable(resource) > 0
        if self._is_absent(resource):
            corrected = supply.corrected(self.case, resource)
            having = (
                self.nodes.allocatable(corrected) > 0
                if corrected
                else supply.likely_nodes(self.case, resource)
            )
        return Confinement(~having, f"its need for {resource}", BY_NEED)

    def account(self, reasons: Sequence[Reason], nodes: Mask, where: str) -> Account:
        resources = [_resource_of(reason) for reason in reasons]
        for resource in resources:
            if found := resource != POD_COUNT and self._beyond_every_node(resource, nodes, where):
                return found
        requests, advice = self.pod.demand.requests, ""
        if self.pod.is_daemon:
            advice = "give the DaemonSet a priority class that lets it preempt, or move a pod off that node"
        if resources == [POD_COUNT]:
            full = occupants.pod_limit(self.case, nodes, where)
            return Account(full.text, advice or full.advice)
        needs = [f"{amount(each, requests[each])} {each}" for each in resources if each != POD_COUNT]
        text = (
            f"there is no room for {listed(needs + ['one more pod'] * (POD_COUNT in resources))} on {where}"
        )
        if not (scarce := next((resource for resource in resources if "/" in resource), "")):
            return Account(text, advice)
        text, holders = (
            self._scattered(scarce, nodes, where) or text,
            occupants.holders_of(self.case, scarce, nodes),
        )
        if holders:
            is_many = len(holders) > _HOLDERS_NAMED
            shares = occupants.by_owner(self.case, holders) if is_many else []
            text += f"; {scarce} is held by {listed(shares or [self._share(pod, scarce) for pod in holders])}"
        if withheld := supply.unhealthy(self.case, scarce, nodes):
            text += f"; {withheld}"
        if len(holders) == len(resources) == 1 and not self._is_own(holders[0]):
            advice = advice or f"wait until {holders[0]} ends, stop that pod, or add a node with {scarce}"
        return Account(text, advice)

    def _is_own(self, other: Pod) -> bool:
        workload = self.case.workload
        return bool(workload and any(each["metadata"]["uid"] == other.uid for each in workload.pods))

    def _beyond_every_node(self, resource: str, nodes: Mask, where: str) -> Account | None:
        request, largest = (
            self.pod.demand.requests[resource],
            int(self.nodes.allocatable(resource)[nodes].max()),
        )
        if request <= largest:
            return None
        if self._is_absent(resource):
            if corrected := supply.corrected(self.case, resource):
                return Account(f"it asks for {resource}, but the nodes offer {corrected}")
            return self._missing(resource, nodes, f"no node offers {resource}")
        asks = f"it asks for {amount(resource, request)} {resource}"
        if slip := self._slip(resource):
            return Account(f"{asks}, more than any node has: you probably meant {slip[1]}")
        if not largest:
            return self._missing(resource, nodes, f"there is no {resource} on {where}")
        most = amount(resource, largest) + (" per node" if nodes.sum() > 1 else "")
        text = f"{asks}, but there is at most {most} on {where}, even when empty"
        if "/" in resource and (withheld := supply.unhealthy(self.case, resource, nodes)):
            return Account(f"{text}: {withheld}", "read the device plugin's log there for unhealthy devices")
        if keeps_too_little(largest, request):
            return Account(text, f"add a node with more {resource}, unless the request is a mistake")
        return Account(text, f"add a node with more {resource}, or ask for less")

    def _missing(self, resource: str, nodes: Mask, text: str) -> Account:
        if advice := how_to_provide(resource):
            return Account(text, advice)
        is_expected = self._is_absent(resource) or supply.likely_nodes(self.case, resource)[nodes].any()
        if "/" in resource and is_expected:
            return supply.why_missing(self.case, resource, nodes, text)
        return Account(text, f"give those nodes {resource}, or select others")

    def _slip(self, resource: str) -> tuple[str, str] | None:
        return slip_in(self.case.spec_of(self.pod), resource, int(self.nodes.allocatable(resource).max()))

    def _scattered(self, resource: str, nodes: Mask, where: str) -> str:
        request, free = self.pod.demand.requests[resource], np.maximum(self.case.free(resource)[nodes], 0)
        if not int(free.max()) < request <= (total := sum(free.tolist())):
            return ""
        in_all, most, needed = (amount(resource, each) for each in (total, int(free.max()), request))
        return f"{in_all} {resource} are free across {where}, but at most {most} on one; it needs {needed}"

    def at_node(self, reason: Reason, row: int) -> NodeFinding:
        resource = _resource_of(reason)
        allocatable, free = int(self.nodes.allocatable(resource)[row]), int(self.case.free(resource)[row])
        if resource == POD_COUNT:
            return NodeFinding([f"holds {counted(allocatable - free, 'pod')} of {allocatable}"])
        request, free = self.pod.demand.requests[resource], max(free, 0)
        gap = ResourceGap(resource, request, free, allocatable)
        needs, total = f"needs {amount(resource, request)} {resource}", amount(resource, allocatable)
        if allocatable < request:
            has = f"only {total} in all" if allocatable else "none"
            missing = (
                supply.absences(self.case, resource, self.nodes.nodes[row])
                if self._is_absent(resource)
                else []
            )
            return NodeFinding([f"{needs}, has {has}", *(absence.text for absence in missing)], gap=gap)
        holders = occupants.holders_of(self.case, resource, self.nodes.at([row]))
        largest = holders[:_HOLDERS_NAMED]
        details = [
            f"{needs}, has {amount(resource, free)} free of {total}: "
            f"short by {amount(resource, request - free)}",
            f"held by {listed([self._share(pod, resource) for pod in largest], len(holders))}",
            *(text for pod in largest if (text := self._init_peak(pod, resource))),
        ]
        return NodeFinding(details, holders, gap)

    def surprises(self, row: int) -> Iterator[str]:
        daemons = self.case.daemons.pods
        alike = [pod for pod in self.case.view.pods(row) if _requests_nothing(pod) and pod.uid not in daemons]
        if _requests_nothing(self.pod) and alike[1:]:
            yield (
                f"It requests no cpu or memory, like {len(alike):,} other pods on that node. "
                "The scheduler goes by requests, not by use, so such pods can pile up on one node. "
                "Give them requests."
            )

    def _share(self, pod: Pod, resource: str) -> str:
        return self.case.named(pod, amount(resource, pod.demand.requests[resource]))

    def _init_peak(self, pod: Pod, resource: str) -> str:
        """A finished init container still counts, which surprises those who look at what is running."""
        spec = self.case.spec_of(pod)
        inits, sidecars = init_containers(spec)
        if not inits or request_of(spec, resource):
            return ""
        running = sum(request_of(container, resource) for container in (*spec["containers"], *sidecars))
        largest = max(inits, key=lambda container: request_of(container, resource))
        if (peak := request_of(largest, resource)) <= running:
            return ""
        return (
            f"{pod} needs only {amount(resource, running)} {resource} to run, but its init container "
            f"{largest['name']} asks for {amount(resource, peak)}, which stays reserved"
        )

    def overall(self, reason: Reason, failing: Mask) -> Iterator[str]:
        if (resource := _resource_of(reason)) == POD_COUNT or not self.case.is_everywhere(failing):
            return
        if self._is_absent(resource) and (relatives := supply.relatives(self.case, resource)):
            yield f"The nodes offer {listed(relatives)}."
        if "/" in resource and self._scattered(resource, self.case.meant, ""):
            yield f"Packing the smaller users of {resource} onto fewer nodes would also make room."
        if text := self._init_peak(self.pod, resource):
            yield f"{text}."
        yield from origins(self.case, resource)

    def clears(self, reason: Reason, row: int) -> str:
        resource = _resource_of(reason)
        room = int(self.nodes.allocatable(resource)[row]) - self.case.daemons.held[row, resource]
        request = 1 if resource == POD_COUNT else self.pod.demand.requests[resource]
        return reason.clears if room >= request else ""

    def proposals(self, reason: Reason, row: int) -> Iterator[Proposal]:
        if (resource := _resource_of(reason)) == POD_COUNT:
            return
        if self._is_absent(resource):
            if corrected := supply.corrected(self.case, resource):
                yield Proposal(
                    f"correct {resource} to {corrected}",
                    SLIGHT,
                    partial(rename_resource, resource, corrected),
                )
            yield from supply.mendings(self.case, resource, self.nodes.nodes[row])
        elif slip := self._slip(resource):
            text = f"correct the {resource} request from {slip[0]} to {slip[1]}"
            yield Proposal(text, SLIGHT, partial(replace_amount, resource, *slip))
        else:
            yield from self._lowering(resource, row)

    def _lowering(self, resource: str, row: int) -> Iterator[Proposal]:
        request, step, spec = (
            self.pod.demand.requests[resource],
            step_of(resource),
            self.case.spec_of(self.pod),
        )
        overhead = from_nanos(resource, nanos((spec.get("overhead") or {}).get(resource, 0)))
        room = (int(self.case.free(resource)[row]) - overhead) // step * step
        if keeps_too_little(room, request):
            return
        own = [container["name"] for container in containers_in(self.case.written)]
        smaller = lowered(spec, resource, room, own)
        # An injected sidecar keeps its request, so the author's containers lose more than the pod does.
        before = {each["name"]: request_of(each, resource) for each in containers_in(spec)}
        if any(keeps_too_little(smaller[name], before[name]) for name in smaller.keys() & before.keys()):
            return
        what = f"{resource} request{' and limit' if must_equal_limit(resource) else ''}"
        yield Proposal(
            f"lower the {what} from {amount(resource, request)} to {amount(resource, room + overhead)}",
            SLIGHT if room * 4 >= request * 3 else MODERATE if room * 3 >= request else DRASTIC,
            partial(set_requests, resource, smaller),
            gives_up=f"The pod is then guaranteed less {resource}.",
        )
