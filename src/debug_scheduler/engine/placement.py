"""From a chosen node to a bound pod: Reserve, Permit, PreBind, Bind and PostBind."""

from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass
from enum import Enum
from functools import partial
from typing import Any, NamedTuple

from debug_scheduler.config.catalog import Point
from debug_scheduler.engine.profile import Profile
from debug_scheduler.framework.cycle import PluginError
from debug_scheduler.framework.decision import Decision, Outcome, no_fit_message
from debug_scheduler.framework.effects import RemoteWork
from debug_scheduler.framework.plugin import Binding, PermitWait
from debug_scheduler.framework.trace import SKIPPED, SUCCESS, WAIT
from debug_scheduler.framework.verdicts import PluginRejection, Rejection
from debug_scheduler.framework.waiting import HeldPod


@dataclass(slots=True)
class BlockingCall:
    """Call `run`, which may block in users' `plugins`, or in an extender if none are named."""

    point: Point
    plugins: list[str]
    phase: Callable[[], Any]
    result: Any = None

    def run(self) -> None:
        self.result = self.phase()


class PreBindWrites(NamedTuple):
    """Await `work`. Without an API server, drop it: the reservation stands."""

    plugin: str
    work: RemoteWork


class CreateBinding(NamedTuple):
    plugin: str


class Stage(Enum):
    BOUND_BY_OTHER = "a plugin or an extender has bound the pod, so no Binding carried its annotations"
    BOUND = "the decision is final"
    POST_BIND = "call `post_bind`, which may block"
    FAILED = "call `Scheduler.abandon`, and report the failure"


# For a HeldPod, wait until it is settled or its time is up, and call `Scheduler.end_wait`.
Step = HeldPod | BlockingCall | PreBindWrites | CreateBinding | Stage


class Placement:
    """A failure changes the decision, and no plugin is called after it but to unreserve."""

    def __init__(self, profile: Profile, decision: Decision, at_pre_bind: dict[str, "Placement"]) -> None:
        """While its PreBind writes last it is in `at_pre_bind`, by UID. Taking it out calls off the bind."""
        self._at_pre_bind = at_pre_bind
        self.called_off = ""  # Why.
        self.profile, self.decision, self.node = profile, decision, decision.node
        self.waiting: HeldPod | None = None

    @property
    def failed(self) -> bool:
        return self.decision.outcome is not Outcome.SCHEDULED

    def reserve(self) -> None:
        for name, plugin in self.profile.at[Point.RESERVE].items():
            self._call(Point.RESERVE, name, plugin.reserve)

    def permit(self) -> None:
        """Leaves `waiting` set if a plugin asked to wait."""
        timeouts = {}
        for name, plugin in self.profile.at[Point.PERMIT].items():
            if self.failed:
                return
            result = self._call(Point.PERMIT, name, plugin.permit)
            self.decision.trace.permit_timeouts[name] = 0.0
            if isinstance(result, PermitWait):
                timeouts[name] = self.decision.trace.permit_timeouts[name] = result.seconds
                self.decision.trace.note(Point.PERMIT, name, WAIT)
        if timeouts and not self.failed:
            self.waiting = HeldPod(self.decision.pod.on(self.node), timeouts)

    def steps(self) -> Iterator[Step]:
        """The driver performs each step, and calls `fail` or `reject` if it goes wrong."""
        try:
            yield from self._steps_to_bind()
        except Exception as error:
            self.fail(error)
        yield Stage.FAILED if self.failed else Stage.BOUND
        if not self.failed and self.profile.at[Point.POST_BIND]:
            yield Stage.POST_BIND

    def _steps_to_bind(self) -> Iterator[Step]:
        if self.waiting is not None:
            yield self.waiting
            if self.waiting.failure is not None and not self.failed:
                self.reject(None, self.waiting.failure)
        uid, writer = self.decision.pod.uid, ""
        for name, plugin in self.profile.at[Point.PRE_BIND].items():
            pre_bind = partial(self._call, Point.PRE_BIND, name, plugin.pre_bind)
            if work := (yield from self._result_of(Point.PRE_BIND, [name], pre_bind)):
                if not writer:
                    self._at_pre_bind[uid] = self
                writer = name
                yield PreBindWrites(name, work)
        # One `pop` settles the race with a preemptor, whose attempt may be on another thread.
        if writer and self._at_pre_bind.pop(uid, None) is None and not self.failed:
            self.fail(PluginError(Point.PRE_BIND, writer, self.called_off or "preempted"))
        if binder := (yield from self._result_of(Point.BIND, self.profile.at[Point.BIND], self._bind)):
            yield CreateBinding(binder)
        elif not self.failed:
            yield Stage.BOUND_BY_OTHER

    def _result_of(
        self, point: Point, plugins: Iterable[str], phase: Callable[[], Any]
    ) -> Generator[Step, None, Any]:
        """Only a phase that may block is left to the driver."""
        if self.failed:
            return None
        extenders = self.decision.cycle.extenders
        if point is Point.BIND and extenders is not None and extenders.binds(self.decision.pod):
            call = BlockingCall(point, [], phase)
        elif users := [name for name in plugins if point in self.profile.plugins[name].users_points]:
            call = BlockingCall(point, users, phase)
        else:
            return phase()
        yield call
        return call.result

    def _bind(self) -> str:
        """The plugin for which the driver must create the Binding; "" if that is done, or has failed."""
        cycle = self.decision.cycle
        if cycle.extenders is not None and cycle.extenders.bind(cycle, self.node):
            return ""
        for name, plugin in self.profile.at[Point.BIND].items():
            result = self._call(Point.BIND, name, plugin.bind)
            if result is not Binding.SKIP:
                return name if result is Binding.CREATE else ""
            cycle.trace.note(Point.BIND, name, SKIPPED)
        self.fail(PluginError(Point.BIND, name, "every Bind plugin skipped the pod"))
        return ""

    def post_bind(self) -> list[PluginError]:
        plugins = self.profile.at[Point.POST_BIND].items()
        return self._notify(Point.POST_BIND, {name: plugin.post_bind for name, plugin in plugins})

    def unreserve(self) -> list[PluginError]:
        plugins = reversed(self.profile.at[Point.RESERVE].items())
        errors = self._notify(Point.RESERVE, {name: plugin.unreserve for name, plugin in plugins})
        self.decision.patches += tuple(self.decision.cycle.undoing)
        return errors

    def fail(self, error: Exception) -> None:
        known = error if isinstance(error, PluginError) else PluginError.internal(Point.BIND, error)
        self.decision.fail_with(known)

    def reject(self, point: Point | None, failure: PluginRejection) -> None:
        decision = self.decision
        decision.outcome, decision.node = Outcome.UNSCHEDULABLE, ""
        decision.message = no_fit_message(1, Counter(reason.text for reason in failure.rejection.reasons))
        decision.rejected_by, decision.trace.refusal = frozenset([failure.plugin]), failure
        if point is not None:
            decision.trace.note(point, failure.plugin, failure.rejection.message)

    def _call(self, point: Point, name: str, phase: Callable[..., Any]) -> Any:
        if self.failed:
            return None
        cycle = self.decision.cycle
        try:
            result = cycle.call(point, name, phase, cycle, self.node)
        except PluginError as error:
            self.decision.fail_with(error)
            return None
        if isinstance(result, Rejection):
            self.reject(point, PluginRejection(name, result))
            return None
        cycle.trace.note(point, name, SUCCESS)
        return result

    def _notify(self, point: Point, phases: dict[str, Callable[..., None]]) -> list[PluginError]:
        """These cannot change the outcome, so every plugin is called and the errors are only returned."""
        cycle, errors = self.decision.cycle, []
        for name, phase in phases.items():
            try:
                cycle.call(point, name, phase, cycle, self.node)
            except PluginError as error:
                errors.append(error)
        return errors
