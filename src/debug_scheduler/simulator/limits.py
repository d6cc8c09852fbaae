"""How many pods the workloads of one input may ask for."""

from debug_scheduler.documents.reading import count_values
from debug_scheduler.objects.values import InvalidManifest
from debug_scheduler.workloads.workload import PodSet, Workload

MAX_MADE = 150_000  # Kubernetes' own limit for a cluster's pods.
_VALUES_OF_A_POD = 200


class PodAllowance:
    def __init__(self) -> None:
        self._planned = 0.0

    def take(self, workload: Workload, *, existing: int = 0, nodes: int = 0) -> None:
        """Raises `InvalidManifest` once the pods that are yet to be made are too many."""
        for pod_set in workload.pod_sets:
            lacking = (nodes if workload.ONE_PER_NODE else pod_set.size) - existing
            self._planned += max(lacking, 0) * _weight_of(pod_set)
        if self._planned > MAX_MADE:
            raise InvalidManifest(
                f"workloads would make more than {MAX_MADE:,} pods and claims, which is the limit", "spec"
            )


def _weight_of(pod_set: PodSet) -> float:
    """Returns what one pod counts as against `MAX_MADE`. Claims count too, and a large pod as several."""
    spec = pod_set.template["spec"]
    claims = len(pod_set.claim_templates) + len(spec.get("resourceClaims", ()))
    claims += sum("ephemeral" in volume for volume in spec.get("volumes", ()))
    return max(1 + claims, count_values([pod_set.template, list(pod_set.claim_templates)]) / _VALUES_OF_A_POD)
