"""Changes to a pod's affinity terms, its labels and its number of replicas."""

import msgspec

from debug_scheduler.framework.objects import Manifest, OwningWorkload
from debug_scheduler.framework.proposals import DRASTIC, MODERATE, SLIGHT, Edit, ObjectEdit, Proposal, setting
from debug_scheduler.model.affinity import PREFERRED, REQUIRED, PodTerm
from debug_scheduler.model.node import HOSTNAME


def _find(side: str, term: Manifest, manifest: Manifest) -> Manifest:
    """A template's term may lack what admission merged into the pod's."""
    terms: list[Manifest] = manifest["spec"]["affinity"][side][REQUIRED]
    return {_core(each): each for each in terms}[_core(term)]


def _take(side: str, term: Manifest, manifest: Manifest) -> Manifest:
    found, rules = _find(side, term, manifest), manifest["spec"]["affinity"][side]
    rules[REQUIRED].remove(found)
    if not rules[REQUIRED]:
        del rules[REQUIRED]
    return found


def _core(term: Manifest) -> object:
    selector, merged = (
        term.get("labelSelector") or {},
        (*term.get("matchLabelKeys", ()), *term.get("mismatchLabelKeys", ())),
    )
    rules = [rule for rule in selector.get("matchExpressions", ()) if rule["key"] not in merged]
    parts = term["topologyKey"], selector.get("matchLabels"), rules, term.get("namespaces")
    return msgspec.json.encode(parts, order="sorted")


def preferring(side: str, written: Manifest, term: PodTerm) -> Proposal:
    def edit(manifest: Manifest) -> None:
        preference = {"weight": 100, "podAffinityTerm": _take(side, written, manifest)}
        manifest["spec"]["affinity"][side].setdefault(PREFERRED, []).append(preference)

    what, loss = ("affinity for", "apart") if side == "podAffinity" else ("anti-affinity to", "together")
    text = f"make the {what} {term.selector} by {term.topology_key} preferred, not required"
    return Proposal(text, MODERATE + 1, edit, gives_up=f"The pods may then end up {loss}.")


def spreading_instead(written: Manifest, term: PodTerm) -> Proposal:
    """For a pod that avoids its own replicas."""

    def edit(manifest: Manifest) -> None:
        taken = _take("podAntiAffinity", written, manifest)
        constraint = {"maxSkew": 1, "topologyKey": term.topology_key, "whenUnsatisfiable": "DoNotSchedule"}
        constraint |= {"labelSelector": taken["labelSelector"], "nodeTaintsPolicy": "Honor"}
        manifest["spec"].setdefault("topologySpreadConstraints", []).append(constraint)

    text = f"spread evenly over {term.topology_key} in place of the anti-affinity"
    return Proposal(text, SLIGHT, edit, gives_up=f"Replicas may then share a {unit_of(term.topology_key)}.")


def changing_term(text: str, written: Manifest, change: Edit) -> Proposal:
    return Proposal(text, SLIGHT, lambda manifest: change(_find("podAffinity", written, manifest)))


def scaling(workload: OwningWorkload, replicas: int) -> Proposal:
    edit, before = (
        ObjectEdit(workload.manifest, setting("spec", replicas=replicas)),
        workload.manifest["spec"]["replicas"],
    )
    gives_up = f"The workload then has {replicas} replicas, not {before}."
    return Proposal(f"scale {workload} to {replicas}", MODERATE + 1, objects=(edit,), gives_up=gives_up)


def unlabelling(key: str, value: str) -> Proposal:
    return Proposal(
        f"remove the pod's label {key}={value}",
        DRASTIC,
        lambda manifest: manifest["metadata"]["labels"].pop(key, None),
        # It could be edited in place, but kube-scheduler would not try the pod again for five minutes.
        gives_up=(
            "The pod would then run beside pods that ask to avoid it, "
            "and Services that select that label would lose it."
        ),
    )


def unit_of(topology_key: str) -> str:
    return "node" if topology_key == HOSTNAME else topology_key.rpartition("/")[2]
