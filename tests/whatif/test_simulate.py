"""The in-memory driver, through the Python API and the `simulate` command."""

import json
from pathlib import Path

import pytest
import yaml

from debug_scheduler import simulate
from debug_scheduler.annotations import keys
from debug_scheduler.api import as_input
from debug_scheduler.assembly import Policy
from debug_scheduler.config.catalog import PluginInfo, Point
from debug_scheduler.engine.registry import BUILT_IN
from debug_scheduler.framework.plugin import PermitWait, Plugin
from debug_scheduler.simulator.play import play
from debug_scheduler.simulator.run import Run
from debug_scheduler.simulator.start import Start
from debug_scheduler.whatif.simulation import simulation_of
from tests.builders.manifests import names, node, pod, resource, run, workload, write
from tests.builders.settings import load_settings

CONFIG = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
ZONE = "topology.kubernetes.io/zone"
SITUATIONS = Path(__file__).parents[2] / "examples" / "situations"
EXPECTED = json.loads((SITUATIONS / "expected.json").read_text())


def test_the_list_holds_node_condition_and_annotations(tmp_path):
    nodes = [node(name, memory="32Gi") for name in ("a", "b")]
    size = {"cpu": "100m", "memory": "16Gi"}
    file = write(
        tmp_path / "in.json",
        *nodes,
        pod("old", nodeName="a", **size),
        pod("web", **size),
        pod("big", cpu="9"),
    )
    result = run("simulate", "-f", file, "-o", "json", "--seed", 1)
    assert result.exit_code == 1
    listed = json.loads(result.stdout)
    assert (listed["apiVersion"], listed["kind"], names(listed["items"])) == ("v1", "List", ["web", "big"])
    web, big = listed["items"]
    assert web["spec"]["nodeName"] == web["metadata"]["annotations"][keys.SELECTED_NODE] == "b"
    scores = json.loads(web["metadata"]["annotations"][keys.FINAL_SCORE])
    assert {name: sum(map(int, row.values())) for name, row in scores.items()} == {"a": 399, "b": 449}
    assert [(c["type"], c["status"]) for c in web["status"]["conditions"]] == [("PodScheduled", "True")]
    [condition] = big["status"]["conditions"]
    assert (condition["status"], condition["reason"]) == ("False", "Unschedulable")
    assert condition["message"].startswith("0/2 nodes are available: 2 Insufficient cpu.")
    assert yaml.safe_load(run("simulate", "-f", file, "-o", "yaml", "--seed", 1).stdout) == listed


@pytest.mark.parametrize("name", EXPECTED)
def test_the_situations_end_as_with_kube_scheduler(name):
    expected, probe = EXPECTED[name], simulate(SITUATIONS / f"{name}.yaml").pod("probe")
    assert probe.node == (expected.get("node") or expected.get("nominated"))
    assert [victim.partition("/")[2] for victim in probe.victims] == expected.get("victims", [])
    if not probe.node:
        assert probe.message == expected["message"]
    scores = json.loads(probe.manifest["metadata"]["annotations"][keys.FINAL_SCORE])
    assert {n: {p: int(s) for p, s in row.items()} for n, row in scores.items()} == expected.get("scores", {})


def test_higher_priority_goes_first_then_the_order_of_the_files():
    found = simulate(
        [node("a", cpu="2"), pod("z", cpu="1"), pod("y", cpu="1"), pod("urgent", cpu="1", priority=5)]
    )
    assert list(found.placements.items()) == [
        ("default/urgent", "a"),
        ("default/z", "a"),
        ("default/y", None),
    ]


def test_the_seed_decides_ties():
    objects = [*(node(f"n{n}") for n in range(20)), pod("web")]
    chosen = [simulate(objects, seed=seed).pod("web").node for seed in (*range(8), 3, None)]
    assert len(set(chosen)) > 2
    assert chosen[-2:] == [chosen[3], chosen[0]]


def test_victims_leave_and_the_preemptor_takes_their_room():
    found = simulate(
        [
            node("a"),
            pod("old", cpu="3", nodeName="a"),
            pod("urgent", cpu="3", priority=9),
            pod("late", cpu="2"),
        ]
    )
    assert (found.pod("urgent").node, found.pod("urgent").victims) == ("a", ("default/old",))
    assert found.pod("late").state == "Pending"
    assert found.snapshot.get("Pod", "old") is None
    first, second = json.loads(found.pod("urgent").manifest["metadata"]["annotations"][keys.HISTORY])
    assert "preemption victim" in first[keys.POST_FILTER]
    assert second[keys.SELECTED_NODE] == "a"


def test_an_eviction_uses_up_its_budget():
    budget = resource(
        "policy/v1",
        "PodDisruptionBudget",
        "shop",
        spec={"minAvailable": 1, "selector": {"matchLabels": {"app": "shop"}}},
    )
    running = [pod(f"shop-{n}", cpu="4", nodeName=n, labels={"app": "shop"}) for n in "ab"]
    running.append(pod("other", cpu="4", nodeName="c", priority=1))
    found = simulate(
        [*map(node, "abc"), budget, *running, pod("x", cpu="4", priority=9), pod("y", cpu="4", priority=9)]
    )
    assert found.pod("x").victims[0].startswith("default/shop")
    assert found.pod("y").victims == ("default/other",)


def test_a_preemption_under_way_is_completed():
    victim = pod("old", cpu="3", nodeName="a")
    victim["metadata"]["deletionTimestamp"] = "2025-01-01T00:00:00Z"
    victim["status"] = {
        "conditions": [{"type": "DisruptionTarget", "status": "True", "reason": "PreemptionByScheduler"}]
    }
    waiting = pod("urgent", cpu="3", priority=9) | {"status": {"nominatedNodeName": "a"}}
    assert simulate([node("a"), victim, waiting]).placements == {"default/urgent": "a"}


def test_a_pod_is_retried_when_a_later_one_helps():
    term = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "db"}}}
    needy = pod("web", affinity={"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}})
    found = simulate([node("a"), node("b"), needy, pod("db", labels={"app": "db"})])
    assert found.pod("web").node == found.pod("db").node is not None


def test_a_gated_pod_is_not_tried():
    [result] = simulate([node("a"), pod("web", schedulingGates=[{"name": "example.com/wait"}])]).pending
    assert result.state == "Gated"
    assert "example.com/wait" in result.message
    assert keys.SUMMARY not in result.manifest["metadata"].get("annotations", {})


def test_a_pod_naming_no_known_profile_uses_the_first():
    lenient = {"schedulerName": "lenient", "plugins": {"filter": {"disabled": [{"name": "TaintToleration"}]}}}
    objects = [
        node("a", taints=[{"key": "k", "effect": "NoSchedule"}]),
        pod("stray", schedulerName="x"),
        pod("ours"),
    ]
    config = CONFIG | {"profiles": [lenient, {"schedulerName": "debug-scheduler"}]}
    expected = {"default/stray": "a", "default/ours": None}
    assert simulate(objects, config).placements == expected
    assert (
        simulate({"nodes": objects[:1], "pods": objects[1:], "schedulerConfig": config}).placements
        == expected
    )


class Gang(Plugin):
    """Holds pods at Permit until there are three."""

    name = "Gang"

    def permit(self, cycle, node):
        if len(cycle.waiting) < 2:
            return PermitWait(30)
        for waiting in cycle.waiting.values():
            waiting.allow(self.name)
        return None


class Broken(Plugin):
    name = "Broken"

    def reserve(self, cycle, node):
        raise RuntimeError("no luck")


def with_plugin(plugin, point, objects):
    settings = load_settings(None, extra={plugin.name: PluginInfo(frozenset([point]))}, enable=[plugin.name])
    play(played := Run(Start.of(as_input(objects), Policy(settings, {**BUILT_IN, plugin.name: plugin}))))
    return simulation_of(played)


def test_permit_waits_are_resolved_or_time_out():
    found = with_plugin(Gang, Point.PERMIT, [node("a"), *(pod(f"p{n}") for n in range(4))])
    assert list(found.placements.values()) == ["a", "a", "a", None]
    assert "rejected due to timeout after waiting 30s at plugin Gang" in found.pod("p3").message


def test_a_gang_that_cannot_fit_does_not_loop():
    found = with_plugin(Gang, Point.PERMIT, [node("a", cpu="2"), *(pod(f"p{n}", cpu="1") for n in range(5))])
    assert len(found.pending) == 5


def test_a_failing_plugin_does_not_loop():
    [result] = with_plugin(Broken, Point.RESERVE, [node("a"), pod("web")]).pending
    assert "no luck" in result.message
    assert result.manifest["status"]["conditions"][0]["reason"] == "SchedulerError"


def test_extenders_are_not_called_unless_asked():
    config = CONFIG | {"extenders": [{"urlPrefix": "http://extender.invalid", "filterVerb": "filter"}]}
    found = simulate([node("a"), pod("web")], config)
    assert found.pod("web").node == "a"
    assert "--call-extenders" in found.warnings[0]


@pytest.fixture
def zones(tmp_path):
    """Two replicas and a daemon on each of three nodes."""
    nodes = [node(name, labels={ZONE: zone}) for name, zone in (("a", "east"), ("b", "east"), ("c", "west"))]
    objects = [*nodes, workload("DaemonSet", "logs", cpu="500m"), workload("Deployment", "web", replicas=6)]
    simulate(objects).snapshot.save(tmp_path / "zones.json")
    return tmp_path / "zones.json"


def placed(*arguments):
    items = json.loads(run("simulate", *arguments, "-o", "json").stdout)["items"]
    return sorted((p["metadata"]["labels"]["app"], p["spec"].get("nodeName", "")) for p in items)


def test_removing_a_node_places_its_pods_but_not_its_daemons(zones):
    assert run("simulate", "-f", zones).stdout == "No pod is waiting for a node.\n"
    assert placed("-f", zones, "--remove-node", "a") == [("web", "b"), ("web", "c")]
    assert placed("-f", zones, "--remove-node", f"{ZONE}=east") == [("web", "")] * 3 + [("web", "c")]


def test_an_added_node_gets_daemons_and_pods(zones, tmp_path):
    expected = [("logs", "a-new-1"), ("logs", "a-new-2"), ("web", "a-new-1"), ("web", "a-new-2")]
    assert placed("-f", zones, "--remove-node", "a", "--add-node", "a:2") == expected
    big = write(tmp_path / "big.json", node("big", cpu="64"))
    assert placed("-f", zones, "--add-node", big) == [("logs", "big")]
    assert placed("-f", zones, "--add-node", f"{big}:2") == [("logs", "big-new-1"), ("logs", "big-new-2")]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--remove-node", "aa"], "there is no node named aa; did you mean a?"),
        (["--remove-node", "pool=x"], "no node has the label pool=x"),
        (["--add-node", "a:0"], "give a number from 1 to 10,000"),
        (["--add-node", "missing.yaml"], "missing.yaml: cannot be read"),
        (["-f", "missing.yaml"], "missing.yaml: cannot be read"),
    ],
)
def test_bad_input_exits_with_2(zones, arguments, message):
    result = run("simulate", "-f", zones, *arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_piped_text_is_plain_and_users_text_stays_text(tmp_path):
    gated = pod("[bold]web", schedulingGates=[{"name": "\x1b[31m:smile:"}])
    file = write(tmp_path / "in.json", node("a"), gated, pod("fine", namespace="other"))
    result = run("simulate", "-f", file)
    assert result.exit_code == 1
    assert result.stdout.splitlines()[:3] == [
        "NAMESPACE  POD        STATUS     NODE",
        "other      fine       Scheduled  a",
        "default    [bold]web  Gated      -",
    ]
    assert "\\x1b[31m:smile:" in result.stdout
    assert run("simulate", "-f", file, "-n", "other").exit_code == 0


def test_a_claim_stuck_on_an_unusable_node_is_freed_and_allocated_again():
    version, wanted = "resource.k8s.io/v1", {"name": "r", "exactly": {"deviceClassName": "gpu"}}
    pool = {"name": "b", "generation": 1, "resourceSliceCount": 1}
    on_a = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["a"]}]}
    allocation = {
        "devices": {"results": [{"request": "r", "driver": "d", "pool": "a", "device": "x"}]},
        "nodeSelector": {"nodeSelectorTerms": [on_a]},
    }
    objects = [
        *(node("a", unschedulable=True), node("b"), resource(version, "DeviceClass", "gpu")),
        resource(
            version,
            "ResourceSlice",
            "b",
            spec={"driver": "d", "nodeName": "b", "pool": pool, "devices": [{"name": "x"}]},
        ),
        resource(
            version,
            "ResourceClaim",
            "c",
            spec={"devices": {"requests": [wanted]}},
            status={"allocation": allocation},
        ),
        pod("web", resourceClaims=[{"name": "g", "resourceClaimName": "c"}]),
    ]
    assert simulate(objects).pod("web").node == "b"
