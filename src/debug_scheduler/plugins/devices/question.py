"""Reduces a pool to what matters to one pod, so that nodes with unlike devices can share a search."""

from functools import lru_cache
from typing import NamedTuple

from msgspec import Struct

from debug_scheduler.model.devices import Attribute, Device, DeviceSelector
from debug_scheduler.plugins.devices.cel import Fault, evaluate
from debug_scheduler.plugins.devices.claims import Option
from debug_scheduler.plugins.devices.inventory import Pool

_KEPT_LOOKS = 8
_NONE_TAKEN: frozenset[str] = frozenset()
_UNKNOWN_SELECTOR = Fault("CEL expression empty (unsupported selector type?)")

Selectors = tuple[DeviceSelector, ...]


class Broken(NamedTuple):
    """A selector that failed on a device. It is an error only if the search gets to that device."""

    of_class: bool
    text: str


class Aspect(NamedTuple):
    """Devices with equal aspects can stand in for each other."""

    taken: bool
    usable: bool
    matches: tuple[bool | Broken, ...]  # By option.
    values: tuple[Attribute | None, ...]  # By `Question.attributes`.


class Look(Struct, frozen=True, cache_hash=True, gc=False):
    aspects: tuple[Aspect, ...]
    incomplete: bool
    invalid: bool


class Question(Struct, frozen=True, cache_hash=True):
    """It holds no names, so the claims of one template all ask the same."""

    selectors: tuple[tuple[Selectors, Selectors], ...]  # By option: its class's and its own.
    attributes: tuple[str, ...]  # Those that constraints name.

    @staticmethod
    def of(requests: list[list[Option]]) -> "Question":
        options = [option for options in requests for option in options]
        names = (rule.match_attribute for option in options for rule in option.claim.spec.constraints)
        selectors = tuple((option.device_class.spec.selectors, option.wanted.selectors) for option in options)
        return _same_question(Question(selectors, tuple(dict.fromkeys(filter(None, names)))))

    def look_at(self, pool: Pool, taken: frozenset[str] | None) -> Look:
        kept: tuple[frozenset[str] | None, Look] | None = pool.looks.get(self)
        if kept is not None and kept[0] is taken:
            return kept[1]
        names = taken or _NONE_TAKEN
        if kept is None:
            aspects = tuple(self._aspect(device, device.name in names) for device, _ in pool.devices)
            if len(pool.looks) >= _KEPT_LOOKS:
                del pool.looks[next(iter(pool.looks))]
        else:
            pairs = zip(pool.devices, kept[1].aspects, strict=True)
            aspects = tuple(Aspect(device.name in names, *aspect[1:]) for (device, _), aspect in pairs)
        look = _same_look(Look(aspects, pool.incomplete, pool.duplicate is not None))
        pool.looks[self] = taken, look
        return look

    def _aspect(self, device: Device, taken: bool) -> Aspect:
        matches = tuple(_match(device, *selectors) for selectors in self.selectors)
        known = dict(device.traits.attributes) if self.attributes else {}
        if device.has_binding_conditions:  # It is not even part of "all".
            return Aspect(taken, False, (False,) * len(matches), ())
        return Aspect(taken, not device.consumes_counters, matches, tuple(map(known.get, self.attributes)))


def _match(device: Device, of_class: Selectors, own: Selectors) -> bool | Broken:
    for is_of_class, selectors in ((True, of_class), (False, own)):
        for index, selector in enumerate(selectors):
            answer = evaluate(selector.cel.expression, device.traits) if selector.cel else _UNKNOWN_SELECTOR
            if isinstance(answer, Fault):
                return Broken(is_of_class, f"selector #{index}: {answer.text}")
            if not answer:
                return False
    return True


# Equal values become one object, which makes comparing them free.
@lru_cache(maxsize=256)
def _same_question(question: Question) -> Question:
    return question


@lru_cache(maxsize=4096)
def _same_look(look: Look) -> Look:
    return look
