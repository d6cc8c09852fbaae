"""The annotation keys, and the simulator's JSON encoding."""

from typing import Any

import msgspec

PREFIX = "kube-scheduler-simulator.sigs.k8s.io/"
OLD_PREFIX = "scheduler-simulator/"  # The simulator's until November 2024. Read, never written.

PRE_FILTER_STATUS = PREFIX + "prefilter-result-status"
PRE_FILTER = PREFIX + "prefilter-result"
FILTER = PREFIX + "filter-result"
POST_FILTER = PREFIX + "postfilter-result"
PRE_SCORE = PREFIX + "prescore-result"
SCORE = PREFIX + "score-result"
FINAL_SCORE = PREFIX + "finalscore-result"
RESERVE = PREFIX + "reserve-result"
PERMIT = PREFIX + "permit-result"
PERMIT_TIMEOUT = PREFIX + "permit-result-timeout"
PRE_BIND = PREFIX + "prebind-result"
BIND = PREFIX + "bind-result"
SELECTED_NODE = PREFIX + "selected-node"
HISTORY = PREFIX + "result-history"
EXTENDERS = {verb: f"{PREFIX}extender-{verb}-result" for verb in ("filter", "prioritize", "preempt", "bind")}
SUMMARY = "debug-scheduler/summary"
WAITING = "debug-scheduler/waiting"
REPLAYED = "debug-scheduler/replayed"  # The results are `replay`'s, and no scheduler's.

PASSED, VICTIM = "passed", "preemption victim"

_ESCAPES = {char: f"\\u{ord(char):04x}" for char in "<>&\u2028\u2029"}
_sorted = msgspec.json.Encoder(order="deterministic").encode


def is_result(key: str) -> bool:
    return key.startswith(PREFIX) or key in (SUMMARY, WAITING)


def go_json(value: Any) -> str:
    """As Go's json.Marshal writes it: maps sorted by key, structs in the order of their fields."""
    text = _sorted(value).decode()
    for char, escape in _ESCAPES.items():
        if char in text:
            text = text.replace(char, escape)
    return text
