"""Well-known taints, labels and resources: of Kubernetes, clouds, autoscalers and drivers."""

import re
from fnmatch import fnmatchcase
from typing import NamedTuple

from debug_scheduler.model.node import HOSTNAME, ZONE

OS, ARCH = "kubernetes.io/os", "kubernetes.io/arch"
REGION, INSTANCE_TYPE = "topology.kubernetes.io/region", "node.kubernetes.io/instance-type"
NODE_POOL, CAPACITY_TYPE = "karpenter.sh/nodepool", "karpenter.sh/capacity-type"
CONTROL_PLANE = "node-role.kubernetes.io/control-plane"


class PassingTaint(NamedTuple):
    """A taint that tells a node's state. Tolerating it would get a pod placed, but not running for long."""

    key: str  # May hold `*`.
    state: str  # What the node is.
    remover: str = ""  # Who takes the taint off. Empty if the node goes away instead.
    pods: tuple[str, ...] = ()  # Parts of the names that the remover's pods usually have.
    step: str = ""  # What someone has to do, where waiting seldom helps.

    @property
    def is_starting(self) -> bool:
        return self.state == _STARTING

    @property
    def is_of_agent(self) -> bool:
        """Whether a pod on the node removes it. Other removers may run outside the cluster."""
        return self.is_starting and self.key.endswith("not-ready")


_REMOVED, _STARTING = "being removed", "starting"
_NETWORK = (
    "calico-node", "cilium", "anetd", "flannel", "aws-node", "azure-cns", "weave-net", "canal",
    "antrea-agent", "kube-router", "kindnet", "ovnkube-node", "kube-ovn-cni",
)  # fmt: skip
PASSING_TAINTS = (
    PassingTaint(
        "node.kubernetes.io/not-ready", "not ready", "the kubelet, once the network is up", _NETWORK
    ),
    PassingTaint(
        "node.kubernetes.io/unreachable",
        "unreachable",
        "Kubernetes, once the kubelet reports again",
        step="check that the machine is up, and that its kubelet runs and reaches the API server",
    ),
    PassingTaint("node.kubernetes.io/network-unavailable", "without network", "the network plugin", _NETWORK),
    PassingTaint(
        "node.kubernetes.io/memory-pressure",
        "short of memory",
        "the kubelet, once memory is freed",
        step="find what uses more memory there than it requests, and stop or limit it",
    ),
    PassingTaint(
        "node.kubernetes.io/disk-pressure",
        "short of disk",
        "the kubelet, once disk is freed",
        step="free or add disk space there: by default the kubelet wants 10% free, and 15% for images",
    ),
    PassingTaint(
        "node.kubernetes.io/pid-pressure", "short of process IDs", "the kubelet, once some are freed"
    ),
    PassingTaint("node.kubernetes.io/unschedulable", "cordoned", "kubectl uncordon"),
    PassingTaint("node.kubernetes.io/out-of-service", "out of service", "whoever marked it so"),
    PassingTaint(
        "node.cloudprovider.kubernetes.io/uninitialized",
        _STARTING,
        "the cloud controller manager",
        ("cloud-controller", "cloud-node-manager", "-ccm", "vsphere-cpi"),
    ),
    PassingTaint("node.cloudprovider.kubernetes.io/shutdown", "shut down", "Kubernetes, once it is started"),
    PassingTaint(
        "NodeWithImpairedVolumes",
        "unable to attach volumes",
        "an administrator, once the stuck volumes are detached",
        step="detach the EBS volumes that are stuck attaching and remove the taint, or replace the node",
    ),
    PassingTaint("node.cluster.x-k8s.io/outdated-revision", _REMOVED),
    PassingTaint("node.cluster.x-k8s.io/uninitialized", _STARTING, "Cluster API", ("capi-controller",)),
    PassingTaint("ToBeDeletedByClusterAutoscaler", _REMOVED),
    PassingTaint("DeletionCandidateOfClusterAutoscaler", _REMOVED),
    PassingTaint(
        "status-taint.cluster-autoscaler.kubernetes.io/*",
        "set aside for now",
        "whoever set it",
        step="find out what set this taint, which asks that the node is not used for now",
    ),
    PassingTaint("*-taint.cluster-autoscaler.kubernetes.io/*", _STARTING, "what prepares the node"),
    PassingTaint("karpenter.sh/disrupt*", _REMOVED),
    PassingTaint("karpenter.sh/unregistered", _STARTING, "Karpenter", ("karpenter",)),
    PassingTaint("aws-node-termination-handler/*", _REMOVED),
    PassingTaint("cloud.google.com/impending-node-termination", _REMOVED),
    PassingTaint("ebs.csi.aws.com/agent-not-ready", _STARTING, "the EBS driver", ("ebs-csi-node",)),
    PassingTaint("efs.csi.aws.com/agent-not-ready", _STARTING, "the EFS driver", ("efs-csi-node",)),
    PassingTaint("fsx.csi.aws.com/agent-not-ready", _STARTING, "the FSx driver", ("fsx-csi-node",)),
    PassingTaint("s3.csi.aws.com/agent-not-ready", _STARTING, "the S3 driver", ("s3-csi-node",)),
    PassingTaint("disk.csi.azure.com/agent-not-ready", _STARTING, "the disk driver", ("csi-azuredisk-node",)),
    PassingTaint("file.csi.azure.com/agent-not-ready", _STARTING, "the file driver", ("csi-azurefile-node",)),
    PassingTaint("node.cilium.io/agent-not-ready", _STARTING, "Cilium", ("cilium", "anetd")),
    PassingTaint("cni.istio.io/not-ready", _STARTING, "Istio's CNI agent", ("istio-cni",)),
    PassingTaint("readiness.k8s.io/*", _STARTING, "the node readiness controller", ("node-readiness",)),
    # Others follow the same habits of naming.
    PassingTaint("*not-ready*", _STARTING, "the agent that it names"),
    PassingTaint("*uninitialized*", _STARTING, "the agent that it names"),
    PassingTaint("*startup*", _STARTING, "the agent that it names"),
)
# Parts of the names of DaemonSets that serve every node from a few.
CENTRAL_DAEMONS = ("cloud-controller", "-ccm", "vsphere-cpi")
# On nodes that a service makes for pods of its own choosing, each with the way to have a pod chosen.
SERVERLESS_TAINTS = {
    "eks.amazonaws.com/compute-type=fargate": (
        "add a node group, or make a Fargate profile select the pod's namespace and labels. "
        "Then recreate the pod, since Fargate takes pods only when they are created"
    ),
}
POLICY_CONFIG_MAP = "kube-system/debug-scheduler-policy"  # Where the usual release keeps its policy.
POD_SECURITY_LEVEL = "pod-security.kubernetes.io/enforce"  # A namespace's label.
CONTROL_PLANE_TAINTS = (CONTROL_PLANE, "node-role.kubernetes.io/master", "node-role.kubernetes.io/etcd")

# Labels, taint keys, resources and label values, each with the name that took its place.
RENAMED = {
    "beta.kubernetes.io/arch": ARCH,
    "beta.kubernetes.io/os": OS,
    "beta.kubernetes.io/instance-type": INSTANCE_TYPE,
    "failure-domain.beta.kubernetes.io/zone": ZONE,
    "failure-domain.beta.kubernetes.io/region": REGION,
    "node-role.kubernetes.io/master": CONTROL_PLANE,
    "karpenter.sh/provisioner-name": NODE_POOL,
    "agentpool": "kubernetes.azure.com/agentpool",
    "alpha.kubernetes.io/nvidia-gpu": "nvidia.com/gpu",
    "x86_64": "amd64",
    "aarch64": "arm64",
}

# A node's pool, by the first of these that it has.
POOL_LABELS = (
    NODE_POOL,
    "karpenter.sh/provisioner-name",
    "eks.amazonaws.com/nodegroup",
    "alpha.eksctl.io/nodegroup-name",
    "cloud.google.com/gke-nodepool",
    "kubernetes.azure.com/agentpool",
    "agentpool",
    "doks.digitalocean.com/node-pool",
    "kops.k8s.io/instancegroup",
    "lke.linode.com/pool-id",
    "k8s.scaleway.com/pool-name",
    "worker.gardener.cloud/pool",
    "tke.cloud.tencent.com/nodepool-id",
    "nodepool",
    "node-pool",
    "pool",
)
# Clouds and operators put these on a node that has an accelerator, whether or not its driver works.
ACCELERATOR_LABELS = (
    "cloud.google.com/gke-accelerator",
    "k8s.amazonaws.com/accelerator",
    "karpenter.k8s.aws/instance-gpu-name",
    "karpenter.azure.com/sku-gpu-name",
    "kubernetes.azure.com/accelerator",
    "nvidia.com/gpu.present",
)
KIND_PROVIDER = "kind://"  # The start of the providerID of kind's nodes.
# Resources that take more than a device plugin to appear on a node.
PROVIDED_BY = {
    "hugepages-*": "reserve huge pages of that size on the node, then restart its kubelet",
    "vpc.amazonaws.com/pod-eni": "set ENABLE_POD_ENI on aws-node, and use instance types that allow trunking",
    "vpc.amazonaws.com/PrivateIPv4Address": "set enable-windows-ipam in the ConfigMap amazon-vpc-cni",
    "devices.kubevirt.io/kvm": (
        "check that virt-handler runs on the node, and that the node has /dev/kvm. If the node is a virtual "
        "machine, turn on nested virtualization, or set useEmulation in the KubeVirt object"
    ),
    "devices.kubevirt.io/*": "check that virt-handler runs on the node, and read its log",
}
# On the pods that k3s makes to hold a LoadBalancer Service's ports on every node. It names the Service.
LOAD_BALANCER_OF = "svccontroller.k3s.cattle.io/svcname"
# These state facts about a machine, so putting one on another node would be a lie.
FACT_LABELS = (HOSTNAME, OS, ARCH, ZONE, REGION, INSTANCE_TYPE)


def passing_taint(key: str) -> PassingTaint | None:
    return next((each for each in PASSING_TAINTS if fnmatchcase(key, each.key)), None)


def how_to_provide(resource: str) -> str:
    return next((step for name, step in PROVIDED_BY.items() if fnmatchcase(resource, name)), "")


def is_accelerator(resource: str) -> bool:
    """Other extended resources, such as network interfaces, do not make a node expensive."""
    return "/" in resource and bool(
        re.search("gpu|tpu|fpga|neuron|gaudi|nvidia|ascend|npu|accelerator", resource.lower())
    )


def current_name(name: str) -> str:
    return RENAMED.get(name, name)


def is_zone_label(key: str) -> bool:
    """CSI drivers have zone labels of their own."""
    return key.endswith("/zone")
