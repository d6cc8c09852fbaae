"""The bases of the documents that `-o json` prints. Within a version, fields are only ever added."""

from typing import Literal

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel


class Shape(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True, defer_build=True
    )


class Report(Shape):
    api_version: Literal["debug-scheduler/v1"] = "debug-scheduler/v1"
