"""Corrects an Explanation where the pod's status knows better than the engine."""

import msgspec

from debug_scheduler.annotations.waiting import read_wait
from debug_scheduler.cluster.state import Cluster
from debug_scheduler.explanation.probe import Probe
from debug_scheduler.explanation.status import provisioning
from debug_scheduler.explanation.status.autoscalers import autoscaler_outlook
from debug_scheduler.explanation.status.classification import classify
from debug_scheduler.explanation.status.ending import is_overdue
from debug_scheduler.explanation.status.engine_objects import EngineObjects
from debug_scheduler.explanation.status.evictions import predecessor_remark
from debug_scheduler.explanation.status.evidence import StatusEvidence
from debug_scheduler.explanation.status.hosting import bypass
from debug_scheduler.explanation.status.node_risks import node_risks, volume_risks
from debug_scheduler.explanation.status.own_claims import refused_claim
from debug_scheduler.explanation.status.shapes import PodFacts
from debug_scheduler.explanation.status.unanswered import scheduler_down, unserved_remark
from debug_scheduler.explanation.status.victims import past_preemption
from debug_scheduler.model import kinds
from debug_scheduler.model.durations import timestamp
from debug_scheduler.model.pod import Pod
from debug_scheduler.model.words import sentence
from debug_scheduler.objects.clock import Clock
from debug_scheduler.objects.findings import Finding
from debug_scheduler.reports.explanation import Explanation, RootCause, Status, Waiting

_SCHEDULER_ABSENT = ("NoScheduler", "SchedulerDown", "SchedulerSilent")
_AT_PRE_BIND = ("WaitingForProvisioner", "WaitingForDevice")
_ORDINARY = ("Starting", "Finished", "Failed", "Terminating")


def with_status(result: Explanation, probe: Probe, pod: Pod, indexed: StatusEvidence | None) -> Explanation:
    """Without `indexed` manifests, the question is to the running scheduler, and about this moment."""
    if not pod.manifest or pod.unreadable:
        return result
    cluster, facts = probe.cluster, PodFacts(msgspec.json.decode(pod.manifest))
    evidence = indexed or StatusEvidence(EngineObjects(cluster), Clock(timestamp()))
    status = Status()
    is_held = not pod.node_name and pod.uid in cluster.pods  # By the running scheduler, until it is bound.
    has_room = not pod.node_name and bool(result.node) and result.state != "preempting"
    is_over = pod.finished or pod.terminating

    _add_preemption(result, status, facts, cluster, evidence)
    finding = classify(facts.manifest, evidence, fits=has_room)
    has_profile = pod.scheduler_name in probe.scheduler.profiles
    is_ours = has_profile and indexed is None  # Then its scheduler is the one that is asked.
    if finding and finding.code in _SCHEDULER_ABSENT and (is_ours or result.state == "gated"):
        finding = None
    if finding is None and has_room and facts.scheduled.reason == "Unschedulable" and not is_held:
        finding = scheduler_down(facts, evidence)
    if finding:
        _overrule(result, status, finding, facts, is_waiting=is_held or bool(read_wait(facts.annotations)))
    elif pod.node_name and (how := bypass(facts, evidence)):
        status.code, result.idle_rules = "NoSchedulerInvolved", []
        result.verdict = f"{pod} is on {pod.node_name}, and no scheduler chose that: {how}."

    if not pod.node_name and not is_over:
        if not status.code and not has_profile and (remark := unserved_remark(facts, evidence)):
            result.verdict += f" {remark}"
        _add_pending(result, status, facts, evidence)
    is_up = facts.status.phase == "Running" and finding is None
    if result.node and result.state != "preempting" and not is_over and not is_up:
        status.risks = [
            *volume_risks(facts, result.node, evidence),
            *node_risks(facts, pod, result.node, cluster, evidence),
        ]
        if status.risks and not result.root_cause:
            result.verdict += f" {status.risks[0]}"
    if remark := predecessor_remark(facts, evidence):
        status.details.append(remark)
    result.status = None if status == Status() else status
    return result


def _overrule(
    result: Explanation, status: Status, finding: Finding, pod: PodFacts, *, is_waiting: bool
) -> None:
    status.code, status.next_step = finding.code, finding.next_step
    status.details[:0] = finding.details
    if is_waiting and finding.code == "SchedulerError":  # That was an earlier attempt.
        status.code = status.next_step = ""
        return
    result.root_cause = RootCause.of(finding) if finding.text else None
    if is_waiting and finding.code in _AT_PRE_BIND:  # The scheduler's own account has a deadline.
        status.details.insert(0, f"The pod {finding.headline}.")
        return
    if pod.node and result.basis == "record":
        status.details.append(f"When it was placed: {result.verdict}")
    elif pod.node and finding.code not in _ORDINARY:  # Where it would go today is beside the point.
        result.ranking = result.filtering = None
    if not pod.node and result.state != "ended":
        _set_aside_the_engine(result, status, finding)
    result.verdict = f"{pod} {finding.headline}."
    is_rerun = any(part and part.basis == "reconstruction" for part in (result.ranking, result.filtering))
    rest = " The part about nodes is a reconstruction." if is_rerun else ""
    result.basis, result.basis_text = (
        "record",
        f"A record from the status of the pod and related objects.{rest}",
    )


def _set_aside_the_engine(result: Explanation, status: Status, finding: Finding) -> None:
    """What the rules would do is beside the point while nothing carries it out."""
    if finding.code in _SCHEDULER_ABSENT:
        if result.state == "fits":
            status.details.append(
                f"Room is not the problem: by the rules checked here, the pod fits on {result.node}."
            )
        elif result.filtering and not result.filtering.feasible:
            status.details.append("By the rules checked here, no node has room for it either.")
    result.state = "error" if finding.code == "SchedulerError" else "pending"
    result.node, result.ranking, result.waiting, result.preemption = finding.node, None, None, None
    result.fixes = []
    if result.filtering and (finding.node or result.filtering.feasible):
        result.filtering = None


def _add_pending(result: Explanation, status: Status, pod: PodFacts, evidence: StatusEvidence) -> None:
    cause = result.root_cause if not status.code and result.state in ("pending", "gated") else None
    if cause and (refusal := refused_claim(pod, cause.code, evidence)):
        result.root_cause = RootCause.of(refusal)
        result.verdict = sentence(f"{pod} is Pending: {refusal.text}")
        result.waiting = Waiting(can_help=False, text="Only if the API server stops refusing the claim.")
        return
    has_no_fix = result.state == "pending" and not result.fixes
    if cause and has_no_fix and (failed := provisioning.immediate_failure(pod, evidence)):
        cause.text, cause.next_step = failed
        result.verdict = sentence(f"{pod} is Pending: {cause.text}")
        result.waiting = Waiting(can_help=False, text="Only if the provisioner's error is temporary.")
        return  # No autoscaler can help.
    if not status.code:
        for claim in provisioning.unbound_claims(pod, evidence):
            if failure := provisioning.last_failure(claim, evidence):
                status.details.append(provisioning.failure_text(claim, failure, evidence))
    if (outlook := autoscaler_outlook(pod, evidence)) is None or result.node:
        return
    status.autoscaler = outlook.said
    if outlook.cause and not status.code:
        result.root_cause, result.fixes = RootCause.of(outlook.cause), []
        result.verdict = sentence(f"{pod} is Pending: {outlook.cause.text}")
        answer = "Probably not" if outlook.is_node_coming else "No"
        result.waiting = Waiting(can_help=False, text=f"{answer}. {outlook.meaning}")
    elif result.autoscaler:  # The pools have told more.
        return
    elif outlook.is_node_coming:
        result.waiting = Waiting(can_help=True, text=f"Probably. {outlook.meaning}")
        status.next_step = f"Wait: {outlook.meaning}"
        if result.root_cause:
            result.root_cause = result.root_cause.model_copy(update={"next_step": status.next_step})
    elif result.waiting:
        result.waiting.text += f" {outlook.meaning}"
    else:
        result.waiting = Waiting(can_help=False, text=outlook.meaning)
    first = result.next_fix
    is_by_hand = first.added_nodes if first else result.focus and not status.code
    if outlook.step and result.root_cause and is_by_hand and not outlook.cause:
        result.root_cause.next_step = outlook.step  # Nobody adds a node by hand there.


def _add_preemption(
    result: Explanation, status: Status, pod: PodFacts, cluster: Cluster, evidence: StatusEvidence
) -> None:
    past, present = past_preemption(pod, cluster, evidence), result.preemption
    if past and pod.node:
        result.preemption = past
        result.verdict += f" {past.text}"
        if not past.victims:  # Then only the text is shown.
            past.text = " ".join(filter(None, (past.text, past.why_node, past.why_victims)))
    elif past and present and present.node == past.node and not present.why_node:
        result.preemption = past.model_copy(update={"victims": present.victims or past.victims})
        status.details.append(past.text)
    elif past and not (present and present.node == past.node):
        status.details.append(f"Earlier: {past.text}")
    if result.state != "preempting" or present is None:
        return
    for victim in present.victims:
        namespace, _, name = victim.pod.partition("/")
        manifest = evidence.objects.get(kinds.POD, name, namespace)
        if manifest and is_overdue(PodFacts(manifest), evidence):
            status.details.append(f"{victim.pod} is past its grace period, and has not gone.")
            status.next_step = "Run explain on that victim to see why it has not stopped."
            text = "a pod that it preempted is stuck terminating"
            result.root_cause = RootCause(code="VictimStuck", text=text, next_step=status.next_step)
