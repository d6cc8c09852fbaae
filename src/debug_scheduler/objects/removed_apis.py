"""The API versions that Kubernetes no longer serves."""

from debug_scheduler.model.version import Version
from debug_scheduler.objects.findings import Finding
from debug_scheduler.objects.schema import Manifest

# The API version, its kinds (all, if none are given), the first minor version without it, and its successor.
_REMOVED = (
    ("admissionregistration.k8s.io/v1beta1", "MutatingWebhookConfiguration", 22, "v1"),
    ("admissionregistration.k8s.io/v1beta1", "ValidatingWebhookConfiguration", 22, "v1"),
    ("apiextensions.k8s.io/v1beta1", "", 22, "v1"),
    ("apiregistration.k8s.io/v1beta1", "", 22, "v1"),
    ("apps/v1beta1", "", 16, "v1"),
    ("apps/v1beta2", "", 16, "v1"),
    ("autoscaling/v2beta1", "", 25, "v2"),
    ("autoscaling/v2beta2", "", 26, "v2"),
    ("batch/v1beta1", "", 25, "v1"),
    ("certificates.k8s.io/v1beta1", "CertificateSigningRequest", 22, "v1"),
    ("coordination.k8s.io/v1beta1", "Lease", 22, "v1"),
    ("discovery.k8s.io/v1beta1", "", 25, "v1"),
    ("extensions/v1beta1", "Ingress", 22, "networking.k8s.io/v1"),
    ("extensions/v1beta1", "NetworkPolicy", 16, "networking.k8s.io/v1"),
    ("extensions/v1beta1", "PodSecurityPolicy", 16, ""),
    ("flowcontrol.apiserver.k8s.io/v1beta1", "", 26, "v1"),
    ("flowcontrol.apiserver.k8s.io/v1beta2", "", 29, "v1"),
    ("flowcontrol.apiserver.k8s.io/v1beta3", "", 32, "v1"),
    ("networking.k8s.io/v1beta1", "Ingress IngressClass", 22, "v1"),
    ("node.k8s.io/v1beta1", "", 25, "v1"),
    ("policy/v1beta1", "PodDisruptionBudget", 25, "v1"),
    ("policy/v1beta1", "PodSecurityPolicy", 25, ""),
    ("rbac.authorization.k8s.io/v1beta1", "", 22, "v1"),
    ("scheduling.k8s.io/v1beta1", "PriorityClass", 22, "v1"),
    ("storage.k8s.io/v1beta1", "CSIDriver CSINode StorageClass VolumeAttachment", 22, "v1"),
    ("storage.k8s.io/v1beta1", "CSIStorageCapacity", 27, "v1"),
)


def removal_of(document: Manifest, version: Version) -> Finding | None:
    """Returns a refusal if that version of Kubernetes does not serve the document's API version."""
    written, kind = document.get("apiVersion"), document["kind"]
    if (kind, written) == ("DeviceTaintRule", "resource.k8s.io/v1") and version.minor < 37:
        return Finding(
            "UnservedApi",
            f"Kubernetes serves {kind} as {written} only from 1.37",
            f"Use apiVersion resource.k8s.io/{'v1beta2' if version.minor == 36 else 'v1alpha3'}",
        )
    for api_version, kinds, minor, successor in _REMOVED:
        if api_version == written and kind in (kinds.split() or [kind]) and version.minor >= minor:
            current = successor if "/" in successor else f"{api_version.partition('/')[0]}/{successor}"
            return Finding(
                "RemovedApi",
                f"Kubernetes has not served {kind} as {api_version} since 1.{minor}",
                f"Use apiVersion {current}" if successor else "Remove it from the release",
            )
    return None
