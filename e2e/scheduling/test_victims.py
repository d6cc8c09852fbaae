"""What becomes of victims, by version."""

import pytest

from e2e.harness import node, pod, resource


@pytest.mark.parametrize(("version", "is_marked"), [("1.34", True), ("1.35", False)])
def test_a_victim_that_is_already_terminating(version, is_marked, cluster, start_scheduler):
    urgent = resource("scheduling.k8s.io/v1", "PriorityClass", "urgent", value=1000)
    victims = [pod(name, cpu="2", nodeName="a") for name in ("leaving", "staying")]
    cluster.create_all([node("a"), urgent, *victims])
    cluster.delete("Pod/leaving", force=False)
    scheduler = start_scheduler(flags=[f"--kubernetes-version={version}"])
    cluster.create(pod("urgent", cpu="4", priorityClassName="urgent"))
    cluster.wait_for("Pod/staying", lambda live: "deletionTimestamp" in live["metadata"])
    scheduler.stop()  # It finishes the writes in flight.
    conditions = cluster.get("Pod/leaving")["status"].get("conditions", [])
    assert any(each["type"] == "DisruptionTarget" for each in conditions) == is_marked
