import asyncio
import contextlib
import gc
import json
import signal
import threading

import pytest
from kopf._core.reactor.inventory import ResourceMemory

from debug_scheduler.kube.credentials import load_credentials
from debug_scheduler.live.watching import intake
from debug_scheduler.model.manifest_parts import as_watched
from e2e.harness import pod
from e2e.kube.support import edited, limited_kubeconfig, on_uvloop, running, until
from e2e.kube.test_reflector import mirrored


@contextlib.asynccontextmanager
async def taken_in(kubeconfig, **options):
    """The pods that are waiting, by UID."""
    waiting = {}

    def on_pod(raw):
        assert threading.current_thread() is threading.main_thread()
        found = json.loads(raw)
        if found["metadata"]["name"] == "poison":
            raise ValueError("cannot take this one")
        waiting[found["metadata"]["uid"]] = found

    credentials = load_credentials(str(kubeconfig))
    task = asyncio.create_task(
        intake.run_intake(credentials, on_pod, lambda uid: waiting.pop(uid, None), **options)
    )
    try:
        yield waiting
    finally:
        task.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await task


async def until_exactly(waiting, *names):
    await until(lambda: sorted(each["metadata"]["name"] for each in waiting.values()) == sorted(names))


@on_uvloop
async def test_it_follows_unscheduled_pods_and_only_reads(cluster, proxy, tmp_path):
    rule = {"apiGroups": [""], "resources": ["pods"], "verbs": ["list", "watch"]}
    kubeconfig = limited_kubeconfig(cluster, tmp_path / "k", rule, url=proxy.url)
    foreign = pod("foreign", annotations={"kopf.zalando.org/last-handled-configuration": "{broken"})
    foreign["metadata"]["finalizers"] = ["kopf.zalando.org/KopfFinalizerMarker"]
    cluster.create_all([foreign, pod("poison"), pod("placed", nodeName="n")])
    async with taken_in(kubeconfig) as waiting:
        await until_exactly(waiting, "foreign")
        cluster.create_all(pod(name) for name in ("bound", "deleted", "failed"))
        await until_exactly(waiting, "foreign", "bound", "deleted", "failed")
        assert not any("managedFields" in each["metadata"] for each in waiting.values())
        binding = {"metadata": {"name": "bound"}, "target": {"name": "n"}}
        cluster.call("POST", cluster.path("Pod/bound", "binding"), binding)
        cluster.delete("Pod/deleted")
        cluster.patch("Pod/failed", {"status": {"phase": "Failed"}}, "status")
        await until_exactly(waiting, "foreign")
        cluster.patch("Pod/foreign", {"metadata": {"labels": {"k": "v"}}})
        await until(lambda: all("labels" in each["metadata"] for each in waiting.values()))
        # kopf is not told of departures, so it must not be left remembering pods.
        await until(lambda: not any(type(each) is ResourceMemory for each in gc.get_objects()))
    assert proxy.count("^GET ") == len(proxy.requests) and proxy.count("watch=true") == 1


@on_uvloop
async def test_a_restart_finds_the_gap_and_disturbs_nothing_else(cluster, proxy, monkeypatch):
    monkeypatch.setattr(intake, "PAGE_SIZE", 1)
    cluster.create_all([pod("gone"), pod("same")])
    handlers = [signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM)]
    async with contextlib.AsyncExitStack() as outlasting:
        async with taken_in(proxy.kubeconfig) as waiting:
            await until(lambda: proxy.count("watch=true"))
            neighbour = await outlasting.enter_async_context(running(asyncio.Event().wait()))
            await until_exactly(waiting, "gone", "same")
            proxy.stall()
            cluster.delete("Pod/gone")
            cluster.create(pod("new"))
            proxy.expire_watch()
            proxy.inject("continue=", 410)  # This ends the operator.
            proxy.cut()
            await until_exactly(waiting, "new", "same")
            assert proxy.count("^GET /api$") == 2
            assert handlers == [signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM)]
        assert not neighbour.done()
    await until(lambda: "kopf" not in {thread.name for thread in threading.enumerate()})


@on_uvloop
async def test_it_can_go_on_from_the_callers_list(cluster, proxy):
    listed = cluster.create_all(pod(name) for name in ("quiet", "edited", "missed"))
    since = cluster.call("GET", "/api/v1/pods")["metadata"]["resourceVersion"]
    cluster.patch("Pod/edited", {"metadata": {"labels": {"k": "v"}}})
    cluster.create(pod("new"))
    uids = [each["metadata"]["uid"] for each in listed]
    async with taken_in(proxy.kubeconfig, since=since, waiting=uids) as waiting:
        await until_exactly(waiting, "edited", "new")
        waiting[uids[2]] = listed[2]  # As the caller knows it from its list.
        proxy.stall()
        cluster.delete("Pod/missed")
        proxy.expire_watch()
        proxy.cut()
        await until_exactly(waiting, "quiet", "edited", "new")
        (item,) = cluster.call("GET", "/api/v1/pods?fieldSelector=metadata.name=quiet")["items"]
        assert json.loads(as_watched(json.dumps(item).encode())) == waiting[uids[0]]


@on_uvloop
async def test_it_outlasts_a_stale_token_a_dead_watch_and_errors(cluster, proxy, tmp_path):
    (tmp_path / "token").write_text("stale")
    kubeconfig = edited(proxy.kubeconfig, tmp_path / "k", user={"tokenFile": "token"})
    proxy.inject("/pods", 503)
    proxy.inject("/pods", 429)
    async with taken_in(kubeconfig, inactivity_timeout=1.5) as waiting:
        await until(lambda: proxy.requests)
        (tmp_path / "token").write_text(cluster.control_plane.token)
        await until(lambda: proxy.count("watch=true"))
        proxy.stall()
        cluster.create(pod("a"))
        await until_exactly(waiting, "a")


@on_uvloop
async def test_it_uses_the_forward_proxy_and_stops_during_an_outage(cluster, proxy, tmp_path):
    cluster.create(pod("a"))
    kubeconfig = edited(
        cluster.kubeconfig, tmp_path / "k", proxy_url=proxy.tunnel_url, tls_server_name="localhost"
    )
    async with taken_in(kubeconfig) as waiting:
        await until_exactly(waiting, "a")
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
    async with taken_in(plane.kubeconfig) as waiting, mirrored(plane.kubeconfig) as mirror:
        await asyncio.to_thread(plane.start_api_server)
        await until_exactly(waiting, "before")
        await mirror.synced.wait()
        await asyncio.to_thread(plane.restart_api_server)
        own_cluster.delete("Pod/before")
        own_cluster.create(pod("after"))
        await until_exactly(waiting, "after")
        await until(lambda: list(mirror.objects) == ["after"])
