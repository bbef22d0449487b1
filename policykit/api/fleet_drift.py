"""Checking a fleet for drift."""

from pathlib import Path

from policykit.api.fleets import open_fleet
from policykit.api.loading import StrPath
from policykit.core.errors import error
from policykit.core.progress import progress as progress_bar
from policykit.drift.model import Drift, Expected
from policykit.fleet import inventory
from policykit.fleet.drift import DriftSources, check_install
from policykit.fleet.model import EVERY_INSTALL, SECURITY_TEAM, Principal, Selection
from policykit.log import DEFAULT_LOG


def fleet_drift(
    selection: Selection = EVERY_INSTALL,
    *,
    db: StrPath = DEFAULT_LOG,
    credentials: StrPath | None = None,
    exports: StrPath | None = None,
    states: StrPath | None = None,
    expected: Expected | None = None,
    principal: Principal = SECURITY_TEAM,
    progress: bool = False,
) -> dict[str, Drift]:
    """Checks each install from its own export or with its own credentials, and logs each result.

    A failure for one install is undecided, and the others are still checked.
    """
    sources = DriftSources(
        credentials=_directory(credentials),
        exports=_directory(exports),
        states=Path(states) if states else None,
    )
    if not (credentials or exports):
        raise error(
            "there is no way to read an install", help="pass `--credentials` or `--exports`"
        )
    results = {}
    with open_fleet(db, principal) as fleet:
        if not (installs := inventory.installs(fleet, selection)):
            raise error("no install is selected")
        with progress_bar("drift", len(installs), "install", show=progress) as advance:
            for install in installs:
                results[install.id] = check_install(fleet, install.id, sources, expected=expected)
                advance(1)
    return results


def _directory(path: StrPath | None) -> Path | None:
    if path and not Path(path).is_dir():
        raise error(f"{path} is not a directory")
    return Path(path) if path else None
