"""Counts a fleet's results by tenant, environment, package and rule."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence

from msgspec import Struct

from policykit.core.findings import Finding, Severity
from policykit.fleet.checking import Checked, FleetResult, Outcome
from policykit.fleet.checking.results import RuleCount
from policykit.fleet.model import Layer

_MOST_COLUMNS = 6


class Tally(Struct, frozen=True):
    name: str
    installs: Sequence[Checked]
    failed: int
    undecided: int

    @classmethod
    def of(cls, name: str, installs: Sequence[Checked]) -> "Tally":
        counts = Counter(one.outcome.status for one in installs)
        return cls(name, installs, counts["failed"], counts["undecided"])

    @property
    def passed(self) -> int:
        return len(self.installs) - self.failed - self.undecided

    @property
    def by_environment(self) -> Mapping[str, "Tally"]:
        return {tally.name: tally for tally in _tallies(self.installs, _environment)}


class Cause(Struct, frozen=True):
    """Installs that fail for the same rules, with the findings of the first."""

    tally: Tally
    findings: Sequence[Finding]


class Posture(Struct, frozen=True, kw_only=True):
    """Each list has the worst first."""

    whole: Tally
    without_baseline: int
    environments: Sequence[Tally]
    columns: Sequence[str]
    """The largest environments."""
    tenants: Sequence[Tally]
    packages: Sequence[Tally]
    rules: Sequence[RuleCount]
    causes: Sequence[Cause]

    @classmethod
    def of(cls, result: FleetResult) -> "Posture":
        installs = result.installs
        environments = _tallies(installs, _environment)
        largest = sorted(environments, key=lambda tally: (-len(tally.installs), tally.name))
        failing = _tallies([one for one in installs if not one.outcome.passed], _failed_rules)
        return cls(
            whole=Tally.of("", installs),
            without_baseline=sum(
                all(held.layer is not Layer.BASELINE for held in one.stack) for one in installs
            ),
            environments=environments,
            columns=[tally.name for tally in largest[:_MOST_COLUMNS]],
            tenants=_tallies(installs, lambda one: [one.install.tenant]),
            packages=_tallies(installs, _packages),
            rules=result.rules,
            causes=[Cause(tally, _worst(tally.installs[0].outcome)) for tally in failing],
        )


def _tallies(installs: Iterable[Checked], names: Callable[[Checked], list[str]]) -> list[Tally]:
    groups: dict[str, list[Checked]] = {}
    for one in installs:
        for name in names(one):
            groups.setdefault(name, []).append(one)
    tallies = (Tally.of(name, members) for name, members in groups.items())
    return sorted(tallies, key=lambda tally: (-tally.failed, -tally.undecided, tally.name))


def _environment(one: Checked) -> list[str]:
    return [one.install.environment]


def _packages(one: Checked) -> list[str]:
    return [
        f"{held.release} ({', '.join(filter(None, [held.layer, held.release.tenant]))})"
        for held in one.stack
    ]


def _failed_rules(one: Checked) -> list[str]:
    rules = sorted({finding.rule for finding in _worst(one.outcome)})
    version = one.install.app_version
    return [f"{', '.join(rules)} in {one.install.app.rpartition('/')[2]} {version}".rstrip()]


def _worst(outcome: Outcome) -> list[Finding]:
    live = [finding for finding in outcome.findings if not finding.waived]
    worst = live[0].severity if live else Severity.ERROR
    return [finding for finding in live if finding.severity is worst]
