"""Each rule that depends on the version, on both sides of its change. tests/recorded has real decisions."""

import json

import pytest

from debug_scheduler.annotations import keys
from debug_scheduler.annotations.causes import digest_of_causes
from debug_scheduler.annotations.rendering import SizeLimits, annotate
from debug_scheduler.config.catalog import Point
from debug_scheduler.errors import UserError
from debug_scheduler.explanation.members import explain
from debug_scheduler.explanation.reasons import recognised
from debug_scheduler.model.pod_decode import decode_pod
from debug_scheduler.objects.schema import scrubbed
from debug_scheduler.simulator.driver import FIXED_TIME
from tests.builders.dice import HOST, REQUIRED
from tests.builders.objects import node, pod, resource
from tests.builders.settings import features_of
from tests.driver import Driver, raw, settings
from tests.plugins.volumes import objects as storage

RESTART_ALL = "RestartAllContainersOnContainerExits"
RESTARTS = [{"name": "c", "image": "i", "restartPolicyRules": [{"action": "RestartAllContainers"}]}]
USER = pod("p", volumes=[storage.uses("data")])


def under(version, *world, profile=None):
    return Driver(*world, profile=profile, features=features_of(version))


def scores(decision, plugin):
    found = decision.trace.scores.get(plugin)
    return found and found.normalized.tolist()


def with_status(manifest, **status):
    return manifest | {"status": manifest.get("status", {}) | status}


def tainted(name, value):
    taints = [
        {"key": "soft", "effect": "PreferNoSchedule"},
        {"key": "k", "value": value, "effect": "NoSchedule"},
    ]
    return node(name, taints=taints)


@pytest.mark.parametrize(
    ("version", "cpu", "expected"),
    [("1.32", None, [100, 75]), ("1.33", None, None), ("1.35", "1", [87, 87]), ("1.36", "1", [68, 81])],
)
def test_balance(version, cpu, expected):
    driver = under(version, node("a"), node("b"), pod("x", memory="8Gi", nodeName="b"))
    assert scores(driver.judge(pod("p", cpu=cpu)), "NodeResourcesBalancedAllocation") == expected


@pytest.mark.parametrize(("version", "expected"), [("1.35", 0), ("1.36", 48), ("1.37", 24)])
def test_image_volumes(version, expected):
    holder = with_status(node("a"), images=[{"names": ["model:latest"], "sizeBytes": 1000 << 20}])
    asking = pod("p", volumes=[{"name": "v", "image": {"reference": "model"}}])
    assert scores(under(version, holder, node("b")).judge(asking), "ImageLocality") == [expected, 0]


@pytest.mark.parametrize(("version", "remark"), [("1.33", "No preemption victims"), ("1.34", "not helpful")])
def test_preemption_on_a_node_that_is_too_small(version, remark):
    assert remark in under(version, node("a")).judge(pod("p", cpu="64")).remark


@pytest.mark.parametrize(("version", "is_tried"), [("1.33", True), ("1.34", False)])
def test_preemption_after_a_rejection_at_pre_filter(version, is_tried):
    assert ("preemption:" in under(version, node("a")).judge(USER).message) == is_tried


@pytest.mark.parametrize(("version", "is_said"), [("1.36", False), ("1.37", True)])
def test_the_message_after_a_preemption(version, is_said):
    decision = under(version, node("a"), pod("x", cpu="4", nodeName="a")).judge(pod("p", cpu="1", priority=1))
    said = "cpu. preemption: found a potential placement for pod on node a, preempting 1 victims"
    assert (decision.nominated, decision.message.endswith(said)) == ("a", is_said)


@pytest.mark.parametrize(("version", "is_counted"), [("1.31", False), ("1.32", True)])
def test_the_message_for_nodes_that_match_fields_leaves_out(version, is_counted):
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["a"]}]}
    asking = pod("p", cpu="64", affinity={"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [term]}}})
    assert ("didn't satisfy" in under(version, node("a"), node("b")).judge(asking).message) == is_counted


@pytest.mark.parametrize(
    ("version", "fits"), [("1.33", True), ("1.34", False), ("1.36", False), ("1.37", True)]
)
def test_a_negative_namespace_selector_of_the_pod_itself(version, fits):
    blue = resource("v1", "Namespace", "blue", meta={"labels": {"team": "blue"}})
    not_blue = {"matchExpressions": [{"key": "team", "operator": "NotIn", "values": ["blue"]}]}
    term = {"topologyKey": HOST, "labelSelector": {}, "namespaceSelector": not_blue}
    shy = {"podAntiAffinity": {REQUIRED: [term]}}
    driver = under(version, blue, node("a"), pod("x", namespace="blue", nodeName="a", affinity=shy))
    assert driver.judge(pod("p", namespace="blue")).node == "a"  # A placed pod's term is never widened.
    driver.put(pod("p", namespace="blue", affinity=shy))
    assert driver.drain() == {"p": "a" if fits else ""}
    driver.delete("Pod", "x", "blue")
    assert driver.drain() == ({} if fits else {"p": "a"})


def test_older_messages_name_each_taint_but_a_new_value_is_no_news():
    driver = under("1.34.1", tainted("a", "x"), tainted("b", "y"), tainted("c", "x"))
    decision = driver.judge(pod("p"))
    named = "node(s) had untolerated taint {{k: {}}}".format
    assert decision.message.startswith(f"0/3 nodes are available: 1 {named('y')}, 2 {named('x')}. ")
    driver.put(tainted("b", "z"))
    table = json.loads(annotate(decision, {}, SizeLimits("full"), FIXED_TIME).values[keys.FILTER])
    assert [table[name]["TaintToleration"] for name in "abc"] == [named("x"), named("y"), named("x")]
    later = driver.judge(pod("p"))
    assert named("z") in later.message
    assert digest_of_causes(later) == digest_of_causes(decision)
    assert "taint(s)" in under("1.34.2", tainted("a", "x")).judge(pod("p")).message


def test_a_pod_waits_for_a_node_that_declares_what_it_needs():
    driver = under("1.36", node("a"), pod("p", containers=RESTARTS))
    assert "1 node(s) didn't match Pod's required features." in driver.step().message
    result = explain(driver.scheduler, driver.queue.entries["p"].pod)
    assert f"does not declare {RESTART_ALL}" in repr(result)
    driver.put(node("b"), with_status(node("a"), declaredFeatures=["Other"]))
    assert driver.drain() == {}
    driver.put(with_status(node("b"), declaredFeatures=[RESTART_ALL]))
    assert driver.drain() == {"p": "b"}
    assert not driver.judge(pod("q", hostNetwork=True, hostUsers=False)).node
    assert driver.judge(pod("q", hostUsers=False)).node


def test_node_declared_features_can_be_named_a_version_before_it_acts():
    profile = {"plugins": {"multiPoint": {"enabled": [{"name": "NodeDeclaredFeatures"}]}}}
    assert under("1.35", node("a"), profile=profile).judge(pod("p", containers=RESTARTS)).node == "a"
    with pytest.raises(UserError, match="NodeDeclaredFeatures"):
        under("1.34", profile=profile)


def test_the_order_of_filters():
    older, newer = (settings(features=features_of(v)).profiles[0].plugins for v in ("1.36", "1.37"))
    assert older[Point.FILTER][:2] == newer[Point.FILTER][1::-1] == ("NodeUnschedulable", "NodeName")
    assert older[Point.FILTER][-1] == "NodeDeclaredFeatures"
    assert ("NodeName" in older[Point.PRE_FILTER], newer[Point.PRE_FILTER][0]) == (False, "NodeName")


@pytest.mark.parametrize(
    ("versions", "world", "older"),
    [
        (
            ("1.32", "1.33"),
            storage.bound("data", nodeAffinity=storage.within(HOST, "b")),
            "affinity conflict",
        ),
        (
            ("1.33", "1.34"),
            [
                *storage.bound("data", "ReadWriteOncePod"),
                pod("x", nodeName="a", volumes=[storage.uses("data")]),
            ],
            "node has pod using PersistentVolumeClaim",
        ),
    ],
)
def test_reworded_volume_messages_keep_their_codes(versions, world, older):
    before, after = (under(v, node("a"), *world).judge(USER).trace.screening.at(0) for v in versions)
    assert older in before.rejection.message
    assert older not in after.rejection.message
    assert [why.reason.code for why in recognised(before.plugin, before.rejection.message)] == [
        after.rejection.code
    ]


def test_in_1_31_a_nodes_resources_limit_volumes_unless_its_csi_node_does():
    def limited(count):
        return node("a", allocatable={f"attachable-volumes-csi-{storage.DRIVER}": count})

    assert under("1.32", limited("0"), *storage.bound("data")).judge(USER).node == "a"
    for relief in (limited("1"), storage.csi_node("a", {storage.DRIVER: 1})):
        driver = under("1.31", limited("0"), *storage.bound("data"), USER)
        assert "exceed max volume count" in driver.step().message
        driver.put(relief)
        assert driver.drain() == {"p": "a"}


@pytest.mark.parametrize(("version", "chosen"), [("1.31", "a"), ("1.32", "")])
def test_an_attachment_that_outlasts_its_pod(version, chosen):
    left = [
        storage.volume("left"),
        storage.attachment("a", "left"),
        storage.csi_node("a", {storage.DRIVER: 1}),
    ]
    assert under(version, node("a"), *left, *storage.bound("data")).judge(USER).node == chosen


def test_portworx_volumes_count_on_unmigrated_nodes_after_an_upgrade_to_1_36():
    def user(name, **spec):
        return pod(name, volumes=[{"name": "v", "portworxVolume": {"volumeID": name}}], **spec)

    driver = under("1.35", node("a"), storage.csi_node("a", {"pxd.portworx.com": 1}), user("x", nodeName="a"))
    assert driver.judge(user("p")).node == "a"
    driver.scheduler.configure(settings(features=features_of("1.36")))
    assert "exceed max volume count" in driver.judge(user("p")).message


@pytest.mark.parametrize(
    "relief", [storage.csi_node("a", {storage.DRIVER: None}), storage.csi_driver(storage.DRIVER)]
)
def test_a_pod_waits_for_a_required_csi_driver(relief):
    world = [
        node("a"),
        storage.csi_driver(storage.DRIVER, preventPodSchedulingIfMissing=True),
        *storage.bound("data"),
    ]
    older = under("1.36", *world).judge(USER)
    assert (older.node, len(older.trace.unmodelled)) == ("a", 1)
    driver = under("1.37", *world, USER)
    assert f"1 {storage.DRIVER} CSI driver is not installed on the node." in driver.step().message
    driver.put(relief)
    assert driver.drain() == {"p": "a"}


def test_volume_binding_scores_matched_volumes_or_else_capacity():
    world = [
        *(node(name) for name in "abc"),
        storage.storage_class("fast"),
        storage.csi_driver(storage.DRIVER),
        storage.local("snug", "a", "8Gi", "fast"),
        storage.capacity("some", "fast", {HOST: "a"}, capacity="1Ti"),
        storage.capacity("little", "fast", {HOST: "b"}, capacity="20Gi"),
        storage.capacity("much", "fast", {HOST: "c"}, capacity="100Gi", maximumVolumeSize="6Gi"),
        storage.claim("data", "fast", "5Gi"),
        storage.claim("more", "fast", "5Gi"),
    ]
    asking = pod("p", volumes=[storage.uses("data"), storage.uses("more")])
    assert scores(under("1.37", *world).judge(asking), "VolumeBinding") == [38, 50, 90]
    assert scores(under("1.37", *world).judge(pod("p")), "VolumeBinding") == [0, 0, 0]
    assert scores(under("1.36", *world).judge(asking), "VolumeBinding") is None
    shape = [{"utilization": 0, "score": 0}, {"utilization": 100, "score": 10}]
    packing = {"pluginConfig": [{"name": "VolumeBinding", "args": {"shape": shape}}]}
    assert scores(under("1.37", *world, profile=packing).judge(asking), "VolumeBinding") == [62, 50, 10]
    with pytest.raises(UserError, match="StorageCapacityScoring"):
        under("1.36", profile=packing)


@pytest.mark.parametrize(("version", "kept"), [("1.34", "a"), ("1.35", "")])
def test_a_failure_without_post_filter_plugins_and_the_nomination(version, kept):
    profile = {"plugins": {"postFilter": {"disabled": [{"name": "*"}]}}}
    driver = under(
        version, node("a"), with_status(pod("p", cpu="64"), nominatedNodeName="a"), profile=profile
    )
    assert driver.step().nominated == kept


@pytest.mark.parametrize(("version", "is_deleted"), [("1.35", True), ("1.36", False)])
def test_a_victim_at_pre_bind(version, is_deleted):
    world = [node("a"), storage.storage_class("fast"), storage.claim("data", "fast")]
    driver = under(version, *world, pod("x", cpu="4", volumes=[storage.uses("data")]))
    placement = driver.scheduler.admit(driver.scheduler.attempt(driver.scheduler.next_pod()))
    steps = placement.steps()
    assert next(steps).plugin == "VolumeBinding"
    for name, priority in (("p", 1), ("q", 2)):  # The second comes before the room is given back.
        driver.put(pod(name, cpu="4", priority=priority))
        decision = driver.step()
        assert (decision.nominated, bool(decision.victims)) == ("a", is_deleted)
    list(steps)
    assert ("preempted by DefaultPreemption" in placement.decision.message) == placement.failed != is_deleted


def test_a_nomination_for_binding_is_not_called_preemption():
    driver = under("1.35", node("a"), *storage.bound("data", nodeAffinity=storage.within(HOST, "b")))
    annotations = annotate(driver.judge(USER), {}, SizeLimits("full"), FIXED_TIME).values
    asked = with_status(
        pod("p", annotations=annotations, volumes=[storage.uses("data")]), nominatedNodeName="b"
    )
    driver.put(node("b"))
    assert explain(driver.scheduler, decode_pod(raw(asked), driver.cluster.features)).state != "preempting"


@pytest.mark.parametrize(("version", "feasible"), [("1.36", 2), ("1.37", 1)])
def test_bind_mount_options_need_a_node_feature_and_outlive_a_snapshot(version, feasible):
    mounts = [
        {"name": "a", "mountPath": "/a"},
        {"name": "b", "mountPath": "/b", "bindMountOptions": ["noexec"]},
    ]
    mounting = scrubbed(pod("p", containers=[{"name": "c", "image": "i", "volumeMounts": mounts}]))
    assert mounting["spec"]["containers"][0]["volumeMounts"] == mounts[1:]
    able = with_status(node("able"), declaredFeatures=["VolumeBindMountOptions"])
    decoded = decode_pod(raw(mounting), features_of(version))
    decision = under(version, node("old"), able).scheduler.attempt(decoded)
    assert decision.trace.screening.standing.sum() == feasible
    assert bool(decoded.spec.unmodelled) == (version == "1.36")
