"""Which Kubernetes version an explanation, and the record that it reads, go by."""

from debug_scheduler.annotations.summary import Summary
from debug_scheduler.model.features import Features
from debug_scheduler.model.version import DEFAULT, Version
from debug_scheduler.model.version_choice import rules_line
from debug_scheduler.reports.explanation import Explanation, Record


def tell(result: Explanation, features: Features) -> None:
    result.kubernetes_version, result.version_text = str(features.version), rules_line(features)
    result.notes += [f"{warning[0].upper()}{warning[1:]}." for warning in features.warnings]
    if other := other_version(result.record, features):
        result.notes.append(
            f"The record was made by the rules of Kubernetes {other}, "
            f"and this check goes by those of {features.version}."
        )


def other_version(record: Record | None, features: Features) -> Version | None:
    """The record's version, if its rules differ from these."""
    if record is None or not record.revision:
        return None
    recorded = _version(record.kubernetes_version)
    return recorded if _differ(recorded, features.version) else None


def change_between(before: Summary, after: Summary) -> str:
    old, new = _version(before.kubernetes_version), _version(after.kubernetes_version)
    return f"the rules went from Kubernetes {old} to {new}" if _differ(old, new) else ""


def _version(recorded: str) -> Version:
    """A summary that names none was written by a release that knew only 1.34."""
    return Version.parse(recorded) or DEFAULT


def _differ(one: Version, other: Version) -> bool:
    return one.minor != other.minor or bool(Features.of(one).differences_from(Features.of(other)))
