"""Reads one object by its name, for a user who may have only `get` or only `list`."""

import re
from typing import Any
from urllib.parse import quote

from debug_scheduler.kube.api import JSON, Api, ApiError, decode_answer
from debug_scheduler.model.kinds import Kind

ONLY_METADATA = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"


def path_to(kind: Kind, namespace: str, name: str = "") -> str:
    """A name from a file may hold any character, and must not lead to another path."""
    return kind.path(*("-" if each in (".", "..") else quote(each, safe="") for each in (namespace, name)))


async def find(api: Api, kind: Kind, namespace: str, name: str, accept: str = JSON) -> dict[str, Any] | None:
    try:
        return decode_answer(
            await api.call("GET", path_to(kind, namespace, name), accept=accept), dict[str, Any]
        )
    except ApiError as error:
        if error.status in (400, 404):
            return None
        if error.status != 403:
            raise
    params = {"fieldSelector": "metadata.name=" + re.sub(r"([\\,=])", r"\\\1", name)}
    accept = accept.replace("ObjectMetadata", "ObjectMetadataList")
    page = await api.call("GET", path_to(kind, namespace), params=params, accept=accept)
    return next(iter(decode_answer(page, dict[str, Any]).get("items") or ()), None)
