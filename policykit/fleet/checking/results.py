"""What checking a fleet returns."""

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct, structs

from policykit.core.errors import Problem
from policykit.core.findings import Finding, Severity, Verdict
from policykit.core.summary import Summary
from policykit.fleet.model import FleetInstall, Stack


class Outcome(Struct, frozen=True, eq=False):
    """One proof. In a shared one, what differs is a placeholder, such as `<install-id>`."""

    findings: tuple[Finding, ...]
    summary: Summary
    passed: bool

    @classmethod
    def unchecked(cls, subject: str, problem: Problem) -> "Outcome":
        finding = Finding(
            "nothing-checked",
            Severity.ERROR,
            subject,
            f"nothing is proved of this install: {problem.message}",
            problem.span,
            Verdict.UNDECIDED,
            help=problem.help,
            waivable=False,
        )
        return cls((finding,), Summary.of([finding]), passed=False)

    @property
    def status(self) -> str:
        """`passed`, `failed`, or `undecided` if no error that fails it is known to be real."""
        if self.passed:
            return "passed"
        errors = {f.verdict for f in self.findings if f.severity is Severity.ERROR and not f.waived}
        return "undecided" if errors == {Verdict.UNDECIDED} else "failed"


class Checked(Struct, frozen=True):
    install: FleetInstall
    stack: Stack
    outcome: Outcome


class RuleCount(Struct, frozen=True):
    rule: str
    severity: Severity
    verdict: Verdict
    installs: Sequence[FleetInstall]
    example: Finding


class FleetResult(Struct, frozen=True):
    installs: tuple[Checked, ...]

    @property
    def passed(self) -> bool:
        return bool(self.installs) and all(one.outcome.passed for one in self.installs)

    @property
    def outcomes(self) -> list[Outcome]:
        return list(dict.fromkeys(one.outcome for one in self.installs))

    @property
    def statuses(self) -> dict[str, int]:
        counts = Counter(one.outcome.status for one in self.installs)
        return {status: counts[status] for status in ("passed", "failed", "undecided")}

    @property
    def summary(self) -> Summary:
        """A finding counts once for each install that has it."""
        rows = [structs.astuple(one.outcome.summary) for one in self.installs]
        return Summary(*map(sum, zip(*rows, strict=True))) if rows else Summary.of([])

    @property
    def rules(self) -> list[RuleCount]:
        """The installs on which each rule has a finding that is not waived, worst first."""
        hit: dict[tuple[str, Severity, Verdict], tuple[list[FleetInstall], Finding]] = {}
        for one in self.installs:
            live = (f for f in reversed(one.outcome.findings) if not f.waived)
            for key, finding in {(f.rule, f.severity, f.verdict): f for f in live}.items():
                hit.setdefault(key, ([], finding))[0].append(one.install)
        counts = [RuleCount(*key, *found) for key, found in hit.items()]
        return sorted(counts, key=lambda c: (c.severity.rank, -len(c.installs), c.rule, c.verdict))
