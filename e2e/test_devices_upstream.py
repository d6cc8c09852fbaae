"""What we write to claims and say of them, against a live kube-scheduler. DEVICE_SEEDS=7,8 picks seeds."""

import os
import random
import re

import pytest

from debug_scheduler.sandbox.control_plane import ControlPlane
from e2e.harness import Cluster, node, resource, scheduled_condition
from tests.plugins.devices import expressions
from tests.plugins.devices.objects import (
    DRIVER,
    allocated,
    attribute,
    claim,
    device,
    device_class,
    device_slice,
    same,
    user,
    wanted,
)

LEAKED = re.compile("no new claims to deallocate, |still not schedulable, | not found$")
LARGE = attribute("large")


def opaque(value, *requests):
    return {"opaque": {"driver": DRIVER, "parameters": {"value": value}}} | (
        {"requests": list(requests)} if requests else {}
    )


def reach(*rules):
    return {"nodeSelectorTerms": [{"matchExpressions": list(rules)}]}


def situations():
    """By name: slices and claims. Each has a node, and a pod tied to it that uses the claims `name*`."""
    mixed = [device(f"d{i}", large=i > 1, numa=i % 2) for i in range(6)]

    def local(name, devices, *requests, **more):
        return name, [device_slice(name, devices), claim(name, *requests, **more)]

    def here(name):
        return {"key": "kubernetes.io/hostname", "operator": "In", "values": [name]}

    tuned = {"deviceClassName": "tuned"}
    config = [opaque(3), opaque(4, "r0", "r1"), opaque(5, "r2/s0"), opaque(6, "r2/s1")]
    yield local("config", mixed, wanted(**tuned), wanted(), [wanted(9), wanted(**tuned)], config=config)
    yield local("backtrack", mixed, wanted(2), wanted(2, LARGE), constraints=[same("numa", "r1")])
    yield local("too-many", 40, wanted(20), wanted(13))
    yield local("over-limit-first", 40, wanted(20), [wanted(13), wanted(2)])
    yield local("all-unlike", mixed, wanted("All"), constraints=[same("numa")])
    yield local("all-of-none", mixed, wanted("All", "false"))
    yield local("all-as-fallback", mixed, [wanted(1, "false"), wanted("All")])
    yield local("all-after-all", mixed, [wanted("All", "false"), wanted("All")])
    yield local("no-class", 1, [wanted(), wanted(deviceClassName="absent")])
    yield local("broken-class", 1, wanted(deviceClassName="broken"))
    yield local("error-not-reached", [device("d0", large=True), device("d1")], wanted(1, LARGE))
    yield local("error-reached", [device("d0", large=True), device("d1")], wanted(3, LARGE))
    name, objects = local("no-requests", 1)
    objects[1]["spec"]["devices"]["requests"] = []
    yield name, objects
    for name, request in (("admin", wanted("All", adminAccess=True)), ("taken", wanted(2))):
        yield (
            name,
            [device_slice(name, 2), claim(f"x-{name}", status=allocated(name, "d0")), claim(name, request)],
        )
    name = "two-claims"
    yield name, [device_slice(name, mixed), claim(name, wanted(3)), claim(f"{name}-b", wanted(3, LARGE))]
    for name, count in (("incomplete", 1), ("incomplete-all", "All")):
        yield name, [device_slice(name, 1, slices=2), claim(name, wanted(count))]
    for name, count in (("invalid", 1), ("invalid-all", "All")):
        twins = [device_slice(name + end, 1, pool=name, slices=2, nodeName=name) for end in ("", "-b")]
        yield name, [*twins, claim(name, wanted(count))]
    name = "generations"
    newer = device_slice(f"{name}-b", [device("new")], pool=name, generation=2, nodeName=name)
    yield name, [device_slice(name, 2), newer, claim(name, wanted("All"))]
    name, labelled = "network", {"key": "kubernetes.io/hostname", "operator": "Exists"}
    first = device_slice(name, [device("d0", large=False)], nodeSelector=reach(here(name)))
    second = device_slice(f"{name}-b", [device("d0", large=True)], nodeSelector=reach(labelled, here(name)))
    yield name, [first, second, claim(name, wanted(1, f"!{LARGE}"), wanted(1, LARGE))]
    for name, node_name, users in (
        ("shared", "shared", ["other"]),
        ("held-elsewhere", "gone", ["other"]),
        ("deallocated", "lost", []),
    ):
        yield name, [device_slice(name, 2), claim(name, status=allocated(node_name, "d1", users=users))]
    name, status = "shared-config", allocated("shared-config", "d0", users=["other"])
    status["allocation"]["devices"]["config"] = [opaque(7) | {"source": "FromClass"}]
    yield name, [device_slice(name, 1), claim(name, status=status)]
    for index, text in enumerate([*expressions.TRUE, *expressions.FALSE, *expressions.FAILING]):
        yield local(f"cel-{index}", [expressions.SAMPLE], wanted(1, text))


def everywhere():
    yield "everywhere", [device_slice("everywhere", 2, allNodes=True), claim("everywhere")]


def generated(seed):
    dice = random.Random(seed)

    def some():
        tests = dice.choice([[], [], [LARGE], [f"{attribute('numa')} == 0"]])
        return wanted(dice.choice([1, 1, 1, 2, 2, 3, "All"]), *tests)

    def request():
        kind = dice.random()
        if kind < 0.4:
            return [some() for _ in range(dice.randint(1, 3))]
        return some() | ({"adminAccess": True} if kind > 0.9 else {})

    def one_claim(name):
        requests = [request() for _ in range(dice.randint(1, 3))]
        rules = dice.choice([[], [], [same("numa")], [same("large", "r0")]])
        return claim(name, *requests, constraints=rules)

    for index in range(60):
        name = f"random-{seed}-{index}-n"
        devices = [
            device(f"d{i}", large=dice.random() < 0.5, numa=dice.randrange(2))
            for i in range(dice.randint(3, 7))
        ]
        others = [claim(f"x-{name}", status=allocated(name, "d1"))] if dice.random() < 0.3 else []
        claims = [one_claim(name + end) for end in dice.choice([[""], [""], ["", "-b"]])]
        yield name, [device_slice(name, devices), *others, *claims]


def play(cluster, start_scheduler, cases, *, upstream):
    """By case: the first verdict, and its claims once the pod has come to rest."""
    admins = {"labels": {"resource.kubernetes.io/admin-access": "true"}}
    objects = [
        resource("v1", "Namespace", "lab", meta=admins),
        device_class(),
        device_class("tuned", config=[opaque(1), opaque(2)]),
        device_class("broken", "true", attribute("absent")),
        *map(node, cases),
    ]
    claims_of = {name: [] for name in cases}
    for name, own in cases.items():
        for obj in own:
            if obj["kind"] == "ResourceClaim":
                obj["metadata"]["namespace"] = "lab"
                claims_of[name] += [obj] if obj["metadata"]["name"].startswith(name) else []
    objects += sorted((obj for own in cases.values() for obj in own), key=lambda obj: obj["kind"])
    cluster.create_all(obj for obj in objects if obj["kind"] != "ResourceClaim" or "status" not in obj)
    for obj in objects:
        if obj["kind"] == "ResourceClaim" and "status" in obj:  # Unlike a patch, a PUT keeps JSON as spelled.
            created = cluster.create({key: value for key, value in obj.items() if key != "status"})
            cluster.call("PUT", cluster.path(obj, "status"), created | {"status": obj["status"]})
    pods = cluster.create_all(
        user(
            name,
            *(obj["metadata"]["name"] for obj in claims),
            namespace="lab",
            nodeSelector={"kubernetes.io/hostname": name},
        )
        for name, claims in claims_of.items()
    )
    scheduler = start_scheduler(kubeconfig=cluster.kubeconfig, upstream=upstream)
    outcomes = {}
    for name, created in zip(cases, pods, strict=True):
        verdict = next(filter(None, map(scheduled_condition, cluster.follow(created))))
        message = LEAKED.sub("", verdict.get("message", ""))
        if "deallocation" in message:
            cluster.wait_bound(created)
        outcomes[name] = [verdict.get("reason"), message]
        for live in map(cluster.get, claims_of[name]):
            status = live.get("status", {})
            users = [(entry["resource"], entry["name"]) for entry in status.get("reservedFor", [])]
            outcomes[name].append((live["metadata"].get("finalizers"), status.get("allocation"), users))
    scheduler.stop()
    return outcomes


def compare(start_scheduler, cases):
    sides = []
    for upstream in (True, False):
        # No wipe would do: a patch cannot take the finalizer off a claim whose opaque JSON has spaces.
        with ControlPlane() as control_plane:
            cluster = Cluster(control_plane.kubeconfig, control_plane)
            sides.append(play(cluster, start_scheduler, cases, upstream=upstream))
    theirs, ours = sides
    different = [
        f"{name}\n  ours   {ours[name]}\n  theirs {theirs[name]}"
        for name in cases
        if ours[name] != theirs[name]
    ]
    assert not different, "\n".join(different)
    return theirs


@pytest.mark.slow
def test_allocations_and_messages_are_kube_schedulers(start_scheduler):
    theirs = compare(start_scheduler, dict(situations()))
    assert {outcome[0] for outcome in theirs.values()} == {None, "Unschedulable", "SchedulerError"}


@pytest.mark.slow
def test_devices_that_every_node_reaches(start_scheduler):
    (outcome,) = compare(start_scheduler, dict(everywhere())).values()
    assert "nodeSelector" not in outcome[2][1]


@pytest.mark.slow
def test_generated_claims_get_the_same_devices(start_scheduler):
    seeds = map(int, os.environ.get("DEVICE_SEEDS", "1,2").split(","))
    theirs = compare(start_scheduler, dict(case for seed in seeds for case in generated(seed)))
    assert {outcome[0] for outcome in theirs.values()} >= {None, "Unschedulable"}
