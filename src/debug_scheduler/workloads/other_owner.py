"""Any other owner of pods, known only by the ownerReferences that lead to it."""

from collections.abc import Iterator

from debug_scheduler.model import kinds
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.store import Ref, Store, controller_of
from debug_scheduler.workloads.progress import Progress
from debug_scheduler.workloads.workload import Workload

_DEEPEST = 10


class OtherOwner(Workload):
    IS_EDITABLE = False

    @classmethod
    def at(cls, ref: Ref) -> "OtherOwner":
        return cls({"kind": ref.kind, "metadata": {"namespace": ref.namespace, "name": ref.name}})

    def assess(self, progress: Progress) -> None:
        progress.desired = len(progress.active)
        progress.facts.append(
            f"We do not know how many pods a {self.kind} wants, so these are the ones that it has."
        )


def owners_of(store: Store, manifest: Manifest) -> Iterator[Ref]:
    """Yields its controller, that one's controller, and so on, as far as the objects show."""
    found: Manifest | None = manifest
    for _ in range(_DEEPEST):
        if not found or (owner := controller_of(found)) is None:
            return
        yield owner
        kind = kinds.BY_NAME.get(owner.kind)
        found = store.get(kind, owner.name, owner.namespace) if kind else store.others.get(owner)
