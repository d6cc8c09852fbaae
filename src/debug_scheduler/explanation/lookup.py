"""Finds the pod that a question names."""

from typing import NamedTuple

from debug_scheduler.errors import UserError
from debug_scheduler.explanation.status import StatusEvidence, explain_departed
from debug_scheduler.model import kinds
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.store import Store, key_of
from debug_scheduler.objects.values import suggestion
from debug_scheduler.reports.explanation import Explanation
from debug_scheduler.simulator.inputs import ClusterInput


class PodName(NamedTuple):
    name: str
    namespace: str | None  # None for any.
    or_elsewhere: bool = False  # Whether the only pod of that name will do, whatever its namespace.

    def among(self, store: Store) -> list[Manifest]:
        """Returns the pod, or else all that could be meant."""
        if self.namespace and (found := store.get(kinds.POD, self.name, self.namespace)):
            return [found]
        return [pod for pod in store.all(kinds.POD) if self.or_elsewhere and key_of(pod)[1] == self.name]

    def may_be_in(self, namespace: str) -> bool:
        return self.or_elsewhere or namespace == self.namespace


def explain_if_deleted(given: ClusterInput, asked: PodName) -> Explanation | None:
    """Explains a pod that is gone, while its Events say who removed it."""
    if asked.among(given.store):
        return None
    evidence = StatusEvidence(given.store, given.clock)
    result = explain_departed(asked.name, asked.namespace, evidence) if asked.namespace else None
    return result or (explain_departed(asked.name, None, evidence) if asked.or_elsewhere else None)


def find_pod(store: Store, asked: PodName) -> Manifest:
    if len(found := asked.among(store)) == 1:
        return found[0]
    name, namespace, keys = asked.name, asked.namespace, list(map(key_of, store.all(kinds.POD)))
    missing = f"no pod {name} in namespace {namespace}" if namespace else f"no pod {name}"
    if namesakes := ["/".join(key) for key in keys if key[1] == name]:
        problem = f"several pods are called {name}" if asked.or_elsewhere else missing
        raise UserError(f"{problem}; did you mean {' or '.join(namesakes[:5])}?")
    if hidden := [gap.why for gap in store.unseen if gap.kind == "Pod"]:
        raise UserError(f"cannot find pod {f'{namespace}/' if namespace else ''}{name}: {hidden[0]}")
    names = [key[1] for key in keys if namespace in (None, key[0])]
    if namespace and not names and not store.get(kinds.NAMESPACE, namespace):
        missing += f' (if "{namespace}" is a kind, use `explain -A` or name one of its pods)'
    longer = [each for each in names if each.startswith(f"{name}-")]
    raise UserError(missing + (f"; did you mean {longer[0]}?" if longer else suggestion(name, names[:2000])))
