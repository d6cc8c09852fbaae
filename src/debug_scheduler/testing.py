"""The public names for testing plugins."""

from debug_scheduler.plugins.custom.builders import make_node, make_pod

__all__ = ["make_node", "make_pod"]
