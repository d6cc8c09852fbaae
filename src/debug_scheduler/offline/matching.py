"""Selectors and tolerations, on manifests."""

from debug_scheduler.offline.schema import Manifest


def _holds(requirement: Manifest, labels: dict[str, str]) -> bool:
    value, values = labels.get(requirement["key"]), requirement.get("values", ())
    match requirement["operator"]:
        case "In":
            return value in values
        case "NotIn":
            return value not in values
        case "Exists":
            return value is not None
        case "DoesNotExist":
            return value is None
    try:
        difference = int(value or "") - int(values[0])
    except ValueError:
        return False
    return difference > 0 if requirement["operator"] == "Gt" else difference < 0


def selects(selector: Manifest, manifest: Manifest) -> bool:
    labels = manifest["metadata"].get("labels", {})
    return selector.get("matchLabels", {}).items() <= labels.items() and all(
        _holds(each, labels) for each in selector.get("matchExpressions", ())
    )


def daemon_runs_on(spec: Manifest, node: Manifest) -> bool:
    name, labels = node["metadata"]["name"], node["metadata"].get("labels", {})
    if (spec.get("nodeName") or name) != name or not spec.get("nodeSelector", {}).items() <= labels.items():
        return False
    required = (
        spec.get("affinity", {}).get("nodeAffinity", {}).get("requiredDuringSchedulingIgnoredDuringExecution")
    )
    if required and not any(
        any(term.values())
        and all(_holds(each, labels) for each in term.get("matchExpressions", ()))
        and all(_holds(each, {"metadata.name": name}) for each in term.get("matchFields", ()))
        for term in required["nodeSelectorTerms"]
    ):
        return False
    return all(
        taint["effect"] == "PreferNoSchedule"
        or any(
            each.get("effect", "") in ("", taint["effect"])
            and each.get("key", "") in ("", taint["key"])
            and (each.get("operator") == "Exists" or each.get("value", "") == taint.get("value", ""))
            for each in spec["tolerations"]
        )
        for taint in node["spec"].get("taints", ())
    )
