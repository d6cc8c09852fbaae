"""What a pod's status, its Events and its node say. That outranks what the scheduler's rules would do."""

from debug_scheduler.explanation.status.classification import classify
from debug_scheduler.explanation.status.evictions import explain_departed
from debug_scheduler.explanation.status.evidence import StatusEvidence
from debug_scheduler.explanation.status.overruling import with_status

__all__ = ["StatusEvidence", "classify", "explain_departed", "with_status"]
