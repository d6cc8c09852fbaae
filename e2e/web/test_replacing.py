"""Apply and "Save as a new pod" either make the pod anew or leave it as it was."""

import pytest

from e2e.harness import node, pod, resource, scheduled_condition, wait_for
from e2e.web.support import editor_text, problem_in
from tests.explanation.triage.clusters import quota

pytestmark = pytest.mark.parametrize("way", ["apply", "save"])


def stuck_pod(sandbox):
    sandbox.client.create_all(
        [node("fast", labels={"disk": "ssd"}), pod("one", nodeSelector={"disk": "SSD"})]
    )
    return sandbox.client.wait_for("Pod/one", scheduled_condition)


def correct(sandbox, way):
    if way == "save":
        text = editor_text(sandbox, "/sandbox/edit/Pod/one").replace("SSD", "ssd")
        return sandbox.post("/sandbox/edit/Pod/one", yaml=text, anew="")
    fix = wait_for(lambda: sandbox.json("/api/v1/pods/default/one/explanation")["fixes"])[0]
    return sandbox.post("/sandbox/fix/default/one", fix="; and ".join(fix["changes"]))


def test_a_newer_default_priority_and_a_full_quota_are_no_obstacle(sandbox, way):
    stuck_pod(sandbox)
    usual = resource("scheduling.k8s.io/v1", "PriorityClass", "usual", value=10, globalDefault=True)
    sandbox.client.create_all([usual, quota({"pods": "1"})])
    wait_for(lambda: sandbox.client.list("ResourceQuota")[0]["status"].get("used"))
    assert correct(sandbox, way).status == 303
    spec = sandbox.client.get("Pod/one")["spec"]
    assert (spec["nodeSelector"], spec["priority"]) == ({"disk": "ssd"}, 10)


def test_a_pod_stays_if_its_replacement_is_refused(sandbox, way):
    before = stuck_pod(sandbox)
    labels = {"pod-security.kubernetes.io/enforce": "restricted"}
    sandbox.client.patch("Namespace/default", {"metadata": {"labels": labels}})
    assert "violates PodSecurity" in problem_in(correct(sandbox, way))
    assert sandbox.client.get("Pod/one")["metadata"]["uid"] == before["metadata"]["uid"]
