"""Just enough of the API's protobuf encoding to write a small object, or to add fields to a stored one."""

from functools import lru_cache

_MAGIC, _TYPE_FIELD, _OBJECT_FIELD = b"k8s\x00", 1, 2


def field(number: int, *parts: bytes | str) -> bytes:
    """A string or a nested message."""
    content = b"".join([part.encode() if isinstance(part, str) else part for part in parts])
    return _head(number, len(content)) + content


def text(number: int, value: str) -> bytes:
    """As `field`, for one string."""
    content = value.encode()
    return _head(number, len(content)) + content


def envelope(api_version: str, kind: str, fields: bytes) -> bytes:
    """An object as the body of a request."""
    return _type(api_version, kind) + _head(_OBJECT_FIELD, len(fields)) + fields


@lru_cache
def _type(api_version: str, kind: str) -> bytes:
    return _MAGIC + field(_TYPE_FIELD, text(1, api_version), text(2, kind))


def appended(stored: bytes, fields: bytes) -> bytes:
    """A decoder merges what comes later: it adds to lists and replaces strings. Raises ValueError."""
    at = len(_MAGIC)
    while stored.startswith(_MAGIC) and at < len(stored):
        tag, after_tag = _read_varint(stored, at)
        size, start = _read_varint(stored, after_tag)
        end = start + size
        if tag >> 3 == _OBJECT_FIELD and end <= len(stored):
            return stored[:at] + field(_OBJECT_FIELD, stored[start:end], fields) + stored[end:]
        at = end
    raise ValueError("the API server's answer is no protobuf object")


@lru_cache(maxsize=1024)
def _head(number: int, size: int) -> bytes:
    return _varint(number << 3 | 2) + _varint(size)


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + _varint(number >> 7)


def _read_varint(data: bytes, at: int) -> tuple[int, int]:
    number = 0
    for index, byte in enumerate(data[at : at + 10]):
        number |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return number, at + index + 1
    raise ValueError("the API server's answer is cut short")
