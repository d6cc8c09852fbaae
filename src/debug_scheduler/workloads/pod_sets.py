"""Workloads of operators that keep several sets of pods, each with a template of its own."""

from typing import Self

from debug_scheduler.framework.objects import Manifest
from debug_scheduler.objects.queues import QUEUE_LABEL
from debug_scheduler.objects.states import is_active
from debug_scheduler.objects.store import changed, clone
from debug_scheduler.objects.templates import compare_templates
from debug_scheduler.objects.views import View
from debug_scheduler.workloads.controller import Change, Controller, Simulator, TrackedPod
from debug_scheduler.workloads.progress import Progress
from debug_scheduler.workloads.replicas import Replicas
from debug_scheduler.workloads.workload import PodSet, Workload


class PodSets(Workload):
    """A subclass gives `pod_sets`, each with the labels that its operator puts on that set's pods."""

    HAS_SCALE = REPLACES_AT_ONCE = IS_EDITABLE = False

    @property
    def template(self) -> Manifest:
        return self.pod_sets[0].template if self.pod_sets else {}

    @property
    def wanted(self) -> int:
        return 0 if self.is_held else sum(each.size for each in self.pod_sets)

    @property
    def replaced_at_once(self) -> int:
        """How many old pods it takes down together when a template changes. With 0 it keeps them."""
        return 0

    def set_of(self, labels: dict[str, str]) -> str:
        """Returns the name of the set that a pod belongs to."""
        raise NotImplementedError

    def fill_in(self) -> None:
        pass

    def fixed_fields(self) -> dict[str, object]:
        return {}

    def wants_other_pods(self, before: Self) -> bool:
        sizes = ([(each.name, each.size) for each in one.pod_sets] for one in (self, before))
        return next(sizes) != next(sizes) or self.wanted != before.wanted or bool(self.changed_sets(before))

    def changed_sets(self, before: "PodSets") -> set[str]:
        old = {each.name: _holder(before, each) for each in before.pod_sets}
        found = (each for each in self.pod_sets if each.name in old)
        return {
            each.name
            for each in found
            if compare_templates(old[each.name], _holder(self, each)) == "different"
        }

    def controller(self, simulator: Simulator, change: Change) -> Controller:
        return PodSetsController(simulator, self, change)

    @property
    def reported_pods(self) -> int | None:
        return None

    def assess(self, progress: Progress) -> None:
        progress.desired = self.wanted
        if self.is_held:
            progress.suspended()
        elif children := progress.seen.ownership.children(self):
            for each in children:
                # An owner that Kueue has admitted may suspend its own children, to start them in order.
                is_held = each.is_held and QUEUE_LABEL not in self.labels
                if is_held and (cause := progress.seen.queue_cause(each)):
                    progress.report(cause, sum(part.size for part in each.pod_sets))
                    continue
                progress.lacks(each, each.wanted, sum(map(is_active, progress.seen.ownership.pods(each))))
        elif not progress.pods:
            progress.lacks(self, self.wanted, 0)


def labelled(template: Manifest, labels: dict[str, str]) -> Manifest:
    return changed(template, metadata={"labels": template.get("metadata", {}).get("labels", {}) | labels})


def _holder(workload: Workload, pod_set: PodSet) -> Manifest:
    return workload.manifest | {"spec": {"template": pod_set.template}}


class _Maker(Workload):
    """Makes one set's pods, which the operator's object owns."""

    __slots__ = ("_name", "_template")

    def __init__(self, owner: Workload, pod_set: PodSet) -> None:
        super().__init__(owner.manifest)
        self._name, self._template = f"{owner.name}-{pod_set.name}", pod_set.template

    @property
    def name(self) -> str:
        return self._name

    @property
    def template(self) -> Manifest:
        return clone(self._template)


class PodSetsController(Controller):
    def __init__(self, simulator: Simulator, workload: PodSets, change: Change) -> None:
        super().__init__(simulator, workload.ref, change)
        self._workload = workload
        before = change.before if isinstance(change.before, PodSets) else None
        self._changed = workload.changed_sets(before) if before else set()
        self._sets: list[Replicas] = []

    def begin(self) -> None:
        """Unless the files change it, it only replaces what it loses: some of its pods may have finished."""
        for each in self._workload.pod_sets:
            pods = [pod for pod in self.pods if self._workload.set_of(pod.labels) == each.name]
            has_all = self.change.wants_other_pods or not self.pods
            wanted = each.size if has_all else sum(not pod.is_terminating for pod in pods)
            self._sets.append(
                Replicas(self, _Maker(self._workload, each), wanted * bool(self._workload.wanted), pods)
            )

    def sync(self) -> bool:
        if any(each.sync(waits_for_terminating=True) for each in self._sets):
            return True
        old = self._old()
        if self.missing() or not all(pod.is_ready or pod in old for pod in self.pods):
            return False
        for pod in old[: self._workload.replaced_at_once]:
            self.simulator.terminate(pod)
        return bool(old)

    def _old(self) -> list[TrackedPod]:
        return (
            [pod for pod in self.active() if not self.is_current(pod.manifest)]
            if self._workload.replaced_at_once
            else []
        )

    def is_current(self, pod: Manifest) -> bool:
        is_made = (
            any(each.is_made and each.uid == View(pod).uid for each in self.pods) if self._changed else True
        )
        return is_made or self._workload.set_of(View(pod).labels) not in self._changed

    def add_replica(self) -> None:
        self._sets[-1].add()

    def missing(self) -> int:
        return sum(max(0, each.wanted - len(each.active())) for each in self._sets)

    def outdated(self) -> int:
        return len(self._old())

    @property
    def scale(self) -> int:
        return self._workload.wanted

    @property
    def held_back(self) -> str:
        is_untried = self._changed and not any(pod.is_made for pod in self.pods)
        return f"a {self.ref.kind} does not replace its pods" if is_untried else ""
