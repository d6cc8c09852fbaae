"""Gang scheduling: no pod of a gang is bound until enough of them have found room.

Label each pod with example.com/gang: NAME and example.com/gang-size: "N".
"""

from collections.abc import Callable, Iterable, Sequence

from pydantic import Field

from debug_scheduler.plugin import Arguments, Node, PlacedPod, Plugin, Pod, Reject, Wait, WaitingPod

GANG, SIZE = "example.com/gang", "example.com/gang-size"


class Patience(Arguments):
    wait_seconds: float = Field(60, gt=0, le=900)


def gang_of(pod: PlacedPod) -> tuple[str, str] | None:
    return (pod.namespace, pod.labels[GANG]) if GANG in pod.labels and not pod.terminating else None


class Gang(Plugin):
    def permit(
        self,
        pod: Pod,
        nodes: Sequence[Node],
        waiting: Iterable[WaitingPod],
        args: Patience,
        annotate: Callable[[str, str], None],
    ) -> Wait | Reject | None:
        if (gang := gang_of(pod)) is None:
            return None
        if not (size := pod.labels.get(SIZE, "")).isdecimal():
            return Reject(f"the label {SIZE} must be a number")
        # A node's pods include those that wait here, and this one.
        placed = sum(gang_of(other) == gang for node in nodes for other in node.pods)
        annotate("example.com/gang-progress", f"{placed} of {size}")
        if placed < int(size):
            return Wait(args.wait_seconds)
        for other in waiting:
            if gang_of(other) == gang:
                other.allow()
        return None

    def unreserve(self, pod: Pod, waiting: Iterable[WaitingPod]) -> None:
        """When one member gives its room back, the others should not sit on theirs."""
        for other in waiting:
            if gang_of(other) == gang_of(pod):
                other.reject("another pod of the gang gave up its node")
