"""The cluster that `explain` answers for: as it is, once the simulator has carried out what the files ask."""

from contextlib import suppress
from functools import cached_property
from typing import Any

from debug_scheduler.assembly import Policy
from debug_scheduler.engine.scheduler import Scheduler
from debug_scheduler.errors import UserError
from debug_scheduler.explanation.evidence import Evidence
from debug_scheduler.explanation.lookup import PodName, explain_if_deleted, find_pod
from debug_scheduler.explanation.rehearsal.judging import added_nodes, judge
from debug_scheduler.explanation.status import StatusEvidence, classify
from debug_scheduler.explanation.triage.grouping import grouped
from debug_scheduler.model import kinds
from debug_scheduler.model.words import capitalised, listed, sentence
from debug_scheduler.objects.findings import Finding
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.states import is_reported_on, node_of
from debug_scheduler.objects.store import Ref, Source, changed, key_of
from debug_scheduler.objects.views import View
from debug_scheduler.reports.explanation import Explanation, PodInfo, RootCause
from debug_scheduler.reports.headline import additions
from debug_scheduler.reports.verdict import AddedNode, Verdict
from debug_scheduler.simulator.budgets import uncounted_budgets
from debug_scheduler.simulator.driver import Paused
from debug_scheduler.simulator.inputs import ClusterInput
from debug_scheduler.simulator.node_changes import NodeChanges
from debug_scheduler.simulator.play import Ending, play
from debug_scheduler.simulator.run import Run
from debug_scheduler.simulator.runs import Gate, Runs
from debug_scheduler.simulator.start import Start


class Outlook:
    """Ask it one question: an answer for one pod may leave the engine at an earlier moment."""

    def __init__(
        self, given: ClusterInput, policy: Policy, changes: NodeChanges | None = None, **options: Any
    ) -> None:
        """`options` are those of `explain`."""
        self._given, self._options, self._seed = given, options, options.get("seed")
        self._start = start = Start.of(given, policy, changes)
        self.verdict: Verdict | None = None  # Only a change to what exists is rehearsed, and judged.
        self._runs: Runs | None = None
        if start.is_rehearsal:
            self._runs = Runs(start, Gate(changed_only=True), seed=self._seed)
            self.verdict = judge(self._runs, explains=False)
        else:
            self._start = start.only_for_new()
            self._start.holds = self._holds
            self._status = StatusEvidence(given.store, given.clock)
            self._has_new_nodes = bool(given.store.from_files(kinds.NODE))
            self._retried: set[Ref] = set()

    @cached_property
    def evidence(self) -> Evidence:
        played = self._played
        return Evidence.after(*played, **self._options) if played else Evidence(self._start, **self._options)

    @property
    def scheduler(self) -> Scheduler:
        return self._start.cluster.scheduler

    @property
    def passes(self) -> bool:
        return self.verdict.passes if self.verdict else not any(each.doubt for each in self._added)

    @property
    def _added(self) -> list[AddedNode]:
        return added_nodes(self._runs.shown[1].launched) if self._runs else []

    def framed(self, verdict: str) -> str:
        """Returns an answer's verdict with what was rehearsed, and how that ended if it failed."""
        if self.verdict is None:
            return self._new_nodes() + verdict + self._odds() + self._unsimulated()
        headline = self.verdict.headline
        ending = "" if self.passes else f" The rehearsal {headline[0].lower()}{headline[1:]}"
        ending += "".join(f" {ref}: {sentence(why.text)}" for ref, why in self._start.rejected.items())
        ending += self._new_nodes(after=True) * self.passes
        return f"In a rehearsal of {self._subject()}: {verdict}{ending}"

    def _new_nodes(self, *, after: bool = False) -> str:
        doubts = [
            f"We cannot tell whether a node will be added: {each.doubt}" for each in self._added if each.doubt
        ]
        found = [f"{capitalised(each)}." for each in doubts[:1] or additions(self._added)]
        return "".join(f" {each}" if after else f"{each} " for each in found)

    def explain(self, asked: PodName, **options: Any) -> Explanation:
        """A pod that was replaced is answered for by its replacement."""
        if self.verdict is None:
            if deleted := explain_if_deleted(self._given, asked):
                return deleted
            found = asked.among(self._given.store)
            if len(found) == 1 and node_of(found[0]):
                return Evidence(self._start, **self._options).explain(found[0], **options)
        if self._played is None:
            return self.evidence.explain(find_pod(self._given.store, asked), **options)
        run, ending = self._played
        if not asked.among(run.store) and (uncreated := _uncreated(asked, run, ending)):
            result = uncreated
        else:
            pod = self._find(asked, run)
            result = self._explain_in(run, pod, options)
            if (tracked := run.pods.get(View(pod).uid)) and tracked.obstacle:
                result.root_cause = RootCause.of(tracked.obstacle)
                result.verdict += f" It would not start, since {sentence(tracked.obstacle.text)}"
            if key_of(pod)[1] != asked.name:
                result.verdict = f"{asked.name} is replaced. {result.verdict}"
        result.verdict = self.framed(result.verdict)
        return result

    @cached_property
    def _played(self) -> tuple[Run, Ending] | None:
        if self._runs is None:
            start = self._start
            makes_pods = start.due() or start.next_runs() or start.store.from_files(kinds.POD)
            self._retried = self._fitting_nowhere() if makes_pods else set()
            has_work = makes_pods or self._has_new_nodes or uncounted_budgets(start.store)
            if not has_work and all(map(self._holds, self._given.pending_pods)):
                return None
            self._runs = Runs(start, Gate(), seed=self._seed)
        return self._runs.current(), self._runs.shown[1]

    def _fitting_nowhere(self) -> set[Ref]:
        """Returns the Pending pods to try again. One that fits already is held by something unseen."""
        evidence, store = Evidence(self._start), self._given.store
        groups = grouped(
            evidence, (each for each in self._given.pending_pods if store.source(each) is not Source.FILE)
        )
        tried = ((pods, evidence.attempt(pods[0])) for pods in groups)
        return {Ref.of(pod) for pods, first in tried if not (first.node or first.victims) for pod in pods}

    def _unsimulated(self) -> str:
        refs = list(map(str, self._given.store.applied.unsimulated))
        return f" Not checked: {listed(refs)}, which could make pods." if refs else ""

    def _odds(self) -> str:
        """Returns a sentence if other runs ended better than the one that is explained."""
        found = [self._runs.gate.severity(each) for each in self._runs.endings] if self._runs else []
        if len(set(found)) < 2:
            return ""
        return f" It depends on ties and timing: {found.count(max(found))} of {len(found)} runs end this way."

    def _holds(self, pod: Manifest) -> bool:
        """Whether the pod is to be explained as it is. A scheduler has had its turn, or would not get one."""
        is_new = self._given.store.source(pod) is Source.FILE or not is_reported_on(pod)
        is_tried = not is_new and self._given.store.find(pod) is pod
        if is_tried and not (self._has_new_nodes or Ref.of(pod) in self._retried):
            return True
        found = classify(pod, self._status, fits=True)
        return bool(found and found.code)

    def _explain_in(self, run: Run, pod: Manifest, options: dict[str, Any]) -> Explanation:
        uid = View(pod).uid
        if uid not in run.driver.decided_at or not node_of(pod) or View(pod).is_terminating:
            return self.evidence.explain(pod, **options)
        # It is on no real node, so the run is played again up to the moment that chose one.
        earlier = Run(run.start, run.number, seed=self._seed)
        earlier.driver.pause_before = run.driver.decided_at[uid]
        with suppress(Paused):
            play(earlier)
        waiting = changed(run.driver.as_offered[uid], status={"conditions": None})
        evidence = Evidence.after(earlier, **self._options)
        return evidence.explain(waiting, **options | {"seed": earlier.driver.scheduler.random})

    def _find(self, asked: PodName, run: Run) -> Manifest:
        pods = (
            each for each in run.pods.values() if each.name == asked.name and asked.may_be_in(each.namespace)
        )
        for pod in sorted(pods, key=lambda each: each.namespace != asked.namespace):
            heirs = [each for each in pod.controller.active() if each.is_made]
            if heirs and (pod.is_gone or pod.is_terminating):
                heir = min(heirs, key=lambda each: (each.name != asked.name, bool(each.node)))
                return run.store.find(heir.manifest) or heir.manifest
            if pod.is_gone and not run.store.find(pod.manifest):
                raise UserError(self.framed(f"{pod} is gone, and no pod replaces it."))
        return find_pod(self.evidence.store, asked)

    def _subject(self) -> str:
        start = self._start
        parts = {
            "the rollout of": [
                ref.name for ref in start.store.earlier if start.change_of(ref).wants_other_pods
            ],
            "adding": list(start.changes.add),
            "removing": start.removed,
            "losing": start.lost,
            "draining": start.drained,
        }
        return (
            listed([f"{verb} {listed(names)}" for verb, names in parts.items() if names], most=5)
            or "the files"
        )


def _uncreated(asked: PodName, run: Run, ending: Ending) -> Explanation | None:
    """Explains a pod of the files that is refused, or one that its controller does not get to."""
    if any(pod.name == asked.name and not pod.controller.is_bare for pod in run.pods.values()):
        return None
    for stall in sorted(ending.stalls, key=lambda each: -len(each.ref.name)):
        ref = stall.ref
        is_its_own = asked.name == ref.name if ref.kind == "Pod" else asked.name.startswith(f"{ref.name}-")
        if (
            is_its_own
            and asked.may_be_in(ref.namespace)
            and (stall.unmade or stall.stage in ("refused", "waiting"))
        ):
            cause = stall.cause or Finding(
                "EarlierPodNotReady",
                f"{ref.kind} {ref.name} makes no more pods while {stall.pods[0]} has no node",
                f"Explain {stall.pods[0]}",
            )
            return Explanation(
                pod=PodInfo(namespace=ref.namespace, name=asked.name),
                state="uncreated",
                verdict=sentence(f"{ref.namespace}/{asked.name} would not be created: {cause.text}"),
                basis="reconstruction",
                basis_text="A simulation of the API server and the controllers.",
                kubernetes_version=str(run.start.policy.settings.features.version),
                root_cause=RootCause.of(cause),
            )
    return None
