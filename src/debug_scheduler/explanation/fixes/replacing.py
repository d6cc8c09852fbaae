"""How an object is made anew without being lost. The sandbox takes the same steps through the API.

1. The replacement is created in a dry run, under its own name. The API server looks at the name after
   validation and admission, so `AlreadyExists` means that it has no other objection.
2. A quota comes last in admission, and counts the old object too. Its refusal is passed over only if the
   deletion gives back enough, and no controller is waiting to take that room.
3. The old object is deleted, and the creation is repeated until the name and the quota are free.
"""

from collections.abc import Sequence

from debug_scheduler.framework.objects import Manifest
from debug_scheduler.model.words import shell_words
from debug_scheduler.workloads.registry import type_named

# The API server refuses a new pod with a value here that today's admission would not give it.
SET_AFTER_SUBMISSION = ("priority", "preemptionPolicy", "overhead", "ephemeralContainers")
OVER_QUOTA = "exceeded quota: "
WAITING_FOR_QUOTA = "reason=FailedCreate"  # Selects the Events of controllers that cannot create their pods.

_QUOTA_CONTROLLER = "kube-controller-manager"  # Without it, a deletion gives nothing back.
_QUOTA_STATE = (
    'kubectl get resourcequota -n "$1" -o "jsonpath={range .items[*]}{.metadata.resourceVersion}'
    f':{{.metadata.managedFields[?(@.manager==\\"{_QUOTA_CONTROLLER}\\")].manager}},{{end}}"; '
    'kubectl get limitrange -n "$1" -o "jsonpath={.items[*].metadata.resourceVersion}"; '
    f'kubectl get event -n "$1" --field-selector {WAITING_FOR_QUOTA} -o name'
)


def replacing_command(old: Manifest, limits: Sequence[Manifest]) -> str:
    """Returns a command that reads the replacement for `old` from its input.

    `limits` are the ResourceQuotas and LimitRanges under which the replacement fits only once `old` is
    gone. The command relies on that for as long as they stay unchanged.
    """
    over_quota = f'*"{OVER_QUOTA}"*) [ "$({_QUOTA_STATE})" = "$2" ] || stop "$said";; ' * bool(limits)
    cascade = " --cascade=orphan" * keeps_its_pods(old["kind"])
    script = (
        'f=$(mktemp) && cat >"$f" || exit; '
        'stop() { rm "$f"; echo "The object was not deleted. $1" >&2; exit 1; }; '
        'said=$(kubectl create --dry-run=server -f "$f" 2>&1); '
        f'case $said in *"(AlreadyExists)"*) ;; {over_quota}*) stop "$said";; esac; '
        'held=$(kubectl get -f "$f" -o "jsonpath={.metadata.finalizers[*]}" | tr " " "\\n" '
        "| grep -v ^kubernetes.io/ | grep -v ^resource.kubernetes.io/) "
        '&& stop "The finalizer $held could keep its name taken."; '
        'echo "The replacement is kept in $f until it is created."; '
        f'kubectl delete -f "$f" --wait=false{cascade} && '
        'for n in $(seq 300); do kubectl create -f "$f" && exec rm "$f"; sleep 1; done; exit 1'
    )
    arguments = ["sh", old["metadata"]["namespace"], _expected_state(limits)] if limits else []
    return shell_words("sh", "-c", script, *arguments)


def keeps_its_pods(kind: str) -> bool:
    """Whether an object's pods and claims should stay when it is deleted, for the new one to adopt."""
    return bool((known := type_named(kind)) and known.PODS_OUTLIVE_IT)


def _expected_state(limits: Sequence[Manifest]) -> str:
    def versions(kind: str) -> list[str]:
        found = sorted(
            (each["metadata"] for each in limits if each["kind"] == kind), key=lambda it: it["name"]
        )
        return [each.get("resourceVersion", "") for each in found]

    quotas = "".join(f"{each}:{_QUOTA_CONTROLLER}," for each in versions("ResourceQuota"))
    return quotas + " ".join(versions("LimitRange"))
