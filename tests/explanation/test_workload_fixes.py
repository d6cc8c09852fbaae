"""What a fix claims for a workload's replicas. e2e/fixes carries such fixes out."""

import copy

from tests.builders.manifests import container, workload
from tests.builders.objects import node, pod, resource
from tests.driver import apart, spread
from tests.explanation.asking import ask, offered, probe
from tests.explanation.triage.clusters import quota

ZONE = "topology.kubernetes.io/zone"


def from_cluster(manifest, uid):
    manifest["metadata"] |= {"uid": uid, "resourceVersion": "1"}
    return manifest


def owned(owner, manifest):
    kind, metadata = owner["kind"], owner["metadata"]
    reference = {
        "apiVersion": owner["apiVersion"],
        "kind": kind,
        "name": metadata["name"],
        "uid": metadata["uid"],
    }
    manifest["metadata"]["ownerReferences"] = [reference | {"controller": True}]
    return from_cluster(manifest, f"uid-{manifest['metadata']['name']}")


def web(kind, cpu, **spec):
    return from_cluster(workload(kind, "web", cpu=cpu, **spec), "uid-web")


def replicas(owner, *nodes, revision="1", cpu=None):
    """A pod for each node, or a stuck one for None; and a Deployment's ReplicaSet."""
    template, made = copy.deepcopy(owner["spec"]["template"]), []
    if cpu:
        template["spec"]["containers"] = [container(requests={"cpu": cpu})]
    labels, prefix = {"app": "web", "controller-revision-hash": revision}, "web"
    if owner["kind"] == "Deployment":
        labels, prefix = {"app": "web", "pod-template-hash": revision}, f"web-{revision}"
        spec = {"replicas": len(nodes), "selector": {"matchLabels": labels}, "template": template}
        template["metadata"]["labels"] = labels
        made.append(owner := owned(owner, resource("apps/v1", "ReplicaSet", prefix, "default", spec=spec)))
    for number, name in enumerate(nodes):
        spec = template["spec"] | ({"nodeName": name} if name else {})
        made.append(owned(owner, pod(f"{prefix}-{number}", labels=labels, **spec)))
    return made


def fixes(*objects):
    """Returns those of the last object."""
    return ask(*objects, name=objects[-1]["metadata"]["name"]).fixes


def test_a_paused_deployment_is_resumed():
    owner = web("Deployment", "100", replicas=2, paused=True)
    first = fixes(node("a"), owner, *replicas(owner, None, None))[0]
    assert first.changes == ["correct the cpu request from 100 to 100m", "resume Deployment web"]


def test_a_paused_deployment_stays_so_if_a_node_will_do():
    owner = web("Deployment", "3", replicas=2, paused=True)
    assert fixes(node("a"), owner, *replicas(owner, "a", None))[0].changes == ["add 1 node like a"]


def test_a_quota_must_have_room_for_the_surge():
    owner = web("Deployment", "100", replicas=2)
    first = fixes(node("a"), quota({"pods": "2"}), owner, *replicas(owner, None, None))[0]
    assert first.changes[1:] == ["set maxUnavailable: 1 on Deployment web"] and first.solved == 2


def test_a_pod_that_is_made_anew_must_pass_the_quota():
    objects = node("a"), from_cluster(probe(cpu="100"), "uid")
    assert offered(ask(quota({"pods": "1"}), *objects))
    assert not offered(ask(quota({"requests.cpu": "50m"}), *objects))


def test_a_pod_that_is_older_than_its_template_is_only_deleted():
    owner = web("StatefulSet", "1", replicas=1) | {"status": {"replicas": 1, "updateRevision": "2"}}
    (fix,) = fixes(node("a"), owner, *replicas(owner, None, cpu="100"))
    assert fix.commands == ["kubectl delete pod web-0 -n default --ignore-not-found --wait=false"]


def test_a_change_to_the_template_is_tried_on_the_template_of_today():
    owner = web("Deployment", "100", replicas=1)
    objects = replicas(owner, None)
    assert fixes(node("a"), owner, *objects)
    owner["spec"]["template"]["spec"]["nodeSelector"] = {"no": "where"}
    assert not any(len(fix.changes) == 1 for fix in fixes(node("a"), owner, *objects))


def test_a_pod_below_the_partition_would_keep_its_template():
    owner = web("StatefulSet", "100", replicas=1, updateStrategy={"rollingUpdate": {"partition": 1}})
    assert not fixes(node("a"), owner, *replicas(owner, None))


def test_nodes_are_added_for_the_replicas_that_a_stateful_set_has_yet_to_make():
    owner = web("StatefulSet", "3", replicas=4)
    assert fixes(node("a"), owner, *replicas(owner, "a", None))[0].changes == ["add 3 nodes like a"]


def test_every_stuck_pod_is_deleted_however_many():
    owner = web("ReplicaSet", "100", replicas=22)
    command = fixes(node("a"), owner, *replicas(owner, *[None] * 22))[0].commands[-1]
    assert "pod -l app=web,controller-revision-hash=1 --field-selector spec.nodeName= " in command


def test_a_rollout_that_depends_on_which_old_pod_goes_first_is_not_promised():
    # Only the large node has room for a new pod once its old one has gone.
    strategy = {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}
    owner = web("Deployment", "3", replicas=2, strategy=strategy)
    old = replicas(owner, "small", "large", cpu="4")
    nodes = node("small", cpu="4"), node("large", cpu="6")
    old[1]["spec"]["containers"] = [container(requests={"cpu": "2"})]
    objects = *nodes, pod("other", cpu="2", nodeName="small"), owner, *old
    eased = [fix.changes for fix in fixes(*objects, *replicas(owner, None, revision="2")) if fix.patches]
    assert ["set maxUnavailable: 2 on Deployment web"] in eased
    assert ["set maxUnavailable: 1 on Deployment web"] not in eased


def test_uncordoning_several_nodes_comes_before_adding_as_many():
    owner = web("Deployment", "3", replicas=3)
    nodes = [node(name, unschedulable=True) for name in "abc"]
    first = fixes(*nodes, owner, *replicas(owner, None, None, None))[0]
    assert first.changes == ["uncordon a", "uncordon b", "uncordon c"]


def test_a_copy_of_a_node_stays_in_a_zone_of_the_nodes_name():
    objects = node("a", labels={ZONE: "a"}), pod("first", nodeName="a", labels={"app": "me"})
    assert not any(
        fix.added_nodes and fix.added_nodes[0].zone == "a"
        for fix in ask(*objects, probe(affinity=apart("me", ZONE))).fixes
    )


def test_a_pod_is_made_anew_without_what_the_api_server_adds_to_its_selectors():
    rule = spread("me", ZONE, matchLabelKeys=["v"])
    first = ask(
        node("a", labels={ZONE: "1"}), probe(cpu="100", labels={"v": "1"}, topologySpreadConstraints=rule)
    ).fixes[0]
    path = "/spec/topologySpreadConstraints/0/labelSelector/matchExpressions"
    assert {"op": "remove", "path": f"{path}/0"} in first.patches[0].operations


def claim(name, **spec):
    spec |= {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    return resource("v1", "PersistentVolumeClaim", name, "default", spec=spec)


def mounting(name):
    return [{"name": "data", "persistentVolumeClaim": {"claimName": name}}]


STANDARD = resource(
    "storage.k8s.io/v1",
    "StorageClass",
    "standard",
    provisioner="disk.csi.example",
    volumeBindingMode="WaitForFirstConsumer",
)


def test_a_stateful_set_is_left_to_make_its_claim_anew():
    wrong = claim("data-web-0", storageClassName="standrad")
    owner = web(
        "StatefulSet",
        "1",
        replicas=1,
        volumeClaimTemplates=[{"metadata": {"name": "data"}, "spec": wrong["spec"]}],
    )
    (stuck,) = replicas(owner, None)
    stuck["spec"]["volumes"] = mounting("data-web-0")
    (command,) = fixes(node("a"), STANDARD, wrong, owner, stuck)[0].commands
    anew, *deletions = command.rsplit(" && ", 2)
    assert "/spec/volumeClaimTemplates/0/spec/storageClassName" in anew and "--cascade=orphan" in anew
    assert [each.split()[2:4] for each in deletions] == [["pvc", "data-web-0"], ["pod", "web-0"]]
    assert all(each.endswith("--wait=false") for each in deletions)


def test_a_claim_that_another_pod_uses_is_not_made_anew():
    term = {"matchExpressions": [{"key": ZONE, "operator": "In", "values": ["gone"]}]}
    spec = {"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"], "storageClassName": "standard"}
    spec |= {"local": {"path": "/mnt"}, "nodeAffinity": {"required": {"nodeSelectorTerms": [term]}}}
    volume = resource("v1", "PersistentVolume", "old", spec=spec)
    objects = node("a"), STANDARD, volume, claim("data", storageClassName="standard", volumeName="old")
    stuck, other = probe(volumes=mounting("data")), pod("other", nodeName="a", volumes=mounting("data"))
    assert any("recreate claim" in each for each in offered(ask(*objects, stuck)))
    assert not any("recreate claim" in each for each in offered(ask(*objects, other, stuck)))


def test_a_pod_whose_controller_was_not_read_is_not_replaced_behind_its_back():
    first = fixes(node("a"), *replicas(web("StatefulSet", "100", replicas=1), None))[0]
    assert first.changes == ["correct the cpu request from 100 to 100m"] and first.commands == []
    assert "Make the change in the template of StatefulSet web, which was not read." in first.cautions


def test_an_operator_may_undo_a_patch_to_its_workload():
    operator = from_cluster(resource("example.com/v1", "Database", "main", "default"), "uid-main")
    owner = owned(operator, web("StatefulSet", "100", replicas=1))
    first = fixes(node("a"), owner, *replicas(owner, None))[0]
    assert any(each.startswith("Database main controls StatefulSet web") for each in first.cautions)


def test_a_rollout_that_may_take_every_replica_down_says_so():
    owner = web("Deployment", "3", replicas=1)
    objects = node("a"), owner, *replicas(owner, "a"), *replicas(owner, None, revision="2")
    (eased,) = (fix for fix in fixes(*objects) if fix.changes == ["set maxUnavailable: 1 on Deployment web"])
    assert "is an outage" in eased.cautions[0]
