"""What a storage driver reports in its CSIStorageCapacity objects, against what a claim needs."""

from debug_scheduler.cluster.arrays import Mask
from debug_scheduler.framework.diagnosis import Account, Case
from debug_scheduler.framework.proposals import keeps_too_little
from debug_scheduler.model import kinds
from debug_scheduler.model.storage import Claim, StorageClass
from debug_scheduler.model.words import amount
from debug_scheduler.plugins.volumes.stock import Stock


def too_little_storage(case: Case, claim: Claim, spoken: str, nodes: Mask, where: str) -> Account:
    """`spoken` is what the claim is called in a sentence."""
    cluster, name = case.cycle.cluster, claim.class_name
    storage_class, columns = cluster.get(StorageClass, name), cluster.index(Stock).capacity.get(name)
    driver = storage_class.provisioner if storage_class else "its driver"
    needs = f"{spoken} needs {amount('memory', claim.size)} of class {name}"
    if columns is None and not case.objects.has_all(kinds.STORAGE_CAPACITY):
        return Account(
            f"{needs}, and no CSIStorageCapacity for that class was seen, which {driver} must publish",
            "check what the driver reports: kubectl get csistoragecapacities -A",
        )
    if columns is None:
        return Account(
            f"{needs}, but {driver} reports no capacity for that class: no CSIStorageCapacity names it",
            f"check the parameters of StorageClass {name}, and that the provisioner of {driver} runs and "
            f"publishes capacity. If it cannot, set storageCapacity: false in CSIDriver {driver}",
        )
    if (best := columns.largest(cluster.nodes, nodes)) is None:
        return Account(
            f"{needs}, but {driver} reports capacity for that class only elsewhere, and none on {where}",
            f"check that {driver} runs on {where} and has storage there, or let the pod use other nodes",
        )
    most = amount("memory", best.size)
    is_capped = best.maximum_volume_size is not None
    room = f"a maximum volume size of {most}" if is_capped else f"at most {most} free"
    less = (
        "" if keeps_too_little(best.size, claim.size) else f", or create the claim again with at most {most}"
    )
    return Account(
        f"{needs}, but {driver} reports {room if best.size else 'no free storage'} on {where}",
        f"free or add storage for the class {name} on {where}{less}",
    )
