"""The fewest nodes that could be found to add, so that the Pending pods fit."""

from collections import Counter
from itertools import takewhile

import msgspec

from debug_scheduler.explanation.evidence import Evidence
from debug_scheduler.explanation.triage.grouping import grouped
from debug_scheduler.model import kinds
from debug_scheduler.model.node import HOSTNAME
from debug_scheduler.model.pod import Pod
from debug_scheduler.model.quantity import nanos
from debug_scheduler.model.well_known import is_accelerator, passing_taint
from debug_scheduler.model.words import counted
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.states import target_node
from debug_scheduler.objects.store import Store, key_of
from debug_scheduler.simulator.nodes import MAX_ADDED_NODES
from debug_scheduler.simulator.play import Ending
from debug_scheduler.simulator.run import Run
from debug_scheduler.simulator.runs import Runs
from debug_scheduler.whatif.planning.packing import Checker, Packing, emptiable
from debug_scheduler.whatif.planning.room import Place, is_control_plane

_MOST_ROUNDS, _MOST_TRIMS, _MANY_NODES = 12, 20, 1000


def nodes_to_add(checker: Checker, places: dict[str, Place]) -> tuple[Counter[str], Runs]:
    """Returns how many copies of which nodes to add, and the runs that show it."""
    counts: Counter[str] = Counter()
    runs = checker.adding(counts)
    # The scheduler may pack less tightly than the search, and a placed pod may let its controller make more.
    for _ in range(_MOST_ROUNDS):
        if not (more := _Search(checker, runs.current(or_as_bad=True), places, counts).more()):
            break
        counts += more
        checker.progress(f"Running a plan of {counted(counts.total(), 'node')}")
        runs = checker.adding(counts)
    models, trims = list(counts), 0
    if len(places) > _MANY_NODES:  # Runs take long, so only a sort with a copy that can be emptied gets one.
        like = {node.name: node.like for node in runs.start.added}
        spare = {like[name] for name in emptiable(runs, list(like))}
        models = [each for each in models if each in spare]
    while models and trims < _MOST_TRIMS:
        fewer, trims = counts - Counter([models[-1]]), trims + 1
        checker.progress(f"Trying {counted(fewer.total(), 'node')} instead of {counts.total():,}")
        trial, stuck = checker.adding(fewer), _stuck(runs.shown[1])
        if _stuck(trial.first_ending) <= stuck and _stuck(trial.shown[1]) <= stuck:
            counts, runs = fewer, trial
        if runs is not trial or not counts[models[-1]]:
            models.pop()
    return counts, runs


def _stuck(ending: Ending) -> tuple[int, int]:
    """Returns the pods without a node, with those that wait to be made behind them; and the victims."""
    return sum(each.count + each.unmade for each in ending.stalls), len(ending.harm.preempted)


class _Search:
    """Adds one node at a time: of the sort that takes the most pods, then the smallest, then evenly.

    A node with accelerators is added only for pods that no ordinary node takes. Those nodes come first, since
    other pods may use the room that is left on them.
    """

    def __init__(self, checker: Checker, run: Run, places: dict[str, Place], added: Counter[str]) -> None:
        self._progress, self._places, evidence = checker.progress, places, Evidence.after(run)
        waiting = [
            pod
            for pod in evidence.given.pending_pods
            if not (pod["spec"].get("schedulingGates") or target_node(pod) or run.start.holds(pod))
        ]
        self._models, alike = _models(run, places, waiting), grouped(evidence, waiting)
        self._packing = Packing(evidence)
        groups = [list(map(self._packing.decoded, each)) for each in alike]
        self._groups: list[list[Pod]] = sorted(groups, key=lambda pods: pods[0].demand.scored, reverse=True)
        self._sizes = Counter(places.values()) + Counter(places[name] for name in added.elements())
        self._hopeless: set[int] = set()
        self._costly = {name for name, node in self._models.items() if _has_accelerators(run.store, node)}
        self._ordinary: set[int] = set()  # The groups that an ordinary node takes.
        self._room_for = MAX_ADDED_NODES - added.total()

    def more(self) -> Counter[str]:
        found: Counter[str] = Counter()
        gains: dict[str, int] = {}  # As last measured. They seldom grow, so only the best is measured again.
        while any(self._groups) and found.total() < self._room_for:
            self._progress(f"Choosing nodes: {found.total():,} so far")
            if not any(gains.values()):
                gains = self._measure()
                if not any(gains.values()):
                    break
            best = min(
                (name for name in gains if gains[name]),
                key=lambda name: (
                    name not in self._costly,
                    -gains[name],
                    self._size(name),
                    self._sizes[self._places[name]],
                ),
            )
            taken = self._fill(best)
            if self._gain(best, taken) < gains[best]:
                gains[best] = self._gain(best, taken)
                self._packing.take_back()
                continue
            self._packing.keep()
            self._groups = [pods[count:] for pods, count in zip(self._groups, taken, strict=True)]
            found[best] += 1
            self._sizes[self._places[best]] += 1
        return found

    def _measure(self) -> dict[str, int]:
        """Returns how many pods each sort of node takes. Groups that none helps are set aside."""
        self._hopeless, self._ordinary, taken = set(), set(), {}
        for model in sorted(self._models, key=self._costly.__contains__):
            taken[model] = self._fill(model)
            self._packing.take_back()
            if model not in self._costly:
                self._ordinary.update(index for index, count in enumerate(taken[model]) if count)
        self._hopeless = {
            index for index, counts in enumerate(zip(*taken.values(), strict=True)) if not any(counts)
        }
        return {model: self._gain(model, counts) for model, counts in taken.items()}

    def _gain(self, model: str, taken: list[int]) -> int:
        spared = self._ordinary if model in self._costly else ()
        return sum(count for index, count in enumerate(taken) if index not in spared)

    def _fill(self, model: str) -> list[int]:
        """Returns how many pods of each group a further node makes room for."""
        self._packing.add_node_like(self._models[model])
        order = sorted(range(len(self._groups)), key=lambda n: model in self._costly and n in self._ordinary)
        tried = (index for index in order if index not in self._hopeless)
        taken = {index: len(list(takewhile(self._is_placed, self._groups[index]))) for index in tried}
        return [taken.get(index, 0) for index in range(len(self._groups))]

    def _is_placed(self, pod: Pod) -> bool:
        return bool((decision := self._packing.place(pod)) and decision.node)

    def _size(self, model: str) -> tuple[int, ...]:
        return _size_of(self._models[model])


def _has_accelerators(store: Store, node: Manifest) -> bool:
    room, slices = node["status"].get("allocatable", {}), store.all(kinds.RESOURCE_SLICE)
    drivers = (
        f"{each['spec']['driver']}/" for each in slices if each["spec"].get("nodeName") == key_of(node)[1]
    )
    return any(map(is_accelerator, (*(name for name in room if nanos(room[name])), *drivers)))


def _size_of(node: Manifest) -> tuple[int, ...]:
    """Devices cost the most. Machines of one type differ a little, so it is in whole cores and Gi."""
    room = node["status"].get("allocatable", {})
    devices = sum(nanos(amount) for name, amount in room.items() if "/" in name)
    return (
        devices,
        round(nanos(room.get("cpu", 0)) / nanos(1)),
        round(nanos(room.get("memory", 0)) / nanos("1Gi")),
    )


def _models(run: Run, places: dict[str, Place], waiting: list[Manifest]) -> dict[str, Manifest]:
    """Returns one node of each sort that these pods can tell apart."""
    rules = msgspec.json.encode(
        [
            [pod["spec"].get(f) for f in ("nodeSelector", "affinity", "topologySpreadConstraints")]
            for pod in waiting
        ]
    ).decode()
    nodes = [run.node(name) for name in places]
    named = {
        key for key in {key for n in nodes for key in n["metadata"].get("labels", ())} if f'"{key}"' in rules
    } - {HOSTNAME}
    sorts: dict[object, Manifest] = {}
    pools = run.start.supply.pools() if run.start.supply else []
    for node in [each for each in nodes if not is_control_plane(each)] or nodes:
        labels = node["metadata"].get("labels", {})
        if any(each.has(key_of(node)[1], labels) for each in pools):  # Nobody adds one of these by hand.
            continue
        taints = {
            (t["key"], t.get("value"), t["effect"])
            for t in node["spec"].get("taints", ())
            if not passing_taint(t["key"])
        }
        marks = (
            frozenset((key, labels.get(key)) for key in named),
            frozenset(taints),
            frozenset(node["status"].get("allocatable", ())),
        )
        sorts.setdefault((places[key_of(node)[1]], _size_of(node), marks), node)
    return {key_of(node)[1]: node for node in sorts.values()}
