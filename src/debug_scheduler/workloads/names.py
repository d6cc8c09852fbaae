"""Finds workloads by the names that kubectl knows them by."""

from debug_scheduler.errors import UserError
from debug_scheduler.model import kinds
from debug_scheduler.model.kinds import Kind
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.store import Ref, Store, key_of
from debug_scheduler.objects.values import suggestion
from debug_scheduler.workloads.other_owner import owners_of
from debug_scheduler.workloads.registry import TYPES


def workload_kind(written: str) -> Kind | None:
    """Reads `deploy`, `Deployment`, `deployments.apps` or `deployments.v1.apps`."""
    word, _, group = written.lower().partition(".")
    for each in TYPES.values():
        kind = each.KIND
        if word in (each.SHORT_NAME, kind.name.lower(), kind.plural) and group in (
            "",
            kind.group,
            f"v1.{kind.group}",
        ):
            return kind
    return None


def find_workload(
    store: Store, kind: Kind, name: str, namespace: str | None, *, or_elsewhere: bool
) -> Manifest:
    """With `or_elsewhere`, the only one of that name will do, whatever its namespace."""
    if namespace and (found := store.get(kind, name, namespace)):
        return found
    noun = kind.name.lower()
    namesakes = [each for each in store.all(kind) if key_of(each)[1] == name]
    if len(namesakes) == 1 and or_elsewhere:
        return namesakes[0]
    missing = f"no {noun} {name}" + (f" in namespace {namespace}" if namespace else "")
    if namesakes:
        problem = f"several {kind.plural} are called {name}" if or_elsewhere else missing
        flags = " or ".join(f"-n {key_of(each)[0]}" for each in namesakes[:5])
        raise UserError(f"{problem}; did you mean {flags}?")
    if gap := store.gap_in(kind, namespace or ""):
        raise UserError(f"cannot find {noun} {name}: {gap.why}")
    nearby = [
        (other, key_of(each)[1])
        for other in (each.KIND for each in TYPES.values())
        for each in store.all(other)
        if or_elsewhere or key_of(each)[0] == namespace
    ]
    if others := [other for other, its_name in nearby if its_name == name]:
        raise UserError(f"{missing}; did you mean {others[0].name.lower()}/{name}?")
    raise UserError(missing + suggestion(name, [each for other, each in nearby if other is kind][:2000]))


def find_other_owner(store: Store, word: str, name: str, namespace: str | None) -> Ref | None:
    """Finds an owner of pods, or of an entry in a queue, whose kind is not read.

    An entry that has no owner stands for itself.
    """
    singular = word.lower().partition(".")[0].replace("vcjob", "job")  # That is Volcano's short name.
    if not singular or singular in ("po", "pod", "pods"):
        return None
    owned_kinds = (kinds.POD, kinds.QUEUED_WORKLOAD, kinds.VOLCANO_GROUP)
    owned = (each for kind in owned_kinds for each in store.all(kind))
    owners = (
        owner
        for each in owned
        if namespace in (None, key_of(each)[0])
        for owner in list(owners_of(store, each)) or [Ref.of(each)]
    )
    for owner in (each for each in owners if each.name == name):
        kind = owner.kind.lower().partition(".")[0]
        if singular in (kind, f"{kind}s", f"{kind}es", f"{kind[:-1]}ies"):
            return owner
    return None
