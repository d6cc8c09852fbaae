"""Recent preemptions, as they were decided. Later the victims are gone, and their budgets recounted."""

from collections import OrderedDict
from typing import NamedTuple

from debug_scheduler.cluster.state import Cluster
from debug_scheduler.explanation.preemption import eviction_of
from debug_scheduler.framework.decision import Decision
from debug_scheduler.model.pod import Pod
from debug_scheduler.reports.explanation import Preemption

_MOST = 1000


class Preempted(NamedTuple):
    preemptor: str
    priority: int
    preemption: Preemption
    uids: frozenset[str]  # The preemptor's and the victims'.


class Preemptions:
    def __init__(self) -> None:
        self._by_name: OrderedDict[str, list[Preempted]] = OrderedDict()
        self._heirs: dict[str, str] = {}  # The UID of the latest pod that has had each of those names.

    def note_pod(self, pod: Pod) -> None:
        if str(pod) in self._by_name:
            self._heirs[str(pod)] = pod.uid

    def keep(self, decision: Decision, cluster: Cluster) -> None:
        pod, trace = decision.pod, decision.trace
        preemption = None if trace.shadowed else eviction_of(trace, pod, cluster, "record")
        if preemption is None:
            return
        uids = frozenset(each.uid for each in (pod, *decision.victims))
        kept = Preempted(str(pod), pod.priority, preemption, uids)
        for name in map(str, (pod, *decision.victims)):
            self._heirs.pop(name, None)
            earlier = self._by_name.pop(name, [])
            self._by_name[name] = (
                earlier if any(each.uids == uids for each in earlier) else [*earlier[-4:], kept]
            )
        while len(self._by_name) > _MOST:
            self._heirs.pop(self._by_name.popitem(last=False)[0], None)

    def of(self, pod: Pod) -> list[Preempted]:
        """Returns those that it took part in, oldest first, and any that took an earlier pod of its name."""
        name = str(pod)
        return [
            each for each in self._by_name.get(name, ()) if pod.uid in each.uids or each.preemptor != name
        ]

    def knows(self, name: str) -> bool:
        return name in self._by_name

    def that_took(self, name: str) -> Preempted | None:
        """For a pod that is gone, as NAMESPACE/NAME. Returns None if another pod had the name after it."""
        taken = next((each for each in reversed(self._by_name.get(name, ())) if each.preemptor != name), None)
        return taken if taken and (name not in self._heirs or self._heirs[name] in taken.uids) else None
