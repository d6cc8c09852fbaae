"""What a rehearsal could not try or see."""

from collections.abc import Iterator

from debug_scheduler.model import kinds
from debug_scheduler.model.storage import SELECTED_NODE
from debug_scheduler.model.words import listed, shell_words
from debug_scheduler.objects.claims import claim_names
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.store import Ref, Source, is_from_cluster, key_of
from debug_scheduler.objects.templates import compare_templates
from debug_scheduler.objects.views import View
from debug_scheduler.reports.verdict import Unchecked
from debug_scheduler.simulator.admission.creation import WORKED_OUT
from debug_scheduler.simulator.driver import PodResult
from debug_scheduler.simulator.run import Run
from debug_scheduler.simulator.runs import Gate
from debug_scheduler.workloads.job import JobController
from debug_scheduler.workloads.replicas import CopyingController

_OUR_NAME = "debug-scheduler"


def unchecked_in(run: Run, gate: Gate) -> list[Unchecked]:
    """With `changed_only`, it says nothing about the pods that were waiting before."""
    store = run.start.store
    results = [
        each
        for uid, each in run.driver.results.items()
        if not gate.changed_only or run.pods[uid].is_made or store.source(each.manifest) is Source.FILE
    ]
    objects = [
        Unchecked(
            what=str(ref), why=f"it could make pods, and was not simulated; {_to_accept(ref)}", counts=True
        )
        for ref in dict.fromkeys(store.applied.unsimulated)
        if not gate.allows_unchecked(ref)
    ]
    of_workloads = ((str(ref), why) for ref, why in _of_workloads(run) if not gate.allows_unchecked(ref))
    others = dict.fromkeys((*of_workloads, *_of_pods(run, results), *_of_new_volumes(run), *_unseen(run)))
    return objects + [Unchecked(what=what, why=why) for what, why in others]


def _to_accept(ref: Ref) -> str:
    return f"to accept that, pass {shell_words('--allow-unchecked', f'{ref.kind}/{ref.name}'.rstrip('/'))}"


def _of_workloads(run: Run) -> Iterator[tuple[Ref, str]]:
    start = run.start
    for ref, controller in run.controllers.items():
        change = controller.change
        if (
            controller.is_active
            and (change.before or change.wants_other_pods)
            and (why := controller.held_back)
        ):
            yield ref, f"its template was not tried, since {why}"
        if (
            isinstance(controller, CopyingController)
            and controller.is_operator
            and controller.served is not None
        ):
            yield ref, "its controller was not simulated, and we assume that it recreates each pod as it was"
        if (
            controller.is_active
            and (admission := start.admission_of(ref))
            and not (admission.queue or admission.obstacle)
        ):
            yield ref, "its queue in Kueue was not seen, so we assume that it is admitted at once"
        if isinstance(controller, JobController) and controller.is_limit_unknown:
            yield ref, "it loses a pod, and this snapshot leaves out its backoffLimit"
        refusal = start.refusal_of(ref) if change.has_new_template and not controller.is_model_exact else None
        if refusal and refusal.code not in (*WORKED_OUT, "WebhookDown"):
            yield ref, f"its new pods may be refused as the current ones are: {refusal.text}"


def _of_pods(run: Run, results: list[PodResult]) -> Iterator[tuple[str, str]]:
    policy, placed = run.start.policy, [each for each in results if each.node]
    served = {"default-scheduler", _OUR_NAME, "", *run.driver.scheduler.profiles}
    for name in sorted(set(map(_scheduler_name, placed)) - served):
        yield f"the scheduler {name}", "it may not run, or may decide by other rules"
    for name in sorted(set(map(_scheduler_name, results))):
        for what in policy.settings.left_out_for(name):
            yield what, "it could not be run, so placement may differ"
    if results and policy.settings.configuration.extenders and not policy.extenders:
        yield "the extenders", "they are called only with --call-extenders"
    for each in placed:
        for name in claim_names(each.manifest):
            claim = run.store.get(kinds.VOLUME_CLAIM, name, each.namespace)
            if (
                claim
                and SELECTED_NODE in claim["metadata"].get("annotations", ())
                and not claim["spec"].get("volumeName")
            ):
                yield (
                    f"the claim {each.namespace}/{name}",
                    "its provisioner has been asked, and has not answered",
                )


def _provisioned(run: Run) -> list[Manifest]:
    """Returns the volumes that were made for `Immediate` claims."""
    return run.store.with_source(kinds.VOLUME, Source.SIMULATION)


def _of_new_volumes(run: Run) -> Iterator[tuple[str, str]]:
    classes = {each["spec"].get("storageClassName", ""): each for each in _provisioned(run)}
    for name, volume in classes.items():
        driver, nodes = volume["spec"].get("csi", {}).get("driver"), run.store.all(kinds.CSI_NODE)
        places = {
            tuple(View(node).labels.get(key) for key in each.get("topologyKeys", ()))
            for on_node in nodes
            for each in on_node["spec"].get("drivers", ())
            if each["name"] == driver and (node := run.store.get(kinds.NODE, key_of(on_node)[1]))
        }
        if len(places) > 1:
            why = "it binds immediately, so its provisioner may pick a zone that the pod cannot go to"
            yield f"the StorageClass {name}", why


def _scheduler_name(result: PodResult) -> str:
    return str(result.manifest["spec"].get("schedulerName", ""))


def _unseen(run: Run) -> Iterator[tuple[str, str]]:
    store = run.start.store
    yield from store.applied.unchecked.items()
    for what, gap in run.driver.unchecked.items():
        yield what, gap.why
    namespaces = {pod.namespace for pod in run.pods.values() if pod.is_made}
    quota_gaps = (each for each in store.unseen_context if each.kind == kinds.RESOURCE_QUOTA.name)
    pool_gaps = [
        each for each in store.unseen_context if each.kind == kinds.NODE_POOL.name and run.unplaced()
    ]
    for gap in (*store.unseen, *pool_gaps, *(each for each in quota_gaps if namespaces - {each.namespace})):
        kind = kinds.BY_NAME.get(gap.kind)
        yield kind.plural if kind else gap.kind, gap.why


def absent_kinds(run: Run) -> list[str]:
    """Returns the kinds that decide the outcome, and of which a dump or an older snapshot says nothing."""
    start, store = run.start, run.start.store
    if not any(map(is_from_cluster, store.all(kinds.NODE))):
        return []
    needed = {
        kinds.RESOURCE_QUOTA: any(pod.is_made for pod in run.pods.values()),
        kinds.DISRUPTION_BUDGET: bool(start.drained or start.lost or start.removed or run.harm.preempted),
    }
    gaps = {gap.kind for gap in (*store.unseen, *store.unseen_context)}
    return [
        kind.name
        for kind, is_needed in needed.items()
        if is_needed and kind.name not in gaps and kind.name not in store.listed and not store.all(kind)
    ]


def assumptions(run: Run, gate: Gate) -> Iterator[str]:
    start, applied = run.start, run.start.store.applied
    yield from applied.notes
    for node, taints in start.new_taints.items():
        yield f"Pods that do not tolerate {listed(sorted(map(str, taints)))} are evicted from {node}."
    if allowed := [str(ref) for ref in applied.unsimulated if gate.allows_unchecked(ref)]:
        yield f"Not simulated, as --allow-unchecked accepts: {listed(allowed, most=12)}."
    if claims := [
        each["spec"]["claimRef"]["name"] for each in _provisioned(run) if "claimRef" in each["spec"]
    ]:
        yield f"We assume that a provisioner creates a volume for {listed(claims)}."
    updates = ((before, start.store.find(before)) for before in start.store.earlier.values())
    if unsure := [
        str(Ref.of(old)) for old, new in updates if new and compare_templates(old, new) == "unknown"
    ]:
        yield (
            f"We assume that the template of {listed(unsure)} has changed, "
            "because this snapshot leaves out fields that the file sets. A new snapshot would tell."
        )
    for ref, controller in run.controllers.items():
        names = [each["name"] for added in controller.injected.values() for each in added]
        if names and controller.change.wants_other_pods:
            yield f"New pods of {ref} are given {listed(names)}, which a webhook added to its current pods."
    if start.drained and start.cluster.given.taken_at and kinds.RESOURCE_QUOTA.name in absent_kinds(run):
        yield "This snapshot predates emptyDir volumes, so local data that would be lost is not named."
    if start.lost and any(
        each.refusal and each.refusal.code == "QuotaExceeded" for each in run.controllers.values()
    ):
        yield "A quota goes on counting the pods of a lost node until a recount, which may take many minutes."
    made = (pod for pod in run.pods.values() if pod.is_made and not (pod.is_gone or pod.belongs_to_node))
    if not start.changes.one_at_a_time and (back := [str(pod) for pod in made if pod.node in start.drained]):
        yield f"These pods tolerate the cordon, and came back to a drained node: {listed(back)}."
