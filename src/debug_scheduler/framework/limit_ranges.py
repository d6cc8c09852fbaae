"""Finds the LimitRange that gave a container its request."""

from debug_scheduler.framework.objects import Objects
from debug_scheduler.model import kinds
from debug_scheduler.model.quantity import from_nanos, nanos


def defaulting(objects: Objects, namespace: str, resource: str, request: int) -> str:
    """Returns the name of a LimitRange that has this default request, or an empty string."""
    for each in objects.all(kinds.LIMIT_RANGE):
        defaults = (item.get("defaultRequest", {}).get(resource) for item in each["spec"].get("limits") or ())
        if each["metadata"]["namespace"] == namespace and any(
            from_nanos(resource, nanos(default)) == request for default in defaults if default
        ):
            return str(each["metadata"]["name"])
    return ""
