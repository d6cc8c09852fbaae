import os
import secrets
from pathlib import Path

import pytest

from e2e.harness import resource
from e2e.kind.cluster import KindCluster, until


@pytest.fixture
def kind():
    # Never the user's own kubeconfig: these tests drain a node.
    if "KIND_KUBECONFIG" not in os.environ:
        pytest.skip("run these with `make e2e-kind`")
    cluster = KindCluster(Path(os.environ["KIND_KUBECONFIG"]).absolute(), f"test-{secrets.token_hex(3)}")
    cluster.replicas()
    namespace = cluster.create(resource("v1", "Namespace", cluster.namespace))
    until(lambda: cluster.find(f"ServiceAccount/{cluster.namespace}/default"), "the namespace's account")
    yield cluster
    cluster.delete(namespace, force=False)
    until(lambda: not cluster.list("Pod", cluster.namespace), "the test's pods to end")
