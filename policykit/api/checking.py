"""Checking apps."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from policykit.api.loading import StrPath, loaded
from policykit.app.model import App
from policykit.checks.baseline import Baseline, baseline_text, read_baseline
from policykit.checks.result import AppResult, CheckResult
from policykit.checks.rules.selection import Rules
from policykit.checks.run import Terms, check_app
from policykit.core.errors import PolicykitError, Problem, error
from policykit.core.files import read_source, write_files
from policykit.core.findings import Severity

if TYPE_CHECKING:
    from policykit.review.approval.model import Approval


def check(
    *apps: App | StrPath,
    rules: Rules | None = None,
    promises: Sequence[StrPath] = (),
    approval: Approval | None = None,
    baseline: StrPath | None = None,
    fail_on: Severity | None = None,
    today: date | None = None,
) -> CheckResult:
    """Proves what each app's roles can do, and runs the rules and promises on the result.

    With an `approval`, whatever goes beyond it is an error.
    If only some of the apps can be checked, the result fails and has the others' `problems`.
    """
    if not apps:
        raise error("name at least one app")
    terms = Terms(
        rules=rules or Rules(),
        promises=[read_source(Path(path)) for path in promises],
        baseline=read_baseline(Path(baseline)) if baseline else Baseline(),
        fail_on=fail_on and Severity(fail_on),
        today=today or date.today(),
    )
    results = []
    problems: list[Problem] = []
    for app in apps:
        try:
            results.append(_check(loaded(app), terms, approval))
        except PolicykitError as cause:
            path = app.path if isinstance(app, App) else app
            problems += in_app(path, cause) if len(apps) > 1 else cause.problems
    if not results:
        raise PolicykitError(*problems)
    return CheckResult(tuple(results), tuple(problems))


def _check(app: App, terms: Terms, approval: Approval | None) -> AppResult:
    if approval is None:
        return check_app(app, terms)
    from policykit.review.approval.check import check_approved

    return check_approved(app, terms, approval)


def in_app(path: StrPath, cause: PolicykitError) -> list[Problem]:
    """Among several apps, each problem says which one it is in."""
    return [replace(problem, message=f"{path}: {problem.message}") for problem in cause.problems]


def write_baseline(result: CheckResult, path: StrPath) -> None:
    """Records the findings that are not waived, so that a later check fails only on new ones."""
    known = [(a.proofs.app.name, f) for a in result.apps for f in a.findings if not f.waived]
    write_files(Path(path).parent, {Path(path).name: baseline_text(known)})
