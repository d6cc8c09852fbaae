"""The kinds of workload in Kubernetes' scheduler_perf suite, with nodes and pods of realistic size.

They share one cluster, since it takes minutes to build. Each shape is a context manager that gives a race.
"""

import contextlib
import json
import random

from bench import actors, realistic, workloads
from bench.measuring import fresh_cluster, remove_pods
from bench.race import Race, against_sampling, labelled
from bench.realistic import APPS
from bench.workloads import HOST, PREFERRED, REQUIRED, ZONE
from e2e.harness import resource, wait_for
from e2e.harness.client import in_parallel

NODES, PLACED, BACKLOG, TEAMS = 5000, 5000, 1000, 100
_DEVICES = "gpu.example.com"


def _backlog(spec_of=lambda index, app: {}, count=BACKLOG, prefix="pending"):
    rng, apps = random.Random(prefix), (index % APPS for index in range(count))
    return [realistic.replica(f"{prefix}-{i}", app, rng, **spec_of(i, app)) for i, app in enumerate(apps)]


def _peers(app, topology, **more):
    return {"labelSelector": {"matchLabels": {"app": f"app-{app}"}}, "topologyKey": topology, **more}


def _preferring(term):
    return {PREFERRED: [{"weight": 50, "podAffinityTerm": term}]}


@contextlib.contextmanager
def _having(cluster, objects):
    cluster.create_all(objects)
    yield
    in_parallel(cluster.delete, objects)


@contextlib.contextmanager
def plain(cluster):
    yield Race(cluster, _backlog())


@contextlib.contextmanager
def required_affinity(cluster):
    yield Race(
        cluster, _backlog(lambda _, app: {"affinity": {"podAffinity": {REQUIRED: [_peers(app, ZONE)]}}})
    )


@contextlib.contextmanager
def preferred_affinity(cluster):
    yield Race(
        cluster, _backlog(lambda _, app: {"affinity": {"podAffinity": _preferring(_peers(app, HOST))}})
    )


@contextlib.contextmanager
def namespace_selectors(cluster):
    def spec_of(_, app):
        teams = {"namespaceSelector": {"matchLabels": {"kind": "team"}}}
        apart = {REQUIRED: [_peers(app, HOST, **teams)]}
        return {
            "affinity": {"podAntiAffinity": apart, "podAffinity": _preferring(_peers(app, ZONE, **teams))}
        }

    yield Race(cluster, _backlog(spec_of))


@contextlib.contextmanager
def services(cluster):
    """A pod behind a Service is spread by the default constraints."""
    specs = ({"clusterIP": "None", "selector": {"app": f"app-{app}"}} for app in range(APPS))
    made = [resource("v1", "Service", f"app-{app}", "default", spec=spec) for app, spec in enumerate(specs)]
    with _having(cluster, made):
        yield Race(cluster, _backlog())


@contextlib.contextmanager
def late_volumes(cluster):
    """Each pod has a claim of its own, which is provisioned once the pod has a node."""
    backlog = _backlog(lambda index, _: {"volumes": [workloads.mount(f"data-{index}")]})
    wanted = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    claims = [
        resource(
            "v1", "PersistentVolumeClaim", f"data-{i}", "default", spec=wanted | {"storageClassName": "late"}
        )
        for i in range(BACKLOG)
    ]
    late = {"provisioner": workloads.DRIVER, "volumeBindingMode": "WaitForFirstConsumer"}

    @contextlib.contextmanager
    def setting():
        with _having(cluster, claims):
            cluster.create_all(backlog)
            with actors.provisioning(cluster):
                yield
        in_parallel(cluster.delete, cluster.list("PersistentVolume"))

    with _having(cluster, [resource("storage.k8s.io/v1", "StorageClass", "late", **late)]):
        yield Race(cluster, backlog, setting)


def _devices_of(index):
    name = workloads.node_name(index)
    devices = [{"name": f"gpu-{i}", "attributes": {"memory": {"int": 16 << i % 3}}} for i in range(4)]
    pool = {"name": name, "generation": 1, "resourceSliceCount": 1}
    spec = {"driver": _DEVICES, "nodeName": name, "pool": pool, "devices": devices}
    return resource("resource.k8s.io/v1", "ResourceSlice", name, spec=spec)


@contextlib.contextmanager
def device_claims(cluster):
    """A fifth of the nodes have four devices. The real controller makes each pod's claim from a template."""
    selectors = [{"cel": {"expression": f'device.driver == "{_DEVICES}"'}}]
    large = [{"cel": {"expression": f'device.attributes["{_DEVICES}"].memory >= 32'}}]
    wanted = {
        "devices": {"requests": [{"name": "gpu", "exactly": {"deviceClassName": "gpu", "selectors": large}}]}
    }
    world = [
        resource("resource.k8s.io/v1", "DeviceClass", "gpu", spec={"selectors": selectors}),
        resource("resource.k8s.io/v1", "ResourceClaimTemplate", "gpu", "default", spec={"spec": wanted}),
        *map(_devices_of, range(1, NODES, 5)),
    ]
    backlog = _backlog(lambda *_: {"resourceClaims": [{"name": "gpu", "resourceClaimTemplateName": "gpu"}]})

    def all_have_claims():
        pending = cluster.list("Pod", fieldSelector="spec.nodeName=")
        return all(live["status"].get("resourceClaimStatuses") for live in pending)

    @contextlib.contextmanager
    def setting():
        cluster.create_all(backlog)
        wait_for(all_have_claims, "the claims", timeout=300)
        yield
        in_parallel(cluster.delete, cluster.list("ResourceClaim"))

    cluster.control_plane.start_controllers(["resourceclaim-controller"])
    with _having(cluster, world):
        yield Race(cluster, backlog, setting)
    cluster.control_plane.stop_controllers()


@contextlib.contextmanager
def blocked_queue(cluster):
    """1,000 gated pods wait, and every fifth pod of the backlog is followed by one that is too large."""

    def gated(_, app):
        near = {"podAffinity": {REQUIRED: [_peers(app, ZONE)]}}
        return {"schedulingGates": [{"name": "example.com/quota"}], "affinity": near}

    backlog, waiting = _backlog(), _backlog(gated, 1000, "gated")
    too_large = labelled(_backlog(count=BACKLOG // 5, prefix="large"))
    for each in too_large:
        each["spec"]["containers"][0]["resources"]["requests"]["cpu"] = "100"
    for each in waiting:
        each["metadata"]["labels"]["gated"] = "yes"

    @contextlib.contextmanager
    def setting():
        groups = ([*backlog[5 * i : 5 * i + 5], large] for i, large in enumerate(too_large))
        cluster.create_all(each for group in groups for each in group)
        yield

    cluster.create_all(waiting)
    yield Race(cluster, backlog, setting)
    remove_pods(cluster, "gated")


@contextlib.contextmanager
def daemons(cluster):
    """As the DaemonSet controller writes them: each names its node, and tolerates every taint."""

    def spec_of(index, _):
        own = {"key": "metadata.name", "operator": "In", "values": [workloads.node_name(index)]}
        affinity = {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [{"matchFields": [own]}]}}}
        return {"affinity": affinity, "tolerations": [{"operator": "Exists"}]}

    yield Race(cluster, _backlog(spec_of))


@contextlib.contextmanager
def node_churn(cluster):
    backlog = _backlog()

    @contextlib.contextmanager
    def setting():
        cluster.create_all(backlog)
        with actors.replacing_nodes(cluster, NODES):
            yield

    yield Race(cluster, backlog, setting)


SHAPES = {
    shape.__name__.replace("_", "-"): shape
    for shape in (
        *(plain, required_affinity, preferred_affinity, namespace_selectors, services),
        *(late_volumes, device_claims, blocked_queue, daemons, node_churn),
    )
}


def populate(cluster):
    """Half of the placed pods are in the teams' namespaces."""
    rng = random.Random(0)
    teams = [
        resource("v1", "Namespace", f"team-{i}", meta={"labels": {"kind": "team"}}) for i in range(TEAMS)
    ]
    placed = [
        realistic.replica(
            f"placed-{i}",
            rng.randrange(APPS),
            rng,
            rng.choice(("default", f"team-{i % TEAMS}")),
            nodeName=workloads.node_name(i % NODES),
        )
        for i in range(PLACED)
    ]
    cluster.create_all([*teams, *map(realistic.worker, range(NODES)), *placed])
    sample = {"node": cluster.get(realistic.worker(0)), "pod": cluster.get(placed[0])}
    return {
        f"{kind} KB": round(len(json.dumps(live, separators=",:")) / 1000, 1) for kind, live in sample.items()
    }


def run(names, rounds):
    """Yields each shape's name with each of its rows."""
    with fresh_cluster() as cluster:
        yield "realistic", populate(cluster)
        for name in names:
            with SHAPES[name](cluster) as race:
                for row in against_sampling(race, rounds):
                    yield name, row
