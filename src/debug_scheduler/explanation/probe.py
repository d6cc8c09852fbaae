"""Runs the engine for a question, and leaves the scheduler as it was."""

import copy
import random
from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager
from typing import Protocol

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


class Quota(Protocol):
    """What is used of a namespace's ResourceQuotas."""

    def take(self, pod: Manifest) -> str:
        """Counts the pod, or returns why it is refused."""

    def release(self, pod: Manifest) -> None: ...


class Admit(Protocol):
    def __call__(self, pod: Manifest, others: Sequence[Manifest], /) -> Manifest | None:
        """A new pod as the API server would store it, with some objects changed; or None if it refuses it."""

    def quota(self) -> Quota:
        """A fresh count, for one trial."""

    def limits_freed_for(self, new: Manifest) -> list[Manifest]:
        """Returns the quotas and LimitRanges, if they admit `new` only once its namesake is gone."""


class Probe:
    """Has its own sampler and random generator, so that the scheduler's do not move on."""

    def __init__(
        self, scheduler: Scheduler, pod: Pod, *, without: Collection[str], call_extenders: bool, seed: int
    ) -> None:
        self.scheduler, self.cluster = scheduler, scheduler.cluster
        self.pod = pod.on("")
        self.profile = copy.copy(scheduler.profile_of(pod) or next(iter(scheduler.profiles.values())))
        self.profile.sampler = Sampler(100)
        self.profile.at = {
            point: {name: plugin for name, plugin in plugins.items() if name not in without}
            for point, plugins in self.profile.at.items()
        }
        self.extenders = scheduler.extenders if call_extenders else None
        self._seed = seed

    def manifest(self) -> Manifest:
        """A copy of the pod's, without its node. Empty if the pod was decoded without one."""
        manifest: Manifest = msgspec.json.decode(self.pod.manifest or b'{"metadata":{},"spec":{}}')
        manifest["spec"].pop("nodeName", None)
        return manifest

    def decode(self, manifest: Manifest) -> Pod:
        return decode_pod(msgspec.json.encode(manifest), self.cluster.features)

    def cycle(self, pod: Pod) -> Cycle:
        cycle = self.scheduler.cycle(pod)
        cycle.random, cycle.extenders = random.Random(self._seed), self.extenders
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
        """The cluster without the pod itself."""
        return self.cluster.supposing(absent=[self.pod.uid])
