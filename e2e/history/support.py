"""A recorder's process, and questions to its history."""

import json
import sys
import time
from datetime import UTC, datetime

from debug_scheduler.objects.history.reading import has_begun, open_history
from debug_scheduler.sandbox.workspace import Workspace
from e2e.harness import wait_for
from tests.builders.manifests import run


class Recorder:
    """`debug-scheduler record PATH`, once it records. A context manager."""

    def __init__(self, kubeconfig, path, *flags, before=()):
        self.path = path
        self._command = [*before, sys.executable, "-m", "debug_scheduler", "record", str(path)]
        self._command += [f"--kubeconfig={kubeconfig}", *flags]

    def __enter__(self):
        self._workspace = Workspace()
        self.process = self._workspace.spawn("recorder", self._command)
        self.process.wait_until(lambda: "Recording." in self.process.log())
        return self

    def __exit__(self, *_):
        log = self.process.log()
        if self.process.popen.poll() is None:
            self.process.popen.terminate()
            assert self.process.popen.wait(60) == 0, log
        self._workspace.close()
        assert "Traceback" not in log, log

    def settled(self):
        """Returns a moment, as text, at which the history had all that was done before this call."""
        self._reaches(time.time() + 0.4)  # A pause of our own would not show that the recorder got to run.
        self._reaches(moment := time.time())
        return written(moment)

    def _reaches(self, moment):
        wait_for(lambda: periods(self.path)[-1].ended > moment, "the recorder")


def written(moment):
    return datetime.fromtimestamp(moment, UTC).isoformat()


def periods(path):
    assert has_begun(path)
    with open_history(path) as history:
        return history.periods


def asked(*arguments):
    result = run(*arguments, "-o", "json")
    assert result.exit_code < 2, result.output
    return json.loads(result.stdout)
