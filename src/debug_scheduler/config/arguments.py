"""The built-in plugins' arguments, with upstream's names, defaults and limits."""

import re
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, field_validator, model_validator

from debug_scheduler.config.fields import (
    Count,
    Flag,
    Int32,
    Model,
    Name,
    Percent,
    Positive,
    QualifiedName,
    Seconds,
    Text,
    first_repeat,
    integer,
    is_label_value,
    quoted,
    zero_means,
)


class ResourceSpec(Model):
    name: Name
    weight: Annotated[Percent, zero_means(1)] = 1


_CPU_AND_MEMORY = (ResourceSpec(name="cpu"), ResourceSpec(name="memory"))
Resources = Annotated[tuple[ResourceSpec, ...], zero_means(_CPU_AND_MEMORY)]


class ShapePoint(Model):
    utilization: Percent = 0
    score: Annotated[int, integer(0, 10)] = 0


def _rising(shape: tuple[ShapePoint, ...]) -> tuple[ShapePoint, ...]:
    if not shape:
        raise ValueError("needs at least one point")
    if any(left.utilization >= right.utilization for left, right in pairwise(shape)):
        raise ValueError("utilization must increase from each point to the next")
    return shape


Shape = Annotated[tuple[ShapePoint, ...], AfterValidator(_rising)]


class RequestedToCapacityRatioParam(Model):
    shape: Shape


class ScoringStrategy(Model):
    type: Literal["LeastAllocated", "MostAllocated", "RequestedToCapacityRatio"]
    resources: Resources = _CPU_AND_MEMORY
    requested_to_capacity_ratio: RequestedToCapacityRatioParam | None = None

    @model_validator(mode="after")
    def _has_its_shape(self) -> Self:
        if self.type == "RequestedToCapacityRatio" and self.requested_to_capacity_ratio is None:
            raise ValueError("the type RequestedToCapacityRatio needs requestedToCapacityRatio.shape")
        return self


class NodeResourcesFitArgs(Model):
    ignored_resources: tuple[QualifiedName, ...] = ()
    ignored_resource_groups: tuple[QualifiedName, ...] = ()
    scoring_strategy: ScoringStrategy = ScoringStrategy(type="LeastAllocated")

    @field_validator("ignored_resource_groups")
    @classmethod
    def _groups_only(cls, groups: tuple[str, ...]) -> tuple[str, ...]:
        for group in groups:
            if "/" in group:
                raise ValueError(f"a group is the part before the slash, got {quoted(group)}")
        return groups


class NodeResourcesBalancedAllocationArgs(Model):
    resources: Resources = _CPU_AND_MEMORY

    @field_validator("resources")
    @classmethod
    def _distinct_and_equal(cls, resources: tuple[ResourceSpec, ...]) -> tuple[ResourceSpec, ...]:
        if name := first_repeat(resource.name for resource in resources):
            raise ValueError(f"{quoted(name)} is listed twice")
        if any(resource.weight != 1 for resource in resources):
            raise ValueError("every weight must be 1")
        return resources


class InterPodAffinityArgs(Model):
    hard_pod_affinity_weight: Percent = 1
    ignore_preferred_terms_of_existing_pods: Flag = False


class TopologySpreadConstraint(Model):
    max_skew: Positive
    topology_key: QualifiedName
    when_unsatisfiable: Literal["DoNotSchedule", "ScheduleAnyway"]
    label_selector: Any = None
    min_domains: Int32 | None = None
    node_affinity_policy: Literal["Honor", "Ignore"] | None = None
    node_taints_policy: Literal["Honor", "Ignore"] | None = None
    match_label_keys: tuple[Text, ...] | None = None

    @field_validator("label_selector")
    @classmethod
    def _no_selector(cls, selector: object) -> None:
        raise ValueError("must be left out: the selector comes from each pod's Services and controller")


class PodTopologySpreadArgs(Model):
    defaulting_type: Annotated[
        Literal["System", "List"], BeforeValidator(lambda given: given or "System")
    ] = "System"
    default_constraints: tuple[TopologySpreadConstraint, ...] = ()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.defaulting_type == "System" and self.default_constraints:
            raise ValueError("defaultConstraints needs defaultingType: List")
        if pair := first_repeat(
            f"{one.topology_key} with {one.when_unsatisfiable}" for one in self.default_constraints
        ):
            raise ValueError(f"defaultConstraints lists {pair} twice")
        return self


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


class NodeSelector(Model):
    node_selector_terms: tuple[NodeSelectorTerm, ...] = ()


class PreferredSchedulingTerm(Model):
    weight: Int32 = 0
    preference: NodeSelectorTerm = NodeSelectorTerm()


class NodeAffinity(Model):
    required_during_scheduling_ignored_during_execution: NodeSelector | None = None
    preferred_during_scheduling_ignored_during_execution: tuple[PreferredSchedulingTerm, ...] | None = None


class NodeAffinityArgs(Model):
    added_affinity: NodeAffinity | None = None


class DefaultPreemptionArgs(Model):
    min_candidate_nodes_percentage: Percent = 10
    min_candidate_nodes_absolute: Count = 100

    @model_validator(mode="after")
    def _some_candidates(self) -> Self:
        if not self.min_candidate_nodes_percentage and not self.min_candidate_nodes_absolute:
            raise ValueError("minCandidateNodesPercentage and minCandidateNodesAbsolute cannot both be 0")
        return self


class VolumeBindingArgs(Model):
    bind_timeout_seconds: Count = 600
    shape: tuple[ShapePoint, ...] | None = None

    @field_validator("shape")
    @classmethod
    def _gate_is_off(cls, shape: object) -> None:
        raise ValueError("needs the alpha feature StorageCapacityScoring, which is not supported")


class DynamicResourcesArgs(Model):
    filter_timeout: Seconds = 10.0


# The optional plugins, which bring back rules that kube-scheduler has dropped.


class NodeLabelArgs(Model):
    present_labels: tuple[Name, ...] = ()
    absent_labels: tuple[Name, ...] = ()
    present_labels_preference: tuple[Name, ...] = ()
    absent_labels_preference: tuple[Name, ...] = ()

    @model_validator(mode="after")
    def _no_contradiction(self) -> Self:
        both = {*self.present_labels} & {*self.absent_labels}
        both |= {*self.present_labels_preference} & {*self.absent_labels_preference}
        if both:
            raise ValueError(f"the label {quoted(min(both))} is wanted both present and absent")
        return self


class ServiceAffinityArgs(Model):
    affinity_labels: tuple[Name, ...] = ()
    anti_affinity_labels_preference: tuple[Name, ...] = ()


class AllocatedArgs(Model):
    resources: Resources = _CPU_AND_MEMORY


class VolumeCountArgs(Model):
    max_volumes: Positive | None = None
