"""What keeps a pod's devices from some nodes or from all, and what might be done about it."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cached_property

import numpy as np

from debug_scheduler.cluster.arrays import Mask
from debug_scheduler.documents.secrets import public_message
from debug_scheduler.framework.diagnosis import BY_NEED, Account, Case, Confinement, Diagnosis, NodeFinding
from debug_scheduler.framework.proposals import Proposal, keeps_too_little
from debug_scheduler.framework.reasons import Reason
from debug_scheduler.model.quantity import nanos
from debug_scheduler.model.words import listed
from debug_scheduler.plugins.devices import conditions
from debug_scheduler.plugins.devices.extended import UNWRITTEN
from debug_scheduler.plugins.devices.fitting import Fitting
from debug_scheduler.plugins.devices.holders import DeviceHolders
from debug_scheduler.plugins.devices.missing import Missing
from debug_scheduler.plugins.devices.proposals import DeviceChanges
from debug_scheduler.plugins.devices.reasons import (
    ALLOCATED_ELSEWHERE,
    CANNOT_ALLOCATE,
    CLAIM_DELETING,
    CLAIM_LEFT_OVER,
    CLAIM_MISSING,
    CLASS_MISSING,
    INVALID_POOLS,
    TIMED_OUT,
)
from debug_scheduler.plugins.devices.supply import HELD, Standing, State, Supply, pool_trouble, supplies_in

_OF_SEARCH = (CANNOT_ALLOCATE.code, INVALID_POOLS.code, TIMED_OUT.code)
_CAUSES_NAMED = 4
_ADVICE = {
    State.UNPUBLISHED: "look at the driver {}, which has not published all its ResourceSlices",
    State.INVALID: "check the driver {}, whose ResourceSlices are invalid",
    State.TAINTED: "find out from the driver {} why it tainted them",
    State.GATED: "use a version or a feature gate that allocates these devices of {}",
}


class DevicesDiagnosis(Diagnosis):
    def __init__(self, case: Case, prepare: Callable[[], Fitting | None]) -> None:
        """`prepare` gives None if a claim or a class is missing."""
        super().__init__(case)
        self._prepare, self._holders, self._changes = prepare, DeviceHolders(case), DeviceChanges(case)
        self._missing = Missing(case)
        self._supplies: dict[int, list[list[Supply]]] = {}

    @cached_property
    def _fitting(self) -> Fitting | None:
        return self._prepare()

    def _supplies_at(self, row: int) -> list[list[Supply]]:
        if row not in self._supplies and (fitting := self._fitting):
            node = self.nodes.nodes[row]
            pools = fitting.inventory.pools_on(node)
            self._supplies[row] = supplies_in(fitting.order_for(node), pools, fitting.ledger)
        return self._supplies.get(row, [])

    def _short_at(self, row: int) -> list[Supply]:
        """For each request that cannot be met even alone, the option that comes nearest."""
        nearest_options = (min(options, key=_distance) for options in self._supplies_at(row))
        return [supply for supply in nearest_options if supply.missing > 0]

    def confinement(self, reason: Reason, failing: Mask, among: Mask) -> Confinement | None:
        if reason.code == ALLOCATED_ELSEWHERE.code and not any(self._given_up()):
            return Confinement(failing, "its allocated devices", BY_NEED, self._allocated_where())
        if reason.code not in _OF_SEARCH:
            return None
        bare = np.zeros(len(failing), np.bool_)
        for row in np.flatnonzero(failing & among).tolist():
            bare[row] = any(not supply.devices for supply in self._short_at(row))
        return Confinement(bare, "the devices that it needs", BY_NEED)

    def _allocated_where(self) -> str:
        pinned, nodes = self._fitting.pinned if self._fitting else [], self.nodes.nodes
        reach = np.array(
            [all(where.matches(n.name, n.labels) for _, where in pinned) for n in nodes], np.bool_
        )
        place = (
            f"on {self.case.places.described(reach)}"
            if reach.any()
            else "where no single node can use them all"
        )
        return f"its devices are already allocated {place}"

    def account(self, reasons: Sequence[Reason], nodes: Mask, where: str) -> Account:
        reason = reasons[0]
        if reason.code == CLASS_MISSING.code:
            return self._missing.no_class(str(reason.subjects[1]))
        if reason.code == CLAIM_MISSING.code:
            return self._missing.no_claim()
        if reason.code == CLAIM_DELETING.code:
            return Account(
                "its ResourceClaim is being deleted",
                "stop the pods that still use the claim. When it is gone, create it again",
            )
        if reason.code == ALLOCATED_ELSEWHERE.code and any(self._given_up()):
            return Account(listed(list(self._given_up())), "look at the devices' driver")
        if reason.code == ALLOCATED_ELSEWHERE.code:
            return Account(
                self._allocated_where(), "stop the other pods that use the claim, or give it its own"
            )
        if reason.code not in _OF_SEARCH or reason.code == TIMED_OUT.code:
            return super().account(reasons, nodes, where)
        row = min(
            np.flatnonzero(nodes).tolist(), key=lambda row: sorted(map(_distance, self._short_at(row)))[::-1]
        )
        if short := self._short_at(row):
            return self._shortage(max(short, key=_distance), where, row if nodes.sum() > 1 else None)
        wishes = list(dict.fromkeys(options[0].wish for options in self._supplies_at(row)))
        return Account(f"no choice among the free devices on {where} gives it {listed(wishes)}")

    def _shortage(self, supply: Supply, where: str, example: int | None) -> Account:
        """`example` is the row that `supply` is of, if `where` names several nodes."""
        if not supply.devices:
            return self._missing.no_device(supply.option, where)
        if len(supply.devices) < supply.wanted:
            return Account(f"it needs {supply.wish}, and there are at most {len(supply.devices)} on {where}")
        hindered = [each for each in supply.devices if each.state is not State.FREE]
        states = [state for state, _ in Counter(each.state for each in hindered).most_common()]
        first = next(each for each in hindered if each.state is states[0])
        words = [
            f"tainted {first.taint}" if first.taint and each is first.state else each.value for each in states
        ]
        some = "too many of those" if supply.count_of(State.FREE) else "those"
        text = f"it needs {supply.wish}, and {some} on {where} are {' or '.join(words)}"
        if holders := self._holders.named(holding for each in hindered for holding in each.holdings):
            there = "" if example is None else f"on {self.case.places.short(self.nodes.names[example])}, "
            text += f": {there}they are held by {holders}"
        if first.taint and first.taint.rule:
            return Account(text, f"delete DeviceTaintRule {first.taint.rule} once its reason is gone")
        return Account(text, _ADVICE.get(first.state, "").format(first.device.traits.driver))

    def _given_up(self) -> Iterator[str]:
        for claim in self._fitting.given_up if self._fitting else ():
            if failed := conditions.failure(claim):
                why = public_message(failed.message) or failed.reason
                yield f"a device of claim {claim.metadata.name} reports {failed.type} ({why})"
            else:
                yield f"claim {claim.metadata.name} waited too long for {listed(conditions.pending(claim))}"

    def overall(self, reason: Reason, failing: Mask) -> Iterator[str]:
        yield from super().overall(reason, failing)
        if reason.code == CLASS_MISSING.code:
            yield (
                f"The classes are {listed(sorted(self._missing.classes), most=8)}."
                if self._missing.classes
                else "There are no classes."
            )

    def at_node(self, reason: Reason, row: int) -> NodeFinding:
        fitting, node = self._fitting, self.nodes.nodes[row]
        if fitting is None:
            return NodeFinding()
        if reason.code == ALLOCATED_ELSEWHERE.code and fitting.given_up:
            return NodeFinding(list(self._given_up()))
        if reason.code == CLAIM_LEFT_OVER.code:
            return NodeFinding(
                [
                    f"claim {claim.metadata.name} is left from an earlier attempt"
                    for claim in fitting.leftovers
                ]
            )
        if reason.code == ALLOCATED_ELSEWHERE.code:
            far = [claim for claim, where in fitting.pinned if not where.matches(node.name, node.labels)]
            return NodeFinding(
                [f"claim {claim.metadata.name} has devices that it does not reach" for claim in far]
            )
        if reason.code not in _OF_SEARCH:
            return NodeFinding()
        details, holdings = [], []
        for supply in (supply for options in self._supplies_at(row) for supply in options):
            details += [str(supply), *self._causes(supply.devices)]
            holdings += [holding for each in supply.devices for holding in each.holdings]
        if reason.code == INVALID_POOLS.code:
            troubles = [pool_trouble(pool) for pool in fitting.inventory.pools_on(node) if pool.fault]
            details += [text for text in troubles if not any(text in detail for detail in details)]
        return NodeFinding(list(dict.fromkeys(details)), self._holders.pods(holdings))

    def _causes(self, devices: list[Standing]) -> Iterator[str]:
        by_cause: dict[str, list[Standing]] = {}
        for each in devices:
            if each.state is not State.FREE:
                by_cause.setdefault(each.cause, []).append(each)
        for cause, alike in list(by_cause.items())[:_CAUSES_NAMED]:
            holders = self._holders.named(holding for each in alike for holding in each.holdings)
            names = listed([each.device.name for each in alike])
            yield f"{names}: {cause}" + (f"; held by {holders}" if holders else "")

    def clears(self, reason: Reason, row: int) -> str | None:
        if reason.code == ALLOCATED_ELSEWHERE.code and any(self._given_up()):
            return "the claim is allocated again, and its devices then become ready"
        if reason.code not in (CANNOT_ALLOCATE.code, INVALID_POOLS.code) or self._fitting is None:
            return reason.clears
        if (would_fit := self._fitting.would_fit_if_all_were_free(self.nodes.nodes[row])) is not False:
            return CANNOT_ALLOCATE.reasons[0].clears if would_fit else None
        short = self._short_at(row)
        if not short or any(len(supply.devices) < supply.wanted for supply in short):
            pools = self._fitting.inventory.pools_on(self.nodes.nodes[row])
            return None if any(pool.incomplete and pool.listed for pool in pools) else ""

        def suffices(*states: State) -> bool:
            return all(supply.count_of(State.FREE, *HELD, *states) >= supply.wanted for supply in short)

        if suffices():  # So a constraint is in the way.
            return ""
        if suffices(State.UNPUBLISHED, State.INVALID):
            return "the driver publishes a complete and valid pool"
        # A driver may lift its own taint, and a rule stays until someone deletes it.
        by_rule = any(each.taint and each.taint.rule for supply in short for each in supply.devices)
        return "the driver lifts its taint" if suffices(State.TAINTED) and not by_rule else ""

    def variant(self, row: int) -> Hashable:
        return tuple((len(supply.devices), supply.missing) for supply in self._short_at(row))

    def proposals(self, reason: Reason, row: int) -> Iterator[Proposal]:
        if reason.code == CLASS_MISSING.code:
            yield from self._missing.other_classes(str(reason.subjects[1]))
        elif reason.code == CLAIM_MISSING.code:
            yield from self._missing.other_claims()
        elif reason.code in _OF_SEARCH:
            for supply in self._short_at(row)[:1]:
                yield from self._for_shortage(supply)

    def _for_shortage(self, supply: Supply) -> Iterator[Proposal]:
        """The search itself adds nodes like one that has such devices."""
        option, changes, free = supply.option, self._changes, supply.count_of(State.FREE)
        yield from self._missing.other_drivers(option)
        idle = (self._holders.idle(each.holdings) for each in supply.devices)
        enough = [claim for claims in list(filter(None, idle))[: supply.missing] for claim in claims]
        yield from changes.freeing(list({claim.key: claim for claim in enough}.values()))
        is_enough = not keeps_too_little(free, supply.wanted)
        if option.claim.metadata.name == UNWRITTEN:
            served = self._fitting.served.items() if self._fitting and is_enough else ()
            yield from (changes.less_of(name, free) for name, each in served if each is option.device_class)
            return
        # A pod would be evicted for NoExecute, which says that the device must not be used at all.
        for taint in {
            each.taint: None for each in supply.devices if each.taint and each.taint.effect != "NoExecute"
        }:
            yield from changes.tolerating(option, taint)
        if is_enough and not option.wants_all:
            yield from changes.fewer(option, free)
        rooms = [each.room for each in supply.devices if each.room and each.room[1] > 0]
        if rooms:
            name, room = max(rooms, key=lambda room: room[1])
            if not keeps_too_little(room, nanos(option.wanted.capacity.requests.get(name, 0))):
                yield from changes.smaller(option, name, room)


def _distance(supply: Supply) -> tuple[bool, int, int]:
    """Less for a request that is nearer to being met."""
    return not supply.devices, max(supply.wanted - len(supply.devices), 0), supply.missing
