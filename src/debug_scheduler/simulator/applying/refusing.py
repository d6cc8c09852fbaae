"""Which objects of the files the API server, or Helm, would refuse."""

from collections.abc import Iterator
from functools import cached_property

from debug_scheduler.model import kinds
from debug_scheduler.model.text import nearest
from debug_scheduler.model.version import VersionSource
from debug_scheduler.objects.findings import Finding
from debug_scheduler.objects.releases import HelmRelease, conflict_with, is_hook, is_recreated, release_of
from debug_scheduler.objects.removed_apis import removal_of
from debug_scheduler.objects.store import Ref, Store, is_from_cluster, key_of
from debug_scheduler.simulator.admission.admitting import claim_outside_limits
from debug_scheduler.simulator.admission.quota import Quotas
from debug_scheduler.simulator.admission.selectors import malformed_selector
from debug_scheduler.simulator.applying.files import Asked
from debug_scheduler.simulator.applying.updating import changes_running_pod, is_update
from debug_scheduler.workloads.registry import type_named

_IN_EVERY_CLUSTER = ("default", "kube-node-lease", "kube-public", "kube-system")


class Refusals:
    """The store holds the files' objects already, and no namespace has been made up for them yet."""

    def __init__(self, store: Store, release: HelmRelease | None, *, is_upgrade: bool) -> None:
        self._store, self._release, self._is_upgrade = store, release, is_upgrade
        self.doubts: list[str] = []

    def among(self, objects: list[Asked]) -> dict[Ref, Finding]:
        found = {each.ref: refusal for each in objects if (refusal := next(self._of(each), None))}
        return found | dict(self._over_quota([each for each in objects if each.ref not in found]))

    def _of(self, asked: Asked) -> Iterator[Finding]:
        store, before, stored = self._store, asked.before, asked.stored
        version, source = store.features.origin
        if source is not VersionSource.DEFAULT:
            yield from filter(None, [removal_of(asked.written, version)])
        yield from self._missing_namespace(asked)
        yield from filter(None, [asked.answer.refusal])
        yield from self._malformed_template(asked)
        if before and is_from_cluster(before):
            # An older snapshot does not say which release an object belongs to.
            release = self._release if release_of(before) or not store.is_stripped else None
            yield from filter(None, [conflict_with(asked.written, before, release)])
        if stored and stored["kind"] == kinds.VOLUME_CLAIM.name and not asked.answer.result:
            yield from filter(None, [None if before else claim_outside_limits(stored, store)])
        is_pod = stored and stored["kind"] == "Pod" and not is_recreated(asked.written)
        if stored and before and is_pod and is_update(before) and changes_running_pod(before, stored):
            text = "a running pod's resources and rules for placement cannot be changed"
            yield Finding("Immutable", text, "Delete the pod first, or give the new one another name")

    def _malformed_template(self, asked: Asked) -> Iterator[Finding]:
        """An update may keep a malformed selector. Of a custom resource, only the pods are refused."""
        known = type_named(asked.ref.kind)
        if known and known.KIND not in kinds.ADDED_ON and not asked.answer.result:
            old, new = (
                malformed_selector(known(each).template.get("spec", {}), self._store.features)
                if each
                else None
                for each in (asked.before, asked.stored)
            )
            if new and not old:
                yield new

    def _missing_namespace(self, asked: Asked) -> Iterator[Finding]:
        name, known = asked.ref.namespace, self._namespaces
        # Whether a kind that is not read has namespaces at all is not known offline.
        if known and name and name not in known and (asked.stored or asked.answer.exists is not None):
            meant = nearest(name, known)
            step = f"Use {meant}, or add" if meant else "Correct its name, or add"
            yield Finding(
                "NoNamespace", f'the namespace "{name}" does not exist', f"{step} the Namespace to the files"
            )

    @cached_property
    def _namespaces(self) -> set[str]:
        """Is empty unless the input lists those of a cluster."""
        store, given = self._store, self._store.all(kinds.NAMESPACE)
        if not (store.has_all(kinds.NAMESPACE) and any(map(is_from_cluster, given))):
            return set()
        in_use = {key_of(each)[0] for each in store if is_from_cluster(each)}
        return {*_IN_EVERY_CLUSTER, *in_use, *(key_of(each)[1] for each in given)} - {""}

    def _over_quota(self, objects: list[Asked]) -> Iterator[tuple[Ref, Finding]]:
        """Charges for them in turn. Pods are charged for when a run creates them."""
        limited = {key_of(each)[0] for each in self._store.all(kinds.RESOURCE_QUOTA)}
        exempt = (kinds.POD.name, kinds.RESOURCE_QUOTA.name)
        charged = [each for each in objects if each.ref.namespace in limited and each.ref.kind not in exempt]
        earlier = self._store.copy()
        for each in reversed(charged):
            if each.stored:
                earlier.discard(each.stored)
                if each.before:
                    earlier.put(each.before, each.source_before)
        namespaces = {each.ref.namespace for each in charged}
        quotas = {name: Quotas(earlier, name, ()) for name in namespaces}
        at_least = {name: each.with_nothing_used() for name, each in quotas.items()}
        has_read_kinds = any(each.stored for each in objects)
        for each in charged:
            made, name = each.stored or each.written, each.ref.namespace
            is_new = self._is_new(each, has_read_kinds=has_read_kinds)
            if is_new is False and not each.stored:
                continue
            refusal = quotas[name].take(made, replacing=each.before)
            if is_new is None and not at_least[name].take(made) and refusal:
                self.doubts.append(f"{each.ref} is refused unless it exists already: {refusal.text}.")
            elif refusal:
                yield each.ref, refusal

    def _is_new(self, asked: Asked, *, has_read_kinds: bool) -> bool | None:
        """Returns None if there is no telling, as a snapshot holds no ConfigMaps."""
        if asked.stored or asked.before:
            return asked.before is None
        if asked.answer.exists is not None:
            return not asked.answer.exists
        is_listed = any(ref.kind == asked.ref.kind for ref in self._store.others)
        return True if is_listed or (has_read_kinds and not self._is_upgrade) else None


def account_made_too_late(store: Store, hook: Asked, objects: list[Asked]) -> Finding | None:
    """A hook that runs first cannot use a ServiceAccount that the rest of the release creates."""
    assert hook.stored
    name = hook.stored["spec"]["template"]["spec"].get("serviceAccountName", "default")
    account = Ref(kinds.SERVICE_ACCOUNT.name, hook.ref.namespace, name)
    is_late = any(each.ref == account and not (each.before or is_hook(each.written)) for each in objects)
    if name == "default" or not (is_late and store.has_all(kinds.SERVICE_ACCOUNT, account.namespace)):
        return None
    text = f'it runs before the release creates its ServiceAccount "{name}"'
    return Finding("NoServiceAccount", text, "Make the ServiceAccount a hook too")
