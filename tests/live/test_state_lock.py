import asyncio
import threading
from unittest.mock import Mock

from debug_scheduler.live.loop import Loop
from debug_scheduler.live.state_lock import StateLock
from tests.builders.objects import node, pod
from tests.driver import Driver


def test_changes_wait_in_order_for_slow_work_even_if_its_caller_is_cancelled():
    async def scenario():
        lock, release, seen = StateLock(), threading.Event(), []
        caller = asyncio.create_task(lock.slow(release.wait))
        await asyncio.sleep(0)
        caller.cancel()
        for change in "ab":
            lock.apply(seen.append, change)
        reader = asyncio.create_task(lock.quick(lambda: list(seen)))
        await asyncio.sleep(0)
        assert seen == []
        release.set()
        return await reader

    assert asyncio.run(scenario()) == ["a", "b"]


def test_a_pod_bound_while_its_attempt_waited_for_a_turn_is_not_assumed_over_itself():
    driver = Driver(node("ours"), node("theirs", unschedulable=True), pod("p"))
    entry = driver.queue.pop()
    driver.put(pod("p", nodeName="theirs"))
    assert Loop(driver.scheduler, StateLock(), *[Mock()] * 6)._decide(entry) == []
    assert driver.cluster.pods["p"].node_name == "theirs"
