"""`debug-scheduler explain` for a workload, a namespace or a cluster."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, TypeVar

import click

from debug_scheduler.cli import output
from debug_scheduler.cli.config_options import ConfigOptions
from debug_scheduler.cli.options import Source
from debug_scheduler.cli.scheduling import policy_for, rules_of

if TYPE_CHECKING:
    from debug_scheduler.assembly import Policy
    from debug_scheduler.explanation.evidence import Evidence
    from debug_scheduler.explanation.outlook import Outlook
    from debug_scheduler.objects.store import Ref
    from debug_scheduler.reports.triage import Triage, WorkloadExplanation
    from debug_scheduler.simulator.inputs import ClusterInput
    from debug_scheduler.simulator.node_changes import NodeChanges


Answer = TypeVar("Answer", "Triage", "WorkloadExplanation")


def refuse_flags(flags: Sequence[str]) -> None:
    if flags:
        raise click.UsageError(f"{flags[0]} is for one pod, so name one.")


@dataclass(frozen=True)
class ExplainFlags:
    """The flags that every form of `explain` takes."""

    source: Source
    config: ConfigOptions
    call_extenders: bool
    seed: int
    output_format: str | None
    changes: NodeChanges

    def load(self, prefix: str | None) -> tuple[ClusterInput, Policy]:
        """`prefix` is what stands before the slash: a namespace or a kind. None is for a triage."""
        from debug_scheduler.workloads.names import workload_kind

        source = self.source
        # What cannot be listed everywhere is listed there.
        if prefix and prefix != "node" and not workload_kind(prefix) and source.uses_cluster:
            source = replace(source, given_namespace=source.given_namespace or prefix)
        snapshot = source.load(self.config.choice, self.changes, quiet=True)
        policy = policy_for(self.config, snapshot, self.call_extenders)
        output.warn(*snapshot.warnings, *policy.settings.warnings)
        return snapshot, policy

    def outlook(self, snapshot: ClusterInput, policy: Policy) -> Outlook:
        from debug_scheduler.explanation.outlook import Outlook

        with output.progress("Rehearsing the change"):
            return Outlook(snapshot, policy, self.changes, call_extenders=self.call_extenders, seed=self.seed)

    def _answer(
        self, snapshot: ClusterInput, policy: Policy, ask: Callable[[Evidence], Answer]
    ) -> tuple[Answer, bool]:
        """Returns the answer, and whether all is well."""
        outlook = self.outlook(snapshot, policy)
        with output.progress("Running the scheduler's rules"):
            result = ask(outlook.evidence)
        result.kubernetes_version = str(policy.settings.features.version)
        result.verdict = outlook.framed(result.verdict)
        return result, not result.findings and outlook.passes

    def workload(self, snapshot: ClusterInput, written: str) -> Ref | None:
        """Returns None if it names a pod."""
        from debug_scheduler.model.kinds import POD
        from debug_scheduler.objects.store import Ref
        from debug_scheduler.workloads.names import find_other_owner, find_workload, workload_kind

        source, (prefix, _, name) = self.source, written.rpartition("/")
        if snapshot.store.get(POD, name, prefix):
            return None
        searches_all = source.all_namespaces or (bool(source.files) and not source.given_namespace)
        home = None if source.all_namespaces else source.namespace
        if (kind := workload_kind(prefix)) is None:
            return find_other_owner(snapshot.store, prefix, name, None if searches_all else home)
        return Ref.of(find_workload(snapshot.store, kind, name, home, or_elsewhere=searches_all))

    def explain_workload(
        self, snapshot: ClusterInput, policy: Policy, workload: Ref, *, verbose: bool
    ) -> None:
        from debug_scheduler.explanation.triage.answers import explain_workload
        from debug_scheduler.reports.triage_text import render_workload

        result, is_well = self._answer(
            snapshot, policy, lambda evidence: explain_workload(evidence, workload)
        )
        if self.output_format:
            output.print_document(result, self.output_format)
        else:
            output.show(*render_workload(result, output.console().width, verbose=verbose), rules_of(policy))
        if not is_well:
            raise SystemExit(output.EXIT_PENDING)

    def triage(self, written_selector: str | None) -> None:
        from debug_scheduler.explanation.triage.answers import triage
        from debug_scheduler.model.selector_syntax import parse_selector
        from debug_scheduler.reports.triage_text import render_triage

        source = self.source
        if not (
            source.all_namespaces or source.given_namespace or source.files or written_selector is not None
        ):
            raise click.UsageError("Name a pod or a workload, or pass -A, -n or -l to see all that is stuck.")
        try:
            selector = parse_selector(written_selector or "")
        except ValueError as error:
            raise click.BadParameter(str(error), param_hint="--selector") from None
        snapshot, policy = self.load(None)
        is_everywhere = source.all_namespaces or (source.files and not source.given_namespace)
        namespace = "" if is_everywhere else source.namespace
        result, is_well = self._answer(
            snapshot, policy, lambda evidence: triage(evidence, namespace, selector)
        )
        if self.output_format:
            output.print_document(result, self.output_format)
        else:
            output.show(*render_triage(result, output.console().width), rules_of(policy))
        if not is_well:
            raise SystemExit(output.EXIT_PENDING)
