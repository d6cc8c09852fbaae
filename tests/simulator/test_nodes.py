"""Drains, upgrades and outages."""

import pytest

from debug_scheduler import UserError, explain, simulate
from tests.builders.manifests import names, node, pod, resource, run, workload
from tests.simulator.helpers import (
    SAMPLES,
    ZONE,
    budget,
    causes,
    command,
    deployment,
    items,
    nodes,
    reported,
    running,
    spread,
)
from tests.workloads.test_rollouts import CLAIMS, UNREADY

SMALL = "-f", SAMPLES / "web-small-running.json"
BLOCKED = [("web", "drain", "BudgetBlocks")]


def test_a_drain_moves_pods_and_leaves_daemons():
    found = simulate(running(*nodes(), deployment(), workload("DaemonSet", "agent")), drain="a")
    assert found.verdict.headline == "Passes: 1 node can be drained, with 1 eviction."
    assert names(p for p in found.snapshot.all("Pod") if p["spec"]["nodeName"] == "a") == ["agent-a"]


@pytest.mark.parametrize(
    ("budgets", "expected"),
    [
        ([budget("web", maxUnavailable=1)], []),
        ([budget("web", minAvailable="50%")], []),
        ([budget("web", minAvailable="70%")], BLOCKED),
        ([budget("web", maxUnavailable=0)], BLOCKED),
        ([budget("web", name, maxUnavailable=2) for name in "xy"], [("web", "drain", "BudgetsOverlap")]),
    ],
)
def test_evictions_keep_within_the_budgets(budgets, expected):
    assert causes(simulate(running(*nodes(), deployment(), *budgets), drain=["a", "b"]).verdict) == expected


def test_a_replacement_without_a_node_uses_the_budget_up():
    verdict = simulate(
        running(*nodes(), deployment(cpu="3"), budget("web", maxUnavailable=1)), drain=["a", "b"]
    ).verdict
    assert [each.stage for each in verdict.problems] == ["drain", "unscheduled"]


@pytest.mark.parametrize(("policy", "expected"), [("IfHealthyBudget", BLOCKED), ("AlwaysAllow", [])])
def test_a_pod_that_is_not_ready_goes_as_its_budget_says(policy, expected):
    cluster = running(
        *nodes(), deployment(), budget("web", minAvailable=3, unhealthyPodEvictionPolicy=policy)
    )
    next(each for each in items(cluster, "Pod") if each["spec"]["nodeName"] == "a")["status"] = UNREADY
    assert causes(simulate(cluster, drain="a").verdict) == expected


def test_a_drain_names_what_it_loses(tmp_path):
    cache = deployment("cache", template={"volumes": [{"name": "tmp", "emptyDir": {}}]})
    saved = command(tmp_path, "snapshot", [running(*nodes(), cache, pod("debug", nodeName="a"))]).stdout
    printed = run("simulate", "-f", "-", "--drain", "a", "--force", stdin=saved).stdout
    assert "loses 1 pod that nothing recreates and loses the local data of 1 pod" in printed.splitlines()[0]
    assert "These pods are lost, because nothing recreates them: default/debug." in printed


def test_a_bare_pod_keeps_a_drain_from_evicting_anything_on_its_node():
    verdict = simulate(running(*nodes(), deployment(), pod("debug", nodeName="a")), drain="a").verdict
    assert (causes(verdict), verdict.nodes.evictions) == ([("debug", "drain", "BarePod")], 0)


def test_a_pod_of_an_absent_owner_is_made_again_as_it_was():
    owner = {"apiVersion": "example.com/v1", "kind": "Cluster", "name": "db", "uid": "u", "controller": True}
    member = pod("db-1", cpu="1", nodeName="a")
    member["metadata"]["ownerReferences"] = [owner]
    found = simulate([*nodes("ab"), member], drain="a")
    assert found.placements == {"default/db-1": "b"}
    assert "Not checked: Cluster default/db" in found.verdict.headline


def test_an_upgrade_of_a_full_pool_needs_a_surge():
    cluster = running(*nodes(), deployment(cpu="3"), workload("DaemonSet", "agent", cpu="500m"))
    stopped = simulate(cluster, drain="pool=main", one_at_a_time=True).verdict
    assert stopped.headline.startswith("Fails: the upgrade stops at a, node 1 of 3")
    done = simulate(cluster, drain="pool=main", one_at_a_time=True, surge=1)
    assert done.verdict.passes
    assert names(done.snapshot.all("Node")) == ["a-new-1", "b-new-1", "c-new-1"]
    assert len(done.snapshot.all("Pod")) == 6


def test_without_a_surge_each_node_comes_back():
    done = simulate(running(*nodes(), deployment()), drain="pool", one_at_a_time=True)
    assert done.verdict.nodes.emptied == 3
    assert [each["spec"] for each in done.snapshot.all("Node")] == [{}] * 3


def test_a_lost_zone_still_counts_for_spreading_and_a_removed_one_does_not():
    code, verdict = reported(*SMALL, "--outage", f"{ZONE}=a")
    assert (code, verdict["problems"][0]["stage"]) == (1, "unscheduled")
    removed = run("simulate", *SMALL, "--remove-node", f"{ZONE}=a")
    assert removed.exit_code == 0
    assert "use --outage" in removed.stderr
    assert "It breaks the budget default/web." in removed.stdout


def test_some_pods_are_never_replaced_after_an_outage():
    clinging = {"tolerations": [{"operator": "Exists"}]}
    cluster = running(
        *nodes(), workload("StatefulSet", "db", replicas=3), deployment(template=clinging), deployment("api")
    )
    found = causes(simulate(cluster, outage="a").verdict)
    assert sorted(found) == [("db", "waiting", "NodeUnreachable"), ("web", "waiting", "NotEvicted")]


@pytest.mark.parametrize(("lost", "passes"), [("ab", True), ("abc", False), ("abcd", True)])
def test_nothing_is_evicted_while_most_of_a_small_zone_is_down(lost, passes):
    zone = [node(name, labels={ZONE: "east"}) for name in "abcd"]
    cluster = running(*zone, deployment(replicas=4))
    assert (
        simulate([cluster, node("spare", labels={ZONE: "west"})], outage=list(lost)).verdict.passes == passes
    )


def test_a_dump_without_claims_does_not_vouch_for_volumes():
    volume = resource(
        "v1", "PersistentVolume", "v", spec={"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}}
    )
    cluster = running(node("a"), volume, workload("StatefulSet", "db", volumeClaimTemplates=CLAIMS))
    dump = [each for each in cluster["items"] if not each["kind"].startswith("PersistentVolume")]
    found = simulate([*dump, node("b")], drain="a")
    assert found.pod("db-0").node == "b"
    assert "Not checked: volumes." in found.verdict.headline


@pytest.mark.parametrize(
    ("selector", "found"),
    [(f"{ZONE} in (a,c)", "ac"), (f"pool=main,{ZONE}!=b", "ac"), ("!pool", "d"), (ZONE, "abc"), ("b", "b")],
)
def test_selectors_are_kubectls(selector, found):
    assert simulate([*nodes(), node("d")], drain=selector).verdict.nodes.drained == list(found)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"drain": "pool in (x"}, "the selector 'pool in"),
        ({"outage": "pool notin (main)"}, "no node matches"),
        ({"drain": ""}, "there is no node named"),
        ({"one_at_a_time": True}, "needs --drain"),
        ({"drain": "a", "surge": 1}, "needs --one-at-a-time"),
    ],
)
def test_a_what_if_that_makes_no_sense_is_refused(options, message):
    with pytest.raises(UserError, match=message):
        simulate(nodes(), **options)


def test_copies_are_spread_over_a_pools_zones():
    grown = simulate(
        [*nodes(), node("a2", labels={ZONE: "a", "pool": "main"})], add_nodes="pool=main:5"
    ).snapshot
    assert sorted(each["metadata"]["labels"][ZONE] for each in grown.all("Node")) == list("aaabbbccc")


def test_explain_answers_for_the_replacement(tmp_path):
    cluster = running(*nodes(), deployment(template=spread("web")))
    name = next(each for each in items(cluster, "Pod") if each["spec"]["nodeName"] == "a")["metadata"]["name"]
    answer = explain(cluster, name, outage="a")
    assert answer.state == "pending"
    assert answer.verdict.startswith(f"In a rehearsal of losing a: {name} is replaced.")
    assert explain(cluster, name, remove_nodes="a").state == "fits"
    triage = command(tmp_path, "explain", [cluster], "-A", "--drain", "a")
    assert (triage.exit_code, triage.stdout.count("deployment/web")) == (1, 2)


def test_explain_does_not_call_a_blocked_drain_fine(tmp_path):
    result = command(
        tmp_path,
        "explain",
        [running(*nodes(), deployment(), budget("web", minAvailable=3))],
        "-A",
        "--drain",
        "a",
    )
    assert result.exit_code == 1
    assert "the drain cannot evict default/web" in result.stdout.splitlines()[0]
