"""The changes that would let a pool add a node for a pod. The simulator checks each."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from functools import partial
from itertools import combinations, islice

from debug_scheduler.explanation.fixes.editing import Plan, edits_of
from debug_scheduler.explanation.fixes.ranking import Tried
from debug_scheduler.explanation.fixes.trying import Trier
from debug_scheduler.explanation.probe import Probe
from debug_scheduler.framework.proposals import MODERATE, SLIGHT, ObjectEdit, Proposal, setting
from debug_scheduler.framework.tolerating import tolerate
from debug_scheduler.model import kinds
from debug_scheduler.model.quantity import show
from debug_scheduler.model.words import listed
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.store import Ref, changed, clone
from debug_scheduler.simulator.loading import pod_of
from debug_scheduler.simulator.supply.labels import ANOTHER
from debug_scheduler.simulator.supply.offers import Stage
from debug_scheduler.simulator.supply.planning import Round, pick
from debug_scheduler.simulator.supply.pools import Pool
from debug_scheduler.simulator.supply.prospects import Prospect, prospect_of

_MOST_CHANGES, _MOST_RULES, _MOST_DOUBLINGS, _MOST_RIVALS = 4, 10, 9, 200
_GIBI = 2**30


class Remedies:
    def __init__(self, probe: Probe, trier: Trier, first: Prospect) -> None:
        self._probe, self._trier, self._first = probe, trier, first
        self._start, self._pool = trier.start, first.pool
        self.in_the_way: list[str] = []  # The NodePool's requirements that the first change widens.

    def find(self) -> Tried | None:
        """Removes one obstacle after another, and then raises the limits until every replica has a node."""
        plan: Plan = ()
        prospect: Prospect | None = self._first
        while prospect and prospect.obstacle and prospect.obstacle.stage is not Stage.LIMIT:
            changes = list(self._changes(prospect, plan))
            if not changes or len(plan) >= _MOST_CHANGES:
                return None
            plan += tuple(changes)
            prospect = self._after(plan)
        if prospect is None:
            return None
        best, enough = None, 0
        for nodes in (0, *(2**n for n in range(_MOST_DOUBLINGS))):
            if tried := self._try(plan, self._raising(prospect, nodes)):
                if tried.result.helps and not (best and best.is_as_good_as(tried)):
                    best, enough = tried, nodes
                if tried.result.is_complete:
                    break
        if best and self._pool.limits and (rivals := self._rivals()):
            return self._try(plan, self._raising(prospect, enough, rivals))
        return best

    def _try(self, plan: Plan, more: Iterable[Proposal]) -> Tried | None:
        whole = self._trier.completed((*plan, *more))
        return Tried(whole, (), self._trier.run(whole, autoscales=True)) if whole else None

    def _rivals(self) -> Counter[str]:
        """Returns what the other Pending pods would take of the limits. They may well come first."""
        start, own, taken = self._start, set(map(Ref.of, self._trier.stuck)), Counter[str]()
        waiting = (each for each in start.cluster.given.pending_pods if Ref.of(each) not in own)
        others = [pod_of(each, start.store.features) for each in islice(waiting, _MOST_RIVALS)]
        if not others or not self._pool.is_karpenters:
            return taken
        batch = Round(start.supply, start.store, closed_zones=start.closed_zones)
        batch.pools = [start.supply.pool_of(changed(self._pool.manifest, spec={"limits": None}))]
        with self._probe.cluster.supposing():
            batch.add_all(
                (each for each in others if not (each.spec.gates or each.is_daemon)), may_assume=True
            )
        for request in batch.requests:
            taken.update(pick(request.offers, None).cost(request.needed))
        return taken

    def _after(self, plan: Plan, edited: Manifest | None = None) -> Prospect | None:
        edits = edits_of(plan, self._trier.stuck, self._trier.workload)
        found = edited or next((each for each in edits.results if each["kind"] == kinds.NODE_POOL.name), None)
        pool = self._start.supply.pool_of(found) if found else self._pool
        with self._trier.applied(plan) as pod:
            return prospect_of(self._start.supply, self._start.store, pod, self._start.closed_zones, pool)

    def _changes(self, prospect: Prospect, plan: Plan) -> Iterator[Proposal]:
        assert prospect.obstacle is not None
        if taint := prospect.obstacle.taint:
            gives_up = "" if self._first.is_named else f"That taint may reserve {self._pool} for other pods."
            text = f"tolerate the taint {taint} of {self._pool}"
            yield Proposal(text, SLIGHT, partial(tolerate, taint), in_place=True, gives_up=gives_up)
        elif self._pool.is_karpenters and prospect.obstacle.stage is not Stage.CLOSED:
            yield from self._widening(prospect.pool, plan)

    def _widening(self, pool: Pool, plan: Plan) -> Iterator[Proposal]:
        """Finds the fewest requirements without which a node would do, and lets that node through."""
        rules = range(min(len(pool.rules), _MOST_RULES))
        found = []
        for count in (1, 2):
            for left_out in combinations(rules, count):
                freed = self._after(plan, _without(pool.manifest, left_out))
                if freed and freed.request:
                    found.append((bool(freed.doubt), left_out, pick(freed.request.offers, None).labels))
            if found:
                break
        if not found:
            return
        _, left_out, labels = min(found, key=lambda each: each[0])
        self.in_the_way = self.in_the_way or [pool.rules[index].text for index in left_out] * (not plan)
        for index in left_out:
            rule, written = pool.rules[index], _requirements(pool.manifest)[index]
            value = labels.get(rule.requirement.key)
            wider = _wider(written, None if value == ANOTHER else value)
            how = f"widen the requirement {rule.text} of {pool} to allow {value}"
            if wider is None:
                how = f"remove the requirement {rule.text} from {pool}"
            elif rule.requirement.accepts(value):
                how = f"remove minValues from the requirement {rule.text} of {pool}"
            yield Proposal(
                how,
                MODERATE,
                objects=(ObjectEdit(self._pool.manifest, partial(_replace, written, wider)),),
                caution=f"Other pods of {pool} may then get such nodes too.",
            )

    def _raising(
        self, prospect: Prospect, nodes: int, rivals: Counter[str] | None = None
    ) -> Iterator[Proposal]:
        """Makes room under the limits for so many of the smallest node that would do."""
        pool, request = self._pool, prospect.request
        if request:
            each = pick(request.offers, None).cost(request.needed)
        else:
            each = prospect.obstacle.smallest if prospect.obstacle else {}
        used = self._start.supply.usage(pool, self._start.store) + (rivals or Counter())
        wanted = {name: _rounded(name, used[name] + nodes * each.get(name, 0)) for name in pool.limits}
        raised = {
            name: show(name, value)
            for name, value in wanted.items()
            if used[name] + nodes * each.get(name, 0) > pool.limits[name]
        }
        if raised and (nodes or rivals) and pool.is_karpenters:
            steps = [
                f"spec.limits.{name} from {show(name, pool.limits[name])} to {to}"
                for name, to in raised.items()
            ]
            caution = (
                "That includes room for the other Pending pods that wait for this pool." if rivals else ""
            )
            edit = ObjectEdit(pool.manifest, setting("spec", "limits", **raised))
            yield Proposal(
                f"raise the limit of {pool}: {listed(steps)}", SLIGHT, objects=(edit,), caution=caution
            )


def _rounded(resource: str, value: int) -> int:
    step = {"cpu": 1000, "memory": _GIBI, "ephemeral-storage": _GIBI}.get(resource, 1)
    return -(-value // step) * step


def _requirements(pool: Manifest) -> list[Manifest]:
    found: list[Manifest] = pool["spec"]["template"]["spec"]["requirements"]
    return found


def _without(pool: Manifest, left_out: Collection[int]) -> Manifest:
    """It has no limits either, as those are raised last."""
    made = clone(changed(pool, spec={"limits": None}))
    _requirements(made)[:] = [each for index, each in enumerate(_requirements(made)) if index not in left_out]
    return made


def _wider(written: Manifest, value: str | None) -> Manifest | None:
    """Returns None if the requirement has to go."""
    operator, values = written["operator"], written.get("values", [])
    if value is None:
        return None
    if "minValues" in written and (operator == "Exists" or (value in values) == (operator == "In")):
        return {key: each for key, each in written.items() if key != "minValues"}
    if operator == "In":
        return written | {"values": [*values, value]}
    if operator == "NotIn":
        rest = [each for each in values if each != value]
        return written | {"values": rest} if rest else None
    step = {"Gt": -1, "Lt": 1, "Gte": 0, "Lte": 0}.get(operator)
    return written | {"values": [str(int(value) + step)]} if step is not None and value.isdecimal() else None


def _replace(written: Manifest, wider: Manifest | None, pool: Manifest) -> None:
    kept = (wider if each == written else each for each in _requirements(pool))
    _requirements(pool)[:] = list(filter(None, kept))
