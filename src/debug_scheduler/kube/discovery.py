"""Finds the kinds that a cluster serves only with a CRD or a feature gate."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import replace

from debug_scheduler.kube.api import Api, ApiError, decode_answer
from debug_scheduler.model.kinds import Kind
from debug_scheduler.model.records import Part


class _Version(Part, frozen=True):
    group_version: str = ""


class _Group(Part, frozen=True):
    name: str = ""
    versions: tuple[_Version, ...] = ()


class _Groups(Part, frozen=True):
    groups: tuple[_Group, ...] = ()


async def served_versions(api: Api) -> dict[str, list[str]]:
    """Returns each API group's versions, the preferred first. It is empty if the server does not say."""
    with contextlib.suppress(ApiError):
        found = decode_answer(await api.call("GET", "/apis"), _Groups)
        return {each.name: [version.group_version for version in each.versions] for each in found.groups}
    return {}


async def as_served(api: Api, kind: Kind, versions: Mapping[str, Sequence[str]]) -> Kind | None:
    """Returns the kind in the version that we know best, or else in another that the cluster has."""
    for version in sorted(versions.get(kind.group, ()), key=lambda each: each != kind.api_version):
        with contextlib.suppress(ApiError):
            if await api.serves(replace(kind, api_version=version)):
                return replace(kind, api_version=version)
    return None


async def locate(api: Api, kind: Kind) -> bool:
    """Returns whether the cluster serves the kind. From then on, lists and watches use the version found."""
    for version in (kind.api_version, *kind.older_versions):
        if await api.serves(served := replace(kind, api_version=version)):
            api.located[kind] = served
            return True
    return False
