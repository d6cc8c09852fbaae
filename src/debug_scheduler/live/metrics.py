"""Prometheus metrics. Those that kube-scheduler has too keep its names, labels and buckets."""

from collections import Counter as Tally
from collections.abc import Callable, Iterable, Iterator, Sized
from functools import cache

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    disable_created_metrics,
)
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from debug_scheduler.annotations.rendering import LIMITS, Annotations, size_of
from debug_scheduler.config.catalog import Point
from debug_scheduler.engine.entry import QueueState
from debug_scheduler.engine.scheduler import Scheduler
from debug_scheduler.framework.decision import Decision, Outcome
from debug_scheduler.kube.events import EventRecorder
from debug_scheduler.live.writing.budgets import Budgets

_PLUGIN_SAMPLING = 10  # One attempt in this many, as upstream.
_MOST_ATTEMPTS_LABELLED = 15


def _buckets(first: float, factor: float, count: int) -> list[float]:
    buckets = [first]
    while len(buckets) < count:
        buckets.append(buckets[-1] * factor)
    return buckets


class Metrics:
    def __init__(self, scheduler: Scheduler) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.state = _StateCollector(scheduler)
        registry.register(self.state)

        def histogram(name: str, text: str, buckets: list[float], *labels: str) -> Histogram:
            return Histogram(name, text, labels, buckets=buckets, registry=registry)

        def labelled(name: str, text: str, buckets: list[float], *labels: str) -> Callable[..., Histogram]:
            return cache(histogram(name, text, buckets, *labels).labels)

        counter, millis = self.counter, _buckets(0.001, 2, 15)
        self._attempts = cache(
            counter("scheduler_schedule_attempts_total", "Attempts, by result.", "profile", "result").labels
        )
        self._attempt_seconds = labelled(
            "scheduler_scheduling_attempt_duration_seconds",
            "Time from the start of an attempt to its bind or failure.",
            *(millis, "profile", "result"),
        )
        self.algorithm_seconds = histogram(
            "scheduler_scheduling_algorithm_duration_seconds", "Time to choose a node.", millis
        )
        point_seconds = histogram(
            "scheduler_framework_extension_point_duration_seconds",
            "Time in all the plugins of an extension point.",
            *(_buckets(0.0001, 2, 12), "extension_point", "profile", "status"),
        )
        self._point_seconds = cache(lambda point, *labels: point_seconds.labels(point.value, *labels))
        self._plugin_seconds = labelled(
            "scheduler_plugin_execution_duration_seconds",
            "Time in one call of a plugin, which covers all nodes. Sampled from one attempt in ten.",
            *(_buckets(0.00001, 1.5, 20), "extension_point", "plugin", "status"),
        )
        self._attempts_per_pod = histogram(
            "scheduler_pod_scheduling_attempts", "Attempts that a bound pod needed.", _buckets(1, 2, 5)
        )
        self._pod_seconds = labelled(
            "scheduler_pod_scheduling_sli_duration_seconds",
            "Time from a pod's entering the queue to its bind.",
            *(_buckets(0.01, 2, 20), "attempts"),
        )
        self._preemptions = counter(
            "scheduler_preemption_attempts_total", "Attempts that reached PostFilter."
        )
        self._victims = histogram(
            "scheduler_preemption_victims", "Victims of a preemption.", _buckets(1, 2, 7)
        )
        self._annotation_bytes = histogram(
            "debug_scheduler_annotation_bytes", "Size of the annotations of one write.", _buckets(1024, 2, 9)
        )
        self._truncations = counter(
            "debug_scheduler_annotation_truncations_total",
            "Writes that left something out, by what remained.",
            "detail",
            known=("compact", "summary", "none"),
        )
        self._limited = counter(
            "debug_scheduler_annotations_limited_total",
            "Writes that a limit cut down, by that limit and by what remained.",
            *("limit", "detail"),
        )
        for limit in LIMITS:
            for detail in ("compact", "summary", "none"):
                self._limited.labels(limit, detail)
        self.clashes = counter(
            "debug_scheduler_placement_clashes_total",
            "Pods that we bound while another scheduler gave the same place away.",
            "plugin",
            known=("NodeResourcesFit", "NodePorts", "InterPodAffinity", "DynamicResources"),
        )
        self.giving_way_seconds = counter(
            "debug_scheduler_giving_way_seconds_total", "Time spent waiting for other schedulers' pods."
        )
        self.write_errors = counter(
            "debug_scheduler_write_errors_total",
            "Writes to the API server that were given up.",
            "operation",
            known=("bind", "status", "evict", "annotations"),
        )
        self.plugin_timeouts = counter(
            "debug_scheduler_plugin_timeouts_total",
            "Calls of users' plugins that did not return in time.",
            *("extension_point", "plugin"),
        )
        self.waiting_pods = Gauge(
            "debug_scheduler_waiting_pods",
            "Pods that have been given a node and are not yet bound, under each plugin that they wait for.",
            ["extension_point", "plugin"],
            registry=registry,
        )
        self.leading = Gauge(
            "leader_election_master_status",
            "1 while this replica holds the Lease.",
            ["name"],
            registry=registry,
        )
        for name, profile in scheduler.profiles.items():
            for outcome in Outcome:
                self._attempts(name, outcome.value)
            for plugin, points in profile.users_points.items():
                for point in points:
                    self.plugin_timeouts.labels(point.value, plugin)
        self._seen = 0

    def counter(self, name: str, text: str, *labels: str, known: Iterable[str] = ()) -> Counter:
        """`known` values of a label start at 0: alerts would miss a series that starts at 1."""
        counter = Counter(name, text, labels, registry=self.registry)
        for value in known:
            counter.labels(value)
        return counter

    def attempted(self, decision: Decision, seconds: float) -> None:
        trace, profile = decision.trace, decision.pod.scheduler_name
        self._attempts(profile, decision.outcome.value).inc()
        self._attempt_seconds(profile, decision.outcome.value).observe(seconds)
        if trace.post_filtered:
            self._preemptions.inc()
        if trace.preemption is not None:
            self._victims.observe(len(trace.preemption.chosen.victims))
        sampled, self._seen = self._seen % _PLUGIN_SAMPLING == 0, self._seen + 1
        by_point: dict[Point, float] = {}
        is_scheduled = decision.outcome is Outcome.SCHEDULED
        for point, plugin, spent in trace.timings:
            by_point[point] = by_point.get(point, 0.0) + spent
            if sampled:
                self._plugin_seconds(point.value, plugin, _status(decision, point, plugin)).observe(spent)
        for point, spent in by_point.items():
            status = "Success" if is_scheduled else _status(decision, point)
            self._point_seconds(point, profile, status).observe(spent)

    def bound(self, attempts: int, seconds: float) -> None:
        self._attempts_per_pod.observe(attempts)
        label = str(attempts) if attempts < _MOST_ATTEMPTS_LABELLED else f"{_MOST_ATTEMPTS_LABELLED}+"
        self._pod_seconds(label).observe(seconds)

    def annotated(self, annotations: Annotations) -> None:
        self._annotation_bytes.observe(size_of(annotations.values))
        if annotations.detail != "full":
            self._truncations.labels(annotations.detail).inc()
        if annotations.limited_by:
            self._limited.labels(annotations.limited_by, annotations.detail).inc()


def _status(decision: Decision, point: Point, plugin: str | None = None) -> str:
    if decision.outcome is Outcome.SCHEDULED:
        return "Success"
    trace = decision.trace
    if trace.error is not None:
        return "Error" if trace.error[0] is point and plugin in (None, trace.error[1]) else "Success"
    if point is Point.POST_FILTER:
        return "Success" if trace.nominated else "Unschedulable"
    refused_here = trace.refusal is not None and (
        trace.statuses.get(point, {}).get(trace.refusal.plugin) == trace.refusal.rejection.message
    )
    rejected = refused_here or (point is Point.FILTER and trace.selected is None)
    return "Unschedulable" if rejected and (plugin is None or plugin in decision.rejected_by) else "Success"


class _StateCollector(Collector):
    """Read when scraped, so that it costs the scheduling loop nothing."""

    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self.events: EventRecorder | None = None
        self.budgets: Budgets | None = None
        self.retries: Sized = ()  # Pods that wait for their turn to try a failed write again.

    def collect(self) -> Iterator[Metric]:
        queue, cluster = self._scheduler.queue, self._scheduler.cluster
        pending = GaugeMetricFamily("scheduler_pending_pods", "Pending pods, by queue.", labels=["queue"])
        for state in (QueueState.ACTIVE, QueueState.BACKOFF, QueueState.UNSCHEDULABLE, QueueState.GATED):
            pending.add_metric(
                [state.value], queue.sizes[state] + len(self.retries) * (state is QueueState.BACKOFF)
            )
        yield pending

        incoming = CounterMetricFamily(
            "scheduler_queue_incoming_pods", "Pods that entered a queue, by cause.", labels=["event", "queue"]
        )
        for labels, count in list(queue.incoming.items()):
            incoming.add_metric(labels, count)
        yield incoming

        blocked = GaugeMetricFamily(
            "scheduler_unschedulable_pods",
            "Pods that wait, under each plugin that rejected them.",
            labels=["plugin", "profile"],
        )
        waiting = [entry for entry in list(queue.entries.values()) if entry.filed]
        for labels, count in Tally((name, e.profile.name) for e in waiting for name in e.blockers).items():
            blocked.add_metric(labels, count)
        yield blocked

        sizes = GaugeMetricFamily("scheduler_cache_size", "Objects in the cache.", labels=["type"])
        for name, held in (
            ("nodes", cluster.nodes),
            ("pods", cluster.pods),
            ("assumed_pods", cluster.assumed),
        ):
            sizes.add_metric([name], len(held))
        yield sizes

        limited = GaugeMetricFamily(
            "debug_scheduler_nodes_over_annotation_budget",
            "Nodes that are short of room for annotations, by the most that the next pod is sure to get.",
            labels=["detail"],
        )
        for detail, count in self.budgets.nodes.count_limited_nodes().items() if self.budgets else ():
            limited.add_metric([detail], count)
        yield limited

        used = GaugeMetricFamily(
            "debug_scheduler_etcd_budget_used_bytes",
            "What our annotations take in etcd: held on all pods now, and stored in the last ten minutes.",
            labels=["account"],
        )
        if self.budgets is not None:
            etcd = self.budgets.etcd
            used.add_metric(["held"], etcd.held)
            used.add_metric(["recent"], etcd.recent)
            yield GaugeMetricFamily(
                "debug_scheduler_etcd_budget_bytes", "The limit of each account.", etcd.limit
            )
        yield used

        features = self._scheduler.settings.features
        rules = GaugeMetricFamily(
            "debug_scheduler_kubernetes_version_info",
            "1 for the version of Kubernetes whose rules decide, with where that version came from.",
            labels=["version", "source"],
        )
        rules.add_metric([str(features.version), features.origin.source.value], 1)
        yield rules

        dropped = self.events.dropped if self.events else 0
        yield CounterMetricFamily("debug_scheduler_events_dropped", "Events that were given up.", dropped)
