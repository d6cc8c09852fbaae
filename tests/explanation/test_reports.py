"""Clusters modelled on public reports, and their variants. The expected answers are model-labelled."""

import json
from pathlib import Path

import pytest
import yaml

from tests.builders.manifests import pod, run
from tests.explanation.triage.clusters import ask, snapshot

REPORTS = Path(__file__).parents[1] / "samples" / "reports"

# By file: words of the root cause, and of the next step.
STUCK = {
    "affinity-away-from-gpu": ("none on or near gpu1 (default/helper is on n1)", "preferred, not required"),
    "autoscaler-second-replica": ("can use 1 node, while Deployment karpenter wants 2", "Add 1 boot node"),
    "child-job-suspended": ("Kueue keeps Job lab/train-workers-0 suspended", "manageJobsWithoutQueueName"),
    "docker-socket-missing": ("no Docker daemon listens there", "Remove that hostPath volume"),
    "driver-kept-off-by-taint": (
        "does not tolerate pool=batch",
        "template of DaemonSet kube-system/efs-csi-node",
    ),
    "ingress-label-missing": ("ingress-ready=true, which no node has", "Label dev-control-plane"),
    "operator-account-missing": ('ServiceAccount "db-pod" does not exist', "Create it"),
    "pool-lacks-label": ("NodePool general gives no node the label", "Set maxUnavailable: 1"),
    "replica-on-dead-node": ("its node is not Ready", "node.kubernetes.io/out-of-service"),
    "runtime-handler-missing": ("lacks the handler", "configuration of containerd"),
    "zone-without-nodes": ("eu-west-1c, where there is no node", "node like n1 in eu-west-1c"),
    "cloud-controller-crashes": (
        "cloud-controller-manager-0 is in CrashLoopBackOff",
        "should remove node.cloudprovider.kubernetes.io/uninitialized",
    ),
    "critical-class-needs-quota": ("system-node-critical", "Add a ResourceQuota"),
    "daemon-on-full-node": (
        "limit of 3 pods per node is reached on n1",
        "Give the DaemonSet a priority class",
    ),
    "disk-limit": ("too many volumes attached on n1", "Add 1 small node"),
    "disk-pressure": ("n1 is short of disk", "Free or add disk space"),
    "driver-not-installed": ("ebs.csi.aws.com has not answered", "is installed"),
    "driver-in-wrong-directory": ("the driver's pod runs there", "/var/lib/kubelet is the kubelet's"),
    "fargate-only": ("compute-type=fargate", "make a Fargate profile select"),
    "flavor-taint": ("the flavor large has the taint", "toleration for reserved=audio:NoSchedule in Job"),
    "huge-pages-unreported": ("no hugepages-2Mi on n1", "restart its kubelet"),
    "injected-without-limits": ('template lacks the container "noop"', "Add a LimitRange"),
    "labeller-kept-off": ('its toleration has the value "present"', "feature-discovery-worker tolerate"),
    "linux-image-on-windows": ("the node is windows", "Add kubernetes.io/os: linux to the nodeSelector"),
    "machine-never-joins": ("has not joined the cluster", "may join the cluster"),
    "master-renamed": ("asks for node-role.kubernetes.io/master", "control-plane= in the nodeSelector"),
    "mount-helper-missing": ("no NFS client", "nfs-common"),
    "no-instance-type-fits": ("room for 6400m cpu and 30496Mi memory", "requirements of NodePool search"),
    "no-zone-labels": ("topology.kubernetes.io/zone, which is missing", "Label the nodes"),
    "node-name-skips-binding": ("nodeName bypasses the scheduler", "Replace nodeName"),
    "other-architecture": ("perhaps because its node is arm64", "add kubernetes.io/arch: amd64"),
    "pinned-to-removed-node": ("n3, which does not exist", "have the operator of CephCluster store replace"),
    "queue-at-capability": ("3 are held by default/first-1f", "raise spec.capability"),
    "queue-lacks-resource": ("ClusterQueue shared has no quota", "Add ephemeral-storage to the covered"),
    "released-volume": ("is Released", "Free the Released volume share"),
    "role-label-value": ("the nodes have node-role.kubernetes.io/control-plane=true", "Correct"),
    "selector-against-volume": ("the pod's volume is on n3", "role=games"),
    "spread-counts-control-plane": ("where a taint keeps the pod out", "Set nodeTaintsPolicy: Honor"),
    "subnet-full": ("has no IP address", "add addresses in the node's subnet"),
    "taint-left-behind": ("no pod seems to belong to Cilium", "node n1 node.cilium.io/agent-not-ready-"),
    "two-load-balancers": ("by the LoadBalancer Service traefik", "Give the Service gateway other ports"),
    "upgrade-on-one-node": ("waits on its own old pods", "Set maxUnavailable: 1"),
    "user-outside-range": ("refuses fsGroup: 1200 and runAsUser: 1200", "nonroot-v2 -z ipam -n net"),
    "volume-made-too-early": ("volumeBindingMode Immediate", "node like k1 in east-b"),
    "volume-on-unknown-host": ("worker-01, but no node has that hostname", "with the right hostname"),
    "volumes-in-two-zones": ("one is in west-a, and another in west-b", "Move the data of one volume"),
    "webhook-blocks-itself": ("must admit its own pods", "Exempt the namespace injector"),
}


def explain(name, *arguments):
    return run("explain", *arguments, "-f", str(REPORTS / f"{name}.yaml"))


def words(result):
    return " ".join(result.stdout.split())


def varied(name, *replacements, more=()):
    text = json.dumps(list(yaml.safe_load_all((REPORTS / f"{name}.yaml").read_text())))
    for old, new in replacements:
        assert old in text
        text = text.replace(old, new)
    return [*json.loads(text), *more]


@pytest.mark.parametrize("name", STUCK)
def test_the_cause_and_the_next_step(name):
    result = explain(name, "-A")
    cause, _, step = words(result).partition(" Next: ")
    assert result.exit_code == 1
    assert STUCK[name][0] in cause
    assert STUCK[name][1] in step
    assert step[0].isupper()


@pytest.mark.parametrize(
    ("name", "target", "fact"),
    [
        ("no-requests", "step-3", "requests no cpu or memory, like 3 other pods"),
        ("terms-are-alternatives", "shop/cache-n2", "needs to match only one of the nodeSelectorTerms"),
        ("terms-are-alternatives", "shop/cache-n2", "in one term. The pod would then go to n2"),
        ("spread-without-selector", "api-1", "has no labelSelector"),
        ("spread-without-selector", "deployment/api", "has no labelSelector"),
    ],
)
def test_a_surprising_placement(name, target, fact):
    result = explain(name, target)
    assert (result.exit_code, fact in words(result)) == (0, True)


@pytest.mark.parametrize(
    ("name", "target"),
    [
        ("cloud-controller-crashes", "coredns-0"),
        ("fargate-only", "coredns-0"),
        ("two-load-balancers", "svclb-gateway-0"),
    ],
)
def test_no_fix_is_offered_that_only_the_scheduler_would_accept(name, target):
    assert json.loads(explain(name, f"kube-system/{target}", "-o", "json").stdout)["fixes"] == []


@pytest.mark.parametrize(
    ("name", "target"),
    [("no-instance-type-fits", "search"), ("pinned-to-removed-node", "mon-c"), ("taint-left-behind", "web")],
)
def test_no_fix_is_offered_that_misses_the_cause(name, target):
    assert json.loads(explain(name, f"{target}-6d5f7c-x", "-o", "json").stdout)["fixes"] == []


def test_dropping_a_negative_rule_says_what_is_lost():
    result = explain("autoscaler-second-replica", "kube-system/karpenter-1")
    assert "nodes that it avoids by their label karpenter.sh/nodepool" in words(result)


def test_a_volume_outside_the_selected_nodes_has_fixes_that_keep_the_selector():
    answer = words(explain("volume-made-too-early", "keeper-0", "--verbose"))
    assert "create the class standard-late with waitforfirstconsumer" in answer.lower()


@pytest.mark.parametrize(
    "change",
    [
        ('"values": ["n2"]', '"values": ["n3"]'),
        ('"values": ["n2"]', '"values": ["n1", "n2"]'),
        ('"kubernetes.io/hostname"', '"example.com/pool"'),
    ],
)
def test_terms_that_are_true_alternatives_get_no_warning(change):
    answer = words(ask(snapshot(*varied("terms-are-alternatives", change)), "shop/cache-n2"))
    assert "is on n1" in answer
    assert "does nothing" not in answer


@pytest.mark.parametrize(
    ("changes", "fact"),
    [
        ([], "because Kueue sets it again"),
        ([("batch/job-kueue-controller", "job-controller")], "It starts once spec.suspend is false"),
        (
            [
                ('"suspend": false', '"suspend": true'),
                (
                    'Z"}, "spec": {"suspend"',
                    'Z", "labels": {"kueue.x-k8s.io/queue-name": "team"}}, "spec": {"suspend"',
                ),
            ],
            "from the queue team",
        ),
    ],
)
def test_who_suspended_the_job_of_a_job_set(changes, fact):
    objects = varied("child-job-suspended", *changes)
    assert fact in words(ask(snapshot(*objects), "job/train-workers-0", "-n", "lab"))


DRIVER_ON = '"type": "DirectoryOrCreate"}}], "nodeName": '
REGISTERED = '{"name": "nfs.csi.example.org", "nodeID": "n1"}'
NO_ENDPOINTS = r"no endpoints available for service \"injector-webhook\""
OTHER_APP = '"spec": {"selector": {"app": "injector"}}', '"spec": {"selector": {"app": "server"}}'
READY = '{"type": "Ready", "status": "True"}'
NO_NETWORK = '{"type": "Ready", "status": "False", "message": "reason:NetworkPluginNotReady"}'


def server(**spec):
    metadata = {"name": "server", "namespace": "injector", "labels": {"app": "server"}}
    return pod("server", **spec) | {"metadata": metadata}


OWNED = 'true}]}, "spec": {"replicas": 1, "selector": {"matchLabels": {"app": "mon-c"}}'
NO_HELPER = "bad option; for several filesystems (e.g. nfs, cifs) you might need a /sbin/mount.<type> helper"
VARIANTS = {
    "other-helper": (varied("mount-helper-missing", ("-t nfs", "-t cifs")), "has no mount helper"),
    "export-refused": (
        varied("mount-helper-missing", (NO_HELPER, "mount.nfs: access denied by server")),
        "the export allows the node's address",
    ),
    "export-missing": (
        varied(
            "mount-helper-missing", (NO_HELPER, "mount.nfs: failed, reason given by server: No such file")
        ),
        "the file server does not have the path",
    ),
    "nfs-server-silent": (
        varied("mount-helper-missing", (NO_HELPER, "mount.nfs: Connection timed out")),
        "cannot reach the NFS server",
    ),
    "nfs-server-unknown": (
        varied("mount-helper-missing", (NO_HELPER, "mount.nfs4: Failed to resolve server nas")),
        "cannot reach the NFS server",
    ),
    "other-socket": (varied("docker-socket-missing", ("docker.sock", "agent.sock")), "Start the program"),
    "socket-as-file": (
        varied("docker-socket-missing", ("a socket file", "a file")),
        "hostPath.type to Socket",
    ),
    "directory-missing": (
        varied("docker-socket-missing", ("docker.sock", "data"), ("a socket file", "a directory")),
        "/var/run/data is missing on the node, or is not of the type",
    ),
    "request-from-limit-range": (varied("queue-lacks-resource"), "is a default of LimitRange defaults"),
    "damaged-disk": (
        varied("mount-helper-missing", (NO_HELPER, "bad superblock, missing codepage or helper")),
        "a volume cannot be mounted",
    ),
    "root-user": (varied("user-outside-range", ("1200", "0")), "add-scc-to-user anyuid"),
    "privileged": (
        varied("user-outside-range", ("runAsUser: Invalid value: 1200", "privileged: Invalid value: true")),
        "privileged: true, and no other",
    ),
    "pinned-by-hand": (
        varied("pinned-to-removed-node", (OWNED, OWNED.replace("true", "false"))),
        "Deployment mon-c to name a node that exists. On another node, the pod lacks any data",
    ),
    "service-gone": (
        varied("webhook-blocks-itself", (NO_ENDPOINTS, r"service \"injector-webhook\" not found")),
        "injector/injector-webhook, which does not exist",
    ),
    "certificate": (
        varied("webhook-blocks-itself", (NO_ENDPOINTS, "x509: expired")),
        "Renew the certificate",
    ),
    "no-server": (varied("webhook-blocks-itself", OTHER_APP), "injector-webhook has no pods"),
    "server-pending": (
        varied("webhook-blocks-itself", OTHER_APP, more=[server()]),
        "injector/server is itself Pending",
    ),
    "server-out-of-reach": (
        varied(
            "webhook-blocks-itself",
            OTHER_APP,
            (NO_ENDPOINTS, "context deadline exceeded"),
            more=[server(nodeName="n1")],
        ),
        "Check that firewalls",
    ),
    "no-network-plugin": (
        varied("disk-pressure", ("io/disk-pressure", "io/not-ready"), (READY, NO_NETWORK)),
        "Install a network plugin",
    ),
    "no-cloud-controller": (
        varied("cloud-controller-crashes", ("vsphere-cloud-controller-manager", "other")),
        "Check that the cloud controller manager is installed",
    ),
    "hostname-is-not-name": (
        varied("volume-on-unknown-host", ('"name": "minikube"', '"name": "worker-01"')),
        "that node's label kubernetes.io/hostname is minikube",
    ),
    "volume-too-small": (
        varied("released-volume", ('"capacity": {"storage": "5Gi"}', '"capacity": {"storage": "1Gi"}')),
        "the only candidate has only 1Gi",
    ),
    "driver-on-another-node": (
        varied("driver-in-wrong-directory", (DRIVER_ON + '"n1"', DRIVER_ON + '"n2"')),
        "DaemonSet storage/nas-node has no pod there",
    ),
    "driver-unseen": (
        varied("driver-in-wrong-directory", ("plugins_registry", "other")),
        "Check that the driver is installed",
    ),
    "driver-registered-since": (
        varied("driver-in-wrong-directory", ('"drivers": null', f'"drivers": [{REGISTERED}]')),
        "lists the driver now",
    ),
    "no-flavor-has-quota": (
        varied("flavor-taint", ('"nominalQuota": "4"', '"nominalQuota": "0"')),
        "Next: Raise the nominalQuota",
    ),
    "crash-of-its-own": (
        varied("other-architecture", ('"exitCode": 255', '"exitCode": 2')),
        "keeps exiting. Next",
    ),
    "crash-on-one-architecture": (varied("other-architecture", ("amd64", "arm64")), "keeps exiting. Next"),
    "volume-made-by-hand": (
        varied("volume-made-too-early", ("pv.kubernetes.io/provisioned-by", "note")),
        "keepers nodes. Next",
    ),
    "two-daemons-one-port": (
        varied("two-load-balancers", ("svccontroller.k3s.cattle.io", "example.com")),
        "by DaemonSet kube-system/svclb-traefik",
    ),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_others_of_the_same_kind(name):
    objects, fact = VARIANTS[name]
    assert fact in words(ask(snapshot(*objects), "-A"))


def test_a_volcano_group_with_no_pods_and_no_owner_can_be_asked_about():
    objects = list(yaml.safe_load_all((REPORTS / "queue-at-capability.yaml").read_text()))
    for each in objects:
        each["metadata"].pop("ownerReferences", None)
    text = yaml.safe_dump_all(objects)
    [more] = (
        line for line in run("explain", "-A", "-f", "-", stdin=text).stdout.splitlines() if "More:" in line
    )
    assert "that queue has 4" in run(*more.split()[2:], "-f", "-", stdin=text).stdout
