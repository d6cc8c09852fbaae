"""Recognise a document by its content, and restate it as KubeSchedulerConfiguration v1."""

from collections.abc import Mapping
from typing import Any

from debug_scheduler.config.profiles import Catalog


def to_v1(document: Mapping[str, Any], catalog: Catalog, warnings: list[str]) -> Mapping[str, Any]:
    return document
