"""New nodes join one after another, and the Pending pods fill each before the next is there."""

import msgspec

from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.states import node_of
from debug_scheduler.objects.views import View
from debug_scheduler.simulator.loading import pod_of
from debug_scheduler.simulator.node_supply import add_node
from debug_scheduler.simulator.run import Run


def join_in_turn(run: Run, pending: list[Manifest]) -> None:
    """Once a pod does not fit a node, those like it are not tried there."""
    pods = [pod for pod in pending if not run.start.holds(pod)]
    if run.number > 1:  # After their backoffs, the scheduler may come to them in any order.
        run.chance.shuffle(pods)
    pods.sort(key=lambda pod: -pod["spec"].get("priority", 0))
    waiting = {View(pod).uid: (run.driver.keep(pod), _shape(pod)) for pod in pods}
    for node in run.start.added:
        add_node(run, node)
        run.settle()
        failed = set()
        for uid, (pod, shape) in list(waiting.items()):
            if shape not in failed:
                run.driver.place(pod_of(pod, run.engine.features))
                if node_of(run.driver.results[uid].manifest):
                    del waiting[uid]
                else:
                    failed.add(shape)


def _shape(pod: Manifest) -> bytes:
    spec = pod["spec"]
    sizes = [(each.get("resources"), each.get("ports")) for each in spec["containers"]]
    rules = [
        spec.get(each) for each in ("affinity", "nodeSelector", "tolerations", "topologySpreadConstraints")
    ]
    claims = [each.get("persistentVolumeClaim") for each in spec.get("volumes", ())]
    return msgspec.json.encode(
        [View(pod).namespace, pod["metadata"].get("ownerReferences"), sizes, rules, claims]
    )
