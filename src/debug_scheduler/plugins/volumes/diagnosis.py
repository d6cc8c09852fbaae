"""What keeps a pod's claims from some nodes or from all, and what might be done about it."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import combinations, compress

from debug_scheduler.cluster.arrays import Mask
from debug_scheduler.framework.diagnosis import BY_NEED, Account, Confinement, Diagnosis, NodeFinding
from debug_scheduler.framework.node_rules import NodeRules
from debug_scheduler.framework.proposals import (
    SLIGHT,
    NewNodes,
    Proposal,
)
from debug_scheduler.framework.reasons import Reason
from debug_scheduler.framework.verdicts import Rejection
from debug_scheduler.model import kinds
from debug_scheduler.model.node import HOSTNAME
from debug_scheduler.model.quantity import show
from debug_scheduler.model.storage import Claim, PersistentVolume, StorageClass
from debug_scheduler.model.typos import meant_by
from debug_scheduler.model.well_known import is_zone_label
from debug_scheduler.model.words import listed, sentence
from debug_scheduler.plugins.volumes.claim_reach import (
    ClaimReach,
    bound_reach,
    described,
    shortfall,
    waiting_reach,
    why_not_waiting,
)
from debug_scheduler.plugins.volumes.claims import existing_claims, usable_claim
from debug_scheduler.plugins.volumes.lost_claims import Loss, loss_of
from debug_scheduler.plugins.volumes.matching import volume_nodes
from debug_scheduler.plugins.volumes.proposals import VolumeChanges, using_claim
from debug_scheduler.plugins.volumes.reasons import (
    CLAIM_LOST,
    CLAIM_TAKEN,
    DISK_TAKEN,
    NO_ROOM,
    NO_VOLUME,
    OUT_OF_REACH,
    TOO_MANY,
    UNBOUND,
    WRONG_ZONE,
)
from debug_scheduler.plugins.volumes.reported_capacity import too_little_storage
from debug_scheduler.plugins.volumes.unusable_claims import (
    account_of_unusable,
    candidates,
    is_provisioned,
    nearest_miss,
    needs_existing_volume,
)

_OF_BOUND = (OUT_OF_REACH.code, WRONG_ZONE.code)
_OF_WAITING = (NO_VOLUME.code, NO_ROOM.code)
_OF_OTHER_PODS = (TOO_MANY.code, DISK_TAKEN.code, CLAIM_TAKEN.code)
_VOLUMES_NAMED = 3


class ClaimsDiagnosis(Diagnosis):
    @cached_property
    def _claims(self) -> dict[str, ClaimReach | str]:
        """By name. A claim that cannot be used has the cause."""
        found: dict[str, ClaimReach | str] = {}
        for volume in self.pod.volumes:
            if (name := volume.claim_name(self.pod.name)) is None:
                continue
            claim = usable_claim(self.cluster, self.pod, volume, name)
            if isinstance(claim, Rejection):
                found[name] = claim.message
            elif claim.is_bound:
                found[name] = bound_reach(self.cluster, claim, zoned=not volume.ephemeral)
            else:
                found[name] = why_not_waiting(self.cluster, claim) or waiting_reach(self.cluster, claim)
        return found

    @property
    def _usable(self) -> list[ClaimReach]:
        return [each for each in self._claims.values() if isinstance(each, ClaimReach)]

    def _confining(self, reason: Reason, nodes: Mask) -> list[ClaimReach]:
        """The claims that give this reason on some of these nodes."""
        return [
            each
            for each in self._usable
            if reason.code in (_OF_BOUND if each.claim.is_bound else _OF_WAITING)
            and not each.nodes[nodes].all()
        ]

    def _place(self, reach: ClaimReach) -> str:
        for key, values in reach.values.items():
            if is_zone_label(key) or key == HOSTNAME:
                return f"{'on' if key == HOSTNAME else 'in'} {listed(sorted(values))}"
        return (
            f"on {self.case.places.described(reach.nodes)}" if reach.nodes.any() else "where there is no node"
        )

    def confinement(self, reason: Reason, failing: Mask, among: Mask) -> Confinement | None:
        if not (confining := self._confining(reason, among)):
            return None
        first = confining[0]
        lead = (
            f"its volume is {self._place(first)}"
            if first.claim.is_bound
            else f"its claim can get a volume only {self._place(first)}"
        )
        return Confinement(failing, "its volume", BY_NEED, lead)

    def _spoken(self, name: str) -> str:
        """A claim that is the pod's own is not named, so that replicas agree."""
        return "its claim" if self.pod.name in name else f"its claim {name}"

    def account(self, reasons: Sequence[Reason], nodes: Mask, where: str) -> Account:
        reason = reasons[0]
        if reason.code in _OF_OTHER_PODS:
            return super().account(reasons, nodes, where)
        for name, found in self._claims.items():
            if isinstance(found, str):
                return account_of_unusable(self.case, name, self._spoken(name))
        if clash := self._clash():
            a, b = clash
            return Account(
                f"its volumes share no node: one is {self._place(a)}, and another {self._place(b)}",
                "move the data of one volume to where the other is",
            )
        confining, waiting = self._confining(reason, nodes), self._unbound()
        if not confining and reason.code == NO_VOLUME.code and waiting[1:]:  # Each alone would get one.
            return Account(
                f"its {len(waiting)} claims each need a volume on the same node, "
                f"and there are too few on {where}",
                "create more PersistentVolumes on one node",
            )
        if not confining:
            return super().account(reasons, nodes, where)
        reach, claim = confining[0], confining[0].claim
        if claim.is_bound and reach.nodes.any():
            text = f"its volume is {self._place(reach)}, which cannot be reached from {where}"
            if self._was_made_blindly(reach):
                text += (
                    f'; StorageClass "{claim.class_name}" has volumeBindingMode Immediate, '
                    "so the volume was made without regard to the nodes that the pod selects"
                )
            return Account(text)
        if claim.is_bound and HOSTNAME in reach.values:
            return self._without_host(reach)
        if claim.is_bound:
            return Account(f"its volume is {self._place(reach)}, where there is no node")
        wish = f"{show('storage', claim.size)} of class {claim.class_name}"
        if reason.code == NO_ROOM.code:
            return too_little_storage(self.case, claim, self._spoken(claim.metadata.name), nodes, where)
        storage_class = self.cluster.get(StorageClass, claim.class_name)
        if storage_class and storage_class.provisions:
            step = "use a node that the class's allowedTopologies allow, or use another class"
            is_limited = storage_class.reach and claim.selected_node is None
            text = f"the class {claim.class_name} cannot provision volumes for {where}"
            return Account(text, step if is_limited else "")
        text = f"no free volume suits {self._spoken(claim.metadata.name)} on {where}"
        return Account(
            text + (nearest_miss(self.cluster, claim) or ", and its class does not provision volumes"),
            f"create a PersistentVolume with {wish} there",
        )

    def _was_made_blindly(self, reach: ClaimReach) -> bool:
        """Whether a class that binds at once made the volume where the pod selects no node."""
        storage_class = self.cluster.get(StorageClass, reach.claim.class_name)
        is_by_hand = not is_provisioned(self.case, reach.claim.spec.volume_name)
        if storage_class is None or storage_class.waits_for_consumer or is_by_hand:
            return False
        rules = NodeRules(self.case.spec_of(self.pod), self.cluster.features)
        near = list(compress(self.nodes.nodes, reach.nodes))
        return bool(near) and not any(map(rules.selects, near))

    def _without_host(self, reach: ClaimReach) -> Account:
        """Nothing tells a node that has gone from a name that was always wrong."""
        text = f"its volume is {self._place(reach)}"
        anew = "set the reclaim policy to Retain, then recreate the PersistentVolume with the right hostname"
        for name in sorted(reach.values[HOSTNAME] & self.nodes.row_of.keys()):
            label = self.nodes.nodes[self.nodes.row_of[name]].labels.get(HOSTNAME)
            if label and label != name:
                return Account(f"{text}, but that node's label {HOSTNAME} is {label}", anew)
        hostnames = {node.labels.get(HOSTNAME) for node in self.nodes.nodes}
        if not reach.values[HOSTNAME].isdisjoint(hostnames):
            return Account(f"{text}, which fails the rest of the volume's node affinity")
        return Account(
            f"{text}, but no node has that hostname",
            "if the node is gone, bring it back or restore the data to a new claim; "
            f"if the name is wrong, {anew}",
        )

    def _clash(self) -> tuple[ClaimReach, ClaimReach] | None:
        """Two claims that each have nodes, but none in common."""
        pairs = combinations([each for each in self._usable if each.nodes.any()], 2)
        return next(((a, b) for a, b in pairs if not (a.nodes & b.nodes).any()), None)

    def _unbound(self) -> list[Claim]:
        return [claim for claim in existing_claims(self.cluster, self.pod) if not claim.is_bound]

    def _near_misses(self, claim: Claim) -> Iterator[str]:
        for volume in candidates(self.cluster, claim)[:_VOLUMES_NAMED]:
            cause = shortfall(volume, claim)
            if not cause and volume.claim_key and not volume.is_promised_to(claim):
                cause = f"is {volume.status.phase}, and still names the claim {'/'.join(volume.claim_key)}"
            elif not cause and not volume_nodes(self.cluster, volume)[self.case.meant].any():
                needs = "".join(f": it requires {rule}" for rule in described(volume.reach))
                cause = f"is out of reach of the nodes that the pod may use{needs}"
            if cause:
                yield f"Volume {volume.metadata.name} {cause}."

    def proposals(self, reason: Reason, row: int) -> Iterator[Proposal]:
        if reason.code in _OF_OTHER_PODS:
            return
        for name, found in self._claims.items():
            if isinstance(found, ClaimReach) and found.nodes[row]:
                continue
            claim, manifest = (
                self.cluster.get(Claim, name, self.pod.namespace),
                self.case.objects.get(kinds.VOLUME_CLAIM, name, self.pod.namespace),
            )
            if claim is None:
                others = [key[1] for key in self.cluster.records(Claim) if key[0] == self.pod.namespace]
                yield from [using_claim(name, meant)] if (meant := meant_by(name, others)) else []
            elif manifest and claim.metadata.deletion_timestamp is None:
                if isinstance(found, ClaimReach):
                    yield from self._nodes_near(found, row)
                yield from self._claim_changes(claim, VolumeChanges(self.case, claim, manifest))

    def _nodes_near(self, reach: ClaimReach, row: int) -> Iterator[Proposal]:
        node, zones = (
            self.nodes.nodes[row],
            [values for key, values in reach.values.items() if is_zone_label(key)],
        )
        if zones and not (reach.nodes & self.case.meant).any() and self.case.meant[row]:
            keys = [key for key in (*node.labels, *reach.values) if is_zone_label(key)]
            yield Proposal(
                "", SLIGHT, new_nodes=NewNodes(node.name, tuple(dict.fromkeys(keys, min(zones[0])).items()))
            )

    def _claim_changes(self, claim: Claim, changes: VolumeChanges) -> Iterator[Proposal]:
        if loss := loss_of(self.cluster, claim):
            # In the other cases, the data may be there for the claim to have back.
            yield from changes.for_unreachable() if loss in (Loss.GONE, Loss.TAKEN) else ()
            return
        if claim.is_bound:
            # Not while the nodes that reach the volume might yet be given room.
            if self._clash() or not any(
                each.nodes[self.case.meant].any() for each in self._usable if each.claim is claim
            ):
                yield from changes.for_unreachable()
            return
        for volume in candidates(self.cluster, claim):
            if volume.status.phase == "Released" and not shortfall(volume, claim):
                yield from changes.for_released(volume)
                break
        if claim.spec.volume_name or not claim.class_name:
            yield from changes.for_other_class(candidates(self.cluster, claim))
        if not claim.class_name and not claim.spec.volume_name:
            yield from changes.for_no_class()
        elif self._lacks_class(claim):
            yield from changes.for_missing_class()

    def _lacks_class(self, claim: Claim) -> bool:
        is_missing = self.cluster.get(StorageClass, claim.class_name) is None
        return is_missing and not needs_existing_volume(self.case, claim)

    def at_node(self, reason: Reason, row: int) -> NodeFinding:
        return NodeFinding([each.text for each in self._confining(reason, self.nodes.at([row]))])

    def overall(self, reason: Reason, failing: Mask) -> Iterable[str]:
        if reason.code in _OF_OTHER_PODS:
            return []
        if clash := self._clash():
            return [f"The pod's volumes share no node: {clash[0].text}; {clash[1].text}."]
        found = [
            sentence(f"Claim {name}: {cause}")
            for name, cause in self._claims.items()
            if isinstance(cause, str)
        ]
        found += (
            f'New claims of StorageClass "{each.claim.class_name}" may get volumes out of reach too. '
            "Use a StorageClass with volumeBindingMode WaitForFirstConsumer for them."
            for each in self._confining(reason, failing)
            if self._was_made_blindly(each)
        )
        for claim in existing_claims(self.cluster, self.pod):
            volume = self.cluster.get(PersistentVolume, claim.spec.volume_name)
            if volume and volume.claim_key and loss_of(self.cluster, claim) is Loss.TAKEN:
                found.append(f'Volume "{volume.metadata.name}" names the claim {"/".join(volume.claim_key)}.')
        for claim in self._unbound() if self.case.is_everywhere(failing) else ():
            found += self._near_misses(claim)
            if self._lacks_class(claim):
                classes = [name for _, name in self.cluster.records(StorageClass)]
                found.append(
                    f"The classes that exist: {listed(classes, most=5)}."
                    if classes
                    else "There is no StorageClass."
                )
        return found

    def clears(self, reason: Reason, row: int) -> str:
        """No volume comes by itself for a claim whose class is missing, unless one is there to be bound."""
        if reason.code == CLAIM_LOST.code:
            losses = {loss_of(self.cluster, claim) for claim in existing_claims(self.cluster, self.pod)}
            return "the claim is bound again" if losses - {None} == {Loss.OVER} else ""
        for claim in self._unbound():
            if self.cluster.get(StorageClass, claim.class_name) is None and reason.code == UNBOUND.code:
                return "" if self._lacks_class(claim) else "its claim gets a volume that suits it"
        return reason.clears

    def never(self, reason: Reason) -> str:
        """Bound volumes do not move, and a node has one value for a label."""
        for a, b in combinations(self._usable, 2):
            if any(a.values[key].isdisjoint(b.values[key]) for key in a.values.keys() & b.values.keys()):
                return f"none reaches the volumes of both {a.claim.metadata.name} and {b.claim.metadata.name}"
        return ""
