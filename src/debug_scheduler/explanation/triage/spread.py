"""Why a workload's replicas are where they are."""

from collections import Counter
from collections.abc import Iterator

from debug_scheduler.explanation.evidence import Evidence
from debug_scheduler.explanation.triage.grouping import own_names
from debug_scheduler.framework.node_rules import NodeRules
from debug_scheduler.model import kinds
from debug_scheduler.model.affinity import PREFERRED, REQUIRED
from debug_scheduler.model.node import HOSTNAME, ZONE
from debug_scheduler.model.words import counted, listed
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.states import created_at, node_of
from debug_scheduler.objects.store import changed, key_of
from debug_scheduler.objects.views import label_test
from debug_scheduler.reports.triage import Spread

_DOMAINS = {HOSTNAME: "node", ZONE: "zone"}
_ASKED_NODES = 100


def spread_of(evidence: Evidence, pods: list[Manifest], *, is_pinned: bool) -> Spread | None:
    """`pods` have nodes, which their template names if it `is_pinned`."""
    nodes = {key_of(node)[1]: node for node in evidence.store.all(kinds.NODE)}
    if not pods or not nodes:
        return None
    zone_of = {name: node["metadata"].get("labels", {}).get(ZONE) for name, node in nodes.items()}
    on_nodes = Counter(map(node_of, pods))
    in_zones = Counter(zone_of.get(node_of(pod)) for pod in pods)
    zones = {zone: in_zones[zone] for zone in sorted(filter(None, set(zone_of.values())))}
    if is_pinned:
        why = "Its template sets nodeName, so no scheduler chooses its pods' node."
        return Spread(zones=zones, nodes=dict(on_nodes.most_common()), reasons=[why])
    newest = max(pods, key=created_at)
    rules = NodeRules(changed(newest, spec={"nodeName": None})["spec"], evidence.features)
    open_nodes = [node.name for node in evidence.nodes if rules.allows(node)]
    reasons = list(_rules(evidence, newest)) if len(pods) > 1 else []
    if len(open_nodes) < len(nodes):
        reasons.append(
            f"Its selectors and tolerations allow {len(open_nodes):,} of {counted(len(nodes), 'node')}."
        )
    has_own_volumes = len(own_names(newest)) > 1
    if has_own_volumes:
        reasons.append("Each pod has a volume of its own, and can only go where that can be attached.")
    most = max(zones.values(), default=0)
    for zone in [zone for zone, count in zones.items() if count < most - 1][:3]:
        there = [name for name in open_nodes if zone_of[name] == zone]
        if not there:
            reasons.append(f"No node in {zone} is among those allowed.")
        elif not has_own_volumes:
            reasons.append(_why_not(evidence, newest, f"in {zone}", there))
    unused = [name for name in open_nodes if name not in on_nodes]
    is_even_by_zone = min(zones.values(), default=0) >= most - 1
    if unused and max(on_nodes.values()) > 1 and is_even_by_zone and not has_own_volumes:
        reasons.append(_why_not(evidence, newest, "without a replica", unused))
    return Spread(zones=zones, nodes=dict(on_nodes.most_common()), reasons=reasons)


def _rules(evidence: Evidence, pod: Manifest) -> Iterator[str]:
    spec = pod["spec"]

    def selects_itself(rule: Manifest) -> bool:
        return label_test(rule.get("labelSelector"))(pod)

    def domain(rule: Manifest) -> str:
        return str(_DOMAINS.get(rule["topologyKey"], rule["topologyKey"]))

    constraints = spec.get("topologySpreadConstraints", ())
    for rule in constraints:
        force = "must" if rule["whenUnsatisfiable"] == "DoNotSchedule" else "should"
        if selects_itself(rule) and any(rule["topologyKey"] in node.labels for node in evidence.nodes):
            yield f"When a pod is placed, counts by {domain(rule)} {force} be within {rule['maxSkew']}."
    for side, name, word in (
        ("podAntiAffinity", "anti-affinity", "without"),
        ("podAffinity", "affinity", "with"),
    ):
        written = spec.get("affinity", {}).get(side, {})
        terms = [(term, "requires") for term in written.get(REQUIRED, ())]
        terms += [(each["podAffinityTerm"], "only prefers") for each in written.get(PREFERRED, ())]
        for term, force in terms:
            whom = "its own" if selects_itself(term) else "certain other"
            yield f"Its {name} {force} a {domain(term)} {word} {whom} pods."
    if spec.get("affinity", {}).get("nodeAffinity", {}).get(PREFERRED):
        yield "Its preferred node affinity favors some nodes."
    if not any(each.get("resources", {}).get("requests") for each in (spec, *spec["containers"])):
        yield "Its pods have no requests, so they barely lower a node's score for the next pod."
    if not constraints:
        parent = evidence.ownership.parent(pod)
        if parent and kinds.BY_NAME.get(parent.kind) not in kinds.WATCHED:  # The scheduler knows no selector.
            yield f"It has no spread constraint, and a {parent.kind}'s pods are not spread by default."
        else:
            yield "It has no spread constraint. The default ones only add a score, which can be outweighed."


def _why_not(evidence: Evidence, pod: Manifest, where: str, names: list[str]) -> str:
    """Returns what one more replica would make of some nodes."""
    nodes = [evidence.store.get(kinds.NODE, name) or {} for name in names]
    if created_at(pod) and all(created_at(node) > created_at(pod) for node in nodes):
        return f"The nodes {where} are newer than its pods, and running pods are never moved."
    metadata = {
        "name": f"{key_of(pod)[1]}-next",
        "uid": "next",
        "annotations": None,
        "creationTimestamp": None,
    }
    extra = changed(pod, metadata=metadata, spec={"nodeName": None}) | {"status": {"phase": "Pending"}}
    result = evidence.explain(extra, nodes=names[:_ASKED_NODES], most_fixes=0)
    if result.node in names:
        return f"One more replica would go to a node {where} now, but running pods are never moved."
    if fitting := [answer for answer in result.answers if answer.fits]:
        margins = [answer.margin for answer in fitting if answer.margin and answer.margin.points]
        if len(margins) < len(fitting):
            return f"A node {where} would suit one more replica now, but running pods are never moved."
        closest = min(margins, key=lambda margin: margin.points)
        return f"Nodes {where} fit, but score lower now. {closest.text}"
    titles = Counter(problem.title for answer in result.answers for problem in answer.problems)
    which = "No node" if len(names) <= _ASKED_NODES else f"None of {_ASKED_NODES} nodes tried"
    return f"{which} {where} could take one more now: {listed([title for title, _ in titles.most_common()])}."
