"""The public `Snapshot`: an input, shown with the pods that its workloads would get."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

from debug_scheduler.assembly import Assembler
from debug_scheduler.documents.reading import PathName
from debug_scheduler.errors import UserError
from debug_scheduler.model import kinds
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.values import suggestion
from debug_scheduler.simulator import claims
from debug_scheduler.simulator.budgets import uncounted_budgets
from debug_scheduler.simulator.inputs import ClusterInput
from debug_scheduler.simulator.play import play, warnings_of
from debug_scheduler.simulator.run import Run
from debug_scheduler.simulator.start import Start
from debug_scheduler.workloads.controller import Controller, TrackedPod


class Snapshot:
    """It never changes: the `with_` methods return a new one. Treat its manifests as read-only."""

    def __init__(self, given: ClusterInput | None = None, *, is_settled: bool = False) -> None:
        """If the input `is_settled`, a simulation has run on it, and it is shown as it is."""
        self.given, self._is_settled = given or ClusterInput(), is_settled

    @classmethod
    def from_files(cls, paths: PathName | Iterable[PathName], *, namespace: str = "default") -> Snapshot:
        """Reads files and folders; `-` is standard input. `namespace` is for objects that name none."""
        return cls().with_files(paths, namespace=namespace)

    @classmethod
    def from_objects(cls, objects: Iterable[Mapping[str, Any]], *, namespace: str = "default") -> Snapshot:
        return cls().with_objects(objects, namespace=namespace)

    def with_files(self, paths: PathName | Iterable[PathName], *, namespace: str = "default") -> Snapshot:
        """Applies files on top. A changed workload is shown as rolled out; `simulate` plays that rollout."""
        return Snapshot(self.given.with_files(paths, namespace=namespace))

    def with_objects(self, objects: Iterable[Mapping[str, Any]], *, namespace: str = "default") -> Snapshot:
        """Does as `with_files` does, for manifests in memory. They are copied."""
        return Snapshot(self.given.with_objects(objects, namespace=namespace))

    def without(self, *objects: Mapping[str, Any]) -> Snapshot:
        """Removes some of this snapshot's objects. A pod takes the claims that it owns with it."""
        manifests = list(map(dict, objects))
        are_given = all(map(self.given.store.find, manifests))
        given = self.given if are_given else self._shown
        store = given.store.copy()
        for manifest in manifests:
            if manifest["kind"] == "Pod":
                claims.remove_pod(store, manifest)
            else:
                store.discard(manifest)
        return Snapshot(replace(given, store=store), is_settled=self._is_settled or not are_given)

    def get(self, kind: str, name: str, namespace: str = "default") -> Manifest | None:
        return self._shown.store.get(_kind(kind), name, namespace)

    def all(self, kind: str) -> Collection[Manifest]:
        """Returns the objects of a kind, in the order in which they were given."""
        return self._shown.store.all(_kind(kind))

    def __iter__(self) -> Iterator[Manifest]:
        return iter(self._shown.store)

    def pending_pods(self) -> list[Manifest]:
        return list(self._shown.pending_pods)

    @property
    def warnings(self) -> tuple[str, ...]:
        return self._shown.warnings

    @property
    def unseen(self) -> tuple[str, ...]:
        """What could not be read, each as "Kind: why"."""
        return tuple(map(str, self.given.store.unseen))

    def save(self, path: PathName, *, keep_annotations: Iterable[str] = ()) -> None:
        self.to_save().save(path, keep_annotations=keep_annotations)

    def to_save(self) -> ClusterInput:
        """A snapshot file holds one version of each workload, so an update is saved as rolled out."""
        return self._shown if self.given.store.earlier else self.given

    @cached_property
    def _shown(self) -> ClusterInput:
        if self._is_settled:
            return self.given
        assembler = Assembler(features=self.given.store.features)
        start = Start.of(self.given, assembler.policy(assembler.load(None)))
        start.holds, start.autoscales = lambda pod: True, False
        if not (start.due() or start.store.from_files(kinds.NODE) or uncounted_budgets(start.store)):
            return self.given
        play(run := _WithoutScheduler(start))
        for pod in run.pods.values():
            if pod.is_ready and not pod.node:
                run.set_ready(pod, False)
        run.budgets.publish()
        return replace(run.settled(), warnings=(*self.given.warnings, *warnings_of(run, with_refusals=True)))


class _WithoutScheduler(Run):
    """A new pod counts as ready without a node, so that every controller gets to its end."""

    finishes_jobs = False

    def create_pod(self, controller: Controller, manifest: Manifest, missing: int) -> TrackedPod | None:
        if pod := super().create_pod(controller, manifest, missing):
            self._starting[pod] = None
        return pod

    def submit(self, pod: TrackedPod) -> None:
        """A pod of the files is shown whether or not it would be refused."""


def _kind(name: str) -> kinds.Kind:
    if name not in kinds.BY_NAME:
        raise UserError(f"scheduling does not read the kind {name}{suggestion(name, kinds.BY_NAME)}")
    return kinds.BY_NAME[name]
