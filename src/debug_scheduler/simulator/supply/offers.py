"""The nodes that one pool could launch for one pod, by their labels, taints and sizes; or what stops it."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from enum import IntEnum
from typing import NamedTuple, cast

from debug_scheduler.model.demand import Amounts
from debug_scheduler.model.node import HOSTNAME, ZONE
from debug_scheduler.model.quantity import from_nanos, nanos
from debug_scheduler.model.selectors import Labels, Requirement, Selector
from debug_scheduler.model.taints import Taint, untolerated
from debug_scheduler.model.well_known import ARCH, INSTANCE_TYPE, NODE_POOL, OS, is_accelerator
from debug_scheduler.model.words import amount, listed
from debug_scheduler.objects.views import View
from debug_scheduler.simulator.supply.labels import ANOTHER, OPEN_KEYS, Conflict, Seen, choices, combinations
from debug_scheduler.simulator.supply.node_types import NodeType, is_of_machine
from debug_scheduler.simulator.supply.pools import Pool
from debug_scheduler.simulator.supply.wishes import Wish

UNBOUNDED = 2**60
_USUAL_ZONES = 3
_OF_ONE_ARCHITECTURE = (INSTANCE_TYPE, "/instance-family", "/sku-name")
_SIZE_LABELS = {
    "cpu": ("/instance-cpu", "/sku-cpu"),
    "memory": ("/instance-memory", "/sku-memory"),
}


class Stage(IntEnum):
    """How far a pod gets with a pool."""

    IDENTITY = 0  # It selects a label that only a pool can give.
    TAINT = 1
    REQUIREMENT = 2
    CLOSED = 3
    SIZE = 4
    FILTER = 5
    LIMIT = 6


class Obstacle(NamedTuple):
    stage: Stage
    text: str  # It follows the pool's name.
    taint: Taint | None = None
    smallest: Amounts = {}  # For a limit: what the smallest node that would do counts for.


class Offer(NamedTuple):
    labels: Labels
    allocatable: Amounts  # For an unknown type, the most that it could have.
    capacity: Amounts  # For an unknown type, the least.
    type: NodeType | None  # None if it is only assumed to exist.

    def holds(self, needed: Amounts) -> bool:
        absent = 0 if self.type else UNBOUNDED
        return all(self.allocatable.get(name, absent) >= value for name, value in needed.items())

    def cost(self, needed: Amounts) -> Amounts:
        """Returns what it counts for against a limit."""
        if self.type:
            return self.capacity
        # The system reserves some of every node.
        least = {name: value + (name in _SIZE_LABELS) for name, value in needed.items()} | {"nodes": 1}
        return {
            name: max(self.capacity.get(name, 0), least.get(name, 0)) for name in (*least, *self.capacity)
        }


def matching(pool: Pool, wish: Wish, varying: frozenset[str], seen: Seen) -> list[Offer] | Obstacle:
    """Returns the offers whose labels and taints suit the pod."""
    key = wish.rules, wish.pod.spec.tolerations, wish.effects, varying
    if key not in pool.cache:
        pool.cache[key] = _matching(pool, wish, varying, seen)
    return cast("list[Offer] | Obstacle", pool.cache[key])


def _matching(pool: Pool, wish: Wish, varying: frozenset[str], seen: Seen) -> list[Offer] | Obstacle:
    values = choices(pool, wish.rules, varying, seen)
    if isinstance(values, Conflict) and not is_of_machine(values.key):
        return Obstacle(Stage.IDENTITY, _conflict(pool, wish, values.key))
    if taints := untolerated(pool.taints, wish.pod.spec.tolerations, wish.effects):
        return Obstacle(Stage.TAINT, f"has the taint {taints[0]}, which the pod does not tolerate", taints[0])
    if isinstance(values, Conflict):
        return Obstacle(Stage.REQUIREMENT, _conflict(pool, wish, values.key))
    if pool.closed:
        return Obstacle(Stage.CLOSED, pool.closed)
    offers = [*_known(pool, wish, values, varying), *_assumed(pool, wish, values, varying)]
    if not offers:
        asked = [str(each) for each in wish.rules if is_of_machine(each.key)]
        return Obstacle(Stage.REQUIREMENT, f"allows no node type{f' with {listed(asked)}' * bool(asked)}")
    return offers


def _conflict(pool: Pool, wish: Wish, key: str) -> str:
    asked = listed([str(each) for each in wish.rules if each.key == key])
    own = [each.text for each in pool.rules if each.requirement.key == key]
    if not asked:
        return f"has requirements that no node can meet: {listed(own)}"
    if key == HOSTNAME:
        return "cannot create the specific node that the pod names"
    if key in pool.labels or own:
        has = (
            f"labels its nodes {key}={pool.labels[key]}" if key in pool.labels else f"requires {listed(own)}"
        )
        return f"{has}, and the pod asks for {asked}"
    return f"gives no node the label that the pod asks for, {asked}"


def _known(
    pool: Pool, wish: Wish, values: dict[str, list[str | None]], varying: frozenset[str]
) -> Iterator[Offer]:
    is_open = OPEN_KEYS if pool.known_keys is not None and pool.is_karpenters else ()
    free = {
        key: [each for each in found if each != ANOTHER and (key, each) != (OS, "windows")] or found[:1]
        for key, found in values.items()
        if pool.is_karpenters
        and key != HOSTNAME
        and (not is_of_machine(key) or (key in is_open and key not in (pool.known_keys or ())))
    }
    fills, asked = combinations(free, varying), Selector(tuple(r for r in wish.rules if r.key != HOSTNAME))
    own = Selector(tuple(each.requirement for each in pool.rules if each.requirement.key not in free))
    fixed = Selector.equal_to({k: v for k, v in pool.labels.items() if is_of_machine(k)})
    for each in pool.types:
        is_its_own = View(each.model).labels.get(NODE_POOL) == pool.name
        if _meets(own, each.labels, if_absent=is_its_own) and _meets(fixed, each.labels, if_absent=True):
            for fill in fills:
                if asked.matches(labels := {**fill, **each.labels, **pool.labels}):
                    yield Offer(labels, each.allocatable, each.capacity, each)


def _meets(selector: Selector, labels: Labels, *, if_absent: bool) -> bool:
    if not if_absent:
        return selector.matches(labels)
    return all(rule.key not in labels or rule.accepts(labels[rule.key]) for rule in selector.requirements)


def _assumed(
    pool: Pool, wish: Wish, values: dict[str, list[str | None]], varying: frozenset[str]
) -> Iterator[Offer]:
    """Yields a type that nothing shows, within the bounds that the rules set."""
    rules = [*(each.requirement for each in pool.rules), *wish.rules]
    if pool.known_keys is not None:
        needed = (rule.key for rule in rules if is_of_machine(rule.key) and not rule.accepts(None))
        if not pool.is_karpenters or all(key in pool.known_keys or key in OPEN_KEYS for key in needed):
            return
    for key in (key for key in values if key.endswith(_OF_ONE_ARCHITECTURE)) if ARCH in values else ():
        shown = {each.labels.get(key): each.labels.get(ARCH) for each in pool.types}
        if all(shown.get(value) not in (None, *values[ARCH]) for value in values[key]):
            return
    zones = [each for each in values.get(ZONE, ()) if each not in (ANOTHER, None)]
    values = values | ({ZONE: [*zones]} if len(zones) >= _USUAL_ZONES else {})
    bounds = {name: _bounds(name, rules, values, pool.types) for name in _SIZE_LABELS}
    for labels in combinations({k: v for k, v in values.items() if k != HOSTNAME}, varying):
        yield Offer(
            {**labels, **pool.labels},
            {name: most for name, (_, most) in bounds.items()},
            {name: least for name, (least, _) in bounds.items()},
            None,
        )


def _bounds(
    resource: str, rules: list[Requirement], values: dict[str, list[str | None]], types: Sequence[NodeType]
) -> tuple[int, int]:
    """Returns the least capacity and the most allocatable that such a type can have."""
    least, most = 0, UNBOUNDED
    for key in {rule.key for rule in rules if rule.key.endswith(_SIZE_LABELS[resource])}:
        operators = {rule.operator for rule in rules if rule.key == key}
        if sizes := list(_sizes(resource, values[key])):
            least = max(least, min(sizes)) if operators & {"In", "Gt"} and resource == "cpu" else least
            most = min(most, max(sizes) - 1) if operators & {"In", "Lt"} else most
    if any(rule.key == INSTANCE_TYPE and rule.operator == "In" for rule in rules):
        named = [each for each in types if each.labels.get(INSTANCE_TYPE) in values[INSTANCE_TYPE]]
        if {each.labels[INSTANCE_TYPE] for each in named} == set(values[INSTANCE_TYPE]):
            least = max(least, min(each.capacity.get(resource, 0) for each in named))
            most = min(most, max(each.allocatable.get(resource, 0) for each in named))
    return least, most


def _sizes(resource: str, values: Iterable[str | None]) -> Iterator[int]:
    """Clouds give memory in these labels as a number of Mi."""
    for value in filter(None, values):
        with suppress(ValueError):
            yield from_nanos(
                resource, nanos(f"{value}Mi" if resource == "memory" and value.isdigit() else value)
            )


def large_enough(pool: Pool, offers: Collection[Offer], needed: Amounts) -> list[Offer] | Obstacle:
    found = [each for each in offers if each.holds(needed)]
    if not found:
        short = [name for name in needed if not any(each.holds({name: needed[name]}) for each in offers)]
        size = size_text({name: needed[name] for name in short or needed})
        return Obstacle(Stage.SIZE, f"has no node type with room for {size}, DaemonSets included")
    for rule in pool.rules if all(each.type for each in found) else ():
        key = rule.requirement.key
        if is_of_machine(key) and (count := len({each.labels.get(key) for each in found})) < rule.min_values:
            text = (
                f"wants a choice of {rule.min_values} values for {key} (minValues), and {count} suit the pod"
            )
            return Obstacle(Stage.SIZE, text)
    return found


def within_limits(
    pool: Pool, offers: Collection[Offer], needed: Amounts, used: Amounts
) -> list[Offer] | Obstacle:
    def exceeded(offer: Offer) -> list[str]:
        cost = offer.cost(needed)
        return [name for name, limit in pool.limits.items() if used.get(name, 0) + cost.get(name, 0) > limit]

    if found := [each for each in offers if not exceeded(each)]:
        return found
    nearest = min(offers, key=lambda each: (not each.type, len(exceeded(each)), price_rank(each)))
    name, cost = exceeded(nearest)[0], nearest.cost(needed)
    count = f"{amount(name, used.get(name, 0))} of {amount(name, pool.limits[name])}"
    if not pool.is_karpenters:
        text = "is at its maximum size" + f" ({count} nodes)" * bool(pool.members)
    elif used.get(name, 0) >= pool.limits[name]:
        text = f"is at its limit: it has {count} in spec.limits.{name}"
    else:
        size = amount(name, cost[name]) if nearest.type else f"at least {amount(name, needed.get(name, 0))}"
        text = f"is too near its limit: it has {count} in spec.limits.{name}, and the node would add {size}"
    return Obstacle(Stage.LIMIT, text, smallest=cost if nearest.type else {k: 2 * v for k, v in cost.items()})


def price_rank(offer: Offer) -> tuple[int, ...]:
    """Prices are not known, but devices cost the most, and then size."""
    capacity = offer.capacity
    devices = sum(value for name, value in capacity.items() if is_accelerator(name))
    return devices, capacity.get("cpu", 0), capacity.get("memory", 0)


def size_text(amounts: Amounts) -> str:
    shown = {name: value for name, value in amounts.items() if name != "pods"} or amounts
    return listed([f"{amount(name, value)} {name}" for name, value in shown.items()], most=6)
