"""What only explanations read, and what the absence of an object proves."""

import json

import pytest

from debug_scheduler import Snapshot, explain
from debug_scheduler.model import kinds
from debug_scheduler.objects import events
from tests.builders.manifests import names, node, pod, resource

ACCOUNT = resource("v1", "ServiceAccount", "default", "default")
WITH_CLAIM = {"volumes": [{"name": "d", "persistentVolumeClaim": {"claimName": "data"}}]}


def stored(manifest, uid=None):
    identity = {"uid": uid or manifest["metadata"]["name"], "resourceVersion": "7"}
    return manifest | {"metadata": manifest["metadata"] | identity}


def saved(*items, **header):
    header |= {"apiVersion": "debug-scheduler/v1", "kind": "Snapshot", "takenAt": "2026-01-01T00:00:00Z"}
    return header | {"items": [stored(each) for each in items]}


def event(name, reason, kind="Warning", **fields):
    about = {"kind": "Pod", "namespace": "default", "name": "web"}
    return resource("v1", "Event", name, "default", involvedObject=about, reason=reason, type=kind, **fields)


def test_events_of_both_apis_are_kept_if_they_tell_something():
    newer = resource("events.k8s.io/v1", "Event", "newer", "default", reason="Preempted", type="Normal")
    newer |= {"regarding": {"kind": "Pod", "name": "web"}, "note": "by 1234", "deprecatedCount": 2}
    others = [event("a", "FailedCreate"), event("b", "Pulled", "Normal"), event("c", "Unhealthy")]
    snapshot = Snapshot.from_objects([newer, *others])
    assert (names(snapshot.all("Event")), snapshot.warnings) == (["newer", "a"], ())
    kept = snapshot.get("Event", "newer")
    assert (kept["involvedObject"]["name"], kept["message"], kept["count"]) == ("web", "by 1234", 2)


def test_an_object_keeps_only_its_newest_events():
    many = [event(f"e{n}", "FailedMount", lastTimestamp=f"2026-01-01T00:00:{n}Z") for n in range(10, 40)]
    assert names(events.newest(reversed(many))) == [f"e{n}" for n in range(30, 40)]


def test_a_broken_object_of_context_costs_only_a_warning():
    quota = resource("v1", "ResourceQuota", "q", spec={"hard": {"cpu": "lots"}})
    snapshot = Snapshot.from_objects([quota, node("a")])
    assert not snapshot.all("ResourceQuota")
    assert "ResourceQuota q: spec.hard.cpu" in snapshot.warnings[0]


@pytest.mark.parametrize(
    ("objects", "claims", "quotas"),
    [
        ([node("a"), pod("web")], True, False),
        ([stored(node("a")), stored(pod("web"))], False, False),
        ([stored(pod("web")), {"apiVersion": "v1", "kind": "PersistentVolumeClaimList"}], True, False),
        ([saved(pod("web"))], True, False),
        ([saved(pod("web")), ACCOUNT], True, False),
        ([saved(pod("web"), ACCOUNT)], True, True),
        ([saved(ACCOUNT, unseen=["ResourceQuota: not allowed to list resourcequotas"])], True, False),
    ],
)
def test_absence_proves_something_only_if_the_kind_was_listed(objects, claims, quotas):
    first = Snapshot.from_objects(objects)
    for snapshot in (first, first.with_objects([pod("more")])):
        assert snapshot.given.store.has_all(kinds.VOLUME_CLAIM, "default") == claims
        assert snapshot.given.store.has_all(kinds.RESOURCE_QUOTA, "default") == quotas
        assert snapshot.unseen == ()


def test_a_gap_in_context_is_saved():
    gap = "Event: not allowed to list events outside namespace shop"
    again = Snapshot.from_objects(
        [json.loads(b"".join(Snapshot.from_objects([saved(unseen=[gap])]).given.dump()))]
    )
    assert again.given.store.has_all(kinds.EVENT, "shop")
    assert not again.given.store.has_all(kinds.EVENT, "other")


def test_a_dump_without_claims_does_not_prove_one_missing():
    result = explain([node("a"), stored(pod("web", nodeName="a", **WITH_CLAIM))], "web")
    assert "volumes were not checked: the input holds no persistentvolumeclaims" in result.verdict
    assert result.filtering.feasible == 1
    for objects in ([node("a"), pod("web", **WITH_CLAIM)], [saved(node("a"), pod("web", **WITH_CLAIM))]):
        result = explain(objects, "web")
        assert (result.state, result.unseen) == ("pending", [])


def test_pods_that_share_a_uid_all_take_room():
    twins = [stored(pod(name, cpu="2", nodeName="n"), uid="0") for name in "ab"]
    assert explain([node("n"), *twins, pod("probe", cpu="1")], "probe").state == "pending"
