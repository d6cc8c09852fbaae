"""What every configuration model shares: Go's field types, and errors that say where and why."""

import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Annotated, Any, TypeVar, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    ValidationError,
    model_validator,
)
from pydantic.alias_generators import to_camel
from pydantic_core import ErrorDetails

from debug_scheduler.documents import reading
from debug_scheduler.documents.secrets import public_text
from debug_scheduler.errors import UserError
from debug_scheduler.model.durations import parse_duration
from debug_scheduler.model.selectors import QUALIFIED_NAME
from debug_scheduler.model.text import clip, nearest

_M = TypeVar("_M", bound=BaseModel)
_MOST_PROBLEMS = 10
MAX_BYTES = 1 << 20  # What a ConfigMap can hold.
_MAX_VALUES = 200_000


class Model(BaseModel):
    """A frozen piece of a file: camelCase outside, snake_case inside, and no unknown fields."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", alias_generator=to_camel, validate_by_name=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _null_is_unset(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        known = field_names(cls)
        return {key: value for key, value in given.items() if value is not None or key not in known}


class InvalidConfig(UserError):
    """Problems in a document, each as `field path: cause`. Whoever knows the file's name adds it."""

    def __init__(self, *problems: str) -> None:
        super().__init__("\n".join(problems))
        self.problems = problems

    def inside(self, field: str) -> "InvalidConfig":
        """For a document that is itself the value of a field."""
        return InvalidConfig(*(f"{field}: {problem}" for problem in self.problems))

    def within(self, source: str) -> UserError:
        lines = [f"{source}: {problem}" for problem in self.problems[:_MOST_PROBLEMS]]
        if len(self.problems) > _MOST_PROBLEMS:
            lines.append(f"and {len(self.problems) - _MOST_PROBLEMS} more")
        return UserError("\n".join(lines))


def read_document(text: str | bytes) -> dict[str, Any]:
    """The one JSON or YAML mapping in `text`."""
    if len(text) > MAX_BYTES:
        raise InvalidConfig("is larger than 1 MiB, so it is not a scheduler configuration")
    try:
        text = text if isinstance(text, str) else reading.decode(text, "")
        documents = [document for _, document in reading.parse(text, "", strict=True)]
        if reading.count_values(documents) > _MAX_VALUES:
            raise InvalidConfig("holds too many values to be a scheduler configuration")
    except reading.BadDocument as error:
        where = "line {}, column {}: ".format(*error.position) if error.position else ""
        raise InvalidConfig(where + public_text(error.problem)) from None
    except RecursionError:
        raise InvalidConfig(reading.TOO_DEEP) from None
    if not documents:
        raise InvalidConfig("is empty")
    if len(documents) > 1:
        raise InvalidConfig(f"holds {len(documents)} YAML documents; expected one")
    if not isinstance(documents[0], dict):
        raise InvalidConfig("expected a mapping with apiVersion and kind at the top")
    return documents[0]


def validate(model: type[_M], given: object, path: str = "") -> _M:
    """Read `given` as a file spells it, or raise `InvalidConfig` with paths that start at `path`."""
    try:
        # A user's model decides for itself whether its attribute names are accepted.
        return model.model_validate(given, by_name=False if issubclass(model, Model) else None)
    except ValidationError as error:
        raise InvalidConfig(*(_problem(model, details, path) for details in error.errors())) from None


def as_written(model: BaseModel) -> dict[str, Any]:
    """The fields that were given, spelled as in a file."""
    return model.model_dump(mode="json", by_alias=True, exclude_unset=True, exclude_none=True)


def in_full(model: BaseModel) -> dict[str, Any]:
    """Every field, defaults included, spelled as in a file."""
    return model.model_dump(mode="json", by_alias=True, exclude_none=True, fallback=str)


def field_names(model: type[BaseModel]) -> dict[str, Any]:
    """Each field's name in a file, and its type."""
    return {field.alias or name: field.annotation for name, field in model.model_fields.items()}


def model_within(annotation: Any) -> type[BaseModel] | None:
    """The model that a field holds, alone, optionally or in a list."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(model_within, get_args(annotation))), None)


def quoted(value: object) -> str:
    """A user's value, for a message. A block may hold a private key, so it is only described."""
    if isinstance(value, Mapping | list):
        return "a list" if isinstance(value, list) else "a mapping"
    return clip(repr(public_text(value) if isinstance(value, str) else value), 80)


def hint(word: str, choices: Iterable[str]) -> str:
    """The end of a message about an unknown name."""
    choices = list(choices)
    if found := nearest(word, choices):
        return f"; did you mean {found}?"
    return f"; expected one of {', '.join(choices)}" if choices else ""


def first_repeat(items: Iterable[Hashable]) -> Hashable | None:
    seen = set()
    for item in items:
        if item in seen:
            return item
        seen.add(item)
    return None


_EXPECTED = {
    "model_type": "a mapping",
    "dict_type": "a mapping",
    "tuple_type": "a list",
    "list_type": "a list",
    "int_type": "a whole number",
    "float_type": "a number",
    "bool_type": "true or false",
    "string_type": "a string",
}


def _problem(model: type[BaseModel], details: ErrorDetails, path: str) -> str:
    kind, steps, given = details["type"], details["loc"], details["input"]
    shown = quoted(given)
    if kind == "extra_forbidden":
        cause = "unknown field" + hint(str(steps[-1]), _fields_at(model, steps[:-1]))
    elif kind == "missing":
        cause = "is required"
    elif kind == "value_error":
        cause = str(details["ctx"]["error"])
    elif kind == "literal_error":
        choices = re.findall("'(.*?)'", details["ctx"]["expected"])
        cause = f"{shown} is not supported" + hint(str(given), choices)
    elif kind in _EXPECTED:
        cause = f"expected {_EXPECTED[kind]}, got {shown}"
    else:
        cause = f"{details['msg'].removeprefix('Input ')}, got {shown}"
    path += "".join(
        f"[{step}]" if isinstance(step, int) else f".{clip(public_text(step), 80)}" for step in steps
    )
    return f"{path.lstrip('.')}: {cause}" if path else cause


def _fields_at(model: type[BaseModel], steps: Sequence[int | str]) -> Iterable[str]:
    for step in steps:
        if isinstance(step, str):
            model = model_within(field_names(model).get(step)) or model
    return field_names(model)


def _whole(value: object) -> object:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def zero_means(default: object) -> AfterValidator:
    """Go cannot tell a zero or empty value from a missing one, so upstream defaults both."""
    return AfterValidator(lambda value: value or default)


def integer(low: int = -(2**31), high: int = 2**31 - 1) -> BeforeValidator:
    def check(given: object) -> int:
        value = _whole(given)
        if type(value) is not int:
            raise ValueError(f"expected a whole number, got {quoted(value)}")
        if not low <= value <= high:
            at_least = value < low and high >= 2**31 - 1
            raise ValueError(
                f"must be {f'at least {low}' if at_least else f'from {low} to {high}'}, got {quoted(value)}"
            )
        return value

    return BeforeValidator(check)


def _seconds(text: object) -> float:
    if isinstance(text, str) and (seconds := parse_duration(text)) is not None:
        return seconds
    raise ValueError(f"expected a duration such as 500ms, 15s or 1m30s, got {quoted(text)}")


def duration_text(seconds: float) -> str:
    return f"{seconds:.9f}".rstrip("0").rstrip(".") + "s"


def _qualified_name(text: str) -> str:
    if not QUALIFIED_NAME.fullmatch(text):
        raise ValueError(
            f"{quoted(text)} is not a valid name: expected an optional DNS prefix and a slash, then at most "
            "63 letters, digits, '-', '_' or '.'"
        )
    return text


def is_qualified_name(text: str) -> bool:
    return bool(QUALIFIED_NAME.fullmatch(text))


Text = Annotated[str, Field(strict=True)]
Name = Annotated[str, Field(strict=True, min_length=1)]
Flag = Annotated[bool, Field(strict=True)]
Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Int32 = Annotated[int, integer()]
Count = Annotated[int, integer(0)]
Positive = Annotated[int, integer(1)]
Percent = Annotated[int, integer(0, 100)]
QualifiedName = Annotated[Text, AfterValidator(_qualified_name)]
Seconds = Annotated[float, BeforeValidator(_seconds), PlainSerializer(duration_text, return_type=str)]
