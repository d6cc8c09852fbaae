"""The real API server and kube-scheduler on malformed label values, as far as a new pod can hold them."""

import pytest

from debug_scheduler.model.features import Features
from debug_scheduler.model.version import Version
from debug_scheduler.simulator.admission.selectors import malformed_selector
from e2e.harness import ApiError, pod, wait_for
from tests.builders.objects import scheduled_condition
from tests.plugins.test_bad_values import (
    BAD,
    NODES,
    attempt,
    avoiding,
    on_nodes,
    pods_with,
    preferred_nodes,
    required_nodes,
    spreading,
)

SPECS = [
    {"nodeSelector": {"pool": BAD}},
    required_nodes(on_nodes(BAD)),
    required_nodes(on_nodes("x", "Gt")),
    preferred_nodes(on_nodes(BAD)),
    preferred_nodes(on_nodes("-1", "Gt")),
    preferred_nodes({"matchExpressions": [{"key": BAD, "operator": "Exists"}]}),
    avoiding(pods_with(BAD)),
    avoiding(preferred=[pods_with(BAD, "namespaceSelector")]),
    spreading("ScheduleAnyway"),
]


def test_the_same_pods_are_refused_and_the_others_fail_alike(cluster, start_scheduler):
    features = Features.of(Version.parse(cluster.call("GET", "/version")["gitVersion"]))
    cluster.create_all(NODES)
    start_scheduler(upstream=True)
    for index, spec in enumerate(SPECS):
        manifest = pod(f"p{index}", **spec)
        if malformed_selector(spec, features):
            with pytest.raises(ApiError, match="422"):
                cluster.create(manifest)
            continue
        cluster.create(manifest)
        theirs = wait_for(lambda m=manifest: scheduled_condition(cluster.get(m)))
        assert attempt(spec, *NODES).message.split(": ")[0] == theirs["message"].split(": ")[0]
