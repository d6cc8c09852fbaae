"""The reasons that the volume plugins give. Several of them notice the same things."""

from debug_scheduler.framework.verdicts import Rejection, unresolvable, unschedulable


def _claim_missing(text: str) -> Rejection:
    return unresolvable("ClaimNotFound", text, "volume claim missing", "the claim is created")


def _claim_unbound(text: str) -> Rejection:
    return unresolvable("ClaimUnbound", text, "volume claim not bound", "the claim gets a volume")


def _volume_missing(text: str) -> Rejection:
    return unresolvable("VolumeNotFound", text, "volume missing")


CLAIM_MISSING = _claim_missing('persistentvolumeclaim "{}" not found')
CLAIM_LOOKUP_FAILED = _claim_missing('looking up PVC {}: persistentvolumeclaim "{}" not found')
CLAIM_AWAITED = _claim_missing(
    'waiting for ephemeral volume controller to create the persistentvolumeclaim "{}"'
)
CLAIM_LOST = unresolvable(
    "ClaimLost",
    'persistentvolumeclaim "{}" bound to non-existent persistentvolume "{}"',
    "volume claim has lost its volume",
)
CLAIM_DELETING = unresolvable(
    "ClaimTerminating", 'persistentvolumeclaim "{}" is being deleted', "volume claim is being deleted"
)
CLAIM_NOT_OWNED = unresolvable(
    "ClaimNotOwned", "PVC {} was not created for pod {} (pod is not owner)", "volume claim is not the pod's"
)
UNBOUND = _claim_unbound("pod has unbound immediate PersistentVolumeClaims")
UNBOUND_WITHOUT_CLASS = _claim_unbound("PersistentVolumeClaim had no pv name and storageClass name")
UNBOUND_WITH_CLASS = _claim_unbound("PersistentVolume had no name")
CLASS_MISSING = unresolvable(
    "StorageClassNotFound", 'storageclass.storage.k8s.io "{}" not found', "volume claim not bound"
)
VOLUME_MISSING = _volume_missing('persistentvolume "{}" not found')
BOUND_TO_NOTHING = _volume_missing(
    "node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)"
)

OUT_OF_REACH = unresolvable(
    "VolumeNodeConflict", "node(s) didn't match PersistentVolume's node affinity", "volume out of reach"
)
WRONG_ZONE = unresolvable("VolumeZoneConflict", "node(s) had no available volume zone", "volume out of reach")
NO_VOLUME = unresolvable(
    "NoVolumeToBind",
    "node(s) didn't find available persistent volumes to bind",
    "no volume available",
    "a matching volume appears",
)
NO_ROOM = unresolvable(
    "InsufficientStorage",
    "node(s) did not have enough free storage",
    "not enough storage",
    "storage is freed",
)
TOO_MANY = unschedulable("VolumeLimitReached", "node(s) exceed max volume count", "too many volumes attached")
DISK_TAKEN = unschedulable("DiskConflict", "node(s) had no available disk", "disk in use")
CLAIM_TAKEN = unschedulable(
    "ClaimInUse",
    "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode "
    "already in-use by another pod",
    "volume claim in use",
)
DRIVER_MISSING = unschedulable(
    "CSIDriverMissing",
    "{} CSI driver is not installed on the node",
    "CSI driver not installed",
    "the driver registers on the node",
)


def _reworded(rejection: Rejection, text: str) -> Rejection:
    return rejection._replace(reasons=(rejection.reasons[0]._replace(text=text),))


# As older versions word them.
OLD_OUT_OF_REACH = _reworded(OUT_OF_REACH, "node(s) had volume node affinity conflict")
OLD_CLAIM_TAKEN = _reworded(
    CLAIM_TAKEN,
    "node has pod using PersistentVolumeClaim with the same name and ReadWriteOncePod access mode",
)
