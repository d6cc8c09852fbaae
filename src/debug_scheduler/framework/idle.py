"""What spread constraints and pod affinity terms share when they have no effect."""

from collections.abc import Callable

import msgspec

from debug_scheduler.cluster.matching import corrected_key
from debug_scheduler.framework.diagnosis import Case, IdleRule
from debug_scheduler.framework.objects import REVISION_HASH, ROLLOUT_HASH, TEMPLATE_HASH, Manifest
from debug_scheduler.framework.proposals import SLIGHT, Proposal
from debug_scheduler.model.selectors import LabelSelector, Selector, selector_of

Locator = Callable[[Manifest], Manifest]  # Finds the rule in a pod or a template.
_GENERATED = (
    TEMPLATE_HASH,
    REVISION_HASH,
    ROLLOUT_HASH,
    "controller-uid",
    "pod-name",
    "pod-index",
    "completion-index",
)


def selector_in(rule: Manifest) -> Selector:
    return selector_of(msgspec.convert(rule.get("labelSelector"), LabelSelector | None))


def changing(locate: Locator, text: str, **fields: object) -> Proposal:
    return Proposal(text, SLIGHT, lambda manifest: locate(manifest).update(fields))


def selecting_itself(case: Case, locate: Locator) -> Proposal | None:
    labels = {key: value for key, value in case.cycle.pod.labels.items() if not key.endswith(_GENERATED)}
    owner = case.workload
    labels = {key: value for key, value in labels.items() if owner and owner.selects_by(key)} or labels
    text = f"set its labelSelector to {Selector.equal_to(labels)}"
    return changing(locate, text, labelSelector={"matchLabels": labels}) if labels else None


def missing_topology_key(case: Case, named: str, key: str, locate: Locator) -> IdleRule | None:
    nodes = case.cycle.cluster.nodes
    if nodes.label(key).present.any():
        return None
    meant = corrected_key(nodes, key)
    edit = changing(locate, f"set its topologyKey to {meant}", topologyKey=meant) if meant else None
    advice = "" if meant else " Label the nodes, or use a label that they have."
    return IdleRule(
        "TopologyKeyOnNoNode", f"The {named} does nothing, since no node has that label.{advice}", edit
    )
