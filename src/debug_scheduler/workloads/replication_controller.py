"""A ReplicationController is a ReplicaSet whose selector is a plain set of labels, and may change."""

from typing import Any

from debug_scheduler.framework.objects import Manifest
from debug_scheduler.model import kinds
from debug_scheduler.workloads.workload import Workload


class ReplicationController(Workload):
    KIND, SHORT_NAME = kinds.REPLICATION_CONTROLLER, "rc"

    @property
    def selector(self) -> Manifest:
        return {"matchLabels": self.spec.get("selector", {})}

    def fill_in(self) -> None:
        super().fill_in()
        self.spec["selector"] = self.spec.get("selector") or self.template.get("metadata", {}).get(
            "labels", {}
        )

    def fixed_fields(self) -> dict[str, Any]:
        return {}


WORKLOAD = ReplicationController
