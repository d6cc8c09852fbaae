"""Giving way, on a clock that only sleeping moves."""

import asyncio
import contextlib
from types import SimpleNamespace

import pytest

from debug_scheduler.live.metrics import Metrics
from debug_scheduler.live.sharing import rivals as module
from debug_scheduler.live.state_lock import StateLock
from debug_scheduler.model.pod_decode import decode_pod
from tests.builders.objects import node, pod
from tests.driver import Driver, raw

FAILED = {"conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}]}


class World(Driver):
    def __init__(self):
        super().__init__(node("a"), pod("ours", cpu="3"))
        self.entry, self.each_moment = self.queue.pop(), lambda: None
        self.rivals = module.Rivals(self.scheduler, StateLock(), Metrics(self.scheduler))

    def theirs(self, name="theirs", status=None, **spec):
        manifest = pod(name, cpu="3", schedulerName="other", **spec) | {"status": status or {}}
        self.put(manifest)
        self.rivals.observe(decode_pod(raw(manifest)))

    async def sleep(self, seconds):
        self.now += seconds
        self.each_moment()

    def wait(self):
        began = self.now
        while self.rivals.contest(self.entry, "a"):
            asyncio.run(self.rivals.give_way(self.entry, "a"))
        return self.now - began


@pytest.fixture
def world(monkeypatch):
    made = World()
    monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: made.now))
    monkeypatch.setattr(module, "asyncio", SimpleNamespace(sleep=made.sleep))
    return made


def test_a_stuck_scheduler_with_ever_new_pods_holds_up_a_backlog_for_under_a_second(world):
    world.each_moment = lambda: world.theirs(f"theirs-{world.now}")
    world.theirs()
    assert 0.5 < sum(world.wait() for _ in range(20)) < 1


def test_an_absent_schedulers_old_pod_holds_up_nothing(world):
    world.theirs()
    world.now += 1
    assert world.wait() == 0


def test_the_wait_ends_soon_after_their_pod_is_tried(world):
    world.theirs()
    world.each_moment = lambda: world.now > 0.05 and world.theirs(status=FAILED)
    assert 0.05 < world.wait() < 0.2


def test_their_failed_pod_counts_only_when_ours_is_retried_and_a_gated_one_never(world):
    world.theirs("gated", schedulingGates=[{"name": "queue"}])
    world.theirs(status=FAILED)
    assert world.wait() == 0
    world.entry.attempts += 1
    assert world.wait() > 0


def test_a_nomination_is_dropped_half_a_minute_after_its_last_victim_has_gone(world):
    victim = pod("victim", nodeName="a")
    victim["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z"
    world.put(victim)
    world.theirs(status=FAILED | {"nominatedNodeName": "a"})

    def each_moment():
        if world.now > 100:
            world.delete("Pod", "victim", "default")
        if world.now > 200 or not world.cluster.nominated:
            raise TimeoutError

    world.each_moment = each_moment
    with contextlib.suppress(TimeoutError):
        asyncio.run(world.rivals.drop_idle_nominations())
    assert 130 < world.now < 140
