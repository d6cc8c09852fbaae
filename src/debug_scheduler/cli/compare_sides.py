"""From `compare`'s options to the runs that it makes."""

from dataclasses import replace
from pathlib import Path

from debug_scheduler.api import load_policy
from debug_scheduler.assembly import EXTENDERS_MAY_WRITE, Policy
from debug_scheduler.cli import output, scheduling
from debug_scheduler.cli.config_options import ConfigOptions
from debug_scheduler.model.version import Version
from debug_scheduler.model.version_choice import VersionChoice
from debug_scheduler.simulator.inputs import ClusterInput
from debug_scheduler.simulator.nodes import rescheduled
from debug_scheduler.simulator.start import Start
from debug_scheduler.whatif.comparison import CONFIGURATION, ComparedSetup


class Sides:
    def __init__(
        self, run: scheduling.RunOptions, baseline: Path | None, version: Version | None, reschedule: bool
    ) -> None:
        config, choice = replace(run.config, version=None, gates={}), run.config.choice
        # A baseline file may name the same plugins as the candidate.
        self._first = ConfigOptions(baseline, plugins=config.plugins if baseline and config.path else ())
        is_against_defaults = config == ConfigOptions() and version is None
        self._second = config if config.path or is_against_defaults else replace(config, path=baseline)
        self.configurations_differ = self._first != self._second
        if version is not None:
            self._choice = replace(choice, version=version)
        else:
            self._choice = choice if self.configurations_differ else VersionChoice()

        self._run, self._read = run, run.source.reader()
        one_version = self._choice == choice
        after = self._read(choice, again=not one_version)
        self._given = after if one_version else self._read(self._choice, again=True)
        self._admitted_alike = one_version or list(self._given.store) == list(after.store)

        unnamed = "the snapshot's" if after.scheduler_config else "defaults"
        second = replace(self._second, version=choice.version, gates=choice.gates)
        policy = scheduling.policy_for(second, after, run.call_extenders)
        start = scheduling.start_of(run, after, policy)
        is_new = (each for each in start.due() if start.refusal_of(each.ref) is None)
        self._reschedule = reschedule or not (start.cluster.given.pending_pods or any(is_new))
        if self._reschedule:
            output.note("Placing every pod again, except DaemonSets' and static ones.")
        self.candidate = ComparedSetup(
            _name(second, unnamed), self._start(after, policy) if self._reschedule else start
        )
        self.baseline = self._setup(_name(self._first, unnamed), self._first, self._choice, self._given)

    def with_only(self, change: str) -> ComparedSetup:
        snapshot = self._given
        if change == CONFIGURATION:
            return self._setup(change, self._second, self._choice, snapshot)
        choice = replace(
            self._choice, flipped={change: getattr(self.candidate.start.policy.settings.features, change)}
        )
        return self._setup(
            change, self._first, choice, snapshot if self._admitted_alike else self._read(choice, again=True)
        )

    def _setup(
        self, name: str, config: ConfigOptions, choice: VersionChoice, snapshot: ClusterInput
    ) -> ComparedSetup:
        policy = load_policy(
            config.path,
            snapshot,
            knobs=config.knobs,
            features=choice.features(snapshot.origin, strict=False),  # A gate may be new in the candidate.
            plugins=config.plugins,
            call_extenders=self._run.call_extenders,
        )
        if policy.extenders:
            output.warn(EXTENDERS_MAY_WRITE)
        return ComparedSetup(name, self._start(snapshot, policy))

    def _start(self, given: ClusterInput, policy: Policy) -> Start:
        return scheduling.start_of(self._run, rescheduled(given) if self._reschedule else given, policy)


def _name(config: ConfigOptions, unnamed: str) -> str:
    knobs = ["--compact"] * config.compact + [f"--weight {name}={n}" for name, n in config.weights.items()]
    return " ".join([str(config.path or unnamed), *knobs, *(f"--plugin {each}" for each in config.plugins)])
