"""The plugin's arguments, with upstream's names, defaults and limits."""

import re
from typing import Literal, Self

from pydantic import field_validator, model_validator

from debug_scheduler.config.fields import Int32, Model, Name, QualifiedName, Text, quoted
from debug_scheduler.model.selectors import is_label_value


class LabelRequirement(Model):
    key: QualifiedName
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]
    values: tuple[Text, ...] | None = None

    @model_validator(mode="after")
    def _values_suit_operator(self) -> Self:
        values = self.values or ()
        if self.operator in ("In", "NotIn") and not values:
            raise ValueError(f"{self.operator} needs at least one value")
        if self.operator in ("Exists", "DoesNotExist") and values:
            raise ValueError(f"{self.operator} takes no values")
        if self.operator in ("Gt", "Lt") and not (
            len(values) == 1 and re.fullmatch("[0-9]{1,19}", values[0]) and int(values[0]) < 2**63
        ):
            raise ValueError(f"{self.operator} needs exactly one value, a whole number in quotes")
        for value in values:
            if not is_label_value(value):
                raise ValueError(f"{quoted(value)} is not a valid label value")
        return self


class FieldRequirement(Model):
    key: Name
    operator: Literal["In", "NotIn"]
    values: tuple[Text, ...]

    @field_validator("values")
    @classmethod
    def _one_value(cls, values: tuple[str, ...]) -> tuple[str, ...]:
        if len(values) != 1:
            raise ValueError("needs exactly one value")
        return values


class NodeSelectorTerm(Model):
    match_expressions: tuple[LabelRequirement, ...] | None = None
    match_fields: tuple[FieldRequirement, ...] | None = None


class RequiredTerms(Model):
    node_selector_terms: tuple[NodeSelectorTerm, ...] = ()


class PreferredSchedulingTerm(Model):
    weight: Int32 = 0
    preference: NodeSelectorTerm = NodeSelectorTerm()


class AddedAffinity(Model):
    required_during_scheduling_ignored_during_execution: RequiredTerms | None = None
    preferred_during_scheduling_ignored_during_execution: tuple[PreferredSchedulingTerm, ...] | None = None


class NodeAffinityArgs(Model):
    added_affinity: AddedAffinity | None = None
