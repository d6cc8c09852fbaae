"""One pod's attempt, as plugins see it."""

import random
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, NoReturn, Protocol, TypeVar

import numpy as np

from debug_scheduler.cluster.arrays import Ints, Mask, Rows
from debug_scheduler.cluster.state import Cluster
from debug_scheduler.cluster.view import REQUESTED, Moves, View
from debug_scheduler.config.catalog import Point
from debug_scheduler.framework.effects import Write
from debug_scheduler.framework.trace import Candidate, Trace
from debug_scheduler.framework.verdicts import Screening, Verdicts
from debug_scheduler.framework.waiting import HeldPod
from debug_scheduler.model.pod import Pod

T = TypeVar("T")

# Judges the positions of a view; None means that all pass. Only those still standing need an answer.
Filter = Callable[[View, Mask], Verdicts | None]


class PluginError(Exception):
    """A plugin raised. It fails this attempt alone."""

    def __init__(self, point: Point, plugin: str, cause: str) -> None:
        cause = cause.encode(errors="replace").decode()  # A lone surrogate could not be written.
        # kube-scheduler words this one point differently.
        which = f'"{plugin}" filter plugin' if point is Point.FILTER else f'{point} plugin "{plugin}"'
        super().__init__(f"running {which}: {cause}")
        self.point, self.plugin, self.cause = point, plugin, cause

    @classmethod
    def internal(cls, point: Point, error: Exception) -> "PluginError":
        """A fault in our own code, around the plugins, must not take other pods with it either."""
        wrapped = cls(point, "debug-scheduler", f"{type(error).__name__}: {error}")
        wrapped.__cause__ = error
        return wrapped


class ExtenderError(PluginError):
    """A call to an extender failed, and it may not be ignored."""

    def __str__(self) -> str:
        return f'calling extender "{self.plugin}": {self.cause}'


class PluginTimeout(PluginError):
    """Users' code did not return in time."""


# Whether the driver has stopped waiting for the call that this thread makes, which must then touch nothing.
given_up: ContextVar[Callable[[], bool]] = ContextVar("given_up", default=lambda: False)


class Supervisor(Protocol):
    def call(self, point: Point, plugin: str, pod: Pod, function: Callable[[], T]) -> T:
        """Run users' code, or raise PluginTimeout."""


class ExpectedError(Exception):
    """Raised by a plugin that foresaw the problem: the text is shown as it is, with no stack logged."""


def guarded(point: Point, plugin: str, function: Callable[..., T], *arguments: Any) -> T:
    try:
        return function(*arguments)
    except Exception as error:
        _blame(point, plugin, error)


def _blame(point: Point, plugin: str, error: Exception) -> NoReturn:
    if isinstance(error, PluginError):
        raise error
    if isinstance(error, ExpectedError):
        raise PluginError(point, plugin, str(error)) from None
    raise PluginError(point, plugin, f"{type(error).__name__}: {error}") from error


class Extenders(Protocol):
    """The configured extenders. Calls block, record themselves in the trace, and may raise PluginError."""

    def concern(self, pod: Pod) -> bool: ...

    def filter(self, cycle: "Cycle", screening: Screening) -> None:
        """Add their verdicts on the standing rows."""

    def prioritize(self, cycle: "Cycle", rows: Rows) -> Mapping[str, Ints]:
        """What each adds to the totals of `rows`."""

    def preempt(self, cycle: "Cycle", candidates: Sequence[Candidate]) -> Sequence[Candidate]: ...

    def binds(self, pod: Pod) -> bool: ...

    def bind(self, cycle: "Cycle", node: str) -> bool:
        """False leaves the pod to the Bind plugins."""


@dataclass(slots=True)
class Cycle:
    """Rows mean something only up to Permit: the cluster moves on after that, so later phases use names."""

    pod: Pod
    cluster: Cluster
    trace: Trace
    random: random.Random
    clock: Callable[[], float]  # The driver's, in seconds, for measuring and bounding work.
    waiting: Mapping[str, HeldPod] = field(default_factory=dict)  # By UID.
    extenders: Extenders | None = None
    supervisor: Supervisor | None = None
    users_points: Mapping[str, frozenset[Point]] = field(default_factory=dict)  # By plugin.
    filters: dict[str, Filter] = field(default_factory=dict)
    blind_to_pods: frozenset[str] = frozenset()  # The plugins that say so of themselves; see `Plugin`.
    hindered_by_pods: frozenset[str] = frozenset()
    # An extender answered with whole Nodes, which are then scored without their pods and images.
    bare_nodes: bool = False
    undoing: list[Write] = field(default_factory=list)  # What Unreserve wants done to the cluster.
    _kept: dict[type[Any], Any] = field(default_factory=dict)

    def keep(self, state: T) -> T:
        """Keep a plugin's state for its later phases, under its class."""
        self._kept[type(state)] = state
        return state

    def kept(self, state_type: type[T]) -> T | None:
        return self._kept.get(state_type)

    def call(self, point: Point, plugin: str, function: Callable[..., T], *arguments: Any) -> T:
        started = self.clock()
        try:
            if plugin in self.users_points and self.supervisor and point in self.users_points[plugin]:
                return self.supervisor.call(
                    point, plugin, self.pod, partial(guarded, point, plugin, function, *arguments)
                )
            return function(*arguments)
        except Exception as error:
            _blame(point, plugin, error)
        finally:
            self.trace.timings.append((point, plugin, self.clock() - started))


class Trial:
    """Runs the cycle's filters on some rows. Ordinary attempts and preemption's dry runs both use it."""

    def __init__(self, cycle: Cycle, rows: Rows | None = None) -> None:
        self._cycle, self._rows = cycle, rows
        self._nominees = self._find_nominees()

    def run(self, standing: Mask, *moves: Moves) -> Screening:
        """A node promised to other pods must pass both with and without them, as they may never come."""
        screening = Screening(standing)
        if self._nominees is not None:
            self._filter(screening, (*moves, self._nominees), self._promised)
        self._filter(screening, moves, None)
        return screening

    def passing(self, standing: Mask, moves: Moves) -> Mask:
        """As `run(...).standing`, for positions that have passed with other pods on them."""
        cycle = self._cycle
        judges = {name: judge for name, judge in cycle.filters.items() if name not in cycle.blind_to_pods}
        standing = self._pass(judges, self.view(moves), standing)
        judges = {name: judge for name, judge in judges.items() if name not in cycle.hindered_by_pods}
        if self._nominees is not None and judges:
            passed = self._pass(judges, View(cycle.cluster, self._rows, (moves,)), standing & self._promised)
            standing = standing & (passed | ~self._promised)
        return standing

    @cached_property
    def _promised(self) -> Mask:
        promised = np.zeros(len(self.view()), np.bool_)
        if self._nominees is not None:
            promised[self._nominees.positions] = True
        return promised

    def _pass(self, judges: Mapping[str, Filter], view: View, standing: Mask) -> Mask:
        for name, judge in judges.items():
            if (verdicts := self._cycle.call(Point.FILTER, name, judge, view, standing)) is not None:
                standing = standing & (verdicts.codes == 0)
        return standing

    def view(self, *moves: Moves) -> View:
        """The rows with the nominated pods on them."""
        return View(
            self._cycle.cluster, self._rows, moves if self._nominees is None else (*moves, self._nominees)
        )

    def _filter(self, screening: Screening, moves: tuple[Moves, ...], among: Mask | None) -> None:
        view = View(self._cycle.cluster, self._rows, moves)
        for name, judge in self._cycle.filters.items():
            standing = screening.standing if among is None else screening.standing & among
            screening.add(name, self._cycle.call(Point.FILTER, name, judge, view, standing), among)

    def _find_nominees(self) -> Moves | None:
        pod, cluster = self._cycle.pod, self._cycle.cluster
        if not cluster.nominated:
            return None
        slots, positions = cluster.nominated.rivals_of(pod, cluster.nodes)
        if self._rows is not None:
            position_of = np.full(len(cluster.nodes), -1)
            position_of[self._rows] = np.arange(len(self._rows))
            positions = position_of[positions]
        order = np.argsort(positions, kind="stable")[np.count_nonzero(positions < 0) :]
        if not len(order):
            return None
        slots = slots[order]
        moves = Moves(cluster.nominated.at(slots), positions[order], np.ones(len(slots), np.int64))
        for resource, amounts in cluster.nominated.requests(slots, pod.demand.requests).items():
            moves.weights[REQUESTED, resource] = amounts
        return moves
