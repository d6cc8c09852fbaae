"""The functions behind the public Python API, which the commands share."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from debug_scheduler.annotations.rendering import SizeLimits
from debug_scheduler.assembly import EXTENDERS_MAY_WRITE, Assembler, Policy
from debug_scheduler.config.settings import Knobs, Settings
from debug_scheduler.documents.reading import PathName, without_gc
from debug_scheduler.errors import UserError
from debug_scheduler.explanation.lookup import PodName
from debug_scheduler.explanation.outlook import Outlook
from debug_scheduler.explanation.rehearsal.judging import idle_rule_warnings, judge
from debug_scheduler.model.features import Features
from debug_scheduler.model.gates import parse_gates
from debug_scheduler.model.version import DEFAULT, Version
from debug_scheduler.model.version_choice import VersionChoice
from debug_scheduler.objects.reading import Manifests
from debug_scheduler.plugin_sdk.builders import manifests_of
from debug_scheduler.plugin_sdk.objects import Node, Pod
from debug_scheduler.reports.explanation import Explanation
from debug_scheduler.reports.verdict import Verdict
from debug_scheduler.simulator.inputs import ClusterInput
from debug_scheduler.simulator.node_changes import NodeChanges
from debug_scheduler.simulator.runs import Gate, Runs
from debug_scheduler.simulator.start import Start
from debug_scheduler.whatif.simulation import Simulation, simulation_of
from debug_scheduler.whatif.snapshot import Snapshot
from debug_scheduler.workloads.registry import TYPES

_FOUND = "the configuration among the files"
_WORKLOADS = [each.KIND for each in TYPES.values()]
_STRIPPED = (
    "a snapshot holds few annotations and no environment or commands, so an extender or plugin that reads "
    "them may decide otherwise here; keep annotations with `snapshot --keep-annotations PREFIX`"
)

Config = PathName | Mapping[str, Any] | None
FeatureGates = Mapping[str, bool] | str | None
Names = str | Sequence[str]
Object = PathName | Mapping[str, Any] | Pod | Node
Objects = Snapshot | Object | Iterable[Object]


def load_policy(
    config: Config = None,
    snapshot: ClusterInput | None = None,
    *,
    knobs: Knobs | None = None,
    features: Features | None = None,
    plugins: Sequence[Any] = (),
    call_extenders: bool = False,
) -> Policy:
    """Returns the given configuration, or else the snapshot's, or else the defaults.

    Every offline command gets its plugins and its extenders here.
    """
    assembler = Assembler(plugins, knobs, features or (snapshot.store.features if snapshot else None))
    if isinstance(config, Mapping):
        settings = assembler.parse(config, "config")
    elif config is None and snapshot and snapshot.scheduler_config:
        settings = _found_settings(assembler, snapshot.scheduler_config, snapshot)
    else:
        settings = assembler.load(None if config is None else Path(config))
    policy = assembler.policy(settings, call_extenders=call_extenders)
    if snapshot and snapshot.store.is_stripped and policy.runs_users_code:
        settings = replace(settings, warnings=(*settings.warnings, _STRIPPED))
        policy = replace(policy, settings=settings, warnings=(*policy.warnings, _STRIPPED))
    return replace(policy, warnings=(*policy.warnings, EXTENDERS_MAY_WRITE)) if policy.extenders else policy


def _found_settings(assembler: Assembler, document: Mapping[str, Any], snapshot: ClusterInput) -> Settings:
    """One that cannot be used stops nothing while no pod waits. An answer that does need it says so."""
    try:
        return assembler.parse_found(document, _FOUND)
    except UserError as error:
        if snapshot.pending_pods or any(map(snapshot.store.from_files, _WORKLOADS)):
            raise UserError(f"{error}\nTo use another configuration, pass --config.") from None
        settings, warning = assembler.load(None), f"{str(error).splitlines()[0]}; using the defaults"
        return replace(settings, warnings=(*settings.warnings, warning), left_out={"": (_FOUND,)})


def _choice(version: str | None, gates: FeatureGates) -> VersionChoice:
    parsed = Version.parse(version) if isinstance(version, str) else None
    if version is not None and parsed is None:
        raise UserError(f'kubernetes_version: expected text such as "{DEFAULT}", got {version!r}')
    pairs = (
        [gates] if isinstance(gates, str) else [f"{name}={is_on}" for name, is_on in (gates or {}).items()]
    )
    try:
        return VersionChoice(parsed, parse_gates(pairs))
    except UserError as error:
        raise UserError(f"feature_gates: {error}") from None


def as_input(objects: Objects, choice: VersionChoice | None = None) -> ClusterInput:
    choice = choice or VersionChoice()
    if isinstance(objects, Snapshot):
        return objects.given if objects.given.choice == choice else objects.given.under(choice)
    alone = isinstance(objects, str | os.PathLike | Mapping | Pod | Node)
    things: Any = [objects] if alone else objects
    given = [each for thing in things for each in manifests_of(thing)]
    manifests = Manifests()
    with without_gc():
        for index, each in enumerate(given):
            if isinstance(each, str | os.PathLike):
                manifests.read_files([each])
            else:
                manifests.add(dict(each) if isinstance(each, Mapping) else each, f"object {index + 1}")
        return ClusterInput(choice=choice).with_manifests(manifests)


def simulate(
    objects: Objects,
    config: Config = None,
    *,
    seed: int | None = None,
    plugins: Sequence[Any] = (),
    call_extenders: bool = False,
    kubernetes_version: str | None = None,
    feature_gates: FeatureGates = None,
    add_nodes: Names = (),
    remove_nodes: Names = (),
    drain: Names = (),
    outage: Names = (),
    one_at_a_time: bool = False,
    surge: int = 0,
    force: bool = False,
    allow_unchecked: Names = (),
    autoscaler: bool = True,
    node_types: PathName | None = None,
) -> Simulation:
    """Apply the objects, play the rollouts and schedule every pending pod, in memory.

    `objects` is a snapshot, or any mix of paths, manifests, and pods and nodes from `testing`.
    `config` is a path or a parsed document.
    `plugins` holds your plugins and hooks, or the files and modules that define them.
    `call_extenders` may change a real cluster: some extenders write during filter (HAMi assigns GPUs there).
    `kubernetes_version`, such as "1.36", says whose rules decide. Without it, the objects' own version does.
    `feature_gates` maps names to booleans, or is written as for `--feature-gates`.
    `add_nodes`, `remove_nodes` and the arguments after them are as the command's flags.
    Raises `UserError` for bad input.
    """
    snapshot = as_input(objects, _choice(kubernetes_version, feature_gates))
    snapshot = snapshot.with_autoscaler(is_on=autoscaler, node_types=node_types)
    features = snapshot.choice.features(snapshot.origin)
    policy = load_policy(config, snapshot, features=features, plugins=plugins, call_extenders=call_extenders)
    changes = _changes(add_nodes, remove_nodes, drain, outage, one_at_a_time, surge, force)
    start = Start.of(snapshot, policy, changes)
    runs = Runs(start, Gate(allowed_unchecked=tuple(_names(allow_unchecked))), seed=seed, limits=SizeLimits())
    # Merely placing pods stays one run, unless the verdict is asked for.
    simulation = simulation_of(runs.shown[0] if start.is_rehearsal else runs.first, with_refusals=True)
    warnings = (*start.cluster.given.warnings, *simulation.warnings)

    def verdict() -> Verdict:
        judged = judge(runs, seed=seed)
        return judged.model_copy(update={"warnings": idle_rule_warnings(runs, seed)})

    return replace(simulation, warnings=warnings, _judge=cache(verdict))


def _changes(
    add: Names, remove: Names, drain: Names, outage: Names, one_at_a_time: bool, surge: int, force: bool
) -> NodeChanges:
    add, remove, drain, outage = map(_names, (add, remove, drain, outage))
    return NodeChanges(add, remove, drain, outage, one_at_a_time, surge, force)


def _names(given: Names) -> Sequence[str]:
    return [given] if isinstance(given, str) else given


def explain(
    objects: Objects,
    pod: str,
    config: Config = None,
    *,
    nodes: Sequence[str] = (),
    seed: int = 0,
    plugins: Sequence[Any] = (),
    call_extenders: bool = False,
    kubernetes_version: str | None = None,
    feature_gates: FeatureGates = None,
    add_nodes: Names = (),
    remove_nodes: Names = (),
    drain: Names = (),
    outage: Names = (),
    one_at_a_time: bool = False,
    surge: int = 0,
    force: bool = False,
) -> Explanation:
    """Say why a pod is Pending, or why it is on its node.

    `pod` is NAME or NAMESPACE/NAME. `nodes` asks "why not there?". The rest is as for `simulate`.
    """
    snapshot = as_input(objects, _choice(kubernetes_version, feature_gates))
    features = snapshot.choice.features(snapshot.origin)
    namespace, _, name = pod.rpartition("/")
    policy = load_policy(config, snapshot, features=features, plugins=plugins, call_extenders=call_extenders)
    changes = _changes(add_nodes, remove_nodes, drain, outage, one_at_a_time, surge, force)
    outlook = Outlook(snapshot, policy, changes, call_extenders=call_extenders, seed=seed)
    return outlook.explain(
        PodName(name, namespace or "default", or_elsewhere=not namespace), nodes=_names(nodes)
    )
