"""Which objects of the kinds that are not read may make pods."""

from typing import Any

from debug_scheduler.model import kinds
from debug_scheduler.objects.schema import Checker, Manifest
from debug_scheduler.objects.store import Ref, Store, group_in, stable_uid
from debug_scheduler.objects.values import InvalidManifest

# Operators make pods for these kinds, some of which hold no pod template. By API group.
_WELL_KNOWN = {
    "acid.zalan.do": "postgresql",
    "agent.k8s.elastic.co": "Agent",
    "apm.k8s.elastic.co": "ApmServer",
    "apps.kruise.io": "BroadcastJob CloneSet DaemonSet StatefulSet",
    "apps.openshift.io": "DeploymentConfig",
    "argoproj.io": "Application ApplicationSet CronWorkflow EventBus EventSource Rollout Sensor Workflow",
    "batch.volcano.sh": "CronJob Job",
    "beat.k8s.elastic.co": "Beat",
    "ceph.rook.io": "CephCluster CephFilesystem CephObjectStore",
    "clickhouse.altinity.com": "ClickHouseInstallation",
    "elasticsearch.k8s.elastic.co": "Elasticsearch",
    "flagger.app": "Canary",
    "flink.apache.org": "FlinkDeployment",
    "grafana.integreatly.org": "Grafana",
    "helm.cattle.io": "HelmChart",
    "helm.toolkit.fluxcd.io": "HelmRelease",
    "jobset.x-k8s.io": "JobSet",
    "k8s.keycloak.org": "Keycloak",
    "k8s.mariadb.com": "MariaDB",
    "kafka.strimzi.io": "Kafka KafkaBridge KafkaConnect KafkaMirrorMaker2 KafkaNodePool",
    "keda.sh": "ScaledJob",
    "kibana.k8s.elastic.co": "Kibana",
    "kubeflow.org": "MPIJob Notebook PyTorchJob TFJob",
    "kubevirt.io": "VirtualMachine VirtualMachineInstance",
    "leaderworkerset.x-k8s.io": "LeaderWorkerSet",
    "minio.min.io": "Tenant",
    "mongodbcommunity.mongodb.com": "MongoDBCommunity",
    "monitoring.coreos.com": "Alertmanager Prometheus PrometheusAgent ThanosRuler",
    "opensearch.opster.io": "OpenSearchCluster",
    "opentelemetry.io": "OpenTelemetryCollector",
    "operator.victoriametrics.com": "VMAgent VMAlert VMAlertmanager VMCluster VMSingle",
    "postgres-operator.crunchydata.com": "PostgresCluster",
    "postgresql.cnpg.io": "Cluster Pooler",
    "psmdb.percona.com": "PerconaServerMongoDB",
    "pxc.percona.com": "PerconaXtraDBCluster",
    "rabbitmq.com": "RabbitmqCluster",
    "ray.io": "RayCluster RayJob RayService",
    "redis.redis.opstreelabs.in": "Redis RedisCluster RedisReplication RedisSentinel",
    "serving.knative.dev": "Configuration Service",
    "serving.kserve.io": "InferenceService",
    "sparkoperator.k8s.io": "ScheduledSparkApplication SparkApplication",
    "tekton.dev": "PipelineRun TaskRun",
}
# Policies and templates describe pods that something else makes.
_DESCRIBING_KINDS = ("Policy", "Template", "Configuration", "CustomResourceDefinition")
_DESCRIBING_GROUPS = ("gatekeeper.sh", "kyverno.io")
_FROM_THE_OPERATOR = ("volumes", "resourceClaims", "serviceAccountName", "serviceAccount", "nodeName")
_OWNED = (kinds.POD, kinds.DEPLOYMENT, kinds.REPLICA_SET, kinds.STATEFUL_SET, kinds.DAEMON_SET, kinds.JOB)


def kinds_that_own_pods(store: Store) -> set[tuple[str, str]]:
    """Returns the group and the kind of each owner of a pod or of a workload."""
    return {
        (group_in(owner), owner["kind"])
        for kind in _OWNED
        for each in store.all(kind)
        for owner in each["metadata"].get("ownerReferences", ())
    }


def may_make_pods(document: Manifest, owners: set[tuple[str, str]]) -> bool:
    kind, group = document["kind"], group_in(document)
    if "." not in group:
        return False
    if (group, kind) in owners or kind in _WELL_KNOWN.get(group, "").split():
        return True
    is_description = kind.endswith(_DESCRIBING_KINDS) or group.endswith(_DESCRIBING_GROUPS)
    return not is_description and _holds_containers(document.get("spec"))


def sample_pod(document: Manifest, ref: Ref) -> Manifest | None:
    """Returns a pod of the object's own pod spec, if it holds a valid one. Its operator makes its volumes."""
    if not ref.name or (spec := _pod_spec_in(document.get("spec"))) is None:
        return None
    owner = {"apiVersion": document.get("apiVersion"), "kind": document["kind"], "name": ref.name}
    metadata = {"name": f"{ref.name}-sample", "namespace": ref.namespace or "default"}
    references = [owner | {"uid": stable_uid(*ref), "controller": True}]
    own = {field: value for field, value in spec.items() if field not in _FROM_THE_OPERATOR}
    pod = {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": metadata | {"ownerReferences": references},
        "spec": own,
    }
    try:
        return Checker().check(pod, "Pod")[0]
    except InvalidManifest:
        return None


def _pod_spec_in(value: Any) -> Manifest | None:
    """Returns the first whole pod spec. One whose containers lack images only adds to the operator's own."""
    containers = value.get("containers") if isinstance(value, dict) else None
    if isinstance(containers, list) and containers:
        return value if all(isinstance(each, dict) and "image" in each for each in containers) else None
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return next(filter(None, map(_pod_spec_in, parts)), None)


def _holds_containers(value: Any) -> bool:
    if isinstance(value, list):
        return any(map(_holds_containers, value))
    if not isinstance(value, dict):
        return False
    containers = value.get("containers")
    is_pod_spec = isinstance(containers, list) and any(
        isinstance(each, dict) and each.keys() & {"image", "resources"} for each in containers
    )
    return is_pod_spec or any(map(_holds_containers, value.values()))
