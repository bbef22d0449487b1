"""Finding the installs that a principal may see."""

from collections.abc import Iterable

from policykit.core.errors import Problem
from policykit.core.wording import listed
from policykit.fleet.model import EVERY_INSTALL, FleetInstall, NotFoundError, Selection
from policykit.fleet.tables import Fleet, decoded
from policykit.store import Transaction


def installs(
    fleet: Fleet, selection: Selection = EVERY_INSTALL, within: Transaction | None = None
) -> list[FleetInstall]:
    """In the order of their ids. Raises `NotFoundError` for an id that names none."""
    found = existing(fleet, selection.ids, within)
    if missing := sorted((selection.ids or set()) - found.keys()):
        raise NotFoundError(Problem(f"there is no install {listed(missing)}"))
    return [found[key] for key in sorted(found) if selection.matches(found[key])]


def install(fleet: Fleet, id: str, within: Transaction | None = None) -> FleetInstall:
    return installs(fleet, Selection(ids=frozenset([id])), within)[0]


def existing(
    fleet: Fleet, ids: Iterable[str] | None, within: Transaction | None = None
) -> dict[str, FleetInstall]:
    """Those of these installs, or of all, that there are."""
    with fleet.reading(within) as transaction:
        rows = fleet.own_rows(transaction, "SELECT id, install FROM fleet_installs", ids)
        return {key: decoded(text, FleetInstall) for key, text in rows}
