"""Which objects of the kinds that are not read may lead to pods."""

from debug_scheduler.objects.schema import BUILT_IN_KINDS, Manifest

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


def may_make_pods(document: Manifest) -> bool:
    kind, group = document["kind"], str(document.get("apiVersion")).rpartition("/")[0]
    if kind.endswith("List") and "items" in document:
        return bool(document["items"]) and may_make_pods({"apiVersion": f"{group}/", "kind": kind[:-4]})
    if kind in BUILT_IN_KINDS and ("." not in group or group.endswith(".k8s.io")):
        return bool(kind == "HorizontalPodAutoscaler")
    return "." in group and kind not in _MAKE_NO_PODS.get(group, "").split()
