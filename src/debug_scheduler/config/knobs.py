"""Changes that flags make to every profile: weights, compact scheduling, and users' own plugins."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from debug_scheduler.config.availability import Availability
from debug_scheduler.config.catalog import Catalog, Point
from debug_scheduler.config.fields import as_written, hint, quoted, validate
from debug_scheduler.config.outside import ORIGINS
from debug_scheduler.config.profiles import run_order
from debug_scheduler.config.schema import Configuration, ProfileEntry
from debug_scheduler.errors import UserError

_FIT = "NodeResourcesFit"
_LEAST, _MOST = "LeastAllocated", "MostAllocated"
_COMPACT_WEIGHT = 5


@dataclass(frozen=True)
class Knobs:
    """`weights` takes scoring plugins, and NodeResourcesFit's strategies LeastAllocated and MostAllocated."""

    weights: Mapping[str, int] = field(default_factory=dict)
    compact: bool = False


def turn_knobs(configuration: Configuration, knobs: Knobs, catalog: Catalog) -> Configuration:
    """The configuration that a user would write to get the same effect. It must be a valid one."""
    weights, strategy = _resolve(knobs, catalog)
    profiles = []
    for profile in configuration.profiles:
        edited = as_written(profile)
        if strategy:
            _fit_arguments(edited).setdefault("scoringStrategy", {})["type"] = strategy
            _fit_arguments(edited)["scoringStrategy"].pop("requestedToCapacityRatio", None)
        for name, weight in weights.items():
            _set_weight(edited, profile, name, weight, catalog)
        if knobs.weights.get(_strategy(edited)) == 0 and _FIT not in weights:
            _set_weight(edited, profile, _FIT, 0, catalog)
        profiles.append(edited)
    return _with_profiles(configuration, profiles)


def usable_knobs(knobs: Knobs, catalog: Catalog, availability: Availability, warnings: list[str]) -> Knobs:
    """Without the weights of plugins that score only in other versions."""
    weights = {}
    for name, weight in knobs.weights.items():
        if (lack := availability.of_plugin(name, Point.SCORE, catalog)) is None:
            weights[name] = weight
        elif lack.is_refused:
            raise UserError(f"--weight: {lack.text}")
        else:
            warnings.append(f"--weight: {lack.text}")
    return Knobs(weights, knobs.compact)


def enable_everywhere(configuration: Configuration, names: Iterable[str], catalog: Catalog) -> Configuration:
    """Enable each plugin, at all of its points, in the profiles whose plugin lists do not name it."""
    profiles = [as_written(profile) for profile in configuration.profiles]
    for name in dict.fromkeys(names):
        points = catalog[name].points
        for profile, edited in zip(configuration.profiles, profiles, strict=True):
            lists = profile.plugins.by_key().values()
            if any(plugin.name == name for one in lists for plugin in (*one.enabled, *one.disabled)):
                continue
            _entries(edited, "multiPoint", "enabled").append({"name": name})
            if Point.QUEUE_SORT in points:
                _entries(edited, "queueSort", "disabled").append({"name": "PrioritySort"})
            if Point.BIND in points:
                # After DefaultBinder it would never be asked.
                _entries(edited, "bind", "enabled").append({"name": name})
    return _with_profiles(configuration, profiles)


def _resolve(knobs: Knobs, catalog: Catalog) -> tuple[dict[str, int], str | None]:
    """The weights by real plugin, and the strategy that NodeResourcesFit must use, if any."""
    choices = [name for name, info in catalog.items() if Point.SCORE in info.points] + [_LEAST, _MOST]
    for name, weight in knobs.weights.items():
        if name not in choices:
            origin = f" here; it comes from {ORIGINS[name]}" if name in ORIGINS else ""
            raise UserError(
                f"--weight: {quoted(name)} is not a scoring plugin{origin or hint(name, choices)}"
            )
        if not 0 <= weight <= 100:
            raise UserError(f"--weight: the weight of {name} must be from 0 to 100, got {weight}")
    weights = dict(knobs.weights)
    least, most = weights.pop(_LEAST, None), weights.pop(_MOST, None)
    if knobs.compact:
        most = weights.get(_FIT, _COMPACT_WEIGHT) if most is None else most
        if not most:
            raise UserError("--compact needs NodeResourcesFit's score, which a weight of 0 turns off")
    if (least or weights.get(f"NodeResources{_LEAST}")) and (most or weights.get(f"NodeResources{_MOST}")):
        raise UserError(
            f"{_LEAST} spreads pods and {_MOST} (--compact) packs them, so they would cancel out; choose one"
        )
    if not (chosen := least or most):
        return weights, None
    strategy = _LEAST if least else _MOST
    if weights.setdefault(_FIT, chosen) != chosen:
        raise UserError(
            f"--weight: {strategy} is a strategy of {_FIT}, so they cannot have different weights"
        )
    return weights, strategy


def _set_weight(
    edited: dict[str, Any], profile: ProfileEntry, name: str, weight: int, catalog: Catalog
) -> None:
    for point in (Point.PRE_SCORE, Point.SCORE):
        if point not in catalog[name].points:
            continue
        if weight and point is Point.PRE_SCORE and name in run_order(profile.plugins, point, catalog):
            continue
        chosen = edited.setdefault("plugins", {}).setdefault(point.key, {})
        for side, entries in list(chosen.items()):
            chosen[side] = [entry for entry in entries if entry["name"] != name]
        entry = {"name": name, "weight": weight} if weight and point is Point.SCORE else {"name": name}
        _entries(edited, point.key, "enabled" if weight else "disabled").append(entry)


def _entries(profile: dict[str, Any], key: str, side: str) -> list[dict[str, Any]]:
    entries: list[dict[str, Any]] = profile.setdefault("plugins", {}).setdefault(key, {}).setdefault(side, [])
    return entries


def _fit_arguments(profile: dict[str, Any]) -> dict[str, Any]:
    entries = profile.setdefault("pluginConfig", [])
    if not any(entry["name"] == _FIT for entry in entries):
        entries.append({"name": _FIT})
    entry = next(entry for entry in entries if entry["name"] == _FIT)
    args = {key: value for key, value in entry.get("args", {}).items() if value is not None}
    entry["args"] = args
    return args


def _strategy(profile: dict[str, Any]) -> str:
    for entry in profile.get("pluginConfig", ()):
        if entry["name"] == _FIT and (strategy := entry.get("args", {}).get("scoringStrategy")):
            return str(strategy["type"])
    return _LEAST


def _with_profiles(configuration: Configuration, profiles: list[dict[str, Any]]) -> Configuration:
    return validate(Configuration, as_written(configuration) | {"profiles": profiles})
