"""A ReplicaSet keeps a number of like pods, and never replaces one that exists."""

from debug_scheduler.model import kinds
from debug_scheduler.objects.states import created_at
from debug_scheduler.workloads.workload import Workload

REVISION = "deployment.kubernetes.io/revision"


class ReplicaSet(Workload):
    KIND, SHORT_NAME, HAS_TEMPLATE_DIGEST = kinds.REPLICA_SET, "rs", True

    @property
    def age(self) -> tuple[int, str]:
        """Sorts a Deployment's ReplicaSets, the oldest first: by the revision's number, and then by time."""
        number = self.annotations.get(REVISION, "")
        return int(number) if number.isascii() and number.isdigit() else 0, created_at(self.manifest) or "9"


WORKLOAD = ReplicaSet
