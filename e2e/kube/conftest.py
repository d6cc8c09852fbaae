import pytest

from e2e.proxy import FaultProxy


@pytest.fixture
def proxy(cluster):
    with FaultProxy(cluster.control_plane) as started:
        yield started
