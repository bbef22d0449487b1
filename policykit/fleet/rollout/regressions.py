"""The errors that a move would add to an install's check."""

from collections.abc import Collection

from policykit.core.findings import Finding
from policykit.fleet.checking import Checked, check_installs
from policykit.fleet.rollout.moves import Move, errors, reasons
from policykit.fleet.tables import Fleet

Added = dict[str, tuple[str, ...]]


def added_errors(fleet: Fleet, moves: Collection[Move], show_progress: bool = False) -> Added:
    """By install. One that cannot be checked at all is never taken to be no worse."""
    changed = [move for move in moves if move.to != move.current]
    installs = [move.install for move in changed]
    stacks = {move.install.id: move.after for move in changed}
    after = check_installs(fleet, installs, stacks, show_progress=show_progress).installs
    suspect = {one.install.id: one for one in after if errors(one.outcome.findings)}
    stacks = {move.install.id: move.stack for move in changed}
    installs = [one.install for one in suspect.values()]
    added: Added = {move.install.id: () for move in moves}
    for before in check_installs(fleet, installs, stacks, show_progress=show_progress).installs:
        now = suspect[before.install.id]
        known = {_gist(finding, before) for finding in errors(before.outcome.findings)}
        added[now.install.id] = reasons(
            finding
            for finding in now.outcome.findings
            if finding.rule == "nothing-checked" or _gist(finding, now) not in known
        )
    return added


def _gist(finding: Finding, checked: Checked) -> str:
    """The same whether or not the proof was shared, and whichever version is quoted."""
    install, text = checked.install, f"{finding.rule} {finding.subject} {finding.message}"
    for name, value in install.values.values.items():
        text = text.replace(f"<{name}>", value)
    for one in checked.stack:
        text = text.replace(str(one.release), one.release.name)
    return text
