"""A generated cluster of 200 nodes. The real controllers made its pods, and gave these answers."""

import json

from tests.builders.manifests import run
from tests.simulator.helpers import SAMPLES, ZONE, reported

HEALTHY = "-f", SAMPLES / "healthy.json.gz"


def problems(verdict):
    return {(each["namespace"], each["name"], each["stage"]): each for each in verdict["problems"]}


def test_the_old_pods_keep_the_surge_pod_out_of_every_zone():
    code, verdict = reported(*HEALTHY, "-f", SAMPLES / "ledger-v2.json")
    assert (code, list(problems(verdict))) == (1, [("payments", "ledger", "unscheduled")])
    assert "maxUnavailable: 1" in verdict["problems"][0]["nextStep"]


def test_a_budget_blocks_a_drain():
    code, verdict = reported(*HEALTHY, "--drain", "ip-10-42-35-47.eu-central-1.compute.internal")
    assert (code, list(problems(verdict))) == (1, [("identity", "legacy-ldap", "drain")])


def test_an_empty_zone_holds_the_spreads_minimum_at_zero():
    _, verdict = reported(*HEALTHY, "--outage", f"{ZONE}=eu-central-1a")
    assert problems(verdict)["shop", "checkout", "unscheduled"]["count"] == 4
    _, verdict = reported(*HEALTHY, "--drain", f"{ZONE}=eu-central-1a")
    assert ("shop", "checkout", "unscheduled") in problems(verdict)


def test_a_larger_daemon_names_its_victims_and_their_budgets():
    code, verdict = reported(*HEALTHY, "-f", SAMPLES / "fluent-bit-larger.json")
    assert code == 1
    assert len(verdict["preempted"]) >= 82
    assert verdict["brokenBudgets"]
    assert "the budget" in verdict["headline"]


def test_no_pod_is_invented_for_the_job_that_has_none():
    _, verdict = reported("-f", SAMPLES / "trouble.json.gz", "--changed-only", "--fail-on=unchecked")
    assert verdict["outcome"] == "passes"
    assert problems(verdict)["analytics", "nightly-report", "refused"]["alreadyStuck"]


def test_the_plan_adds_nodes_only_where_they_help():
    plan = json.loads(run("plan", "-f", SAMPLES / "trouble.json.gz", "-o", "json").stdout)
    added = {
        pool: sum(each["count"] for each in plan["add"] if each["pool"] == pool)
        for pool in ("general", "gpu", "data")
    }
    assert (added, plan["placed"]) == ({"general": 12, "gpu": 4, "data": 1}, 17)
    assert [each["zone"] for each in plan["add"] if each["pool"] == "data"] == ["eu-central-1b"]
    unhelped = {"bidder", "transcoder", "experiments", "sso", "clickhouse", "druid", "nightly-report"}
    assert {each["name"] for each in plan["unhelped"]} == unhelped
    gpus = [each["resources"]["nvidia.com/gpu"] for each in plan["room"] if each["pool"] == "gpu"]
    assert (sum(int(each["stranded"]) for each in gpus), {each["mostOnANode"] for each in gpus}) == (
        0,
        {"3"},
    )
