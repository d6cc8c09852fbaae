"""Which version decides for files, where that is said, and comparing two versions."""

import json

import pytest

from debug_scheduler import Snapshot, UserError, explain, simulate
from debug_scheduler.annotations.keys import SUMMARY
from tests.builders.manifests import node, pod, run, write
from tests.released.surface import STORED


def with_kubelet(name, version):
    made = node(name)
    made["status"]["nodeInfo"] = {"kubeletVersion": version}
    return made


def snapshot_of(version, *items):
    return {
        "apiVersion": "debug-scheduler/v1",
        "kind": "Snapshot",
        "kubernetesVersion": version,
        "items": items,
    }


def summary(simulation):
    return json.loads(simulation.pod("p").manifest["metadata"]["annotations"][SUMMARY])


NODES = [with_kubelet("a", "v1.33.9-gke.1"), with_kubelet("b", "v1.33.10-eks-1"), with_kubelet("c", "fake")]


@pytest.mark.parametrize(
    ("document", "flags", "said"),
    [
        ([node("a"), pod("p")], [], "1.34 (the default)"),
        ([*NODES, pod("p")], [], "1.33.10 (the nodes' newest kubelet)"),
        (snapshot_of("1.35.2", *NODES, pod("p")), [], "1.35.2 (the snapshot's version)"),
        (snapshot_of("1.35.2", *NODES, pod("p")), ["--kubernetes-version=v1.32"], "1.32 (as asked)"),
        (snapshot_of("1.29.1", *NODES, pod("p")), [], "1.31 (the nearest to 1.29.1, the snapshot's version)"),
        (
            [node("a"), pod("p")],
            ["--kubernetes-version=1.37"],
            "1.37 (as asked; not yet compared with the real scheduler)",
        ),
    ],
)
def test_each_answer_says_whose_rules_decided(document, flags, said):
    again = run("snapshot", "-f", "-", stdin=json.dumps(document)).stdout
    for command in (
        ["simulate"],
        ["explain", "p"],
        ["explain", "-A"],
        ["capacity", "p"],
        ["compare", "--compact"],
    ):
        assert f"By the rules of Kubernetes {said}." in run(*command, "-f", "-", *flags, stdin=again).stdout


def test_a_version_beyond_the_range_warns():
    simulation = simulate([node("a"), pod("p")], kubernetes_version="1.40")
    assert simulation.kubernetes_version == summary(simulation)["kubernetesVersion"] == "1.37"
    assert "1.40 is outside the modelled versions" in simulation.warnings[0]
    assert "not yet compared" in simulation.warnings[1]


def test_a_recording_is_played_by_its_version():
    header, *changes = (STORED / "recording.jsonl").read_text().splitlines()
    text = "\n".join([json.dumps(json.loads(header) | {"kubernetesVersion": "1.32.4"}), *changes, ""])
    assert "Kubernetes 1.32.4 (the recording's version)" in run("replay", "-", stdin=text).stdout


def test_bad_versions_and_gates_are_refused():
    with pytest.raises(UserError, match="kubernetes_version: expected text"):
        simulate([node("a")], kubernetes_version=1.3)
    with pytest.raises(UserError, match=r"feature_gates: .*did you mean PodLevelResources"):
        simulate([node("a")], feature_gates={"PodLevelResource": True})
    with pytest.raises(UserError, match="kubernetesVersion: expected text"):
        simulate(snapshot_of(1.3) | {"items": []})


def test_the_revision_changes_with_the_minor_version_and_the_gates_only():
    def revision(version, **gates):
        objects = [node("a"), pod("p")]
        return summary(simulate(objects, kubernetes_version=version, feature_gates=gates))["revision"]

    assert revision(None) == revision("1.34.1") == revision("1.34", PodLevelResources=True) == "0814637537"
    others = {revision("1.32"), revision("1.33"), revision("1.34", PodLevelResources=False)}
    assert len(others - {revision(None)}) == 3


def test_explain_notes_a_record_of_another_version():
    after = simulate([node("a"), pod("p", cpu="99")], kubernetes_version="1.33").snapshot
    same, other = (explain(after, "p", kubernetes_version=each) for each in ("1.33.9", "1.36"))
    assert (other.kubernetes_version, other.record.kubernetes_version) == ("1.36", "1.33")
    assert same.notes == []
    assert other.notes == [
        "The record was made by the rules of Kubernetes 1.33, and this check goes by those of 1.36."
    ]


def test_admission_has_the_versions_features():
    assert not Snapshot.from_objects(NODES).given.store.features.pod_level_resources


def pod_level(name, cpu):
    return pod(name, resources={"requests": {"cpu": cpu}})


def compared(tmp_path, objects, *flags):
    file = write(tmp_path / "in.json", *objects)
    report = json.loads(run("compare", "-f", file, *flags, "-o", "json").stdout)
    return report, run("compare", "-f", file, *flags).stdout


def test_compare_names_the_change_that_moves_a_pod(tmp_path):
    objects = [node("a", cpu="4"), pod_level("big", "9")]
    report, text = compared(tmp_path, objects, "--baseline-version=1.33", "--kubernetes-version=1.36")
    assert [report[side]["kubernetesVersion"] for side in ("baseline", "candidate")] == ["1.33", "1.36"]
    [move] = report["moved"]
    assert (move["baseline"], move["candidate"], move["causes"]) == ("a", None, ["pod_level_resources"])
    assert report["changes"][0] == {
        "name": "pod_level_resources",
        "text": "pod-level requests count",
        "pods": 1,
    }
    assert "pod-level requests count" in text


def test_a_gate_alone_is_compared_with_its_default(tmp_path):
    objects = [node("a", cpu="4"), pod_level("big", "9")]
    report, text = compared(tmp_path, objects, "--feature-gates=PodLevelResources=false")
    assert (report["baseline"]["featureGates"], report["candidate"]["featureGates"]) == (
        {},
        {"PodLevelResources": False},
    )
    assert "no longer: pod-level requests count" in text


def test_a_move_that_takes_two_changes(tmp_path):
    lenient = tmp_path / "lenient.json"
    lenient.write_text(
        json.dumps({"profiles": [{"plugins": {"filter": {"disabled": [{"name": "NodeUnschedulable"}]}}}]})
    )
    objects = [node("a", cpu="4", unschedulable=True), pod_level("big", "9")]
    report, text = compared(
        tmp_path, objects, "--baseline-version=1.34", "--kubernetes-version=1.33", "--config", lenient
    )
    assert [(move["candidate"], move["causes"]) for move in report["moved"]] == [("a", [])]
    assert "several together" in text
