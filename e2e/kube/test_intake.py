import asyncio
import contextlib
import signal
import threading

import pytest

from debug_scheduler.kube.credentials import load_credentials
from debug_scheduler.live.watching.intake import run_intake
from e2e.harness import pod
from e2e.kube.support import edited, limited_kubeconfig, on_uvloop, running, until
from e2e.kube.test_reflector import mirrored


class Reports:
    def __init__(self):
        self.starts, self.waiting = [], {}

    def watching_from(self, version):
        self.starts.append(int(version))
        self.waiting.clear()

    def pod_waits(self, uid, version):
        assert threading.current_thread() is threading.main_thread()
        self.waiting[uid] = version

    def pod_left(self, uid):
        self.waiting.pop(uid, None)

    async def until_exactly(self, *pods):
        versions = {each["metadata"]["uid"]: each["metadata"]["resourceVersion"] for each in pods}
        await until(lambda: self.waiting == versions)


@contextlib.asynccontextmanager
async def taken_in(kubeconfig, **options):
    reports = Reports()
    async with running(run_intake(load_credentials(str(kubeconfig)), reports, **options)):
        yield reports


def version_of(live):
    return int(live["metadata"]["resourceVersion"])


@on_uvloop
async def test_it_follows_unscheduled_pods_and_only_reads(cluster, proxy, tmp_path):
    rule = {"apiGroups": [""], "resources": ["pods"], "verbs": ["list", "watch"]}
    kubeconfig = limited_kubeconfig(cluster, tmp_path / "k", rule, url=proxy.url)
    backlog = cluster.create(pod("backlog"))
    foreign = pod("foreign", annotations={"kopf.zalando.org/last-handled-configuration": "{broken"})
    foreign["metadata"]["finalizers"] = ["kopf.zalando.org/KopfFinalizerMarker"]
    async with taken_in(kubeconfig) as reports:
        await until(lambda: reports.starts)
        assert reports.starts[0] >= version_of(backlog)
        cluster.create(pod("placed", nodeName="n"))
        made = cluster.create_all([foreign, pod("bound"), pod("deleted"), pod("failed")])
        await reports.until_exactly(*made)
        binding = {"metadata": {"name": "bound"}, "target": {"name": "n"}}
        cluster.call("POST", cluster.path("Pod/bound", "binding"), binding)
        cluster.delete("Pod/deleted")
        cluster.patch("Pod/failed", {"status": {"phase": "Failed"}}, "status")
        await reports.until_exactly(cluster.patch("Pod/foreign", {"metadata": {"labels": {"k": "v"}}}))
    assert proxy.count("^GET ") == len(proxy.requests) and proxy.count("watch=true") == 1


@on_uvloop
async def test_a_restart_covers_the_gap_and_disturbs_nothing_else(cluster, proxy):
    handlers = [signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM)]
    async with contextlib.AsyncExitStack() as outlasting:
        async with taken_in(proxy.kubeconfig) as reports:
            await until(lambda: proxy.count("watch=true"))
            neighbour = await outlasting.enter_async_context(running(asyncio.Event().wait()))
            proxy.stall()
            missed = cluster.create(pod("missed"))
            proxy.answer(
                "watch=true", '{"type": "ERROR", "object": {"code": 500}}\n'
            )  # This ends the operator.
            proxy.cut()
            await until(lambda: reports.starts[-1] >= version_of(missed))
            await reports.until_exactly(cluster.create(pod("new")))
            assert proxy.count("^GET /api$") == 2
            assert handlers == [signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM)]
        assert not neighbour.done()
    await until(lambda: "kopf" not in {thread.name for thread in threading.enumerate()})


@on_uvloop
async def test_it_outlasts_a_stale_token_a_dead_watch_and_errors(cluster, proxy, tmp_path):
    (tmp_path / "token").write_text("stale")
    kubeconfig = edited(proxy.kubeconfig, tmp_path / "k", user={"tokenFile": "token"})
    proxy.inject("/pods", 503)
    proxy.inject("/pods", 429)
    async with taken_in(kubeconfig, inactivity_timeout=1.5) as reports:
        await until(lambda: proxy.requests)
        (tmp_path / "token").write_text(cluster.control_plane.token)
        await until(lambda: proxy.count("watch=true"))
        proxy.stall()
        await reports.until_exactly(cluster.create(pod("a")))


@on_uvloop
async def test_it_uses_the_forward_proxy_and_stops_during_an_outage(cluster, proxy, tmp_path):
    kubeconfig = edited(
        cluster.kubeconfig, tmp_path / "k", proxy_url=proxy.tunnel_url, tls_server_name="localhost"
    )
    async with taken_in(kubeconfig) as reports:
        await until(lambda: reports.starts)
        await reports.until_exactly(cluster.create(pod("a")))
        assert proxy.tunnels
    proxy.stall(new=True)
    async with taken_in(proxy.kubeconfig):
        await until(lambda: proxy.requests)
    await until(lambda: "kopf" not in {thread.name for thread in threading.enumerate()})


@pytest.mark.slow
@on_uvloop
async def test_intake_and_reflector_outlast_the_api_server(own_cluster):
    plane = own_cluster.control_plane
    own_cluster.create(pod("before"))
    plane.stop_api_server()
    async with taken_in(plane.kubeconfig) as reports, mirrored(plane.kubeconfig) as mirror:
        await asyncio.to_thread(plane.start_api_server)
        await until(lambda: reports.starts)
        await mirror.synced.wait()
        await asyncio.to_thread(plane.restart_api_server)
        own_cluster.delete("Pod/before")
        after = own_cluster.create(pod("after"))
        await until(
            lambda: after["metadata"]["uid"] in reports.waiting or reports.starts[-1] >= version_of(after)
        )
        await until(lambda: list(mirror.objects) == ["after"])
