"""The baseline that an install gets when it joins a selection, so that none arrives bare."""

from collections.abc import Sequence

from msgspec import Struct, to_builtins

from policykit.fleet import releases, stacks
from policykit.fleet.model import Assignment, FleetInstall, Layer, Release, Selection
from policykit.fleet.tables import Fleet, decoded, encoded
from policykit.log import Emitted
from policykit.store import Transaction


class Default(Struct, frozen=True):
    selection: Selection
    release: Release

    def covers(self, install: FleetInstall) -> bool:
        return self.selection.matches(install) and self.release.tenant in (None, install.tenant)


def defaults(fleet: Fleet, within: Transaction | None = None) -> list[Default]:
    """Oldest first. Of two for one package that cover an install, the later counts."""
    fleet.require_security("see the defaults")
    with fleet.reading(within) as transaction:
        rows = transaction.rows("SELECT selection, release FROM fleet_defaults ORDER BY position")
    return [Default(decoded(wanted, Selection), decoded(held, Release)) for wanted, held in rows]


def set_default(
    fleet: Fleet,
    selection: Selection,
    name: str,
    release: Release | None,
    within: Transaction | None = None,
) -> Release | None:
    """Call it when a selection's baseline has moved. It returns what would undo it."""
    fleet.require_security("change the baseline")
    with fleet.writing(within) as transaction:
        known = [one for one in defaults(fleet, transaction) if one.release.name == name]
        before = next((one.release for one in known if one.selection == selection), None)
        if before == release and (not release or known[-1].selection == selection):
            return before
        key = [name, encoded(selection)]
        transaction.execute("DELETE FROM fleet_defaults WHERE name = ? AND selection = ?", key)
        if release:
            releases.require(fleet, release, transaction)
            [(last,)] = transaction.rows("SELECT coalesce(max(position), 0) FROM fleet_defaults")
            row = [last + 1, *key, encoded(release)]
            transaction.execute("INSERT INTO fleet_defaults VALUES (?, ?, ?, ?)", row)
        data = {"selection": selection, "from": before, "to": release}
        plain = to_builtins(data, order="deterministic")
        fleet.record(transaction, [Emitted(type="default.changed", subject=name, data=plain)])
    return before


def apply_defaults(fleet: Fleet, installs: Sequence[FleetInstall], within: Transaction) -> None:
    """Adds what their baselines lack. A version that is already there is a rollout's to move."""
    known = defaults(fleet, within)
    current = stacks.stacks(fleet, [install.id for install in installs], within)
    lacking: dict[Release, list[str]] = {}
    for install in installs:
        has = {one.release.name for one in current[install.id] if one.layer is Layer.BASELINE}
        due = {one.release.name: one.release for one in known if one.covers(install)}
        for name in sorted(due.keys() - has):
            lacking.setdefault(due[name], []).append(install.id)
    for release, ids in lacking.items():
        assignment = Assignment(release, Layer.BASELINE)
        stacks.assign(fleet, ids, release.name, assignment, within, {"cause": "default"})
