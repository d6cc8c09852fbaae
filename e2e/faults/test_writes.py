"""Things that go wrong between a decision and its write."""

import contextlib
import json
import math
import signal

from debug_scheduler.annotations import keys
from e2e.faults.support import summary_of
from e2e.harness import node, pod, resource, scheduled_condition, wait_for

BIND = "^POST .*/binding"


def outcomes(live):
    history = json.loads(live["metadata"]["annotations"][keys.HISTORY])
    return [json.loads(entry[keys.SUMMARY])["outcome"] for entry in history]


def assumed(scheduler):
    return scheduler.metric("scheduler_cache_size", type="assumed_pods")


@contextlib.contextmanager
def mid_bind(proxy):
    """The next bind is told to come back in a second, and again until the block ends."""
    before, fault = proxy.count(BIND), proxy.inject(BIND, 429, times=math.inf, retry_after=1)
    yield lambda: wait_for(lambda: proxy.count(BIND) > before, "a bind")
    fault.clear()


def test_faults_in_a_bind(cluster, proxy, start_scheduler):
    cluster.create(node("n", cpu="1"))
    proxy.refuse()
    scheduler = start_scheduler(kubeconfig=proxy.kubeconfig, wait=False)
    wait_for(lambda: "Cannot reach the API server" in scheduler.logs())
    assert (scheduler.status("/healthz"), scheduler.status("/readyz")) == (200, 503)
    proxy.heal()
    scheduler.wait_ready()

    def bound_alone(name):
        """Each pod needs the whole node, so it fits only if no room has leaked."""
        live = cluster.wait_bound(f"Pod/{name}")
        wait_for(lambda: assumed(scheduler) == 0)
        cluster.delete(live)
        wait_for(lambda: scheduler.metric("scheduler_cache_size", type="pods") == 0)
        return live

    proxy.drop_answer(BIND)
    cluster.create(pod("lost-answer", cpu="1"))
    wait_for(lambda: cluster.list("Event", fieldSelector="involvedObject.name=lost-answer,reason=Scheduled"))
    assert outcomes(bound_alone("lost-answer")) == ["scheduled"]

    proxy.inject(BIND, 503, times=2)
    cluster.create(pod("hiccup", cpu="1"))
    assert outcomes(bound_alone("hiccup")) == ["scheduled"]

    proxy.inject(BIND, 500, message="etcdserver: request is too large")
    cluster.create(pod("large", cpu="1"))
    assert json.loads(bound_alone("large")["metadata"]["annotations"][keys.SUMMARY])["limitedBy"] == "refusal"

    proxy.inject(BIND, 403, times=4, message="a webhook said no")  # Full, compact, the summary, and bare.
    cluster.create(pod("refused", cpu="1"))
    live = bound_alone("refused")
    assert outcomes(live) == ["error", "scheduled"]
    first = json.loads(live["metadata"]["annotations"][keys.HISTORY])[0]
    assert (first[keys.BIND], first[keys.SELECTED_NODE]) == ('{"DefaultBinder":"a webhook said no"}', "n")

    with mid_bind(proxy) as reached:
        cluster.create(pod("grown", cpu="1"))
        reached()
        cluster.patch("Pod/grown", {"metadata": {"annotations": {"own": "x" * (254 << 10)}}})
    assert cluster.patch(cluster.wait_bound("Pod/grown"), {"status": {"phase": "Running"}}, "status")
    bound_alone("grown")

    with mid_bind(proxy) as reached:
        cluster.create(pod("twin", cpu="1"))
        reached()
        cluster.delete("Pod/twin")
        cluster.create(pod("twin", cpu="2"))
    assert "Insufficient cpu" in scheduled_condition(cluster.wait_decided("Pod/twin"))["message"]
    wait_for(lambda: assumed(scheduler) == 0)
    assert "nodeName" not in cluster.get("Pod/twin")["spec"]

    with mid_bind(proxy) as reached:
        cluster.create(pod("homeless", cpu="1"))
        reached()
        cluster.delete("Node/n")
        wait_for(lambda: scheduler.metric("scheduler_cache_size", type="nodes") == 0)
    cluster.wait_decided("Pod/homeless")
    cluster.create(node("m", cpu="1"))
    assert bound_alone("homeless")["spec"]["nodeName"] == "m"

    with mid_bind(proxy) as reached:
        cluster.create(pod("last", cpu="1"))
        reached()
        scheduler.send_signal(signal.SIGTERM)
        wait_for(lambda: "Stopping" in scheduler.logs())
    assert scheduler.wait_exit() == 0
    assert cluster.get("Pod/last")["spec"]["nodeName"] == "m"


def test_annotations_outlast_an_outage_but_never_keep_a_pod_from_its_node(cluster, proxy, start_scheduler):
    cluster.create_all(node(f"node-{i}") for i in range(20))
    start_scheduler(kubeconfig=proxy.kubeconfig)
    proxy.inject(BIND, 503, times=7)
    assert summary_of(cluster.wait_bound(cluster.create(pod("patient"))))["detail"] == "full"
    proxy.limit_bodies(15_000)
    summary = summary_of(cluster.wait_bound(cluster.create(pod("large"))))
    assert (summary["detail"], summary["limitedBy"]) == ("compact", "refusal")


def test_no_pod_is_decided_on_a_stalled_view(cluster, proxy, start_scheduler):
    classes = [resource("scheduling.k8s.io/v1", "PriorityClass", f"p{n}", value=n) for n in (5, 9)]
    cluster.create_all([node("a"), node("b"), *classes])
    cluster.create_all(
        [pod("low", cpu="2", nodeName="b"), pod("mid", cpu="2", nodeName="b", priorityClassName="p5")]
    )
    scheduler = start_scheduler(kubeconfig=proxy.kubeconfig)
    cluster.wait_bound(cluster.create(pod("first")))
    wait_for(lambda: proxy.count("pods.*watch=true") == 2)
    proxy.stall_only(r"/pods\?(?!.*nodeName).*watch=true")
    cluster.create(pod("theirs", cpu="3", nodeName="a"))
    cluster.delete("Pod/mid")
    cluster.create(pod("ours", cpu="3", nodeSelector={"kubernetes.io/hostname": "a"}))
    cluster.create(pod("high", cpu="2", nodeSelector={"kubernetes.io/hostname": "b"}, priorityClassName="p9"))
    cluster.wait_bound("Pod/high")
    assert "Insufficient cpu" in scheduled_condition(cluster.wait_decided("Pod/ours"))["message"]
    assert "deletionTimestamp" not in cluster.get("Pod/low")["metadata"]
    assert "The watch on pods has stalled" in scheduler.logs()


def test_deletions_in_a_gap_free_their_room(cluster, proxy, start_scheduler):
    cluster.create_all([node("n"), node("gone"), pod("holder", cpu="4", nodeName="n")])
    scheduler = start_scheduler(kubeconfig=proxy.kubeconfig)
    on_n = {"cpu": "4", "nodeSelector": {"kubernetes.io/hostname": "n"}}
    for name in ("withdrawn", "patient"):
        cluster.wait_decided(cluster.create(pod(name, **on_n)))
    proxy.refuse()
    for target in ("Pod/holder", "Pod/withdrawn", "Node/gone"):
        cluster.delete(target)
    proxy.heal()
    assert cluster.wait_bound("Pod/patient")
    wait_for(lambda: scheduler.metric("scheduler_cache_size", type="nodes") == 1)
    wait_for(lambda: scheduler.metric("scheduler_pending_pods") == 0)


def test_every_missing_permission_is_named_at_start(cluster, start_scheduler, tmp_path):
    account = cluster.create(resource("v1", "ServiceAccount", "nobody", "default"))
    token = cluster.call("POST", cluster.path(account, "token"), {"spec": {}})["status"]["token"]
    kubeconfig = cluster.control_plane.write_kubeconfig(tmp_path / "kubeconfig", token=token)
    scheduler = start_scheduler({"leaderElection": {"leaderElect": True}}, kubeconfig=kubeconfig, wait=False)
    assert scheduler.wait_exit() == 2
    for need in (
        "watch nodes",
        "create pods/binding",
        "update leases.coordination.k8s.io named debug-scheduler",
    ):
        assert need in scheduler.logs()
    assert "Traceback" not in scheduler.logs()
