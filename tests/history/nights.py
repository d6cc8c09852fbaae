"""Histories written on a clock that the test moves."""

import contextlib
import itertools
import json
from datetime import UTC, datetime

from debug_scheduler.model.durations import timestamp
from debug_scheduler.objects.history.file import history_file
from debug_scheduler.objects.history.writing import HistoryWriter
from debug_scheduler.objects.store import Ref, changed, kind_in
from tests.builders.manifests import run

START = datetime(2025, 3, 1, 3, tzinfo=UTC).timestamp()


def at(seconds):
    return timestamp(datetime.fromtimestamp(START + seconds, UTC))


class Night:
    """A cluster in memory. Its changes reach the history only while it is recording."""

    def __init__(self, file):
        self.file, self.path, self.seconds, self.objects = file, file.path, 0.0, {}
        self._writer, self._versions = None, itertools.count(2)

    def record(self):
        self._writer = HistoryWriter(self.file.connect("cluster"), lambda: START + self.seconds)
        for ref, manifest in self.objects.items():
            self._writer.put(ref, manifest)
        self._writer.put(Ref("Snapshot", "", ""), HEADER)
        self._writer.begin()
        self.wait(1)

    def kill(self):
        self.file.close()
        self._writer = None

    def wait(self, seconds):
        self.seconds += seconds
        if self._writer:
            self._writer.commit()
            self.file.trim()

    def create(self, *manifests):
        for each in manifests:
            metadata = {"uid": f"uid-{next(self._versions)}", "creationTimestamp": at(self.seconds)}
            self._put(changed(each, metadata=metadata))

    def change(self, name, kind="Pod", **sections):
        self._put(changed(self.objects[self._ref(kind, name)], **sections))

    def delete(self, name, kind="Pod"):
        del self.objects[ref := self._ref(kind, name)]
        if self._writer:
            self._writer.delete(ref)

    def refuse(self, name, reasons="1 Insufficient cpu"):
        message = f"0/1 nodes are available: {reasons}."
        condition = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": message}
        self.change(name, status={"conditions": [condition]})

    def bind(self, name, node):
        condition = {"type": "PodScheduled", "status": "True", "lastTransitionTime": at(self.seconds)}
        self.change(name, spec={"nodeName": node}, status={"conditions": [condition]})

    def ask(self, *arguments):
        self.wait(1)
        result = run(*arguments, "-f", self.path, "-o", "json")
        assert result.exit_code < 2, result.output
        return json.loads(result.stdout)

    def _ref(self, kind, name):
        return next(ref for ref in self.objects if (ref.kind, ref.name) == (kind, name))

    def _put(self, manifest):
        manifest = changed(manifest, metadata={"resourceVersion": str(next(self._versions))})
        self.objects[ref := Ref.of(manifest)._replace(kind=kind_in(manifest))] = manifest
        if self._writer:
            self._writer.put(ref, manifest)


HEADER = {"apiVersion": "debug-scheduler/v1", "kind": "Snapshot", "metadata": {}}


@contextlib.contextmanager
def recorded(path, keep=None, max_bytes=None):
    with history_file(path, keep, max_bytes) as file:
        yield Night(file)
