"""The ConfigMaps and Secrets without which a pod does not start. These parts of a pod are not checked."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from debug_scheduler.documents.reading import without_nulls
from debug_scheduler.objects.custom_kinds import may_make_pods
from debug_scheduler.objects.releases import is_hook
from debug_scheduler.objects.schema import BUILT_IN_KINDS, Manifest
from debug_scheduler.objects.store import Ref

_REFERENCES = {
    "configMap": "ConfigMap", "configMapKeyRef": "ConfigMap", "configMapRef": "ConfigMap", "secret": "Secret",
    "secretKeyRef": "Secret", "secretRef": "Secret",
}  # fmt: skip
_ISSUING = re.compile("Binding|Bundle|Cert|Claim|Credential|Secret|User")  # In the names of custom kinds.
_IN_EVERY_NAMESPACE = ("ConfigMap", "kube-root-ca.crt")


def needed_by(spec: Manifest) -> list[tuple[str, str]]:
    """Returns the kind and the name of each. The kubelet ignores a volume that no container mounts."""
    containers = [*spec.get("initContainers", ()), *spec["containers"]]
    mounted = set(_texts([each.get("volumeMounts") for each in containers]))
    volumes = [each for each in spec.get("volumes", ()) if each["name"] in mounted]
    found = _references([volumes, *([each.get("env"), each.get("envFrom")] for each in containers)])
    return [each for each in dict.fromkeys(found) if each != _IN_EVERY_NAMESPACE]


def maker_of(needed: Ref, release: Mapping[Ref, Manifest]) -> Ref | None:
    """Returns an object of the release that may create the ConfigMap or the Secret."""
    hooks_may_create = any(is_hook(each) and _lets_create(each, needed.kind) for each in release.values())
    for ref, written in release.items():
        if ref.kind in ("Deployment", "Job", "StatefulSet"):
            spec = without_nulls(written["spec"]["template"]["spec"])
            containers = [*spec.get("initContainers", ()), *spec["containers"]]
            told = _texts([[each.get(field) for field in ("args", "command", "env")] for each in containers])
            is_told = any(needed.name in re.split(r"[^\w.-]+", text) for text in told)
            may_create = is_told or (hooks_may_create and is_hook(written))
            if may_create and (needed.kind, needed.name) not in needed_by(spec):
                return ref
        elif ref.kind not in BUILT_IN_KINDS and (_ISSUING.search(ref.kind) or may_make_pods(written, set())):
            is_named_after_it = f"{needed.name}-".startswith(f"{ref.name}-")
            if is_named_after_it or needed.name in _texts(written.get("spec")):
                return ref
    return None


def _lets_create(role: Manifest, kind: str) -> bool:
    rules = role.get("rules")
    words = (set(_texts(each)) for each in (rules if isinstance(rules, list) else ()))
    return any(each & {"create", "*"} and each & {f"{kind.lower()}s", "*"} for each in words)


def _references(value: Any) -> Iterator[tuple[str, str]]:
    for item in value if isinstance(value, list) else ():
        yield from _references(item)
    for key, item in value.items() if isinstance(value, dict) else ():
        if key not in _REFERENCES or not isinstance(item, dict):
            yield from _references(item)
        elif (name := item.get("name") or item.get("secretName")) and not item.get("optional"):
            yield _REFERENCES[key], str(name)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
