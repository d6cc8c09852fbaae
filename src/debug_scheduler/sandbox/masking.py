"""Hides environment values and keys behind placeholders, from which a saved text gets them back."""

import json
import re
from collections.abc import Callable
from typing import Any

from debug_scheduler.annotations.keys import go_json
from debug_scheduler.documents.secrets import is_secret, may_hold_environment
from debug_scheduler.errors import UserError

_PLACEHOLDER = re.compile(r"<hidden .+>")


def masked(document: Any) -> Any:
    return _mask(document, {})


def unmasked(edited: Any, original: Any) -> Any:
    """A placeholder names its value, so it may be moved, and its container or variable renamed."""
    hidden = _hidden_in(original)

    def restore(text: str) -> str:
        if text in hidden or not _PLACEHOLDER.fullmatch(text):
            return hidden.get(text, text)
        raise UserError(f"{text} stands for no value of this object; write the value in its place")

    return _each_text(edited, restore)


def without_hidden(message: str, original: Any) -> str:
    """The API server's refusal may quote the object."""
    for placeholder, value in _hidden_in(original).items():
        for quoted in (json.dumps(value, ensure_ascii=False), go_json(value)):
            message = message.replace(quoted, placeholder)
    return message


def _hidden_in(document: Any) -> dict[str, str]:
    hidden: dict[str, str] = {}
    _mask(document, hidden)
    return hidden


def _mask(value: Any, hidden: dict[str, str]) -> Any:
    def hide(name: str, text: Any) -> Any:
        if not isinstance(text, str) or not text:
            return text
        placeholder, repeat = f"<hidden {name}>", 1
        while placeholder in hidden:
            repeat += 1
            placeholder = f"<hidden {name} ({repeat})>"
        hidden[placeholder] = text
        return placeholder

    if isinstance(value, list):
        return [_mask(item, hidden) for item in value]
    if not isinstance(value, dict):
        return value
    copy: dict[str, Any] = {}
    for key, item in value.items():
        if key == "env" and isinstance(item, list):
            copy[key] = [
                each | {"value": hide(f"{value.get('name')}/{each.get('name')}", each["value"])}
                if isinstance(each, dict) and "value" in each
                else each
                for each in item
            ]
        elif key == "annotations" and isinstance(item, dict):
            copy[key] = {
                name: hide(name, text)
                if may_hold_environment(name, str(text)) or is_secret(name, text)
                else text
                for name, text in item.items()
            }
        elif is_secret(key, item):
            copy[key] = hide(key, item)
        else:
            copy[key] = _mask(item, hidden)
    return copy


def _each_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _each_text(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_each_text(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
