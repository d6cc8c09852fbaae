"""The one way to create an object: defaults, admission, Pod Security and quota."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from debug_scheduler.model import kinds
from debug_scheduler.model.text import nearest
from debug_scheduler.model.words import listed
from debug_scheduler.objects.answers import NO_ANSWER, PodAnswer
from debug_scheduler.objects.claims import own_claims
from debug_scheduler.objects.findings import Finding
from debug_scheduler.objects.refusals import NEXT_STEPS, has_room_now, with_remedy
from debug_scheduler.objects.remedies import through_operator
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.security_levels import is_admitted_now, with_level
from debug_scheduler.objects.states import created_at
from debug_scheduler.objects.store import Ref, Source, Store, is_from_cluster, is_stored, key_of
from debug_scheduler.objects.values import InvalidManifest, field_path
from debug_scheduler.simulator.admission import pod_security
from debug_scheduler.simulator.admission.admitting import (
    MissingClass,
    OutsideLimitRange,
    admit,
    claim_outside_limits,
)
from debug_scheduler.simulator.admission.quota import Quotas
from debug_scheduler.simulator.admission.selectors import malformed_selector
from debug_scheduler.simulator.start import Start

# Refusals that are worked out afresh, if the objects behind them can be seen.
WORKED_OUT = {
    "LimitRange": kinds.LIMIT_RANGE,
    "NoPriorityClass": kinds.PRIORITY_CLASS,
    "NoRuntimeClass": kinds.RUNTIME_CLASS,
    "NoServiceAccount": kinds.SERVICE_ACCOUNT,
    "QuotaExceeded": kinds.RESOURCE_QUOTA,
    "QuotaNeedsResources": kinds.RESOURCE_QUOTA,
}


class Creation:
    """The API server of one run. It changes `store`."""

    def __init__(self, start: Start, store: Store) -> None:
        self._start, self._store = start, store
        self._quotas: dict[str, Quotas] = {}
        self._released: dict[str, list[Manifest]] = defaultdict(list)  # By namespace.
        self._broken_by: dict[Ref, list[str]] = {}

    def create(
        self, manifest: Manifest, maker: Ref, missing: int = 1, reported: Finding | None = None
    ) -> Finding | None:
        """Fills the object in and stores it, or returns the refusal.

        `maker` is `missing` so many pods, and `reported` is the real cluster's reason for refusing them.
        """
        if (refusal := self._create(manifest, maker, missing, reported)) is None:
            return None
        refusal = with_remedy(refusal, self._store, key_of(manifest)[0], missing)
        return through_operator(refusal, self._start.ownership.top_manifest(maker))

    def _create(
        self, manifest: Manifest, maker: Ref, missing: int, reported: Finding | None
    ) -> Finding | None:
        if refusal := self.admit(manifest, maker):
            return refusal
        claims = self._claims_to_make(manifest) if manifest["kind"] == "Pod" else []
        for claim in claims:
            if refusal := self.admit(claim, maker):
                return refusal
        quotas = self._quotas_in(key_of(manifest)[0])
        if reported and self._still_holds(reported, maker):
            return quotas.refusal(manifest, missing) or reported
        if refusal := _charge(quotas, [*claims, manifest], missing):
            return refusal
        self._store.put(manifest, Source.SIMULATION)
        return None

    def admit(self, manifest: Manifest, maker: Ref) -> Finding | None:
        """Fills the object in, and returns any refusal that comes before the quotas'."""
        try:
            if not is_stored(manifest):  # A pod from a file was filled in when it was read.
                admit(manifest, self._store)
        except InvalidManifest as error:
            return self._invalid(error)
        answer = self._store.applied.pods.get(maker, NO_ANSWER)
        if manifest["kind"] == kinds.VOLUME_CLAIM.name:
            return claim_outside_limits(manifest, self._store) or answer.claim_refusal
        return self._refusal_of_pod(manifest, maker, answer) if manifest["kind"] == "Pod" else None

    def release(self, pod: Manifest) -> bool:
        """Call this while the pod's claims exist. Returns whether its namespace has a quota."""
        namespace = key_of(pod)[0]
        if quotas := self._quotas_in(namespace):
            for each in (pod, *filter(None, map(self._store.find, own_claims(self._store, pod)))):
                quotas.release(each)
                self._released[namespace] += filter(None, [self._start.store.find(each)])
        return bool(quotas)

    def recounted_quotas(self) -> Iterator[Manifest]:
        for namespace, released in self._released.items():
            yield from self._quotas[namespace].without({id(each): each for each in released}.values())

    def _claims_to_make(self, pod: Manifest) -> list[Manifest]:
        """Those of a pod of the files were stored with it, and have yet to be charged for."""
        is_from_file = self._store.source(pod) is Source.FILE
        return [each for each in own_claims(self._store, pod) if is_from_file or not self._store.find(each)]

    def _quotas_in(self, namespace: str) -> Quotas:
        if namespace not in self._quotas:
            self._quotas[namespace] = self._start.cluster.quotas_in(namespace).copy()
        return self._quotas[namespace]

    def _refusal_of_pod(self, pod: Manifest, maker: Ref, answer: PodAnswer) -> Finding | None:
        store, namespace = self._store, key_of(pod)[0]
        home = store.get(kinds.NAMESPACE, namespace) or {"metadata": {}}
        if home.get("status", {}).get("phase") == "Terminating":
            return _refusal("NamespaceTerminating", f"the namespace {namespace} is being deleted")
        account = pod["spec"].get("serviceAccountName") or "default"
        if (
            account != "default"
            and store.has_all(kinds.SERVICE_ACCOUNT, namespace)
            and not store.get(kinds.SERVICE_ACCOUNT, account, namespace)
        ):
            known = [key_of(each)[1] for each in store.all_in(kinds.SERVICE_ACCOUNT, namespace)]
            text = f'ServiceAccount "{account}" does not exist in {namespace}'
            return Finding("NoServiceAccount", text, _create_or_correct("serviceAccountName", account, known))
        if not answer.admitted and (malformed := malformed_selector(pod["spec"], store.features)):
            return malformed
        standard = None if answer.admitted else pod_security.standard_of(store, namespace)
        if standard and (broken := self._violations(standard, pod, maker)):
            text = (
                f"the namespace enforces the {standard.name} Pod Security level, and {listed(broken, most=6)}"
            )
            return with_level(Finding("PodSecurity", text), namespace, standard.level, "; ".join(broken))
        return answer.refusal

    def _violations(self, standard: pod_security.Standard, pod: Manifest, maker: Ref) -> list[str]:
        """A cluster's workload is judged by its newest pod, which shows what webhooks fill in."""
        store, workload = self._start.store, self._start.ownership.workload(maker)
        source = store.source(workload.manifest if workload else pod)
        is_written = source is not Source.CLUSTER and not (source is Source.DESCRIBED and store.is_stripped)
        if is_written if workload else source is Source.FILE:
            return standard.violations(pod)
        if maker not in self._broken_by:
            real = filter(is_from_cluster, self._start.cluster.pods_of(maker))
            newest = max(real, key=created_at, default=None)
            self._broken_by[maker] = pod_security.violations_of_running(store, newest) if newest else []
        # The template may have been corrected since, but a snapshot cannot show that.
        broken = self._broken_by[maker]
        return broken if broken and (store.is_stripped or standard.violations(pod)) else []

    def _invalid(self, error: InvalidManifest) -> Finding:
        if isinstance(error, MissingClass):
            code, what = f"No{error.kind.name}", f'{error.kind.name} "{error.name}"'
            if not self._store.has_all(error.kind):
                return Finding(code, f"{what} is not in the input", "Add its manifest with -f")
            return Finding(
                code, f"{what} does not exist", _create_or_correct(error.field, error.name, error.known)
            )
        text = f"{field_path(error.path[1:])}: {error}"
        if isinstance(error, OutsideLimitRange):
            return Finding("LimitRange", text, "Set requests and limits within the LimitRange, or widen it")
        return _refusal("InvalidPod", text)

    def _still_holds(self, reported: Finding, maker: Ref) -> bool:
        """The real cluster's refusal stands, unless something that it depends on has changed."""
        store, kind, namespace = self._store, WORKED_OUT.get(reported.code), maker.namespace
        if is_admitted_now(store, namespace, reported.text):
            return False
        if kind is None or not (store.has_all(kind, namespace) or store.all(kind)):
            return True
        # A webhook may make a pod larger than its template, and so too large.
        quotas = store.all_in(kinds.RESOURCE_QUOTA, namespace)
        may_have_room = namespace in self._released or any(store.source(q) is Source.FILE for q in quotas)
        return reported.code == "QuotaExceeded" and not (
            may_have_room or has_room_now(store, namespace, reported.text)
        )


def dry_run(start: Start, objects: Sequence[Manifest], maker: Ref, missing: int) -> Finding | None:
    """Returns the first refusal, if the objects were created in turn. Those that exist are passed over."""
    creation = Creation(start, start.store.copy())
    new = (each for each in objects if each["kind"] == "Pod" or not start.store.find(each))
    return next(filter(None, (creation.create(each, maker, missing) for each in new)), None)


def _charge(quotas: Quotas, objects: Sequence[Manifest], missing: int) -> Finding | None:
    """Charges for all of them, or for none."""
    for index, each in enumerate(objects):
        if refusal := quotas.take(each, missing):
            for earlier in objects[:index]:
                quotas.release(earlier)
            return refusal
    return None


def _refusal(code: str, text: str) -> Finding:
    return Finding(code, text, NEXT_STEPS[code])


def _create_or_correct(field: str, name: str, known: list[str]) -> str:
    meant = nearest(name, known)
    return f"Set {field} to {meant}, or create {name}" if meant else f"Create it, or correct {field}"
