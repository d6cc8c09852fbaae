"""A verdict as a file for CI: Markdown, JUnit or JSON."""

import re
from collections.abc import Callable
from xml.etree import ElementTree

from debug_scheduler.model.text import printable
from debug_scheduler.model.words import capitalised, sentence
from debug_scheduler.reports.verdict import Problem, Verdict
from debug_scheduler.reports.verdict_text import facts_of, title_of


def _advice(problem: Problem) -> list[str]:
    step = [f"Next step: {sentence(capitalised(problem.next_step))}"] if problem.next_step else []
    return [sentence(capitalised(problem.cause_text)), *step]


def as_markdown(verdict: Verdict) -> str:
    blocks = [f"**{_escaped(verdict.headline)}**"]
    for problem in (each for each in verdict.problems if each.counts):
        blocks += [f"### {_escaped(title_of(problem, verdict.runs))}", *map(_escaped, _advice(problem))]
        if problem.commands:  # No text can end an indented block.
            blocks.append(
                "\n".join(f"    {line}" for line in printable("\n".join(problem.commands)).splitlines())
            )
    if verdict.warnings:
        blocks += ["### Warnings", "\n".join(f"- {_escaped(each)}" for each in verdict.warnings)]
    if facts := facts_of(verdict):
        blocks += ["### Details", "\n".join(f"- {_escaped(each)}" for each in facts)]
    return "\n\n".join(blocks) + "\n"


def _escaped(text: str) -> str:
    """Names and messages must not become markup, links or mentions."""
    return re.sub(
        r"[\\`*_\[\]<>&|~#@$!]|:(?=//)|(?<=www)\.|^[-+=]", r"\\\g<0>", " ".join(printable(text).split())
    )


def as_junit(verdict: Verdict) -> str:
    """The first test case is the whole verdict, so that it fails exactly when the command does."""
    suite = ElementTree.Element("testsuite", name="debug-scheduler")

    def add(group: str, name: str, result: str = "", lines: list[str] | None = None) -> ElementTree.Element:
        case = ElementTree.SubElement(suite, "testcase", classname=group, name=_as_xml(name))
        if result and lines:
            ElementTree.SubElement(case, result, message=_as_xml(lines[0])).text = _as_xml("\n".join(lines))
        return case

    whole = add("rehearsal", "verdict", "" if verdict.passes else "failure", [verdict.headline])
    ElementTree.SubElement(whole, "system-out").text = _as_xml(
        "\n".join([verdict.headline, *facts_of(verdict)])
    )
    for problem in verdict.problems:
        result = "failure" if problem.counts else "skipped"
        add("problems", title_of(problem, verdict.runs), result, [*_advice(problem), *problem.commands])
    for rollout in (each for each in verdict.rollouts if each.state in ("complete", "unchanged")):
        add("rollouts", f"{rollout.kind} {rollout.namespace}/{rollout.name}")
    for each in verdict.unchecked:
        add(
            "unchecked", each.what, "failure" if each.counts else "skipped", [sentence(capitalised(each.why))]
        )
    for attribute, path in (("tests", "testcase"), ("failures", "*/failure"), ("skipped", "*/skipped")):
        suite.set(attribute, str(len(suite.findall(path))))
    suites = ElementTree.Element("testsuites")
    suites.append(suite)
    ElementTree.indent(suites)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(suites, encoding="unicode")}\n'


def _as_xml(text: str) -> str:
    """XML has no way to write these characters."""
    return re.sub("[\ud800-\udfff\ufffe\uffff]", "\ufffd", printable(text))


def as_json(verdict: Verdict) -> str:
    return verdict.model_dump_json(indent=2) + "\n"


FORMATS: dict[str, Callable[[Verdict], str]] = {".md": as_markdown, ".xml": as_junit, ".json": as_json}
