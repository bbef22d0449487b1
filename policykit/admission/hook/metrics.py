"""Prometheus metrics. No label names an install or a rule, as anyone who connects may read them."""

import math
import time
from bisect import bisect_left
from collections.abc import Callable, Iterator
from itertools import accumulate

from prometheus_client import CollectorRegistry, Counter, Gauge, Metric, ProcessCollector
from prometheus_client.core import CounterMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from policykit.log import Decided

_RESULTS = ("ok", "failed")
_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, math.inf)


class Decisions(Collector):
    """Plain numbers, for one thread. The library's own take locks, which slows every job."""

    def __init__(self) -> None:
        self._answers = dict.fromkeys(("allow", "deny", "would_deny"), 0)
        self._buckets = [0] * len(_SECONDS)
        self._overridden, self._seconds = 0, 0.0
        self._created = time.time()

    def count(self, entry: Decided, seconds: float) -> None:
        self._answers["would_deny" if entry.would_deny else entry.decision] += 1
        self._buckets[bisect_left(_SECONDS, seconds)] += 1
        self._seconds += seconds
        if entry.overrides:
            self._overridden += 1

    def collect(self) -> Iterator[Metric]:
        family = CounterMetricFamily(
            "policykit_decisions", "Decisions answered", None, ["decision"]
        )
        for answer, count in self._answers.items():
            family.add_metric([answer], count, self._created)
        yield family
        help = "Decisions that used an override"
        yield CounterMetricFamily(
            "policykit_overridden", help, self._overridden, None, self._created
        )
        buckets = [*zip(map(floatToGoString, _SECONDS), accumulate(self._buckets), strict=True)]
        help = "Time to decide on a job and store the record"
        times = HistogramMetricFamily("policykit_decision_seconds", help, buckets, self._seconds)
        times.add_sample(f"{times.name}_created", {}, self._created)
        yield times


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self.decisions = Decisions()
        self.registry.register(self.decisions)
        causes = ("timeout", "crash", "log")
        self.failures = self._counters("failures", "Jobs left undecided", "cause", causes)
        self.reloads = self._counters("reloads", "Reloads of rules", "result", _RESULTS)
        self.checkpoints = self._counters("checkpoints", "Checkpoints signed", "result", _RESULTS)
        self.refusals = Counter(
            "policykit_refusals", "Requests refused", ["status"], registry=self.registry
        )

    def gauge(self, name: str, help: str, read: Callable[[], float]) -> None:
        Gauge(f"policykit_{name}", help, registry=self.registry).set_function(read)

    def _counters(
        self, name: str, help: str, label: str, values: tuple[str, ...]
    ) -> dict[str, Counter]:
        counter = Counter(f"policykit_{name}", help, [label], registry=self.registry)
        return {value: counter.labels(value) for value in values}
