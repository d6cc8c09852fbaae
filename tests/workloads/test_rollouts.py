import json

import pytest

from debug_scheduler import Snapshot, UserError, explain, simulate
from debug_scheduler.objects.store import clone
from tests.builders.manifests import container, names, node, pod, resource, run, workload
from tests.simulator.helpers import (
    SAMPLES,
    causes,
    command,
    deployment,
    items,
    new_image,
    nodes,
    reported,
    running,
)

WEB = "-f", SAMPLES / "web-running.json"
UNREADY = {"phase": "Running", "conditions": [{"type": "Ready", "status": "False"}]}
CLAIMS = [
    {
        "metadata": {"name": "data"},
        "spec": {
            "accessModes": ["ReadWriteOnce"],
            "resources": {"requests": {"storage": "1Gi"}},
            "storageClassName": "",
        },
    }
]


def rolled(before, *others, after=None):
    return simulate([running(*(others or nodes()), before), after or new_image(before)])


@pytest.mark.parametrize("file", ["web-v2.yaml", "web-v2-hpa.yaml"])
def test_a_surge_pod_without_room_stalls_the_rollout(file):
    result = run("simulate", *WEB, "-f", SAMPLES / file)
    assert result.exit_code == 1
    assert result.stdout.startswith("Fails: the rollout of default/web stalls.")
    assert "Next step: Set maxUnavailable: 1 on Deployment web." in result.stdout


def test_the_fix_of_a_stalled_rollout_frees_it():
    fixed = (SAMPLES / "web-v2.yaml").read_text().replace("maxUnavailable: 0", "maxUnavailable: 1")
    result = run("simulate", *WEB, "-f", "-", stdin=fixed)
    assert result.exit_code == 0
    assert "gets 3 new pods. It takes no extra room." in result.stdout


def test_an_unchanged_template_does_nothing():
    code, verdict = reported(*WEB, "-f", SAMPLES / "web.yaml")
    assert (code, verdict["headline"].split(". ")[0]) == (0, "Passes: default/web is unchanged")
    assert simulate([WEB[1], SAMPLES / "web.yaml"]).pods == ()


def test_a_success_reports_its_peak():
    [rollout] = rolled(deployment(surge=2)).verdict.rollouts
    assert (rollout.state, rollout.new_pods, rollout.peak_extra) == ("complete", 3, {"cpu": "2", "pods": "2"})


def test_absent_replicas_keep_the_running_count():
    after = new_image(deployment())
    del after["spec"]["replicas"]
    assert len(rolled(deployment(replicas=5), after=after).snapshot.all("Pod")) == 5


def test_scaling_replaces_no_pod():
    assert len(rolled(deployment(), after=deployment(replicas=5)).pods) == 2
    shrunk = rolled(deployment(), after=deployment(replicas=1))
    assert (shrunk.pods, len(shrunk.snapshot.all("Pod"))) == ((), 1)


def test_recreate_needs_no_spare_room():
    assert not rolled(deployment(cpu="3")).verdict.passes
    assert rolled(deployment(cpu="3", strategy={"type": "Recreate"})).verdict.passes


def test_a_stalled_rollout_goes_on_once_there_is_room_and_can_be_rolled_back():
    old = deployment(cpu="3")
    stalled = running(running(*nodes(), old), new_image(old))
    assert simulate(stalled).verdict.problems[0].already_stuck
    grown = simulate(stalled, add_nodes="a").snapshot.all("Pod")
    assert [each["spec"]["containers"][0]["image"] for each in grown] == ["example:2"] * 3
    back = simulate([stalled, old])
    assert back.verdict.passes
    assert [each.state for each in back.pods] == ["Deleted"]


def test_where_a_tie_decides_it_may_stall():
    cluster = running(node("a", cpu="3"), node("b", cpu="3"), deployment(cpu="2", replicas=2))
    # The new pods need a, so the rollout gets through only if the old pod there is the first to go.
    after = deployment(
        cpu="1500m",
        replicas=2,
        surge=0,
        unavailable=1,
        template={"nodeSelector": {"kubernetes.io/hostname": "a"}},
    )
    verdict = simulate([cluster, after]).verdict
    assert verdict.outcome == "mayFail"
    assert verdict.headline.startswith(
        "May stall: the rollout of default/web stalls. It depends on ties and timing"
    )


def test_a_stateful_set_makes_its_pods_in_order():
    db = workload("StatefulSet", "db", cpu="3", replicas=4)
    assert simulate([node("a"), db]).placements == {"default/db-0": "a", "default/db-1": None}
    db["spec"]["podManagementPolicy"] = "Parallel"
    assert len(simulate([node("a"), db]).pending) == 3


def test_a_stateful_set_is_replaced_from_the_top_down_to_its_partition():
    db = workload("StatefulSet", "db", replicas=4, updateStrategy={"rollingUpdate": {"partition": 2}})
    assert [each.name for each in rolled(db).pods] == ["db-3", "db-2"]


def test_a_stateful_sets_pod_keeps_its_claim():
    there = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": ["a"]}]}
    spec = {"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}, "local": {"path": "/data"}}
    volume = resource(
        "v1",
        "PersistentVolume",
        "v",
        spec=spec | {"nodeAffinity": {"required": {"nodeSelectorTerms": [there]}}},
    )
    db, larger = (workload("StatefulSet", "db", cpu=cpu, volumeClaimTemplates=CLAIMS) for cpu in "16")
    others = node("a"), node("b", cpu="8"), volume
    assert rolled(db, *others).placements == {"default/db-0": "a"}
    assert causes(rolled(db, *others, after=larger).verdict) == [("db", "unscheduled", "Insufficient:cpu")]


def test_a_stateful_set_waits_for_a_pod_that_is_not_ready():
    db = workload("StatefulSet", "db", replicas=3)
    cluster = running(*nodes(), db)
    items(cluster, "Pod")[0]["status"] = UNREADY
    [problem] = simulate([cluster, new_image(db)]).verdict.problems
    assert problem.cause == "it waits for db-0, which is not ready"


def test_a_daemon_sets_surge_needs_room_on_the_same_node():
    agent = workload("DaemonSet", "agent", cpu="3")
    assert len(rolled(agent).pods) == 3
    agent["spec"]["updateStrategy"] = {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}
    stalled = rolled(agent)
    assert (len(stalled.pending), stalled.verdict.rollouts[0].state) == (1, "stalled")


def test_a_daemon_set_leaves_the_nodes_that_it_no_longer_selects():
    narrower = workload("DaemonSet", "agent", template={"nodeSelector": {"kubernetes.io/hostname": "b"}})
    left = rolled(workload("DaemonSet", "agent"), after=narrower).snapshot.all("Pod")
    assert [each["spec"]["nodeName"] for each in left] == ["b"]


@pytest.mark.parametrize(
    "held",
    [
        deployment(paused=True),
        workload("StatefulSet", "web", updateStrategy={"type": "OnDelete"}),
        workload("DaemonSet", "web", updateStrategy={"type": "OnDelete"}),
        workload("ReplicaSet", "web"),
    ],
)
def test_a_template_that_reaches_no_pod_is_not_said_to_fit(held):
    before = clone(held)
    before["spec"].pop("paused", None)
    verdict = rolled(before, after=new_image(held)).verdict
    assert verdict.rollouts[0].state == "untried"
    assert f"Not checked: {held['kind']} default/web" in verdict.headline


@pytest.mark.parametrize(
    ("before", "after", "field"),
    [
        (
            workload("StatefulSet", "db"),
            workload("StatefulSet", "db", volumeClaimTemplates=CLAIMS),
            "volumeClaimTemplates",
        ),
        (workload("Job", "db"), new_image(workload("Job", "db")), "template"),
        (deployment("db"), deployment("other") | {"metadata": deployment("db")["metadata"]}, "selector"),
    ],
)
def test_an_update_that_the_api_server_would_refuse_fails(before, after, field):
    verdict = rolled(before, after=after).verdict
    assert verdict.headline == f"Fails: {after['kind']} default/db is refused."
    assert f"spec.{field} cannot be changed" in verdict.problems[0].cause


@pytest.mark.parametrize(
    ("surge", "message"), [(0, "may not be 0 when maxSurge is 0"), ("few", "must be a whole number")]
)
def test_a_pace_that_the_api_server_would_refuse_is_bad_input(surge, message):
    with pytest.raises(UserError, match=message):
        simulate(deployment(surge=surge))


def test_new_pods_get_the_sidecar_that_a_webhook_gave_the_present_ones():
    cluster = running(node("a"), deployment(replicas=1, cpu="1500m"))
    assert simulate([cluster, new_image(deployment(replicas=1, cpu="1500m"))]).verdict.passes
    items(cluster, "Pod")[0]["spec"]["containers"].append(container("proxy", requests={"cpu": "700m"}))
    verdict = simulate([cluster, new_image(deployment(replicas=1, cpu="1500m"))]).verdict
    assert not verdict.passes
    assert "given proxy" in verdict.notes[0]


def test_victims_are_made_again_by_their_controllers():
    found = simulate(
        [running(node("a"), deployment(replicas=1, cpu="3")), pod("urgent", cpu="3", priority=9)]
    )
    assert found.pod("urgent").node == "a"
    assert causes(found.verdict) == [("web", "unscheduled", "Insufficient:cpu")]


def test_ownership_follows_the_controllers_rules():
    found = simulate(SAMPLES / "bare-pod-hides-deployment.yaml")
    assert (len(found.pods), len(found.pending)) == (4, 1)
    stray = pod("mine", labels={"app": "web"})
    for kind, count in (("ReplicaSet", 2), ("StatefulSet", 3)):
        assert len(simulate([node("a"), stray, workload(kind, "web", replicas=2)]).pods) == count


def test_a_dump_without_replica_sets_rolls_out_all_the_same():
    dump = [each for each in running(*nodes(), deployment(cpu="3"))["items"] if each["kind"] != "ReplicaSet"]
    assert simulate([*dump, deployment(cpu="3")]).pods == ()
    assert simulate([*dump, new_image(deployment(cpu="3"))]).verdict.rollouts[0].state == "stalled"


def with_env(value, **defaults):
    web = deployment()
    web["spec"]["template"]["spec"] |= defaults
    web["spec"]["template"]["spec"]["containers"][0]["env"] = [{"name": "MODE", "value": value}]
    return web


@pytest.mark.parametrize("results", [True, False])
def test_a_snapshot_tells_a_change_to_fields_that_it_leaves_out(tmp_path, results):
    Snapshot.from_objects([running(*nodes(), with_env("secret", dnsPolicy="ClusterFirst"))]).given.save(
        tmp_path / "s.json", results=results
    )
    Snapshot.from_files(tmp_path / "s.json").given.save(tmp_path / "again.json", results=results)
    assert "secret" not in (tmp_path / "again.json").read_text()
    states = [
        simulate([tmp_path / "again.json", with_env(each)]).verdict.rollouts[0].state
        for each in ("secret", "other")
    ]
    assert states == ["unchanged", "complete"]


def test_an_older_snapshot_cannot_tell_and_says_so():
    verdict = simulate([running(*nodes(), deployment()), with_env("any")]).verdict
    assert verdict.rollouts[0].state == "complete"
    assert "We assume that the template" in verdict.notes[0]


def test_the_list_holds_the_pods_that_remain(tmp_path):
    result = command(
        tmp_path, "simulate", [running(*nodes(), deployment()), new_image(deployment())], "-o", "json"
    )
    listed = json.loads(result.stdout)
    assert (listed["kind"], len(names(listed["items"]))) == ("List", 3)
    assert result.stderr.startswith("Passes: the rollout of default/web completes.")


def test_explain_plays_the_rollout_too():
    result = run("explain", "deploy/web", *WEB, "-f", SAMPLES / "web-v2.yaml")
    assert result.exit_code == 1
    assert result.stdout.startswith("In a rehearsal of the rollout of web: Deployment default/web is stuck")
    assert "maxUnavailable: 1" in result.stdout
    db = workload("StatefulSet", "db")
    assert explain([running(node("a"), db), new_image(db)], "db-0").state == "fits"
