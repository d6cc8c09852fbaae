"""For a cluster that runs the chart itself, as under `make e2e-kind`."""

import os

import pytest

from e2e.harness import pod

INSTALLED = os.environ.get("E2E_INSTALLED_SCHEDULER")


@pytest.mark.skipif(not INSTALLED, reason="needs a cluster with the chart installed; see `make e2e-kind`")
def test_the_installed_scheduler_binds_a_pod(cluster):
    cluster.create(pod("web", schedulerName=INSTALLED))
    assert "debug-scheduler/summary" in cluster.wait_bound("Pod/web")["metadata"]["annotations"]
