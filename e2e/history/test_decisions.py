"""The `Scheduled` Event and the log say why."""

import json

from e2e.harness import node, pod, resource, wait_for


def test_the_event_and_the_log_say_why(cluster, start_scheduler):
    tenant = {"labels": {"pod-security.kubernetes.io/enforce": "baseline"}}
    cluster.create_all(
        [resource("v1", "Namespace", "tenant", meta=tenant), node("large", cpu="16"), node("small")]
    )
    scheduler = start_scheduler(flags=["--log-format=json"])
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web-5d4", "uid": "1", "controller": True}
    owned = pod("open", cpu="2", labels={"pod-template-hash": "5d4"})
    owned["metadata"]["ownerReferences"] = [owner]
    for each in (
        owned,
        pod("hidden", cpu="2", namespace="tenant"),
        pod("only", cpu="5"),
        pod("huge", cpu="99"),
    ):
        cluster.wait_decided(cluster.create(each))

    def notes():
        found = cluster.list("Event", fieldSelector="reason=Scheduled")
        return len(found) == 3 and {each["involvedObject"]["name"]: each["message"] for each in found}

    def lines():
        found = [json.loads(line) for line in scheduler.logs().splitlines() if '"outcome"' in line]
        return len(found) >= 4 and {each["pod"]: each for each in found}

    said, logged = wait_for(notes), wait_for(lines)
    best, second = logged["default/open"]["scores"].values()
    assert said == {
        "open": "Successfully assigned default/open to large. It was the best of the 2 nodes that were "
        f"scored, with {best} points against {second} for small, mostly for NodeResourcesFit.",
        "hidden": "Successfully assigned tenant/hidden to large. It was the best of the 2 nodes that were "
        "scored, mostly for NodeResourcesFit.",
        "only": "Successfully assigned default/only to large. It was the only node that passed the filters.",
    }
    assert logged["default/open"]["owner"] == "Deployment/web"
    assert logged["default/open"]["wait_seconds"] > 0
    assert logged["default/huge"]["reasons"] == {"Insufficient:cpu": 2}
