import pytest

from debug_scheduler.model.protobuf import appended, field


def envelope(content):
    return b"k8s\x00" + field(1, "type") + field(2, content) + field(3)


def test_a_field_is_a_tag_a_length_and_its_content():
    assert field(14, "é", b"!") == b"\x72\x03\xc3\xa9!"
    assert field(16, bytes(300))[:4] == b"\x82\x01\xac\x02"


@pytest.mark.parametrize("size", [0, 1, 126, 127, 128, 16383, 70000])
def test_only_the_object_grows(size):
    assert appended(envelope(bytes(size)), b"more") == envelope(bytes(size) + b"more")


def test_anything_else_is_refused():
    whole = envelope(bytes(200))
    for answer in [b"{}", *(whole[:size] for size in range(len(whole) - 2))]:
        with pytest.raises(ValueError, match="the API server's answer"):
            appended(answer, b"")
