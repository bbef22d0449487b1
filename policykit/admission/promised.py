"""The promises of signed packages, at the gate: one that is not proved stops every job."""

from collections.abc import Sequence

from policykit.app.model import App
from policykit.checks.package_promises import package_promises
from policykit.checks.packages import RulePackage
from policykit.checks.proofs import prove
from policykit.core.findings import Finding, Severity, Verdict


def unkept_promises(packages: Sequence[RulePackage], app: App | None) -> list[Finding]:
    promising = [package for package in packages if package.promises(app.cloud if app else r"\w+")]
    if app is None:
        return list(map(_without_app, promising))
    results = package_promises(promising, prove(app)) if promising else ()
    return [result.finding for result in results if result.finding]


def _without_app(package: RulePackage) -> Finding:
    return Finding(
        "promise",
        Severity.WARNING,
        package.name,
        f"the promises of `{package}` are about an app's roles, and were not judged",
        verdict=Verdict.UNDECIDED,
        help="add `--app DIR`",
        waivable=False,
    )
