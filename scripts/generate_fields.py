"""Write objects/fields.json, the table of valid fields, from the `kubernetes` package's models.

Importing those models takes two seconds, which is too long for every command. Run this after an
upgrade of the package: python scripts/generate_fields.py

A field's type is null (scheduling does not read it), a scalar's name, a record's name, `[]T` for a list
or `{}T` for a map. A trailing `!` marks a required field.
"""

import json
import re
from pathlib import Path

from kubernetes.client import models

from debug_scheduler.model.kinds import BY_NAME

TARGET = Path(__file__).parent.parent / "src/debug_scheduler/objects/fields.json"

# Records of which scheduling reads only these fields. Snapshots hold nothing else of them.
ONLY = {
    "ObjectMeta": """name generateName namespace uid resourceVersion generation labels annotations
        ownerReferences creationTimestamp deletionTimestamp deletionGracePeriodSeconds""",
    "Container": "name image ports resources restartPolicy restartPolicyRules resizePolicy",
    "ContainerStatus": "name resources allocatedResources ready restartCount state lastState",
    "ContainerStateTerminated": "exitCode reason startedAt finishedAt",  # The message is a program's.
    "Volume": """name persistentVolumeClaim ephemeral emptyDir csi awsElasticBlockStore azureDisk azureFile
        cinder gcePersistentDisk image iscsi portworxVolume rbd vsphereVolume""",
    "PodStatus": """phase reason message conditions nominatedNodeName startTime qosClass resize
        containerStatuses initContainerStatuses resources allocatedResources resourceClaimStatuses
        extendedResourceClaimStatus nodeAllocatableResourceClaimStatuses""",
    "NodeSpec": "taints unschedulable podPreemptionPolicy",
    "NodeStatus": "capacity allocatable conditions images declaredFeatures nodeInfo",
    "NodeSystemInfo": "architecture operatingSystem kubeletVersion containerRuntimeVersion",
    "NodeCondition": "type status reason message lastTransitionTime",
    "Service": "apiVersion kind metadata spec",
    "ServiceSpec": "selector ports type allocateLoadBalancerNodePorts",
    "HorizontalPodAutoscaler": "apiVersion kind metadata spec",
    "HorizontalPodAutoscalerSpec": "scaleTargetRef minReplicas maxReplicas",
    "JobSpec": """template selector manualSelector parallelism completions completionMode suspend scheduling
        managedBy podReplacementPolicy backoffLimit backoffLimitPerIndex podFailurePolicy successPolicy""",
    "JobStatus": "conditions succeeded active failed startTime",
    "JobCondition": "type status reason message lastTransitionTime",
    "NamespaceStatus": "phase",
    "Namespace": "apiVersion kind metadata status",
    "DeviceTaintRule": "apiVersion kind metadata spec",
    "ServiceAccount": "apiVersion kind metadata",
    "LeaseSpec": "holderIdentity leaseDurationSeconds renewTime",
    "Event": """apiVersion kind metadata involvedObject related type reason message count series source
        reportingComponent eventTime firstTimestamp lastTimestamp""",
    "PersistentVolumeStatus": "phase",
    "PersistentVolumeClaimStatus": "phase accessModes capacity conditions",
    "VolumeAttachmentStatus": "attached",
}
# Records of which it reads all but these.
EXCEPT = {
    "PodSpec": """automountServiceAccountToken dnsConfig dnsPolicy enableServiceLinks ephemeralContainers
        hostAliases hostIPC hostPID hostname hostnameOverride imagePullSecrets readinessGates securityContext
        serviceAccount setHostnameAsFQDN shareProcessNamespace subdomain""",
    "AllocatedDeviceStatus": "data networkData",
    "CSIDriverSpec": "tokenRequests",
    "CSIPersistentVolumeSource": "volumeAttributes",
    "CSIVolumeSource": "volumeAttributes",
    "DeviceAllocationResult": "config",
    "DeviceClaim": "config",
    "DeviceClassSpec": "config",
    "FlexPersistentVolumeSource": "options",
    "PersistentVolumeSpec": "mountOptions",
    "PodDisruptionBudgetStatus": "conditions",
    "PriorityClass": "description",
    "StorageClass": "parameters mountOptions",
}
# The models call these strings.
RESOURCE_LISTS = """requests limits capacity allocatable overhead podFixed allocatedResources default
    defaultRequest max min maxLimitRequestRatio hard used consumedCapacity""".split()  # noqa: SIM905
QUANTITIES = {
    "CSIStorageCapacity.capacity", "CSIStorageCapacity.maximumVolumeSize", "Counter.value",
    "DeviceCapacity.value", "CapacityRequestPolicy.default", "CapacityRequestPolicy.validValues",
    "CapacityRequestPolicyRange.min", "CapacityRequestPolicyRange.max", "CapacityRequestPolicyRange.step",
    "EmptyDirVolumeSource.sizeLimit",
}  # fmt: skip
# The API server insists on these, though the models do not; and the other way round.
REQUIRED = {
    "Pod.spec", "PodTemplateSpec.spec", "Job.spec", "PersistentVolume.spec", "PersistentVolumeClaim.spec",
    "PriorityClass.value", "ResourceClaim.spec", "ResourceClaimTemplate.spec",
    "ResourceClaimTemplateSpec.spec", "EphemeralVolumeSource.volumeClaimTemplate",
    "CronJob.spec", "JobTemplateSpec.spec", "HorizontalPodAutoscaler.spec",
}  # fmt: skip
# Reports, of which a file may give as little as it likes.
NOTHING_REQUIRED = {
    "ContainerStateTerminated", "DaemonSetStatus", "NodeSystemInfo", "ReplicaSetStatus",
    "ReplicationControllerStatus", "StatefulSetStatus",
}  # fmt: skip
OPTIONAL = {"ContainerStatus.ready", "ContainerStatus.restartCount"}
# The package has no models for Karpenter's kinds.
_OBJECT = {"apiVersion": "string", "kind": "string", "metadata": "ObjectMeta"}
_OF_A_NODE = {"requirements": "[]NodePoolRequirement", "taints": "[]Taint", "startupTaints": "[]Taint"}
_OF_A_NODE |= dict.fromkeys(("nodeClassRef", "expireAfter", "terminationGracePeriod", "resources", "kubelet"))
KARPENTER = {
    "NodePool": _OBJECT | {"spec": "NodePoolSpec!", "status": "NodePoolStatus"},
    "NodePoolSpec": {
        "template": "NodeClaimTemplate!", "disruption": "NodePoolDisruption", "limits": "{}quantity",
        "weight": "integer", "replicas": "integer",
    },
    "NodeClaimTemplate": {"metadata": "ObjectMeta", "spec": "NodeClaimSpec!"},
    "NodeClaimSpec": _OF_A_NODE,
    "NodePoolRequirement": {
        "key": "string!", "operator": "string!", "values": "[]string", "minValues": "integer"
    },
    "NodePoolDisruption": {
        "consolidateAfter": "string", "consolidationPolicy": "string", "budgets": "[]NodePoolBudget",
        "expireAfter": None,
    },
    "NodePoolBudget": {"nodes": "any!", "reasons": "[]string", "schedule": "string", "duration": "string"},
    "NodePoolStatus": {
        "resources": "{}quantity", "conditions": "[]KarpenterCondition", "nodes": None,
        "nodeClassObservedGeneration": None,
    },
    "NodeClaim": _OBJECT | {"spec": "NodeClaimSpec", "status": "NodeClaimStatus"},
    "NodeClaimStatus": {
        "nodeName": "string", "capacity": "{}quantity", "allocatable": "{}quantity",
        "conditions": "[]KarpenterCondition", "providerID": None, "imageID": None, "lastPodEventTime": None,
    },
    "KarpenterCondition": {
        "type": "string!", "status": "string!", "reason": "string", "message": "string",
        "lastTransitionTime": "time", "observedGeneration": None,
    },
}  # fmt: skip


def open_record(**fields: str) -> dict[str, str | None]:
    """Other projects add fields often, so any that is not named here is passed over in silence."""
    return {"*": None, **fields}


def open_kind(spec: str, status: str = "OpenStatus") -> dict[str, str | None]:
    return open_record(**_OBJECT, spec=spec, status=status)


_COUNTS = dict.fromkeys(("replicas", "readyReplicas"), "integer")
_CONDITIONS = {"conditions": "[]OpenCondition"}
_QUOTAS = {"resourceGroups": "[]QueueResourceGroup"}
OTHERS = {
    "OpenStatus": open_record(**_CONDITIONS, **_COUNTS, phase="string", terminalState="string"),
    "OpenCondition": open_record(
        type="string!", status="string", reason="string", message="string", lastTransitionTime="time"
    ),
    "PodGroup": open_kind("PodGroupSpec!"),
    "PodGroupSpec": open_record(schedulingPolicy="GroupPolicy"),
    "GroupPolicy": open_record(gang="GangPolicy"),
    "GangPolicy": open_record(minCount="integer"),
    "Workload": open_kind("WorkloadSpec!"),
    "WorkloadSpec": open_record(podGroups="[]WorkloadGroup"),
    "WorkloadGroup": open_record(name="string!", policy="GroupPolicy"),
    "WorkloadReference": {"name": "string!", "podGroup": "string!", "podGroupReplicaKey": "string"},
    "PodGroup.scheduling.x-k8s.io": open_kind("MemberGroupSpec"),
    "PodGroup.scheduling.volcano.sh": open_kind("MemberGroupSpec"),
    "MemberGroupSpec": open_record(minMember="integer", queue="string", minResources="{}quantity"),
    "Queue": open_kind("VolcanoQueueSpec", "VolcanoQueueStatus"),
    "VolcanoQueueSpec": open_record(capability="{}quantity"),
    "VolcanoQueueStatus": open_record(state="string", allocated="{}quantity"),
    "Workload.kueue.x-k8s.io": open_kind("QueuedSpec!", "QueuedStatus"),
    "QueuedSpec": open_record(
        podSets="[]QueuedPodSet!", queueName="string", priority="integer", active="boolean"
    ),
    "QueuedPodSet": open_record(
        name="string", count="integer", minCount="integer", template="PodTemplateSpec!"
    ),
    "QueuedStatus": open_record(
        **_CONDITIONS, admission="QueuedAdmission", admissionChecks="[]QueuedCheck",
        resourceRequests="[]QueuedRequest",
    ),
    "QueuedAdmission": open_record(clusterQueue="string!", podSetAssignments="[]QueuedAssignment"),
    "QueuedAssignment": open_record(name="string", flavors="{}string", resourceUsage="{}quantity"),
    "QueuedCheck": open_record(name="string!", state="string!", message="string"),
    "QueuedRequest": open_record(name="string", resources="{}quantity"),
    "LocalQueue": open_kind("LocalQueueSpec!"),
    "LocalQueueSpec": open_record(clusterQueue="string", stopPolicy="string"),
    "ClusterQueue": open_kind("ClusterQueueSpec!", "ClusterQueueStatus"),
    "ClusterQueueStatus": open_record(
        **_CONDITIONS, reservingWorkloads="integer", flavorsReservation="[]ReservedFlavor"
    ),
    "ReservedFlavor": open_record(name="string!", resources="[]ReservedQuota!"),
    "ReservedQuota": open_record(name="string!", total="quantity"),
    "ClusterQueueSpec": open_record(
        **_QUOTAS, cohort="string", cohortName="string", namespaceSelector="LabelSelector",
        queueingStrategy="string", stopPolicy="string",
    ),
    "QueueResourceGroup": open_record(coveredResources="[]string!", flavors="[]QueueFlavor!"),
    "QueueFlavor": open_record(name="string!", resources="[]QueueQuota!"),
    "QueueQuota": open_record(
        name="string!", nominalQuota="quantity!", borrowingLimit="quantity", lendingLimit="quantity"
    ),
    "ResourceFlavor": open_kind("ResourceFlavorSpec"),
    "ResourceFlavorSpec": open_record(
        nodeLabels="{}string", nodeTaints="[]Taint", tolerations="[]Toleration"
    ),
    "Cohort": open_kind("CohortSpec"),
    "CohortSpec": open_record(**_QUOTAS, parentName="string"),
    "Rollout": open_kind("RolloutSpec!"),
    "RolloutSpec": open_record(
        replicas="integer", selector="LabelSelector", template="RolloutTemplate", paused="boolean",
        workloadRef="RolloutReference", strategy="RolloutStrategy",
    ),
    "RolloutTemplate": {"metadata": "ObjectMeta", "spec": "RolloutPodSpec"},
    "RolloutReference": open_record(kind="string!", name="string!"),
    "RolloutStrategy": open_record(canary="RolloutCanary", blueGreen="RolloutPart"),
    "RolloutCanary": open_record(
        maxSurge="any", maxUnavailable="any", trafficRouting="RolloutPart", dynamicStableScale="boolean"
    ),
    "RolloutPart": open_record(),
    "JobSet": open_kind("JobSetSpec!"),
    "JobSetSpec": open_record(replicatedJobs="[]ReplicatedJob!", suspend="boolean"),
    "ReplicatedJob": open_record(name="string!", replicas="integer", template="JobTemplateSpec!"),
    "LeaderWorkerSet": open_kind("LeaderWorkerSetSpec!"),
    "LeaderWorkerSetSpec": open_record(replicas="integer", leaderWorkerTemplate="LeaderWorkerTemplate!"),
    "LeaderWorkerTemplate": open_record(
        size="integer", leaderTemplate="PodTemplateSpec", workerTemplate="PodTemplateSpec!"
    ),
    "RayCluster": open_kind("RayClusterSpec!"),
    "RayClusterSpec": open_record(
        headGroupSpec="RayGroup!", workerGroupSpecs="[]RayGroup", suspend="boolean"
    ),
    "RayGroup": open_record(
        template="PodTemplateSpec!", groupName="string", suspend="boolean",
        **dict.fromkeys(("replicas", "minReplicas", "maxReplicas", "numOfHosts"), "integer"),
    ),
}  # fmt: skip
SCALARS = {"str": "string", "datetime": "time", "int": "integer", "bool": "boolean", "object": "any"}


def short(model_name: str) -> str:
    return (
        "ContainerClaim"
        if model_name == "CoreV1ResourceClaim"
        else re.sub(r"^\w*?V[12](?=[A-Z])", "", model_name)
    )


def describe(model_name: str, records: dict[str, dict[str, str | None]]) -> str:
    name, model = short(model_name), getattr(models, model_name)
    if name in records:
        return name
    fields = records[name] = {}
    valid = set(model.attribute_map.values())
    assert valid >= set((ONLY.get(name, "") + EXCEPT.get(name, "")).split()), name
    for attribute, written in model.openapi_types.items():
        field = model.attribute_map[attribute]
        if field in EXCEPT.get(name, "").split() or (name in ONLY and field not in ONLY[name].split()):
            fields[field] = None
            continue
        if f"{name}.{field}" in QUANTITIES:
            kind = "[]quantity" if written.startswith("List") else "quantity"
        elif field in RESOURCE_LISTS and written == "Dict[str, str]":
            kind = "{}quantity"
        else:
            kind = translate(written, records)
        declared = model.model_fields.get(attribute)
        required = (declared and declared.is_required()) or f"{name}.{field}" in REQUIRED
        is_optional = name in NOTHING_REQUIRED or f"{name}.{field}" in OPTIONAL
        fields[field] = kind + ("!" if required and not is_optional else "")
    return name


def translate(written: str, records: dict[str, dict[str, str | None]]) -> str:
    if found := re.fullmatch(r"List\[(.*)\]", written):
        return "[]" + translate(found[1], records)
    if found := re.fullmatch(r"Dict\[str, (.*)\]", written):
        return "{}" + translate(found[1], records)
    return SCALARS.get(written) or describe(written, records)


def table() -> dict[str, object]:
    records: dict[str, dict[str, str | None]] = KARPENTER | OTHERS
    for name, kind in BY_NAME.items():
        if name in KARPENTER | OTHERS:
            continue
        prefix = {"ResourceClaim": "Resource", "Event": "Core"}.get(name, "")
        describe(f"{prefix}{kind.api_version.rpartition('/')[2].upper()}{name}", records)
    records["PodSpec"]["workloadRef"] = "WorkloadReference"  # Of 1.35.
    # With a workloadRef, the API server keeps a template that has no containers.
    records["RolloutPodSpec"] = records["PodSpec"] | {"containers": "[]Container"}
    records["HorizontalPodAutoscalerSpec"]["targetCPUUtilizationPercentage"] = None  # Of autoscaling/v1.
    every_model = {name for name in dir(models) if "V1" in name or "V2" in name}
    lists = (re.sub(r"^\w*?V\d((alpha|beta)\d)?", "", name) for name in every_model)
    kinds = sorted({name.removesuffix("List") for name in lists if name.endswith("List")})
    return {"kinds": kinds, "records": dict(sorted(records.items()))}


if __name__ == "__main__":
    made = table()
    rows = (f"{json.dumps(name)}: {json.dumps(fields)}" for name, fields in made["records"].items())
    TARGET.write_text(
        f'{{"kinds": {json.dumps(made["kinds"])},\n"records": {{\n' + ",\n".join(rows) + "\n}}\n"
    )
