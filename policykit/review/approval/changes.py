"""Which changes need the customer's approval. `check`, the gate and the report all ask here."""

from collections.abc import Iterator

from msgspec.structs import replace

from policykit.app.model import App
from policykit.core.findings import Finding, Severity, Verdict
from policykit.core.wording import listed
from policykit.review.diff.compare import compare_apps
from policykit.review.diff.model import Change, ConfigChange, Diff, RoleDiff

_HELP = "take it back, or send the customer `policykit report --since` to approve"


def changes(approved: App | None, app: App) -> Diff:
    """Both are in one install. A gain that a service control policy hides today still counts."""
    return compare_apps(approved and replace(approved, scps=()), replace(app, scps=()))


def unapproved(diff: Diff) -> list[Finding]:
    """Empty only if the new version is proved to allow no more than the old."""
    roles = (finding for role in diff.roles for finding in _role_findings(role))
    return [*roles, *(change_finding(change) for change in diff.changes if not change.harmless)]


def change_finding(change: ConfigChange) -> Finding:
    finding = _finding(change.subject, change.message, change.in_doubt)
    return replace(finding, location=change.location)


def _role_findings(role: RoleDiff) -> Iterator[Finding]:
    name, gained = role.role, role.access.gained
    grown = [change for change in role.capabilities if change.grew]
    if role.change is Change.ADDED:
        finding = _finding(name, f"role `{name}` is new")
    elif not role.grew:
        return
    elif gained:
        actions = listed(action for group in gained for action in group.actions)
        finding = _finding(name, f"role `{name}` gained access to {actions}")
    elif grown:
        doubt = all(change.in_doubt for change in grown)
        finding = _finding(name, f"for role `{name}`, {grown.pop(0)}", doubt)
    else:
        finding = _finding(name, f"role `{name}` may have gained access", in_doubt=True)
    witness = tuple(group.example for group in gained[:1])
    place = next((label.span for request in witness for label in request.sources), None)
    notes = (*map(str, grown), *role.access.undecided)
    yield replace(finding, location=place, witness=witness, notes=notes)


def _finding(subject: str, what: str, in_doubt: bool = False) -> Finding:
    return Finding(
        "unapproved-change",
        Severity.ERROR,
        subject,
        f"not approved: {what}",
        verdict=Verdict.UNDECIDED if in_doubt else Verdict.VIOLATED,
        help=_HELP,
        waivable=False,
    )
