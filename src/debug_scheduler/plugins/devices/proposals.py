"""Changes to claims, their templates and classes. A claim's spec cannot be edited, so it is made anew."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from debug_scheduler.framework.diagnosis import Case
from debug_scheduler.framework.objects import Manifest
from debug_scheduler.framework.proposals import DRASTIC, MODERATE, SLIGHT, Edit, ObjectEdit, Proposal
from debug_scheduler.model import kinds
from debug_scheduler.model.demand import request_of
from debug_scheduler.model.device_claims import ResourceClaim
from debug_scheduler.model.devices import DeviceClass, DeviceTaint
from debug_scheduler.model.words import counted, listed
from debug_scheduler.plugins.devices.capacity import written
from debug_scheduler.plugins.devices.claims import Option


class DeviceChanges:
    """Most need manifests, so the running scheduler's page offers few."""

    def __init__(self, case: Case) -> None:
        self._case, self._pod = case, case.cycle.pod

    def naming_class(self, claim: ResourceClaim, old: str, new: str, *, is_typo: bool) -> Iterator[Proposal]:
        def edit(spec: Manifest) -> None:
            for _, wanted in _options(spec):
                if wanted["deviceClassName"] == old:
                    wanted["deviceClassName"] = new

        gives_up = (
            ""
            if is_typo
            else f"The devices of class {new} may differ from those that {old} was meant to provide."
        )
        proposal = Proposal(f"change the class from {old} to {new}", SLIGHT, gives_up=gives_up)
        return self._of_claim(claim, edit, proposal)

    def naming_driver(self, option: Option, old: str, new: str) -> Iterator[Proposal]:
        def respell(holder: Manifest) -> None:
            for selector in holder.get("selectors", ()):
                selector["cel"]["expression"] = selector["cel"]["expression"].replace(old, new)

        text, name = f"correct the driver's name from {old} to {new}", option.device_class.metadata.name
        if not any(each.cel and old in each.cel.expression for each in option.device_class.spec.selectors):
            yield from self._of_option(option, respell, Proposal(text, SLIGHT))
        elif manifest := self._case.objects.get(DeviceClass.KIND, name):
            edit = ObjectEdit(manifest, lambda it: respell(it["spec"]))
            yield Proposal(f"{text} in DeviceClass {name}", SLIGHT, objects=(edit,))

    def naming_claim(self, old: str, new: str) -> Proposal:
        def edit(manifest: Manifest) -> None:
            for entry in manifest["spec"]["resourceClaims"]:
                if entry.get("resourceClaimName") == old:
                    entry["resourceClaimName"] = new

        return Proposal(f"correct the claim's name from {old} to {new}", SLIGHT, edit)

    def freeing(self, claims: Sequence[ResourceClaim]) -> Iterator[Proposal]:
        """For claims that no pod uses."""
        found = (self._case.objects.get(claim.KIND, claim.metadata.name, claim.key[0]) for claim in claims)
        edits = tuple(
            ObjectEdit(each, lambda it: it.pop("status", None), "recreate") for each in found if each
        )
        if edits:
            text = f"free the devices of {listed([f'claim {claim}' for claim in claims])}, which no pod uses"
            caution = "A pod that comes for such a claim later needs a new allocation."
            yield Proposal(text, SLIGHT, objects=edits, caution=caution)

    def tolerating(self, option: Option, taint: DeviceTaint) -> Iterator[Proposal]:
        toleration = {"key": taint.key, "operator": "Equal", "value": taint.value, "effect": taint.effect}
        gives_up = "The pod may get a device that was withdrawn, perhaps for a fault."
        proposal = Proposal(f"tolerate the device taint {taint}", DRASTIC, gives_up=gives_up)
        return self._of_option(
            option, lambda it: it.setdefault("tolerations", []).append(toleration), proposal
        )

    def fewer(self, option: Option, count: int) -> Iterator[Proposal]:
        text = f"ask for {counted(count, 'device')} in place of {option.wanted.count}"
        proposal = Proposal(text, DRASTIC, gives_up="The pod gets fewer devices.")
        return self._of_option(option, lambda it: it.update(count=count), proposal)

    def smaller(self, option: Option, capacity: str, amount: int) -> Iterator[Proposal]:
        def edit(wanted: Manifest) -> None:
            wanted.setdefault("capacity", {}).setdefault("requests", {})[capacity] = written(amount)

        gives_up = f"The pod gets less of the device's {capacity}."
        return self._of_option(
            option, edit, Proposal(f"ask for {written(amount)} of {capacity}", MODERATE, gives_up=gives_up)
        )

    def less_of(self, resource: str, count: int) -> Proposal:
        def edit(manifest: Manifest) -> None:
            for container in (*manifest["spec"].get("initContainers", ()), *manifest["spec"]["containers"]):
                resources = container.get("resources", {})
                for side in ("requests", "limits"):
                    if request_of({"resources": {"requests": resources.get(side, {})}}, resource) > count:
                        resources[side][resource] = str(count)

        text = f"lower the {resource} request and limit to {count}"
        return Proposal(text, DRASTIC, edit, gives_up="The pod gets fewer devices.")

    def _of_option(self, option: Option, edit: Edit, proposal: Proposal) -> Iterator[Proposal]:
        return self._of_claim(option.claim, lambda spec: edit(dict(_options(spec))[option.name]), proposal)

    def _of_claim(self, claim: ResourceClaim, edit: Edit, proposal: Proposal) -> Iterator[Proposal]:
        """`edit` is of the claim's spec. For a claim from a template, it is the template that changes."""
        objects, namespace = self._case.objects, self._pod.namespace
        if (manifest := objects.get(claim.KIND, claim.metadata.name, namespace)) is None:
            return
        if not (name := self._template_of(claim)):
            anew = ObjectEdit(manifest, lambda it: edit(it["spec"]), "recreate")
            yield replace(proposal, text=f"{proposal.text} in claim {claim.metadata.name}", objects=(anew,))
            return
        template = objects.get(kinds.CLAIM_TEMPLATE, name, namespace)
        if template is None or template["spec"]["spec"] != manifest["spec"]:
            return
        edits = [ObjectEdit(template, lambda it: edit(it["spec"]["spec"]), "recreate")]
        edits += [
            ObjectEdit(each, lambda it: edit(it["spec"]), "consequence")
            for each in objects.all(claim.KIND)
            if (each["metadata"]["namespace"], each["spec"]) == (namespace, manifest["spec"])
            and not each.get("status", {}).get("allocation")
        ]
        text = f"{proposal.text} in ResourceClaimTemplate {name}"
        yield replace(proposal, text=text, objects=tuple(edits), readmit=lambda pod: None)

    def _template_of(self, claim: ResourceClaim) -> str:
        entries = {each.name for each in self._pod.spec.device_claims if each.claim == claim.metadata.name}
        written = self._case.spec_of(self._pod).get("resourceClaims", ())
        return next((e.get("resourceClaimTemplateName", "") for e in written if e["name"] in entries), "")


def _options(spec: Manifest) -> Iterator[tuple[str, Manifest]]:
    for request in spec["devices"]["requests"]:
        if request.get("exactly"):
            yield request["name"], request["exactly"]
        for each in request.get("firstAvailable") or ():
            yield f"{request['name']}/{each['name']}", each
