"""A required term with a malformed value matches no node, and kube-scheduler does not say why."""

from collections.abc import Iterator, Sequence

from debug_scheduler.cluster.arrays import Mask
from debug_scheduler.framework.diagnosis import Account, NodeFinding
from debug_scheduler.framework.reasons import Reason
from debug_scheduler.model.pod import Pod
from debug_scheduler.model.selectors import BadValue, bad_value_of
from debug_scheduler.plugins.node_affinity.diagnosis import MISMATCH, NodeAffinityDiagnosis


def bad_required_value(pod: Pod) -> BadValue | None:
    required = pod.spec.node_rules.required
    return next(filter(None, map(bad_value_of, required.terms)), None) if required else None


class BadValueDiagnosis(NodeAffinityDiagnosis):
    @property
    def _text(self) -> str:
        bad = bad_required_value(self.pod)
        return f"a term of its required node affinity matches no node, because {bad}"

    def account(self, reasons: Sequence[Reason], nodes: Mask, where: str) -> Account:
        if reasons[0].code == MISMATCH.code and (bad := bad_required_value(self.pod)):
            return Account(self._text, bad.advice)
        return super().account(reasons, nodes, where)

    def at_node(self, reason: Reason, row: int) -> NodeFinding:
        found = super().at_node(reason, row)
        return NodeFinding([self._text, *found.details]) if reason.code == MISMATCH.code else found

    def surprises(self, row: int) -> Iterator[str]:
        yield f"{self._text[0].upper()}{self._text[1:]}."
        yield from super().surprises(row)
