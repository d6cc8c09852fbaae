"""Which of some files' objects go into the sandbox, with the changes that only the whole set can tell."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from debug_scheduler.model import kinds
from debug_scheduler.model.words import counted, listed
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.states import condition, is_active
from debug_scheduler.objects.store import clone, controller_of, is_stored
from debug_scheduler.sandbox.sandbox import UNNAMED
from debug_scheduler.sandbox.targets import EditTarget, is_built_in, target_of
from debug_scheduler.workloads.deployment import Deployment
from debug_scheduler.workloads.job import Job
from debug_scheduler.workloads.replica_set import ReplicaSet

_INDEX = "batch.kubernetes.io/job-completion-index"


def owner_of(manifest: Manifest) -> EditTarget | None:
    kind, _, name = controller_of(manifest) or ("", "", "")
    return (
        EditTarget.of(kinds.BY_NAME[kind], target_of(manifest).namespace, name)
        if kind in kinds.BY_NAME
        else None
    )


def pod_spec_of(manifest: Manifest) -> Manifest:
    spec: Manifest = manifest.get("spec", {})
    return spec if manifest["kind"] == "Pod" else spec.get("template", {}).get("spec", {})


def is_worth_copying(manifest: Manifest) -> bool:
    target = target_of(manifest)
    return not _was_deleted(manifest) and (
        is_active(manifest)
        if target.kind is kinds.POD
        else target.kind is kinds.NAMESPACE or not is_built_in(target)
    )


def _was_deleted(manifest: Manifest) -> bool:
    """A copy would not be in deletion. Others still depend on a node, a namespace or a volume that is."""
    is_kept = manifest["kind"] in ("Node", "Namespace", "PersistentVolume")
    return "deletionTimestamp" in manifest["metadata"] and not is_kept


def select(given: Sequence[Manifest], served: Collection[str]) -> tuple[list[Manifest], list[str]]:
    """Copies, and notes on what cannot be kept. `served` are the names of our profiles."""
    objects = [clone(each) for each in given if is_worth_copying(each)]
    children: dict[EditTarget | None, list[Manifest]] = {}
    for each in objects:
        children.setdefault(owner_of(each), []).append(each)
    idle_jobs = []
    for each in objects:
        if each["kind"] == "Deployment":
            _tell_revisions_apart(each, children.get(target_of(each), []))
        elif (
            each["kind"] == "Job" and is_stored(each) and not _resume(each, children.get(target_of(each), []))
        ):
            idle_jobs.append(each)
    notes = [*_losses(given), *_adopt_schedulers(objects, served)]
    if idle_jobs:
        names = listed([target_of(each).name for each in idle_jobs])
        notes.append(f"Left out {counted(len(idle_jobs), 'Job')} that would start again here: {names}")
    left_out = set(map(id, idle_jobs))
    return [each for each in objects if id(each) not in left_out], notes


def _tell_revisions_apart(deployment: Manifest, replica_sets: list[Manifest]) -> None:
    """A snapshot leaves out what some differ by, and the controller would go back to the oldest."""
    templated = [found for each in replica_sets if (found := ReplicaSet(each)).template]
    current = Deployment(deployment).current_among(templated)
    for each in templated:
        if each is not current:
            marks = each.template.setdefault("metadata", {}).setdefault("annotations", {})
            marks["debug-scheduler/earlier-revision"] = each.name


def _resume(job: Manifest, pods: list[Manifest]) -> bool:
    """Makes a cluster's Job adopt its pods and do only what is left. False if it cannot."""
    spec, succeeded = job["spec"], job.get("status", {}).get("succeeded", 0)
    is_indexed = spec.get("completionMode") == "Indexed"
    is_suspended = spec.get("suspend") and not succeeded
    if not (is_suspended or (pods and Job(job).wanted)) or (is_indexed and succeeded):
        return False
    spec["manualSelector"] = True
    if "completions" in spec:
        spec["completions"] -= succeeded
    for pod in pods:  # A snapshot keeps the label, and the controller reads the annotation.
        if is_indexed and (index := pod["metadata"].get("labels", {}).get(_INDEX)):
            pod["metadata"].setdefault("annotations", {})[_INDEX] = index
    return True


def _adopt_schedulers(objects: list[Manifest], served: Collection[str]) -> Iterator[str]:
    """Ours stands in for another scheduler, unless that placed nothing in its own cluster either."""
    specs = [(each, pod_spec_of(each)) for each in objects]
    working = {
        spec.get("schedulerName") for each, spec in specs if spec.get("nodeName") or not is_stored(each)
    }
    adopted = sorted(name for name in working if name and name not in served)
    for _, spec in specs:
        if spec.get("schedulerName") in adopted:
            spec["schedulerName"] = UNNAMED
    if adopted:
        yield f"Pods for the scheduler {listed(adopted)} go to ours here"


def _losses(given: Sequence[Manifest]) -> Iterator[str]:
    counts: Counter[tuple[str, str]] = Counter()
    for each in given:
        if each["kind"] == "Pod" and not is_active(each):
            counts["Left out, as finished or terminating", "pod"] += 1
        elif _was_deleted(each):
            counts["Left out, as being deleted", each["kind"]] += 1
        elif each["kind"] == "Node" and condition(each, "Ready").get("status", "True") != "True":
            counts["Not ready in the file, and Ready here", "node"] += 1
        elif (
            each["kind"] == "Pod"
            and condition(each, "Ready").get("status") == "False"
            and each["spec"].get("nodeName")
        ):
            counts["Not ready in the file, and ready here", "pod"] += 1
        elif each["kind"] == "ResourceClaim" and controller_of(each):
            counts["Made from a template, and so created again beside its copy", "ResourceClaim"] += 1
    return (f"{what}: {counted(count, noun)}" for (what, noun), count in counts.items())
