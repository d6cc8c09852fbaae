"""What makes `simulate` exit with 1. The Verdict is public: fields may be added, but these must stay."""

import json

import pytest
import yaml

from debug_scheduler import simulate
from tests.builders.manifests import node, pod, resource, run, workload
from tests.simulator.helpers import SAMPLES, budget, command, deployment, new_image, nodes, reported, running

TEMPLATE = workload("Deployment", "x")["spec"]["template"]


def test_an_operators_object_may_fail_until_it_is_accepted():
    files = "-f", SAMPLES / "nodes3.yaml", "-f", SAMPLES / "operator-workload.yaml"
    code, verdict = reported(*files)
    assert (code, verdict["outcome"], verdict["reasons"]) == (1, "mayFail", ["unchecked"])
    assert verdict["headline"].startswith("May fail: Workflow default/web could make pods")
    assert reported(*files, "--fail-on", "unchecked")[1]["outcome"] == "fails"
    for accepted, code in (
        ("Workflow", 0),
        ("workflow.argoproj.io/web", 0),
        ("Workflow/other", 1),
        ("Kafka", 1),
    ):
        assert reported(*files, "--fail-on=unchecked", "--allow-unchecked", accepted)[0] == code


@pytest.mark.parametrize(
    ("manifest", "what"),
    [
        (
            resource("example.com/v1", "Farm", "f", spec={"pools": [{"template": TEMPLATE}]}),
            ["Farm default/f"],
        ),
        (resource("kafka.strimzi.io/v1beta2", "Kafka", "bus", spec={}), ["Kafka default/bus"]),
        (resource("batch.volcano.sh/v1alpha1", "Job", "train"), ["Job.batch.volcano.sh default/train"]),
        (pod("web", schedulerName="volcano"), ["the scheduler volcano"]),
        (resource("kafka.strimzi.io/v1beta2", "KafkaTopic", "orders", spec={}), []),
        (resource("kyverno.io/v1", "ClusterPolicy", "tags", spec={"pattern": TEMPLATE}), []),
        (resource("example.com/v1", "Thing", "x", spec={"size": 3}), []),
        (resource("networking.k8s.io/v1", "Ingress", "web"), []),
        (resource("argoproj.io/v1alpha1", "RolloutList", "", items=[]), []),
    ],
)
def test_what_counts_as_unchecked(manifest, what):
    assert [each.what for each in simulate([node("a"), manifest]).verdict.unchecked] == what


def test_a_kind_that_owns_pods_counts_only_if_the_release_changes_it():
    owner = {"apiVersion": "example.com/v1", "kind": "Thing", "name": "x", "uid": "u", "controller": True}
    member = pod("x-1", nodeName="a")
    member["metadata"]["ownerReferences"] = [owner]

    def thing(size, **meta):
        return resource("example.com/v1", "Thing", "x", "default", meta=meta, spec={"size": size})

    cluster = [running(node("a"), member), thing(3, uid="u", resourceVersion="9")]
    outcomes = [simulate([*cluster, *files]).verdict.outcome for files in ([], [thing(3)], [thing(4)])]
    assert outcomes == ["passes", "passes", "mayFail"]


def test_an_offline_pass_says_that_the_server_was_not_asked(tmp_path):
    for objects in ([*nodes(), deployment()], [running(*nodes(), deployment()), new_image(deployment())]):
        assert command(tmp_path, "simulate", objects).stdout.count("The API server was not asked") == 1
    assert "API server" not in command(tmp_path, "simulate", [running(*nodes(), deployment())]).stdout


@pytest.mark.parametrize(
    ("rule", "flag", "code"),
    [(0, "unchecked", 0), (0, "budget", 1), (1, "budget", 0), (1, "budget,preemption", 1)],
)
def test_preemption_and_broken_budgets_fail_on_request_and_are_always_named(tmp_path, rule, flag, code):
    cluster = running(node("a"), deployment(replicas=1, cpu="2"), budget("web", maxUnavailable=rule))
    result = command(
        tmp_path,
        "simulate",
        [cluster, node("b", cpu="2"), pod("urgent", cpu="3", priority=9)],
        "--fail-on",
        flag,
    )
    assert result.exit_code == code
    assert "preempts 1 pod" in result.stdout.splitlines()[0]
    assert ("breaks the budget default/web" in result.stdout.splitlines()[0]) == (rule == 0)


def test_a_misspelt_reason_is_refused(tmp_path):
    result = command(tmp_path, "simulate", nodes(), "--fail-on", "budgets")
    assert (result.exit_code, result.stdout) == (2, "")


def test_changed_only_leaves_out_what_was_stuck_before(tmp_path):
    huge = deployment("huge", cpu="9", replicas=1)
    cluster = running(*nodes(), deployment(), huge, pod("big", cpu="9"))

    def code(*objects_and_flags):
        flags = [each for each in objects_and_flags if isinstance(each, str)]
        objects = [each for each in objects_and_flags if not isinstance(each, str)]
        return command(tmp_path, "simulate", [cluster, *objects], *flags).exit_code

    assert code(new_image(deployment())) == 1
    assert code(new_image(deployment()), huge, "--changed-only") == 0
    assert code("--drain=a", "--changed-only") == 0
    assert code(new_image(huge), "--changed-only") == 1
    assert code(pod("new", cpu="9"), "--changed-only") == 1


def test_harm_in_another_namespace_counts(tmp_path):
    objects = [
        running(node("a"), deployment(replicas=1, cpu="3")),
        pod("urgent", namespace="shop", cpu="3", priority=9),
    ]
    assert command(tmp_path, "simulate", objects, "-n", "shop", "--changed-only").exit_code == 1


def test_the_verdict_is_a_versioned_report():
    files = "-f", SAMPLES / "web-running.json", "-f", SAMPLES / "web-v2.yaml"
    _, verdict = reported(*files)
    assert (verdict["apiVersion"], verdict["kind"], verdict["outcome"]) == (
        "debug-scheduler/v1",
        "Verdict",
        "fails",
    )
    fields = "headline reasons runs failedRuns problems rollouts nodes preempted brokenBudgets lostPods"
    fields += " lostLocalData unchecked absentKinds notes kubernetesVersion"
    assert verdict.keys() >= set(fields.split())
    fields = "kind namespace name stage count pods code cause nextStep commands alreadyStuck counts runs"
    assert verdict["problems"][0].keys() >= set(fields.split())
    assert verdict["rollouts"][0].keys() >= {"kind", "namespace", "name", "state", "newPods", "peakExtra"}
    assert yaml.safe_load(run("simulate", *files, "--verdict", "-o", "yaml").stdout) == verdict
    assert json.loads(run("simulate", *files, "-o", "json").stdout)["kind"] == "List"


def test_users_text_stays_text(tmp_path):
    result = command(
        tmp_path, "simulate", [node("a"), resource("argoproj.io/v1alpha1", "Workflow", "\x1b[31m[bold]x")]
    )
    assert "Workflow default/\\x1b[31m[bold]x" in result.stdout
