"""From a snapshot and a policy to the engine's state."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

import msgspec

from debug_scheduler.cluster.state import Cluster
from debug_scheduler.config.settings import Settings
from debug_scheduler.engine.registry import BUILT_IN, Factories
from debug_scheduler.engine.scheduler import Scheduler
from debug_scheduler.errors import UserError
from debug_scheduler.framework.cycle import Extenders
from debug_scheduler.model import kinds
from debug_scheduler.model.pod import Pod
from debug_scheduler.model.pod_decode import decode_pod
from debug_scheduler.offline.documents import without_gc
from debug_scheduler.offline.manifests import title
from debug_scheduler.offline.schema import Manifest
from debug_scheduler.offline.snapshot import Snapshot


@dataclass(frozen=True)
class Policy:
    """All that decides: the configuration, the plugins' code, and a way to call extenders if they may be."""

    settings: Settings
    factories: Factories = field(default_factory=lambda: BUILT_IN)
    extenders: Extenders | None = None
    warnings: tuple[str, ...] = ()


def pod_of(manifest: Manifest) -> Pod:
    """The engine's view of a pod, as if it had no node yet."""
    spec = {name: value for name, value in manifest["spec"].items() if name != "nodeName"}
    return decode_pod(msgspec.json.encode(manifest | {"spec": spec}))


def unreadable(manifest: Manifest, error: Exception) -> UserError:
    return UserError(f"{title(manifest)}: {error}")


def cluster_of(snapshot: Snapshot) -> Cluster:
    """Nodes, the pods on them, nominated pods, and all else that an attempt reads."""
    cluster = Cluster()
    with without_gc():
        for kind in kinds.WATCHED:
            for manifest in snapshot.all(kind):
                try:
                    cluster.update(kind, msgspec.json.encode(manifest))
                except (ValueError, TypeError, OverflowError) as error:
                    raise unreadable(manifest, error) from None
    for manifest in snapshot.pending_pods():
        if node := manifest.get("status", {}).get("nominatedNodeName"):
            pod = pod_of(manifest)
            cluster.nominated[pod.uid] = pod.on(node)
    return cluster


def scheduler_of(
    snapshot: Snapshot,
    policy: Policy,
    seed: int | None = None,
    queue_clock: Callable[[], float] | None = None,
) -> Scheduler:
    """With an empty queue. `scheduler.attempt(pod_of(manifest))` then answers for any pod."""
    return Scheduler(
        policy.settings,
        cluster_of(snapshot),
        factories=policy.factories,
        extenders=policy.extenders,
        clock=time.monotonic,
        queue_clock=queue_clock,
        seed=seed or 0,
        adopts_strays=True,
    )
