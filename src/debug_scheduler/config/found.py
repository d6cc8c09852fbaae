"""A configuration that came with the objects may name plugins of a scheduler written in Go."""

import copy
from collections.abc import Iterator, Mapping
from typing import Any

from debug_scheduler.config.catalog import Catalog

_SIMULATORS_SUFFIXES = ("Wrapped", "ForSimulator")  # It registers each plugin under a second name.


def without_unknown_plugins(
    document: Mapping[str, Any], catalog: Catalog
) -> tuple[dict[str, Any], dict[str, tuple[str, ...]]]:
    """Also returns the plugins that were left out, by profile. What is malformed stays, to be refused."""
    result, left_out = copy.deepcopy(dict(document)), {}
    for profile in _mappings(result.get("profiles")):
        plugins = profile.get("plugins")
        points = _mappings(list(plugins.values())) if isinstance(plugins, dict) else ()
        unknown: dict[str, None] = {}
        for point in points:
            unknown |= dict.fromkeys(_take_unknown(point, catalog))
        sorting = plugins.get("queueSort") if unknown and isinstance(plugins, dict) else None
        if isinstance(sorting, dict) and not sorting.get("enabled"):  # Something has to sort the queue.
            sorting["enabled"] = [{"name": "PrioritySort"}]
        for name in unknown:
            profile["pluginConfig"] = [
                each for each in _mappings(profile.get("pluginConfig")) if each.get("name") != name
            ]
        if unknown:
            left_out[str(profile.get("schedulerName") or "")] = tuple(unknown)
    return result, left_out


def _mappings(given: object) -> Iterator[dict[str, Any]]:
    return (each for each in given if isinstance(each, dict)) if isinstance(given, list) else iter(())


def _take_unknown(point: dict[str, Any], catalog: Catalog) -> list[str]:
    unknown = []
    for entry in list(_mappings(point.get("enabled"))):
        if isinstance(name := entry.get("name"), str) and name not in catalog:
            plain = (name.removesuffix(suffix) for suffix in _SIMULATORS_SUFFIXES)
            if known := next((each for each in plain if each in catalog), None):
                entry["name"] = known
            else:
                point["enabled"].remove(entry)
                unknown.append(name)
    return unknown
