import json
import random
from datetime import UTC, datetime

import pytest

from debug_scheduler.annotations import keys
from debug_scheduler.annotations.rendering import size_of
from debug_scheduler.live.writing.etcd_budget import COPIES, WINDOW_SECONDS, EtcdBudget
from debug_scheduler.model.durations import timestamp

LIMIT = 1 << 20


class World:
    def __init__(self):
        self.now = 1_800_000_000
        self.budget = EtcdBudget(LIMIT, lambda: self.now)

    def results(self, size, ago=0, note=""):
        time = timestamp(datetime.fromtimestamp(self.now - ago, UTC))
        summary = {"version": 1, "time": time, "outcome": "scheduled", "detail": "full", "revision": note}
        annotations = {keys.SUMMARY: json.dumps(summary | {"nodes": {"total": 1, "feasible": 1}})}
        return annotations | {keys.FILTER: "x" * (size - size_of(annotations) - len(keys.FILTER))}


@pytest.mark.parametrize("seed", range(10))
def test_neither_account_passes_the_limit(seed):
    rng, world = random.Random(seed), World()
    budget, pods, unseen, writes = world.budget, {}, {}, []
    for step in range(3000):
        world.now += rng.choice([0, 0, 1, 30])
        uid, is_failure = str(rng.randrange(400)), rng.random() < 0.5
        if uid in unseen:
            budget.observe(uid, unseen.pop(uid))
        elif rng.random() < 0.1:
            budget.forget(uid)
            pods.pop(uid, None)
        else:
            room = budget.room(uid, is_failure=is_failure)
            sizes = {"full": 40_000, "compact": 7000, "summary": 500}
            if size := next((size for detail, size in sizes.items() if size <= room[detail]), 0):
                unseen[uid], pods[uid] = world.results(size, note=str(step)), size
                budget.promise(uid, unseen[uid])
                writes.append((world.now, size))
        assert sum(pods.values()) <= LIMIT
        assert COPIES * sum(size for at, size in writes if at > world.now - WINDOW_SECONDS) <= LIMIT
    assert {size for _, size in writes} >= {7000, 500}


def test_a_restart_counts_what_pods_hold_and_what_was_written_lately():
    world = World()
    world.budget.observe("old", world.results(5000, ago=700) | {"own": "x" * 9000})
    world.budget.observe("new", world.results(1000, ago=500))
    world.budget.observe("forged", world.results(1000, ago=-(10**6)))
    assert (world.budget.held, world.budget.recent) == (7000, 2000 * COPIES)
    world.budget.forget("new")
    assert (world.budget.held, world.budget.recent) == (6000, 2000 * COPIES)
    world.now += WINDOW_SECONDS
    assert world.budget.recent == 0


def test_a_pod_that_is_updated_more_often_or_later_costs_each_further_copy():
    world = World()
    results = world.results(1000)
    for _ in range(COPIES + 3):
        world.budget.observe("chatty", results)
    world.budget.observe("quiet", results)
    assert world.budget.recent == 1000 * (2 * COPIES + 3)
    world.now += WINDOW_SECONDS
    world.budget.observe("quiet", results)
    assert world.budget.recent == 1000


def test_a_failed_write_costs_nothing_and_failures_have_more_room():
    world = World()
    world.budget.promise("refused", world.results(9000))
    world.budget.cancel("refused")
    assert (world.budget.held, world.budget.recent) == (0, 0)
    failure, success = (world.budget.room(is_failure=each) for each in (True, False))
    assert all(failure[detail] > success[detail] for detail in failure)
