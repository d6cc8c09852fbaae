"""A member of a group is explained together with the rest: how many are needed, exist and fit."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec

from debug_scheduler.engine.gangs import GroupTrial
from debug_scheduler.explanation.probe import Probe
from debug_scheduler.explanation.status.shapes import quoted
from debug_scheduler.model import kinds
from debug_scheduler.model.pod import Pod
from debug_scheduler.model.quantity import from_nanos, nanos
from debug_scheduler.model.text import nearest
from debug_scheduler.model.words import amount, counted, listed
from debug_scheduler.objects.findings import Finding
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.views import View
from debug_scheduler.reports.explanation import PodGroupInfo
from debug_scheduler.simulator.start import Start
from debug_scheduler.simulator.supply.offers import size_text

_MOST_TRIED = 2_000


@dataclass
class Standing:
    """What one attempt of the whole group came to. Nothing of it is left in the engine."""

    trial: GroupTrial
    fitted: list[Pod]  # On their nodes.
    gated: int
    held: str  # What the members that have nodes request.
    evicts: list[str]  # The pods whose eviction would make room for all that are needed.

    @property
    def stopper(self) -> Pod | None:
        return self.trial.failures[0].pod if self.trial.failures and not self.trial.is_enough else None

    @property
    def existing(self) -> int:
        return self.trial.served + len(self.trial.members) + self.gated

    @property
    def text(self) -> str:
        trial = self.trial
        fitting = trial.served + len(self.fitted)
        needs = f"its {trial.members[0].group} needs {counted(trial.minimum or 0, 'pod')} at once"
        return f"{needs}; {self.existing:,} exist, and {fitting:,} {'fits' if fitting == 1 else 'fit'}"

    @property
    def holding(self) -> list[str]:
        placed = self.trial.served
        return [f"Meanwhile it holds {self.held}, with {counted(placed, 'placed pod')}."] * bool(
            placed and self.held
        )

    def info(self) -> PodGroupInfo:
        trial, key = self.trial, self.trial.members[0].group
        assert key is not None
        return PodGroupInfo(
            kind=key.kind.name,
            name=key.name,
            needed=trial.minimum,
            existing=self.existing,
            placed=trial.served,
            fitting=trial.served + len(self.fitted),
        )


def standing_of(probe: Probe, start: Start) -> Standing | None:
    """Returns None unless the pod can get a node only together with others."""
    pod, cluster = probe.pod, probe.cluster
    if pod.group is None or not (probe.profile.places_groups and cluster.groups.holds_back(pod)):
        return None
    queued = (each.pod for each in probe.scheduler.queue.groups.get(pod.group, {}).values())
    known = {each.uid: each for each in (*queued, *start.cluster.waiting_members.get(pod.group, ()), pod)}
    waiting = [each for each in known.values() if each.uid not in cluster.pods]
    members = [each for each in waiting if not each.spec.gates][:_MOST_TRIED]
    held: Counter[str] = Counter()
    for each in cluster.groups.placed.get(pod.group, {}).values():
        held.update(each.demand.requests)
    with cluster.supposing():
        trial = probe.scheduler.try_group(members, probe.attempt, probe.profile.only_choosing())
        fitted = [each.decision.pod.on(each.node) for each in trial.placements]
        trial.give_back()
        nominations = [] if trial.is_enough else trial.preempting(probe.attempt)
    victims = [str(victim) for each in nominations for victim in each.victims]
    evicts = victims or ["the pods that are leaving"] * bool(nominations)
    return Standing(trial, fitted, len(waiting) - len(members), size_text(held) if held else "", evicts)


def own_cause(standing: Standing, start: Start) -> Finding | None:
    """Returns what holds the group whatever room there is."""
    trial, key = standing.trial, standing.trial.members[0].group
    assert key is not None
    if trial.minimum is None:
        meant = nearest(key.name, [View(each).name for each in start.store.all_in(key.kind, key.namespace)])
        step = f"Create it{f', or put the pod in {meant}, which is probably what you meant' * bool(meant)}"
        return Finding("NoPodGroup", f"its {key} does not exist, and the scheduler waits for it", step)
    if (lacking := trial.lacking - len(trial.members)) > 0:
        needs = f"its {key} needs {counted(trial.minimum, 'pod')} at once"
        if standing.gated >= lacking:
            text = f"{needs}, and {standing.gated:,} of its {standing.existing:,} have a scheduling gate"
            return Finding("GroupIncomplete", text, "Explain one of those pods", standing.holding)
        step = (
            f"Create {counted(lacking, 'more pod')} in the group, "
            f"or lower its minimum to {standing.existing:,}"
        )
        return Finding(
            "GroupIncomplete", f"{needs}, and only {standing.existing:,} exist", step, standing.holding
        )
    group = start.store.get(key.kind, key.name, key.namespace)
    return volcano_cause(start, group) if group and key.kind is kinds.VOLCANO_GROUP else None


def volcano_cause(start: Start, manifest: Manifest) -> Finding | None:
    """A Volcano PodGroup is Pending until its queue lets it in."""
    group = View(manifest)
    if group.status.get("phase") != "Pending":
        return None
    name = group.spec.get("queue") or "default"
    events = start.cluster.events.about(manifest | {"kind": kinds.VOLCANO_GROUP.bare})
    details = [f"Volcano says: {quoted(each.get('message', ''))}" for each in events[-1:]]
    waits = f"Volcano has not let its PodGroup {group.name} into the queue {name}"
    if (found := start.store.get(kinds.VOLCANO_QUEUE, name)) is None:
        if start.store.all(kinds.VOLCANO_QUEUE):
            return Finding("NoQueue", f"{waits}, which does not exist", "Create that Queue", details)
        return Finding("Queued", waits, "Read the PodGroup's Events, and the status of that Queue", details)
    queue = View(found)
    if (state := queue.status.get("state", "Open")) != "Open":
        return Finding("QueueStopped", f"{waits}, which is {state}", "Open that Queue", details)
    for resource, quantity in queue.spec.get("capability", {}).items():
        most, asked, used = (
            from_nanos(resource, nanos(each))
            for each in (
                quantity,
                group.spec.get("minResources", {}).get(resource, 0),
                queue.status.get("allocated", {}).get(resource, 0),
            )
        )
        if asked and asked + used > most:
            text = (
                f"{waits}: it needs {amount(resource, asked)} {resource}, "
                f"and that queue has {amount(resource, most)}"
            )
            if asked > most:
                return Finding(
                    "ExceedsQuota",
                    f"{text} in all",
                    "Request less, or raise spec.capability in the Queue",
                    details,
                )
            text += (
                f", of which {amount(resource, used)} are held by "
                f"{listed(_running_in(start, name)) or 'others'}"
            )
            return Finding(
                "WaitsForQuota", text, "Wait for those to end, or raise spec.capability in the Queue", details
            )
    return Finding("Queued", waits, "Read the PodGroup's Events, and Volcano's log", details)


def _running_in(start: Start, queue: str) -> list[str]:
    groups = map(View, start.store.all(kinds.VOLCANO_GROUP))
    inside = (each for each in groups if each.status.get("phase") in ("Running", "Inqueue"))
    return [
        f"{each.namespace}/{each.name}" for each in inside if (each.spec.get("queue") or "default") == queue
    ]


def manifests_of(pods: Sequence[Pod]) -> list[Manifest]:
    return [{"apiVersion": "v1", "kind": "Pod"} | msgspec.json.decode(each.manifest) for each in pods]
