"""Recordings, ours and the simulator's."""

import json
from pathlib import Path

import pytest

from tests.builders.manifests import node, pod, run

# Written by release 0.1.0. Never regenerate it: every later release must read it.
SAMPLE = Path(__file__).parent / "samples" / "recording-v1.jsonl"


def line(second, event, resource):
    """As the simulator writes it."""
    if event == "Delete":
        resource = {key: resource[key] for key in ("apiVersion", "kind", "metadata")}
    return json.dumps(
        {"time": f"2025-01-01T00:00:{second:02}.123456789Z", "event": event, "resource": resource}
    )


def replayed(*lines):
    """With no newline after the last line."""
    result = run("replay", "-", stdin="\n".join(lines))
    assert result.exit_code == 0, result.stderr
    return [row.split()[1:] for row in result.stdout.partition("\n\n")[0].splitlines()[1:]]


def test_format_version_1_still_opens():
    items = json.loads(run("replay", SAMPLE, "-o", "json").stdout)["items"]
    found = {
        p["metadata"]["name"]: (
            p["spec"].get("nodeName"),
            p["metadata"]["annotations"].get("debug-scheduler/recorded-node"),
        )
        for p in items
    }
    assert found == {"small": ("a", "a"), "large": ("b", "b")}


def test_a_pod_recorded_while_pending_is_scheduled_afresh():
    assert replayed(
        line(0, "Add", pod("early", cpu="1")),
        line(0, "Add", node("small", cpu="2")),
        line(0, "Add", node("large", cpu="64")),
        line(0, "Add", pod("fixed", cpu="1", nodeName="small")),
        line(1, "Update", pod("early", cpu="1", nodeName="small")),
        line(2, "Add", pod("last", cpu="64")),
    ) == [["early", "Scheduled", "large", "small"], ["last", "Pending", "-", "-"]]


@pytest.mark.parametrize("ending", ["deleted", "finished"])
def test_room_is_freed_and_times_give_the_order(ending):
    first = pod("first", cpu="3", nodeName="a")
    end = (
        line(5, "Delete", first)
        if ending == "deleted"
        else line(5, "Update", first | {"status": {"phase": "Succeeded"}})
    )
    assert replayed(
        end,
        line(0, "Add", node("a")),
        line(1, "Add", pod("first", cpu="3")),
        line(2, "Add", pod("impatient", cpu="3")),
        line(3, "Add", pod("patient", cpu="3")),
        line(4, "Delete", pod("impatient")),
    )[1:] == [["impatient", "Deleted", "-", "-"], ["patient", "Scheduled", "a", "-"]]


def test_a_preempted_pod_stays_gone_and_a_name_can_be_used_again():
    assert replayed(
        line(0, "Add", node("a")),
        line(1, "Add", pod("low", cpu="3")),
        line(2, "Add", pod("high", cpu="3", priority=9)),
        line(3, "Update", pod("low", cpu="3", nodeName="a")),
        line(4, "Delete", pod("high")),
        line(5, "Add", pod("high", cpu="4")),
    ) == [["low", "Preempted", "-", "a"], ["high", "Scheduled", "a", "-"], ["high", "Scheduled", "a", "-"]]


def test_a_last_line_cut_short_is_skipped_with_a_warning():
    result = run("replay", "-", stdin=line(0, "Add", node("a")) + "\n" + line(1, "Add", pod("web"))[:50])
    assert result.exit_code == 0
    assert "standard input:2: the last line is cut short" in result.stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no changes"),
        ("apiVersion: v1\n", ":1: a recording has one JSON object a line"),
        ("[1]", ":1: expected time, event and resource"),
        (line(0, "Patch", node("a")), "event: expected Add, Update or Delete"),
        (line(99, "Add", node("a")), "time: expected a time"),
        (line(0, "Add", pod("web", nodeSelctor={})), "did you mean nodeSelector?"),
        ('{"apiVersion": "debug-scheduler/v2", "kind": "Recording"}', "upgrade debug-scheduler"),
    ],
)
def test_a_bad_recording_is_refused(text, message):
    result = run("replay", "-", stdin=text)
    assert result.exit_code == 2
    assert message in result.stderr


def test_a_recording_is_not_a_snapshot():
    assert "pass it to `replay`" in run("simulate", "-f", SAMPLE).stderr
