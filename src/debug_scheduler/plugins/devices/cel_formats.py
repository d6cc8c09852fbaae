"""CEL's `format` validators. Each finds as many problems as Kubernetes does, in words of our own."""

import re
from collections.abc import Callable
from datetime import date
from functools import partial

from debug_scheduler.model.selectors import DNS_LABEL
from debug_scheduler.plugins.devices.cel_urls import request_uri
from debug_scheduler.plugins.devices.cel_values import Functions, parses, untagged

_Validator = Callable[[str], list[str]]

_FORMAT = b"\xffformat "
_NAME = "[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?"
_UUID = "-?".join(f"[0-9A-Fa-f]{{{digits}}}" for digits in (8, 4, 4, 4, 12))
_BASE64 = "(?=(.{4})+$)[A-Za-z0-9+/]+={0,2}"
# Kubernetes takes any character for the decimal point, and any digits for the offset.
_TIME = re.compile("([01][0-9]|2[0-3])(:[0-5][0-9]){2}(.[0-9]+)?(z|[+-][0-9]{2}:[0-9]{2})")


def _rule(holds: Callable[[str], object], problem: str) -> _Validator:
    return lambda text: [] if holds(text) else [problem]


def _name_rule(pattern: str, longest: int) -> _Validator:
    fits = _rule(lambda text: len(text.encode()) <= longest, f"must be no more than {longest} characters")
    matches = _rule(re.compile(pattern).fullmatch, f"must match {pattern}")
    return lambda text: fits(text) + matches(text)


def _as_prefix(validate: _Validator) -> _Validator:
    """A final dash is allowed. Kubernetes overlooks the byte before it as well."""

    def validate_prefix(text: str) -> list[str]:
        if len(text) > 1 and text.endswith("-"):
            text = text.encode()[:-2].decode(errors="replace") + "a"
        return validate(text)

    return validate_prefix


_label = _name_rule(DNS_LABEL, 63)
_label_from_letter = _name_rule(f"(?=[a-z]){DNS_LABEL}", 63)
_subdomain = _name_rule(rf"{DNS_LABEL}(\.{DNS_LABEL})*", 253)
_name = _name_rule(_NAME, 63)


def _qualified_name(text: str) -> list[str]:
    prefix, slash, name = text.rpartition("/")
    if "/" in prefix:
        return ["must have at most one '/'"]
    empty = ["must be non-empty"]
    of_prefix = (_subdomain(prefix) if prefix else empty) if slash else []
    of_name = ([] if name else empty) + _name(name)
    return [f"prefix part {words}" for words in of_prefix] + [f"name part {words}" for words in of_name]


def _uri(text: str) -> list[str]:
    try:
        request_uri(text)
    except ValueError as error:
        return [str(error)]
    return []


def _is_date(text: str) -> bool:
    if not (found := re.fullmatch("([0-9]{4})-([0-9]{2})-([0-9]{2})", text)):
        return False
    year, month, day = map(int, found.groups())
    return parses(date)(year or 400, month, day)  # Go has a year 0, which is a leap year.


def _is_datetime(text: str) -> bool:
    day, *rest = text.lower().split("t")
    return bool(rest and _is_date(day) and _TIME.fullmatch(rest[0]))


_VALIDATORS: dict[str, _Validator] = {
    "dns1123Label": _label,
    "dns1123LabelPrefix": _as_prefix(_label),
    "dns1035Label": _label_from_letter,
    "dns1035LabelPrefix": _as_prefix(_label_from_letter),
    "dns1123Subdomain": _subdomain,
    "dns1123SubdomainPrefix": _as_prefix(_subdomain),
    "qualifiedName": _qualified_name,
    "labelValue": lambda text: _name(text) if text else [],
    "uri": _uri,
    "uuid": _rule(re.compile(_UUID).fullmatch, "does not match the UUID format"),
    "byte": _rule(re.compile(_BASE64).fullmatch, "invalid base64"),
    "date": _rule(_is_date, "invalid date"),
    "datetime": _rule(_is_datetime, "invalid datetime"),
}


def _format(name: str) -> bytes:
    return _FORMAT + name.encode()


def _validate(value: bytes, text: str) -> list[list[str]]:
    problems = _VALIDATORS[untagged(_FORMAT, value)](text)
    return [problems] if problems else []


# An optional result is returned as a list of at most one item, which `cel_rewriting` unpacks.
FUNCTIONS: Functions = {
    "format.named string list": lambda name: [_format(name)] if name in _VALIDATORS else [],
    ".validate bytes string list": _validate,
    **{f"format.{name} bytes": partial(_format, name) for name in _VALIDATORS},
}
