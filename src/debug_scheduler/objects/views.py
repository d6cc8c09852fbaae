"""Typed, read-only access to manifests."""

from collections.abc import Callable

import msgspec

from debug_scheduler.model.selectors import LabelSelector, selector_of
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.store import Ref


class View:
    __slots__ = ("manifest",)

    def __init__(self, manifest: Manifest) -> None:
        self.manifest = manifest

    @property
    def kind(self) -> str:
        return str(self.manifest["kind"])

    @property
    def name(self) -> str:
        return str(self.manifest["metadata"]["name"])

    @property
    def namespace(self) -> str:
        return str(self.manifest["metadata"].get("namespace", ""))

    @property
    def ref(self) -> Ref:
        return Ref.of(self.manifest)

    @property
    def uid(self) -> str:
        return str(self.manifest["metadata"].get("uid", ""))

    @property
    def labels(self) -> dict[str, str]:
        labels: dict[str, str] = self.manifest["metadata"].get("labels", {})
        return labels

    @property
    def annotations(self) -> dict[str, str]:
        annotations: dict[str, str] = self.manifest["metadata"].get("annotations", {})
        return annotations

    @property
    def is_terminating(self) -> bool:
        return "deletionTimestamp" in self.manifest["metadata"]

    @property
    def spec(self) -> Manifest:
        spec: Manifest = self.manifest.get("spec", {})
        return spec

    @property
    def status(self) -> Manifest:
        status: Manifest = self.manifest.get("status", {})
        return status


def label_test(written: Manifest | None) -> Callable[[Manifest], bool]:
    selector = selector_of(None if written is None else msgspec.convert(written, LabelSelector))
    return lambda manifest: selector.matches(manifest["metadata"].get("labels", {}))
