"""One backlog, drained by each contender in turn, and how their figures compare."""

import contextlib
import json
from statistics import median

from bench.measuring import OURS, binds, drain, remove_pods, start
from debug_scheduler.annotations import keys

BACKLOG = "backlog"  # The label of the pods that are removed after each run.


def labelled(pods):
    for each in pods:
        each["metadata"]["labels"][BACKLOG] = "yes"
    return pods


def _is_explained(live):
    """A pod that only one node fits is not scored."""
    annotations = live["metadata"]["annotations"]
    tables = (json.loads(annotations[key]) for key in (keys.FINAL_SCORE, keys.FILTER))
    return any(live["spec"]["nodeName"] in table for table in tables)


def _count_events(cluster):
    page = cluster.call("GET", "/api/v1/events?limit=1")
    return len(page["items"]) + page["metadata"].get("remainingItemCount", 0)


class Race:
    """`setting` creates the backlog, and is open while it is drained."""

    def __init__(self, cluster, backlog, setting=None):
        self._cluster, self._backlog = cluster, labelled(backlog)
        self._setting = setting or self._plain_setting
        self.annotations = {}  # What we wrote on one of the pods.

    @contextlib.contextmanager
    def _plain_setting(self):
        self._cluster.create_all(self._backlog)
        yield

    def run(self, contender, launch=start, *, clean_up=True):
        cluster, count = self._cluster, len(self._backlog)
        with self._setting():
            events = _count_events(cluster)
            with binds(cluster) as departures, launch(cluster, contender) as scheduler:
                figures = drain(departures, count, scheduler.pid)
                figures["Events a pod"] = (_count_events(cluster) - events) / count
            if contender == OURS:
                sample = [cluster.get(each) for each in self._backlog[::20]]
                assert all(map(_is_explained, sample))
                written = sample[-1]["metadata"]["annotations"]
                self.annotations = {key: value for key, value in written.items() if keys.is_result(key)}
            if clean_up:
                remove_pods(cluster, BACKLOG)
        return figures


class Results:
    def __init__(self):
        self._rounds = {}  # For each contender, the figures of each round.

    def add(self, contender, figures):
        self._rounds.setdefault(contender, []).append(figures)

    def ratio(self, figure, *others):
        """Ours to the highest of the others' in the same round: the median, then the least and the most."""
        rounds = zip(self._rounds[OURS], *(self._rounds[each] for each in others), strict=True)
        ratios = [ours[figure] / max(r[figure] for r in rest) for ours, *rest in rounds]
        return f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"

    def medians(self):
        """Peak memory is the worst of ours, and the best of the others."""
        for contender, rounds in self._rounds.items():
            figures = {figure: round(median(r[figure] for r in rounds), 2) for figure in rounds[0]}
            figures["peak MiB"] = (max if contender == OURS else min)(r["peak MiB"] for r in rounds)
            yield {"contender": contender} | figures


def against_sampling(race, rounds):
    results = Results()
    for _ in range(rounds):
        for contender in (OURS, "sampling"):
            results.add(contender, race.run(contender))
    yield from results.medians()
    yield {"vs sampling": results.ratio("pods/s", "sampling")}
