"""Each install's packages: the security team's baseline, and its owner's on top."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache, partial

from msgspec import to_builtins

from policykit.core.errors import Problem
from policykit.core.published import Data
from policykit.fleet import inventory, releases
from policykit.fleet.model import (
    Assignment,
    FleetInstall,
    ForbiddenError,
    Layer,
    Release,
    Selection,
    Stack,
)
from policykit.fleet.tables import Fleet, decoded, encoded
from policykit.log import Emitted
from policykit.store import Transaction

Before = dict[str, Assignment | None]
"""What each install had under a package's name."""


def stacks(
    fleet: Fleet, ids: Iterable[str] | None = None, within: Transaction | None = None
) -> dict[str, Stack]:
    """Of those of these installs, or of all, that the principal may see."""
    select = "SELECT id, assignment FROM fleet_installs LEFT JOIN fleet_assignments USING (id)"
    read = cache(partial(decoded, kind=Assignment))
    found: dict[str, list[Assignment]] = {}
    with fleet.reading(within) as transaction:
        for key, text in fleet.own_rows(transaction, select, ids):
            found.setdefault(key, []).extend([read(text)] if text else [])
    return {key: _stack(assignments) for key, assignments in found.items()}


def stacked(stack: Stack, name: str, assignment: Assignment | None) -> Stack:
    """What a stack would be after `assign`."""
    others = [one for one in stack if one.release.name != name]
    return _stack([*others, assignment] if assignment else others)


def assign(
    fleet: Fleet,
    ids: Collection[str],
    name: str,
    assignment: Assignment | None,
    within: Transaction | None = None,
    cause: Data | None = None,
) -> Before:
    """Gives all of these installs, or none, this version of a package. None takes it away.

    Only an install that changes gets an event, to whose data `cause` is added.
    """
    with fleet.writing(within) as transaction:
        installs, before = _allowed(fleet, ids, name, assignment, transaction)
        changed = [one for one in installs if before[one.id] != assignment]
        sql = "DELETE FROM fleet_assignments WHERE id = ? AND name = ?"
        transaction.execute_many(sql, [(one.id, name) for one in changed])
        if assignment:
            text = encoded(assignment)
            sql = "INSERT INTO fleet_assignments VALUES (?, ?, ?)"
            transaction.execute_many(sql, [(one.id, name, text) for one in changed])
        events = [_event(one, name, before[one.id], assignment, cause or {}) for one in changed]
        fleet.record(transaction, events)
    return before


def require_assignable(
    fleet: Fleet,
    ids: Collection[str],
    name: str,
    assignment: Assignment | None,
    within: Transaction | None = None,
) -> Before:
    """Raises and returns what `assign` would, and changes nothing."""
    with fleet.reading(within) as transaction:
        return _allowed(fleet, ids, name, assignment, transaction)[1]


def _allowed(
    fleet: Fleet,
    ids: Collection[str],
    name: str,
    assignment: Assignment | None,
    transaction: Transaction,
) -> tuple[list[FleetInstall], Before]:
    installs = inventory.installs(fleet, Selection(ids=frozenset(ids)), transaction)
    before = _named(stacks(fleet, ids, transaction), name)
    if any(one and one.layer is Layer.BASELINE for one in (assignment, *before.values())):
        fleet.require_security(f"change `{name}` in the baseline")
    if assignment:
        if assignment.release.name != name:
            raise ValueError(f"{assignment.release} is not a version of {name}")
        releases.require(fleet, assignment.release, transaction)
        _require_same_tenant(assignment.release, installs)
    return installs, before


def _require_same_tenant(release: Release, installs: Sequence[FleetInstall]) -> None:
    for install in installs:
        if release.tenant not in (None, install.tenant):
            message = f"`{release}` belongs to `{release.tenant}`, and `{install.id}` does not"
            raise ForbiddenError(Problem(message))


def _named(found: Mapping[str, Stack], name: str) -> Before:
    return {
        key: next((one for one in stack if one.release.name == name), None)
        for key, stack in found.items()
    }


def _stack(assignments: Iterable[Assignment]) -> Stack:
    return tuple(sorted(assignments, key=lambda one: (one.layer is Layer.OWNER, one.release.name)))


def _event(
    install: FleetInstall, name: str, old: Assignment | None, new: Assignment | None, cause: Data
) -> Emitted:
    return Emitted(
        type="package.assigned" if new else "package.unassigned",
        subject=install.id,
        install=install.id,
        tenant=install.tenant,
        data={**cause, "package": name, "from": to_builtins(old), "to": to_builtins(new)},
    )
