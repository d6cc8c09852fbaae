"""cluster-autoscaler imagines the first node of an empty group from the group's tags alone."""

from debug_scheduler.model import kinds
from debug_scheduler.model.pod import Pod
from debug_scheduler.model.well_known import is_accelerator
from debug_scheduler.model.words import listed
from debug_scheduler.objects.findings import Finding
from debug_scheduler.objects.views import View
from debug_scheduler.simulator.start import Start
from debug_scheduler.simulator.supply.node_types import is_of_machine
from debug_scheduler.simulator.supply.pools import Pool
from debug_scheduler.simulator.supply.wishes import plain_wishes

_TEMPLATE = "k8s.io/cluster-autoscaler/node-template/"


def empty_group_cause(start: Start, pod: Pod, first: Pool) -> Finding:
    """For a pod that cluster-autoscaler has not helped, where some group has no node."""
    rules = (
        rule for rule in plain_wishes(pod)[0].rules if rule.operator == "In" and not is_of_machine(rule.key)
    )
    labels = {rule.key: rule.values[0] for rule in rules}
    empty = [each for each in start.supply.pools() if each.is_unseen] or [first]
    named = [each for each in empty if any(value and value in each.name for value in labels.values())]
    groups = listed([each.name for each in named or empty])
    which = (
        f"node group {groups}" if len(named or empty) == 1 else f"the right one of the node groups {groups}"
    )
    extended = {name: value for name, value in pod.demand.requests.items() if name not in ("cpu", "memory")}
    tags = [f"label/{key}={value}" for key, value in labels.items()]
    tags += [f"resources/{name}=AMOUNT" for name in extended if not is_accelerator(name) or not labels]
    text = f"cluster-autoscaler adds no node for it, and {which} has no nodes to show what a new one is like"
    if not tags:
        return Finding(
            "EmptyNodeGroup", text, "Read the pod's Events, and check that group's machine type and taints"
        )
    nodes = [View(each) for each in start.store.all(kinds.NODE)]
    if any(key.startswith("cluster.x-k8s.io/") for each in nodes for key in each.annotations):
        step = f"Describe its nodes with capacity.cluster-autoscaler.kubernetes.io annotations on {which}"
    else:
        written = listed([_TEMPLATE + tag for tag in tags], most=6)
        is_azure = any(key.startswith("kubernetes.azure.com/") for each in nodes for key in each.labels)
        written = written.replace("/", "_") if is_azure else written
        step = f"If the pod is meant for {which}, tag that group {written}"
    return Finding("EmptyNodeGroup", f"{text}, so it knows only the labels that the group's tags give", step)
