"""Runs the engine for a question, and leaves the scheduler as it was."""

import copy
import random
from collections.abc import Collection
from contextlib import AbstractContextManager

import msgspec

from debug_scheduler.config.catalog import Point
from debug_scheduler.engine.attempt import attempt
from debug_scheduler.engine.sampling import Sampler
from debug_scheduler.engine.scheduler import Scheduler
from debug_scheduler.framework.cycle import Cycle
from debug_scheduler.framework.decision import Decision
from debug_scheduler.framework.objects import Manifest
from debug_scheduler.framework.waiting import HeldPod
from debug_scheduler.model.pod import Pod
from debug_scheduler.model.pod_decode import decode_pod


class Probe:
    """Has its own sampler and random generator, so that the scheduler's do not move on."""

    def __init__(
        self,
        scheduler: Scheduler,
        pod: Pod,
        *,
        without: Collection[str],
        call_extenders: bool,
        seed: int | random.Random,
    ) -> None:
        """`seed` decides ties. It may be a scheduler's generator, which is then only copied."""
        self.scheduler, self.cluster = scheduler, scheduler.cluster
        self.pod = pod.on("")
        self.profile = copy.copy(scheduler.profile_of(pod) or next(iter(scheduler.profiles.values())))
        self.profile.sampler = Sampler(100)
        self.profile.at = {
            point: {name: plugin for name, plugin in plugins.items() if name not in without}
            for point, plugins in self.profile.at.items()
        }
        self.extenders = scheduler.extenders if call_extenders else None
        self.seed = seed if isinstance(seed, int) else 0
        self._ties = None if isinstance(seed, int) else seed

    def manifest(self) -> Manifest:
        """Returns a copy of the pod's manifest, without its node. It is empty if the pod kept none."""
        manifest: Manifest = msgspec.json.decode(self.pod.manifest or b'{"metadata":{},"spec":{}}')
        manifest["spec"].pop("nodeName", None)
        return {"apiVersion": "v1", "kind": "Pod"} | manifest

    def decode(self, manifest: Manifest) -> Pod:
        return decode_pod(msgspec.json.encode(manifest), self.cluster.features)

    def cycle(self, pod: Pod) -> Cycle:
        cycle = self.scheduler.cycle(pod)
        cycle.random = copy.copy(self._ties) if self._ties else random.Random(self.seed)
        cycle.extenders = self.extenders
        # Copies, as users' plugins may allow or reject these pods in any phase.
        waits = [wait for wait in self.scheduler.waiting.values() if not wait.is_settled]
        cycle.waiting = {wait.pod.uid: HeldPod(wait.pod, wait.timeouts) for wait in waits}
        return cycle

    def attempt(self, pod: Pod, *, preempt: bool = True) -> Decision:
        profile = self.profile
        if not preempt:
            profile = copy.copy(profile)
            profile.at = profile.at | {Point.POST_FILTER: {}}
        return attempt(profile, self.cycle(pod))

    def lifted(self) -> AbstractContextManager[None]:
        """Supposes that the pod itself is not placed."""
        return self.cluster.supposing(absent=[self.pod.uid])
