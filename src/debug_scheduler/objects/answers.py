"""What an API server said in a dry run."""

from typing import NamedTuple

from debug_scheduler.objects.findings import Finding
from debug_scheduler.objects.schema import Manifest


class ObjectAnswer(NamedTuple):
    """The answer for one object of the files."""

    exists: bool | None = None  # None if that could not be seen.
    is_unchanged: bool = False
    is_namespaced: bool = True
    result: Manifest | None = None  # The object as it would be stored.
    refusal: Finding | None = None


class PodAnswer(NamedTuple):
    """What would become of a workload's next pod, or of a bare pod."""

    admitted: Manifest | None = None  # The pod after admission, webhooks included.
    refusal: Finding | None = None
    claim_refusal: Finding | None = None
    missing_config: Finding | None = None  # With this, the pod is placed and never starts.


NO_ANSWER = PodAnswer()
