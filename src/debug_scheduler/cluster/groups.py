"""How each group of pods stands: how many members it needs, and how many it has."""

from collections import Counter
from collections.abc import Mapping

from debug_scheduler.model.groups import GroupKey, GroupRecord
from debug_scheduler.model.kinds import Kind
from debug_scheduler.model.pod import Pod
from debug_scheduler.model.records import Key

_FIELDS = ("spec.schedulingGroup", "spec.workloadRef")


class Groups:
    def __init__(self, records: Mapping[Kind, Mapping[Key, GroupRecord]]) -> None:
        self._records = records
        self.watched: set[Kind] = (
            set()
        )  # Kinds of which the cluster holds every object, even if that is none.
        self.placed: dict[GroupKey, dict[str, Pod]] = {}  # By UID, without those that are terminating.
        self._succeeded: dict[str, tuple[GroupKey, str]] = {}  # By UID, with the UID of its controller.
        self._successes: Counter[tuple[GroupKey, str]] = Counter()

    def pod_changed(self, pod: Pod, sign: int) -> None:
        assert pod.group is not None
        members = self.placed.setdefault(pod.group, {})
        if sign > 0 and not pod.terminating:
            members[pod.uid] = pod
        else:
            members.pop(pod.uid, None)
        if not members:
            del self.placed[pod.group]

    def pod_succeeded(self, pod: Pod) -> None:
        if pod.group and pod.uid not in self._succeeded:
            self._succeeded[pod.uid] = _run_of(pod)
            self._successes[_run_of(pod)] += 1

    def pod_deleted(self, uid: str) -> None:
        if run := self._succeeded.pop(uid, None):
            self._successes[run] -= 1
            if not self._successes[run]:
                del self._successes[run]

    def minimum(self, key: GroupKey) -> int | None:
        """Returns None if the group's object is missing, and 0 if its kind is not known here at all."""
        records = self._records[key.kind]
        if record := records.get((key.namespace, key.name)):
            return record.minimum(key)
        return None if records or key.kind in self.watched else 0

    def served(self, pod: Pod) -> int:
        """Counts the members that have a node. Those of its own Job that have succeeded count too."""
        assert pod.group is not None
        return len(self.placed.get(pod.group, ())) + self._successes[_run_of(pod)]

    def holds_back(self, pod: Pod) -> bool:
        """Whether the pod may get a node only together with others."""
        if pod.group is None:
            return False
        minimum = self.minimum(pod.group)
        return minimum is None or self.served(pod) + 1 < minimum

    def unmodelled(self, pod: Pod) -> tuple[str, ...]:
        """Returns the pod's fields that are ignored. Its group's field is one unless that kind is known."""
        if pod.group is None or not (self._records[pod.group.kind] or pod.group.kind in self.watched):
            return pod.spec.unmodelled
        return tuple(each for each in pod.spec.unmodelled if each not in _FIELDS)

    def is_unfinished(self, pod: Pod) -> bool:
        """Whether some members hold room, which is of no use until the others have nodes too."""
        return pod.group in self.placed and self.served(pod) < (self.minimum(pod.group) or 0)


def _run_of(pod: Pod) -> tuple[GroupKey, str]:
    assert pod.group is not None
    return pod.group, pod.controller.uid if pod.controller else ""
