"""The metrics, the alerts and the dashboard, judged by Prometheus."""

import json
import re

import pytest
import urllib3

from debug_scheduler.sandbox.workspace import LOOPBACK, Workspace, free_port
from e2e.chart.release import MONITORING, SHADOW, Release, only
from e2e.chart.tools import CHECKOUT, promtool, run, tool
from e2e.harness import node, pod, wait_for

OURS = {"namespace": "kube-system", "job": "debug-scheduler"}
MANUAL = CHECKOUT / "docs" / "metrics.md"
# Some series exist only for users' plugins.
PLUGIN = "from debug_scheduler.plugin import filter_plugin\n@filter_plugin\ndef Mine(pod, node): pass\n"


@pytest.fixture(scope="module")
def rendered():
    return Release().render(metrics=MONITORING)


@pytest.fixture
def rules_file(rendered, tmp_path):
    (tmp_path / "rules.json").write_text(json.dumps(only(rendered, "PrometheusRule")["spec"]))
    return tmp_path / "rules.json"


@pytest.fixture
def schedulers(cluster, start_pod):
    """By job: a release that schedules, and one that shadows it."""
    cluster.create(node("a"))
    Release(kubeconfig=cluster.kubeconfig).install(plugins={"files": {"mine.py": PLUGIN}})
    shadow = SHADOW["shadow"] | {"schedulerName": "debug-scheduler"}
    Release("shadow", kubeconfig=cluster.kubeconfig).install(shadow=shadow, fullnameOverride="shadow")
    running = {job: start_pod(cluster, "kube-system", job) for job in ("debug-scheduler", "shadow")}
    cluster.create_all([pod("fits"), pod("too-big", cpu="100")])
    wait_for(lambda: running["debug-scheduler"].metric("scheduler_pod_scheduling_attempts_count"), "a bind")
    cluster.wait_decided("Pod/too-big")
    return running


@pytest.fixture
def prometheus(schedulers, rendered, rules_file):
    """Calls the API of a Prometheus that labels its targets as the Operator does for the ServiceMonitor."""
    (endpoint,) = only(rendered, "ServiceMonitor")["spec"]["endpoints"]
    jobs = [
        {
            "job_name": job,
            "metrics_path": endpoint["path"],
            "static_configs": [{"targets": [f"{LOOPBACK}:{each.port}"], "labels": OURS | {"job": job}}],
        }
        for job, each in schedulers.items()
    ]
    config = {
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "scrape_configs": jobs,
        "rule_files": [str(rules_file)],
    }
    address = f"{LOOPBACK}:{free_port()}"

    def call(route, **fields):
        answer = urllib3.request("GET", f"http://{address}/api/v1/{route}", fields=fields, timeout=30).json()
        assert answer["status"] == "success", (fields, answer)
        return answer["data"]

    with Workspace() as workspace:
        (workspace.folder / "prometheus.yml").write_text(json.dumps(config))
        server = workspace.spawn("prometheus", [str(tool("prometheus")), f"--web.listen-address={address}"])
        server.wait_until(lambda: "ready to receive web requests" in server.log())
        yield call


def test_prometheus_answers_every_query_of_the_dashboard(cluster, schedulers, prometheus, rendered):
    (text,) = only(rendered, "ConfigMap", "dashboard")["data"].values()
    dashboard = json.loads(text)
    variables = {each["name"]: each for each in dashboard["templating"]["list"]}
    assert {name: variables[name]["current"]["value"] for name in OURS} == OURS

    def expand(query, job):
        return (
            query.replace("$namespace", "kube-system").replace("$job", job).replace("$__rate_interval", "1m")
        )

    def has_data(query):
        job = "shadow" if "shadow" in query else "debug-scheduler"
        return any(
            row["value"][1] != "NaN" for row in prometheus("query", query=expand(query, job))["result"]
        )

    # A quantile of a rate needs an observation between two scrapes.
    wait_for(lambda: len(prometheus("query", query="up == 1")["result"]) == 2, "the first scrapes")
    cluster.create(pod("later"))
    queries = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]
    assert len(queries) >= 20
    for query in queries:
        wait_for(lambda query=query: has_data(query), f"data from {query}")
    for name, value in OURS.items():
        series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variables[name]["query"]).groups()
        assert value in prometheus(f"label/{label}/values", **{"match[]": expand(series, "")})

    def alerts():
        return prometheus("rules")["groups"][0]["rules"]

    wait_for(lambda: all((a["health"], a["state"]) == ("ok", "inactive") for a in alerts()), "quiet alerts")
    scraped = set(prometheus("label/__name__/values"))
    for alert in alerts():
        assert set(re.findall(r"(\w+)\{", alert["query"])) <= scraped
        assert f"`{alert['name']}`" in MANUAL.read_text()

    exposed = "".join(scheduler.metrics() for scheduler in schedulers.values())
    names = set(re.findall(r"^# TYPE (?!process_)(\w+)", exposed, re.MULTILINE))
    assert names == set(re.findall(r"^\| `([a-z_]+)`", MANUAL.read_text(), re.MULTILINE))


def test_promtool_accepts_the_metrics(schedulers):
    for scheduler in schedulers.values():
        assert run(promtool(), "check", "metrics", input=scheduler.metrics()) == ""


def test_each_alert_fires_for_its_own_trouble_only(rendered, rules_file, tmp_path):
    assert "10 rules found" in run(promtool(), "check", "rules", "--lint-fatal", rules_file)
    up, down, rising = "1+0x30", "0+0x30", "0+1x30"
    healthy = {
        'up{instance="a"': up,
        'up{instance="b"': up,
        'leader_election_master_status{instance="a"': up,
        'leader_election_master_status{instance="b"': down,
        'scheduler_pending_pods{instance="b",queue="active"': "500+0x30",  # A standby takes nothing out.
        'debug_scheduler_nodes_over_annotation_budget{detail="summary"': up,
        'debug_scheduler_nodes_over_annotation_budget{detail="none"': down,
        'debug_scheduler_annotations_limited_total{limit="etcdBudget",detail="compact"': rising,
        'debug_scheduler_plugin_timeouts_total{plugin="Quick"': down,
    }
    troubles = {
        None: {},
        "Down": {'up{instance="a"': down, 'up{instance="b"': down},
        "NoLeader": {'leader_election_master_status{instance="a"': down},
        "Backlog": {'scheduler_pending_pods{instance="a",queue="active"': "500+0x30"},
        "AttemptErrors": {'scheduler_schedule_attempts_total{result="error"': rising},
        "WriteErrors": {'debug_scheduler_write_errors_total{operation="bind"': rising},
        "PolicyRefused": {'debug_scheduler_policy_reloads_total{result="refused"': "0+0x10 1+0x20"},
        "PluginTimeouts": {'debug_scheduler_plugin_timeouts_total{plugin="Slow"': "0+0x10 1+0x20"},
        "EtcdBudgetSpent": {
            'debug_scheduler_annotations_limited_total{limit="etcdBudget",detail="none"': rising
        },
        "PlacementClashes": {'debug_scheduler_placement_clashes_total{plugin="NodePorts"': "0+0x10 1+0x20"},
        "AnnotationBudgetSpent": {'debug_scheduler_nodes_over_annotation_budget{detail="none"': up},
    }

    def case(alert, changes):
        ours = 'namespace="kube-system",job="debug-scheduler"'
        series = [{"series": f"{start},{ours}}}", "values": v} for start, v in (healthy | changes).items()]
        firing = [{"labels": f'{{alertname="DebugScheduler{alert}"}}', "value": 1}] if alert else []
        query = 'count by (alertname) (ALERTS{alertstate="firing"})'
        check = {"expr": query, "eval_time": "20m", "exp_samples": firing}
        return {"interval": "1m", "input_series": series, "promql_expr_test": [check]}

    tests = {"rule_files": [str(rules_file)], "tests": [case(*each) for each in troubles.items()]}
    (tmp_path / "tests.json").write_text(json.dumps(tests))
    assert "SUCCESS" in run(promtool(), "test", "rules", tmp_path / "tests.json")
