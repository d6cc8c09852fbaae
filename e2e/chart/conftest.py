import pytest

from e2e.chart.kubelet import Container


@pytest.fixture
def start_pod(request):
    """`start_pod(cluster, namespace, deployment)` returns a ready `Container`. List it after the cluster."""

    def start(*arguments, runtime=Container):
        container = runtime(*arguments)
        request.addfinalizer(container.close)
        request.addfinalizer(lambda: print(container.logs()[-20_000:]))  # Shown if the test fails.
        container.wait_ready()
        return container

    return start
