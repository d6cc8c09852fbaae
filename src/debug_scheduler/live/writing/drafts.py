"""The annotations that one write may carry: the fullest first, and less after each refusal."""

from collections.abc import Container, Iterator, Mapping
from datetime import UTC, datetime
from typing import NamedTuple

from debug_scheduler.annotations import keys
from debug_scheduler.annotations.rendering import (
    DETAILS,
    Annotations,
    Detail,
    Limit,
    Room,
    SizeLimits,
    annotate,
)
from debug_scheduler.annotations.tenancy import why_nodes_are_hidden
from debug_scheduler.framework.decision import Decision


class Draft(NamedTuple):
    values: Mapping[str, str | None]  # None removes a key.
    annotations: Annotations | None = None  # If it renews the results.

    @property
    def detail(self) -> Detail:
        return self.annotations.detail if self.annotations else "none"

    @property
    def removes(self) -> bool:
        return None in self.values.values()


def removal(existing: Mapping[str, str], plugins_keys: Container[str] = ()) -> dict[str, None]:
    return {key: None for key in existing if keys.is_result(key) or key in plugins_keys}


class Drafts:
    def __init__(self, decision: Decision, limits: SizeLimits, most: Detail, *, renew: bool) -> None:
        """Unless `renew`, the results that the pod carries are kept if they may be."""
        self.most = most
        self._decision, self._limits, self._renew = decision, limits, renew
        self._refused: set[tuple[Detail, bool]] = set()

    def best(self, existing: Mapping[str, str], rooms: Mapping[Limit, Room]) -> Draft | None:
        """None once every one has been refused."""
        drafts = self._all(existing, rooms)
        return next((draft for draft in drafts if (draft.detail, draft.removes) not in self._refused), None)

    def refuse(self, draft: Draft) -> None:
        self._refused.add((draft.detail, draft.removes))
        if draft.detail != "none":
            self.most = DETAILS[DETAILS.index(draft.detail) + 1]

    def _all(self, existing: Mapping[str, str], rooms: Mapping[Limit, Room]) -> Iterator[Draft]:
        without_ours = removal(existing, self._decision.trace.custom)
        if self._limits.mode == "off" or not self._renew:
            yield Draft({})
            yield Draft(without_ours)
            return
        decision, limits = self._decision, self._limits
        hidden = why_nodes_are_hidden(decision.cycle.cluster, decision.pod.namespace, limits.hide_other_nodes)
        results = annotate(decision, existing, limits, datetime.now(UTC), self.most, rooms, hidden)
        yield Draft(without_ours if results.detail == "none" else results.values, results)
        yield Draft({}, Annotations({}, "none", limited_by="refusal"))
