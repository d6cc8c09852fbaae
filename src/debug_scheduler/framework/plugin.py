"""What a plugin implements. Each method answers for all nodes at once."""

from collections.abc import Callable, Hashable
from enum import Enum
from typing import Any, ClassVar, NamedTuple, get_type_hints

import numpy as np

from debug_scheduler.cluster.arrays import Ints, Rows
from debug_scheduler.cluster.state import Change, Cluster, Index
from debug_scheduler.config.catalog import PluginInfo, Point
from debug_scheduler.framework.cycle import Cycle, Filter
from debug_scheduler.framework.diagnosis import Case, Diagnosis
from debug_scheduler.framework.effects import RemoteWork, Write
from debug_scheduler.framework.trace import PreemptionChoice
from debug_scheduler.framework.verdicts import Rejection, Screening, unresolvable
from debug_scheduler.model.features import Features
from debug_scheduler.model.kinds import Kind
from debug_scheduler.model.permission import Permission
from debug_scheduler.model.pod import Pod

MAX_SCORE = 100


class Narrowed(NamedTuple):
    """A filter, and the only nodes that are worth filtering."""

    filter: Filter
    nodes: frozenset[str]


OUTSIDE_NODE_SET = unresolvable(
    "OutsideNodeSet", "node(s) didn't satisfy {}", "not among the nodes that it is restricted to"
)


class Scores(NamedTuple):
    """Over the feasible rows, in arrays of the plugin's own making. `normalized` runs from 0 to 100."""

    raw: Ints
    normalized: Ints


Scorer = Callable[[], Scores]


class Remedy(NamedTuple):
    """PostFilter's answer. `nominated` is a node, "" to clear the nomination, or None to leave it."""

    message: str = ""
    nominated: str | None = None
    preemption: PreemptionChoice | None = None
    patches: tuple[Write, ...] = ()
    final: bool = False  # Later PostFilter plugins do not run.


class PermitWait(NamedTuple):
    seconds: float


class Binding(Enum):
    SKIP = "leave it to the next binder"
    CREATE = "the driver creates the Binding"
    DONE = "the plugin has bound the pod"


# Tells whether a change could help a pod that the plugin rejected.
Hint = Callable[[Pod], bool]


def any_pod(pod: Pod) -> bool:
    return True


class Plugin:
    """A subclass declares itself in these attributes. Its profile says which of its methods are called.

    An exception fails only the attempt that raised it.
    """

    name: str
    points: ClassVar[tuple[Point, ...]] = ()
    is_default: ClassVar[bool] = True  # Otherwise it runs only where a profile names it.
    weight: ClassVar[int] = 1
    arguments: Any  # Annotate this with a pydantic model, to take arguments from the configuration.
    rejections: ClassVar[tuple[Rejection, ...]] = ()  # All that it gives, so that a record can be read back.
    diagnosis: ClassVar[type[Diagnosis]] = Diagnosis
    normalizes: ClassVar[bool] = False  # Its scores are scaled so that the best node has 100.
    needs: ClassVar[tuple[Kind, ...]] = ()  # Without sight of these it would misjudge the pods it `concerns`.
    permissions: tuple[Permission, ...] = ()  # For its writes.
    watches: tuple[Kind, ...] = ()  # The kinds whose changes `hint` is asked about.
    indexes: tuple[type[Index], ...] = ()  # Those to keep from the start, not from first use.
    previews: ClassVar[bool] = False  # The queue may run `preview`, to tell if a new node merits a retry.
    reads_other_nodes: ClassVar[bool] = False  # So one node's change can alter another's preview.
    # Preemption spares itself the checks that these make needless.
    blind_to_pods: ClassVar[bool] = False  # Its filter does not depend on the pods of any node.
    hindered_by_pods: ClassVar[bool] = False  # A node that passes its filter also passes with fewer pods.
    users_points: frozenset[Point] = frozenset()  # Where it runs users' code, which may hang.

    def __init__(self, arguments: Any, features: Features) -> None:
        self.arguments, self.features = arguments, features

    @classmethod
    def info(cls, features: Features) -> PluginInfo:
        """A plugin overrides this if its points, weight or arguments differ between versions."""
        model = get_type_hints(cls)["arguments"]
        is_default = cls.is_default and cls.is_on_in(features)
        return PluginInfo(frozenset(cls.points), None if model is Any else model, cls.weight, is_default)

    @classmethod
    def exists_in(cls, features: Features) -> bool:
        """Whether a configuration may name it."""
        return True

    @classmethod
    def is_on_in(cls, features: Features) -> bool:
        """False takes it out of the default profile."""
        return True

    @classmethod
    def concerns(cls, pod: Pod) -> bool:
        return True

    def diagnose(self, case: Case) -> Diagnosis:
        return self.diagnosis(case)

    def may_be_slow(self, pod: Pod) -> bool:
        """Whether this pod's attempt should run off the event loop."""
        return False

    def hint(self, change: Change, cluster: Cluster) -> Hint | None:
        """None if the change can help no pod. The queue itself sees to pods that could go to a new node."""
        return any_pod

    def hint_key(self, pod: Pod) -> Hashable:
        """Pods with equal keys get the same answer from every hint, so only one of them is asked about."""
        return pod.uid

    def preview(self, cycle: Cycle) -> Filter | Narrowed | Rejection | None:
        """The filter, or a more lenient one. It must be quick, and treat pods with equal hint keys alike."""
        return self.pre_filter(cycle)

    def picks_for(self, pod: Pod) -> bool:
        """Whether it picks something for the pod, such as a device, that another scheduler may pick too."""
        return False

    def picked_twice(self, pod: Pod, cluster: Cluster) -> str:
        """Says what was picked for the pod and is also someone else's, or returns nothing."""
        return ""

    def edit_helps(self, old: Pod, new: Pod) -> bool:
        """Whether an edit that means nothing to the built-in rules, such as an annotation, merits a retry."""
        return False

    def pre_enqueue(self, pod: Pod, cluster: Cluster) -> Rejection | None:
        """A rejection keeps the pod out of the queue until it, or a watched kind, changes."""
        return None

    def sort_key(self, pod: Pod) -> Any:
        """Lower keys go first; equal ones go in the order of their arrival."""
        return 0

    def pre_filter(self, cycle: Cycle) -> Filter | Narrowed | Rejection | None:
        """The filter, closed over what it computed; None skips it. Called too if only Filter is enabled."""
        return None

    def post_filter(self, cycle: Cycle, screening: Screening) -> Remedy:
        return Remedy()

    def pre_score(self, cycle: Cycle, rows: Rows) -> Scorer | None:
        """None skips the scoring. Called too if only Score is enabled."""
        return None

    def reserve(self, cycle: Cycle, node: str) -> Rejection | None:
        return None

    def unreserve(self, cycle: Cycle, node: str) -> None:
        """Called after any later failure, whether or not `reserve` was."""

    def permit(self, cycle: Cycle, node: str) -> PermitWait | Rejection | None:
        return None

    def pre_bind(self, cycle: Cycle, node: str) -> RemoteWork | Rejection | None:
        """From here on another attempt may be under way: reach the cluster only through `Remote`."""
        return None

    def bind(self, cycle: Cycle, node: str) -> Binding | Rejection:
        return Binding.SKIP

    def post_bind(self, cycle: Cycle, node: str) -> None:
        return None


def scaled(raw: Ints, *, reverse: bool = False) -> Scores:
    """Scale so that the highest raw score is 100, or 0 if reversed."""
    highest = int(raw.max())
    if not highest:
        return Scores(raw, np.full(len(raw), MAX_SCORE if reverse else 0, np.int64))
    shares = raw * MAX_SCORE // highest
    return Scores(raw, MAX_SCORE - shares if reverse else shares)
