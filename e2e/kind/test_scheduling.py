"""What the installed scheduler decides, and real kubelets then carry out."""

import json
import subprocess
import sys
from collections import Counter

import pytest

from e2e.harness import resource, scheduled_condition
from e2e.kind.cluster import PATIENCE, is_ready, name, result, summary, until

pytestmark = pytest.mark.timeout(3 * PATIENCE)


def on(node):
    return {"nodeSelector": {"kubernetes.io/hostname": name(node)}}


def test_a_pod_runs_on_the_emptier_worker_and_says_why(kind):
    busy, workers = kind.workers[0], {name(each) for each in kind.workers}
    kind.run_pod("ballast", 0.6, **on(busy))

    web = kind.run_pod("web", 0.1)

    chosen = web["spec"]["nodeName"]
    assert chosen in workers - {name(busy)}
    assert (summary(web)["node"], summary(web)["reasons"]) == (chosen, {"UntoleratedTaint": 1})
    scores = {node: int(row["NodeResourcesFit"]) for node, row in result(web, "finalscore-result").items()}
    assert scores.keys() == workers and scores[chosen] > scores[name(busy)]


@pytest.fixture
def high_priority(kind):
    created = kind.create(resource("scheduling.k8s.io/v1", "PriorityClass", kind.namespace, value=1000))
    yield name(created)
    kind.delete(created)


def test_a_preemptor_waits_out_its_victims_grace_period(kind, high_priority):
    node = kind.workers[0]
    victim = kind.run_pod("victim", 0.6, terminationGracePeriodSeconds=30, **on(node))

    urgent = kind.create(kind.sleeper("urgent", 0.6, priorityClassName=high_priority, **on(node)))

    ending = next(each for each in kind.follow(victim, PATIENCE) if "deletionTimestamp" in each["metadata"])
    assert ending["metadata"]["deletionGracePeriodSeconds"] == 30
    assert "PreemptionByScheduler" in {each.get("reason") for each in ending["status"]["conditions"]}
    waiting = next(each for each in kind.follow(urgent, PATIENCE) if "nominatedNodeName" in each["status"])
    assert (waiting["status"]["nominatedNodeName"], waiting["spec"].get("nodeName")) == (name(node), None)
    # Had it been bound too early, the kubelet would have refused it for lack of memory.
    urgent = kind.running(urgent)
    assert scheduled_condition(urgent)["lastTransitionTime"] >= ending["metadata"]["deletionTimestamp"]
    assert summary(urgent)["preemption"]["victims"] == 1


def deployment(template, replicas):
    labels = {"app": name(template)}
    spec = {
        "replicas": replicas,
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": template["spec"]},
    }
    return resource("apps/v1", "Deployment", name(template), template["metadata"]["namespace"], spec=spec)


def test_a_drain_ends_as_simulate_predicted(kind, request):
    # A worker holds three of these, so without one worker there is one pod too many.
    count = 3 * (len(kind.workers) - 1) + 1
    kind.create(deployment(kind.sleeper("web", 0.26), count))
    until(lambda: sum(map(is_ready, kind.list("Pod", kind.namespace))) == count, "the Deployment to run")
    before = {each["metadata"]["uid"] for each in kind.list("Pod")}
    # On this node the drain evicts the leader too.
    node = kind.replicas()[0]["spec"]["nodeName"]

    simulate = [sys.executable, "-m", "debug_scheduler", "simulate", f"--kubeconfig={kind.kubeconfig}"]
    rehearsal = subprocess.run([*simulate, "--drain", node, "--force", "-ojson"], capture_output=True)
    assert rehearsal.returncode == 1 and rehearsal.stdout, rehearsal.stderr
    predicted = json.loads(rehearsal.stdout)["items"]

    request.addfinalizer(lambda: kind.command("kubectl", "uncordon", node))
    flags = ("--force", "--ignore-daemonsets", "--delete-emptydir-data", f"--timeout={PATIENCE}s")
    kind.command("kubectl", "drain", node, *flags)

    def settled():
        ours = kind.list("Pod", kind.namespace)
        return (
            len(ours) == count
            and all(map(scheduled_condition, ours))
            and sum(map(is_ready, ours)) >= count - 1
        )

    def outcome(pods):
        ours = (each for each in pods if each["metadata"]["namespace"] == kind.namespace)
        return Counter(
            (each["spec"].get("nodeName"), scheduled_condition(each).get("message")) for each in ours
        )

    until(settled, "the replacements to be decided")
    replacements = [each for each in kind.list("Pod") if each["metadata"]["uid"] not in before]
    assert outcome(replacements) == outcome(predicted)
    (stuck,) = (message for where, message in outcome(replacements).elements() if where is None)
    assert "Insufficient memory" in stuck
