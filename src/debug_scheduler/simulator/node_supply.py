"""The one way to add a node to a run, with its DaemonSet pods, and to delete one."""

import msgspec

from debug_scheduler.framework.node_copies import copy_of_node, unused_names
from debug_scheduler.model import kinds
from debug_scheduler.objects.states import target_node
from debug_scheduler.objects.store import Source
from debug_scheduler.simulator.admission.admitting import admit
from debug_scheduler.simulator.nodes import NewNode, parts_of_nodes
from debug_scheduler.simulator.run import Run
from debug_scheduler.simulator.supply.karpenter import count_out
from debug_scheduler.workloads.controller import copy_of_pod, pinned_to


def copy_for(run: Run, model: str) -> NewNode:
    return NewNode(copy_of_node(run.store, run.node(model), next(unused_names(run.store, model))), model)


def add_node(run: Run, node: NewNode) -> None:
    """Let the run settle before other pods are offered, since a node's daemons are there first."""
    for part in node.parts:
        admit(part, run.store)
        run.store.put(part, Source.SIMULATION)
        run.write(part)
    give_daemons(run, node.name)
    _copy_other_daemons(run, node)


def give_daemons(run: Run, node: str) -> None:
    for each in run.start.cluster.daemon_makers:
        controller = run.controller(each.ref)
        if not controller.is_active and not controller.change.is_due:
            controller.limit_to(())
        run.activate(controller)
        controller.node_added(node)


def _copy_other_daemons(run: Run, node: NewNode) -> None:
    """A DaemonSet that is not among the objects is taken to treat the copy as it treats the model."""
    for pod in [each for each in run.engine.pods_on(node.like) if each.is_daemon and not each.terminating]:
        if (manifest := run.store.get(kinds.POD, pod.name, pod.namespace)) is None:
            # The running scheduler keeps no manifests.
            run.engine.put_pod(
                msgspec.structs.replace(pod, uid=f"{pod.uid}-{node.name}", node_name=node.name)
            )
        elif run.ownership.workload(maker := run.ownership.maker(manifest)) is None:
            made = pinned_to(node.name, copy_of_pod(manifest, f"{maker.name}-{node.name}"))
            run.create_pod(run.controller(maker), made, 1)


def delete_node(run: Run, name: str) -> None:
    pods = run.pods_on(name)
    for controller in run.controllers.values():
        if controller.one_per_node:
            pods += [pod for pod in controller.pods if not pod.node and target_node(pod.manifest) == name]
    for pod in pods:
        if not pod.belongs_to_node:
            run.take_away(pod)
        run.remove(pod)
    for each in parts_of_nodes(run.store, {name}):
        run.delete(each)
        count_out(run.store, each)
    for copied in list(run.engine.pods_on(name)):
        run.engine.remove_pod(copied.uid)
