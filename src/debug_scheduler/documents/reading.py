"""Files to plain JSON values and back. Manifests and configuration are read here, within fixed limits."""

import contextlib
import gc
import gzip
import io
import json
import math
import os
import re
import sys
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import msgspec
import yaml

from debug_scheduler.errors import UserError

SQLITE_MAGIC = b"SQLite format 3\0"
MAX_BYTES = 512 * 2**20
MAX_DEPTH = 100
MAX_ALIAS_VALUES = 1_000_000
# Manifests take some 20 characters a value. A denser file would take many times its size in memory.
_FREE_VALUES, _LEAST_CHARACTERS_A_VALUE = 1_000_000, 8
TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep, which is the limit"

PathName = str | os.PathLike[str]

_SUFFIXES = (".yaml", ".yml", ".json", ".yaml.gz", ".yml.gz", ".json.gz")
_FLOW_YAML_BYTES = 4 * 2**20  # Larger text that starts like JSON is broken JSON, and slow to try as YAML.
_MOST_WARNINGS = 20
_BLANKS = re.compile(r"\s*")
_WORDS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE", "yes", "Yes", "YES", "y", "Y", "on", "On", "ON"), True),
    **dict.fromkeys(("false", "False", "FALSE", "no", "No", "NO", "n", "N", "off", "Off", "OFF"), False),
}
_TYPED_TAGS = (":null", ":bool", ":int", ":float")
_NUMBER = re.compile(
    r"[-+]?(?:0[xX]_?[0-9a-fA-F][0-9a-fA-F_]{0,19}|0[oO][0-7]{1,22}|0[bB][01][01_]{0,79}"
    r"|(?:[0-9][0-9_]{0,30}(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3})?)\Z"
)


class BadDocument(UserError):
    """Text that cannot be read. `position` is its line and column, where known."""

    def __init__(self, name: str, problem: str, position: tuple[int, int] | None = None) -> None:
        super().__init__(f"{name}:{position[0]}: {problem}" if position else f"{name}: {problem}")
        self.problem, self.position = problem, position


class _BadSyntax(BadDocument):
    pass


@contextlib.contextmanager
def without_gc() -> Iterator[None]:
    """Manifests hold no cycles, and collecting among millions of them triples the time to read."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def display_name(source: PathName) -> str:
    return "standard input" if str(source) == "-" else os.fspath(source)


def files_in(sources: Iterable[PathName]) -> Iterator[PathName]:
    """Folders become the manifest files below them, in name order. Hidden ones are left out."""
    for source in sources:
        folder = Path(source)
        if source == "-" or not os.path.isdir(source):  # noqa: PTH112 (Path.is_dir raises on long names)
            yield source
            continue
        found = [
            path
            for path in sorted(folder.rglob("*"))
            if path.name.lower().endswith(_SUFFIXES)
            and not any(part.startswith(".") for part in path.relative_to(folder).parts)
            and not path.is_dir()
        ]
        if not found:
            raise UserError(f"{folder}: this folder has no .yaml, .yml or .json files")
        yield from found


def read_text(source: PathName, limit: int | None = None) -> str:
    """The text of a file, or of standard input for `-`. It may be gzipped, and UTF-8, -16 or -32."""
    name, limit = display_name(source), limit or MAX_BYTES
    if source == "-":
        return read_stream(sys.stdin.buffer, name, limit)
    with _naming_failures(name), Path(source).open("rb") as file:
        _check_size(os.fstat(file.fileno()).st_size, name, limit)
        return read_stream(file, name, limit)


def read_stream(stream: IO[bytes], name: str, limit: int = MAX_BYTES) -> str:
    with _naming_failures(name):
        raw = _bounded(stream, name, limit)
        if raw.startswith(b"\x1f\x8b"):
            raw = _bounded(gzip.GzipFile(fileobj=io.BytesIO(raw)), name, limit)
    if raw.startswith(SQLITE_MAGIC):
        raise UserError(f"{name}: is an SQLite database; give a history as a file of its own, not compressed")
    return decode(raw, name)


@contextlib.contextmanager
def _naming_failures(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, zlib.error) as error:
        raise UserError(f"{name}: cannot be read: {getattr(error, 'strerror', None) or error}") from None


def decode(raw: bytes | bytearray, name: str) -> str:
    try:
        return raw.decode(json.detect_encoding(raw))
    except UnicodeDecodeError as error:
        position = raw.count(b"\n", 0, error.start) + 1, error.start - raw.rfind(b"\n", 0, error.start)
        raise BadDocument(name, f"not {error.encoding.upper()} text; save it as UTF-8", position) from None


def _bounded(stream: IO[bytes] | gzip.GzipFile, name: str, limit: int) -> bytearray:
    raw = bytearray()
    while chunk := stream.read(2**22):
        _check_size(len(raw) + len(chunk), name, limit)
        raw += chunk
    return raw


def _check_size(size: int, name: str, limit: int) -> None:
    if size > limit:
        raise UserError(f"{name}: larger than {limit // 2**20} MiB, which is the limit")


def check_values(text: str, name: str) -> None:
    """Before parsing, by the marks that start or separate values."""
    limit = _FREE_VALUES + len(text) // _LEAST_CHARACTERS_A_VALUE
    if sum(map(text.count, ("{", "[", ",", "- ", "-\n", "-\r"))) > limit:
        raise UserError(f"{name}: holds more than {limit:,} values, which is the limit for its size")


def parse(
    text: str, name: str, *, strict: bool = False, warnings: list[str] | None = None
) -> list[tuple[str, Any]]:
    """The documents of YAML or JSON text that are not empty, each with where it starts, as `file:line`.

    With `strict`, JSON may not repeat a key either, as for kube-scheduler. That is slower to read.
    Given `warnings`, YAML may repeat one, as for kubectl: the last value wins.
    """
    check_values(text, name)
    text = text.removeprefix("\ufeff")
    if not re.match(r"\s*[{\[]", text):
        return _parse_yaml(text, name, warnings)
    try:
        return [(where, found) for where, found in _parse_json(text, name, strict) if found is not None]
    except RecursionError:
        raise BadDocument(name, TOO_DEEP) from None
    except ValueError as error:
        if len(text) <= _FLOW_YAML_BYTES:
            with contextlib.suppress(_BadSyntax):
                return _parse_yaml(text, name, warnings)
        raise BadDocument(name, f"not valid JSON: {error}") from None


def _parse_json(text: str, name: str, strict: bool) -> list[tuple[str, Any]]:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        for key, count in Counter(key for key, _ in pairs).items():
            if count > 1:
                raise BadDocument(name, f"the key {key!r} is repeated")
        return dict(pairs)

    if not strict:
        with contextlib.suppress(msgspec.DecodeError):
            return [(name, msgspec.json.decode(text))]
    # One value after another, as jq prints them; or a mistake, for which this decoder gives the line.
    decoder = json.JSONDecoder(object_pairs_hook=unique if strict else None)
    documents, position, counted, line = [], 0, 0, 1
    while (position := _BLANKS.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        line, counted = line + text.count("\n", counted, position), position
        value, position = decoder.raw_decode(text, position)
        documents.append((f"{name}:{line}", value))
    msgspec.json.encode(documents)  # Raises for half a surrogate pair, which this decoder lets through.
    return documents


def _parse_yaml(text: str, name: str, warnings: list[str] | None) -> list[tuple[str, Any]]:
    text = text.replace("\n\ufeff", "\n")  # Files joined with `cat` carry their byte order marks along.
    try:
        return _YamlReader(text, name, warnings).documents()
    except yaml.MarkedYAMLError as error:
        position = _position(error.problem_mark)
        problem = " ".join(filter(None, (error.problem, error.context)))
        if "nesting depth" in problem:  # libyaml looks ahead, and may reach its own limit first.
            raise BadDocument(name, TOO_DEEP, position) from None
        hint = "; if this is a Helm chart, pass the output of `helm template`" if "{{" in text else ""
        raise _BadSyntax(name, f"not valid YAML: {problem}{hint}", position) from None
    except (yaml.YAMLError, UnicodeError) as error:
        raise _BadSyntax(name, f"not valid YAML: {str(error).splitlines()[0]}") from None


def _plain(word: str) -> Any:
    """What an unquoted scalar stands for."""
    if word in _WORDS:
        return _WORDS[word]
    return _number(word) if word[0] <= "9" and _NUMBER.match(word) else word


def _position(mark: Any) -> tuple[int, int]:
    return (mark.line + 1, mark.column + 1) if mark else (1, 1)


class _YamlReader:
    """Builds values from the parser's events.

    PyYAML's own loader is several times slower, overflows the stack on deep input, lets a repeated key
    pass unnoticed, and reads dates and `12:30` as Kubernetes does not.
    """

    def __init__(self, text: str, name: str, warnings: list[str] | None) -> None:
        self._next = getattr(yaml, "CBaseLoader", yaml.BaseLoader)(text).get_event
        self._name, self._warnings = name, warnings
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._aliased = 0
        self._strings: dict[str, str] = {}

    def documents(self) -> list[tuple[str, Any]]:
        documents = []
        while (event := self._next()) is not None:
            if isinstance(event, yaml.DocumentStartEvent):
                first = self._next()
                if (value := self._value(first, 1)) is not None:
                    documents.append((f"{self._name}:{first.start_mark.line + 1}", value))
        return documents

    def _value(self, event: Any, depth: int) -> Any:
        kind = type(event)
        value: Any
        if kind is yaml.ScalarEvent:
            value = event.value
            if event.implicit[0] if event.tag is None else event.tag.endswith(_TYPED_TAGS):
                value = _plain(value)
            if type(value) is str:
                value = self._strings.setdefault(value, value)
        elif kind is yaml.AliasEvent:
            return self._alias(event)
        elif depth > MAX_DEPTH:
            raise self._refusal(event, TOO_DEEP)
        elif kind is yaml.MappingStartEvent:
            value = self._mapping(depth + 1)
        else:
            value = []
            while type(item := self._next()) is not yaml.SequenceEndEvent:
                value.append(self._value(item, depth + 1))
        if event.anchor:
            try:
                self._anchors[event.anchor] = value, count_values(value, depth)
            except RecursionError:
                raise self._refusal(event, TOO_DEEP) from None
        return value

    def _mapping(self, depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        merged: list[Any] = []
        take, shared = self._next, self._strings.setdefault
        while type(event := take()) is not yaml.MappingEndEvent:
            simple = type(event) is yaml.ScalarEvent and not event.anchor
            key = event.value if simple else self._value(event, depth)
            if type(key) is not str:
                raise yaml.MarkedYAMLError(problem="a key must be text", problem_mark=event.start_mark)
            if key in mapping:
                self._repeated(event, key)
            value = self._value(take(), depth)
            if key == "<<":
                others = value if isinstance(value, list) else [value]
                if not all(isinstance(other, dict) for other in others):
                    raise self._refusal(event, "`<<` can merge only mappings")
                merged += others
            else:
                mapping[shared(key, key)] = value
        if merged:  # Its own keys win, and then the earlier mapping's.
            return {key: value for each in (*reversed(merged), mapping) for key, value in each.items()}
        return mapping

    def _repeated(self, event: Any, key: str) -> None:
        problem, hint = f"the key {key[:200]!r} is repeated", "is a `-` or `---` missing?"
        if self._warnings is None:
            raise self._refusal(event, f"{problem}; {hint}")
        if len(self._warnings) < _MOST_WARNINGS:
            self._warnings.append(str(self._refusal(event, f"{problem}, and the last value wins; {hint}")))

    def _alias(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            raise self._refusal(event, f"the alias *{event.anchor} has no complete anchor before it")
        value, size = self._anchors[event.anchor]
        self._aliased += size
        if self._aliased > MAX_ALIAS_VALUES:
            raise self._refusal(event, f"aliases expand to more than {MAX_ALIAS_VALUES:,} values, the limit")
        return value

    def _refusal(self, event: Any, problem: str) -> BadDocument:
        return BadDocument(self._name, problem, _position(event.start_mark))


def count_values(value: Any, depth: int = 1) -> int:
    """Long text counts as one for every 256 characters. Raises RecursionError beyond `MAX_DEPTH`."""
    if isinstance(value, str):
        return 1 + len(value) // 256
    if not isinstance(value, dict | list):
        return 1
    if depth > MAX_DEPTH:
        raise RecursionError
    children = [*value, *value.values()] if isinstance(value, dict) else value
    return 1 + sum(count_values(child, depth + 1) for child in children)


def _number(written: str) -> int | float | str:
    """One that is too large for a float stays text."""
    text = written.replace("_", "")
    if re.fullmatch(r"[-+]?0[0-7]+", text):
        return int(text, 8)
    try:
        return int(text, 0)
    except ValueError:
        return float(text) if math.isfinite(float(text)) else written


def without_nulls(value: Any) -> Any:
    """A copy. Kubernetes writes `null` for an empty list, and reads it as absent."""
    if isinstance(value, dict):
        return {key: without_nulls(item) for key, item in value.items() if item is not None}
    return [without_nulls(item) for item in value] if isinstance(value, list) else value


class _Dumper(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):  # type: ignore[misc]
    def ignore_aliases(self, data: object) -> bool:
        return True


# Quote what kubectl would not read as text, though PyYAML would.
_Dumper.add_implicit_resolver("tag:yaml.org,2002:float", _NUMBER, list("-+.0123456789"))
_Dumper.add_implicit_resolver("tag:yaml.org,2002:bool", re.compile(r"[yYnN]\Z"), list("yYnN"))


def to_yaml(value: object) -> str:
    text: str = yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=2**20)
    return text
