"""What happens to nodes in a what-if."""

from collections.abc import Sequence
from dataclasses import dataclass

from debug_scheduler.errors import UserError


@dataclass(frozen=True)
class NodeChanges:
    """Each entry is a node's name or a selector. One of `add` may be a file, and may end in `:COUNT`."""

    add: Sequence[str] = ()
    remove: Sequence[str] = ()
    drain: Sequence[str] = ()
    outage: Sequence[str] = ()
    one_at_a_time: bool = False
    surge: int = 0
    force: bool = False  # As for `kubectl drain`.
    may_join_in_turn: bool = False  # Otherwise the added nodes are all there before any pod is tried.

    def __post_init__(self) -> None:
        if self.one_at_a_time and not self.drain:
            raise UserError("--one-at-a-time needs --drain")
        if self.force and not self.drain:
            raise UserError("--force needs --drain")
        if self.surge and not self.one_at_a_time:
            raise UserError("--surge needs --one-at-a-time; to add nodes before a drain, use --add-node")
        if self.surge < 0:
            raise UserError(f"surge: expected 0 or more, got {self.surge}")

    def __bool__(self) -> bool:
        return bool(self.add or self.remove or self.drain or self.outage)
