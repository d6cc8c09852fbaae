"""The history as a file: its limits, its faults, and the times that it is asked about."""

import contextlib
import gzip
import random
import sqlite3
import time
from datetime import datetime
from pathlib import Path

import pytest

from debug_scheduler import Snapshot
from debug_scheduler.errors import UserError
from debug_scheduler.objects.history.reading import open_history
from debug_scheduler.objects.history.times import parse_time
from tests.builders.manifests import node, pod, resource, run
from tests.history.nights import START, at, recorded

COMMANDS = [["explain", "a", "-f"], ["explain", "-A", "-f"], ["waits", "-f"], ["snapshot", "-f"], ["record"]]


@pytest.mark.parametrize("seed", range(5))
def test_limits_drop_the_oldest_and_leave_the_rest_whole(tmp_path, seed):
    dice, states, largest = random.Random(seed), {}, 0
    limits = {"keep": 100} if seed % 2 else {"max_bytes": 2**18}
    with recorded(tmp_path / "history.db", **limits) as night:
        night.create(node("a"))
        night.record()
        for _ in range(600):
            name, labels = f"p{dice.randrange(8)}", {"filler": dice.randbytes(400).hex()}
            if not any(ref.name == name for ref in night.objects):
                night.create(pod(name, labels=labels))
            elif dice.random() < 0.3:
                night.delete(name)
            else:
                night.change(
                    name, **dice.choice([{"metadata": {"labels": labels}}, {"status": {"reason": name}}])
                )
            night.wait(1)
            states[START + night.seconds - 0.5] = sorted(
                night.objects.values(), key=lambda o: o["metadata"]["uid"]
            )
            largest = max(largest, night.path.stat().st_size)
    with open_history(night.path) as history:
        kept = [moment for moment in states if moment >= history.began]
        assert len(kept) == 100 if seed % 2 else (50 < len(kept) < 500 and largest <= 2**18)
        for moment in kept:
            items = sorted(history.snapshot_at(moment)["items"], key=lambda each: each["metadata"]["uid"])
            assert [(o["metadata"]["labels"], o.get("status")) for o in items] == [
                (o["metadata"]["labels"], o.get("status")) for o in states[moment]
            ]


def test_resuming_keeps_the_limits_that_were_given(tmp_path):
    for keep in (30 * 86400, None):
        with recorded(tmp_path / "history.db", keep) as night:
            night.record()
            assert night.file.keep == 30 * 86400


def test_a_lease_that_is_renewed_in_time_is_one_version_and_a_lapse_shows(night):
    spec = {"holderIdentity": "a", "leaseDurationSeconds": 15, "renewTime": at(0)}
    night.create(resource("coordination.k8s.io/v1", "Lease", "kube-scheduler", "kube-system", spec=spec))
    night.record()
    for pause in (*[2] * 50, 200, 2):
        night.wait(pause)
        night.change("kube-scheduler", "Lease", spec={"renewTime": at(night.seconds)})
    night.wait(1)
    with open_history(night.path) as history:
        assert len(history.changes_of(history.objects(kind="Lease")[0])) == 2
        renewals = [history.snapshot_at(START + each)["items"][0]["spec"]["renewTime"] for each in (50, 250)]
    assert renewals == [at(50), at(101)]


def test_a_time_outside_or_in_a_gap_says_so(night):
    night.create(node("a"), pod("early"))
    night.record()
    night.wait(60)
    night.kill()
    night.wait(600)
    night.delete("early")
    night.record()
    for seconds, problem in (
        (-5, "is before the history"),
        (300, "is in a gap"),
        (9000, "is after the history"),
    ):
        result = run("simulate", "-f", night.path, "--at", at(seconds))
        assert (result.exit_code, problem in result.output) == (2, True)
    assert "did not exist at" in run("explain", "early", "-f", night.path, "--at", at(662)).output
    assert [each["kind"] for each in Snapshot.from_files(night.path).all("Node")] == ["Node"]
    assert (
        "--at needs a history" in run("explain", "-A", "-f", "tests/samples/web.yaml", "--at", "03:00").output
    )
    assert "is a history" in run("replay", night.path).output


def newer(path):
    with contextlib.closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA user_version = 2")


def foreign(path):
    path.unlink()
    with contextlib.closing(sqlite3.connect(path)) as connection:
        connection.execute("CREATE TABLE recipes (name)")


def rewritten(change):
    return lambda path: path.write_bytes(change(path.read_bytes()))


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(
    ("spoil", "problem"),
    [
        (newer, "upgrade debug-scheduler"),
        (foreign, "not one that `debug-scheduler record` wrote"),
        (rewritten(lambda data: data[: len(data) // 2]), "is damaged"),
        (rewritten(lambda data: bytes(100) + data[100:]), "is damaged"),
        (rewritten(lambda data: data[:8192] + random.Random(0).randbytes(len(data) - 8192)), "is damaged"),
    ],
)
def test_a_bad_file_gets_a_clear_error_and_is_left_untouched(tmp_path, command, spoil, problem):
    with recorded(path := tmp_path / "history.db") as night:
        night.create(node("a"), pod("a"))
        night.record()
    spoil(path)
    before = path.read_bytes()
    result = run(*command, path)
    assert (result.exit_code, f"{path}: " in result.output, problem in result.output) == (2, True, True)
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (before, [path])


def test_a_history_of_format_1_still_opens(tmp_path):
    stored = Path(__file__).parents[1] / "released" / "stored" / "history-1.db.gz"
    (path := tmp_path / "history.db").write_bytes(gzip.decompress(stored.read_bytes()))
    assert "lost the taint" in run("explain", "job/report", "-f", path).output
    assert "job/report" in run("waits", "-f", path).output
    assert "give a history as a file of its own" in run("explain", "-A", "-f", stored).output


@pytest.fixture
def in_berlin(monkeypatch):
    monkeypatch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
    time.tzset()
    monkeypatch.setattr("tzlocal.unix._cache_tz", None)  # An earlier test may have found the real zone.
    yield
    monkeypatch.undo()
    time.tzset()


@pytest.mark.usefixtures("in_berlin")
@pytest.mark.parametrize(
    ("now", "text", "meant"),
    [
        ("2025-01-01T09:00+01:00", "03:00", "2025-01-01T03:00+01:00"),
        ("2025-01-01T09:00+01:00", "23:00", "2024-12-31T23:00+01:00"),
        ("2025-01-01T09:00+01:00", "3am UTC", "2025-01-01T03:00Z"),
        ("2025-01-01T00:30+01:00", "23:15 UTC", "2024-12-31T23:15Z"),
        ("2025-01-01T09:00+01:00", "2h ago", "2025-01-01T07:00+01:00"),
        ("2025-01-01T09:00+01:00", "30m", "2025-01-01T08:30+01:00"),
        ("2025-01-01T09:00+01:00", "yesterday 03:00", "2024-12-31T03:00+01:00"),
        ("2025-01-01T09:00+01:00", "2024-12-03T03:00:00.25Z", "2024-12-03T03:00:00.25Z"),
        ("2025-01-01T09:00+01:00", "2024-12-03 03:00:00 -0500", "2024-12-03T08:00Z"),
        ("2025-03-30T09:00+02:00", "01:00", "2025-03-30T01:00+01:00"),
        ("2025-03-30T09:00+02:00", "8h ago", "2025-03-29T23:00Z"),
    ],
)
def test_times_as_people_type_them(now, text, meant):
    assert parse_time(text, datetime.fromisoformat(now)) == datetime.fromisoformat(meant).timestamp()


@pytest.mark.parametrize("text", ["", "soon", "9" * 200, "99999999999h ago", "25:61"])
def test_other_text_is_no_time(text):
    with pytest.raises(UserError, match="is not a time"):
        parse_time(text)
