"""`--feature-gates`: kube-scheduler's syntax, and what a gate means in each version."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from debug_scheduler.errors import UserError
from debug_scheduler.model.features import DIFFERENCES
from debug_scheduler.model.gate_names import REAL_GATES
from debug_scheduler.model.text import clip, nearest
from debug_scheduler.model.version import Version

_NEVER = 1000
_ALL = {"AllAlpha": "alpha", "AllBeta": "beta"}
_BOOLEANS = dict.fromkeys(("1", "t", "T", "true", "True", "TRUE"), True)
_BOOLEANS |= dict.fromkeys(("0", "f", "F", "false", "False", "FALSE"), False)


class GateHistory(NamedTuple):
    """The minor version in which a gate reached each stage."""

    alpha: int
    beta: int = _NEVER
    stable: int = _NEVER
    locked: int = _NEVER

    def stage(self, version: Version) -> str:
        """Empty before the gate exists."""
        reached = [stage for stage, minor in self._asdict().items() if minor <= version.minor]
        return reached[-1] if reached else ""


# One for each gate in the table of differences, which says when it is on by default.
HISTORY = {
    "ClearingNominatedNodeNameAfterBinding": GateHistory(34, 35),
    "DRAConsumableCapacity": GateHistory(34, 36),
    "DRADeviceBindingConditions": GateHistory(34, 36),
    "DRADeviceTaintRules": GateHistory(35, 36, 37),
    "DRADeviceTaints": GateHistory(33, 36, 37),
    "DRAExtendedResource": GateHistory(34, 36, 37, 37),
    "DRAPartitionableDevices": GateHistory(33, 36),
    "DRAResourceClaimGranularStatusAuthorization": GateHistory(36, 36),
    "DynamicResourceAllocation": GateHistory(26, 32, 34, 35),
    "GenericWorkload": GateHistory(35, 37),
    "InPlacePodLevelResourcesVerticalScaling": GateHistory(35, 36),
    "InPlacePodVerticalScaling": GateHistory(27, 33, 35, 35),
    "MaxUnavailableStatefulSet": GateHistory(24, 35),
    "NodeDeclaredFeatures": GateHistory(35, 36, 37, 37),
    "NominatedNodeNameForExpectation": GateHistory(34, 35),
    "PodLevelResources": GateHistory(32, 34),
    "PodLevelResourcesFixDefaulting": GateHistory(37, 37),
    "PodTopologyLabelsAdmission": GateHistory(33, 35),
    "StorageCapacityScoring": GateHistory(33, 37),
    "TaintTolerationComparisonOperators": GateHistory(35),
    "VolumeLimitScaling": GateHistory(35, 37),
    "WorkloadWithJob": GateHistory(36),
}
MODELLED_GATES = frozenset(each.gate for each in DIFFERENCES.values() if each.gate)


def parse_gates(values: Iterable[str]) -> dict[str, bool]:
    """Each value is like `A=true,kube:B=false`. The last setting of a gate wins."""
    gates = {}
    for pair in (pair.strip() for value in values for pair in value.split(",") if pair.strip()):
        name, equals, written = (part.strip() for part in pair.partition("="))
        component, _, name = (part.strip() for part in name.rpartition(":"))
        if not equals or not name:
            raise UserError(f"expected NAME=true or NAME=false, got {clip(pair, 80)!r}")
        if component not in ("", "kube"):
            raise UserError(f"{clip(pair, 80)!r}: the only component is kube")
        check_name(name)
        if written not in _BOOLEANS:
            raise UserError(f"{name}: expected true or false, got {clip(written, 80)!r}")
        gates[name] = _BOOLEANS[written]
    return gates


def check_name(name: str) -> None:
    known = {*MODELLED_GATES, *REAL_GATES, *_ALL}
    if name not in known:
        found = nearest(clip(name, 80), sorted(known))
        advice = f"; did you mean {found}?" if found else ""
        raise UserError(f"Kubernetes has no feature gate {clip(name, 80)!r}{advice}")


class GatesInEffect(NamedTuple):
    gates: dict[str, bool]
    refused: list[str]  # Why that version's kube-scheduler would not start. Such gates are left out.
    warnings: list[str]


def gates_in(version: Version, given: Mapping[str, bool]) -> GatesInEffect:
    result = GatesInEffect({}, [], [])
    for name, is_on in given.items():
        if name in _ALL:
            staged = (gate for gate, history in HISTORY.items() if history.stage(version) == _ALL[name])
            result.gates.update({gate: is_on for gate in staged if gate not in given})
            if is_on or name == "AllBeta":  # Alpha gates are off anyway.
                result.warnings.append(
                    f"{name} also sets gates that are not modelled, so placement may differ"
                )
        elif name not in MODELLED_GATES:
            result.warnings.append(f"the feature gate {name} is not modelled, and is ignored")
        elif not (stage := HISTORY[name].stage(version)):
            first = HISTORY[name].alpha
            result.refused.append(f"Kubernetes {version} has no feature gate {name}; it came in 1.{first}")
        elif stage == "locked" and not is_on:
            result.refused.append(
                f"the feature gate {name} is locked to true from 1.{HISTORY[name].locked} on"
            )
        else:
            result.gates[name] = is_on
    return result
