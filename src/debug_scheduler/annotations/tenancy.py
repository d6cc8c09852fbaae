"""Which namespaces' pods may be told about nodes other than their own."""

from typing import Literal

from debug_scheduler.cluster.state import Cluster
from debug_scheduler.model.records import Namespace
from debug_scheduler.model.well_known import POD_SECURITY_LEVEL

Hiding = Literal["podSecurity", "always", "never"]

SHOW_ALL_NODES = "debug-scheduler/show-all-nodes"


def why_nodes_are_hidden(cluster: Cluster, namespace: str, hiding: Hiding) -> str:
    """Returns the sentences for the summary, or nothing if the namespace's pods may see every node."""
    if hiding == "never":
        return ""
    known = cluster.get(Namespace, namespace)
    labels = known.metadata.labels if known else {}
    if labels.get(SHOW_ALL_NODES) == "true":
        return ""
    if known is None:
        because = "the scheduler had not yet seen this namespace's labels"
    elif labels.get(POD_SECURITY_LEVEL, "privileged") != "privileged":
        because = f"this namespace enforces the {labels[POD_SECURITY_LEVEL]} Pod Security level"
    elif hiding == "always":
        because = "this scheduler hides them by default"
    else:
        return ""
    return (
        f"Other nodes are left out because {because}. "
        f"An administrator can show them by labelling the namespace {SHOW_ALL_NODES}=true."
    )
