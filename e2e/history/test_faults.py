"""The recorder through outages, a full disk and missing permissions."""

import asyncio
import gc
import resource as limits
import socket

import pytest

from debug_scheduler.kube import recorder as recording
from debug_scheduler.kube.api import Api
from debug_scheduler.kube.credentials import load_credentials
from e2e.harness import node, pod, resource, wait_for
from e2e.history.support import Recorder, asked, periods
from e2e.proxy import FaultProxy
from tests.builders.manifests import run


def pods_at(file, moment):
    items = asked("snapshot", "-f", file, "--at", moment)["items"]
    return {each["metadata"]["name"] for each in items if each["kind"] == "Pod"}


def test_a_full_disk_is_a_gap_and_loses_nothing_older(cluster, tmp_path):
    file = tmp_path / "history.db"
    cluster.create(pod("early"))
    with Recorder(cluster.kubeconfig, file) as recorder:
        before, process = recorder.settled(), recorder.process.popen.pid
        # Every write then fails, as on a full disk, apart from those to the short log.
        limits.prlimit(process, limits.RLIMIT_FSIZE, (4000, limits.RLIM_INFINITY))
        cluster.create(pod("meanwhile"))
        wait_for(lambda: "cannot be written" in recorder.process.log())
        assert pods_at(file, before) == {"early"}
        limits.prlimit(process, limits.RLIMIT_FSIZE, (limits.RLIM_INFINITY, limits.RLIM_INFINITY))
        wait_for(lambda: len(periods(file)) == 2)
        assert pods_at(file, recorder.settled()) == {"early", "meanwhile"}
    assert pods_at(file, before) == {"early"}


@pytest.mark.parametrize("fault", ["refuse", pytest.param("stall", marks=pytest.mark.slow)])
def test_an_outage_is_a_gap_and_never_a_stale_answer(own_cluster, tmp_path, fault):
    file = tmp_path / "history.db"
    with FaultProxy(own_cluster.control_plane) as proxy, Recorder(proxy.kubeconfig, file) as recorder:
        getattr(proxy, fault)()
        created = own_cluster.create(pod("unseen"))
        wait_for(lambda: "Cannot record" in recorder.process.log())
        proxy.heal()
        wait_for(lambda: len(periods(file)) == 2)
        gap = periods(file)[0].ended, periods(file)[1].began
        assert pods_at(file, recorder.settled()) == {"unseen"}
    [life] = asked("explain", "unseen", "-f", file)["lives"]
    assert life["steps"][0]["time"] == created["metadata"]["creationTimestamp"]
    assert gap[0] < gap[1]


def test_only_one_recorder_and_one_cluster_may_write_a_file(cluster, own_cluster, tmp_path):
    file = tmp_path / "history.db"
    with Recorder(cluster.kubeconfig, file):
        second = run("record", file, "--kubeconfig", cluster.kubeconfig, "--force")
        assert (second.exit_code, "another recorder" in second.output) == (2, True)
    assert [each.name for each in tmp_path.iterdir()] == ["history.db"]
    assert file.stat().st_mode & 0o077 == 0
    with pytest.raises(Exception, match="another cluster"), Recorder(own_cluster.kubeconfig, file):
        pass
    assert len(periods(file)) == 1


def test_a_kind_that_may_be_listed_but_not_watched_is_unseen(own_cluster, tmp_path):
    rules = [
        {"apiGroups": [""], "resources": ["pods", "nodes"], "verbs": ["list", "watch"]},
        {"apiGroups": [""], "resources": ["services"], "verbs": ["list"]},
    ]
    group, account = "rbac.authorization.k8s.io", {"kind": "ServiceAccount", "name": "reader"}
    subjects, role = [account | {"namespace": "default"}], {"kind": "ClusterRole", "name": "reader"}
    own_cluster.create_all(
        [
            node("a"),
            resource("v1", "ServiceAccount", "reader", "default"),
            resource(f"{group}/v1", "ClusterRole", "reader", rules=rules),
            resource(f"{group}/v1", "ClusterRoleBinding", "reader", subjects=subjects, roleRef=role),
        ]
    )
    request = resource("authentication.k8s.io/v1", "TokenRequest", "reader", spec={})
    token = own_cluster.call("POST", own_cluster.path("ServiceAccount/reader", "token"), request)["status"]
    kubeconfig = own_cluster.control_plane.write_kubeconfig(tmp_path / "kubeconfig", token=token["token"])
    with Recorder(kubeconfig, tmp_path / "history.db") as recorder:
        recorder.settled()
        snapshot = asked("snapshot", "-f", recorder.path, "--at", recorder.settled())
    assert "Service: not allowed to watch services" in snapshot["unseen"]
    assert [each["kind"] for each in snapshot["items"]] == ["Namespace", "Node"]  # The first is implied.


def test_the_connections_of_earlier_permission_checks_are_freed(cluster):
    async def look():
        async with Api(load_credentials(str(cluster.kubeconfig), None), read_only=True) as api:
            await recording.Recorder(api, "default", None).look()

    def held_after_a_look():
        asyncio.run(look())
        return sum(type(each) is socket.socket for each in gc.get_objects())

    gc.disable()  # The command makes collections so rare that hours can pass without a full one.
    try:
        held = [held_after_a_look() for _ in range(6)]
    finally:
        gc.enable()
    assert held[-1] < 2 * held[0]
