"""A release of the chart. `python -m e2e.chart.release` writes its version and the manifests in deploy/."""

import json
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path

import yaml

from e2e.chart.tools import CHECKOUT, environment, run, tool
from tests.builders.objects import Json

CHART = CHECKOUT / "charts" / "debug-scheduler"
MANIFESTS = CHECKOUT / "deploy" / "debug-scheduler.yaml"

MONITORING = {name: {"enabled": True} for name in ("serviceMonitor", "prometheusRule", "dashboard")}
SHADOW = {"shadow": {"schedulerName": "default-scheduler"}}


@dataclass(frozen=True)
class Release:
    name: str = "debug-scheduler"
    namespace: str = "kube-system"
    kubeconfig: Path | None = None
    program: str = "helm"
    chart: Path = CHART

    def helm(self, verb: str, *arguments, values: Json | None = None) -> str:
        command = [tool(self.program), verb, self.name, f"--namespace={self.namespace}", *arguments]
        if values is not None:
            command += [self.chart, "--values=-"]
        env = environment(KUBECONFIG=str(self.kubeconfig)) if self.kubeconfig else environment()
        return run(*command, input=json.dumps(values), env=env)

    def install(self, **values) -> str:
        """Returns Helm's output, which ends with the notes."""
        return self.helm("install", values=values)

    def upgrade(self, **values) -> str:
        return self.helm("upgrade", "--reset-values", values=values)

    def template(self, *arguments, **values) -> str:
        return self.helm("template", "--kube-version=1.34.0", *arguments, values=values)

    def render(self, *arguments, **values) -> list[Json]:
        return [obj for obj in yaml.safe_load_all(self.template(*arguments, **values)) if obj]


def only(objects: list[Json], kind: str, suffix: str = "scheduler") -> Json:
    (found,) = (o for o in objects if o["kind"] == kind and o["metadata"]["name"].endswith(suffix))
    return found


def plain_manifests() -> str:
    helms_own = r"^(# Source: | *helm\.sh/chart: | *app\.kubernetes\.io/managed-by: ).*\n|^\n"
    text = re.sub(helms_own, "", Release().template(), flags=re.MULTILINE)
    return f"# Generated from charts/debug-scheduler by `make manifests`. Do not edit.\n{text}"


def versioned_chart() -> str:
    """The text of Chart.yaml with the version of pyproject.toml, which is the only place to set it."""
    version = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["version"]
    text = (CHART / "Chart.yaml").read_text()
    return re.sub(r"^(version|appVersion): .*", rf"\1: {version}", text, flags=re.MULTILINE)


if __name__ == "__main__":
    (CHART / "Chart.yaml").write_text(versioned_chart())
    MANIFESTS.write_text(plain_manifests())
