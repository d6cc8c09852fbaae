"""How one version of kube-scheduler behaves. Plugins read these entries, and never compare versions."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

from debug_scheduler.model.version import DEFAULT, NOT_FOUND, Origin, Version


class VersionDifference(NamedTuple):
    """One thing that holds in some versions, or under a feature gate."""

    text: str
    since: str | None  # None if no version has it by default.
    until: str  # The last version that has it; empty if all do from then on.
    gate: str

    def holds_in(self, version: Version, gates: Mapping[str, bool] = {}) -> bool:
        if self.gate in gates:
            return gates[self.gate]
        if self.since is None:
            return False
        first, last = Version.parse(self.since, patch=0), Version.parse(self.until)
        return (first is None or version >= first) and (last is None or version <= last)


def _entry(text: str, *, since: str | None = "", until: str = "", gate: str = "") -> Any:
    difference = VersionDifference(text, since, until, gate)
    return field(default=difference.holds_in(DEFAULT), metadata={"difference": difference})


@dataclass(frozen=True, slots=True)
class Features:
    """The table of differences. The defaults are those of 1.34."""

    version: Version = DEFAULT
    gates: tuple[tuple[str, bool], ...] = ()  # Those that are set, and differ from the version's default.
    origin: Origin = field(default=NOT_FOUND, compare=False)
    warnings: tuple[str, ...] = field(default=(), compare=False)  # Why the real scheduler may differ.

    # Faults and oddities of upstream, kept so that decisions agree.
    stale_image_counts: bool = _entry("ImageLocality counts an image's holders as of the node's last change")
    score_ignores_pod_level_requests: bool = _entry(
        "NodeResourcesFit scores a new pod by its containers alone"
    )
    extender_nodes_are_bare: bool = _entry("nodes that an extender sent back whole are scored as empty")
    claim_preemption_ignores_namespaces: bool = _entry(
        "preemption takes a claim of another namespace for the pod's ReadWriteOncePod claim"
    )
    all_subrequests_use_the_first: bool = _entry(
        "a later subrequest for all devices goes by the first one's selectors", until="1.35"
    )
    early_rejection_ends_post_filter: bool = _entry(
        "preemption is not tried after a rejection at PreFilter", since="1.34"
    )
    negative_namespace_selector_selects_all: bool = _entry(
        "a pod's own namespaceSelector of only NotIn and DoesNotExist selects every namespace",
        since="1.34",
        until="1.36",
    )

    # Resources.
    oversized_request_is_unresolvable: bool = _entry(
        "preemption skips nodes that are too small for the pod", since="1.34"
    )
    balance_skips_empty_requests: bool = _entry(
        "NodeResourcesBalancedAllocation skips pods that request nothing", since="1.33"
    )
    balance_scores_the_change: bool = _entry(
        "NodeResourcesBalancedAllocation scores the change in balance", since="1.36"
    )
    placed_sidecars_are_scored: bool = _entry(
        "NodeResourcesFit's score adds a placed pod's sidecars to its containers", since="1.32"
    )
    container_resize: bool = _entry(
        "a container that is being resized holds the larger amount",
        since="1.33",
        gate="InPlacePodVerticalScaling",
    )
    pod_level_resources: bool = _entry("pod-level requests count", since="1.34", gate="PodLevelResources")
    pod_level_resize: bool = _entry(
        "a pod-level request that is being resized holds the larger amount",
        since="1.36",
        gate="InPlacePodLevelResourcesVerticalScaling",
    )
    resize_compares_pod_totals: bool = _entry(
        "a resize holds the largest of the pod's totals, not of each container", since="1.37"
    )
    pod_level_requests_default_late: bool = _entry(
        "pod-level requests are defaulted after LimitRanges",
        since="1.37",
        gate="PodLevelResourcesFixDefaulting",
    )

    # Nodes.
    sidecar_host_ports: bool = _entry("sidecars' host ports count", since="1.33.6")
    comparison_tolerations: bool = _entry(
        "tolerations may use Gt and Lt", since=None, gate="TaintTolerationComparisonOperators"
    )
    knows_node_declared_features: bool = _entry("a profile may name NodeDeclaredFeatures", since="1.35")
    node_declared_features: bool = _entry(
        "a node must declare the features that the pod needs", since="1.36", gate="NodeDeclaredFeatures"
    )
    image_volumes_are_scored: bool = _entry("ImageLocality counts image volumes", since="1.36")
    image_volumes_raise_the_ceiling: bool = _entry(
        "image volumes count toward ImageLocality's ceiling too", since="1.37"
    )
    node_name_has_pre_filter: bool = _entry("NodeName runs first, and at PreFilter too", since="1.37")
    taints_have_pre_filter: bool = _entry(
        "TaintToleration and NodeUnschedulable run at PreFilter too", since="1.37"
    )
    mount_options_need_a_feature: bool = _entry(
        "a pod with bindMountOptions needs a node that declares VolumeBindMountOptions", since="1.37"
    )

    # Groups.
    has_pod_groups: bool = _entry("the API server serves PodGroups", since=None, gate="GenericWorkload")
    jobs_make_groups: bool = _entry("a Job's controller makes a PodGroup", since=None, gate="WorkloadWithJob")
    jobs_ask_for_gangs: bool = _entry("that group is a gang only if spec.scheduling says so", since="1.37")

    # Volumes.
    allocatable_limits_csi_volumes: bool = _entry(
        "a node's allocatable attachable-volumes-csi-DRIVER is a limit too", until="1.31"
    )
    volume_attachments_count: bool = _entry(
        "a VolumeAttachment that outlasts its pod counts toward the attach limit", since="1.32"
    )
    portworx_is_always_migrated: bool = _entry(
        "Portworx volumes count against their CSI driver on any node with a CSINode", since="1.36"
    )
    missing_csi_driver_rejects: bool = _entry(
        "a CSIDriver may keep pods off nodes that lack it", since="1.37", gate="VolumeLimitScaling"
    )
    volume_binding_scores: bool = _entry(
        "VolumeBinding prefers nodes with more free storage", since="1.37", gate="StorageCapacityScoring"
    )

    # Devices.
    device_claims: bool = _entry(
        "DynamicResources allocates devices", since="1.34", gate="DynamicResourceAllocation"
    )
    devices_are_scored: bool = _entry(
        "DynamicResources prefers nodes that meet an earlier subrequest", since="1.35"
    )
    incomplete_pools_are_skipped: bool = _entry(
        "incomplete and invalid device pools are passed over", since="1.35"
    )
    device_pools_in_name_order: bool = _entry("device pools are tried by driver and name", since="1.36")
    device_timeout_is_an_error: bool = _entry(
        "a search for devices that runs out of time ends the attempt", since="1.36"
    )
    device_taints: bool = _entry("tainted devices need a toleration", since="1.36", gate="DRADeviceTaints")
    partitionable_devices: bool = _entry(
        "devices may share counters, and select their own nodes", since="1.36", gate="DRAPartitionableDevices"
    )
    consumable_capacity: bool = _entry(
        "devices may be shared by capacity", since="1.36", gate="DRAConsumableCapacity"
    )
    device_binding_conditions: bool = _entry(
        "binding waits for a device's conditions", since="1.36", gate="DRADeviceBindingConditions"
    )
    extended_resources_from_devices: bool = _entry(
        "a DeviceClass may serve an extended resource", since="1.36", gate="DRAExtendedResource"
    )
    claim_binding_needs_permission: bool = _entry(
        "allocating a claim needs resourceclaims/binding",
        since="1.36",
        gate="DRAResourceClaimGranularStatusAuthorization",
    )
    device_taint_rules: bool = _entry(
        "DeviceTaintRules taint devices", since="1.37", gate="DRADeviceTaintRules"
    )
    rule_without_selector_taints_all: bool = _entry(
        "a DeviceTaintRule without a selector taints every device", until="1.37.0"
    )
    counters_belong_to_the_pool: bool = _entry(
        "devices' counters are in slices of their own, and serve the whole pool", since="1.35"
    )
    distinct_attribute_forgets: bool = _entry(
        "distinctAttribute remembers only the latest device of each request", until="1.36"
    )
    all_needs_every_capacity: bool = _entry(
        "a request for all devices fails if one of them lacks the capacity", since="1.37"
    )
    capacity_steps_may_be_fractions: bool = _entry(
        "a request for a device's capacity is rounded by exact steps, not whole ones", since="1.37"
    )
    claim_config_appears_once: bool = _entry(
        "an allocation holds each entry of its claim's configuration once", since="1.37"
    )

    # Binding and preemption.
    preemption_has_pre_enqueue: bool = _entry("DefaultPreemption runs at PreEnqueue too", since="1.32")
    nominates_before_binding: bool = _entry(
        "a pod that waits to be bound has its nominatedNodeName set",
        since="1.35",
        gate="NominatedNodeNameForExpectation",
    )
    binding_clears_nomination: bool = _entry(
        "a bound pod loses its nominatedNodeName", since="1.35", gate="ClearingNominatedNodeNameAfterBinding"
    )
    failure_clears_nomination: bool = _entry(
        "a failed attempt clears the nomination in a profile without PostFilter plugins", since="1.35"
    )
    binding_copies_topology_labels: bool = _entry(
        "a bound pod gets its node's zone and region labels", since="1.35", gate="PodTopologyLabelsAdmission"
    )
    terminating_victims_are_left_alone: bool = _entry(
        "a victim that is already terminating is not evicted again", since="1.35"
    )
    pre_bind_victims_are_requeued: bool = _entry(
        "a victim that is still at PreBind is requeued, not deleted", since="1.36"
    )

    # Controllers and the API server, in rehearsals.
    stateful_sets_have_max_unavailable: bool = _entry(
        "a StatefulSet's rollout follows maxUnavailable", since="1.37", gate="MaxUnavailableStatefulSet"
    )
    node_affinity_values_are_checked: bool = _entry(
        "the API server refuses a malformed label value in required node affinity", since="1.33"
    )
    suspended_jobs_may_be_resized: bool = _entry(
        "a suspended Job's resources may change, and so may its rules for nodes after it has run",
        since="1.36",
    )

    # Messages.
    taint_message_names_the_taint: bool = _entry("the message for a taint names it", until="1.34.1")
    message_counts_unnamed_nodes: bool = _entry(
        "the message counts the nodes that matchFields leaves out", since="1.32"
    )
    volume_affinity_message_names_the_volume: bool = _entry(
        "the message for a volume's node affinity is reworded", since="1.33"
    )
    claim_in_use_message_is_reworded: bool = _entry(
        "the message for a ReadWriteOncePod claim is reworded", since="1.34"
    )
    claim_owner_message_is_capitalised: bool = _entry(
        "the message for another pod's device claim is reworded", since="1.36"
    )
    preemption_reports_success: bool = _entry("the message says where preemption found room", since="1.37")

    @classmethod
    def of(cls, version: Version, gates: Mapping[str, bool] = {}) -> "Features":
        entries: dict[str, Any] = {name: each.holds_in(version, gates) for name, each in DIFFERENCES.items()}
        changed = {
            each.gate: gates[each.gate]
            for name, each in DIFFERENCES.items()
            if entries[name] != each.holds_in(version)
        }
        return cls(version, tuple(sorted(changed.items())), **entries)

    def differences_from(self, other: "Features") -> list[str]:
        return [name for name in DIFFERENCES if getattr(self, name) != getattr(other, name)]


DIFFERENCES: Mapping[str, VersionDifference] = {
    each.name: each.metadata["difference"] for each in fields(Features) if each.metadata
}
