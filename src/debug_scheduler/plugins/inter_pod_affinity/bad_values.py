"""A pod whose own terms hold a malformed label value. Only an API server before 1.27 would store one."""

from collections.abc import Iterator, Sequence

from debug_scheduler.cluster.arrays import Mask
from debug_scheduler.framework.diagnosis import Account, Diagnosis
from debug_scheduler.framework.reasons import Reason
from debug_scheduler.framework.verdicts import Rejection, unresolvable
from debug_scheduler.model.affinity import BadTerms

UNPARSABLE = unresolvable("InvalidPodAffinity", "parsing pod: {}", "its pod affinity has an invalid value")


def rejection_for(bad: BadTerms) -> Rejection:
    return UNPARSABLE.about(f"{bad.strength}{'Anti' if bad.is_anti else ''}AffinityTerms: {bad.value}")


class BadValueDiagnosis(Diagnosis):
    def account(self, reasons: Sequence[Reason], nodes: Mask, where: str) -> Account:
        bad = self.pod.spec.bad_terms[0]
        return Account(f"the scheduler cannot parse its {bad}, because {bad.value}", bad.value.advice)

    def overall(self, reason: Reason, failing: Mask) -> Iterator[str]:
        for bad in self.pod.spec.bad_terms:
            yield f"In the pod's {bad}, {bad.value}."

    def never(self, reason: Reason) -> str:
        return "the scheduler cannot parse the pod's affinity"
