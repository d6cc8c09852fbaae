"""Well-known plugins of other schedulers, so that their names are not taken for slips."""

_PLUGINS = {
    "the scheduler-plugins project": (
        "CapacityScheduling", "CrossNodePreemption", "LoadVariationRiskBalancing", "LowRiskOverCommitment",
        "NetworkOverhead", "NodeResourcesAllocatable", "NodeResourceTopologyMatch", "Peaks", "PodState",
        "PreemptionToleration", "QOSSort", "SySched", "TargetLoadPacking", "TopologicalSort",
    ),
    "Koordinator": (
        "BatchResourceFit", "DefaultPreBind", "DeviceShare", "ElasticQuota", "LoadAwareScheduling",
        "NodeNUMAResource", "NodeResourcesFitPlus", "Reservation", "ScarceResourceAvoidance",
        "SchedulingHint",
    ),
}  # fmt: skip
ORIGINS = {name: origin for origin, names in _PLUGINS.items() for name in names}
