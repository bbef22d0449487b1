"""Checks an app under an approval."""

from contextlib import ExitStack

from msgspec.structs import replace

from policykit.app.model import App
from policykit.checks.result import AppResult
from policykit.checks.run import Terms, check_app
from policykit.core.summary import worst_first
from policykit.review.approval.model import Approval
from policykit.review.approval.standing import Standing


def check_approved(app: App, terms: Terms, approval: Approval) -> AppResult:
    standing = Standing(approval, app)
    known = {source.text for source in terms.promises}
    # Another app lacks the roles that the promises name, and is refused without them.
    carried = approval.additions.promise_sources if standing.applies else []
    with ExitStack() as cleanup:
        terms = replace(
            terms,
            rules=standing.rules(terms.rules, cleanup),
            promises=[*terms.promises, *(s for s in carried if s.text not in known)],
            binding_packages=standing.packages,
        )
        result = check_app(standing.app, terms)
    # The baseline is the vendor's too, and so silences no more than their waivers do.
    found = (f if f.waivable else replace(f, waived=False) for f in standing.bound(result.findings))
    return replace(result, findings=worst_first([*standing.app_findings(terms.today), *found]))
