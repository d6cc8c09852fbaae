import json

import pytest

from debug_scheduler import simulate
from tests.builders.manifests import pod, run, workload
from tests.simulator.helpers import (
    SAMPLES,
    causes,
    command,
    deployment,
    items,
    new_image,
    nodes,
    quota,
    running,
)
from tests.workloads.test_rollouts import CLAIMS

REFUSED = [("web", "refused", "QuotaExceeded")]


def test_a_job_that_its_quota_forbids_fails():
    result = run("simulate", "-f", SAMPLES / "nodes3.yaml", "-f", SAMPLES / "quota-job.yaml")
    assert result.exit_code == 1
    assert result.stdout.startswith("Fails: 1 pod of quota/report is refused.")
    assert "report-0" not in result.stdout


def test_a_quota_admits_what_it_has_room_for():
    found = simulate([*nodes(), quota({"pods": 3}), pod("first"), deployment()])
    assert (len(found.pods), causes(found.verdict)) == (3, REFUSED)
    assert "goes without 1 pod" in found.warnings[0]
    assert causes(simulate([*nodes(), quota({"pods": 0}), pod("web")]).verdict) == REFUSED


@pytest.mark.parametrize(
    ("scope", "passes"), [("NotBestEffort", False), ("BestEffort", True), ("Terminating", True)]
)
def test_a_quota_counts_only_in_its_scope(scope, passes):
    assert simulate([*nodes(), quota({"pods": 0}, scopes=[scope]), deployment()]).verdict.passes == passes


@pytest.mark.parametrize("hard", [{"requests.cpu": 3}, {"count/replicasets.apps": 1}])
def test_a_full_quota_stalls_a_rollout(hard):
    cluster = running(*nodes(), quota(hard), deployment())
    assert causes(simulate([cluster, new_image(deployment())]).verdict) == REFUSED


def test_an_old_pod_gives_its_share_back():
    web = deployment(surge=0, unavailable=1)
    cluster = running(*nodes(), quota({"requests.cpu": 3}), web)
    items(cluster, "ResourceQuota")[0]["status"] = {"used": {"requests.cpu": "3"}}
    assert simulate([cluster, new_image(web)]).verdict.passes


def test_a_stateful_sets_claims_count():
    db = workload(
        "StatefulSet", "web", replicas=2, podManagementPolicy="Parallel", volumeClaimTemplates=CLAIMS
    )
    found = simulate([*nodes(), quota({"requests.storage": "1Gi"}), db])
    assert len(found.snapshot.all("PersistentVolumeClaim")) == 1
    assert REFUSED[0] in causes(found.verdict)


def test_after_an_outage_a_full_quota_may_hold_the_replacement_up():
    verdict = simulate(running(*nodes(), quota({"pods": 3}), deployment()), outage="a").verdict
    assert (verdict.outcome, causes(verdict)) == ("mayFail", REFUSED)


@pytest.mark.parametrize("used", [None, {"requests.cpu": "3"}])
def test_capacity_ends_at_the_quota(tmp_path, used):
    cluster = running(*nodes(), quota({"requests.cpu": 5}), deployment())
    items(cluster, "ResourceQuota")[0]["status"] = {"used": used}
    for objects, more in (([cluster], 2), ([cluster, new_image(deployment())], 5)):
        report = json.loads(command(tmp_path, "capacity", objects, "web", "-o", "json").stdout)
        assert report["more"] == more
        assert report["stop"]["code"] == "QuotaExceeded"


def refused_by_a_webhook():
    cluster = running(*nodes(), deployment())
    cluster["items"] = [each for each in cluster["items"] if each["kind"] != "Pod"]
    failure = {
        "type": "ReplicaFailure",
        "status": "True",
        "message": 'admission webhook "x" denied the request',
    }
    items(cluster, "ReplicaSet")[0]["status"] = {"conditions": [failure]}
    return cluster


def test_no_pod_is_invented_for_a_workload_that_the_cluster_refused(tmp_path):
    found = simulate(refused_by_a_webhook())
    assert (found.pods, causes(found.verdict)) == ((), [("web", "refused", "PolicyDenied")])
    compared = command(tmp_path, "compare", [refused_by_a_webhook()], "--compact", "-o", "json")
    assert json.loads(compared.stdout)["pods"] == 0


def test_its_new_template_is_tried_but_not_vouched_for():
    verdict = simulate([refused_by_a_webhook(), new_image(deployment())]).verdict
    assert verdict.headline.startswith("Passes as far as it was checked")
    assert "may be refused as the current ones are" in verdict.unchecked[0].why
