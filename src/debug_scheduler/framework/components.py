"""The state of a cluster's components, such as a driver's pods: whoever would clear a cause may be stuck."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from debug_scheduler.framework.objects import Manifest, NodeAgent, Objects, OwnedObjects
from debug_scheduler.framework.proposals import SLIGHT, ObjectEdit, Proposal, section
from debug_scheduler.framework.tolerating import near_miss, tolerate
from debug_scheduler.model import kinds
from debug_scheduler.model.node import Node
from debug_scheduler.model.taints import Taint
from debug_scheduler.model.well_known import CENTRAL_DAEMONS


class Absence(NamedTuple):
    """Why a DaemonSet has no working pod on a node."""

    daemon_set: Manifest
    text: str
    taint: Taint | None = None  # The one that keeps it off, if that is why.

    def tolerating(self) -> Iterator[Proposal]:
        if (taint := self.taint) is not None:
            edit = ObjectEdit(self.daemon_set, lambda it: tolerate(taint, section(it, "spec", "template")))
            yield Proposal(
                f"let DaemonSet {_name(self.daemon_set)} tolerate {taint}", SLIGHT, objects=(edit,)
            )


def agents_named(objects: OwnedObjects, parts: Sequence[str]) -> list[NodeAgent]:
    return [each for each in objects.node_agents if _has_part(each.manifest, parts)]


def absence_from(objects: Objects, agent: NodeAgent, node: Node) -> Absence | None:
    manifest, rules = agent.manifest, agent.rules
    who = f"{manifest['kind']} {_name(manifest)}"
    if pod := agent.pods.get(node.name):
        trouble = trouble_of(pod)
        return Absence(manifest, f"the pod of {who} there {trouble}") if trouble else None
    for key, value in rules.node_selector.items():
        if node.labels.get(key) != value:
            return Absence(
                manifest, f"{who} has no pod there, because the node lacks the label {key}={value}"
            )
    if not rules.selects(node):
        return Absence(manifest, f"{who} has no pod there, as its node affinity leaves the node out")
    for taint in rules.untolerated(node):
        how = near_miss(agent.own_tolerations, taint) or f"it does not tolerate {taint}"
        return Absence(manifest, f"{who} has no pod there: {how}", taint)
    return Absence(manifest, f"{who} has no pod there") if objects.has_all(kinds.POD) else None


def troubles(objects: OwnedObjects, parts: Sequence[str], node: Node | None = None) -> list[str]:
    """Returns what is wrong with the component whose pods are so named. An agent counts only on `node`."""
    others = [
        pod
        for pod in objects.all(kinds.POD)
        if _has_part(pod, parts) and (not _is_daemon(pod) or _has_part(pod, CENTRAL_DAEMONS))
    ]
    agents = [
        each
        for each in agents_named(objects, parts)
        if not (others and _has_part(each.manifest, CENTRAL_DAEMONS))
    ]
    absences = [absence_from(objects, each, node) for each in agents if node]
    found = [absence.text for absence in absences if absence]
    if None in absences:  # Names overlap, and one working agent is enough.
        found = []
    if others and all(map(trouble_of, others)):
        found.append(f"the pod {_name(others[0])} {trouble_of(others[0])}")
    return found


def shows_system_pods(objects: Objects) -> bool:
    """A dump of one workload, or of one team's namespace, says nothing about what else a cluster runs."""
    homes = {each["metadata"]["namespace"] for each in objects.all(kinds.POD) if each["spec"].get("nodeName")}
    return objects.has_all(kinds.POD) and (len(homes) > 1 or "kube-system" in homes)


def is_unseen(objects: OwnedObjects, parts: Sequence[str]) -> bool:
    """Whether the input has no pod or DaemonSet with such a name, and none was hidden from it."""
    named = (*(each.manifest for each in objects.node_agents), *objects.all(kinds.POD))
    return bool(parts) and objects.has_all(kinds.POD) and not any(_has_part(each, parts) for each in named)


def trouble_of(pod: Manifest) -> str:
    """Empty if nothing shows that the pod is unwell."""
    status = pod.get("status", {})
    if not pod["spec"].get("nodeName"):
        return "is itself Pending"
    for container in (*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ())):
        if reason := container.get("state", {}).get("waiting", {}).get("reason"):
            return f"is in {reason}"
    if any((c["type"], c["status"]) == ("Ready", "False") for c in status.get("conditions", ())):
        return "is not ready"
    return ""


def _name(manifest: Manifest) -> str:
    return f"{manifest['metadata']['namespace']}/{manifest['metadata']['name']}"


def _has_part(manifest: Manifest, parts: Sequence[str]) -> bool:
    name = manifest["metadata"]["name"]
    return any(part in name for part in parts)


def _is_daemon(pod: Manifest) -> bool:
    return any(owner["kind"] == kinds.DAEMON_SET.name for owner in pod["metadata"].get("ownerReferences", ()))
