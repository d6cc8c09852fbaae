"""Finds users' plugins and hooks."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from debug_scheduler.config.catalog import PluginInfo
from debug_scheduler.errors import UserError
from debug_scheduler.framework.plugin import Plugin

Factories = Mapping[str, Callable[[Any], Plugin]]


class Loaded(NamedTuple):
    factories: Factories
    infos: Mapping[str, PluginInfo] = {}
    enabled: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


def load_plugins(sources: Sequence[object], built_in: Factories, *, simulated: bool) -> Loaded:
    if sources:
        raise UserError("users' plugins cannot be loaded yet")
    return Loaded(built_in)
