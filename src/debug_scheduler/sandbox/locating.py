"""Finds the line of an editor's text that a refusal is about."""

import contextlib
import re
from collections.abc import Sequence

import yaml

from debug_scheduler.errors import UserError
from debug_scheduler.objects.schema import Checker, Manifest
from debug_scheduler.objects.values import InvalidManifest, field_path

# As the API server and the configuration's reader write them: spec.containers[0].resources.limits[cpu]
_PATH = re.compile(
    r"\b(?:metadata|spec|status|profiles|extenders)(?:\.[\w-]+|\[[^\]\s]+\])+"
    r'|(?<=field ")[\w.\[\]]+|(?<=: )[a-z]\w+(?=: )'
)
_STEP = re.compile(r"\[([^\]]+)\]|([\w-]+)")


class RefusedText(UserError):
    def __init__(self, message: str, line: int | None) -> None:
        super().__init__(f"Line {line}: {message}" if line else message)
        self.line = line


def refusal_of(message: str, text: str, index: int = 0, manifest: Manifest | None = None) -> RefusedText:
    """`index` counts the text's documents. The server gives no path for a bad type or quantity."""
    paths: list[Sequence[str | int]] = [
        ["".join(step) for step in _STEP.findall(path)] for path in _PATH.findall(message)
    ]
    if manifest is not None and "cannot be handled as" in message and "strict decoding" not in message:
        try:
            Checker().check(manifest, manifest["kind"])
        except InvalidManifest as error:
            paths, message = [error.path], f"{field_path(error.path)}: {error}\n{message}"
    lines = (_line_of(text, index, path) for path in paths)
    return RefusedText(message, next(filter(None, lines), None))


def _line_of(text: str, index: int, path: Sequence[str | int]) -> int | None:
    """Of the deepest part of the path that the text has."""
    node, line = None, None
    with contextlib.suppress(yaml.YAMLError, IndexError, RecursionError):
        node = [each for each in yaml.compose_all(text, yaml.BaseLoader) if each.value][index]
    for step in map(str, path):
        if isinstance(node, yaml.SequenceNode) and step.isdecimal() and int(step) < len(node.value):
            start = node = node.value[int(step)]
        elif isinstance(node, yaml.MappingNode) and (pairs := [p for p in node.value if p[0].value == step]):
            start, node = pairs[-1]
        else:
            break
        line = start.start_mark.line + 1
    return line
