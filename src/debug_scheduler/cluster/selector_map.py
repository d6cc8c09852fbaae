"""Finds the selectors that match some labels without trying them all."""

from collections.abc import Hashable, Iterator
from typing import Generic, TypeVar

from debug_scheduler.model.selectors import Labels, Selector

K = TypeVar("K", bound=Hashable)
_Anchor = tuple[str, str] | None


class SelectorMap(Generic[K]):
    """Each selector is filed under the label values of one requirement that every match must meet."""

    def __init__(self) -> None:
        self._filed: dict[_Anchor, dict[K, Selector]] = {}
        self._anchors: dict[K, tuple[_Anchor, ...]] = {}

    def add(self, key: K, selector: Selector) -> None:
        choices: list[tuple[_Anchor, ...]] = [
            tuple((rule.key, value) for value in set(rule.values))
            for rule in selector.requirements
            if rule.operator == "In"
        ]
        # The least used label keeps the files short when many selectors share one, such as `tier=web`.
        anchors = min(choices, key=lambda c: sum(len(self._filed.get(a, ())) for a in c), default=(None,))
        self._anchors[key] = anchors
        for anchor in anchors:
            self._filed.setdefault(anchor, {})[key] = selector

    def remove(self, key: K) -> None:
        for anchor in self._anchors.pop(key, ()):
            del self._filed[anchor][key]
            if not self._filed[anchor]:
                del self._filed[anchor]

    def matching(self, labels: Labels) -> Iterator[K]:
        if not self._filed:
            return
        for anchor in (None, *labels.items()):
            if filed := self._filed.get(anchor):
                for key, selector in filed.items():
                    if selector.matches(labels):
                        yield key
