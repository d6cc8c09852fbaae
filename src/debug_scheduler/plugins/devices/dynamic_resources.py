"""Allocates devices to a pod's ResourceClaims, and keeps the pod on the nodes that reach them."""

from collections.abc import Hashable
from dataclasses import replace
from functools import partial

import numpy as np

from debug_scheduler.cluster.arrays import Ints, Rows
from debug_scheduler.cluster.served import could_be_served
from debug_scheduler.cluster.state import Change, Cluster
from debug_scheduler.config.catalog import FILTERING, PluginInfo, Point
from debug_scheduler.framework.cycle import Cycle, ExpectedError, Filter
from debug_scheduler.framework.diagnosis import Case, Diagnosis
from debug_scheduler.framework.effects import RemoteWork
from debug_scheduler.framework.plugin import Hint, Plugin, Remedy, Scorer, Scores, scaled
from debug_scheduler.framework.usage import DeviceUsage
from debug_scheduler.framework.verdicts import Rejection, Screening, Verdicts
from debug_scheduler.model import kinds
from debug_scheduler.model.device_claims import ResourceClaim
from debug_scheduler.model.devices import DeviceClass
from debug_scheduler.model.features import Features
from debug_scheduler.model.permission import Permission
from debug_scheduler.model.pod import Pod
from debug_scheduler.plugins.devices import reasons
from debug_scheduler.plugins.devices.allocation import allocation_of
from debug_scheduler.plugins.devices.arguments import ArgsWithBindingTimeout, DynamicResourcesArgs
from debug_scheduler.plugins.devices.binding import DEALLOCATED, ClaimWriter, DeviceReservation, status_patch
from debug_scheduler.plugins.devices.claims import claims_of, requests_of
from debug_scheduler.plugins.devices.diagnosis import DevicesDiagnosis
from debug_scheduler.plugins.devices.double_booking import given_twice
from debug_scheduler.plugins.devices.extended import served_to
from debug_scheduler.plugins.devices.extended_binding import ExtendedClaimWriter, removal
from debug_scheduler.plugins.devices.fitting import Fitting
from debug_scheduler.plugins.devices.hints import hint_for
from debug_scheduler.plugins.devices.inventory import Inventory
from debug_scheduler.plugins.devices.ledger import Ledger, Promise
from debug_scheduler.plugins.devices.pools import is_within_reach, pool_of
from debug_scheduler.plugins.devices.question import Broken, match
from debug_scheduler.plugins.devices.unmodelled import flag


class DynamicResources(Plugin):
    name = "DynamicResources"
    points = (Point.PRE_ENQUEUE, *FILTERING, Point.POST_FILTER, Point.RESERVE, Point.PRE_BIND)
    arguments: DynamicResourcesArgs
    rejections = reasons.EVERY
    normalizes = True
    needs = (kinds.DEVICE_CLASS, kinds.RESOURCE_SLICE, kinds.RESOURCE_CLAIM)
    watches = (*needs, kinds.DEVICE_TAINT_RULE, kinds.NODE, kinds.POD)
    previews = True

    def __init__(self, arguments: DynamicResourcesArgs, features: Features) -> None:
        super().__init__(arguments, features)
        self.permissions = _permissions(features)

    @classmethod
    def info(cls, features: Features) -> PluginInfo:
        info = super().info(features)
        if features.devices_are_scored:
            info = replace(info, points=info.points | {Point.SCORE}, weight=2)
        return replace(info, arguments=ArgsWithBindingTimeout) if features.device_binding_conditions else info

    @classmethod
    def is_on_in(cls, features: Features) -> bool:
        return features.device_claims

    @classmethod
    def concerns(cls, pod: Pod) -> bool:
        return bool(pod.spec.device_claims)

    def diagnose(self, case: Case) -> Diagnosis:
        return DevicesDiagnosis(case, partial(self._fitting_for, case.cycle))

    def _fitting_for(self, cycle: Cycle) -> Fitting | None:
        if cycle.kept(Fitting) is None:
            self.pre_filter(cycle)
        return cycle.kept(Fitting)

    def may_be_slow(self, pod: Pod) -> bool:
        return self.picks_for(pod)

    def picks_for(self, pod: Pod) -> bool:
        return self.concerns(pod) or bool(self._extended_resources(pod))

    def picked_twice(self, pod: Pod, cluster: Cluster) -> str:
        ledger = Ledger.of(cluster)
        named = (
            cluster.get(ResourceClaim, each.claim or "", pod.namespace) for each in pod.spec.device_claims
        )
        return given_twice(cluster, pod, [*filter(None, named), *ledger.made_for(pod.uid)], self.features)

    def hint(self, change: Change, cluster: Cluster) -> Hint | None:
        return hint_for(change, cluster, self.features)

    def hint_key(self, pod: Pod) -> Hashable:
        return pod.namespace, pod.spec.device_claims, self._extended_resources(pod)

    def _extended_resources(self, pod: Pod) -> tuple[str, ...]:
        is_on = self.features.extended_resources_from_devices
        return tuple(filter(could_be_served, pod.demand.requests)) if is_on else ()

    def preview(self, cycle: Cycle) -> Filter | None:
        """Selectors may be slow, so this rules out only the nodes that reach no devices at all."""
        if (fitting := self._fitting_for(cycle)) is None:
            return None
        lacks = fitting.lacks_any_device
        return lambda view, standing: Verdicts.one_by_one(
            standing, lambda position: reasons.CANNOT_ALLOCATE if lacks(view.node(position)) else None
        )

    def pre_enqueue(self, pod: Pod, cluster: Cluster) -> Rejection | None:
        has_claims = pod.spec.device_claims and self.features.device_claims
        claims = claims_of(pod, cluster, self.features) if has_claims else None
        return claims if isinstance(claims, Rejection) else None

    def pre_filter(self, cycle: Cycle) -> Filter | Rejection | None:
        pod, cluster, features = cycle.pod, cycle.cluster, self.features
        if not features.device_claims:
            return None
        served = served_to(pod, cluster)
        if served and not features.extended_resources_from_devices:
            flag(cycle, ["DeviceClass.spec.extendedResourceName"], features)
            served = {}
        if not pod.spec.device_claims and not served:
            return None
        claims = claims_of(pod, cluster, features)
        if isinstance(claims, Rejection):
            return claims
        ledger = Ledger.of(cluster)
        if served:
            cycle.keep(DeviceUsage({name: partial(self._count, cluster, c) for name, c in served.items()}))
            if pod.scheduled and pod.scheduled.status == "True" and (own := ledger.made_for(pod.uid)):
                claims, served = [*claims, *own], {}  # A placed pod is asked about: this is no leftover.
        flag(cycle, (path for claim in claims for path in claim.unmodelled), features)
        requests = requests_of([claim for claim in claims if ledger.allocation(claim) is None], cluster)
        if isinstance(requests, Rejection):
            return requests
        fitting = cycle.keep(Fitting(cycle, claims, requests, served, self.arguments, features))
        if classes := [*(o.device_class for options in requests for o in options), *served.values()]:
            flag(cycle, (path for each in classes for path in each.unmodelled), features)
            flag(cycle, fitting.inventory.ignored, features)
        return fitting.judge

    def _count(self, cluster: Cluster, device_class: DeviceClass, rows: Rows) -> tuple[Ints, Ints]:
        """The class's devices on each row: those in use, and all. A selector's failure counts as none."""
        inventory, taken = Inventory.of(cluster, self.features), Ledger.of(cluster).taken
        used, total = np.zeros(len(rows), np.int64), np.zeros(len(rows), np.int64)
        for position, row in enumerate(rows.tolist()):
            node = cluster.nodes.nodes[row]
            answers = [
                (match(device, device_class.spec.selectors), device.name in taken.get(pool_of(piece), ()))
                for piece in inventory.slices_on(node)
                for device in piece.spec.devices
                if is_within_reach(device, node)
            ]
            if not any(isinstance(matches, Broken) for matches, _ in answers):
                in_use = [is_taken for matches, is_taken in answers if matches]
                used[position], total[position] = sum(in_use), len(in_use)
        return used, total

    def post_filter(self, cycle: Cycle, screening: Screening) -> Remedy:
        """Frees one claim that ties the pod to nodes where it does not fit, if nobody else is using it."""
        if not self.features.device_claims:
            return Remedy()
        if self.name not in cycle.trace.statuses.get(Point.PRE_FILTER, {}):
            return Remedy(final=self.features.early_rejection_ends_post_filter)
        if fitting := cycle.kept(Fitting):
            for claim in fitting.unavailable.values():
                users = claim.consumers.union(fitting.ledger.users[claim.metadata.uid])
                if claim.status.allocation is not None and users <= {cycle.pod.uid}:
                    patch = status_patch(claim, DEALLOCATED)
                    return Remedy("deallocation of ResourceClaim completed", patches=(patch,))
            if fitting.leftovers:
                writes = removal(cycle.pod, fitting.leftovers[0])
                return Remedy("deletion of ResourceClaim completed", patches=writes)
        return Remedy()

    def pre_score(self, cycle: Cycle, rows: Rows) -> Scorer:
        def score() -> Scores:
            fitting, nodes = cycle.kept(Fitting), cycle.cluster.nodes.nodes
            if fitting is None or not fitting.has_preferences:
                return Scores(zeros := np.zeros(len(rows), np.int64), zeros)
            return scaled(np.array([fitting.preference(nodes[row]) for row in rows.tolist()], np.int64))

        return score

    def reserve(self, cycle: Cycle, node: str) -> Rejection | None:
        fitting, cluster, pod, features = cycle.kept(Fitting), cycle.cluster, cycle.pod, self.features
        if fitting is None:
            return None
        ledger, chosen = Ledger.of(cluster), cluster.nodes.nodes[cluster.nodes.row_of[node]]
        solution, pools = fitting.solve(chosen), fitting.inventory.pools_on(chosen)
        if isinstance(solution, Rejection):
            return solution
        writers = []
        for claim in fitting.claims:
            promise = ledger.promises.get(claim.metadata.uid)
            if any(claim is other for other in fitting.unallocated):
                promise = Promise.of(allocation_of(claim, solution, pools, node, features))
            allocation = promise.allocation if promise else claim.status.allocation
            if allocation is None:
                raise ExpectedError(f"claim {claim} got deallocated in the meantime")
            ledger.reserve(pod.uid, claim, promise)
            writers.append(ClaimWriter(cluster, pod, claim, allocation, promise, features))
        if extended := fitting.order_for(chosen).extended:
            promise = Promise.of(allocation_of(extended.claim, solution, pools, node, features))
            ledger.reserve(pod.uid, extended.claim, promise)
            writers.append(ExtendedClaimWriter(cluster, pod, extended, promise, features))
        patience = self.arguments.patience if features.device_binding_conditions else None
        cycle.keep(DeviceReservation(cluster, pod, node, writers, patience))
        fitting.forget_answers()
        return None

    def unreserve(self, cycle: Cycle, node: str) -> None:
        if cycle.kept(Fitting):
            Ledger.of(cycle.cluster).release(cycle.pod.uid)
        if reservation := cycle.kept(DeviceReservation):
            cycle.undoing += (write for writer in reservation.writers for write in writer.undoing())

    def pre_bind(self, cycle: Cycle, node: str) -> RemoteWork | None:
        reservation = cycle.kept(DeviceReservation)
        return reservation.carry_out if reservation and reservation.writers else None


def _permissions(features: Features) -> tuple[Permission, ...]:
    # The API server refuses every patch to a claim whose opaque parameters are not canonical JSON.
    writes = ["patch", "update"]
    verbs = {"resourceclaims": ["get", *writes], "resourceclaims/status": writes}
    if features.claim_binding_needs_permission:  # Its refusal is a 422, which would pass for a bad claim.
        verbs["resourceclaims/binding"] = writes
    if features.extended_resources_from_devices:
        verbs["resourceclaims"] += ["create", "delete"]
    return tuple(Permission(verb, name, "resource.k8s.io") for name, each in verbs.items() for verb in each)
