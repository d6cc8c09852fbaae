"""What a configuration may name that only some versions of Kubernetes have."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from debug_scheduler.config.catalog import Catalog, Point
from debug_scheduler.config.fields import field_names
from debug_scheduler.config.schema import ProfileEntry
from debug_scheduler.model.version import DEFAULT, Version

# What upstream has for groups of pods, by the minor version that brought it.
GROUP_POINTS = {"placementGenerate": 36, "placementScore": 36, "podGroupPostFilter": 37}
GROUP_PLUGINS = {"GangScheduling": 35, "TopologyPlacementGenerator": 36, "PodGroupPodsCount": 36}
_NOT_MODELLED = "a group is always tried in one attempt, with no topology constraints"
# Upstream's plugins that we accept and do not run: the minor version that brought each, and why.
_UNMODELLED_PLUGINS = {name: (since, _NOT_MODELLED) for name, since in GROUP_PLUGINS.items()} | {
    "DeferredPodScheduling": (37, "preemption to make room for a pod's in-place resize is not modelled")
}


class Lack(NamedTuple):
    """Why a part of a configuration cannot be used. Unless it is refused, it is left out with a warning."""

    text: str
    is_refused: bool


@dataclass(frozen=True)
class Availability:
    """Whatever 1.34 accepts is accepted on every version, since it was before versions were told apart."""

    version: Version = DEFAULT
    catalogs: Mapping[Version, Catalog] = field(default_factory=dict)  # Each version's, oldest first.
    # For each gate that is off and could be on, this version's catalog with it on.
    gated: Callable[[], Iterable[tuple[str, Catalog]]] = tuple
    strict: bool = True  # Otherwise nothing is refused for its version.

    def of_plugin(self, name: str, point: Point | None, catalog: Catalog) -> Lack | None:
        """None if it is available, and also if no version has it. With no `point`, at any."""
        if name in _UNMODELLED_PLUGINS and name not in catalog:
            return self._unmodelled(name, *_UNMODELLED_PLUGINS[name])

        def is_in(each: Catalog) -> bool:
            return name in each and (point in each[name].points if point else bool(each[name].points))

        is_known = name in catalog and bool(catalog[name].points)
        return self._lack(f"{name} at {point.key}" if point and is_known else name, is_in, catalog)

    def of_argument(self, name: str, argument: str, catalog: Catalog) -> Lack | None:
        def is_in(each: Catalog) -> bool:
            model = each[name].arguments if name in each else None
            return model is not None and argument in field_names(model)

        return self._lack(f"{name}'s {argument}", is_in, catalog)

    def of_group_point(self, key: str) -> Lack:
        return self._unmodelled(key, GROUP_POINTS[key], _NOT_MODELLED)

    def refused_upstream(self, profile: ProfileEntry) -> Iterator[str]:
        """What works here on every version, though this version's kube-scheduler would not start."""
        refusal = f"kube-scheduler {self.version} would refuse"
        for index, entry in enumerate(profile.plugin_config):
            strategy = entry.args.get("scoringStrategy") if entry.name == "NodeResourcesFit" else None
            if (
                self.version.minor >= 36
                and isinstance(strategy, Mapping)
                and strategy.get("requestedToCapacityRatio") is not None
                and strategy.get("type") != "RequestedToCapacityRatio"
            ):
                where = f"pluginConfig[{index}].args.scoringStrategy"
                yield f"{where}: {refusal} requestedToCapacityRatio with another type"

    def _lack(self, what: str, is_in: Callable[[Catalog], bool], catalog: Catalog) -> Lack | None:
        if is_in(catalog):
            return None
        having = [version for version, each in self.catalogs.items() if is_in(each)]
        if DEFAULT in having:
            return Lack(f"kube-scheduler {self.version} would refuse {what}, so it is left out", False)
        if not having:
            return None
        gate = next((gate for gate, each in self.gated() if is_in(each)), "")
        if gate and self.version.minor >= having[0].minor:
            return self._missing(f"{what} needs the feature gate {gate}")
        return self._too_old(what, having[0].minor, gate)

    def _unmodelled(self, what: str, since: int, why: str) -> Lack:
        if self.version.minor < since:
            return self._too_old(what, since)
        return Lack(f"{what} has no effect: {why}", False)

    def _too_old(self, what: str, since: int, gate: str = "") -> Lack:
        needed = f"Kubernetes 1.{since}" + (f" or the feature gate {gate}" if gate else "")
        advice = " (see --kubernetes-version)" if self.strict else ""
        return self._missing(f"{what} needs {needed}, and the rules are those of {self.version}{advice}")

    def _missing(self, text: str) -> Lack:
        return Lack(text, True) if self.strict else Lack(f"{text}, so it is left out", False)
