"""Names the pods that hold a scarce resource, and those that fill a node's limit on pods."""

from collections import Counter

import numpy as np

from debug_scheduler.cluster.arrays import Mask
from debug_scheduler.cluster.nodes import POD_COUNT
from debug_scheduler.framework.diagnosis import Account, Case
from debug_scheduler.model.pod import Pod
from debug_scheduler.model.words import counted, listed

_NAMED = 3


def holders_of(case: Case, resource: str, nodes: Mask) -> list[Pod]:
    """Returns the largest first."""
    pods = (pod for row in np.flatnonzero(nodes).tolist() for pod in case.view.pods(row))
    holders = [pod for pod in pods if pod.demand.requests.get(resource)]
    return sorted(holders, key=lambda pod: (-pod.demand.requests[resource], str(pod)))


def by_owner(case: Case, pods: list[Pod]) -> list[str]:
    """Returns phrases such as "14 pods of Deployment ml/serve", the largest group first."""
    return [f"{counted(count, 'pod')} {owner}" for owner, count in _owners(case, pods).most_common()]


def pod_limit(case: Case, nodes: Mask, where: str) -> Account:
    table = case.cycle.cluster.nodes
    limits = table.allocatable(POD_COUNT)
    row = min(np.flatnonzero(nodes).tolist(), key=lambda row: table.nodes[row].name)
    limit, low, high = int(limits[row]), int(limits[nodes].min()), int(limits[nodes].max())
    span = counted(low, "pod") if low == high else f"{low} to {high} pods"
    text = f"the limit of {span} per node is reached on {where}"
    shares, pods = _shares(case, row), list(case.view.pods(row))
    if not shares:
        return Account(text)
    owner, most = shares.most_common(1)[0]
    named = [f"{counted(count, 'pod')} {name}" for name, count in shares.most_common(_NAMED)]
    if rest := len(pods) - sum(count for _, count in shares.most_common(_NAMED)):
        named.append(counted(rest, "other pod"))
    text += f": {case.places.short(table.nodes[row].name)} holds {listed(named, most=len(named))}"
    raising = f"raise the kubelet's maxPods above {limit} if the pod network has enough addresses"
    if case.daemons.held[row, POD_COUNT] * 2 >= limit:
        return Account(text, f"use nodes that allow more pods, remove a DaemonSet, or {raising}")
    if most * 2 > limit > 1 and owner != _owner(case, case.cycle.pod):
        return Account(text, f"run fewer pods {owner}, add a node, or {raising}")
    return Account(text)


def _shares(case: Case, row: int) -> Counter[str]:
    pods = sorted(case.view.pods(row), key=str)
    daemons = [pod.controller.name for pod in pods if pod.controller and pod.is_daemon]
    names = list(dict.fromkeys(daemons))
    shares = Counter({f"of the DaemonSet{'s' * bool(names[1:])} {listed(names)}": len(daemons)})
    return shares + _owners(case, [pod for pod in pods if not pod.is_daemon])


def _owners(case: Case, pods: list[Pod]) -> Counter[str]:
    examples = {(pod.namespace, pod.controller): pod for pod in pods}
    owners = {key: _owner(case, pod) for key, pod in examples.items()}
    return Counter(owners[pod.namespace, pod.controller] for pod in pods)


def _owner(case: Case, pod: Pod) -> str:
    """Returns the words that follow "pods"."""
    if pod.controller is None or pod.belongs_to_node:
        return f"without a controller in namespace {pod.namespace}"
    if workload := case.objects.workload_of(pod):
        return f"of {workload.manifest['kind']} {pod.namespace}/{workload.manifest['metadata']['name']}"
    return f"of {pod.controller.kind} {pod.namespace}/{pod.controller.name}"
