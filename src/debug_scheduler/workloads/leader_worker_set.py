"""A LeaderWorkerSet keeps groups of one leader and its workers, and replaces one group at a time."""

from debug_scheduler.model import kinds
from debug_scheduler.workloads.pod_sets import PodSets, labelled
from debug_scheduler.workloads.workload import PodSet

_NAME, _INDEX = "leaderworkerset.sigs.k8s.io/name", "leaderworkerset.sigs.k8s.io/worker-index"


class LeaderWorkerSet(PodSets):
    KIND, SHORT_NAME, CHILD = kinds.LEADER_WORKER_SET, "lws", kinds.STATEFUL_SET
    CHILD_LABEL = _NAME  # A leader's pod owns the StatefulSet of its workers.

    @property
    def pod_sets(self) -> list[PodSet]:
        written, groups = self.spec["leaderWorkerTemplate"], self.spec.get("replicas", 1)
        leader = labelled(
            written.get("leaderTemplate", written["workerTemplate"]), {_NAME: self.name, _INDEX: "0"}
        )
        worker = labelled(written["workerTemplate"], {_NAME: self.name, _INDEX: "1"})
        workers = groups * max(0, self.replaced_at_once - 1)
        return [PodSet(leader, groups, name="leader"), PodSet(worker, workers, name="worker")]

    @property
    def replaced_at_once(self) -> int:
        return int(self.spec["leaderWorkerTemplate"].get("size", 1))

    def set_of(self, labels: dict[str, str]) -> str:
        return "leader" if labels.get(_INDEX) == "0" else "worker"


WORKLOAD = LeaderWorkerSet
