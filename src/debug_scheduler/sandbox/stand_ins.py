"""Plays the kubelet of every node: nodes become Ready, their pods Running, and deleted pods go away."""

import asyncio
import threading
from collections.abc import Container
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import structlog

from debug_scheduler.kube.api import JSON, MERGE_PATCH, STRATEGIC_PATCH, Api, ApiError
from debug_scheduler.kube.credentials import load_credentials
from debug_scheduler.kube.export import ManifestSink, ObjectKey
from debug_scheduler.kube.reflector import Reflector
from debug_scheduler.kube.tasks import first_to_end
from debug_scheduler.logs import Outage
from debug_scheduler.model.durations import timestamp
from debug_scheduler.model.kinds import NODE, POD
from debug_scheduler.model.node import HOSTNAME
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.states import finished

log = structlog.get_logger(__name__)

DEFAULT_ROOM = {"cpu": "4", "memory": "16Gi", "pods": "110"}
_NO_KUBELET_TAINTS = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")
_WORKERS = 8


@dataclass(frozen=True, slots=True)
class Write:
    """One step towards what a kubelet would report. The watch event that it causes prompts the next."""

    method: str
    subresource: str
    body: Manifest
    content_type: str = STRATEGIC_PATCH


def next_node_write(node: Manifest, now: str) -> Write | None:
    status, taints = node.get("status", {}), node.get("spec", {}).get("taints", [])
    allocatable = status.get("allocatable", {})
    missing = {name: amount for name, amount in DEFAULT_ROOM.items() if name not in allocatable}
    if missing or _condition(node, "Ready") != "True":
        capacity = allocatable | missing | status.get("capacity", {})
        ready = _holds("Ready", now) | {"reason": "StandIn", "message": "A stand-in with no kubelet"}
        room = {"capacity": capacity, "allocatable": {name: capacity[name] for name in missing} | allocatable}
        return _patch(node, "status", {"status": room | {"conditions": [ready]}})
    kept = [taint for taint in taints if taint["key"] not in _NO_KUBELET_TAINTS]
    if kept != taints:
        return _patch(node, "", {"spec": {"taints": kept}}, MERGE_PATCH)
    name = node["metadata"]["name"]
    if HOSTNAME not in node["metadata"].get("labels", {}):
        return _patch(node, "", {"metadata": {"labels": {HOSTNAME: name[:63].rstrip("-.")}}})
    return None


def next_pod_write(pod: Manifest, now: str) -> Write | None:
    metadata, spec, status = pod["metadata"], pod["spec"], pod.get("status", {})
    if "deletionTimestamp" not in metadata:
        if status.get("phase") != "Pending":
            return None
        running = {"state": {"running": {"startedAt": now}}, "ready": True, "started": True}
        completed = {"state": {"terminated": {"exitCode": 0, "reason": "Completed"}}, "ready": True}
        stages = ("PodScheduled", "Initialized", "ContainersReady", "Ready")
        started = {
            "phase": "Running",
            "startTime": status.get("startTime", now),
            "conditions": [_holds(stage, now) for stage in stages if _condition(pod, stage) != "True"],
            "containerStatuses": [_container(each) | running for each in spec["containers"]],
            "initContainerStatuses": [
                _container(each) | (running if each.get("restartPolicy") == "Always" else completed)
                for each in spec.get("initContainers", [])
            ],
        }
        return _patch(pod, "status", {"status": started})
    if not finished(pod):  # A Job lets go of a pod only once it has finished.
        unready = [_holds(stage, now) | {"status": "False"} for stage in ("ContainersReady", "Ready")]
        return _patch(pod, "status", {"status": {"phase": "Failed", "conditions": unready}})
    if metadata.get("deletionGracePeriodSeconds"):
        options = {"gracePeriodSeconds": 0, "preconditions": {"uid": metadata["uid"]}}
        return Write("DELETE", "", options, JSON)
    return None


def _patch(obj: Manifest, subresource: str, body: Manifest, content_type: str = STRATEGIC_PATCH) -> Write:
    # With the version, a write can never undo a newer change, or reach a namesake.
    metadata = body.get("metadata", {}) | {"resourceVersion": obj["metadata"]["resourceVersion"]}
    return Write("PATCH", subresource, body | {"metadata": metadata}, content_type)


def _condition(obj: Manifest, name: str) -> str | None:
    conditions = obj.get("status", {}).get("conditions", [])
    return next((each["status"] for each in conditions if each["type"] == name), None)


def _holds(name: str, now: str) -> Manifest:
    return {"type": name, "status": "True", "lastTransitionTime": now}


def _container(spec: Manifest) -> Manifest:
    return {"name": spec["name"], "image": spec.get("image", ""), "imageID": "", "restartCount": 0}


class _Kubelets:
    """Holds only the writes still to be made, never the objects."""

    def __init__(self, api: Api, ignored: Container[str]) -> None:
        self._api, self._ignored = api, ignored
        self._nodes: set[str] = set()
        self._writes: dict[ObjectKey, Write] = {}
        self._awaiting_node: dict[ObjectKey, tuple[str, Write]] = {}
        self._queue: asyncio.Queue[ObjectKey] = asyncio.Queue()
        self._outage = Outage(log, "update a stand-in node or its pod")

    async def run(self) -> None:
        nodes, pods = ManifestSink(NODE, self._node_changed), ManifestSink(POD, self._pod_changed)
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(Reflector(self._api, NODE, nodes).run())
            tasks.create_task(Reflector(self._api, POD, pods, field_selector="spec.nodeName!=").run())
            for _ in range(_WORKERS):
                tasks.create_task(self._work())

    def _node_changed(self, node_key: ObjectKey, node: Manifest | None) -> None:
        _, _, name = node_key
        if node is None:
            self._nodes.discard(name)
            return
        if name in self._ignored:
            return
        self._plan(node_key, next_node_write(node, timestamp()))
        if name not in self._nodes:
            self._nodes.add(name)
            for key, (wanted, write) in list(self._awaiting_node.items()):
                if wanted == name:
                    self._plan(key, write)

    def _pod_changed(self, key: ObjectKey, pod: Manifest | None) -> None:
        if pod is None:
            self._forget(key)
            return
        node = pod["spec"]["nodeName"]
        write = None if node in self._ignored else next_pod_write(pod, timestamp())
        if write and node not in self._nodes and "deletionTimestamp" not in pod["metadata"]:
            self._forget(key)
            self._awaiting_node[key] = (node, write)
        else:
            self._plan(key, write)

    def _plan(self, key: ObjectKey, write: Write | None) -> None:
        queued = key in self._writes
        self._forget(key)
        if write:
            self._writes[key] = write
            if not queued:
                self._queue.put_nowait(key)

    def _forget(self, key: ObjectKey) -> None:
        self._writes.pop(key, None)
        self._awaiting_node.pop(key, None)

    async def _work(self) -> None:
        while True:
            kind, namespace, name = key = await self._queue.get()
            if write := self._writes.pop(key, None):
                await self._send(kind.path(namespace, name, write.subresource), write)

    async def _send(self, path: str, write: Write) -> None:
        while True:
            try:
                await self._api.call(write.method, path, write.body, content_type=write.content_type)
            except ApiError as error:
                if error.status not in (404, 409):  # Those mean that a newer event is on its way.
                    self._outage.failed(error)
                if error.transient:
                    await asyncio.sleep(1)
                    continue
            return


class StandInNodes:
    """A context manager that serves every node but the `ignored` ones, whose pods are left alone too.

    It has a thread and an event loop of its own, so it works beside synchronous code, and beside kopf, which
    cancels every task of its loop on exit.
    """

    def __init__(self, kubeconfig: Path, ignored: Container[str] = ()) -> None:
        self._credentials, self._ignored = load_credentials(str(kubeconfig)), ignored
        self._stop: Future[None] = Future()
        self._thread = threading.Thread(
            target=lambda: asyncio.run(self._run()), name="stand-ins", daemon=True
        )

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set_result(None)
        self._thread.join()

    def check(self) -> None:
        if not self._thread.is_alive():
            raise RuntimeError("the stand-in nodes have stopped")

    async def _run(self) -> None:
        async with Api(self._credentials) as api:
            stopped = asyncio.wait([asyncio.wrap_future(self._stop)])
            await first_to_end(_Kubelets(api, self._ignored).run(), stopped)
