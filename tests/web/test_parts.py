import asyncio
import gc
import threading

import pytest

from debug_scheduler import Snapshot
from debug_scheduler.api import load_policy
from debug_scheduler.errors import UserError
from debug_scheduler.framework.cycle import Cycle
from debug_scheduler.sandbox.masking import masked, unmasked, without_hidden
from debug_scheduler.simulator.loading import pod_of, scheduler_of
from debug_scheduler.web.overview import cause_in
from debug_scheduler.web.sources import Files
from debug_scheduler.web.traces import Traces, size_of
from tests.builders.objects import node, pod

SNAPSHOT = Snapshot.from_objects([*(node(f"n{n}") for n in range(100)), *(pod(f"p{n}") for n in range(5))])


def decisions():
    scheduler = scheduler_of(SNAPSHOT.given, load_policy())
    return [
        scheduler.attempt(pod_of(manifest, scheduler.cluster.features))
        for manifest in SNAPSHOT.pending_pods()
    ]


def test_the_oldest_traces_go_when_the_budget_is_spent():
    made = decisions()
    made[0].trace.pack()  # As it is when kept.
    size = size_of(made[0].trace)
    assert size > 100 * 8 * (2 + len(made[0].trace.scores))
    traces = Traces(3 * size)
    for index in (0, 1, 2, 0, 3, 4):
        traces.keep(made[index])
    assert [traces.of(each.pod) is not None for each in made] == [True, False, False, True, True]
    assert traces.size == 3 * size


def test_a_trace_is_not_shown_for_a_placement_that_it_did_not_make():
    decision, traces = decisions()[0], Traces()
    traces.keep(decision)
    assert traces.of(decision.pod.on(decision.node)).trace is decision.trace
    assert traces.of(decision.pod.on("elsewhere")) is None


def test_a_kept_trace_lets_its_cycle_go():
    def cycles():
        gc.collect()
        return sum(type(each) is Cycle for each in gc.get_objects())

    traces, before = Traces(), cycles()
    traces.keep(decisions()[0])
    assert traces.size
    assert cycles() == before


def test_an_explanation_runs_off_the_event_loop_and_is_made_once_for_many_readers():
    threads = []

    class Noting(Files):
        def _answer(self, *arguments):
            threads.append(threading.current_thread())
            return super()._answer(*arguments)

    async def read():
        backend = Noting(SNAPSHOT.given, load_policy())
        asked = await backend.pod("default", "p0")
        await asyncio.gather(*(backend.answer(asked, (), 10) for _ in range(10)))

    asyncio.run(read())
    assert len(threads) == 1
    assert threads[0] is not threading.current_thread()


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ("0/3 nodes are available: 3 Insufficient example.com/gpu.", "not enough example.com/gpu"),
        (
            "0/9 nodes are available: 1 node(s) had untolerated taint {a.b/c: }, 8 Insufficient cpu. "
            "preemption: 0/9 nodes are available: 9 No preemption victims found for incoming pod.",
            "not enough cpu; taint not tolerated",
        ),
        (
            "0/2 nodes are available: pod has unbound immediate PersistentVolumeClaims. preemption: no.",
            "volume claim not bound",
        ),
        ("no nodes available to schedule pods", "there are no nodes"),
    ],
)
def test_a_cause_has_no_counts(message, cause):
    assert cause_in(message) == cause


def test_hidden_values_come_back_after_any_rearrangement():
    values = [{"name": "A", "value": "one"}, {"name": "A", "value": "<two>"}, {"name": "B", "valueFrom": {}}]
    original = {"containers": [{"name": "x", "env": values}], "tlsConfig": {"keyData": "three"}}
    shown = masked(original)
    assert not any(secret in repr(shown) for secret in ("one", "two", "three"))
    assert unmasked(shown, original) == original
    shown["containers"][0]["env"].reverse()
    shown["containers"][0]["name"] = "renamed"
    assert unmasked(shown, original)["containers"] == [{"name": "renamed", "env": values[::-1]}]
    assert without_hidden('"Value": "\\u003ctwo\\u003e"', original) == '"Value": <hidden x/A (2)>'
    with pytest.raises(UserError, match="<hidden x/B> stands for no value"):
        unmasked({"value": "<hidden x/B>"}, original)
