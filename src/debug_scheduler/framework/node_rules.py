"""Which nodes a pod spec selects and tolerates, as the DaemonSet controller decides it."""

from collections.abc import Sequence
from typing import Any

import msgspec

from debug_scheduler.model.affinity import REQUIRED
from debug_scheduler.model.features import Features
from debug_scheduler.model.node import Node
from debug_scheduler.model.selectors import NodeSelector, Requirement, Selector
from debug_scheduler.model.taints import FORBIDDING, ComparingToleration, Taint, Toleration, untolerated


class NodeRules:
    def __init__(self, spec: dict[str, Any], features: Features) -> None:
        self.node_selector: dict[str, str] = spec.get("nodeSelector", {})
        self._selector = Selector.equal_to(self.node_selector)
        written = spec.get("affinity", {}).get("nodeAffinity", {}).get(REQUIRED)
        self._affinity = msgspec.convert(written, NodeSelector) if written else None
        self._node_name: str = spec.get("nodeName", "")
        kind = ComparingToleration if features.comparison_tolerations else Toleration
        self.tolerations: tuple[Toleration, ...] = tuple(
            msgspec.convert(each, kind) for each in spec.get("tolerations", ())
        )

    def allows(self, node: Node, effects: tuple[str, ...] = FORBIDDING) -> bool:
        return self.selects(node) and not self.untolerated(node, effects)

    def selects(self, node: Node) -> bool:
        return (
            self._node_name in ("", node.name)
            and self._selector.matches(node.labels)
            and (self._affinity is None or self._affinity.matches(node.name, node.labels))
        )

    def untolerated(self, node: Node, effects: tuple[str, ...] = FORBIDDING) -> Sequence[Taint]:
        return untolerated(node.taints, self.tolerations, effects)

    def first_unmet(self, node: Node) -> Requirement | None:
        """Returns an unmet rule of the selector, or else of the term that the node is nearest to meeting."""

        def unmet(requirements: tuple[Requirement, ...]) -> list[Requirement]:
            return [each for each in requirements if not each.accepts(node.labels.get(each.key))]

        terms = [unmet(term.match_expressions) for term in self._affinity.terms] if self._affinity else []
        found = unmet(self._selector.requirements) or (min(terms, key=len) if terms else [])
        return found[0] if found else None
