"""How many bytes of annotations we have put on each node.

A kubelet lists the annotations of all its pods, finished ones included, in one reply of at most 16 MiB.
Past that its node goes NotReady. The account is rebuilt from the pods themselves, so it survives a restart.
"""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from debug_scheduler.annotations import keys
from debug_scheduler.annotations.rendering import Detail, SizeLimits, size_of
from debug_scheduler.model.pod import Pod

# How much of a node's budget may be in use after a write of each detail. The last sixth is for summaries.
_SHARES: dict[Detail, float] = {"full": 2 / 3, "compact": 5 / 6, "summary": 1.0}
_USUAL_SUMMARY = 1024


class _Charge(NamedTuple):
    node: str
    size: int
    is_seen: bool  # The watch has shown it. Otherwise a write of ours is under way, or has just ended.


class NodeBudgets:
    """A pod that we wrote on counts with all its annotations, since users' plugins may write any key."""

    def __init__(self, limits: SizeLimits) -> None:
        self._limits = limits
        self._charges: dict[str, _Charge] = {}  # By UID.
        self._used: Counter[str] = Counter()

    def room(self, node: str, uid: str = "") -> dict[Detail, int]:
        """The most that this pod's annotations may total there, for each detail."""
        own = self._charges.get(uid)
        used = self._used[node] - (own.size if own and own.node == node else 0)
        return {detail: int(self._limits.node * share) - used for detail, share in _SHARES.items()}

    def observe(self, pod: Pod, annotations: Mapping[str, str]) -> None:
        """A placed pod, from the watch. Its sandbox keeps annotations that are later removed from it."""
        if any(map(keys.is_result, annotations)):
            before = self._charges.get(pod.uid)
            size = max(size_of(annotations), before.size if before and before.node == pod.node_name else 0)
            self._put(pod.uid, _Charge(pod.node_name, size, is_seen=True))

    def promise(self, uid: str, node: str, size: int) -> None:
        """Before a write is sent, so that those in flight together cannot overdraw a node."""
        before = self._charges.get(uid)
        if before is None or not before.is_seen:
            self._put(uid, _Charge(node, size, is_seen=False))
        elif size > before.size:
            self._put(uid, before._replace(size=size))

    def cancel(self, uid: str) -> None:
        """The promised write did not happen."""
        if (charge := self._charges.get(uid)) and not charge.is_seen:
            self.forget(uid)

    def forget(self, uid: str) -> None:
        if charge := self._charges.pop(uid, None):
            self._used[charge.node] -= charge.size
            if not self._used[charge.node]:
                del self._used[charge.node]

    def count_limited_nodes(self) -> dict[Detail, int]:
        """Nodes that are short of room, by the most that the next pod is sure to get."""
        usual = {"full": self._limits.full, "compact": self._limits.compact, "summary": _USUAL_SUMMARY}
        counts: Counter[Detail] = Counter()
        for node in list(self._used):
            fitting = [detail for detail, room in self.room(node).items() if room >= usual[detail]]
            counts[fitting[0] if fitting else "none"] += 1
        return {detail: counts[detail] for detail in ("compact", "summary", "none")}

    def _put(self, uid: str, charge: _Charge) -> None:
        self.forget(uid)
        self._charges[uid] = charge
        self._used[charge.node] += charge.size
