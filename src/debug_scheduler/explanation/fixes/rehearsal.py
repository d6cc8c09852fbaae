"""Tries a plan: makes the pods again through admission, and has the engine place the replicas in turn."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import msgspec

from debug_scheduler.explanation.fixes.editing import (
    NotApplicable,
    Plan,
    as_new_revision,
    edited_objects,
    edits_pod,
    needs_new_pod,
    remade_pod,
)
from debug_scheduler.explanation.fixes.rehearsed_cluster import PlanResult, RehearsedCluster, supposing
from debug_scheduler.explanation.fixes.replicas import (
    from_template,
    is_outdated,
    later_replicas,
    ordinal_of,
    successor,
)
from debug_scheduler.explanation.fixes.rollout import Pace, is_paused, pace_of, resumption, surges
from debug_scheduler.explanation.probe import Admit, Probe
from debug_scheduler.framework.diagnosis import Case
from debug_scheduler.framework.objects import Manifest
from debug_scheduler.framework.proposals import NewNodes
from debug_scheduler.model.pod import Pod

MOST_REPLICAS = 200  # Only so many stuck ones are tried, and a larger Deployment's rollout is not played.
_MOST_ORDERS = 6  # A rollout with up to so many old pods is played with each of them going first.


class Rehearsal:
    def __init__(self, probe: Probe, case: Case, admit: Admit | None) -> None:
        self._probe, self._case, self.admit = probe, case, admit
        self.workload = workload = case.workload
        others = (
            [each for each in workload.pods if each["metadata"]["uid"] != probe.pod.uid] if workload else []
        )
        self._running = [each for each in others if each["spec"].get("nodeName")]
        waiting = [each for each in others if not each["spec"].get("nodeName")]
        self.stuck = [
            probe.manifest(),
            *(each for each in waiting if workload and workload.is_same_revision(each)),
        ]
        self._other_waiting = [each for each in waiting if workload and not workload.is_same_revision(each)]
        self.is_outdated = bool(workload and is_outdated(workload))
        self._plays_rollouts = self._can_play_rollouts()
        # If the rollout is still moving, it would pass with any change at all.
        self._plays_rollouts = self._plays_rollouts and not self.run(()).helps

    def _can_play_rollouts(self) -> bool:
        pod, workload = self._probe.pod, self.workload
        if workload is None or workload.kind not in ("Deployment", "DaemonSet"):
            return False
        has_own_claims = any(volume.ephemeral for volume in pod.volumes) or any(
            claim.from_template for claim in pod.spec.device_claims
        )
        return not has_own_claims and workload.manifest["spec"].get("replicas", 1) <= MOST_REPLICAS

    def waits_for_old_pods(self) -> bool:
        """Whether its rollout has stalled, and only its own predecessors keep the pod out."""
        if self.is_outdated or not (self.workload and self.workload.predecessors and self.run(()).old_left):
            return False
        with self._probe.cluster.supposing(absent=self.workload.predecessors):
            return bool(self._probe.attempt(self._probe.pod, preempt=False).node)

    def with_resumption(self, plan: Plan) -> Plan:
        """A paused Deployment acts on no change to its template or its strategy."""
        if not (self.workload and is_paused(self.workload.manifest)):
            return plan
        try:
            edited = self._edited_workload(edited_objects(plan, self.workload)[1])
        except NotApplicable:
            return plan
        before = self.workload.manifest["spec"]
        is_ignored = any(edited["spec"].get(key) != before.get(key) for key in ("template", "strategy"))
        return (*plan, resumption(self.workload)) if is_ignored and is_paused(edited) else plan

    def cautions(self, plan: Plan) -> Iterator[str]:
        """What the plan does to the workload's other pods, and what a rehearsal does not show."""
        if not (workload := self.workload):
            return
        if workload.kind == "Job" and needs_new_pod(plan):
            yield "The Job starts over: its running pods are ended, and its finished work is done again."
        if workload.kind == "CronJob" and needs_new_pod(plan):
            yield "This run is lost, and the pod is made at the next."
        is_played = workload.kind == "Deployment" and self._plays_rollouts
        if (
            workload.kind in ("Deployment", "DaemonSet")
            and edits_pod(plan)
            and self._running
            and not is_played
        ):
            yield "Its running pods are replaced too, which was not tried."
        if workload.manifest["spec"].get("volumeClaimTemplates") and self._later_count(workload.manifest) > 0:
            yield "The replicas that it has yet to make were tried without their volumes."

    @contextmanager
    def applied(self, plan: Plan) -> Iterator[Pod]:
        """The cluster under a plan, and the pod as it would be. May raise NotApplicable."""
        _, results = edited_objects(plan, self.workload)
        with supposing(self._probe, results), self._probe.cluster.supposing(unnominated=self._probe.pod.uid):
            yield self._probe.decode(self._remade(plan, self.stuck[0]))

    def run(self, plan: Plan, models: Sequence[NewNodes] = ()) -> PlanResult:
        """With `models`, a node is added whenever a replica needs one."""
        try:
            _, results = edited_objects(plan, self.workload)
            edited = self._edited_workload(results)
            with supposing(self._probe, results):
                if self._rolls_out(plan, edited):
                    return self._worst_rollout(plan, models, pace_of(edited))
                with self._rehearsed(models) as cluster:
                    self._place_stuck(cluster, plan, edited)
                    return cluster.result
        except NotApplicable:
            return PlanResult(wanted=1)

    def _edited_workload(self, results: Sequence[Manifest]) -> Manifest:
        """Empty for a bare pod."""
        if self.workload is None:
            return {}
        own = self.workload.manifest

        def is_own(other: Manifest) -> bool:
            keys = "namespace", "name"
            same_name = all(other["metadata"].get(key) == own["metadata"].get(key) for key in keys)
            return same_name and other["kind"] == own["kind"]

        return next(filter(is_own, results), own)

    def _rolls_out(self, plan: Plan, edited: Manifest) -> bool:
        if not self._plays_rollouts or edited["kind"] != "Deployment" or is_paused(edited):
            return False
        return edits_pod(plan) or not self.is_outdated

    @contextmanager
    def _rehearsed(self, models: Sequence[NewNodes]) -> Iterator[RehearsedCluster]:
        with ExitStack() as stack:
            yield RehearsedCluster(
                self._probe, self._case, stack, models, self.admit.quota() if self.admit else None
            )

    def _later_count(self, stateful_set: Manifest) -> int:
        missing: int = stateful_set["spec"].get("replicas", 1) - len(
            self.workload.pods if self.workload else ()
        )
        return min(missing, MOST_REPLICAS)

    def _place_stuck(self, cluster: RehearsedCluster, plan: Plan, edited: Manifest) -> None:
        stuck, result, workload = self.stuck[:MOST_REPLICAS], cluster.result, self.workload
        kind, is_anew = edited.get("kind"), needs_new_pod(plan)
        if workload and edited["spec"].get("replicas") != workload.manifest["spec"].get("replicas"):
            stuck = stuck[: max(edited["spec"]["replicas"] - len(self._running), 0)]
        if workload and kind == "DaemonSet" and surges(workload.manifest):
            result.old_left = len(workload.predecessors)
            if not surges(edited):
                cluster.remove(self._predecessors)
                result.old_left = 0
        if kind == "Deployment" and is_paused(edited) and not self.is_outdated:
            result.old_left = len(self._predecessors)
        # Each step is the pods that go, and the pod that is to be placed.
        steps: list[tuple[list[Manifest], Manifest]] = [([each], self._remade(plan, each)) for each in stuck]
        if steps and kind in ("Job", "CronJob") and is_anew:
            cluster.remove(self._running)
            steps += [([], successor(steps[0][1], each)) for each in self._running[:MOST_REPLICAS]]
        if steps and workload and kind == "StatefulSet":
            steps += self._further_steps(plan, edited, stuck, steps[0][1])
        result.wanted = len(steps)
        for number, (going, made) in enumerate(steps):
            if is_anew or number >= len(stuck):
                cluster.remove(going)
                if not cluster.create(made):
                    break
            pod = self._probe.decode(made)
            is_placed = cluster.place(pod) or cluster.place_on_new_node(pod)
            if not is_placed and (not result.placed or number >= len(stuck)):
                break  # The first is the pod that was asked about, and those after the stuck ones go in turn.

    def _further_steps(
        self, plan: Plan, stateful_set: Manifest, stuck: Sequence[Manifest], model: Manifest
    ) -> Iterator[tuple[list[Manifest], Manifest]]:
        """A StatefulSet next makes its missing replicas, and then replaces those of an old template."""
        strategy = stateful_set["spec"].get("updateStrategy", {})
        partition = strategy.get("rollingUpdate", {}).get("partition", 0)
        if (
            (edits_pod(plan) or self.is_outdated)
            and needs_new_pod(plan)
            and min(map(ordinal_of, stuck)) < partition
        ):
            raise NotApplicable  # It would be made from the old template again.
        yield from (
            ([], each) for each in later_replicas(stateful_set, model, self._later_count(stateful_set))
        )
        if strategy.get("type") != "OnDelete":
            old = self._running if edits_pod(plan) else self._predecessors
            if self.is_outdated and not edits_pod(plan):
                old = [each for each in self._running if each not in old] if needs_new_pod(plan) else []
            for each in sorted(old, key=ordinal_of, reverse=True)[:MOST_REPLICAS]:
                if ordinal_of(each) >= partition:
                    yield [each], successor(model, each)

    @property
    def _predecessors(self) -> list[Manifest]:
        uids = self.workload.predecessors if self.workload else set()
        return [each for each in self._running if each["metadata"]["uid"] in uids]

    def _worst_rollout(self, plan: Plan, models: Sequence[NewNodes], pace: Pace) -> PlanResult:
        """Which old pod the controller takes down first is chance, so several orders are played."""
        old = self._running if edits_pod(plan) else self._predecessors
        orders = [old]
        if old[1:] and (plan or models):
            is_small = len(old) <= _MOST_ORDERS
            orders += [old[n:] + old[:n] for n in range(1, len(old))] if is_small else [old[::-1]]
        results = []
        for order in orders:
            with self._rehearsed(models) as cluster:
                self._roll_out(cluster, plan, pace, list(order))
            results.append(cluster.result)
            if not results[0].is_complete:
                return results[0]
        worst = min(results, key=lambda each: (each.placed, -each.added.total()))
        return replace(worst, depends_on_order=not worst.is_complete)

    def _roll_out(self, cluster: RehearsedCluster, plan: Plan, pace: Pace, old: list[Manifest]) -> None:
        """As the Deployment controller does, taking every placed pod to become ready."""
        kept, result, is_edited = len(self._running) - len(old), cluster.result, edits_pod(plan)
        result.wanted = (
            max(pace.replicas - kept, 0) if old or is_edited else min(pace.replicas - kept, len(self.stuck))
        )
        made = self._remade(plan, self.stuck[0])
        made = as_new_revision(made) if is_edited else made
        model = self._probe.decode(made)
        old_waiting = [*self._other_waiting, *(self.stuck if is_edited else ())]
        created = 0 if needs_new_pod(plan) else len(self.stuck)
        if needs_new_pod(plan) and not is_edited:
            cluster.remove(self.stuck)
        while result.placed < result.wanted:
            pod = (
                msgspec.structs.replace(model, uid=f"{model.uid}-{result.placed}") if result.placed else model
            )
            available, least = kept + result.placed + len(old), pace.replicas - pace.unavailable
            while old_waiting and available + len(old_waiting) > least:
                cluster.remove([old_waiting.pop()])
            if created <= result.placed and available < pace.replicas + pace.surge and cluster.create(made):
                created += 1
            exists = created > result.placed and available < pace.replicas + pace.surge
            if exists and cluster.place(pod):
                continue
            if old and available > least:
                cluster.remove([old.pop()])
            elif not (exists and cluster.place_on_new_node(pod)):
                result.old_left = len(old) + len(old_waiting)
                break

    def _remade(self, plan: Plan, manifest: Manifest) -> Manifest:
        if not needs_new_pod(plan):
            return manifest
        if self.workload and self.is_outdated and (edits_pod(plan) or self.workload.kind != "Deployment"):
            manifest = from_template(self.workload, manifest)
        made: Manifest | None = remade_pod(plan, manifest)
        if made and self.admit:
            made = self.admit(made, edited_objects(plan, None)[1])
        if made is None:
            raise NotApplicable
        return made
