"""Judges the promises of signed packages, which no waiver of the vendor's covers."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from policykit.checks.packages import RulePackage
from policykit.checks.promises import Promise, PromiseResult, judge
from policykit.checks.proofs import Proofs
from policykit.checks.settings import app_settings
from policykit.core.errors import PolicykitError
from policykit.core.findings import Finding, Severity, Verdict


def package_promises(packages: Iterable[RulePackage], proofs: Proofs) -> Iterator[PromiseResult]:
    app = proofs.app
    for source in (source for package in packages for source in package.promises(app.cloud)):
        for promise in app_settings(replace(app, settings=source)).promises:
            try:
                yield from judge([promise], proofs, waivable=False)
            except PolicykitError as cause:
                # One package meets many apps, and this one lacks the role.
                yield PromiseResult(promise, promise.role.value, _unjudged(promise, cause))


def _unjudged(promise: Promise, cause: PolicykitError) -> Finding:
    return Finding(
        "promise",
        Severity.ERROR,
        promise.role.value,
        f"the promise that role `{promise.role.value}` {promise.words} is undecided",
        promise.span,
        Verdict.UNDECIDED,
        notes=(cause.problems[0].message,),
        waivable=False,
    )
