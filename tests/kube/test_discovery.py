"""DeviceTaintRules, which a cluster may serve only in an older version of their API."""

import asyncio
import json

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from debug_scheduler.kube.api import Api
from debug_scheduler.kube.credentials import load_credentials
from debug_scheduler.kube.export import ManifestSink, readable
from debug_scheduler.kube.reflector import Reflector, watch_during
from debug_scheduler.live.needs import check_access
from debug_scheduler.model.kinds import DEVICE_TAINT_RULE
from tests.builders.manifests import run, write
from tests.builders.objects import node
from tests.builders.settings import features_of
from tests.plugins.devices.objects import taint_rule


async def by_scheduler(api):
    return await check_access(api, [], features_of("1.36", DRADeviceTaintRules=True))


async def by_readers(api):
    return (await readable(api, "default"))[0]


@pytest.mark.parametrize("find_kinds", [by_scheduler, by_readers])
@pytest.mark.parametrize("version", ["v1", "v1beta2", "v1alpha3"])
def test_rules_are_listed_and_watched_in_the_served_version(tmp_path, version, find_kinds):
    root, seen = f"/apis/resource.k8s.io/{version}", {}

    def rule(name):
        metadata = {"name": name, "uid": name, "resourceVersion": "2"}
        return taint_rule() | {"apiVersion": f"resource.k8s.io/{version}", "metadata": metadata}

    async def answer(request):
        if request.method == "POST":
            return web.json_response({"status": {"allowed": True}})
        if request.path == root:
            return web.json_response({"resources": [{"name": "devicetaintrules"}]})
        if request.path != f"{root}/devicetaintrules":
            return web.json_response({}, status=404 if "resource.k8s.io" in request.path else 200)
        if "watch" in request.query:
            return web.Response(text=json.dumps({"type": "ADDED", "object": rule("watched")}) + "\n")
        return web.json_response({"metadata": {"resourceVersion": "1"}, "items": [rule("listed")]})

    async def until_watched():
        async with asyncio.timeout(5):
            while "watched" not in seen:  # noqa: ASYNC110
                await asyncio.sleep(0.01)

    def credentials(port):
        config = {
            "current-context": "c",
            "contexts": [{"name": "c", "context": {"cluster": "c"}}],
            "clusters": [{"name": "c", "cluster": {"server": f"http://127.0.0.1:{port}"}}],
        }
        (tmp_path / "config").write_text(json.dumps(config))
        return load_credentials(str(tmp_path / "config"))

    async def follow():
        app = web.Application()
        app.router.add_route("*", "/{path:.*}", answer)
        async with TestServer(app) as server, Api(credentials(server.port)) as api:
            assert DEVICE_TAINT_RULE in await find_kinds(api)
            sink = ManifestSink(
                DEVICE_TAINT_RULE, lambda key, found: seen.update({key[2]: found["apiVersion"]})
            )
            await watch_during([Reflector(api, DEVICE_TAINT_RULE, sink)], until_watched)

    asyncio.run(asyncio.wait_for(follow(), 10))
    assert seen == dict.fromkeys(["listed", "watched"], "resource.k8s.io/v1")


@pytest.mark.parametrize(
    ("written", "version", "code"),
    [("v1alpha3", "1.36", 0), ("v1beta2", "1.36", 0), ("v1", "1.36", 1), ("v1", "1.37", 0)],
)
def test_rules_in_files(tmp_path, written, version, code):
    file = write(tmp_path / "in.yaml", node("a"), taint_rule() | {"apiVersion": f"resource.k8s.io/{written}"})
    assert run("simulate", "-f", file, "--kubernetes-version", version).exit_code == code
