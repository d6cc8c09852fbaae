"""How far a workload has got. Each controller's module fills it in."""

from debug_scheduler.emulation.ownership import Ref
from debug_scheduler.manifests.schema import Manifest
from debug_scheduler.manifests.states import created_at, is_active
from debug_scheduler.manifests.store import key_of
from debug_scheduler.model import kinds
from debug_scheduler.model.shell import shell_words
from debug_scheduler.model.words import counted
from debug_scheduler.triage.evidence import Evidence
from debug_scheduler.triage.refusals import Refusal, refusal_of
from debug_scheduler.triage.schema import Finding, Stage, WorkloadState
from debug_scheduler.triage.stuck_pods import StuckPods

_PATIENCE = 30  # Seconds in which a controller may still be creating pods.


class Progress:
    def __init__(self, evidence: Evidence, workload: Manifest, stuck: StuckPods, in_depth: bool) -> None:
        self.evidence, self.workload, self.stuck, self.in_depth = evidence, workload, stuck, in_depth
        self.spec: Manifest = workload["spec"]
        self.pods = evidence.ownership.pods(workload)
        self.active = list(filter(is_active, self.pods))
        self.desired = 0
        self.state: WorkloadState | None = None  # Only where the counts of pods do not tell.
        self.summary = ""  # With `state`: the words that follow the workload's name.
        self.untried = 0  # Pods that the files leave out, while giving others of the same workload.
        self.facts: list[str] = []
        self.findings: list[Finding] = []

    def settle(self, state: WorkloadState, summary: str) -> None:
        self.state, self.summary = state, summary

    def is_stuck(self, pod: Manifest) -> bool:
        return Ref.of(pod) in self.stuck.pods

    def report(self, refusal: Refusal, count: int, stage: Stage = "uncreated") -> None:
        namespace, name = key_of(self.workload)
        self.findings.append(
            Finding(
                namespace=namespace,
                kind=self.workload["kind"],
                name=name,
                stage=stage,
                count=count,
                code=refusal.code,
                cause=refusal.text,
                next_step=refusal.next_step,
                since=refusal.since,
                age_seconds=self.evidence.age(refusal.since),
                details=list(refusal.details),
            )
        )

    def lacks(self, maker: Manifest, wanted: int, seen: int, reported: int | None, excuse: str = "") -> None:
        """`maker` should have `wanted` pods. It has `reported` by its own status, and `seen` are here.

        `excuse` is why it may lack some without anything being wrong.
        """
        evidence, namespace = self.evidence, key_of(maker)[0]
        is_observed = evidence.is_observed(
            evidence.ownership.manifest(evidence.ownership.top(maker)) or maker
        )
        if seen >= wanted:
            return
        if (reported or 0) > seen:
            self.facts.append(f"Its status counts {reported:,} pods, of which {seen:,} were seen.")
        elif reported is None and is_observed and not evidence.sees(kinds.POD, namespace):
            return
        if (missing := wanted - max(seen, reported or 0)) <= 0:
            return
        age = evidence.age(created_at(maker))
        if refusal := refusal_of(evidence, maker, missing):
            self.report(refusal, missing)
        elif excuse:
            self.facts.append(excuse)
        elif is_observed and (age is None or age > _PATIENCE):
            self.report(self._unexplained(maker), missing)
        elif not is_observed:
            self.untried += missing
        elif not self._sees_refusals(namespace):
            self.settle("unknown", f"has not created {counted(missing, 'pod')}, and may have been refused")

    def _sees_refusals(self, namespace: str) -> bool:
        seen = [self.evidence.sees(kind, namespace) for kind in (kinds.EVENT, kinds.RESOURCE_QUOTA)]
        return all(seen)

    def _unexplained(self, maker: Manifest) -> Refusal:
        namespace, name = key_of(maker)
        if self._sees_refusals(namespace):
            text = "no Event or object says why"
            return Refusal("NotCreated", text, "If it lasts, check that kube-controller-manager runs")
        command = shell_words("kubectl", "describe", f"{maker['kind'].lower()}/{name}", "-n", namespace)
        step = f"Look for FailedCreate in {command}"
        return Refusal("NotCreated", "the cause is unknown, as Events or quotas could not be seen", step)


def reported_count(workload: Manifest, field: str) -> int | None:
    """A status leaves out a count of 0. None if there is no status."""
    return int(workload["status"].get(field, 0)) if workload.get("status") else None


def scaled(written: object, total: int, *, round_up: bool) -> int:
    """A number or a percentage, as a strategy gives it."""
    text = str(written)
    number = int(text.removesuffix("%")) if text.removesuffix("%").isdecimal() else 0
    return (number * total + 99 * round_up) // 100 if text.endswith("%") else number
