"""Shared by the tests of the live package's plumbing."""

import asyncio
import contextlib
import functools
import json

import uvloop

from debug_scheduler.kube.api import Api
from debug_scheduler.kube.credentials import load_credentials
from e2e.harness import ApiError, resource, wait_for


def on_uvloop(test):
    @functools.wraps(test)
    def run(*args, **kwargs):
        uvloop.run(test(*args, **kwargs))

    return run


def api_for(kubeconfig, **options):
    return Api(load_credentials(str(kubeconfig)), **options)


async def until(check, timeout=60):
    async with asyncio.timeout(timeout):
        while not check():  # noqa: ASYNC110
            await asyncio.sleep(0.01)


@contextlib.asynccontextmanager
async def running(coroutine):
    task = asyncio.create_task(coroutine)
    try:
        yield task
    finally:
        task.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await task


def edited(kubeconfig, path, *, user=None, **cluster):
    """A copy of a kubeconfig with another user, or with more settings for its cluster."""
    content = json.loads(kubeconfig.read_text())
    content["clusters"][0]["cluster"] |= {key.replace("_", "-"): value for key, value in cluster.items()}
    if user is not None:
        content["users"][0]["user"] = user
    path.write_text(json.dumps(content))
    return path


def limited_kubeconfig(cluster, path, *rules, url=None):
    """For a service account that may do only what these RBAC rules allow."""
    rbac = "rbac.authorization.k8s.io"
    account = cluster.create(resource("v1", "ServiceAccount", "limited", "default"))
    cluster.create(resource(f"{rbac}/v1", "ClusterRole", "limited", rules=list(rules)))
    role = {"apiGroup": rbac, "kind": "ClusterRole", "name": "limited"}
    subject = {"kind": "ServiceAccount", "namespace": "default", "name": "limited"}
    cluster.create(resource(f"{rbac}/v1", "ClusterRoleBinding", "limited", roleRef=role, subjects=[subject]))
    first = {
        "group": rules[0]["apiGroups"][0],
        "resource": rules[0]["resources"][0],
        "verb": rules[0]["verbs"][0],
    }
    review = {"spec": {"user": "system:serviceaccount:default:limited", "resourceAttributes": first}}
    reviews = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
    wait_for(lambda: cluster.call("POST", reviews, review)["status"]["allowed"], "the role to take effect")
    token = cluster.call("POST", cluster.path(account, "token"), {"spec": {}})["status"]["token"]
    return cluster.control_plane.write_kubeconfig(path, token=token, url=url)


def custom_kind(cluster, api_version, kind, *, is_namespaced=True):
    """Defines a kind that takes any fields, and waits until it is served."""
    group, version = api_version.split("/")
    plural = f"{kind.lower()}s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    served = {
        "name": version,
        "served": True,
        "storage": True,
        "schema": schema,
        "subresources": {"status": {}},
    }
    spec = {"group": group, "names": {"kind": kind, "plural": plural}, "versions": [served]}
    spec["scope"] = "Namespaced" if is_namespaced else "Cluster"
    cluster.create(
        resource("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural}.{group}", spec=spec)
    )

    def is_served():
        vars(cluster).pop("served", None)
        with contextlib.suppress(ApiError):
            return kind in cluster.served

    wait_for(is_served, f"the kind {kind}")
