"""Keeping and checking a fleet of installs."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from datetime import date
from pathlib import Path

from msgspec.structs import replace

from policykit.api.loading import StrPath
from policykit.checks.rules.selection import Engine
from policykit.core import signing
from policykit.core.files import write_files
from policykit.fleet import enrolment, inventory, releases, stacks
from policykit.fleet.checking import FleetResult, check_fleet
from policykit.fleet.enrolment import Saved
from policykit.fleet.model import (
    EVERY_INSTALL,
    SECURITY_TEAM,
    FleetInstall,
    Principal,
    Release,
    Selection,
    Stack,
)
from policykit.fleet.tables import Fleet
from policykit.log import DEFAULT_LOG
from policykit.packages.archive import read_archive
from policykit.store import Access, Database


@contextmanager
def open_fleet(
    db: StrPath = DEFAULT_LOG, principal: Principal = SECURITY_TEAM, access: Access = Access.WRITE
) -> Iterator[Fleet]:
    with Database(db, access, wait=30) as database:
        yield Fleet(database, principal)


def fleet_import(
    path: StrPath,
    *,
    db: StrPath = DEFAULT_LOG,
    defaults: Mapping[str, str] | None = None,
    principal: Principal = SECURITY_TEAM,
) -> Saved:
    """Adds or updates the installs in a CSV or YAML file, or an app's `installs/`: all or none."""
    from policykit.fleet.importing import read_listing

    listing = read_listing(Path(path), defaults or {})
    with open_fleet(db, principal, Access.CREATE) as fleet:
        saved = enrolment.save(fleet, listing.installs, listing.places)
    return replace(saved, ignored=tuple(listing.ignored))


def fleet_list(
    selection: Selection = EVERY_INSTALL,
    *,
    db: StrPath = DEFAULT_LOG,
    principal: Principal = SECURITY_TEAM,
) -> list[tuple[FleetInstall, Stack]]:
    with open_fleet(db, principal, Access.READ) as fleet, fleet.reading() as transaction:
        current = stacks.stacks(fleet, selection.ids, transaction)
        return [(one, current[one.id]) for one in inventory.installs(fleet, selection, transaction)]


def fleet_remove(
    ids: Collection[str], *, db: StrPath = DEFAULT_LOG, principal: Principal = SECURITY_TEAM
) -> list[FleetInstall]:
    """Forgets installs. Nothing in their accounts is destroyed."""
    with open_fleet(db, principal) as fleet:
        return enrolment.remove(fleet, ids)


def fleet_trust(
    key: StrPath,
    *,
    db: StrPath = DEFAULT_LOG,
    for_tenant: str | None = None,
    revoke: bool = False,
    principal: Principal = SECURITY_TEAM,
) -> str:
    """Trusts a public key to sign packages, or stops trusting it. It returns the key's id."""
    public = signing.read_public_key(Path(key))
    with open_fleet(db, principal, Access.WRITE if revoke else Access.CREATE) as fleet:
        if revoke:
            releases.distrust(fleet, signing.key_id(public), for_tenant)
        else:
            releases.trust(fleet, public, for_tenant)
    return signing.key_id(public)


def fleet_add_package(
    archive: StrPath, *, db: StrPath = DEFAULT_LOG, principal: Principal = SECURITY_TEAM
) -> Release:
    """Keeps a signed archive in the fleet's database, from where it can be rolled out."""
    with open_fleet(db, principal) as fleet:
        return releases.add(fleet, read_archive(Path(archive)), str(archive))


def fleet_packages(
    *, db: StrPath = DEFAULT_LOG, principal: Principal = SECURITY_TEAM
) -> list[Release]:
    with open_fleet(db, principal, Access.READ) as fleet:
        return releases.releases(fleet)


def fleet_check(
    selection: Selection = EVERY_INSTALL,
    *,
    db: StrPath = DEFAULT_LOG,
    principal: Principal = SECURITY_TEAM,
    engine: Engine = Engine.AUTO,
    today: date | None = None,
    progress: bool = False,
) -> FleetResult:
    """Proves each install under its own packages. One that cannot be checked has an error."""
    with open_fleet(db, principal, Access.READ) as fleet:
        return check_fleet(fleet, selection, engine=engine, today=today, show_progress=progress)


def write_fleet_report(result: FleetResult, path: StrPath, today: date | None = None) -> Path:
    """Writes one HTML page: to `path` if that ends in `.html`, or else to `fleet.html` in it."""
    from policykit.fleet.report import fleet_html

    file = Path(path) if Path(path).suffix == ".html" else Path(path, "fleet.html")
    return write_files(file.parent, {file.name: fleet_html(result, today or date.today())})[0]
