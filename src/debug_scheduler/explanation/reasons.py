"""A plugin's reason as a cause, and reading reasons back from what was recorded."""

import re
from typing import NamedTuple

from debug_scheduler.engine.attempt import NO_NODES
from debug_scheduler.engine.registry import BUILT_IN, REASONS
from debug_scheduler.framework.reasons import Reason
from debug_scheduler.model.text import clip

_NO_FIT = re.compile(r"0/\d+ nodes are available: (.*?)\.(?: |$)", re.DOTALL)


class Why(NamedTuple):
    plugin: str
    reason: Reason

    @property
    def title(self) -> str:
        if self.reason.title:
            return self.reason.title
        text = clip(self.reason.text.removeprefix("node(s) "), 200) or self.reason.code
        return f"{self.plugin}: {text}" if self.plugin else text


def recognised(plugin: str, message: str) -> list[Why]:
    """The causes in a recorded message, which may join several."""
    own = [each.reasons[0] for each in BUILT_IN[plugin].rejections] if plugin in BUILT_IN else []

    def reason_in(text: str) -> Reason | None:
        return next(filter(None, (reason.matching_text(text) for reason in (*own, *REASONS))), None)

    parts = [reason_in(text) for text in message.split(", ")]
    reasons = parts if all(parts) else [reason_in(message) or Reason("", message)]
    return [Why(plugin, reason) for reason in reasons if reason]


def causes_in(message: str) -> list[Why]:
    """Returns the reasons in a scheduler's "0/3 nodes are available", without their counts."""
    if message == NO_NODES:
        return [Why("", Reason("NoNodes", message, "there are no nodes"))]
    found = _NO_FIT.match(message)
    reasons = filter(None, re.split(r"(?:^|, )\d+ ", found[1])) if found else ()
    return [why for reason in reasons for why in recognised("", reason)]


def with_code(code: str) -> Why:
    """For a summary, which has only codes."""
    return Why("", next(filter(None, (reason.matching_code(code) for reason in REASONS)), Reason(code, "")))
