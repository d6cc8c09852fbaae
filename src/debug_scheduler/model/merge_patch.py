"""JSON merge patches."""

from typing import Any


def merge_patch(target: Any, patch: Any) -> Any:
    """A JSON merge patch, applied to a copy."""
    if not isinstance(patch, dict):
        return patch
    merged = dict(target) if isinstance(target, dict) else {}
    for key, value in patch.items():
        if value is None:
            merged.pop(key, None)
        else:
            merged[key] = merge_patch(merged.get(key), value)
    return merged


def merge_patch_between(old: Any, new: Any) -> Any:
    """Returns the JSON merge patch that turns one value into the other."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    patch = {
        key: merge_patch_between(old.get(key), value) for key, value in new.items() if value != old.get(key)
    }
    return dict.fromkeys(key for key in old if key not in new) | patch
