"""`plan`. Its document is public: fields may be added, but these must stay."""

import json

from tests.builders.manifests import container, node, pod, workload
from tests.simulator.helpers import ZONE, budget, command, deployment, nodes, running, spread


def plan(tmp_path, objects, *flags):
    return json.loads(command(tmp_path, "plan", objects, *flags, "-o", "json").stdout)


def added(report):
    return {each["like"]: each["count"] for each in report["add"]}


def test_daemons_take_their_share_of_a_new_node(tmp_path):
    objects = [node("a"), deployment(replicas=6, cpu="2")]
    assert added(plan(tmp_path, [running(*objects)])) == {"a": 2}
    assert added(plan(tmp_path, [running(workload("DaemonSet", "agent"), *objects)])) == {"a": 5}


def test_the_fewest_nodes_and_then_the_smallest(tmp_path):
    pools = [node(name, cpu=cpu, labels={"pool": name}) for name, cpu in (("small", "4"), ("large", "16"))]
    for replicas, expected in ((6, {"small": 1}), (9, {"large": 1})):
        assert added(plan(tmp_path, [running(*pools, deployment(replicas=replicas, cpu="4"))])) == expected


def test_pods_that_wait_behind_others_count(tmp_path):
    assert added(
        plan(tmp_path, [running(node("a"), workload("StatefulSet", "db", cpu="3", replicas=4))])
    ) == {"a": 3}


def test_the_plan_holds_when_it_is_simulated(tmp_path):
    objects = [running(*nodes(), deployment(replicas=7, cpu="3", template=spread("web")))]
    counts = added(plan(tmp_path, objects))
    assert sorted(counts.values()) == [1, 1, 2]
    assert (
        command(
            tmp_path, "simulate", objects, *(f"--add-node={name}:{n}" for name, n in counts.items())
        ).exit_code
        == 0
    )


def test_a_pod_that_no_node_would_help_is_named(tmp_path):
    result = command(tmp_path, "plan", [running(*nodes(), pod("huge", cpu="9"))])
    assert result.exit_code == 1
    assert result.stdout.startswith("No new node would help 1 pod of default/huge.")


def test_room_by_pool_and_zone(tmp_path):
    machines = [node(name, labels={"team": "x", ZONE: "z"}, unschedulable=name == "c") for name in "abc"]
    report = plan(tmp_path, [*machines, pod("web", cpu="3", nodeName="a")], "--pool-label", "team")
    assert (report["apiVersion"], report["kind"]) == ("debug-scheduler/v1", "Plan")
    [room] = report["room"]
    assert (room["pool"], room["zone"], room["nodes"]) == ("x", "z", 3)
    assert room["resources"]["cpu"] == {"allocatable": "12", "free": "9", "stranded": "4", "mostOnANode": "4"}
    assert "did you mean team?" in command(tmp_path, "plan", machines, "--pool-label", "tean").stderr


def test_the_most_on_a_node_is_rounded_down_and_on_one_that_takes_pods(tmp_path):
    unready, reserved = node("unready", cpu="9"), [{"key": "own", "effect": "NoSchedule"}]
    unready["status"]["conditions"] = [{"type": "Ready", "status": "Unknown"}]
    closed = [
        unready,
        node("cordoned", cpu="9", unschedulable=True),
        node("reserved", cpu="9", taints=reserved),
    ]
    objects = [*closed, node("full", cpu="9", pods="1"), pod("p", nodeName="full"), node("open", cpu="5960m")]
    assert plan(tmp_path, objects)["room"][0]["resources"]["cpu"]["mostOnANode"] == "5960m"
    row = next(line for line in command(tmp_path, "plan", objects).stdout.splitlines() if " cpu " in line)
    assert row.split()[-2:] == ["27", "5.9"]


def test_room_is_stranded_only_where_another_resource_has_run_out(tmp_path):
    objects = [
        node("a"),
        pod("large", cpu="3", memory="1Gi", nodeName="a"),
        pod("waits", cpu="3", memory="1Gi"),
    ]
    objects += [node("b"), pod("hungry", cpu="1", memory="16Gi", nodeName="b")]
    [room] = plan(tmp_path, objects)["room"]
    assert (room["resources"]["cpu"]["stranded"], room["resources"]["memory"]["stranded"]) == ("3", "0")


def test_removal_names_what_pins_each_node(tmp_path):
    def on(name, **spec):
        return deployment(f"on-{name}", replicas=1, template={"nodeSelector": {ZONE: name}} | spec)

    cluster = running(
        *nodes("abcdef"),
        *(pod("debug", nodeName="a"), on("b"), budget("on-b", minAvailable=1), on("c")),
        *(on("d", volumes=[{"name": "tmp", "emptyDir": {}}]), deployment(replicas=2)),
    )
    report = plan(tmp_path, [cluster], "--remove")
    assert [each["name"] for each in report["remove"]] == ["e", "f"]
    pins = {each["name"]: each["pin"] for each in report["keep"]}
    assert pins == {"a": "BarePod", "b": "Budget", "c": "NoOtherNode", "d": "LocalData"}


def test_nodes_that_could_each_go_may_not_go_together(tmp_path):
    cluster = running(*nodes("abcd"), deployment(replicas=4, cpu="2"))
    going = [each["name"] for each in plan(tmp_path, [cluster], "--remove")["remove"]]
    assert len(going) == 2
    assert command(tmp_path, "simulate", [cluster], *(f"--drain={name}" for name in going)).exit_code == 0


def test_a_cluster_without_nodes(tmp_path):
    assert command(tmp_path, "plan", [pod("web")]).exit_code == 1
    assert command(tmp_path, "plan", [pod("web")], "--remove").stdout.startswith("No node could go.")


def test_a_plan_holds_when_its_nodes_join_one_at_a_time(tmp_path):
    """Two nodes fit these exactly, but the small pods may fill the first before the second is there."""
    sizes = {"small": "1", "large": "3"}
    pending = [deployment(name, replicas=2, cpu=cpu) for name, cpu in sizes.items()]
    cluster = running(node("a"), pod("full", cpu="4", nodeName="a"), *pending)
    assert added(plan(tmp_path, [cluster])) == {"a": 3}


def test_a_gpu_node_is_added_only_for_pods_that_need_one(tmp_path):
    pools = [node("plain"), node("gpu", cpu="64", allocatable={"nvidia.com/gpu": "1"})]
    full = [pod("one", cpu="4", nodeName="plain"), pod("two", cpu="64", nodeName="gpu")]
    web = deployment(replicas=4, cpu="2")
    assert added(plan(tmp_path, [running(*pools, *full, web)])) == {"plain": 2}
    train = pod("train", containers=[container(limits={"cpu": "1", "nvidia.com/gpu": "1"})])
    assert added(plan(tmp_path, [running(*pools, *full, web, train)])) == {"gpu": 1}
