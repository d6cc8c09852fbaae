"""On kind, k3d, minikube and Docker Desktop, every node reports the whole of the one machine."""

from collections.abc import Collection

from debug_scheduler.model.well_known import KIND_PROVIDER
from debug_scheduler.objects.findings import Finding
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.views import View
from debug_scheduler.reports.explanation import Explanation


def on_one_machine(result: Explanation, cause: Finding, nodes: Collection[Manifest]) -> Finding:
    """Another node would get the pod placed, but would add no CPU or memory."""
    resource = cause.code.removeprefix("Insufficient:")
    tools = {_tool(View(each)) for each in nodes} if resource in ("cpu", "memory") else set()
    if len(tools) != 1 or not (tool := tools.pop()):
        return cause
    result.fixes = [each for each in result.fixes if not each.added_nodes]
    step = (
        f"Give the machine or virtual machine that runs {tool} more {resource}, or ask for less. "
        "Its nodes share that one machine, so another node adds nothing"
    )
    return Finding(cause.code, cause.text, step)


def _tool(node: View) -> str:
    if str(node.spec.get("providerID")).startswith(KIND_PROVIDER) or node.name.startswith("kind-"):
        return "kind"
    if "minikube.k8s.io/name" in node.labels:
        return "minikube"
    return "k3d" if node.name.startswith("k3d-") else "Docker Desktop" * (node.name == "docker-desktop")
