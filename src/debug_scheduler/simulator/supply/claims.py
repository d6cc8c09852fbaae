"""Follows a NodeClaim: whether its machine was launched, registered, and became fit for pods."""

from debug_scheduler.model.text import clip
from debug_scheduler.objects.findings import Finding
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.states import condition, created_at, holds
from debug_scheduler.objects.views import View
from debug_scheduler.simulator.loading import LoadedCluster
from debug_scheduler.simulator.supply.karpenter import claims_of

LAUNCH_SECONDS, PROVISION_SECONDS = 5 * 60, 15 * 60  # Then the autoscaler gives up on a node.
# Karpenter deletes a NodeClaim when it gives up, so one that never registers is only seen before that.
_JOIN_MINUTES = 5
_LONGEST_MESSAGE = 300


def claim_trouble(claim: Manifest, age: float) -> Finding | None:
    """Returns None while all is as it should be, at that age in seconds."""
    name = f"NodeClaim {View(claim).name}"
    step = next((each for each in ("Launched", "Registered", "Initialized") if not holds(claim, each)), "")
    found = condition(claim, step)
    said = clip(" ".join(str(found.get("message") or found.get("reason") or "").split()), _LONGEST_MESSAGE)
    quoted = f': "{said}"' * bool(said and found.get("reason") != "AwaitingReconciliation")
    if step == "Launched" and (quoted or age > LAUNCH_SECONDS):
        return Finding(
            "NodeLaunchFailed",
            f"{name} could not be launched{quoted}",
            "Check the cloud's quota, its available capacity and the NodeClass, "
            "or let the NodePool use more instance types",
        )
    if step == "Registered" and _JOIN_MINUTES * 60 < age <= PROVISION_SECONDS:
        return Finding(
            "NodeLate",
            f"{name} is over {_JOIN_MINUTES} minutes old, and its machine was launched "
            "but has not joined the cluster",
            "Read the machine's kubelet log, since the cluster's objects do not show why. Check that the "
            "role in the NodeClass may join the cluster, and that the machine can reach the API server",
        )
    if not step or age <= PROVISION_SECONDS:
        return None
    if step == "Registered":
        return Finding(
            "NodeNotRegistered",
            f"the machine of {name} was launched, and never joined the cluster",
            "Read the machine's kubelet log, and check the role, network and image in the NodeClass",
        )
    node = claim.get("status", {}).get("nodeName") or "its node"
    steps = {
        "ResourceNotRegistered": f"Install the driver and the device plugin on {node}",
        "NodeNotReady": f"See why {node} is not ready; often the network plugin has not started",
    }
    return Finding(
        "NodeNotInitialized",
        f"{name} became {node}, which never finished starting{quoted}",
        steps.get(found.get("reason", ""), f"Check the DaemonSet that should remove that taint from {node}"),
    )


def pool_doubt(cluster: LoadedCluster, pool: Manifest) -> str:
    """Returns what went wrong with the NodePool's newest node, as the next may fare no better."""
    claims = claims_of(cluster.store, View(pool).name)
    newest = max(claims, key=created_at, default=None)
    if newest is None or holds(newest, "Initialized"):
        return ""
    trouble = claim_trouble(newest, cluster.given.clock.age_of(created_at(newest)))
    return trouble.text if trouble else ""
