"""The volume plugins against a live kube-scheduler, where the parity cases do not reach.

All objects are created first. The engine then decides in this process, and kube-scheduler on the cluster.
Most pods are pinned to one node and want a peer that does not exist. That filter runs after the volume
filters, so each pod's message is the volume plugins' verdict on one node, and no decision affects another.
"""

import itertools
import json
import random

import pytest

from debug_scheduler.model import kinds
from e2e.differential.outcome import without_noise
from e2e.harness import node, pod, resource, scheduled_condition, wait_for
from tests.plugins.volumes.objects import (
    DRIVER,
    HOST,
    ZONE,
    attachment,
    bound,
    capacity,
    claim,
    csi_driver,
    csi_node,
    engine,
    ephemeral,
    local,
    storage_class,
    uses,
    volume,
    within,
)

BETA_ZONE, REGION = "failure-domain.beta.kubernetes.io/zone", "topology.kubernetes.io/region"
EBS, GCE, PORTWORX = "ebs.csi.aws.com", "pd.csi.storage.gke.io", "pxd.portworx.com"
IN_TREE_DRIVERS = (EBS, GCE, PORTWORX, "disk.csi.azure.com", "cinder.csi.openstack.org", "file.csi.azure.com")
MIGRATED = [f"kubernetes.io/{n}" for n in ("aws-ebs", "gce-pd", "azure-disk", "cinder", "portworx-volume")]
NO_PEER = {
    "podAffinity": {
        "requiredDuringSchedulingIgnoredDuringExecution": [
            {"topologyKey": HOST, "labelSelector": {"matchLabels": {"app": "nobody"}}}
        ]
    }
}
RBD = {"monitors": ["m1", "m2"], "image": "disk"}
IN_TREE = {
    "ebs": {"awsElasticBlockStore": {"volumeID": "aws://a/vol-1"}},
    "gce": {"gcePersistentDisk": {"pdName": "disk"}},
    "azure": {"azureDisk": {"diskName": "d", "diskURI": "/subscriptions/s/d", "kind": "Managed"}},
    "cinder": {"cinder": {"volumeID": "c"}},
    "portworx": {"portworxVolume": {"volumeID": "p"}},
    "file": {"azureFile": {"secretName": "s", "shareName": "s"}},
}


def probes(name, nodes, *volumes):
    return [
        pod(f"{name}-on-{n}", volumes=list(volumes), nodeSelector={HOST: n}, affinity=NO_PEER) for n in nodes
    ]


def compare(cluster, start_scheduler, objects, after=lambda: None):
    """Returns our decisions, by pod, once kube-scheduler has agreed with each."""
    cluster.create_all(sorted(objects, key=lambda obj: (obj["kind"] != "Namespace", obj["kind"])))
    after()
    scheduler = engine()
    for kind in (each for each in kinds.WATCHED if each.name in cluster.served):
        for obj in cluster.list(kind.name):
            scheduler.update(kind, json.dumps(obj).encode())
    ours = {entry.pod.name: scheduler.attempt(entry.pod) for entry in scheduler.queue.entries.values()}
    victims = {victim.name for decision in ours.values() for victim in decision.victims}
    start_scheduler(upstream=True)

    def decided():
        pods = {p["metadata"]["name"]: p for p in cluster.list("Pod")}
        return all(scheduled_condition(pods[name]) for name in ours) and pods

    theirs = wait_for(decided)
    expected, actual = {}, {}
    for name, decision in ours.items():
        message = without_noise(scheduled_condition(theirs[name]).get("message", ""))
        expected[name] = gist(message, theirs[name]["status"].get("nominatedNodeName", ""))
        actual[name] = gist(decision.message, decision.nominated)
    assert not [(name, expected[name], actual[name]) for name in ours if expected[name] != actual[name]]

    def evicted():
        return {p["metadata"]["name"] for p in cluster.list("Pod") if "deletionTimestamp" in p["metadata"]}

    wait_for(lambda: len(evicted()) >= len(victims), "the evictions")
    assert evicted() == victims
    return ours


def gist(message, nominated):
    """A retry rewords a nominee's part on preemption, and the two name a failing filter differently."""
    if message.startswith("running"):
        return message.partition(": ")[2], nominated
    return message.partition(" preemption:")[0] if nominated else message, nominated


def test_every_message_and_source(cluster, start_scheduler):
    driver_zones = dict.fromkeys(["topology.ebs.csi.aws.com/zone", "topology.gke.io/zone"], "a")
    nodes = ["a", "b", "beta", "bare"]
    objects = [
        node("a", labels={ZONE: "a", REGION: "r"} | driver_zones),
        node("b", labels={ZONE: "b", REGION: "r"}),
        node("beta", labels={BETA_ZONE: "a"}),
        node("bare"),
        csi_node("a", dict.fromkeys([DRIVER, *IN_TREE_DRIVERS], 1), migrated=MIGRATED),
        csi_node("b", dict.fromkeys([DRIVER, *IN_TREE_DRIVERS], 0)),
        csi_node("bare", {DRIVER: None}, migrated=MIGRATED),
        storage_class("static", "kubernetes.io/no-provisioner"),
        storage_class("now", mode="Immediate"),
        storage_class("anywhere", "other.example.com"),
        storage_class("zonal", "other.example.com", zones=["a"]),
        storage_class("sized", "sized.example.com"),
        csi_driver("sized.example.com"),
        capacity("a", "sized", {ZONE: "a"}, capacity="100Gi", maximumVolumeSize="5Gi"),
        capacity("b", "sized", {ZONE: "b"}, capacity="20Gi"),
        capacity("unsized", "sized", {}),
        capacity("nowhere", "sized", None, capacity="1Ti"),
        pod("holder", nodeName="a", volumes=[uses("once"), {"name": "ebs", **IN_TREE["ebs"]}]),
        pod("reader", nodeName="bare", volumes=[{"name": "rbd", "rbd": RBD | {"readOnly": True}}]),
        attachment("bare", "plain"),
    ]
    complete = {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}}
    by_name = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["a"]}]}
    claims = {
        "plain": bound("plain"),
        "once": bound("once", "ReadWriteOncePod"),
        "missing": [],
        "lost": [claim("lost", volumeName="gone", meta=complete) | {"status": {"phase": "Lost"}}],
        "dangling": [claim("dangling", volumeName="gone", meta=complete)],
        "leaving": [claim("leaving", "anywhere")],
        "immediate": [claim("immediate", "now")],
        "classless": [claim("classless", "unknown")],
        "named": [claim("named", "static", volumeName="plain")],
        "legacy": [
            claim("legacy", meta={"annotations": {"volume.beta.kubernetes.io/storage-class": "zonal"}})
        ],
        "zonal": [claim("zonal", "zonal")],
        "started": [
            claim("started", "anywhere", meta={"annotations": {"volume.kubernetes.io/selected-node": "b"}})
        ],
        "small": [claim("small", "sized", "5Gi")],
        "large": [claim("large", "sized", "6Gi")],
        "static": [claim("static", "static"), local("static", "bare")],
        "in-a": bound("in-a", nodeAffinity=within(ZONE, "a")),
        "by-name": bound("by-name", nodeAffinity={"required": {"nodeSelectorTerms": [by_name]}}),
        "labelled": bound("labelled", labels={ZONE: "a__c"}),
        "beta-label": bound("beta-label", labels={BETA_ZONE: "a"}),
        "malformed": bound("malformed", labels={ZONE: "c____d"}),
        "region": bound("region", labels={REGION: "r"}),
        "ebs-affinity": bound("ebs-affinity", source=IN_TREE["ebs"], nodeAffinity=within(BETA_ZONE, "a")),
        "ebs-label": bound("ebs-label", source=IN_TREE["ebs"], labels={ZONE: "a"}),
        "ebs-bad": bound("ebs-bad", source={"awsElasticBlockStore": {"volumeID": "aws://a/bad"}}),
    }
    for name, source in IN_TREE.items():
        claims[f"{name}-volume"] = bound(f"{name}-volume", source=source)
        objects += probes(f"{name}-inline", nodes, {"name": "v", **source})
    for plugin in [*MIGRATED, "kubernetes.io/azure-file"]:
        name = plugin.partition("/")[2] + "-class"
        claims[name] = [storage_class(name, plugin), claim(name, name)]
    for name, needed in claims.items():
        objects += [*needed, *probes(name, nodes, uses(name))]
    shared = {
        "azureDisk": IN_TREE["azure"]["azureDisk"] | {"kind": "Shared", "diskURI": "https://example.com/d"}
    }
    objects += probes("blob", nodes, {"name": "v", **shared})
    objects += probes("rbd-write", nodes, {"name": "v", "rbd": RBD | {"monitors": ["m2", "m3"]}})
    objects += probes("rbd-read", nodes, {"name": "v", "rbd": RBD | {"readOnly": True}})
    objects += probes("both", nodes, uses("in-a"), uses("static"))
    objects += probes("roomless", nodes, uses("in-a"), uses("large"), uses("zonal"))
    for name in ("unmade", "foreign", "own", "no-volume"):
        objects += probes(name, nodes, ephemeral("v"))

    def after():
        cluster.delete("PersistentVolumeClaim/leaving", force=False)
        for n in nodes:
            cluster.create(claim(f"foreign-on-{n}-v", "zonal"))
            for name, meta, spec in (("own", {}, {}), ("no-volume", complete, {"volumeName": "gone"})):
                owner = {"apiVersion": "v1", "kind": "Pod", "name": f"{name}-on-{n}", "controller": True}
                owner["uid"] = cluster.get(f"Pod/{name}-on-{n}")["metadata"]["uid"]
                cluster.create(
                    claim(f"{name}-on-{n}-v", "zonal", meta=meta | {"ownerReferences": [owner]}, **spec)
                )

    decisions = compare(cluster, start_scheduler, objects, after)
    heard = " ".join(decision.message for decision in decisions.values())
    for text in (
        "not found", "is being deleted", "non-existent persistentvolume", "non-existent pv(s)", "not owner",
        "unbound immediate", "waiting for ephemeral", "Volume's node affinity", "volumes to bind",
        "free storage", "volume zone", "max volume count", "no available disk", "ReadWriteOncePod",
        "inline to csi", "could not translate",
    ):  # fmt: skip
        assert text in heard


@pytest.mark.parametrize("seed", [1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (2, 3, 4))])
def test_random_claims_on_random_volumes(seed, cluster, start_scheduler):
    dice, nodes = random.Random(seed), [f"n{index}" for index in range(5)]
    pick, sizes = lambda *options: dice.choice(options), ("1Gi", "4Gi", "2Gi", "8Gi")
    objects = [
        *(node(name, labels={ZONE: zone}) for name, zone in zip(nodes, "aaabb", strict=True)),
        # Tight limits on every node would hide what VolumeBinding, the next filter, has to say.
        *(csi_node(name, {DRIVER: n}) for name, n in zip(nodes, (9, None, 3, None, 1), strict=True)),
        *(
            capacity(name, "dynamic", {HOST: name}, capacity=size)
            for name, size in zip(nodes, sizes, strict=False)
        ),
        storage_class("static", "kubernetes.io/no-provisioner"),
        storage_class("dynamic", zones=["a"]),
        csi_driver(DRIVER),
    ]
    for index in range(30):  # No two are the same size: kube-scheduler would break the tie at random.
        spec = {
            "nodeAffinity": pick(within(ZONE, pick("a", "b")), *[within(HOST, pick(*nodes))] * 4),
            "storageClassName": pick("static", "static", "static", "dynamic"),
            "volumeMode": pick("Block", *["Filesystem"] * 5),
            "labels": {"tier": pick("fast", "slow")},
        }
        if dice.random() < 0.15:
            spec["claimRef"] = {"namespace": "default", "name": f"c{index}"}
        if dice.random() < 0.1:
            spec["volumeAttributesClassName"] = "gold"
        size = f"{pick(1, 2, 4, 8) * 1024 + index}Mi"
        objects.append(volume(f"v{index}", size, pick("ReadOnlyMany", *["ReadWriteOnce"] * 5), **spec))
    for index in range(30):
        spec = pick({}, {}, {"selector": {"matchLabels": {"tier": "fast"}}}, {"volumeMode": "Block"})
        size = f"{pick(1, 2, 4, 8) * 1024 - index}Mi"
        objects.append(claim(f"c{index}", pick("static", "dynamic"), size, **spec))
    for index in range(6):
        objects += bound(f"b{index}")
        objects.append(pod(f"holder-{index}", nodeName=pick(*nodes), volumes=[uses(f"b{pick(*range(6))}")]))
        objects.append(attachment(pick(*nodes), f"b{index}"))
    names = [*(f"c{index}" for index in range(30)), *(f"b{index}" for index in range(6))]
    for index in range(30):
        objects += probes(f"p{index}", nodes, *map(uses, dice.sample(names, pick(1, 2, 2, 3))))
    decisions = compare(cluster, start_scheduler, objects)
    heard = " ".join(decision.message for decision in decisions.values())
    assert all(
        text in heard for text in ("pod affinity", "volumes to bind", "free storage", "max volume count")
    )


def test_preemption_for_claims_disks_and_attach_limits(cluster, start_scheduler):
    levels = {"low": 1, "middle": 2, "high": 3}
    objects = [resource("scheduling.k8s.io/v1", "PriorityClass", n, value=v) for n, v in levels.items()]
    cluster.create_all(objects)
    objects, started = [resource("v1", "Namespace", "other")], itertools.count(10)

    def parameters(name, limit, wanted, *holders, claims="abc", mode="ReadWriteOnce"):
        """A node of its own. Each holder is a priority and its volumes."""

        def volumes(items):
            return [uses(f"{name}-{item}") if isinstance(item, str) else item for item in items]

        objects.extend([node(name), csi_node(name, {DRIVER: limit})])
        objects.extend(obj for letter in claims for obj in bound(f"{name}-{letter}", mode))
        objects.append(
            pod(name, priorityClassName="high", nodeSelector={HOST: name}, volumes=volumes(wanted))
        )
        for index, (level, held) in enumerate(holders):
            holder = pod(f"{name}-{index}", nodeName=name, priorityClassName=level, volumes=volumes(held))
            objects.append(holder | {"status": {"startTime": f"2025-01-01T00:00:{next(started)}Z"}})

    disk = {"name": "disk", "rbd": RBD}
    parameters("once", 9, "a", ("low", "b"), ("middle", "a"), mode="ReadWriteOncePod")
    parameters("equal", 9, "a", ("low", "b"), ("high", "a"), mode="ReadWriteOncePod")
    parameters("disk", 9, [disk], ("low", "a"), ("middle", [disk]))
    parameters("limit", 2, "c", ("middle", "a"), ("low", "b"), ("low", ""))
    parameters("shared", 1, "c", ("middle", "a"), ("low", "a"), ("low", ""))
    parameters("partly", 2, "ac", ("low", "a"), ("middle", "b"))
    parameters("recorded", 1, "c", ("low", "a"))
    objects.append(attachment("recorded", "recorded-a"))
    parameters("namesake", 9, "a", ("high", "a"), mode="ReadWriteOncePod")
    namesake = {"nodeName": "namesake", "priorityClassName": "low", "volumes": [uses("namesake-a")]}
    objects.append(pod("stranger", namespace="other", **namesake))

    decisions = compare(cluster, start_scheduler, objects)
    assert {name: sorted(v.name for v in decision.victims) for name, decision in decisions.items()} == {
        "once": ["once-1"],
        "equal": [],
        "disk": ["disk-1"],
        "limit": ["limit-1"],
        "shared": ["shared-0", "shared-1"],
        "partly": ["partly-1"],
        "recorded": [],
        "namesake": ["stranger"],
    }
