"""Checks one app: proves its roles, runs the rules, judges the promises, applies the waivers."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from datetime import date

from msgspec import Struct
from msgspec.structs import replace

from policykit.app.model import App
from policykit.checks.app import app_findings
from policykit.checks.baseline import Baseline
from policykit.checks.declared import declared_findings
from policykit.checks.facts import app_data, role_item
from policykit.checks.package_promises import package_promises
from policykit.checks.promises import PromiseResult, judge, role_promises
from policykit.checks.proofs import Proofs, prove
from policykit.checks.result import AppResult
from policykit.checks.rules.rule_set import RuleSet
from policykit.checks.rules.selection import Rules
from policykit.checks.settings import Settings, app_settings
from policykit.checks.waivers import binding, expired_waivers, lenient, unused_waivers, waive
from policykit.clouds.native import never_conflicts
from policykit.core.findings import Finding, Severity, Verdict
from policykit.core.source import Source
from policykit.core.summary import worst_first
from policykit.core.wording import listed


class Terms(Struct, frozen=True, kw_only=True):
    """What an app is checked against, beside its own settings."""

    rules: Rules
    promises: Sequence[Source]
    baseline: Baseline
    fail_on: Severity | None
    today: date
    binding_packages: Sequence[str] = ()
    """Those of `rules.packages` that the customer asks for, so that no waiver counts."""


def check_app(app: App, terms: Terms) -> AppResult:
    settings = app_settings(app)
    customer = [app_settings(replace(app, settings=source)) for source in terms.promises]
    proofs = prove(app)
    promises = [
        *judge(settings.promises, proofs),
        *judge([p for own in customer for p in own.promises], proofs, waivable=False),
        *package_promises(terms.rules.loaded, proofs),
    ]
    packages = [name for own in (settings, *customer) for name in own.packages]
    with ExitStack() as cleanup:
        rules = RuleSet(terms.rules, app, packages, cleanup)
        declared = declared_findings(app, proofs, rules, settings.waivers)
        found = worst_first([*_findings(app, proofs, promises, rules), *declared])
    asked = [name for own in customer for name in own.packages]
    bound = binding(found, [*terms.binding_packages, *asked])
    findings = terms.baseline.apply(app.name, _after_waivers(app, bound, settings, terms.today))
    fail_on = terms.fail_on or max(
        (own.fail_on for own in (settings, *customer)), key=lambda severity: severity.rank
    )
    # A role's `never` is listed with the promises; `never_conflicts` words its finding.
    listed_promises = (*judge(role_promises(proofs), proofs), *promises)
    return AppResult(proofs, settings, worst_first(findings), listed_promises, fail_on)


def _findings(
    app: App, proofs: Proofs, promises: Sequence[PromiseResult], rules: RuleSet
) -> Iterator[Finding]:
    """In the order in which a reader should meet them."""
    yield from _unproved(proofs)
    yield from never_conflicts(proofs.app, proofs.prover)
    roles = [role_item(proved) for proved in proofs.roles if proved.in_stack]
    yield from rules.judge(roles, {"app": app_data(app)}).findings
    yield from (result.finding for result in promises if result.finding)
    yield from proofs.prover.findings()
    yield from rules.broken_guardrails()
    yield from proofs.app.findings
    yield from app_findings(app)


def _unproved(proofs: Proofs) -> Iterator[Finding]:
    if proofs.lacking:
        cloud = proofs.app.cloud
        yield Finding(
            "nothing-checked",
            Severity.ERROR,
            "app",
            f"nothing is proved of {listed(role.id for role in proofs.lacking)} on `{cloud}`",
            proofs.lacking[0].name.span,
            Verdict.UNDECIDED,
            help=f'write the roles for it, with `cloud_platform = "{cloud}"`, or as `[[grants]]`',
        )


def _after_waivers(
    app: App, found: Sequence[Finding], settings: Settings, today: date
) -> list[Finding]:
    return [
        *waive(lenient(found, settings.warn_when_undecided), settings.waivers, today),
        *expired_waivers(settings.waivers, today),
        *unused_waivers(settings.waivers, found, today, app),
    ]
