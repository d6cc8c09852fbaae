"""The kinds of object that scheduling reads, and where the API serves them."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True, eq=False)
class Kind:
    name: str
    api_version: str
    plural: str
    namespaced: bool
    optional: bool = False  # Not every API server serves it.
    older_versions: tuple[str, ...] = ()  # Of the same shape, for servers that lack `api_version`.

    @property
    def bare(self) -> str:
        """The kind as the API writes it. A `name` ends in its API group if it has a namesake."""
        return self.name.partition(".")[0]

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    def path(self, namespace: str = "", name: str = "", subresource: str = "") -> str:
        root = f"/apis/{self.api_version}" if self.group else f"/api/{self.api_version}"
        scope = f"namespaces/{namespace}" if namespace and self.namespaced else ""
        return "/".join(part for part in (root, scope, self.plural, name, subresource) if part)


POD = Kind("Pod", "v1", "pods", True)
NODE = Kind("Node", "v1", "nodes", False)
NAMESPACE = Kind("Namespace", "v1", "namespaces", False)
SERVICE = Kind("Service", "v1", "services", True)
REPLICATION_CONTROLLER = Kind("ReplicationController", "v1", "replicationcontrollers", True)
REPLICA_SET = Kind("ReplicaSet", "apps/v1", "replicasets", True)
STATEFUL_SET = Kind("StatefulSet", "apps/v1", "statefulsets", True)
DISRUPTION_BUDGET = Kind("PodDisruptionBudget", "policy/v1", "poddisruptionbudgets", True)
VOLUME = Kind("PersistentVolume", "v1", "persistentvolumes", False)
VOLUME_CLAIM = Kind("PersistentVolumeClaim", "v1", "persistentvolumeclaims", True)
STORAGE_CLASS = Kind("StorageClass", "storage.k8s.io/v1", "storageclasses", False)
CSI_NODE = Kind("CSINode", "storage.k8s.io/v1", "csinodes", False)
CSI_DRIVER = Kind("CSIDriver", "storage.k8s.io/v1", "csidrivers", False)
STORAGE_CAPACITY = Kind("CSIStorageCapacity", "storage.k8s.io/v1", "csistoragecapacities", True)
VOLUME_ATTACHMENT = Kind("VolumeAttachment", "storage.k8s.io/v1", "volumeattachments", False)
DEVICE_CLASS = Kind("DeviceClass", "resource.k8s.io/v1", "deviceclasses", False, optional=True)
RESOURCE_SLICE = Kind("ResourceSlice", "resource.k8s.io/v1", "resourceslices", False, optional=True)
RESOURCE_CLAIM = Kind("ResourceClaim", "resource.k8s.io/v1", "resourceclaims", True, optional=True)
DEVICE_TAINT_RULE = Kind(
    "DeviceTaintRule",
    "resource.k8s.io/v1",
    "devicetaintrules",
    False,
    optional=True,
    older_versions=("resource.k8s.io/v1beta2", "resource.k8s.io/v1alpha3"),
)

# What the scheduler caches.
WATCHED = (
    NAMESPACE, NODE, POD, SERVICE, REPLICATION_CONTROLLER, REPLICA_SET, STATEFUL_SET, DISRUPTION_BUDGET,
    VOLUME, VOLUME_CLAIM, STORAGE_CLASS, CSI_NODE, CSI_DRIVER, STORAGE_CAPACITY, VOLUME_ATTACHMENT,
    DEVICE_CLASS, RESOURCE_SLICE, RESOURCE_CLAIM, DEVICE_TAINT_RULE,
)  # fmt: skip

# What the API server and the controllers read to make a pod: needed only to stand in for them.
PRIORITY_CLASS = Kind("PriorityClass", "scheduling.k8s.io/v1", "priorityclasses", False)
RUNTIME_CLASS = Kind("RuntimeClass", "node.k8s.io/v1", "runtimeclasses", False)
LIMIT_RANGE = Kind("LimitRange", "v1", "limitranges", True)
CLAIM_TEMPLATE = Kind(
    "ResourceClaimTemplate", "resource.k8s.io/v1", "resourceclaimtemplates", True, optional=True
)
DEPLOYMENT = Kind("Deployment", "apps/v1", "deployments", True)
DAEMON_SET = Kind("DaemonSet", "apps/v1", "daemonsets", True)
JOB = Kind("Job", "batch/v1", "jobs", True)
SUPPORTING = (PRIORITY_CLASS, RUNTIME_CLASS, LIMIT_RANGE, CLAIM_TEMPLATE, DEPLOYMENT, DAEMON_SET, JOB)

DECIDING = (*WATCHED, *SUPPORTING)

# What only explanations and rehearsals read. Most answers do without them, so a gap is not announced.
RESOURCE_QUOTA = Kind("ResourceQuota", "v1", "resourcequotas", True)
CRON_JOB = Kind("CronJob", "batch/v1", "cronjobs", True)
POD_AUTOSCALER = Kind("HorizontalPodAutoscaler", "autoscaling/v2", "horizontalpodautoscalers", True)
SERVICE_ACCOUNT = Kind("ServiceAccount", "v1", "serviceaccounts", True)
LEASE = Kind("Lease", "coordination.k8s.io/v1", "leases", True)
EVENT = Kind("Event", "v1", "events", True)
NODE_POOL = Kind("NodePool", "karpenter.sh/v1", "nodepools", False, optional=True)
NODE_CLAIM = Kind("NodeClaim", "karpenter.sh/v1", "nodeclaims", False, optional=True)

POD_GROUP = Kind("PodGroup", "scheduling.k8s.io/v1beta1", "podgroups", True, optional=True)
GROUP_WORKLOAD = Kind("Workload", "scheduling.k8s.io/v1alpha1", "workloads", True, optional=True)
COSCHEDULING_GROUP = Kind(
    "PodGroup.scheduling.x-k8s.io", "scheduling.x-k8s.io/v1alpha1", "podgroups", True, optional=True
)
VOLCANO_GROUP = Kind(
    "PodGroup.scheduling.volcano.sh", "scheduling.volcano.sh/v1beta1", "podgroups", True, optional=True
)
GROUPS = (COSCHEDULING_GROUP, POD_GROUP, GROUP_WORKLOAD, VOLCANO_GROUP)
CACHED = (*WATCHED, *GROUPS)  # What the engine reads.

VOLCANO_QUEUE = Kind("Queue", "scheduling.volcano.sh/v1beta1", "queues", False, optional=True)
QUEUED_WORKLOAD = Kind("Workload.kueue.x-k8s.io", "kueue.x-k8s.io/v1beta2", "workloads", True, optional=True)
LOCAL_QUEUE = Kind("LocalQueue", "kueue.x-k8s.io/v1beta2", "localqueues", True, optional=True)
CLUSTER_QUEUE = Kind("ClusterQueue", "kueue.x-k8s.io/v1beta2", "clusterqueues", False, optional=True)
RESOURCE_FLAVOR = Kind("ResourceFlavor", "kueue.x-k8s.io/v1beta2", "resourceflavors", False, optional=True)
COHORT = Kind("Cohort", "kueue.x-k8s.io/v1beta2", "cohorts", False, optional=True)
QUEUES = (VOLCANO_QUEUE, QUEUED_WORKLOAD, LOCAL_QUEUE, CLUSTER_QUEUE, RESOURCE_FLAVOR, COHORT)

ROLLOUT = Kind("Rollout", "argoproj.io/v1alpha1", "rollouts", True, optional=True)
JOB_SET = Kind("JobSet", "jobset.x-k8s.io/v1alpha2", "jobsets", True, optional=True)
LEADER_WORKER_SET = Kind(
    "LeaderWorkerSet", "leaderworkerset.x-k8s.io/v1", "leaderworkersets", True, optional=True
)
RAY_CLUSTER = Kind("RayCluster", "ray.io/v1", "rayclusters", True, optional=True)
OPERATED = (ROLLOUT, JOB_SET, LEADER_WORKER_SET, RAY_CLUSTER)

# A cluster serves these only if it has their CRD or feature gate, and then in one of several versions.
ADDED_ON = (NODE_POOL, NODE_CLAIM, *GROUPS, *QUEUES, *OPERATED)
CONTEXT = (RESOURCE_QUOTA, CRON_JOB, POD_AUTOSCALER, SERVICE_ACCOUNT, LEASE, EVENT, *ADDED_ON)
HEARTBEAT_NAMESPACE = "kube-node-lease"  # Its Leases, one for each node, are left out.

# These are only ever asked for by name.
CONFIG_MAP = Kind("ConfigMap", "v1", "configmaps", True)
SECRET = Kind("Secret", "v1", "secrets", True)

BY_NAME = {kind.name: kind for kind in (*DECIDING, *CONTEXT)}


def field_selector_for(kind: Kind) -> str:
    """Returns the selector that spares a list the objects which nothing reads."""
    return f"metadata.namespace!={HEARTBEAT_NAMESPACE}" if kind is LEASE else ""
