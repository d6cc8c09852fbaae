"""Every command gives the same answer as `simulate`. AGREEMENT_SEEDS=500 plays more clusters."""

import json
import os
import re
from collections import Counter
from functools import cached_property

import pytest
from jsonpatch import apply_patch

from debug_scheduler import Snapshot, simulate
from tests.agreement.scenarios import scenario
from tests.builders.manifests import run, write
from tests.web.client import ask

SEEDS = range(int(os.environ.get("AGREEMENT_SEEDS", 12)))
RUNS_NOWHERE = ("NoNodeSelected", "NoNodeTolerated")


class Question:
    """One scenario's files, and what `simulate` says of them."""

    def __init__(self, folder, cluster, objects, flags):
        self.folder, self.cluster, self.objects, self.flags = folder, cluster, objects, flags
        folder.mkdir(exist_ok=True)
        (folder / "cluster.json").write_text(json.dumps(cluster))
        self.files = [folder / "cluster.json", *([write(folder / "files.json", *objects)] if objects else [])]

    def ask(self, *arguments):
        files = [word for each in self.files for word in ("-f", each)]
        result = run(*arguments, *files, *self.flags, "--seed", 0, "-o", "json")
        assert result.exit_code in (0, 1), result.output
        return json.loads(result.stdout)

    def varied(self, objects=None, flags=()):
        objects = self.objects if objects is None else objects
        return Question(self.folder / "varied", self.cluster, objects, [*self.flags, *flags])

    @cached_property
    def verdict(self):
        return self.ask("simulate", "--verdict")

    @cached_property
    def nodes(self):
        """The node of each pod that needed one and is still there, or None."""
        pods = [each for each in self.ask("simulate")["items"] if "deletionTimestamp" not in each["metadata"]]
        return {each["metadata"]["name"]: each["spec"].get("nodeName") for each in pods}

    @cached_property
    def triage(self):
        return self.ask("explain", "-A")


def stuck(groups, stages):
    """Counts pods by workload and cause."""
    counts = Counter()
    for each in groups:
        if each["stage"] in stages:
            counts[each["name"], each["code"]] += each["count"]
    return counts


def check_triage(question):
    problems, findings = question.verdict["problems"], question.triage["findings"]
    pending = {name for name, node in question.nodes.items() if not node}
    assert {name for each in findings if each["stage"] == "unscheduled" for name in each["pods"]} == pending
    if all(each["runs"] == question.verdict["runs"] for each in problems):
        for problem in problems:
            if problem["stage"] != "unscheduled" or problem["code"] == "StallsEarlier":
                continue
            # A verdict has one cause for a workload, that of its first pod.
            own = [
                each for each in findings if (each["name"], each["stage"]) == (problem["name"], "unscheduled")
            ]
            assert sum(each["count"] for each in own) == problem["count"]
            assert [each["code"] for each in own if problem["pods"][0] in each["pods"]] == [problem["code"]]
        assert stuck(problems, ["refused"]) <= stuck(findings, ["uncreated"])
        assert {name for name, _ in stuck(findings, ["uncreated"])} <= {each["name"] for each in problems}


def check_workloads(question):
    for each in question.objects:
        if "template" in each.get("spec", {}):
            name = each["metadata"]["name"]
            answer = question.ask("explain", f"{each['kind']}/{name}")
            # A DaemonSet that no node suits is often meant to be so. Only asking about it brings that up.
            found = [group for group in answer["findings"] if group["code"] not in RUNS_NOWHERE]
            listed = [group for group in question.triage["findings"] if group["name"] == name]
            assert sorted(found, key=str) == sorted(listed, key=str)
            assert (answer["state"] == "stuck") == bool(answer["findings"])


def check_pods(question):
    codes = {name: each["code"] for each in question.triage["findings"] for name in each["pods"]}
    for name, node in list(question.nodes.items())[::2]:
        answer = question.ask("explain", name)
        if node:
            assert (answer["node"], answer.get("rootCause")) == (node, None)
        else:
            assert (answer["state"], answer["rootCause"]["code"]) == ("pending", codes[name])


def check_fixes(question):
    """A fix leaves the workload without a problem, unless it says what may be left."""
    problems = question.verdict["problems"]
    for problem in problems:
        is_all = [each["name"] for each in problems].count(problem["name"]) == 1
        if not is_all or problem["stage"] != "unscheduled" or problem["pods"][0] not in question.nodes:
            continue
        for fix in question.ask("explain", problem["pods"][0])["fixes"][:2]:
            is_sure = not any(re.search("may take|then|not tried", each) for each in fix["cautions"])
            is_sure &= not (fix["addedNodes"] and problems[1:])  # `--add-node` has them there from the start.
            if is_sure and fix["solved"] >= fix["stuck"] and (fixed := _with_fix(question, fix)):
                left = {each["name"] for each in fixed.verdict["problems"]}
                assert problem["name"] not in left, fix["changes"]
                assert problems[1:] or fixed.verdict["outcome"] == "passes", fix["changes"]


def _with_fix(question, fix):
    """Returns None for a fix that files cannot express, such as one that deletes an object."""
    given = Snapshot.from_files(question.files)
    objects = {(each["kind"], each["metadata"]["name"]): each for each in question.objects}
    for patch in fix["patches"]:
        key = patch["kind"], patch["name"]
        if key not in objects or not patch["inPlace"]:
            return None
        objects[key] = apply_patch(given.get(*key), patch["operations"])
    if re.search("kubectl delete| but ", " ".join([*fix["commands"], *fix["changes"]])):
        return None
    added = [word for each in fix["addedNodes"] for word in ("--add-node", f"{each['like']}:{each['count']}")]
    return question.varied(list(objects.values()), added)


def check_plan(question):
    plan = question.ask("plan")
    added = [word for each in plan["add"] for word in ("--add-node", f"{each['like']}:{each['count']}")]
    stages = ["unscheduled", "refused", "waiting"]
    assert stuck(plan["unhelped"], stages) == stuck(question.varied(flags=added).verdict["problems"], stages)
    assert not (added and question.verdict["outcome"] == "passes")
    assert not any(re.match(r"Add \d+ .*like", each["nextStep"]) for each in plan["unhelped"])


def check_capacity(question, policies, target):
    """As many replicas are placed as `capacity` counts, and the same thing stops the next."""
    name, alone = target["metadata"]["name"], question.varied([*policies, target])
    answer = alone.ask("capacity", f"{target['kind']}/{name}", "--max", 6)
    placed = sum(bool(node) for pod, node in alone.nodes.items() if pod.startswith(name))
    assert placed == min(answer["more"], target["spec"]["replicas"])
    if placed < target["spec"]["replicas"]:
        causes = [each for each in alone.verdict["problems"] if each["name"] == name]
        assert answer["stop"]["code"] in [
            "Unschedulable" if each["stage"] == "unscheduled" else each["code"] for each in causes
        ]


def check_comparison(question):
    """Both sides get the ties of the first run, where `simulate` shows its worst."""
    if question.nodes:
        pending = question.ask("compare", "--compact")["baseline"]["pending"]
        if question.verdict["outcome"] == "passes":
            assert pending == 0
        elif not question.flags and not question.verdict["rollouts"]:
            assert pending == len(simulate(question.files, seed=0).pending)


def check_page(question):
    page = ask(Snapshot.from_files(question.files), "/api/v1/cluster")
    groups = json.loads(page.text)["pending"]
    pending = {f"default/{name}" for name, node in question.nodes.items() if not node}
    assert sum(group["count"] for group in groups) == len(pending)
    assert {name for group in groups for name in group["pods"]} <= pending  # It names the first few.


@pytest.mark.parametrize("seed", SEEDS)
def test_all_commands_agree(seed, tmp_path):
    case = scenario(seed)
    question = Question(tmp_path, case.cluster, [*case.policies, *case.workloads], case.flags)
    for check in (check_triage, check_workloads, check_pods, check_fixes):
        check(question)
    if not {"--drain", "--outage"} & set(case.flags):
        check_comparison(question)
    if case.flags:
        return
    check_plan(question)
    check_page(question)
    for each in case.workloads:
        evicts = "priorityClassName" in each["spec"].get("template", {}).get("spec", {})
        if "replicas" in each["spec"] and each["metadata"]["name"].startswith("new") and not evicts:
            check_capacity(question, case.policies, each)
