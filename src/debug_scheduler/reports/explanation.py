"""The Explanation, version 1. Later releases may add fields, and readers ignore those they do not know."""

from typing import Any, Literal

from pydantic import Field

from debug_scheduler.objects.findings import Finding
from debug_scheduler.reports.base import Shape

# placed: it has a node. fits: it has none, but one would take it now. preempting: it waits for evictions.
# uncreated: a file asks for it, and it would not be created.
State = Literal["placed", "fits", "preempting", "pending", "gated", "error", "ended", "uncreated"]
Basis = Literal["record", "reconstruction"]


class PodInfo(Shape):
    namespace: str
    name: str
    uid: str = ""
    scheduler_name: str = ""
    priority: int = 0
    requests: dict[str, str] = {}


class Cause(Shape):
    """One reason for which one filter turns a node down."""

    plugin: str
    code: str  # As in the summary annotation, such as `Insufficient:cpu`. Empty if the record has none.
    title: str  # A few plain words.
    message: str  # The scheduler's own.


class Shortage(Shape):
    """Quantities, as Kubernetes writes them."""

    resource: str
    requested: str
    free: str
    allocatable: str
    missing: str


class Problem(Cause):
    """A cause on one node, with its particulars."""

    details: list[str] = []
    shortage: Shortage | None = None
    blockers: list[str] = []  # Pods in the way, as NAMESPACE/NAME: the first few.


class CauseTotal(Cause):
    nodes: int
    alone: int  # The nodes that fail for nothing else.
    details: list[str] = []  # What holds for the cluster as a whole.


class NodeRow(Shape):
    """A row of the filter matrix. A cell is `passed` or a message; a filter that did not run has none."""

    name: str
    fits: bool
    filters: dict[str, str] = {}


class NodeProblems(Shape):
    name: str
    problems: list[Problem] = []


class Group(Shape):
    """The nodes that fail for exactly the same causes."""

    causes: list[Cause]
    count: int
    nodes: list[str]  # The first few, the nearest to fitting first.
    samples: list[NodeProblems] = []


class Filtering(Shape):
    """A record holds only a node's first failing filter; a reconstruction holds them all."""

    basis: Basis
    total: int
    feasible: int
    filters: list[str] = []  # The matrix's columns, in order.
    rows: list[NodeRow] = []  # The most telling nodes first, up to the limit asked for.
    causes: list[CauseTotal] = []
    groups: list[Group] = []  # Those with the fewest causes first.
    ungrouped: int = 0  # Nodes that were turned down, and are in none of `groups`.
    # For the page's map, and no part of the format: each node's causes in words, or nothing if it fits.
    by_node: dict[str, str] = Field(default={}, exclude=True, repr=False)


class Score(Shape):
    raw: int | None = None
    normalized: int | None = None  # 0 to 100; unknown for an extender, or where the weight is.
    weighted: int


class RankedNode(Shape):
    name: str
    rank: int  # Nodes with equal totals share one.
    total: int
    scores: dict[str, Score] = {}  # By plugin, or by an extender's URL.


class Difference(Shape):
    """One plugin's weighted scores for two nodes."""

    plugin: str
    winner: int
    other: int
    points: int  # winner - other.


class Margin(Shape):
    winner: str
    other: str
    points: int
    plugins: list[Difference] = []  # Only those that differ, the winner's best first.
    text: str = ""


class Ranking(Shape):
    basis: Basis
    scored: int
    ties: int = 1  # How many nodes share the best total.
    weights: dict[str, int | None] = {}  # The columns, in order. None for an extender, or if unknown.
    nodes: list[RankedNode] = []  # Best first, up to the limit asked for; then any node asked about.
    margin: Margin | None = None  # Of the first over the second, or over the pod's own node.


class NodeAnswer(NodeProblems):
    """Why not there?"""

    basis: Basis
    text: str
    fits: bool | None = None  # None if there is no such node.
    recorded: str = ""  # What the record says of the node, where the answer is a reconstruction.
    margin: Margin | None = None


class Waiting(Shape):
    can_help: bool
    text: str


class RootCause(Shape):
    """A `Finding` as it is published. It does not name the pod, so replicas that are stuck alike share it."""

    code: str
    text: str
    next_step: str = ""
    command: str = ""  # For a next step that is no fix, as in a queue.

    @classmethod
    def of(cls, finding: Finding) -> "RootCause":
        return cls(code=finding.code, text=finding.text, next_step=finding.next_step, command=finding.command)

    @property
    def finding(self) -> Finding:
        return Finding(self.code, self.text, self.next_step, command=self.command)


class Status(Shape):
    """What the pod's status, its Events and its node say, beyond the scheduler's rules."""

    code: str = ""  # Set if the verdict comes from here, such as `Evicted` or `NoScheduler`.
    details: list[str] = []
    next_step: str = ""
    risks: list[str] = []  # Why it may fail on its node, though a scheduler accepts that node.
    autoscaler: str = ""  # What a node autoscaler last said of it.


class AutoscalerAnswer(Shape):
    """What the NodePools or node groups say of a pod that fits no node. The root cause has it in words."""

    name: str  # `Karpenter` or `cluster-autoscaler`.
    pool: str  # The one that adds the node, or that the pod was meant for.
    outcome: Literal["adds", "refuses", "unknown"]


class PodGroupInfo(Shape):
    """Of a pod that can get a node only together with others."""

    kind: str
    name: str
    needed: int | None  # None if the group's object is missing.
    existing: int
    placed: int
    fitting: int  # With those that are placed.


class SetAside(Shape):
    count: int
    by: str  # Such as "its volume".


class Focus(Shape):
    """The nodes that a stuck pod was meant for: those that its own rules, and others' pools, leave it."""

    text: str  # Such as "the 3 data nodes in eu-1b".
    count: int
    nodes: list[str]  # The first few.
    domain: str = ""  # The end that all the nodes' names share, which text leaves out.
    set_aside: list[SetAside] = []
    details: list[str] = []
    samples: list[NodeProblems] = []


class Gate(Shape):
    plugin: str
    message: str
    names: list[str] = []


class Victim(Shape):
    pod: str
    priority: int
    frees: dict[str, str] = {}
    broken_budgets: list[str] = []


class Preemption(Shape):
    basis: Basis
    text: str
    node: str = ""  # Empty if preemption does not help.
    victims: list[Victim] = []
    why_victims: str = ""
    why_node: str = ""
    broken_budgets: list[str] = []
    candidates: int = 0
    # Of a preemption that has happened. A deleted victim is in `victims` only if its priority is known.
    victim_count: int = 0
    evicted: list[str] = []  # Those whose names are still known.
    violations: int = 0  # The victims whose eviction broke a disruption budget.


class Patch(Shape):
    """RFC 6902 operations on one object, as `kubectl patch --type=json` takes them."""

    kind: str
    namespace: str = ""
    name: str
    operations: list[dict[str, Any]]
    in_place: bool  # False if the object must be made anew with the change.
    makes_copy: bool = False  # The result is a further object, and this one stays.


class AddedNodes(Shape):
    like: str
    count: int
    pool: str = ""
    zone: str = ""


class Fix(Shape):
    """Changes after which, made together, the engine placed the pod."""

    changes: list[str]
    opens: int
    nodes: list[str]  # The first few, with the engine's choice first.
    patches: list[Patch]
    cautions: list[str] = []
    keeps_intent: bool = False  # Otherwise it weakens a rule or loses data, as `cautions` says.
    stuck: int = 1  # The replicas that are stuck, this pod included.
    solved: int = 1  # How many of them it was seen to leave no longer stuck.
    added_nodes: list[AddedNodes] = []
    commands: list[str] = []  # The patches, as shell commands.
    steps: list[Any] = Field(default=[], exclude=True, repr=False)  # For the sandbox; no part of the format.

    @property
    def text(self) -> str:
        return "; and ".join(self.changes)


class IdleRule(Shape):
    """A rule of a pod that has no effect, or not the one that its author probably expects."""

    code: str
    text: str
    edit: str = ""  # Empty if the input does not show what was meant.
    effect: str = ""  # What came of trying the edit.
    patches: list[Patch] = []  # Only for a workload, and only if the trial went well.
    commands: list[str] = []
    rule: str = Field(
        default="", exclude=True, repr=False
    )  # The same for each replica; no part of the format.


class Attempt(Shape):
    """One recorded attempt."""

    time: str = ""  # The simulator records none.
    outcome: Literal["scheduled", "unschedulable", "error"]
    node: str = ""  # Chosen, or nominated.
    text: str
    changes: list[str] = []  # Since the attempt before.


class Record(Shape):
    """What the scheduler said at its latest attempt."""

    source: Literal["trace", "annotations", "simulator", "condition"]
    detail: Literal["full", "compact", "summary"] = "full"
    time: str = ""
    revision: str = ""
    kubernetes_version: str = ""  # Whose rules decided, if the record says.
    message: str = ""
    phases: dict[str, dict[str, str]] = {}  # Each plugin's word, by extension point. "" means skipped.
    extenders: dict[str, dict[str, Any]] = {}  # Replies by verb, then URL.
    custom: dict[str, str] = {}  # What users' plugins wrote.


class Explanation(Shape):
    api_version: Literal["debug-scheduler/v1"] = "debug-scheduler/v1"
    kind: Literal["Explanation"] = "Explanation"
    pod: PodInfo
    state: State
    node: str = ""  # Where it is, would go, or is nominated.
    verdict: str
    basis: Basis  # Of the verdict. Each part gives its own too.
    basis_text: str
    kubernetes_version: str = ""  # Whose rules this check used.
    version_text: str = ""  # The same as a sentence, with where that version came from.
    root_cause: RootCause | None = None  # Only for a pod that is stuck.
    status: Status | None = None
    autoscaler: AutoscalerAnswer | None = None
    group: PodGroupInfo | None = None
    focus: Focus | None = None
    record: Record | None = None
    gate: Gate | None = None
    ranking: Ranking | None = None
    filtering: Filtering | None = None
    waiting: Waiting | None = None
    preemption: Preemption | None = None
    fixes: list[Fix] = []
    idle_rules: list[IdleRule] = []  # Only for a pod that has a node, or fits one.
    answers: list[NodeAnswer] = []  # One for each node asked about.
    history: list[Attempt] = []  # Oldest first.
    extenders: dict[str, dict[str, Any]] = {}  # As in `record`, but from the reconstruction.
    custom: dict[str, str] = {}
    unseen: list[str] = []  # What could not be read, each as "Kind: why".
    notes: list[str] = []

    @property
    def next_fix(self) -> Fix | None:
        """Returns the first fix, if that is the root cause's next step."""
        first = self.fixes[0] if self.fixes else None
        return first if first and self.root_cause and self.root_cause.next_step == first.text else None
