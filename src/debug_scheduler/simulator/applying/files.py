"""The objects that the files ask for, each with what is known of the one that it replaces."""

from collections.abc import Sequence
from dataclasses import dataclass

from debug_scheduler.objects.answers import ObjectAnswer
from debug_scheduler.objects.releases import HelmRelease
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.store import Ref, Source


@dataclass(frozen=True)
class ApplyOptions:
    namespace: str = "default"  # For the objects that name none.
    helm_release: str | None = None  # If given, the files are that whole release.
    answers: Sequence[ObjectAnswer] = ()  # From a dry run: one for each of the files' `documents`.

    @property
    def release(self) -> HelmRelease | None:
        return HelmRelease(self.helm_release, self.namespace) if self.helm_release else None


@dataclass
class Asked:
    ref: Ref
    written: Manifest
    answer: ObjectAnswer
    before: Manifest | None = None
    source_before: Source | None = None
    stored: Manifest | None = None  # None for a kind that is not read.
