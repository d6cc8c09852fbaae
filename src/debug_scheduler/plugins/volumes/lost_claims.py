"""A claim that was bound and has no volume now. kube-scheduler calls the volume non-existent in each case."""

from enum import Enum

from debug_scheduler.cluster.state import Cluster
from debug_scheduler.framework.diagnosis import Account
from debug_scheduler.model.storage import Claim, PersistentVolume

_RELINK = "set spec.claimRef of the PersistentVolume to this claim's namespace, name and uid"


class Loss(Enum):
    """Each value holds the words that follow the claim, and the next step."""

    GONE = "has lost its volume", "restore the PersistentVolume, or recreate the claim"
    UNNOTICED = (
        "is Bound, but its PersistentVolume was not found",
        "check with kubectl get pv whether the volume exists, and restore it if it does not",
    )
    TAKEN = (
        "is Lost, because its PersistentVolume is reserved for another claim",
        f"give the pod a claim with a volume of its own. If the other claim is gone, {_RELINK}",
    )
    UNLINKED = (
        "is Lost, because its PersistentVolume exists but does not name the claim's uid, as after a restore",
        _RELINK,
    )
    OVER = (
        "is still marked Lost, though its PersistentVolume is back",
        "wait for kube-controller-manager to bind it again, which usually takes under a minute",
    )

    def account(self, spoken: str) -> Account:
        text, step = self.value
        return Account(f"{spoken} {text}", step)


def loss_of(cluster: Cluster, claim: Claim) -> Loss | None:
    """Tells the cases apart as the PersistentVolume controller does. Returns None if nothing is lost."""
    volume = cluster.get(PersistentVolume, claim.spec.volume_name)
    if claim.status.phase != "Lost":
        return Loss.UNNOTICED if claim.is_bound and volume is None else None
    if volume is None:
        return Loss.GONE
    if (reference := volume.spec.claim_ref) is None:
        return Loss.OVER
    if volume.claim_key != claim.key:
        return Loss.TAKEN
    return Loss.OVER if reference.uid and reference.uid == claim.metadata.uid else Loss.UNLINKED
