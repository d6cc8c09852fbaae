import asyncio
import contextlib
import json
import math

import pytest
from structlog.testing import capture_logs

from debug_scheduler.kube import api as api_module
from debug_scheduler.kube import reflector as reflector_module
from debug_scheduler.kube.reflector import Reflector, Sink
from debug_scheduler.model.kinds import POD, Kind
from e2e.harness import pod, resource
from e2e.kube.support import api_for, on_uvloop, running, until


class Mirror(Sink):
    def __init__(self):
        self.objects, self.calls, self.lists = {}, [], 0

    def changed(self, raw):
        obj = json.loads(raw)
        name = obj["metadata"]["name"]
        if name == "poison":
            raise ValueError("cannot take this one")
        self.objects[name] = obj
        self.calls.append(("changed", name))

    def deleted(self, namespace, name, uid):
        metadata = self.objects.pop(name)["metadata"]
        assert (metadata["namespace"], metadata["uid"]) == (namespace, uid)
        self.calls.append(("deleted", name))

    def listed(self, version):
        assert int(version) > 0
        self.lists += 1


@contextlib.asynccontextmanager
async def mirrored(kubeconfig, kind=POD, **options):
    async with api_for(kubeconfig) as api:
        mirror = Mirror()
        reflector = Reflector(api, kind, mirror, namespace="default", **options)
        mirror.synced, mirror.catch_up = reflector.synced, reflector.catch_up
        async with running(reflector.run()):
            yield mirror


@on_uvloop
async def test_changes_arrive_and_a_failing_sink_stops_nothing(cluster):
    cluster.create_all([pod("poison"), pod("a"), pod("placed", nodeName="n")])
    with capture_logs() as logs:
        async with mirrored(cluster.kubeconfig, field_selector="spec.nodeName=") as mirror:
            await mirror.synced.wait()
            assert list(mirror.objects) == ["a"]
            cluster.patch("Pod/poison", {"metadata": {"labels": {"k": "v"}}})
            cluster.create(pod("b"))
            cluster.delete("Pod/a")
            await until(lambda: ("deleted", "a") in mirror.calls)
    assert list(mirror.objects) == ["b"]
    assert [entry["object"] for entry in logs] == ["default/poison"] * 2


@on_uvloop
async def test_a_line_of_several_megabytes(cluster):
    async with mirrored(cluster.kubeconfig, Kind("ConfigMap", "v1", "configmaps", True)) as mirror:
        await mirror.synced.wait()
        data = {"text": "<" * 450_000}  # The server writes each of these as six bytes.
        cluster.create(resource("v1", "ConfigMap", "large", "default", data=data))
        await until(lambda: "large" in mirror.objects)
        assert mirror.objects["large"]["data"] == data and mirror.lists == 1


@on_uvloop
async def test_a_relist_reports_exactly_what_happened_in_the_gap(cluster, proxy, monkeypatch):
    monkeypatch.setattr(api_module, "PAGE_SIZE", 2)
    cluster.create_all(pod(name) for name in ("edited", "gone", "reborn", "same"))
    async with mirrored(proxy.kubeconfig) as mirror:
        await until(lambda: proxy.count("watch=true"))
        mirror.calls.clear()
        proxy.stall()
        cluster.patch("Pod/edited", {"metadata": {"labels": {"k": "v"}}})
        cluster.delete("Pod/gone")
        cluster.delete("Pod/reborn")
        cluster.create_all([pod("reborn"), pod("new")])
        proxy.expire_watch()
        expired_token = proxy.inject("continue=", 410)
        proxy.cut()
        await until(lambda: mirror.lists == 2)
    assert expired_token.hits == 1
    assert mirror.calls == [
        ("changed", "edited"), ("changed", "new"), ("deleted", "reborn"), ("changed", "reborn"),
        ("deleted", "gone"),
    ]  # fmt: skip


@on_uvloop
async def test_a_dead_watch_is_resumed_without_a_list(cluster, proxy):
    async with mirrored(proxy.kubeconfig, inactivity_timeout=2) as mirror:
        await until(lambda: proxy.count("watch=true") == 2)  # The server has ended a quiet one.
        proxy.stall()
        cluster.create(pod("a"))
        await until(lambda: "a" in mirror.objects)
        assert mirror.lists == 1


@on_uvloop
async def test_an_outage_at_start_is_waited_out_and_logged_once(cluster, proxy):
    proxy.answer("GET", "<html>Please log in</html>")
    fault = proxy.inject("GET", 503, times=math.inf)
    with capture_logs() as logs:
        async with mirrored(proxy.kubeconfig) as mirror:
            await until(lambda: fault.hits == 2)
            assert not mirror.synced.is_set()
            proxy.heal()
            await mirror.synced.wait()
            cluster.create(pod("a"))
            await until(lambda: len(logs) == 2)
    assert [entry["event"] for entry in logs] == ["Cannot watch pods", "Able to watch pods again"]


@pytest.mark.parametrize("quick_to_list", [0, 1000])
@on_uvloop
async def test_catching_up_does_not_believe_a_lagging_server(cluster, proxy, monkeypatch, quick_to_list):
    monkeypatch.setattr(reflector_module, "_QUICK_TO_LIST", quick_to_list)
    old = cluster.create(pod("old"))
    async with mirrored(proxy.kubeconfig) as mirror:
        await until(lambda: proxy.count("watch=true"))
        proxy.lag(old["metadata"]["resourceVersion"])
        cluster.create(pod("bound-by-the-old-leader", nodeName="n"))
        await asyncio.wait_for(mirror.catch_up(), 60)
        assert "bound-by-the-old-leader" in mirror.objects


@on_uvloop
async def test_a_large_kind_catches_up_without_a_list_if_the_watch_gets_there(cluster, proxy, monkeypatch):
    monkeypatch.setattr(reflector_module, "_QUICK_TO_LIST", 0)
    cluster.create(pod("old"))
    async with mirrored(proxy.kubeconfig) as mirror:
        await until(lambda: proxy.count("watch=true"))
        proxy.stall()
        latest = cluster.create(pod("new"))["metadata"]["resourceVersion"]
        proxy.answer("limit=1$", json.dumps({"metadata": {"resourceVersion": latest}}))
        await asyncio.wait_for(mirror.catch_up(), 60)
        assert "new" in mirror.objects and mirror.lists == 1
