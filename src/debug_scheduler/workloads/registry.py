"""The kinds of workload. docs/architecture.md says how to add one."""

from collections.abc import Iterator
from importlib import import_module

from debug_scheduler.framework.objects import Manifest, Objects
from debug_scheduler.workloads.workload import Workload

# New workloads make their pods in this order. Owners come before what they own.
_MODULES = (
    "daemon_set",
    "rollout",
    "job_set",
    "leader_worker_set",
    "ray_cluster",
    "deployment",
    "replica_set",
    "replication_controller",
    "stateful_set",
    "job",
    "cron_job",
)

TYPES: dict[tuple[str, str], type[Workload]] = {
    (each.KIND.group, each.KIND.name): each
    for each in (import_module(f"{__package__}.{name}").WORKLOAD for name in _MODULES)
}
# A store, and a `Ref`, use a kind's bare name only for the API group that is read.
_BY_NAME = {name: each for (_, name), each in TYPES.items()}


def type_named(kind: str) -> type[Workload] | None:
    return _BY_NAME.get(kind)


def as_workload(manifest: Manifest) -> Workload | None:
    found = _BY_NAME.get(manifest["kind"])
    return found(manifest) if found else None


def workloads_in(objects: Objects) -> Iterator[Workload]:
    return (each(manifest) for each in TYPES.values() for manifest in objects.all(each.KIND))
