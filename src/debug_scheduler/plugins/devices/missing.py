"""A class, claim or driver that a pod needs and the cluster lacks, and what may have been meant."""

import re
from collections.abc import Iterator
from functools import cached_property

from debug_scheduler.framework.diagnosis import Account, Case
from debug_scheduler.framework.proposals import Proposal
from debug_scheduler.model import kinds
from debug_scheduler.model.device_claims import ResourceClaim
from debug_scheduler.model.devices import DeviceClass, ResourceSlice
from debug_scheduler.model.text import nearest
from debug_scheduler.model.typos import meant_by
from debug_scheduler.plugins.devices.claims import Option
from debug_scheduler.plugins.devices.proposals import DeviceChanges
from debug_scheduler.plugins.devices.question import match

_DRIVER = re.compile(r"""device\.driver\s*==\s*["']([^"']+)["']""")


class Missing:
    def __init__(self, case: Case) -> None:
        self._case, self._pod, self._cluster = case, case.cycle.pod, case.cycle.cluster
        self._changes = DeviceChanges(case)

    def no_class(self, name: str) -> Account:
        remark = f", though {alike} does" if (alike := nearest(name, self.classes)) else ""
        return Account(
            f"the device class {name} does not exist{remark}",
            "install the driver that creates that DeviceClass",
        )

    def no_device(self, option: Option, where: str) -> Account:
        name = option.device_class.metadata.name
        if driver := self._silent_driver(option):
            remark = f", though {alike} does" if (alike := nearest(driver, self._drivers)) else ""
            text = f"the driver {driver} publishes no devices{remark}"
            return Account(text, f"install the driver {driver}, or look at its pods")
        slices, selectors = self._cluster.records(ResourceSlice).values(), option.device_class.spec.selectors
        if not any(match(device, selectors) is True for piece in slices for device in piece.spec.devices):
            return Account(
                f"no driver publishes a device of class {name}", "install its driver, or look at its pods"
            )
        own = " that its selectors match" if option.wanted.selectors else ""
        return Account(f"there is no device of class {name}{own} on {where}")

    def no_claim(self) -> Account:
        objects, namespace = self._case.objects, self._pod.namespace
        if name := next(self._missing_claims(), None):
            return Account(f"its ResourceClaim {name} does not exist", f"create it in namespace {namespace}")
        for entry in self._case.spec_of(self._pod).get("resourceClaims", ()):
            name = entry.get("resourceClaimTemplateName")
            is_known = name and objects.has_all(kinds.CLAIM_TEMPLATE, namespace)
            if is_known and objects.get(kinds.CLAIM_TEMPLATE, name, namespace) is None:
                return Account(
                    f"its ResourceClaimTemplate {name} does not exist", f"create it in namespace {namespace}"
                )
        return Account("its claim has not been made from its template yet", "look at kube-controller-manager")

    def _missing_claims(self) -> Iterator[str]:
        names = (
            entry.claim for entry in self._pod.spec.device_claims if entry.claim and not entry.from_template
        )
        return (name for name in names if self._cluster.get(ResourceClaim, name, self._pod.namespace) is None)

    @cached_property
    def classes(self) -> list[str]:
        return [name for _, name in self._cluster.records(DeviceClass)]

    @cached_property
    def _drivers(self) -> list[str]:
        slices = self._cluster.records(ResourceSlice).values()
        return sorted({piece.spec.driver for piece in slices if piece.spec.devices})

    def _silent_driver(self, option: Option) -> str | None:
        """The driver that a selector asks for, if it has no devices anywhere."""
        for selector in (*option.device_class.spec.selectors, *option.wanted.selectors):
            named = _DRIVER.findall(selector.cel.expression) if selector.cel else []
            if named and not set(named) & set(self._drivers):
                return str(named[0])
        return None

    def other_classes(self, missing: str) -> Iterator[Proposal]:
        meant = meant_by(missing, self.classes)
        if alike := meant or nearest(missing, self.classes):
            for entry in self._pod.spec.device_claims:
                claim = self._cluster.get(ResourceClaim, entry.claim or "", self._pod.namespace)
                if claim and claim.status.allocation is None and missing in claim.class_names:
                    yield from self._changes.naming_class(claim, missing, alike, is_typo=bool(meant))

    def other_claims(self) -> Iterator[Proposal]:
        others = [
            name for space, name in self._cluster.records(ResourceClaim) if space == self._pod.namespace
        ]
        for name in self._missing_claims():
            yield from (
                [self._changes.naming_claim(name, meant)] if (meant := meant_by(name, others)) else []
            )

    def other_drivers(self, option: Option) -> Iterator[Proposal]:
        if (driver := self._silent_driver(option)) and (meant := meant_by(driver, self._drivers)):
            yield from self._changes.naming_driver(option, driver, meant)
