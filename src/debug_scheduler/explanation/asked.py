"""The change that a question is about. No next step may undo it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from debug_scheduler.model.node import ZONE
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.store import Ref, key_of
from debug_scheduler.objects.templates import compare_templates
from debug_scheduler.simulator.start import Start
from debug_scheduler.workloads.registry import as_workload


@dataclass(frozen=True)
class AskedChange:
    closed_nodes: frozenset[str] = frozenset()  # Those that are drained or lost.
    closed_by: str = ""
    closes_zones: bool = False  # Then a new node in such a zone would undo it too.
    earlier: Mapping[Ref, Manifest] = field(default_factory=dict)  # The updated workloads, as they were.

    @classmethod
    def of(cls, start: Start) -> "AskedChange":
        by_zone = any(ZONE in each for each in (*start.changes.drain, *start.changes.outage))
        closed_by = "the drain" if start.drained else "the outage"
        return cls(frozenset((*start.drained, *start.lost)), closed_by, by_zone, start.store.earlier)

    def is_undone_by(self, before: Manifest, after: Manifest) -> bool:
        """Whether a fix's edit of one object takes the change back."""
        if before["kind"] == "Node":
            return key_of(before)[1] in self.closed_nodes
        if (earlier := self.earlier.get(Ref.of(before))) is None:
            return False
        was, now, edited = (as_workload(each) for each in (earlier, before, after))
        assert was and now and edited
        scales_back = edited.wanted <= was.wanted < now.wanted
        return scales_back or (
            now.template != edited.template and compare_templates(earlier, after) == "same"
        )


NOTHING_ASKED = AskedChange()
