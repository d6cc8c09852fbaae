"""Ways to ask for an explanation, and to carry out its fixes."""

import copy
from datetime import UTC, datetime
from pathlib import Path

import jsonpatch

from debug_scheduler.annotations.rendering import SizeLimits, annotate
from debug_scheduler.api import as_input, load_policy
from debug_scheduler.explanation.evidence import Evidence
from debug_scheduler.model.kinds import POD
from debug_scheduler.simulator.start import Start
from tests.builders.objects import pod

SITUATIONS = Path(__file__).parents[2] / "examples" / "situations"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def probe(**spec):
    return pod("probe", **spec)


def taint(key, value="", effect="NoSchedule"):
    return [{"key": key, "value": value, "effect": effect}]


def evidence_of(objects, config=None, plugins=()):
    """Returns the cluster as it is given, with nothing simulated."""
    return Evidence(Start.of(as_input(list(objects)), load_policy(config, plugins=plugins)))


def ask(*objects, config=None, plugins=(), name="probe", **options):
    evidence = evidence_of(objects, config, plugins)
    return evidence.explain(evidence.store.get(POD, name, "default"), **options)


def offered(explanation):
    return ["; ".join(fix.changes) for fix in explanation.fixes]


def details(explanation):
    filtering = explanation.filtering
    problems = [problem for group in filtering.groups for each in group.samples for problem in each.problems]
    return "\n".join(detail for holder in (*filtering.causes, *problems) for detail in holder.details)


def patched(manifest, operations):
    return jsonpatch.apply_patch(manifest, operations)


def recorded(manifest, decision, mode="auto", minute=0):
    """The pod as the live scheduler would leave it after this decision."""
    manifest = copy.deepcopy(manifest)
    annotations = manifest["metadata"].setdefault("annotations", {})
    now = datetime(2026, 1, 1, 9, minute, tzinfo=UTC)
    annotations |= annotate(decision, annotations, SizeLimits(mode), now).values
    if decision.node:
        manifest["spec"]["nodeName"] = decision.node
        manifest.pop("status", None)
    else:
        condition = {"type": "PodScheduled", "status": "False", "reason": decision.reason}
        manifest["status"] = {"conditions": [condition | {"message": decision.message}]}
    return manifest
