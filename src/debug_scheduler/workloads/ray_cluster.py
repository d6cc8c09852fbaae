"""A RayCluster keeps a head and groups of workers. It does not replace a pod when a template changes."""

from debug_scheduler.model import kinds
from debug_scheduler.workloads.pod_sets import PodSets, labelled
from debug_scheduler.workloads.workload import PodSet

_CLUSTER, _GROUP = "ray.io/cluster", "ray.io/group"


class RayCluster(PodSets):
    KIND, SHORT_NAME = kinds.RAY_CLUSTER, "raycluster"

    @property
    def pod_sets(self) -> list[PodSet]:
        found = []
        for each in (
            self.spec["headGroupSpec"] | {"groupName": "headgroup", "replicas": 1},
            *self.spec.get("workerGroupSpecs", ()),
        ):
            name, replicas = (
                each.get("groupName", ""),
                max(each.get("replicas", 0), each.get("minReplicas", 0)),
            )
            size = min(replicas, each.get("maxReplicas", replicas)) * each.get("numOfHosts", 1)
            template = labelled(each["template"], {_CLUSTER: self.name, _GROUP: name})
            found.append(PodSet(template, 0 if each.get("suspend") else size, name=name))
        return found

    def set_of(self, labels: dict[str, str]) -> str:
        return labels.get(_GROUP, "")


WORKLOAD = RayCluster
