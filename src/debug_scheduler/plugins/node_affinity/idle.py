"""Terms of a node affinity that have no effect."""

from collections.abc import Iterator
from functools import partial
from itertools import permutations

import msgspec

from debug_scheduler.cluster.matching import forbidden_by_taints, matching_term, wanted_by
from debug_scheduler.framework.diagnosis import Case, IdleRule, Preference
from debug_scheduler.framework.objects import Manifest
from debug_scheduler.framework.proposals import SLIGHT, Proposal, section
from debug_scheduler.framework.tolerating import tolerate
from debug_scheduler.model import kinds
from debug_scheduler.model.affinity import PREFERRED, REQUIRED
from debug_scheduler.model.selectors import NodeTerm, Requirement
from debug_scheduler.model.taints import untolerated
from debug_scheduler.model.well_known import CONTROL_PLANE_TAINTS, passing_taint
from debug_scheduler.plugins.node_affinity.rules import correction


def _terms(case: Case) -> list[NodeTerm]:
    written = case.written.get("affinity", {}).get("nodeAffinity", {}).get(PREFERRED) or ()
    return [msgspec.convert(each.get("preference", {}), NodeTerm) for each in written]


def _rules(term: NodeTerm) -> str:
    return ",".join(map(str, (*term.match_expressions, *term.match_fields)))


def _named(term: NodeTerm) -> str:
    return f"preferred node affinity for {_rules(term)}"


def idle_preferences(case: Case) -> Iterator[IdleRule]:
    nodes, pod, terms = case.cycle.cluster.nodes, case.cycle.pod, _terms(case)
    masks = [matching_term(nodes, term) for term in terms]
    for index, (term, matching) in enumerate(zip(terms, masks, strict=True)):
        idle = f"The {_named(term)} does nothing, since"
        if not matching.any():
            slips = ((old, new) for old in term.match_expressions if (new := correction(nodes, old)))
            if slip := next(slips, None):
                edit = Proposal(f"correct {slip[0]} to {slip[1]}", SLIGHT, partial(_correct, index, *slip))
                yield IdleRule("PreferenceMatchesNoNode", f"{idle} no node matches it.", edit)
            # Several terms may be for several clouds, and a NodePool may launch a node that matches.
            elif not (
                term.is_empty or any(each.any() for each in masks) or case.objects.all(kinds.NODE_POOL)
            ):
                yield IdleRule("PreferenceMatchesNoNode", f"{idle} no node matches it.")
            continue
        where, wanted = case.places.described(matching), wanted_by(nodes, pod)
        taints = untolerated(nodes.nodes[int(matching.argmax())].taints, pod.spec.tolerations)
        if wanted is not None and not (matching & wanted).any():
            yield IdleRule("PreferenceRuledOut", f"{idle} the pod's required rules exclude {where}.")
        elif forbidden_by_taints(nodes, pod.spec.tolerations)[matching].all() and not any(
            passing_taint(each.key) for each in taints
        ):
            edit = Proposal(f"tolerate the taint {taints[0]}", SLIGHT, partial(tolerate, taints[0]))
            text = f"{idle} the pod does not tolerate the taint {taints[0]} of {where}."
            yield IdleRule(
                "PreferenceRuledOut", text, None if taints[0].key in CONTROL_PLANE_TAINTS else edit
            )


def idle_requirements(case: Case) -> Iterator[IdleRule]:
    """Yields a required term that was probably meant to narrow another term, and is only its alternative."""
    nodes = case.cycle.cluster.nodes
    required = case.written.get("affinity", {}).get("nodeAffinity", {}).get(REQUIRED) or {}
    terms = [msgspec.convert(each, NodeTerm) for each in required.get("nodeSelectorTerms") or ()]
    wanted = wanted_by(nodes, case.cycle.pod)
    # Longer lists are written by people who know that terms are alternatives.
    if len(terms) != 2 or wanted is None or not _subjects(terms[0]).isdisjoint(_subjects(terms[1])):
        return
    for narrow, wide in permutations(terms):
        inner, outer = matching_term(nodes, narrow) & wanted, matching_term(nodes, wide) & wanted
        if inner.any() and outer[inner].all() and (others := outer & ~inner).any():
            text = (
                f"The required node affinity term {_rules(narrow)} does nothing, since a node needs to match "
                f"only one of the nodeSelectorTerms. The term {_rules(wide)} also allows "
                f"{case.places.described(others)}."
            )
            edit = Proposal("put the expressions of both terms in one term", SLIGHT, _merge_terms)
            yield IdleRule("NodeTermsAreAlternatives", text, edit)


def _subjects(term: NodeTerm) -> set[str]:
    """Returns the term's keys without their prefixes. Two names for one label are true alternatives."""
    keys = (each.key for each in (*term.match_expressions, *term.match_fields))
    return {"role" if key.startswith("node-role.") else key.rpartition("/")[2] for key in keys}


def _merge_terms(manifest: Manifest) -> None:
    terms = manifest["spec"]["affinity"]["nodeAffinity"][REQUIRED]["nodeSelectorTerms"]
    _narrow(terms[0], terms.pop())


def _narrow(term: Manifest, other: Manifest) -> None:
    term |= {part: [*term.get(part, ()), *rules] for part, rules in other.items()}


def preferences(case: Case) -> Iterator[Preference]:
    """Of several terms, a node may rightly meet any, so only a sole term is judged."""
    if len(terms := _terms(case)) == 1 and not terms[0].is_empty:
        yield Preference(_named(terms[0]), Proposal("make that node affinity required", SLIGHT, _require))


def _correct(index: int, old: Requirement, new: Requirement, manifest: Manifest) -> None:
    for rule in manifest["spec"]["affinity"]["nodeAffinity"][PREFERRED][index]["preference"][
        "matchExpressions"
    ]:
        if msgspec.convert(rule, Requirement) == old:
            rule |= {"key": new.key} | ({"values": list(new.values)} if new.values else {})


def _require(manifest: Manifest) -> None:
    affinity = manifest["spec"]["affinity"]["nodeAffinity"]
    preference = affinity.pop(PREFERRED)[0]["preference"]
    for term in section(affinity, REQUIRED).setdefault("nodeSelectorTerms", [{}]):
        _narrow(term, preference)
