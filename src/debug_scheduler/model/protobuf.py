"""Just enough of the API's protobuf encoding to add fields to an object and leave its other bytes alone."""

_MAGIC, _OBJECT_FIELD = b"k8s\x00", 2


def field(number: int, *parts: bytes | str) -> bytes:
    """A string or a nested message."""
    content = b"".join(part.encode() if isinstance(part, str) else part for part in parts)
    return _varint(number << 3 | 2) + _varint(len(content)) + content


def appended(envelope: bytes, fields: bytes) -> bytes:
    """A decoder merges what comes later: it adds to lists and replaces strings. Raises ValueError."""
    at = len(_MAGIC)
    while envelope.startswith(_MAGIC) and at < len(envelope):
        tag, after_tag = _read_varint(envelope, at)
        size, start = _read_varint(envelope, after_tag)
        end = start + size
        if tag >> 3 == _OBJECT_FIELD and end <= len(envelope):
            return envelope[:at] + field(_OBJECT_FIELD, envelope[start:end], fields) + envelope[end:]
        at = end
    raise ValueError("the API server's answer is no protobuf object")


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + _varint(number >> 7)


def _read_varint(data: bytes, at: int) -> tuple[int, int]:
    number = 0
    for index, byte in enumerate(data[at : at + 10]):
        number |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return number, at + index + 1
    raise ValueError("the API server's answer is cut short")
