"""What is skipped: files that hold no manifests, and objects of the kinds that are not read."""

import re
from typing import Any

from debug_scheduler.model import kinds
from debug_scheduler.objects.schema import BUILT_IN_KINDS, Manifest

# `kubectl cluster-info dump` prints each container's log between the lists.
_LOG = re.compile(
    r"^==== START (logs for [^\r\n]*) ====\r?$.*?(?:==== END \1 ====|\Z)", re.MULTILINE | re.DOTALL
)
_KIND = re.compile(r"""(?:^(?:- |  )?kind|"kind") *: *["']?(\w+)""", re.MULTILINE)
# Common custom kinds that configure something that already runs. Any other may have an operator behind it.
_MAKE_NO_PODS = {
    "bitnami.com": "SealedSecret",
    "cert-manager.io": "Certificate ClusterIssuer Issuer",
    "cilium.io": "CiliumClusterwideNetworkPolicy CiliumNetworkPolicy",
    "cloud.google.com": "BackendConfig",
    "external-secrets.io": "ClusterSecretStore ExternalSecret SecretStore",
    "gateway.networking.k8s.io": "GRPCRoute HTTPRoute ReferenceGrant TCPRoute TLSRoute UDPRoute",
    "kustomize.config.k8s.io": "Component Kustomization",
    "monitoring.coreos.com": "AlertmanagerConfig PodMonitor Probe PrometheusRule ScrapeConfig ServiceMonitor",
    "networking.gke.io": "FrontendConfig ManagedCertificate",
    "networking.istio.io": "DestinationRule EnvoyFilter Gateway ServiceEntry Sidecar VirtualService",
    "route.openshift.io": "Route",
    "secrets-store.csi.x-k8s.io": "SecretProviderClass",
    "security.istio.io": "AuthorizationPolicy PeerAuthentication RequestAuthentication",
    "traefik.io": "IngressRoute Middleware",
    "troubleshoot.sh": "SupportBundle",
}


def without_logs(text: str) -> str:
    """The lines keep their numbers."""
    return _LOG.sub(lambda found: "\n" * found[0].count("\n"), text) if "==== START" in text else text


def names_a_kind_that_is_read(text: str) -> bool:
    """For text that cannot be parsed. To skip such a file would hide a workload or a node."""
    return any(kind == "List" or kind.removesuffix("List") in kinds.BY_NAME for kind in _KIND.findall(text))


def looks_like_manifests(document: Any) -> bool:
    if isinstance(document, list):
        return any(
            isinstance(item, dict) and "kind" in item and looks_like_manifests(item) for item in document
        )
    if not isinstance(document, dict):
        return False
    if "kind" not in document and "items" in document:
        return looks_like_manifests(document["items"])
    marks = document.keys() & {"apiVersion", "kind", "metadata", "spec", "items"}
    is_object = len(marks) > 1 and bool(marks & {"kind", "metadata"})
    return is_object or document.keys() >= {"pods", "nodes"}


def may_make_pods(document: Manifest) -> bool:
    kind, group = document["kind"], str(document.get("apiVersion")).rpartition("/")[0]
    if kind.endswith("List") and "items" in document:
        return bool(document["items"]) and may_make_pods({"apiVersion": f"{group}/", "kind": kind[:-4]})
    if kind in BUILT_IN_KINDS and ("." not in group or group.endswith(".k8s.io")):
        return bool(kind == "HorizontalPodAutoscaler")
    return "." in group and kind not in _MAKE_NO_PODS.get(group, "").split()
