"""A drift check for a terminal, and as data."""

from collections.abc import Iterator

from policykit.core.published import Data, finding_data
from policykit.drift.model import Drift, Drifted
from policykit.output.diagnostics import findings_lines
from policykit.output.style import Style
from policykit.review.diff.model import Diff
from policykit.review.diff.render import diff_data, diff_lines

_OUTCOMES = {
    Drifted.NO: ("has not drifted", "green"),
    Drifted.YES: ("has drifted", "red"),
    Drifted.UNDECIDED: ("may have drifted: it is undecided", "yellow"),
}


def drift_data(drift: Drift) -> Data:
    install = drift.install
    return diff_data(Diff(drift.roles)) | {
        "grew": drift.grew,
        "drifted": str(drift.drifted),
        "install": {"id": install.id, "account_id": install.account_id, "region": install.region},
        "region_assumed": drift.region_assumed,
        "findings": list(map(finding_data, drift.findings)),
    }


def drift_lines(drift: Drift, style: Style, verbose: bool) -> Iterator[str]:
    *roles, _outcome = diff_lines(Diff(drift.roles), style, verbose)
    yield from roles
    yield from findings_lines(drift.findings, style, verbose)
    install, (outcome, look) = drift.install, _OUTCOMES[drift.drifted]
    name = f"install `{install.id}`" if install.id else "the install"
    place = ", ".join(filter(None, (install.account_id, install.region)))
    if drift.region_assumed and drift.drifted is Drifted.NO:
        outcome += ", provided that this is its region: `--region` checks that too"
    yield style(f"{name}{f' ({place})' if place else ''} {outcome}", look)
