"""The model's selectors, applied to manifests."""

from collections.abc import Callable

import msgspec

from debug_scheduler.model.selectors import LabelSelector, selector_of
from debug_scheduler.objects.schema import Manifest


def label_test(written: Manifest | None) -> Callable[[Manifest], bool]:
    selector = selector_of(None if written is None else msgspec.convert(written, LabelSelector))
    return lambda manifest: selector.matches(manifest["metadata"].get("labels", {}))
