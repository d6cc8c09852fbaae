"""Why a webhook does not answer, from the API server's error and the Service that it names."""

import re

from debug_scheduler.framework.components import trouble_of
from debug_scheduler.model import kinds
from debug_scheduler.objects.findings import Finding
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.states import finished
from debug_scheduler.objects.store import Store, key_of

_CALL = re.compile(r'failed calling webhook "([^"]+)".*?https://([a-z0-9-]+)\.([a-z0-9-]+)\.svc\b')


def _down(text: str, next_step: str) -> Finding:
    return Finding("WebhookDown", text, next_step)


def outage_in(message: str, store: Store, maker: Manifest) -> Finding | None:
    """`maker` was refused a pod with this message. None if nothing can be added to it."""
    if (call := _CALL.search(message)) is None:
        return None
    name, service, namespace = call.groups()
    webhook, address = f"the webhook {name}", f"Service {namespace}/{service}"
    if f'service "{service}" not found' in message:
        return _down(
            f"{webhook} calls the {address}, which does not exist",
            "Install the webhook's server again. If it was removed on purpose, "
            "delete its webhook configuration",
        )
    if "x509:" in message:
        return _down(
            f"the API server does not trust the certificate of {webhook}",
            "Renew the certificate, and check the caBundle in the webhook's configuration",
        )
    selector = (store.get(kinds.SERVICE, service, namespace) or {}).get("spec", {}).get("selector")
    if not selector or not store.has_all(kinds.POD, namespace):
        return None

    def serves(pod: Manifest) -> bool:
        return bool(selector.items() <= pod.get("metadata", {}).get("labels", {}).items())

    pods = [pod for pod in store.all_in(kinds.POD, namespace) if serves(pod) and not finished(pod)]
    if not all(map(trouble_of, pods)):
        if not re.search("deadline exceeded|[Tt]imeout exceeded|i/o timeout", message):
            return None
        return _down(
            f"{webhook} does not answer in time, though its pods run",
            f"Check that firewalls and network policies let the API server reach the pods of {address}",
        )
    if key_of(maker)[0] == namespace and serves(maker["spec"].get("template", {})):
        return _down(
            f"{webhook} must admit its own pods, and none of them is ready",
            f"Exempt the namespace {namespace} with a namespaceSelector in the webhook's configuration",
        )
    if pods:
        server = "/".join(key_of(pods[0]))
        return _down(f"{webhook} is down: its pod {server} {trouble_of(pods[0])}", f"Explain {server}")
    return _down(
        f"{webhook} is down: its {address} has no pods",
        "Start the webhook's pods. If they were removed on purpose, delete its webhook configuration",
    )
