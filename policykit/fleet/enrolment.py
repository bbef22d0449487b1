"""Adding, changing and removing installs.

All of it is the security team's. An install's tenant, labels and app decide which baseline and
which proofs it gets, and trying an id would tell one tenant of another's installs.
"""

from collections.abc import Collection, Mapping, Sequence

from msgspec import Struct, to_builtins

from policykit.core.errors import Problem
from policykit.core.source import Span
from policykit.fleet import defaults, inventory, stacks
from policykit.fleet.model import ConflictError, FleetInstall, Layer, Selection
from policykit.fleet.tables import Fleet, encoded
from policykit.fleet.vetting import vetted
from policykit.log import Emitted

_UPSERT = """INSERT INTO fleet_installs VALUES (?, ?, ?, ?)
    ON CONFLICT (id) DO UPDATE SET owner = excluded.owner, install = excluded.install"""


class Saved(Struct, frozen=True):
    changes: Mapping[str, str]
    """`added`, `changed` or `unchanged`, by id."""
    withheld: tuple[str, ...]
    """The names of the sensitive inputs that were left out."""
    without_baseline: tuple[str, ...]
    """Those installs on which only the shipped packages run."""
    ignored: tuple[Problem, ...] = ()
    """What a file of installs held that means nothing here."""


def save(
    fleet: Fleet, installs: Sequence[FleetInstall], places: Sequence[Span | None] = ()
) -> Saved:
    """Adds or replaces all of these, or none. `places` has where each was written."""
    fleet.require_security("add or change installs")
    spans: Sequence[Span | None] = places or [None] * len(installs)
    ready, withheld = vetted(installs, spans)
    ids = [install.id for install in ready]
    with fleet.writing() as transaction:
        old = inventory.existing(fleet, ids, transaction)
        _require_same_tenants(ready, spans, old)
        changed = [install for install in ready if old.get(install.id) != install]
        rows = [(one.id, one.tenant, one.owner, encoded(one)) for one in changed]
        transaction.execute_many(_UPSERT, rows)
        changes = dict.fromkeys(ids, "unchanged")
        changes |= {one.id: "changed" if one.id in old else "added" for one in changed}
        fleet.record(transaction, [_event(changes[one.id], one) for one in changed])
        defaults.apply_defaults(fleet, changed, transaction)
        found = stacks.stacks(fleet, ids, transaction)
    bare = (key for key in ids if all(one.layer is not Layer.BASELINE for one in found[key]))
    return Saved(changes, withheld, tuple(bare))


def remove(fleet: Fleet, ids: Collection[str]) -> list[FleetInstall]:
    """Forgets installs and their packages. Nothing in their accounts is destroyed."""
    fleet.require_security("remove installs")
    with fleet.writing() as transaction:
        gone = inventory.installs(fleet, Selection(ids=frozenset(ids)), transaction)
        transaction.execute_many("DELETE FROM fleet_installs WHERE id = ?", [[i.id] for i in gone])
        fleet.record(transaction, [_event("removed", install) for install in gone])
    return gone


def _require_same_tenants(
    installs: Sequence[FleetInstall], spans: Sequence[Span | None], old: Mapping[str, FleetInstall]
) -> None:
    help = "give it another id, or first remove it with `policykit fleet remove`"
    if moved := [
        Problem(f"`{new.id}` is an install of the tenant `{old[new.id].tenant}`", span, help)
        for new, span in zip(installs, spans, strict=True)
        if old.get(new.id, new).tenant != new.tenant
    ]:
        raise ConflictError(*moved)


def _event(change: str, install: FleetInstall) -> Emitted:
    """The log is for ever, and an input may yet be marked sensitive, so it gets only names."""
    data = {**to_builtins(install), "inputs": sorted(install.inputs)}
    key = install.id
    return Emitted(
        type=f"install.{change}", subject=key, install=key, tenant=install.tenant, data=data
    )
