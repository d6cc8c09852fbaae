"""Objects that the API server stores, and that few programs expect."""

import json
import subprocess
import sys

import pytest

from debug_scheduler.model.quantity import nanos
from e2e.harness import node, pod, resource, scheduled_condition

CLAIMS = "/apis/resource.k8s.io/v1/namespaces/default/resourceclaims"
PROTOBUF = {"Accept": "application/vnd.kubernetes.protobuf"}  # The harness cannot decode their JSON.
QUANTITIES = [
    "1e10000",
    "1e0003",
    "1e4294967299",
    "9" * 5000,
    "Gi",
    "+",
    "e3",
    "1.G",
    "100Ei",
    "1.5Ki",
    "+1e+3",
]


def test_a_quantity_means_what_the_api_server_takes_it_to(cluster):
    """It refuses a request above the limit, so a pod with the two swapped shows that they are equal."""
    for index, written in enumerate(QUANTITIES):
        amount = nanos(written) // 10**9
        pairs = [(written, str(amount)), (str(amount), written)]
        for side, (request, limit) in enumerate(pairs if amount < 10**1000 else pairs[1:]):
            resources = {"requests": {"memory": request}, "limits": {"memory": limit}}
            container = {"name": "main", "image": "example", "resources": resources}
            assert cluster.create(pod(f"p{index}-{side}", containers=[container]))


def test_odd_pods_hold_their_room(cluster, start_scheduler):
    def outcome(manifest):
        return scheduled_condition(cluster.wait_decided(cluster.create(manifest))).get("message", "bound")

    cluster.create(node("a", allocatable={"example.com/endless": "1e10000"}))
    cluster.create_all([pod(f"huge-{index}", cpu="1", memory="1e10000", nodeName="a") for index in range(2)])
    ancient = cluster.create(pod("ancient", cpu="1", nodeName="a"))
    cluster.patch(ancient, {"status": {"startTime": "0000-01-01T00:00:00Z"}}, "status")
    scheduler = start_scheduler()

    assert "1 Insufficient cpu." in outcome(pod("two-cpus", cpu="2"))
    assert "1 Insufficient memory." in outcome(pod("one-byte", memory="1"))
    assert "1 Insufficient cpu." in outcome(pod("endless", cpu="1e10000"))
    assert outcome(pod("one-cpu", cpu="1")) == "bound"
    assert "Traceback" not in scheduler.logs()

    command = [sys.executable, "-m", "debug_scheduler", "explain", f"--kubeconfig={cluster.kubeconfig}"]
    for name in ("one-byte", "endless"):
        explained = subprocess.run([*command, name, "-o", "json"], capture_output=True, text=True)
        assert (explained.stderr, json.loads(explained.stdout)["state"]) == ("", "pending")


@pytest.mark.parametrize("depth", [600, 3000])
def test_a_claims_odd_parameters_stop_nobody(cluster, start_scheduler, depth):
    def create_claim(name, written):
        config = [{"opaque": {"driver": "example.com", "parameters": {"odd": "HERE"}}}]
        claim = resource("resource.k8s.io/v1", "ResourceClaim", name, spec={"devices": {"config": config}})
        body = json.dumps(claim).encode().replace(b'"HERE"', written)
        cluster.call("POST", CLAIMS, body, PROTOBUF)

    odd = [rb'"\ud800"', b'"\xff"', b"[" * depth + b"]" * depth]
    cluster.create(node("a"))
    try:
        for index, written in enumerate(odd):
            create_claim(f"listed-{index}", written)
        scheduler = start_scheduler()
        for index, written in enumerate(odd):
            create_claim(f"watched-{index}", written)
        cluster.create(resource("resource.k8s.io/v1", "ResourceClaim", "plain", "default", spec={}))
        cluster.wait_bound(
            cluster.create(pod("p", resourceClaims=[{"name": "c", "resourceClaimName": "plain"}]))
        )
        assert "Traceback" not in scheduler.logs()
        command = [sys.executable, "-m", "debug_scheduler", "snapshot", f"--kubeconfig={cluster.kubeconfig}"]
        saved = json.loads(subprocess.check_output([*command, "-o", "json"]))
        assert sum(item["kind"] == "ResourceClaim" for item in saved["items"]) == 7
    finally:
        cluster.call("DELETE", CLAIMS, headers=PROTOBUF)
