"""The volumes of a pod."""

from debug_scheduler.model.records import Part


class _ClaimSource(Part, frozen=True):
    claim_name: str = ""


class Volume(Part, frozen=True):
    name: str = ""
    persistent_volume_claim: _ClaimSource | None = None
    ephemeral: Part | None = None

    @property
    def affects_scheduling(self) -> bool:
        """Pods keep only the volumes for which this holds."""
        return self.persistent_volume_claim is not None or self.ephemeral is not None
