"""Runs a package's rules on incoming CloudEvents."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack

from msgspec import Struct
from msgspec.structs import replace

from policykit.checks.packages import EVENT, RulePackage
from policykit.checks.rules.engines import RegoEngine, Runnable
from policykit.checks.rules.queries import Form, Query, shipped_queries
from policykit.checks.rules.results import finding_of, undecided
from policykit.checks.rules.selection import Rules
from policykit.core.errors import PolicykitError
from policykit.core.findings import Finding, Severity, Verdict
from policykit.core.published import Data
from policykit.engines.rego import UNDEFINED, Module
from policykit.jobs.model import Facet, Item

DRIFT = "check_drift"


class DriftRequest(Struct, frozen=True):
    rule: str
    reason: str


class Reaction(Struct, frozen=True):
    findings: tuple[Finding, ...] = ()
    drift: tuple[DriftRequest, ...] = ()
    """Each asks for a drift check of the event's install."""


class EventRules:
    """Compiles once, for any number of events. `cleanup` stops what was started."""

    def __init__(self, rules: Rules, cleanup: ExitStack) -> None:
        engine = RegoEngine(rules, cleanup)
        self._queries = [pair for package in rules.loaded for pair in _queries(package, engine)]

    def react(self, event: Data, install: Data | None = None) -> Reaction:
        """Rules read `input.event` and `input.install`. One that fails is an undecided finding."""
        subject = str(event.get("subject") or event.get("id") or "event")
        input = {"event": event, **({"install": install} if install else {})}
        item = Item(subject=subject, facet=Facet.JOB, input=input, bare={})
        findings, drift = [], []
        for program, query in self._queries:
            for found in _results(program, query, item):
                if query.path.endswith(f".{DRIFT}") and found.verdict is Verdict.VIOLATED:
                    drift.append(DriftRequest(found.rule, found.message))
                else:
                    findings.append(replace(found, waivable=False))
        return Reaction(tuple(findings), tuple(drift))


def _queries(package: RulePackage, engine: RegoEngine) -> Iterator[tuple[Runnable, Query]]:
    if sources := package.rego(EVENT):
        program, _ = engine.compile(sources)
        yield from ((program, query) for query in event_queries(program.modules))


def event_queries(modules: Sequence[Module]) -> list[Query]:
    return [*shipped_queries(modules, Form.PACKAGED), *_drift_queries(modules)]


def _drift_queries(modules: Iterable[Module]) -> Iterator[Query]:
    for module in modules:
        rule = next((rule for rule in module.rules if rule.name == DRIFT), None)
        if rule and module.metadata and (name := module.metadata.custom.get("id")):
            path = ".".join(["data", *module.package, DRIFT])
            yield Query(str(name), path, Form.PACKAGED, Severity.ERROR, rule.span)


def _results(program: Runnable, query: Query, item: Item) -> list[Finding]:
    try:
        results = program.evaluate(query.path, item.input)
    except PolicykitError as cause:
        return [undecided(query, item, f"the rule failed: {cause.problems[0].message}")]
    if isinstance(results, list):
        return [finding_of(query, item, result) for result in results]
    why = f"`{query.path}` is not a set of messages"
    return [] if results is UNDEFINED else [undecided(query, item, why)]
