"""A Kubernetes scheduler that shows its work.

These names are the public Python API. They are imported on first use, so that the command line starts fast.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from debug_scheduler.api import explain, simulate
    from debug_scheduler.errors import UserError
    from debug_scheduler.reports.explanation import Explanation
    from debug_scheduler.simulator.driver import PodResult
    from debug_scheduler.whatif.simulation import Simulation
    from debug_scheduler.whatif.snapshot import Snapshot

__all__ = ["Explanation", "PodResult", "Simulation", "Snapshot", "UserError", "explain", "simulate"]

_HOMES = {
    "Explanation": "reports.explanation",
    "PodResult": "simulator.driver",
    "Simulation": "whatif.simulation",
    "Snapshot": "whatif.snapshot",
    "UserError": "errors",
    "explain": "api",
    "simulate": "api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
