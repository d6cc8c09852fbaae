"""What the chart renders, with no cluster."""

import functools
import itertools
import json
import re
import tomllib
from pathlib import Path
from unittest.mock import MagicMock

import pytest
import yaml

from debug_scheduler.cli.run import command
from debug_scheduler.config.catalog import Point
from debug_scheduler.config.schema import Configuration
from debug_scheduler.engine.scheduler import Scheduler
from debug_scheduler.live import needs
from debug_scheduler.live.policy import Location, PolicyWatcher
from debug_scheduler.live.shadow import Shadow
from debug_scheduler.model import kinds
from debug_scheduler.model.features import Features
from debug_scheduler.model.permission import Permission
from debug_scheduler.model.version import NEWEST
from e2e.chart.release import CHART, MANIFESTS, MONITORING, SHADOW, Release, only, plain_manifests
from e2e.chart.tools import CHECKOUT, Failed, environment, run, tool
from tests.builders.settings import CATALOG, load_settings, parse_settings

# Users' values files must keep working: add to this, and never rename or remove.
VALUES = """
    adoption.enabled affinity annotations.compactKiB annotations.etcdMiB annotations.fullKiB
    annotations.hideOtherNodes annotations.historyKiB
    annotations.mode annotations.nodeKiB compact config enabled extraArgs extraEnv extraVolumeMounts
    extraVolumes featureGates fullnameOverride
    history.enabled history.keep history.maxSize history.persistence.existingClaim
    history.persistence.size history.persistence.storageClass history.resources
    image.digest image.pullPolicy image.repository image.tag
    imagePullSecrets kubernetesVersion leaderElection.enabled leaderElection.leaseDuration
    leaderElection.renewDeadline leaderElection.retryPeriod livePolicy.enabled log.format log.level
    metrics.dashboard.enabled metrics.dashboard.labels metrics.port metrics.prometheusRule.enabled
    metrics.prometheusRule.labels metrics.serviceMonitor.enabled metrics.serviceMonitor.interval
    metrics.serviceMonitor.labels networkPolicy.egress networkPolicy.enabled networkPolicy.from nodeSelector
    plugins.existingConfigMap.files plugins.existingConfigMap.name plugins.files plugins.modules
    podAnnotations podDisruptionBudget.enabled podLabels podSecurityContext priorityClassName rbac.create
    replicaCount resources schedulerName securityContext serviceAccount.annotations serviceAccount.create
    serviceAccount.name shadow.annotate shadow.callExtenders shadow.schedulerName tolerations
    topologySpreadConstraints ui.enabled ui.port weights
"""
SCHEMA = json.loads((CHART / "values.schema.json").read_text())
render = Release().render


@functools.cache
def defaults():
    return render()


def pod_template(objects):
    return only(objects, "Deployment")["spec"]["template"]


def options(objects):
    """The container's arguments, as `run` parses them."""
    verb, *arguments = pod_template(objects)["spec"]["containers"][0]["args"]
    assert verb == "run"
    return command.make_context(verb, arguments).params


def settings(objects):
    return parse_settings(only(objects, "ConfigMap")["data"]["config.yaml"], "the chart")


def test_the_values_are_pinned_and_match_the_schema():
    def paths(values, schema, prefix=""):
        assert values.keys() == schema["properties"].keys() - {"global"}
        assert schema["additionalProperties"] is False
        for name, value in values.items():
            if name != "config" and "properties" in schema["properties"][name]:
                yield from paths(value, schema["properties"][name], f"{prefix}{name}.")
            else:
                yield prefix + name

    assert sorted(paths(yaml.safe_load((CHART / "values.yaml").read_text()), SCHEMA)) == VALUES.split()
    fields = Configuration.model_json_schema(by_alias=True)["properties"]
    assert SCHEMA["properties"]["config"]["properties"].keys() == fields.keys()


def test_the_chart_names_this_version():
    version = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["version"]
    chart = yaml.safe_load((CHART / "Chart.yaml").read_text())
    assert (chart["version"], chart["appVersion"]) == (version, version), "run `make manifests`"


def test_the_plain_manifests_have_not_drifted():
    assert MANIFESTS.read_text() == plain_manifests(), "run `make manifests`"


@pytest.mark.parametrize("helm", ["helm", "helm3"])
def test_helm_lint_passes(helm):
    values = json.dumps({"metrics": MONITORING, "networkPolicy": {"enabled": True}})
    lint = [tool(helm), "lint", "--strict", "--kube-version=1.34.0", "--values=-", CHART]
    assert "0 chart(s) failed" in run(*lint, input=values, env=environment())


def test_the_workflows_pass_actionlint():
    workflows = [*(CHECKOUT / ".github" / "workflows").iterdir(), CHECKOUT / "examples" / "release-gate.yaml"]
    assert workflows[1:] and run(tool("actionlint"), *workflows) == ""


def granted(objects):
    return {
        Permission(verb, resource, group, role["metadata"].get("namespace", ""), name)
        for role in objects
        for rule in role.get("rules", [])
        for verb, resource, group, name in itertools.product(
            rule["verbs"], rule["resources"], rule["apiGroups"], rule.get("resourceNames", [""])
        )
    }


def test_the_rbac_is_exactly_what_the_scheduler_asks_for():
    watched = (*kinds.WATCHED, kinds.COSCHEDULING_GROUP, kinds.POD_GROUP)
    read = {Permission(verb, kind.plural, kind.group) for kind in watched for verb in ("list", "watch")}
    schedule = set(needs.to_schedule(Scheduler(load_settings(None, features=Features.of(NEWEST)))))
    lead = set(needs.to_lead("kube-system", "debug-scheduler"))
    service, location = MagicMock(), Location("kube-system", "debug-scheduler-policy")
    policy = set(PolicyWatcher(service, MagicMock(), location, call_extenders=True).needs)
    assert granted(defaults()) == read | schedule | lead | policy
    alone = render(replicaCount=1, leaderElection={"enabled": False}, livePolicy={"enabled": False})
    assert granted(alone) == read | schedule
    for annotate in ("never", "labelled", "always"):
        shadow = set(Shadow(service, "default-scheduler", annotate).needs)
        assert granted(render(shadow=SHADOW["shadow"] | {"annotate": annotate})) == read | policy | shadow
    assert granted(render(rbac={"create": False})) == set()


def test_the_defaults_are_those_of_the_command():
    given, plain = options(defaults()), command.make_context("run", []).params
    assert {name: value for name, value in given.items() if value != plain[name]} == {
        "config_file": Path("/etc/debug-scheduler/config/config.yaml"),
        "listen": ":10251",
        "log_format": "json",
        "ui_listen": "127.0.0.1:10252",
        "policy_configmap": "kube-system/debug-scheduler-policy",
    }
    assert settings(defaults()).revision == load_settings(None).revision
    assert settings(defaults()).warnings == ()


def test_the_root_is_read_only_and_only_metrics_are_exposed():
    (container,) = pod_template(defaults())["spec"]["containers"]
    assert container["securityContext"]["readOnlyRootFilesystem"] is True
    assert container["ports"] == [{"name": "metrics", "containerPort": 10251}]
    assert [port["targetPort"] for port in only(defaults(), "Service")["spec"]["ports"]] == ["metrics"]


def test_knobs_become_flags():
    knobs = {"weights": {"ImageLocality": 0, "MostAllocated": 7}, "compact": True}
    sizes = {"mode": False, "fullKiB": 32, "compactKiB": 4, "historyKiB": 0}  # As YAML reads `mode: off`.
    given = options(render(**knobs, annotations=sizes, extraArgs=["--log-level", "debug"]))
    wanted = knobs | {"mode": "off", "full_kib": 32, "compact_kib": 4, "history_kib": 0, "log_level": "debug"}
    assert {name: given[name] for name in wanted} == wanted


def test_the_version_and_the_gates_become_flags():
    gates = {"DRADeviceTaints": False, "TaintTolerationComparisonOperators": True}
    given = options(render(kubernetesVersion="1.36", featureGates=gates))
    assert (str(given["kubernetes_version"]), given["feature_gates"]) == ("1.36", gates)
    assert options(defaults())["kubernetes_version"] is None


@pytest.mark.parametrize(
    ("value", "option", "choices"),
    [
        ("nodeKiB", "node_kib", [0, 10_000_000]),
        ("etcdMiB", "etcd_mib", [0, 10_000_000]),
        ("hideOtherNodes", "hide_other_nodes", ["always", "never"]),
    ],
)
def test_the_limits_on_annotations_become_flags(value, option, choices):
    default = yaml.safe_load((CHART / "values.yaml").read_text())["annotations"][value]
    assert options(defaults())[option] == default
    for choice in choices:
        assert options(render(annotations={value: choice}))[option] == choice


def test_shadow_mode_calls_extenders_only_when_told_to():
    assert not options(render(**SHADOW))["call_extenders"]
    assert options(render(shadow=SHADOW["shadow"] | {"callExtenders": True}))["call_extenders"]
    assert not options(render(shadow={"callExtenders": True}))["call_extenders"]


def test_every_scoring_plugin_takes_a_weight():
    weights = {name: 0 for name, info in CATALOG.items() if Point.SCORE in info.points}
    assert options(render(weights=weights))["weights"] == weights
    assert options(render(weights={"Mine": 2}, plugins={"modules": ["mine"]}))["weights"] == {"Mine": 2}


def test_a_whole_policy_is_a_value():
    extender = {"urlPrefix": "https://gpu.example.com", "filterVerb": "filter", "enableHTTPS": True}
    config = {"profiles": [{}, {"schedulerName": "batch"}], "extenders": [extender]}
    volume, mount = {"name": "tls", "secret": {"secretName": "tls"}}, {"name": "tls", "mountPath": "/tls"}
    objects = render(
        schedulerName="mine",
        config=config | {"podMaxBackoffSeconds": 1_000_000},
        leaderElection={"leaseDuration": "1m"},
        extraVolumes=[volume],
        extraVolumeMounts=[mount],
    )
    read = settings(objects).configuration
    assert [profile.scheduler_name for profile in read.profiles] == ["mine", "batch"]
    assert (read.extenders[0].filter_verb, read.pod_max_backoff_seconds) == ("filter", 1_000_000)
    assert read.leader_election.lease_duration == 60
    spec = pod_template(objects)["spec"]
    assert (spec["volumes"][-1], spec["containers"][0]["volumeMounts"][-1]) == (volume, mount)


@pytest.mark.parametrize(
    "change", [{"config": {"percentageOfNodesToScore": 50}}, {"plugins": {"files": {"mine.py": "x = 1"}}}]
)
def test_a_changed_file_restarts_the_pods(change):
    before, after = (pod_template(each)["metadata"]["annotations"] for each in (defaults(), render(**change)))
    assert before["checksum/config"] != after["checksum/config"]


def test_a_plugins_source_is_kept_as_it_is():
    source = '  # <é> & {{ .Values }}\r\n\tname = "yes: \\n"\n\n\n'
    assert only(render(plugins={"files": {"a.py": source}}), "ConfigMap", "plugins")["data"] == {
        "a.py": source
    }


@pytest.mark.parametrize("values", [SHADOW, {"replicaCount": 1, "leaderElection": {"enabled": False}}])
def test_without_a_lease_two_pods_never_overlap(values):
    objects = render(**values)
    spec = only(objects, "Deployment")["spec"]
    assert (spec["replicas"], spec["strategy"]) == (1, {"type": "Recreate"})
    assert not settings(objects).configuration.leader_election.leader_elect
    assert "PodDisruptionBudget" not in [obj["kind"] for obj in objects]


def test_every_selector_finds_the_pods():
    objects = render(metrics=MONITORING, networkPolicy={"enabled": True}, podLabels={"team": "a"})
    labels = pod_template(objects)["metadata"]["labels"]
    service = only(objects, "Service")
    for selector, target in (
        (service["spec"]["selector"], labels),
        (only(objects, "PodDisruptionBudget")["spec"]["selector"]["matchLabels"], labels),
        (only(objects, "NetworkPolicy")["spec"]["podSelector"]["matchLabels"], labels),
        (only(objects, "ServiceMonitor")["spec"]["selector"]["matchLabels"], service["metadata"]["labels"]),
    ):
        assert "app.kubernetes.io/instance" in selector and selector.items() <= target.items()


@pytest.mark.parametrize("name", ["x" * 53, "v1.2", "123"])
def test_any_release_name_gives_a_valid_service_name(name):
    (service,) = Release(name).render("--show-only=templates/service.yaml")
    assert re.fullmatch("[a-z]([-a-z0-9]{0,61}[a-z0-9])?", service["metadata"]["name"])
    assert service["spec"]["selector"]["app.kubernetes.io/instance"] == name


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"leaderElection": {"enabled": False}}, "several replicas without leader election"),
        ({"compact": True, "weights": {"LeastAllocated": 1}}, "choose one"),
        ({"weights": {"MostAllocated": 2, "LeastAllocated": 1}}, "choose one"),
        ({"weights": {"ImageLocality": 101}}, "ImageLocality"),
        ({"weights": {"ImageLocalty": 1}}, "ImageLocalty"),
        ({"kubernetesVersion": "latest"}, "kubernetesVersion"),
        ({"replicas": 3}, "replicas"),
        ({"config": {"profile": []}}, "profile"),
        ({"config": {"profiles": [{}, {}]}}, "two profiles"),
        ({"config": {"leaderElection": {"leaderElect": False}}}, "top-level leaderElection"),
        ({"schedulerName": "default-scheduler"}, "shadow.schedulerName"),
        ({"plugins": {"existingConfigMap": {"name": "mine"}}}, "both a name and the files"),
        ({"plugins": {"files": {"../mine.py": ""}}}, "mine.py"),
        ({"serviceAccount": {"create": False}}, "serviceAccount.name"),
        ({"ui": {"port": 10251}}, "must differ"),
        ({"annotations": {"nodeKiB": -1}}, "nodeKiB"),
        ({"config": {"extenders": [{"urlPrefix": "https://u:p@extender"}]}}, "mount it from a Secret"),
        (
            {"config": {"extenders": [{"urlPrefix": "https://e", "tlsConfig": {"keyData": "eA=="}}]}},
            "a Secret",
        ),
        ({"adoption": {"enabled": True}, **SHADOW}, "shadow mode binds none"),
        ({"adoption": {"enabled": True}, "schedulerName": "x" * 64}, "at most 63"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_installed(values, message):
    with pytest.raises(Failed, match=message):
        render(**values)
