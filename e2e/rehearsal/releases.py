"""Scenarios about how a release is applied, and about what decides whether its pods run."""

import copy
import random

from e2e.rehearsal.scenarios import DRIVER, FINISHES, NEEDS_VOLUME, OWNER, ZONE, Scenario
from tests.builders.objects import node, resource

_SECURITY = "pod-security.kubernetes.io/enforce"


def generate(seed, number):
    chance = random.Random(f"releases/{seed}/{number}")
    make = _KINDS[number % len(_KINDS)]
    scenario = Scenario(f"r{seed}-{number}", make.__name__.strip("_"))
    for index in range(chance.randint(2, 3)):
        labels = {OWNER: scenario.name, ZONE: f"{scenario.name}-a", "disk": "hdd" if index else "ssd"}
        scenario.nodes.append(node(f"{scenario.name}-n{index}", labels=labels))
    make(chance, scenario)
    return scenario


def _workload(scenario, kind="Deployment", name="web", *, cpu="1", pod=None, labels=None, **spec):
    container = {"name": "main", "image": "example:1", "env": [{"name": "REVISION", "value": "1"}]}
    container["resources"] = {"requests": {"cpu": cpu}}
    pod = {"containers": [container], "nodeSelector": {OWNER: scenario.name}} | (pod or {})
    spec["template"] = {"metadata": {"labels": {"app": name} | (labels or {})}, "spec": pod}
    if kind == "Job":
        pod["restartPolicy"] = "Never"
        return resource("batch/v1", kind, name, scenario.name, spec=spec)
    spec["selector"] = {"matchLabels": {"app": name}}
    return resource("apps/v1", kind, name, scenario.name, spec=spec)


def _pod_spec(workload):
    return workload["spec"]["template"]["spec"]


def _revised(workload, cpu=None):
    edited = copy.deepcopy(workload)
    container = _pod_spec(edited)["containers"][0]
    container["env"][0]["value"] = "2"
    if cpu:
        container["resources"]["requests"]["cpu"] = cpu
    return edited


def _first_node(scenario):
    return scenario.nodes[0]["metadata"]["name"]


def _on_first_node(scenario):
    """Its pods start there, and may go elsewhere."""
    term = {"matchExpressions": [{"key": "disk", "operator": "In", "values": ["ssd"]}]}
    preferred = {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "preference": term}]}
    return {"affinity": {"nodeAffinity": preferred}}


def _patched(chance, scenario):
    """Someone changes the workload by hand, and the next release may drop a field."""
    scenario.tool = chance.choice(("kubectl", "kubectl", "helm3"))
    web, on_ssd = _workload(scenario, replicas=chance.randint(1, 2)), {"nodeSelector": {"disk": "ssd"}}
    after = _revised(web)
    after["spec"]["replicas"] = chance.randint(2, 6)
    match chance.choice(("selector", "selector", "dropped", "sidecar", "scaled")):
        case "selector":
            scenario.patches = [(web, {"spec": {"template": {"spec": on_ssd}}})]
        case "dropped":
            _pod_spec(web)["nodeSelector"] |= on_ssd["nodeSelector"]
        case "sidecar":
            sidecar = {"name": "proxy", "image": "proxy", "resources": {"requests": {"cpu": "1"}}}
            scenario.patches = [(web, {"spec": {"template": {"spec": {"containers": [sidecar]}}}})]
        case "scaled":
            after = _revised(web, chance.choice(("1", "3")))
            del after["spec"]["replicas"]
            if scenario.tool != "kubectl" or chance.random() < 0.5:
                del web["spec"]["replicas"]
            scenario.patches = [(web, {"spec": {"replicas": 4}})]
    scenario.objects, scenario.applied = [web], [after]


def _helm(chance, scenario):
    """The release renames a workload, or has a hook."""
    scenario.tool = chance.choice(("helm", "helm3"))
    web = _workload(scenario, replicas=len(scenario.nodes), cpu="2500m", strategy={"type": "Recreate"})
    scenario.objects, scenario.applied = [web], [_revised(web)]
    if chance.random() < 0.4:
        scenario.applied = [_workload(scenario, name="shop", replicas=chance.randint(2, 3), cpu="3")]
        if chance.random() < 0.3:
            web["metadata"]["annotations"] = {"helm.sh/resource-policy": "keep"}
        return
    job = _workload(scenario, "Job", "migrate", labels={FINISHES: "yes"})
    when = chance.choice(("pre-install,pre-upgrade", "post-install,post-upgrade", "post-install"))
    job["metadata"]["annotations"] = {"helm.sh/hook": when}
    if chance.random() < 0.2:
        job["metadata"]["annotations"]["helm.sh/hook-delete-policy"] = "hook-failed"
    scenario.objects.append(job)
    scenario.applied.append(_revised(job, chance.choice(("1", "1", "5"))))


def _claim(scenario, storage_class, size="1Gi", mode="ReadWriteOnce"):
    spec = {
        "accessModes": [mode],
        "storageClassName": storage_class,
        "resources": {"requests": {"storage": size}},
    }
    return resource("v1", "PersistentVolumeClaim", "data", scenario.name, spec=spec)


def _mounting(scenario, **spec):
    volumes = {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]}
    return _workload(scenario, pod=volumes | _on_first_node(scenario), labels={NEEDS_VOLUME: "yes"}, **spec)


def _volume(chance, scenario):
    strategy = {"type": chance.choice(("RollingUpdate", "RollingUpdate", "Recreate"))}
    web = _mounting(scenario, replicas=1, cpu="3", strategy=strategy)
    mode = chance.choice(("ReadWriteOnce", "ReadWriteOnce", "ReadWriteMany"))
    scenario.objects = [_claim(scenario, "immediate", mode=mode), web]
    match chance.choice(("rollout", "rollout", "outage", "drain")):
        case "rollout":
            scenario.applied = [_revised(web)]
        case "outage":
            scenario.outage = [_first_node(scenario)]
        case "drain":
            scenario.drain = [_first_node(scenario)]


def _immediate(chance, scenario):
    claim = _claim(scenario, chance.choice(("immediate", "immediate", "manual")))
    template = {"metadata": {"name": "data"}, "spec": claim["spec"]}
    stateful = _workload(scenario, "StatefulSet", replicas=2, volumeClaimTemplates=[template])
    scenario.applied = chance.choice(
        ([stateful], [claim, _mounting(scenario, replicas=chance.randint(1, 2), cpu="3")])
    )


def _job(chance, scenario):
    rule = {"action": chance.choice(("Ignore", "FailJob")), "onPodConditions": [{"type": "DisruptionTarget"}]}
    spec = {"backoffLimit": chance.choice((0, 0, 1, 6))}
    spec |= chance.choice(({}, {}, {"podFailurePolicy": {"rules": [rule | {}]}}))
    for each in spec.get("podFailurePolicy", {}).get("rules", ()):
        each["onPodConditions"][0]["status"] = "True"
    scenario.objects = [
        _workload(scenario, "Job", "train", pod=_on_first_node(scenario), parallelism=1, **spec)
    ]
    scenario.drain = [_first_node(scenario)]


def _bare(chance, scenario):
    spec = _pod_spec(_workload(scenario)) | {
        "nodeName": chance.choice(scenario.nodes[:2])["metadata"]["name"]
    }
    debug = resource("v1", "Pod", "debug", scenario.name, meta={"labels": {"app": "debug"}}, spec=spec)
    scenario.objects = [debug, _workload(scenario, replicas=2)]
    scenario.drain, scenario.force = [_first_node(scenario)], chance.random() < 0.4


def _security(chance, scenario):
    """The namespace starts to enforce a level after its pods were made."""
    sysctl = chance.choice(("net.core.somaxconn", "net.ipv4.tcp_rmem", "net.ipv4.tcp_keepalive_time"))
    hardened = {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}}
    level, pod = chance.choice(
        (
            ("baseline", {"volumes": [{"name": "logs", "hostPath": {"path": "/var/log"}}]}),
            ("baseline", {"securityContext": {"sysctls": [{"name": sysctl, "value": "1"}]}}),
            ("baseline", {"securityContext": {"sysctls": [{"name": sysctl, "value": "1"}]}}),
            ("restricted", {"securityContext": hardened}),
        )
    )
    web = _workload(scenario, replicas=1, pod=pod | _on_first_node(scenario))
    _pod_spec(web)["containers"][0]["securityContext"] = {"allowPrivilegeEscalation": False}
    labels = {_SECURITY: level, f"{_SECURITY}-version": chance.choice(("latest", "v1.21", "v1.30"))}
    scenario.objects = [web]
    scenario.patches = [(resource("v1", "Namespace", scenario.name), {"metadata": {"labels": labels}})]
    if chance.random() < 0.5:
        scenario.drain = [_first_node(scenario)]
    else:
        scenario.applied = [_revised(web)]


def _taint(chance, scenario):
    tolerations = chance.choice(([], [], [{"key": "maintenance", "operator": "Exists"}]))
    replicas = chance.randint(1, 2) * len(scenario.nodes) - chance.randint(0, 2)
    scenario.objects = [
        _workload(scenario, replicas=max(replicas, 1), cpu="2", pod={"tolerations": tolerations})
    ]
    taints = [{"key": "maintenance", "effect": chance.choice(("NoExecute", "NoExecute", "NoSchedule"))}]
    scenario.applied = [resource("v1", "Node", _first_node(scenario), spec={"taints": taints})]


def _toleration(chance, scenario):
    toleration = {"key": "node.kubernetes.io/unreachable", "operator": "Exists", "effect": "NoExecute"}
    pod = {"tolerations": [toleration | {"tolerationSeconds": chance.choice((2, 3600, 86400))}]}
    scenario.objects = [_workload(scenario, replicas=2, pod=pod | _on_first_node(scenario))]
    scenario.outage = [_first_node(scenario)]


def _autoscaler(chance, scenario):
    web = _workload(scenario, cpu="2")
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    spec = {"scaleTargetRef": target, "minReplicas": chance.randint(2, 8), "maxReplicas": 8}
    autoscaler = resource("autoscaling/v2", "HorizontalPodAutoscaler", "web", scenario.name, spec=spec)
    scenario.objects, scenario.applied = chance.choice((([web], [autoscaler]), ([], [web, autoscaler])))


def _cron(chance, scenario):
    job = _workload(scenario, "Job", "report", cpu=chance.choice("1235"), labels={FINISHES: "yes"})
    spec = {"schedule": "0 0 29 2 *", "jobTemplate": {"spec": job["spec"]}}
    scenario.objects = [_workload(scenario, replicas=len(scenario.nodes), cpu="2")]
    scenario.applied = [resource("batch/v1", "CronJob", "report", scenario.name, spec=spec)]


def _limits(chance, scenario):
    def quota(hard):
        return resource("v1", "ResourceQuota", "quota", scenario.name, spec={"hard": hard})

    def service(name):
        spec = {"type": "LoadBalancer", "allocateLoadBalancerNodePorts": False, "ports": [{"port": 80}]}
        return resource("v1", "Service", name, scenario.name, spec=spec)

    web, most = _workload(scenario, replicas=1), chance.randint(1, 3)
    match chance.choice(("workloads", "services", "configmaps", "claims", "claims")):
        case "workloads":
            scenario.objects = [quota({"count/deployments.apps": most}), web]
            scenario.applied = [web, _workload(scenario, name="worker", replicas=1)]
        case "services":
            scenario.objects = [quota({"services.loadbalancers": most}), service("one")]
            scenario.applied = [service("one"), service("two")]
        case "configmaps":
            scenario.objects = [quota({"configmaps": most})]
            scenario.applied = [web, *(resource("v1", "ConfigMap", each, scenario.name) for each in "ab")]
        case "claims":
            bounds = {"limits": [{"type": "PersistentVolumeClaim", "max": {"storage": "2Gi"}}]}
            claim = _claim(scenario, "immediate", f"{most}Gi")
            template = {"metadata": {"name": "data"}, "spec": claim["spec"]}
            stateful = _workload(scenario, "StatefulSet", replicas=1, volumeClaimTemplates=[template])
            scenario.objects = [resource("v1", "LimitRange", "sizes", scenario.name, spec=bounds)]
            scenario.applied = [chance.choice((claim, stateful))]


def _devices(chance, scenario):
    name, wanted = (
        _first_node(scenario),
        {"requests": [{"name": "one", "exactly": {"deviceClassName": "gpu"}}]},
    )
    pool = {"name": name, "generation": 1, "resourceSliceCount": 1}
    devices = {
        "driver": DRIVER,
        "nodeName": name,
        "pool": pool,
        "devices": [{"name": each} for each in "abcd"],
    }
    hard = {"gpu.deviceclass.resource.k8s.io/devices": chance.randint(1, 3)}
    scenario.objects = [
        resource(
            "resource.k8s.io/v1", "ResourceSlice", name, meta={"labels": {OWNER: scenario.name}}, spec=devices
        ),
        resource(
            "resource.k8s.io/v1",
            "ResourceClaimTemplate",
            "gpu",
            scenario.name,
            spec={"spec": {"devices": wanted}},
        ),
        resource("v1", "ResourceQuota", "quota", scenario.name, spec={"hard": hard}),
    ]
    uses = {"resourceClaims": [{"name": "gpu", "resourceClaimTemplateName": "gpu"}]}
    scenario.applied = [_workload(scenario, replicas=chance.randint(1, 3), pod=uses)]


def _refused(chance, scenario):
    """Each has a variant that is sound."""
    web, is_sound = _workload(scenario, replicas=1), chance.random() < 0.4
    match chance.choice(("api", "namespace", "job", "suspended", "claims")):
        case "api":
            spec = {"selector": web["spec"]["selector"], "maxUnavailable": 1}
            version = "policy/v1" if is_sound else "policy/v1beta1"
            scenario.applied = [
                web,
                resource(version, "PodDisruptionBudget", "web", scenario.name, spec=spec),
            ]
        case "namespace":
            web["metadata"]["namespace"] += "" if is_sound else "-typo"
            scenario.applied = [web]
        case "job":
            job = _workload(scenario, "Job", "train", parallelism=1, completions=4)
            after = _revised(job) if chance.random() < 0.5 and not is_sound else copy.deepcopy(job)
            after["spec"] |= {"parallelism": 2} if is_sound else {"completions": chance.choice((4, 5))}
            scenario.objects, scenario.applied = [job], [after]
        case "suspended":
            job = _workload(scenario, "Job", "train", parallelism=1, suspend=True)
            after = copy.deepcopy(job)
            after["spec"]["suspend"] = False
            _pod_spec(after)["nodeSelector"]["disk"] = "ssd"
            _pod_spec(after)["containers"][0]["image"] = "example:1" if is_sound else "example:2"
            scenario.objects, scenario.applied = [job], [after]
        case "claims":
            template = {"metadata": {"name": "data", "labels": {"chart": "1"}}}
            template["spec"] = _claim(scenario, "immediate")["spec"]
            stateful = _workload(scenario, "StatefulSet", replicas=1, volumeClaimTemplates=[template])
            after = _revised(stateful)
            after["spec"]["volumeClaimTemplates"][0]["metadata"]["labels"]["chart"] = "1" if is_sound else "2"
            scenario.objects, scenario.applied = [stateful], [after]


def _unavailable(chance, scenario):
    """A new pod may shun the old ones, so that the rollout gets through only if both go at once."""
    strategy = {"type": "RollingUpdate", "rollingUpdate": {"maxUnavailable": chance.choice((1, 2, "100%"))}}
    stateful = _workload(
        scenario, "StatefulSet", replicas=2, cpu="2", podManagementPolicy="Parallel", updateStrategy=strategy
    )
    _pod_spec(stateful)["nodeSelector"]["disk"] = "ssd"
    after = _revised(stateful)
    if chance.random() < 0.7:
        apart = {"topologyKey": ZONE, "labelSelector": {"matchLabels": {"generation": "old"}}}
        stateful["spec"]["template"]["metadata"]["labels"]["generation"] = "old"
        _pod_spec(after)["affinity"] = {
            "podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}
        }
    scenario.objects, scenario.applied = [stateful], [after]


_KINDS = (
    _patched, _helm, _volume, _job, _security, _limits, _refused, _taint, _autoscaler, _cron, _bare,
    _toleration, _immediate, _devices, _unavailable, _patched, _helm, _refused,
)  # fmt: skip
KIND_COUNT = len(_KINDS)
