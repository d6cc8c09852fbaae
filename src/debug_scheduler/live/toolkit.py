"""What stays the same while configuration documents come and go: the plugins' code and the knobs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from debug_scheduler.config.settings import Knobs, Settings, load_settings, parse_settings
from debug_scheduler.engine.registry import BUILT_IN
from debug_scheduler.framework.cycle import Extenders
from debug_scheduler.offline.loading import Policy
from debug_scheduler.plugins.custom.loading import load_plugins


class Toolkit:
    """Everything here raises `UserError` for bad input."""

    def __init__(
        self, plugins: Sequence[object] = (), knobs: Knobs | None = None, *, simulated: bool = True
    ) -> None:
        """Imports `plugins` and the installed ones. If `simulated`, no user's plugin is asked to bind."""
        self._plugins, self._knobs = load_plugins(plugins, BUILT_IN, simulated=simulated), knobs
        self.factories = self._plugins.factories

    def load(self, path: Path | None) -> Settings:
        """From a file; with no path, the defaults."""
        plugins = self._plugins
        return self._warned(
            load_settings(path, extra=plugins.infos, enable=plugins.enabled, knobs=self._knobs)
        )

    def parse(
        self, document: str | bytes | Mapping[str, Any], source: str, knobs: Knobs | None = None
    ) -> Settings:
        """`knobs` take the place of the toolkit's own."""
        plugins, knobs = self._plugins, knobs or self._knobs
        return self._warned(
            parse_settings(document, source, extra=plugins.infos, enable=plugins.enabled, knobs=knobs)
        )

    def extenders(self, settings: Settings) -> Extenders | None:
        """Reads their certificates, and calls nobody."""
        if not settings.configuration.extenders:
            return None
        from debug_scheduler.live.extenders import HttpExtenders

        return HttpExtenders(settings.configuration.extenders)

    def policy(self, settings: Settings, *, call_extenders: bool = False) -> Policy:
        """For scheduling in memory, where extenders are called only on request."""
        warnings = settings.warnings
        if settings.configuration.extenders and not call_extenders:
            warnings += ("extenders are not called without --call-extenders, so placement may differ",)
        extenders = self.extenders(settings) if call_extenders else None
        return Policy(settings, self.factories, extenders, warnings)

    def _warned(self, settings: Settings) -> Settings:
        return replace(settings, warnings=(*self._plugins.warnings, *settings.warnings))
