import json

import pytest

from debug_scheduler.kube.api import JSON, ApiError
from debug_scheduler.kube.bindings import Bindings
from debug_scheduler.model.pod_decode import decode_pod
from e2e.harness import pod
from e2e.kube.support import api_for, on_uvloop

ANNOTATIONS = {"empty": "", "short": '{"é": "\u2028\x00"}', "example.com/long": "ü" * 20_000}


def pending(cluster, name):
    return decode_pod(json.dumps(cluster.create(pod(name, annotations={"own": "kept"}))).encode())


@pytest.mark.parametrize("content_type", ["", JSON])
@on_uvloop
async def test_a_binding_carries_annotations_and_names_one_version(cluster, content_type):
    first, edited = pending(cluster, "first"), pending(cluster, "edited")
    cluster.patch("Pod/edited", {"metadata": {"labels": {"k": "v"}}})
    async with api_for(cluster.kubeconfig) as api:
        bindings = Bindings(api, content_type)
        await bindings.create(first, "elsewhere", {}, dry_run=True)
        await bindings.create(first, "n", ANNOTATIONS)
        with pytest.raises(ApiError) as refused:
            await bindings.create(edited, "n", {})
    bound = cluster.get("Pod/first")
    assert (bound["spec"]["nodeName"], bound["metadata"]["annotations"]) == (
        "n",
        ANNOTATIONS | {"own": "kept"},
    )
    assert refused.value.status == 409


@on_uvloop
async def test_json_is_used_for_good_once_protobuf_is_not_understood(cluster, proxy):
    async with api_for(proxy.kubeconfig) as api:
        bindings = Bindings(api)
        proxy.inject("POST .*/binding", 415)
        await bindings.create(pending(cluster, "a"), "n", ANNOTATIONS)
        proxy.inject("POST .*/binding", 415)
        with pytest.raises(ApiError):
            await bindings.create(pending(cluster, "b"), "n", {})
    assert cluster.get("Pod/a")["spec"]["nodeName"] == "n" and proxy.count("/binding") == 3
