"""The real kubectl and Helm, as steps of a script that yields while it waits."""

import json
import subprocess
import tempfile

from e2e.chart.tools import environment, tool


class CommandFailed(Exception):
    pass


class Tools:
    def __init__(self, plane, folder):
        self._kubectl, self._folder = plane.servers.program("kubectl"), folder
        self._environment = environment(KUBECONFIG=str(plane.kubeconfig), KUBECACHEDIR=str(folder / "cache"))
        self._started = []

    def close(self):
        for process in self._started:
            process.kill()
            process.wait()

    @property
    def is_busy(self):
        """Whether a command runs that is not meant to wait for pods."""
        return any(each.poll() is None and "apply" in each.args for each in self._started)

    def kubectl(self, scenario, *arguments):
        return self._run(self._kubectl, f"--namespace={scenario.name}", *arguments)

    def release(self, scenario, objects):
        """Applies the objects with the scenario's tool."""
        chart = self._folder / f"{scenario.name}-chart"
        (chart / "templates").mkdir(parents=True, exist_ok=True)
        (chart / "Chart.yaml").write_text(
            json.dumps({"apiVersion": "v2", "name": "shop", "version": "1.0.0"})
        )
        (file := chart / "templates" / "all.yaml").write_text(
            "".join(f"---\n{json.dumps(each)}\n" for each in objects)
        )
        if scenario.tool != "kubectl":
            yield from self._run(
                tool(scenario.tool), "upgrade", "--install", "shop", chart, "-n", scenario.name
            )
        elif objects:
            yield from self._run(self._kubectl, "apply", "-f", file)

    def _run(self, *command):
        with tempfile.TemporaryFile("w+") as said:
            process = subprocess.Popen(
                list(map(str, command)), env=self._environment, stdout=said, stderr=said
            )
            self._started.append(process)
            while process.poll() is None:
                yield
            said.seek(0)
            if process.returncode:
                raise CommandFailed(said.read())
