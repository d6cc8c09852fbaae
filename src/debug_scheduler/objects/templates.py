"""Whether two versions of a workload have the same pod template.

One may have the API server's defaults and the other not, and a snapshot holds only part of a template.
"""

import zlib
from typing import Any, Literal

import msgspec

from debug_scheduler.model import kinds
from debug_scheduler.model.quantity import nanos
from debug_scheduler.objects.schema import TEMPLATE_DIGEST, Manifest, scrubbed
from debug_scheduler.objects.store import is_from_cluster

TemplateMatch = Literal["same", "different", "unknown"]

_RESTARTED_AT = "kubectl.kubernetes.io/restartedAt"  # `kubectl apply` leaves it in place.
_POD_DEFAULTS = {
    "dnsPolicy": "ClusterFirst", "restartPolicy": "Always", "schedulerName": "default-scheduler",
    "securityContext": {}, "terminationGracePeriodSeconds": 30,
}  # fmt: skip
# Each of these means the same as its absence, wherever it stands.
_DEFAULTS = {
    "annotations": {}, "apiVersion": "v1", "defaultMode": 0o644, "divisor": "0", "emptyDir": {},
    "expirationSeconds": 3600, "failureThreshold": 3, "hostIPC": False, "hostNetwork": False,
    "hostPID": False, "hostPort": 0, "initialDelaySeconds": 0, "labels": {}, "limits": {}, "metadata": {},
    "nodeSelector": {}, "periodSeconds": 10, "protocol": "TCP", "readOnly": False, "requests": {},
    "resources": {}, "scheme": "HTTP", "stdin": False, "stdinOnce": False, "successThreshold": 1,
    "terminationMessagePath": "/dev/termination-log", "terminationMessagePolicy": "File",
    "timeoutSeconds": 1, "tty": False, "volumeMode": "Filesystem",
}  # fmt: skip
_GENERATED_LABELS = (
    "pod-template-hash", "rollouts-pod-template-hash", "controller-uid", "job-name",
    "batch.kubernetes.io/controller-uid", "batch.kubernetes.io/job-name",
)  # fmt: skip
_USERS_KEYS = ("labels", "annotations", "nodeSelector", "matchLabels", "volumeAttributes")


def compare_templates(old: Manifest, new: Manifest) -> TemplateMatch:
    """The answer is unknown if the workload `new` sets what an older snapshot left out of `old`."""
    visible = _visible(new)
    if _visible(old) != visible:
        return "different"
    restarted = _annotations(new).get(_RESTARTED_AT)
    if restarted and not is_from_cluster(new) and restarted != _annotations(old).get(_RESTARTED_AT):
        return "different" if is_whole(old) else "unknown"
    before, after = digest_of(old), digest_of(new)
    if before and after:
        return "same" if before == after else "different"
    return "unknown" if is_whole(new) and _plain_template(_template(new)) != visible else "same"


def digest_of(workload: Manifest) -> str | None:
    """Returns a digest of the whole template. It has 32 bits, as `pod-template-hash` has."""
    if recorded := workload["metadata"].get("annotations", {}).get(TEMPLATE_DIGEST):
        return str(recorded)
    if not is_whole(workload):
        return None
    encoded = msgspec.json.encode(_plain_template(_template(workload)), order="sorted")
    return f"{zlib.crc32(encoded):08x}"


def without_defaults(value: Any, key: str = "") -> Any:
    if isinstance(value, list):
        return [without_defaults(each) for each in value]
    if key == "sizeLimit":
        return _amount(value)
    if not isinstance(value, dict) or key in _USERS_KEYS:
        return value
    if key in ("requests", "limits", "overhead"):
        return {name: _amount(amount) for name, amount in value.items()}
    defaults = _DEFAULTS | ({"path": "/"} if key == "httpGet" else {})
    if "image" in value:
        defaults["imagePullPolicy"] = _pull_policy(str(value["image"]))
    inner = ((name, without_defaults(item, name)) for name, item in value.items())
    return {name: item for name, item in inner if item not in (None, "", [], defaults.get(name))}


def _amount(quantity: Any) -> str:
    """Parts that scheduling does not read were never checked."""
    try:
        return str(nanos(str(quantity)))
    except ValueError:
        return str(quantity)


def _pull_policy(image: str) -> str:
    last, _, digest = image.rpartition("/")[2].partition("@")
    tag = last.partition(":")[2]
    return "Always" if tag == "latest" or not (tag or digest) else "IfNotPresent"


def _template(workload: Manifest) -> Manifest:
    template: Manifest = workload["spec"].get("jobTemplate", workload)["spec"].get("template", {})
    return {"spec": {}} | template


def _annotations(workload: Manifest) -> Manifest:
    annotations: Manifest = _template(workload).get("metadata", {}).get("annotations", {})
    return annotations


def is_whole(workload: Manifest) -> bool:
    """An API server gives every template a `dnsPolicy`, which snapshots leave out."""
    if TEMPLATE_DIGEST in workload["metadata"].get("annotations", ()):
        return False
    if workload.get("kind") == kinds.ROLLOUT.name:  # It gets no defaults, and a snapshot gives it a digest.
        return True
    return "dnsPolicy" in _template(workload)["spec"] or not is_from_cluster(workload)


def _visible(workload: Manifest) -> Manifest:
    """Returns the part of the template that every snapshot keeps."""
    template = scrubbed(_template(workload) | {"kind": "Pod"}, results=False)
    volumes = [each for each in template["spec"].get("volumes", ()) if "emptyDir" not in each]
    return _plain_template(template | {"spec": template["spec"] | {"volumes": volumes}})


def _plain_template(template: Manifest) -> Manifest:
    metadata = template.get("metadata", {})
    spec = {key: value for key, value in template["spec"].items() if value != _POD_DEFAULTS.get(key)}
    if account := spec.pop("serviceAccount", None):  # An older name, which the API server fills in too.
        spec.setdefault("serviceAccountName", account)
    plain: Manifest = without_defaults(
        {
            "labels": {k: v for k, v in metadata.get("labels", {}).items() if k not in _GENERATED_LABELS},
            "annotations": {k: v for k, v in metadata.get("annotations", {}).items() if k != _RESTARTED_AT},
            "spec": spec,
        }
    )
    return plain
