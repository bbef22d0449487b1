"""Prometheus metrics. No label names an install or a rule, as anyone who connects may read them."""

from collections.abc import Callable

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

_RESULTS = ("ok", "failed")
_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10)


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        decisions = ("allow", "deny", "would_deny")
        self.decisions = self._counters("decisions", "Decisions answered", "decision", decisions)
        causes = ("timeout", "crash", "log")
        self.failures = self._counters("failures", "Jobs left undecided", "cause", causes)
        self.reloads = self._counters("reloads", "Reloads of rules", "result", _RESULTS)
        self.checkpoints = self._counters("checkpoints", "Checkpoints signed", "result", _RESULTS)
        self.overridden = Counter(
            "policykit_overridden", "Decisions that used an override", registry=self.registry
        )
        self.refusals = Counter(
            "policykit_refusals", "Requests refused", ["status"], registry=self.registry
        )
        self.seconds = Histogram(
            "policykit_decision_seconds",
            "Time to decide on a job and store the record",
            buckets=_SECONDS,
            registry=self.registry,
        )

    def gauge(self, name: str, help: str, read: Callable[[], float]) -> None:
        Gauge(f"policykit_{name}", help, registry=self.registry).set_function(read)

    def _counters(
        self, name: str, help: str, label: str, values: tuple[str, ...]
    ) -> dict[str, Counter]:
        counter = Counter(f"policykit_{name}", help, [label], registry=self.registry)
        return {value: counter.labels(value) for value in values}
