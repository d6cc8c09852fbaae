"""Ways in which Kueue holds a workload called train. Each has the namespace of its name."""

from typing import NamedTuple

from tests.builders.queues import cluster_queue, flavor, local_queue, queued_job, queued_pod


class Situation(NamedTuple):
    code: str
    words: str  # Of the cause.
    before: list  # These come first.
    held: dict
    by_hand: tuple = ()  # What the next step says to create, where it has no command.


def queues(name, **options):
    return [cluster_queue(name, **options), local_queue(name)]


def _situations():
    name = "quota-held"
    before = [*queues(name), queued_job(name, "first", cpu="3")]
    yield name, Situation("WaitsForQuota", f"held by {name}/first (3)", before, queued_job(name, pods=2))
    name = "borrowed"
    before = [*queues(name, cohortName="lab"), cluster_queue("lab-b", cpu="1", cohortName="lab")]
    before += [local_queue(name, "lab-b", "other"), queued_job(name, "greedy", queue="other", cpu="4")]
    yield name, Situation("WaitsForQuota", "lab-b, which has borrowed", before, queued_job(name, cpu="3"))
    name = "too-large"
    yield name, Situation("ExceedsQuota", "at most 4", queues(name), queued_job(name, pods=3, cpu="2"))
    name = "uncovered"
    yield (
        name,
        Situation("UncoveredResource", "memory", queues(name), queued_job(name, cpu="1", memory="1Gi")),
    )
    name = "misspelt"
    yield name, Situation("NoQueue", "no LocalQueue mains", queues(name), queued_job(name, queue="mains"))
    name = "stopped"
    yield name, Situation("QueueStopped", "ClusterQueue", queues(name, stopPolicy="Hold"), queued_job(name))
    name = "local-stopped"
    before = [cluster_queue(name), local_queue(name, stopPolicy="Hold")]
    yield name, Situation("QueueStopped", "LocalQueue", before, queued_pod(name))
    name = "unselected"
    before = queues(name, namespaceSelector={"matchLabels": {"team": "ml"}})
    yield name, Situation("QueueClosed", "namespaceSelector", before, queued_job(name))
    name = "no-flavor"
    yield (
        name,
        Situation("QueueInactive", "spot", queues(name, flavor="spot"), queued_job(name), (flavor("spot"),)),
    )
    name = "strict"
    before = [*queues(name, queueingStrategy="StrictFIFO"), queued_job(name, "first", cpu="2")]
    before += [queued_job(name, "large", cpu="3")]
    yield name, Situation("BehindInQueue", f"behind {name}/large", before, queued_job(name))
    name = "pod-quota"
    before = [*queues(name), queued_pod(name, "first", cpu="3")]
    yield name, Situation("WaitsForQuota", "has 1 free", before, queued_pod(name, cpu="2"))
    name = "pod-misspelt"
    yield name, Situation("NoQueue", "no LocalQueue mian", queues(name), queued_pod(name, queue="mian"))
    name = "pod-group"
    first, second = (queued_pod(name, each, group="all", size=2) for each in ("train", "other"))
    yield name, Situation("GroupIncomplete", "only 1 exist", queues(name), first, (second,))
    name = "pod-group-large"
    first, second = (queued_pod(name, each, cpu="3", group="all", size=2) for each in ("train", "other"))
    yield name, Situation("ExceedsQuota", "asks for 6 cpu", [*queues(name), second], first)
    name = "no-cluster-queue"
    yield (
        name,
        Situation("NoQueue", "does not exist", [local_queue(name)], queued_job(name), (cluster_queue(name),)),
    )


SITUATIONS = dict(_situations())
