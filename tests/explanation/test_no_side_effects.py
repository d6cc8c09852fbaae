"""A question never changes the scheduler."""

import copy
import random

import pytest

from debug_scheduler.engine import sampling
from debug_scheduler.engine.scheduler import Scheduler
from debug_scheduler.explanation.members import explain
from debug_scheduler.explanation.probe import Probe
from debug_scheduler.model.node import decode_node
from debug_scheduler.model.pod_decode import decode_pod
from debug_scheduler.plugin import Plugin, Wait, after
from debug_scheduler.plugin_sdk.loading import load_plugins
from debug_scheduler.plugins.devices.ledger import Ledger
from tests.builders.objects import node, pod
from tests.builders.settings import parse_settings
from tests.driver import Driver, raw, settings
from tests.engine.churn import NODES, Churn
from tests.plugins.devices import objects as devices


def ask(scheduler, manifest):
    return explain(scheduler, decode_pod(raw(manifest), whole=True))


def with_image(manifest):
    manifest["status"]["images"] = [{"names": ["example:latest"], "sizeBytes": 500 << 20}]
    return manifest


@pytest.mark.parametrize(
    ("asked", "cordoned"), [(pod("x", nodeName="a"), False), (pod("y", nodeSelector={"only": "a"}), True)]
)
def test_a_quiet_node_keeps_its_older_image_count(asked, cordoned):
    first = with_image(node("a", labels={"only": "a"}, unschedulable=cordoned))
    driver = Driver(first, node("b"), pod("x", nodeName="a"), pod("earlier", nodeSelector={"no": "node"}))
    driver.drain()
    driver.put(with_image(node("b")))
    later = pod("later", tolerations=[{"operator": "Exists"}])

    def scores():
        return driver.judge(later).trace.scores["ImageLocality"].normalized.tolist()

    assert scores() == [23, 48]
    assert bool(ask(driver.scheduler, asked).fixes) == cordoned
    assert scores() == [23, 48]


def test_a_hook_does_not_leave_image_counts_to_begin_with_the_first_question():
    driver, hook = Driver(), after("ImageLocality", "score")(lambda: None)
    driver.scheduler = Scheduler(settings(), factories=load_plugins([hook], simulated=True).factories)
    driver.put(with_image(node("a")), node("b"), pod("earlier", nodeSelector={"no": "node"}))
    driver.drain()
    driver.put(with_image(node("b")))
    assert driver.judge(pod("later")).trace.scores["ImageLocality"].normalized.tolist() == [23, 48]


def state_of(scheduler):
    cluster, nodes = scheduler.cluster, scheduler.cluster.nodes
    return (
        [list(each) for each in (cluster.pods, cluster.nominated, nodes.row_of, *nodes.pods)],
        (set(cluster.assumed), set(cluster.evicting), nodes.touched.tolist()),
        [(each.unschedulable, each.taints, each.allocatable) for each in nodes.nodes],
        (nodes.requested("cpu").tolist(), dict(Ledger.of(cluster).taken)),
        {uid: (entry.state, entry.woken) for uid, entry in scheduler.queue.entries.items()},
        (dict(scheduler.queue.incoming), scheduler.random.getstate()),
    )


def test_a_question_that_raises_puts_everything_back():
    driver = Driver(node("a"), *(pod(name, cpu="1", nodeName="a") for name in "xyz"), pod("p"))
    driver.drain()
    before = state_of(driver.scheduler)
    probe = Probe(driver.scheduler, driver.cluster.pods["x"], without=(), call_extenders=False, seed=0)
    nodes = [decode_node(raw(each)) for each in (node("a", cpu="1"), node("new"))]
    guest = decode_pod(raw(pod("guest", cpu="1", nodeName="new")))
    with pytest.raises(KeyError), probe.lifted(), driver.cluster.supposing(nodes=nodes, placed=[guest]):
        assert state_of(driver.scheduler) != before
        with driver.cluster.supposing(absent=["y", "guest"], unnominated="p"):
            raise KeyError
    assert state_of(driver.scheduler) == before


def test_a_pod_that_outlives_its_node_gives_its_devices_back_when_it_goes():
    world = node("a"), devices.device_class(), devices.device_slice("a", 1), devices.claim("p")
    driver = Driver(*world, devices.user("p"))
    assert driver.drain() == {"p": "a"}
    driver.delete("Node", "a")
    assert Ledger.of(driver.cluster).taken
    driver.delete("Pod", "p")
    assert not Ledger.of(driver.cluster).taken


def test_a_plugin_that_is_only_asked_turns_no_waiting_pod_away():
    seen = []

    class Gang(Plugin):
        def permit(self):
            return Wait(60)

        def post_filter(self, waiting):
            for member in waiting:
                seen.append(member.name)
                member.reject("the gang does not fit")

    driver, loaded = Driver(), load_plugins([Gang], simulated=False)
    document = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
    configured = parse_settings(document, "test", extra=loaded.catalog, enable=loaded.enabled)
    driver.scheduler = Scheduler(configured, factories=loaded.factories)
    driver.put(node("a"), pod("first"))
    driver.drain()
    ask(driver.scheduler, pod("second", cpu="64"))
    assert seen == ["first"]
    assert not driver.scheduler.waiting["first"].is_settled


class Recorded(Churn):
    """Adds images, devices, cordons and sampling, and keeps all that each attempt found."""

    def __init__(self, seed):
        self.found = []
        super().__init__(seed)
        self.features |= {"cpu", "taints"}
        self.scheduler.configure(settings(percentageOfNodesToScore=50))
        self.events += [self.add_device_user]
        for manifest in (devices.device_class(), *(devices.device_slice(name, 1) for name in NODES)):
            self.put(manifest)
        for _ in range(6):
            self.change_node()

    def add_device_user(self):
        name = f"p{len(self.log)}"
        self.pods[name] = devices.user(name)
        self.put(devices.claim(name))
        self.put(self.pods[name])

    def put(self, manifest):
        super().put(with_image(manifest) if manifest["kind"] == "Node" and self.chance(0.6) else manifest)

    def attempt(self, pending):
        decision = super().attempt(pending)
        scores = {name: each.raw.tolist() for name, each in decision.trace.scores.items()}
        victims = [victim.name for victim in decision.victims]
        self.found.append((pending.name, decision.node, decision.message, victims, scores))


@pytest.mark.parametrize("seed", range(12))
def test_questions_change_no_later_decision(seed, monkeypatch):
    monkeypatch.setattr(sampling, "_FEWEST", 2)
    left_alone, asked, dice = Recorded(seed), Recorded(seed), random.Random(seed)
    for _ in range(50):
        left_alone.step()
        asked.step()
        assert asked.found == left_alone.found
        for name in dice.sample(list(asked.pods), min(len(asked.pods), 2)):
            ask(asked.scheduler, asked.pods[name])
        assert asked.scheduler.random.getstate() == left_alone.scheduler.random.getstate()
    assert asked.found
    assert state_of(asked.scheduler) == state_of(left_alone.scheduler)


@pytest.mark.parametrize("seed", range(12))
def test_changes_that_are_undone_change_no_later_decision(seed):
    left_alone, undone, dice = Recorded(seed), Recorded(seed), random.Random(seed)
    cluster = undone.cluster
    for _ in range(50):
        left_alone.step()
        undone.step()
        assert undone.found == left_alone.found
        undo = cluster.checkpoint()
        profile = copy.copy(next(iter(undone.scheduler.profiles.values())))
        profile.sampler = sampling.Sampler(100)
        other = undone.scheduler.with_profiles({profile.name: profile}, None, seed)
        for uid in dice.sample(list(cluster.pods), min(len(cluster.pods), 2)):
            cluster.remove_pod(uid)
        inner = cluster.checkpoint()
        cluster.remove_node(dice.choice(NODES))
        cluster.put_node(decode_node(raw(with_image(node(dice.choice([*NODES, "new"]))))))
        for entry in undone.scheduler.queue.entries.values():
            if entry.pod.uid not in cluster.pods and (decision := other.attempt(entry.pod)).node:
                other.admit(decision)
        if dice.random() < 0.5:
            inner()
        undo()
    ours, theirs = state_of(undone.scheduler), state_of(left_alone.scheduler)
    assert ours[1:] == theirs[1:] and list(map(sorted, ours[0])) == list(map(sorted, theirs[0]))
    assert undone.cluster.nodes.names == left_alone.cluster.nodes.names
