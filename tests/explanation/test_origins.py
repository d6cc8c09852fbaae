"""Beyond the rule that failed: where it came from, what it was meant to say, and who would clear it."""

import pytest

from debug_scheduler import explain
from debug_scheduler.model.typos import meant_by
from tests.builders.objects import node, pod, resource
from tests.driver import apart, spread
from tests.explanation.asking import REQUIRED, ask, details, offered, probe, taint
from tests.explanation.stuck import box, wanting
from tests.plugins.volumes.objects import (
    HOST,
    ZONE,
    bound,
    claim,
    ephemeral,
    local,
    storage_class,
    uses,
    within,
)

ARCH = "kubernetes.io/arch"
DATA = [uses("data")]
EBS = "kubernetes.io/aws-ebs"
BETA_CLASS = {"annotations": {"volume.beta.kubernetes.io/storage-class": "nfs"}}
STORED = {"uid": "1", "resourceVersion": "2"}
DELETED = STORED | {"deletionTimestamp": "2026-01-01T00:00:00Z"}
STATIC = storage_class("static", "kubernetes.io/no-provisioner")


@pytest.mark.parametrize(
    ("written", "existing", "meant"),
    [
        ("spot", ["SPOT", "ON_DEMAND"], "SPOT"),
        ("on-demand", ["ON_DEMAND"], "ON_DEMAND"),
        ("standrad", ["standard", "premium"], "standard"),
        ("aarch64", ["amd64", "arm64"], "arm64"),
        ("arm64", ["amd64"], None),
        ("gpu", ["cpu"], None),
        ("pool-a", ["pool-b"], None),
        ("gp2", ["gp3"], None),
        ("fast", ["fact", "fist"], None),
    ],
)
def test_a_slip_is_told_from_another_name(written, existing, meant):
    assert meant_by(written, existing) == meant


def released(volume):
    volume["spec"]["claimRef"] = {"namespace": "default", "name": "old", "uid": "old"}
    return volume | {"status": {"phase": "Released"}}


def provisioned(volume):
    volume["metadata"]["annotations"] = {"pv.kubernetes.io/provisioned-by": "disk.csi.example"}
    return volume


def lost(**claim_ref):
    """Returns a volume, and a claim that has lost it."""
    made, wanting_it = bound("data", storageClassName="zonal")
    made["spec"]["claimRef"] = {"namespace": "default", "name": "data"} | claim_ref
    wanting_it["metadata"]["uid"], wanting_it["spec"]["storageClassName"] = "new", "zonal"
    return [made, wanting_it | {"status": {"phase": "Lost"}}]


def agent(name, **spec):
    template = {"metadata": {"labels": {"app": name}}, "spec": {"containers": [box("main")], **spec}}
    body = {"selector": {"matchLabels": {"app": name}}, "template": template}
    return resource("apps/v1", "DaemonSet", name, "kube-system", spec=body)


def by_host(operator, *values):
    term = {"matchExpressions": [{"key": HOST, "operator": operator, "values": list(values)}]}
    return {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [term]}}}


# The objects, words of the root cause, and the start of the next step.
CASES = {
    "renamed label": (
        [node("a", labels={ZONE: "1"}), probe(nodeSelector={"failure-domain.beta.kubernetes.io/zone": "1"})],
        f"but the nodes have {ZONE}=1",
        "correct failure-domain",
    ),
    "label without its prefix": (
        [node("a", labels={"example.com/disk": "ssd"}), probe(affinity=wanting({"disk": "ssd"}))],
        "its node affinity asks for disk=ssd, but the nodes have example.com/disk=ssd",
        "correct disk=ssd",
    ),
    "node that is gone": (
        [node("a"), probe(nodeSelector={HOST: "b"})],
        "asks for the node b, which does not exist",
        "name a node",
    ),
    "nodes that are gone": (
        [node("a"), probe(affinity=by_host("In", "x", "y"))],
        "asks for the nodes x and y, which do not exist",
        "name a node",
    ),
    "node's name for its hostname label": (
        [node("ip-1.ec2.internal", labels={HOST: "box"}), probe(nodeSelector={HOST: "ip-1.ec2.internal"})],
        f"but the nodes have {HOST}=box",
        f"correct {HOST}=ip-1.ec2.internal to {HOST}=box",
    ),
    "the only node, avoided": (
        [node("a"), probe(affinity=by_host("NotIn", "a"))],
        "notin (a), which rules out every node",
        "add 1 node",
    ),
    "another architecture": (
        [node("a", labels={ARCH: "amd64"}), probe(nodeSelector={ARCH: "arm64"})],
        "arm64, which no node has",
        f"add a node with {ARCH}=arm64",
    ),
    "toleration with another value": (
        [node("a", taints=taint("team", "x")), probe(tolerations=[{"key": "team", "value": "X"}])],
        'its toleration has the value "X", where the taint has "x"',
        "tolerate the taint team=x",
    ),
    "only a control plane": (
        [node("a", taints=taint("node-role.kubernetes.io/control-plane")), probe()],
        "does not tolerate the taint node-role.kubernetes.io/control-plane",
        "add a worker node",
    ),
    "an agent that its own taint keeps off": (
        [node("a", taints=taint("node.cilium.io/agent-not-ready")), agent("cilium"), probe()],
        "a is starting",
        "let DaemonSet kube-system/cilium tolerate node.cilium.io/agent-not-ready",
    ),
    "memory in the wrong unit": (
        [node("a"), probe(memory="512Gi")],
        "you probably meant 512Mi",
        "correct the memory request from 512Gi to 512Mi",
    ),
    "misspelt resource": (
        [
            node("a", allocatable={"nvidia.com/gpu": "1"}),
            probe(containers=[box("main", limits={"nvidia.com/GPU": "1"})]),
        ],
        "but the nodes offer nvidia.com/gpu",
        "correct nvidia.com/GPU",
    ),
    "misspelt spread key": (
        [node("a", labels={"zone": "1"}), probe(topologySpreadConstraints=spread("me", "Zone"))],
        "uses the topologyKey Zone, but the nodes have zone",
        "set topologyKey: zone",
    ),
    "peer in another namespace": (
        [
            node("a"),
            pod("db", namespace="data", nodeName="a", labels={"app": "db"}),
            probe(affinity=apart("db", kind="podAffinity")),
        ],
        "such pods are in data",
        "let the affinity for app=db look in namespace data",
    ),
    "peer that is Pending": (
        [
            node("a"),
            pod("db", cpu="9", labels={"app": "db"}),
            probe(affinity=apart("db", kind="podAffinity")),
        ],
        "default/db is itself Pending",
        "explain default/db",
    ),
    "misspelt claim": (
        [node("a"), *bound("data"), probe(volumes=[uses("dtaa")])],
        "its claim dtaa does not exist",
        "correct the claim's name from dtaa to data",
    ),
    "misspelt class": (
        [node("a"), storage_class("standard"), claim("data", "standrad"), probe(volumes=DATA)],
        'the storage class "standrad" of its claim data does not exist',
        "recreate claim data with the class standard",
    ),
    "released volume": (
        [node("a"), STATIC, released(local("v", "a")), claim("data", "static"), probe(volumes=DATA)],
        "no free volume suits its claim data",
        "free the Released volume v",
    ),
    "claim of another in the way of an ephemeral volume": (
        [node("a"), storage_class("zonal"), *bound("probe-x"), probe(volumes=[ephemeral("x")])],
        "a claim that is not the pod's has the name",
        "rename the volume or the pod",
    ),
    "class that only volumes made by hand have": (
        [
            node("a"),
            storage_class("zonal"),
            local("v", "a", "1Gi", "manual"),
            claim("data", "manual"),
            probe(volumes=DATA),
        ],
        "the only candidate has only 1Gi",
        "create or free a PersistentVolume",
    ),
    "all volumes of the class taken": (
        [node("a"), *bound("other", storageClassName="manual"), claim("data", "manual"), probe(volumes=DATA)],
        "each volume of its class is bound to another claim",
        "create or free a PersistentVolume",
    ),
    "deleted class whose volumes remain": (
        [
            node("a"),
            provisioned(bound("other", storageClassName="gp2")[0]),
            claim("data", "gp2"),
            probe(volumes=DATA),
        ],
        'the storage class "gp2" of its claim data does not exist',
        "create the class gp2",
    ),
    "named volume that is missing": (
        [node("a"), claim("data", volumeName="v"), probe(volumes=DATA)],
        "the volume that it names does not exist",
        "create or free a PersistentVolume",
    ),
    "named volume of another class": (
        [
            node("a"),
            storage_class("zonal"),
            local("v", "a"),
            claim("data", "zonal", volumeName="v"),
            probe(volumes=DATA),
        ],
        'is of class "static", not "zonal"',
        'set storageClassName of claim data to "static"',
    ),
    "claim that a snapshot keeps from being deleted": (
        [
            node("a"),
            claim("data", meta=DELETED | {"finalizers": ["example.com/snapshot"]}),
            probe(volumes=DATA),
        ],
        "its claim data is being deleted",
        "find out why the finalizer example.com/snapshot",
    ),
    "class from the beta annotation, which storageClassName cannot change": (
        [node("a"), local("v", "a"), claim("data", volumeName="v", meta=BETA_CLASS), probe(volumes=DATA)],
        'is of class "static", not "nfs"',
        "create or free a PersistentVolume",
    ),
    "in-tree provisioner": (
        [
            node("a"),
            storage_class("gp2", EBS, mode="Immediate"),
            claim("data", "gp2", meta=STORED),
            probe(volumes=DATA),
        ],
        f"ebs.csi.aws.com, which replaces {EBS}",
        "check that the CSI driver ebs.csi.aws.com is installed",
    ),
    "two claims and one volume": (
        [
            node("a"),
            STATIC,
            local("v", "a"),
            claim("data", "static"),
            claim("logs", "static"),
            probe(volumes=[*DATA, uses("logs")]),
        ],
        "its 2 claims each need a volume on the same node",
        "create more PersistentVolumes",
    ),
    "volume on a node that is gone": (
        [node("a"), *bound("data", nodeAffinity=within(HOST, "b")), probe(volumes=DATA)],
        "its volume is on b, but no node has that hostname",
        "if the node is gone, bring it back",
    ),
    "volume in a zone without nodes": (
        [node("a", labels={ZONE: "1"}), *bound("data", nodeAffinity=within(ZONE, "2")), probe(volumes=DATA)],
        "its volume is in 2, where there is no node",
        "add 1 node like a in 2",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_the_root_cause_and_the_next_step(name):
    objects, cause, step = CASES[name]
    result = ask(*objects)
    assert cause in result.root_cause.text
    assert result.root_cause.next_step.startswith(step)


@pytest.mark.parametrize(
    ("objects", "cause", "may_start_afresh", "can_help"),
    [
        (lost()[1:], "has lost its volume", True, False),
        (lost(name="other"), "is reserved for another claim", True, False),
        (lost(), "does not name the claim's uid", False, False),
        (lost(uid="old"), "does not name the claim's uid", False, False),
        (lost(uid="new"), "its PersistentVolume is back", False, True),
        ([lost()[1] | {"status": {"phase": "Bound"}}], "is Bound, but", False, False),
    ],
)
def test_a_claim_is_not_given_up_while_its_volume_may_be_there(objects, cause, may_start_afresh, can_help):
    result = ask(node("a"), storage_class("zonal"), *objects, probe(volumes=DATA))
    assert cause in result.root_cause.text
    assert offered(result) == ["recreate claim data with an empty volume"] * may_start_afresh
    assert "is deleted with it" not in result.model_dump_json()
    assert result.waiting.can_help is can_help


@pytest.mark.parametrize("named", [{}, {"volumeName": "data"}])
@pytest.mark.parametrize(("uid", "is_reserved"), [("", True), ("1", True), ("of-a-deleted-claim", False)])
def test_a_claim_whose_volume_is_reserved_needs_no_other(named, uid, is_reserved):
    made = bound("data", storageClassName="zonal")[0]
    made["spec"]["claimRef"]["uid"], made["metadata"]["resourceVersion"] = uid, "3"
    waiting = claim("data", "zonal", meta=STORED, **named)
    result = ask(node("a"), storage_class("zonal", mode="Immediate"), made, waiting, probe(volumes=DATA))
    assert ("the binding is not finished" in result.root_cause.text) is is_reserved
    assert result.root_cause.next_step.startswith("wait") is is_reserved


def test_an_empty_label_value_is_shown():
    result = ask(node("a", labels={"worker": ""}), probe(nodeSelector={"worker": "true"}))
    assert 'the values in use are "".' in details(result)


def test_an_architecture_is_never_dropped_nor_a_pool_entered_unasked():
    arm = node("arm", cpu="1", labels={ARCH: "arm64"})
    result = ask(arm, node("amd", labels={ARCH: "amd64"}), probe(cpu="2", nodeSelector={ARCH: "arm64"}))
    assert offered(result) == ["lower the cpu request from 2 to 1"]
    result = ask(node("a", cpu="1"), node("gpu", taints=taint("gpu")), probe(cpu="2"))
    assert offered(result) == ["lower the cpu request from 2 to 1"]


def test_a_request_that_a_limit_range_gave_is_traced_to_it():
    limits = {"limits": [{"type": "Container", "defaultRequest": {"cpu": "3"}}]}
    result = ask(resource("v1", "LimitRange", "floor", "default", spec=limits), node("a", cpu="2"), probe())
    assert result.focus.details == [
        "Container main asks for 3 cpu, which is the default of LimitRange floor."
    ]


def test_a_label_that_the_workload_selects_by_is_never_removed():
    labels = {"app": "web", "tier": "front"}
    template = {"metadata": {"labels": labels}, "spec": {"containers": [box("main")]}}
    spec = {"selector": {"matchLabels": {"app": "web"}}, "template": template}
    loner = pod("loner", nodeName="a", affinity=apart("web"))
    result = explain([node("a"), loner, resource("apps/v1", "StatefulSet", "web", spec=spec)], "web-0")
    assert offered(result) == ["add 1 node like a"]


@pytest.mark.parametrize(("version", "is_told"), [("1.33", False), ("1.34", True), ("1.37", False)])
def test_the_negative_namespace_selector_is_pointed_out_where_it_decides(version, is_told):
    rule = {"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": ["other"]}
    affinity = apart("db")
    affinity["podAntiAffinity"][REQUIRED][0]["namespaceSelector"] = {"matchExpressions": [rule]}
    objects = [
        node("a"),
        pod("db", namespace="other", nodeName="a", labels={"app": "db"}),
        probe(affinity=affinity),
    ]
    result = explain(objects, "probe", kubernetes_version=version)
    assert (
        (result.state == "pending") is ("Without the bug, the pod would go to a" in result.verdict) is is_told
    )
    assert "A fault" not in explain([objects[0], objects[2]], "probe", kubernetes_version=version).verdict
