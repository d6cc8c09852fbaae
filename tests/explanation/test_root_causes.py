"""The facts in the answer, and the first fix, for whole clusters. The real controllers made the fleet."""

import functools
from pathlib import Path

import pytest

from debug_scheduler import Snapshot, explain
from debug_scheduler.model.words import about_pods, capitalised
from tests.builders.manifests import run
from tests.explanation.asking import offered

SAMPLES = Path(__file__).parents[1] / "samples"

# What must be said, the first fix, and what no fix may do.
SITUATIONS = {
    "cpu-without-m": (
        ["asks for 100 cpu", "you probably meant 100m"],
        "correct the cpu request from 100 to 100m",
        "",
    ),
    "claim-without-class": (
        ["names no storage class, and none is the default", "Make block the default class"],
        "give claim metrics the class block",
        "",
    ),
    "daemon-surge-hostport": (
        [
            "waits on its own old pods",
            "443/TCP is held by default/edge-n1 (its own predecessor)",
            "1 node by its DaemonSet",
        ],
        "set maxSurge: 0 and maxUnavailable: 1 on DaemonSet edge",
        "add 1 node",
    ),
    "runtimeclass-selector": (
        [
            "its RuntimeClass microvm asks for",
            "removing it from the pod has no effect",
            "from RuntimeClass microvm",
        ],
        "label n1 with features.example.com/nested-virt=true",
        "from the nodeSelector",
    ),
    "gpu-plugin-kept-off": (
        [
            "no node offers example.com/gpu",
            "gpu-plugin has no pod there, because the node lacks the label features.example.com/gpu=true",
            'labeller has no pod there: its toleration has the value "present", where the taint has "true"',
        ],
        "let DaemonSet kube-system/labeller tolerate example.com/gpu=true:NoSchedule",
        "lower",
    ),
}
FLEET = {
    "indexer": (
        "no room for 7 cpu and 20Gi memory on the 105 general nodes",
        "add 12 general nodes",
        "tolerate",
    ),
    "bidder": (
        "the nodes have eks.amazonaws.com/capacityType=SPOT; there is no room for 1 cpu on the 45 spot nodes",
        "correct eks.amazonaws.com/capacityType=spot to eks.amazonaws.com/capacityType=SPOT in the "
        "nodeSelector; add 1 spot node",
        "tolerate",
    ),
    "transcoder": (
        "taint arch=arm64:NoSchedule of the 30 arm64 nodes",
        "tolerate the taint arch=arm64",
        "drop",
    ),
    "train-llm": (
        "30 nvidia.com/gpu are free across the 11 gpu nodes, but at most 3",
        "add 4 gpu nodes",
        "drop",
    ),
    "sso": (
        "one replica in a zone, and it can use 3 zones, while Deployment sso wants 5",
        "spread evenly",
        "label",
    ),
    "clickhouse": (
        'the storage class "gp3-encrypted" of its claim does not exist',
        "create the class",
        "tolerate",
    ),
    "pg-reporting": (
        "its volume is in eu-central-1b; there is no room for 5 cpu and 40Gi memory on the 3 data nodes",
        "add 1 data node like ip-10-41-113-34 in eu-central-1b",
        "tolerate",
    ),
}


@pytest.mark.parametrize("name", SITUATIONS)
def test_a_situation(name):
    facts, first, never = SITUATIONS[name]
    printed = run("explain", "probe", "-f", SAMPLES / f"{name}.yaml")
    assert printed.exit_code == 1 and [fact for fact in facts if fact not in printed.stdout] == []
    fixes = offered(explain(SAMPLES / f"{name}.yaml", "probe"))
    assert fixes[0] == first and not (never and any(never in fix for fix in fixes))


@functools.cache
def fleet():
    return Snapshot.from_files(SAMPLES / "trouble.json.gz")


def stuck_pod(app):
    metadata = next(p["metadata"] for p in fleet().pending_pods() if p["metadata"]["labels"]["app"] == app)
    return f"{metadata['namespace']}/{metadata['name']}"


@pytest.mark.parametrize("app", FLEET)
def test_a_workload_of_the_fleet(app):
    cause, first, never = FLEET[app]
    result = explain(fleet(), stuck_pod(app))
    assert cause in result.root_cause.text and result.pod.name not in result.root_cause.text
    assert offered(result)[0].startswith(first) and not any(never in fix for fix in offered(result))
    assert result.fixes[0].solved == result.fixes[0].stuck
    assert "Pod" not in {patch.kind for fix in result.fixes for patch in fix.patches}


def test_the_triage_of_the_fleet_gives_its_nine_causes():
    result = run("explain", "-A", "-f", SAMPLES / "trouble.json.gz")
    lines = result.stdout.splitlines()
    assert result.exit_code == 1 and len(lines) <= 40
    causes = {app: about_pods(cause) for app, (cause, _, _) in FLEET.items()} | {
        "experiments": "nothing shows that the scheduler volcano runs. Next: Run a scheduler",
        "druid": "the pod's node is chosen, and the provisioner ebs.csi.aws.com has not answered. Next:",
    }
    counts = [
        next(int(line.split()[0]) for line in lines if f"/{app} " in line and cause in line)
        for app, cause in causes.items()
    ]
    assert counts == [12, 8, 6, 4, 2, 1, 1, 3, 1]


def test_the_default_answer_fits_on_a_screen_and_verbose_has_every_group():
    arguments = "explain", stuck_pod("pg-reporting"), "-f", SAMPLES / "trouble.json.gz"
    short, long = run(*arguments).stdout, run(*arguments, "--verbose").stdout
    assert len(short.splitlines()) <= 24 and "compute.internal" not in short
    assert "Nodes that do not fit" in long and "The scheduler's own words" in long


def test_a_node_may_be_named_by_a_unique_prefix():
    (answer,) = explain(fleet(), stuck_pod("indexer"), nodes=["ip-10-41-113-34"]).answers
    assert (answer.name, answer.fits) == ("ip-10-41-113-34.eu-central-1.compute.internal", False)
    (answer,) = explain(fleet(), stuck_pod("indexer"), nodes=["ip-10-41"]).answers
    assert answer.fits is None and "Several names start that way" in answer.text


def test_the_autoscalers_and_drivers_taints_are_not_to_be_tolerated():
    result = explain(SAMPLES / "autoscaler-taint.yaml", "web")
    assert result.root_cause.text == "going and going2 are being removed, and booting is starting"
    assert "EBS driver" in result.root_cause.next_step and "booting could take it" in result.waiting.text
    assert not any(fix.patches for fix in result.fixes)


def test_a_placed_pods_own_node_is_compared_with_the_best():
    margin = explain([SAMPLES / "nodes3.yaml", SAMPLES / "wrong-pair.yaml"], "web").ranking.margin
    assert (margin.winner, margin.other) == ("a", "c")


def test_a_kind_that_we_do_not_know_is_not_only_taken_for_a_namespace():
    result = run("explain", "widget/train", "-f", SAMPLES / "trouble.json.gz")
    assert result.exit_code == 2 and 'if "widget" is a kind' in result.output


def test_a_name_that_starts_a_sentence_keeps_its_case():
    texts = ("node-1 is full", "maxSurge is 0", "the pod waits")
    assert list(map(capitalised, texts)) == ["node-1 is full", "maxSurge is 0", "The pod waits"]
