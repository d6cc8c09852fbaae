"""Fixtures. Each cluster is a `harness.Cluster`: a client with `.kubeconfig` and `.control_plane`.

cluster          A bare API server, shared by a worker's tests and wiped after each. No controller runs and
                 nothing starts or ends pods: a gracefully deleted pod stays Terminating.
full_cluster     The same with kube-controller-manager and stand-in nodes: a node that a test creates becomes
                 Ready, its pods become Running, and deleted pods go away. It starts with no nodes.
own_cluster      A private bare API server, for tests that stop it: `own_cluster.control_plane`.
start_cluster    `start_cluster(version=None, controllers=(), api_server_flags=())` makes a private one.
start_scheduler  `start_scheduler(config=None, flags=[], kubeconfig=None, upstream=False, wait=True)` returns
                 a ready `harness.Scheduler`, by default on the test's cluster. Schedulers are stopped before
                 the wipe, and their logs are shown if the test fails.
"""

import contextlib

import pytest

from debug_scheduler.sandbox.control_plane import WORKLOAD_CONTROLLERS, ControlPlane
from debug_scheduler.sandbox.servers import find_servers
from debug_scheduler.sandbox.stand_ins import StandInNodes
from e2e.harness import Cluster, Scheduler

_CLUSTER_FIXTURES = ("own_cluster", "full_cluster", "cluster")
_SCHEDULERS = pytest.StashKey[list[Scheduler]]()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.failed and report.when != "teardown":
        for scheduler in item.stash.get(_SCHEDULERS, []):
            report.sections.append((f"log of scheduler {scheduler.pid}", scheduler.logs()[-20_000:]))
    return report


@contextlib.contextmanager
def _private(version=None, **options):
    with ControlPlane(find_servers(version=version), **options) as control_plane:
        yield Cluster(control_plane.kubeconfig, control_plane)


@pytest.fixture(scope="session")
def _shared_cluster():
    with _private() as shared:
        yield shared


@pytest.fixture(scope="session")
def _shared_full_cluster():
    with _private(controllers=WORKLOAD_CONTROLLERS) as shared, StandInNodes(shared.kubeconfig):
        yield shared


@pytest.fixture
def cluster(_shared_cluster):
    yield _shared_cluster
    _shared_cluster.wipe()


@pytest.fixture
def full_cluster(_shared_full_cluster):
    yield _shared_full_cluster
    _shared_full_cluster.wipe()


@pytest.fixture
def start_cluster():
    with contextlib.ExitStack() as stack:
        yield lambda **options: stack.enter_context(_private(**options))


@pytest.fixture
def own_cluster(start_cluster):
    return start_cluster()


@pytest.fixture
def start_scheduler(request):
    # Asking for the clusters now has them torn down after the schedulers, whatever the argument order.
    clusters = [request.getfixturevalue(name) for name in _CLUSTER_FIXTURES if name in request.fixturenames]
    started = request.node.stash.setdefault(_SCHEDULERS, [])

    def start(config=None, *, kubeconfig=None, wait=True, **options):
        scheduler = Scheduler(kubeconfig or clusters[0].kubeconfig, config, **options)
        started.append(scheduler)
        if wait:
            scheduler.wait_ready()
        return scheduler

    yield start
    while started:
        started.pop().close()
