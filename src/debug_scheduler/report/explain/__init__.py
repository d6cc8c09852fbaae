"""Why a pod is Pending, or why it is on its node. Nothing here does I/O."""

from debug_scheduler.report.explain.inquiry import explain
from debug_scheduler.report.explain.schema import Explanation

__all__ = ["Explanation", "explain"]
