"""Reads a large YAML file by its indentation, so that a block that recurs is parsed once.

The pods of a cluster are mostly alike. This module only finds where entries begin. What is more than a
single word or a nested block goes to the real parser, and at any doubt the whole file does. The faster
YAML libraries read `yes`, `0755` and repeated keys differently from kubectl.
"""

import re
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

import msgspec

DEEPEST = 62  # The levels that `_MOST_INDENTED` allows. The real parser's values may lie this far down.
_MOST_INDENTED = 30
_REMEMBERED_ENTRIES = 32768
_LINE_BREAKS = "\n\r\x85\u2028\u2029"

_KEY = r"[A-Za-z0-9_.][A-Za-z0-9_./:-]{0,250}"
_WORD = r'(?:([A-Za-z0-9_/][A-Za-z0-9_./:@=+-]*)(?<!:)|"([ !#-\[\]-~]*)")\n'
_SIMPLE_ENTRY = re.compile(rf" *({_KEY}): {_WORD}").fullmatch
_SIMPLE_ITEM = re.compile(rf" *- {_WORD}").fullmatch
_NESTING_ENTRY = re.compile(rf"( *)({_KEY}):\n(?=( *)(?:(- )|{_KEY}:[ \n]))").match
_MAPPING_ITEM = re.compile(rf"( *)- (?={_KEY}:[ \n])").match
_ORDINARY_KEY = re.compile(r""" *(?:[A-Za-z0-9_.]|["'][A-Za-z0-9_.])""").match
_DOCUMENT_START = re.compile(r"---\n(?<=\n---\n)")  # It is searched for far faster with the dashes first.
_REMARKS = re.compile(r"(?: *(?:#[ -~]*)?\n)*")


class Unusual(Exception):
    """The text is for the real parser as a whole."""


@cache
def _splitter(indent: int, start: str) -> Callable[[str], list[str]]:
    return re.compile(rf"\n(?= {{{indent}}}{start})").split


def _last_value(value: Any) -> Any:
    while value and isinstance(value, dict | list):
        value = next(reversed(value.values() if isinstance(value, dict) else value))
    return value


class BlockReader:
    def __init__(self, parse: Callable[[str], Any], plain: Callable[[str], Any]) -> None:
        """`parse` reads one document or raises `Unusual`. `plain` gives an unquoted word its type."""
        self._parse, self._plain = parse, plain
        self._entry = lru_cache(_REMEMBERED_ENTRIES)(self._read_entry)
        self._item = lru_cache(_REMEMBERED_ENTRIES)(self._read_item)

    def documents(self, text: str) -> list[tuple[int, Any]]:
        """Each that is not empty, with its first line's number."""
        found, line, ending = [], 0, "" if text.endswith("\n") else "\n"
        try:
            for document in _DOCUMENT_START.split("\n" + text.replace("\r\n", "\n") + ending):
                start = _REMARKS.match(document).end()  # type: ignore[union-attr]
                if document.startswith(" ", start):
                    raise Unusual
                if start < len(document):
                    mapping = self._mapping(document[start:-1], 0)
                    copied = msgspec.json.decode(msgspec.json.encode(mapping))  # So that nothing is shared.
                    found.append((line + document.count("\n", 0, start), copied))
                line += sum(map(document.count, _LINE_BREAKS)) + 1
        finally:
            self._entry.cache_clear()
            self._item.cache_clear()
        if ending and found and str(_last_value(found[-1][1])).endswith("\n"):
            raise Unusual  # A block of text may have taken in the line break that was added.
        return found

    # From here on, a text lacks its last line break.

    def _mapping(self, text: str, indent: int) -> dict[str, Any]:
        entries = _splitter(indent, r"[^ \n#-]")(text)
        mapping = dict(map(self._entry, entries))
        if len(mapping) != len(entries):
            raise Unusual
        return mapping

    def _read_entry(self, text: str) -> tuple[str, Any]:
        if simple := _SIMPLE_ENTRY(text + "\n"):
            key, word, quoted = simple.groups()
            return key, quoted if word is None else self._plain(word)
        if nesting := _NESTING_ENTRY(text):
            outer, key, inner, is_list = nesting.groups()
            if len(outer) + (not is_list) <= len(inner) <= _MOST_INDENTED:
                block = text[nesting.end() :]
                if is_list:
                    return key, [*map(self._item, _splitter(len(inner), "- ")(block))]
                return key, self._mapping(block, len(inner))
        parsed = self._parse(text + "\n") if _ORDINARY_KEY(text) else None
        if not isinstance(parsed, dict) or len(parsed) != 1:
            raise Unusual
        return parsed.popitem()

    def _read_item(self, text: str) -> Any:
        if simple := _SIMPLE_ITEM(text + "\n"):
            word, quoted = simple.groups()
            return quoted if word is None else self._plain(word)
        if start := _MAPPING_ITEM(text):
            return self._mapping(" " * start.end() + text[start.end() :], start.end())
        parsed = self._parse(text + "\n")
        if not isinstance(parsed, list) or len(parsed) != 1:
            raise Unusual
        return parsed[0]
