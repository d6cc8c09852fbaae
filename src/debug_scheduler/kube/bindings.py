"""Creates Bindings. They go as protobuf: the API server reads a JSON body four times, annotations and all."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from http import HTTPStatus

from debug_scheduler.kube.api import JSON, PROTOBUF, Api, ApiError
from debug_scheduler.model.kinds import POD
from debug_scheduler.model.pod import Pod
from debug_scheduler.model.protobuf import envelope, field, text

_NODE_KIND = text(1, "Node")
_SHORT = 400  # Annotations up to this long are mostly the same from pod to pod.


class Bindings:
    def __init__(self, api: Api, content_type: str = "") -> None:
        """`content_type` is the configuration's `clientConnection.contentType`."""
        self._api, self._as_json = api, content_type == JSON

    async def create(
        self,
        pod: Pod,
        node: str,
        annotations: Mapping[str, str | None],
        *,
        dry_run: bool = False,
        before_try: Callable[[], None] | None = None,
    ) -> None:
        """Binds only this version of the pod."""
        path, params = POD.path(pod.namespace, pod.name, "binding"), {"dryRun": "All"} if dry_run else None
        if not self._as_json:
            try:
                body = _as_protobuf(pod, node, annotations)
                await self._api.call(
                    "POST", path, body, params=params, content_type=PROTOBUF, before_try=before_try
                )
                return
            except ApiError as error:
                if error.status != HTTPStatus.UNSUPPORTED_MEDIA_TYPE:
                    raise
                self._as_json = True  # A proxy that reads bodies may know no other form.
        identity = {"name": pod.name, "uid": pod.uid, "resourceVersion": pod.version}
        binding = {
            "metadata": identity | {"annotations": annotations},
            "target": {"kind": "Node", "name": node},
        }
        await self._api.call("POST", path, binding, params=params, before_try=before_try)


def _as_protobuf(pod: Pod, node: str, annotations: Mapping[str, str | None]) -> bytes:
    """The numbers are those of the fields of ObjectMeta, ObjectReference and Binding."""
    entries = [
        (_entry if value and len(value) > _SHORT else _short_entry)(key, value)
        for key, value in annotations.items()
    ]
    metadata = field(1, text(1, pod.name), text(5, pod.uid), text(6, pod.version), *entries)
    return envelope("v1", "Binding", metadata + field(2, _NODE_KIND, text(3, node)))


def _entry(key: str, value: str | None) -> bytes:
    return field(12, text(1, key), text(2, value or ""))


_short_entry = lru_cache(maxsize=128)(_entry)
