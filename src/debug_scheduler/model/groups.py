"""Groups of pods that are placed as one. Four APIs say who belongs to a group, and how many it needs."""

from typing import NamedTuple

from debug_scheduler.model import kinds
from debug_scheduler.model.kinds import Kind
from debug_scheduler.model.records import Part, Record

GROUP_LABEL = "scheduling.x-k8s.io/pod-group"
VOLCANO_ANNOTATION = "scheduling.k8s.io/group-name"


class GroupKey(NamedTuple):
    kind: Kind
    namespace: str
    name: str
    part: str = ""  # In 1.35 a Workload holds several groups, and a group may have replicas.
    replica: str = ""

    def __str__(self) -> str:
        return f"group {self.part} of Workload {self.name}" if self.part else f"PodGroup {self.name}"


class GroupRecord(Record, frozen=True):
    def minimum(self, key: GroupKey) -> int:
        """Returns how many members must have nodes at once."""
        raise NotImplementedError


class _Members(Part, frozen=True):
    min_member: int = 0


class CoschedulingGroup(GroupRecord, frozen=True):
    KIND = kinds.COSCHEDULING_GROUP
    spec: _Members = _Members()

    def minimum(self, key: GroupKey) -> int:
        return self.spec.min_member


class VolcanoGroup(CoschedulingGroup, frozen=True):
    KIND = kinds.VOLCANO_GROUP


class _Gang(Part, frozen=True):
    min_count: int = 0


class _Policy(Part, frozen=True):
    gang: _Gang = _Gang()


class _GroupSpec(Part, frozen=True):
    scheduling_policy: _Policy = _Policy()


class PodGroup(GroupRecord, frozen=True):
    KIND = kinds.POD_GROUP
    spec: _GroupSpec = _GroupSpec()

    def minimum(self, key: GroupKey) -> int:
        return self.spec.scheduling_policy.gang.min_count


class _Part(Part, frozen=True):
    name: str = ""
    policy: _Policy = _Policy()


class _WorkloadSpec(Part, frozen=True):
    pod_groups: tuple[_Part, ...] = ()


class GroupsOfWorkload(GroupRecord, frozen=True):
    KIND = kinds.GROUP_WORKLOAD
    spec: _WorkloadSpec = _WorkloadSpec()

    def minimum(self, key: GroupKey) -> int:
        return next((each.policy.gang.min_count for each in self.spec.pod_groups if each.name == key.part), 0)


RECORDS: tuple[type[GroupRecord], ...] = (CoschedulingGroup, VolcanoGroup, PodGroup, GroupsOfWorkload)
