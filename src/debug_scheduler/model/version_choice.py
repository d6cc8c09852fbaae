"""Which version's rules decide, and how to say so."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from debug_scheduler.errors import UserError
from debug_scheduler.model.features import Features
from debug_scheduler.model.gates import gates_in
from debug_scheduler.model.version import (
    NEWEST,
    NEWEST_COMPARED,
    NOT_FOUND,
    OLDEST,
    Origin,
    Version,
    VersionSource,
)

_SOURCES = {
    VersionSource.FLAG: "as asked",
    VersionSource.CLUSTER: "the cluster's version",
    VersionSource.SNAPSHOT: "the snapshot's version",
    VersionSource.RECORDING: "the recording's version",
    VersionSource.NODES: "the nodes' newest kubelet",
    VersionSource.DEFAULT: "the default",
}


@dataclass(frozen=True)
class VersionChoice:
    """What the user asked for. With no version, the one that is found decides."""

    version: Version | None = None
    gates: Mapping[str, bool] = field(default_factory=dict)
    flipped: Mapping[str, Any] = field(default_factory=dict)  # Entries of the table, to try each on its own.

    def features(self, found: Origin = NOT_FOUND, *, strict: bool = True) -> Features:
        """A gate that the version would refuse is an error; unless `strict`, only a warning."""
        origin = found if self.version is None else Origin(self.version, VersionSource.FLAG)
        version, warnings = origin.version, []
        if not OLDEST.minor <= version.minor <= NEWEST.minor:
            version = OLDEST if version.minor < OLDEST.minor else NEWEST
            warnings.append(
                f"Kubernetes {origin.version} is outside the modelled versions, {OLDEST} to {NEWEST}: "
                f"the rules of {version} decide, so placement may differ"
            )
        if not is_compared(version):
            warnings.append(f"the rules of 1.{version.minor} are not yet compared with a real kube-scheduler")
        gates, refused, doubts = gates_in(version, self.gates)
        if refused and strict:
            raise UserError("\n".join(f"--feature-gates: {problem}" for problem in refused))
        warnings += [*doubts, *(f"{problem}, so that setting is ignored" for problem in refused)]
        return replace(Features.of(version, gates), origin=origin, warnings=tuple(warnings), **self.flipped)


def is_compared(version: Version) -> bool:
    return version.minor <= NEWEST_COMPARED.minor


def newest_kubelet(nodes: Iterable[Mapping[str, Any]]) -> Origin:
    """No kubelet is newer than its control plane."""
    written = {node.get("status", {}).get("nodeInfo", {}).get("kubeletVersion", "") for node in nodes}
    versions = [version for text in written if (version := Version.parse(text))]
    return Origin(max(versions), VersionSource.NODES) if versions else NOT_FOUND


def describe(features: Features) -> str:
    """Such as `Kubernetes 1.34.3 (the cluster's version)`."""
    found, source = features.origin
    remarks = [_SOURCES[source]]
    if source is VersionSource.DEFAULT and found != features.version:
        remarks = []
    elif found != features.version:
        remarks = [f"the nearest to {found}, {_SOURCES[source]}"]
    if not is_compared(features.version):
        remarks.append("not yet compared with the real scheduler")
    gates = ", ".join(f"{name}={str(is_on).lower()}" for name, is_on in features.gates)
    text = f"Kubernetes {features.version}" + (f" ({'; '.join(remarks)})" if remarks else "")
    return f"{text}, with {gates}" if gates else text


def rules_line(features: Features) -> str:
    return f"By the rules of {describe(features)}."
