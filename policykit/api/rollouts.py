"""Moving installs to a package version in waves, and back.

Starting, halting, resuming and rolling back only record the wish, and return at once. The work is
done by `run_rollout`, or by any `rollout_worker` on the same database.
"""

import logging
from collections.abc import Callable
from pathlib import Path

from policykit.api.fleets import open_fleet
from policykit.api.loading import StrPath
from policykit.core.progress import progress as progress_bar
from policykit.fleet.model import SECURITY_TEAM, Principal
from policykit.fleet.rollout import control
from policykit.fleet.rollout.model import Rollout, RolloutRequest, Target
from policykit.fleet.rollout.moves import Directories
from policykit.fleet.rollout.preview import Preview, preview
from policykit.fleet.rollout.worker import PATIENCE_SECONDS, with_default_states, working
from policykit.fleet.tables import Fleet
from policykit.log import DEFAULT_LOG
from policykit.store import Access, StoreError


def start_rollout(
    request: RolloutRequest, *, db: StrPath = DEFAULT_LOG, principal: Principal = SECURITY_TEAM
) -> Rollout:
    with open_fleet(db, principal) as fleet:
        return control.start(fleet, request)


def preview_rollout(
    request: RolloutRequest,
    *,
    db: StrPath = DEFAULT_LOG,
    principal: Principal = SECURITY_TEAM,
    credentials: StrPath | None = None,
    states: StrPath | None = None,
    progress: bool = False,
) -> Preview:
    """A dry run. It proves and plans as the rollout would, and so can take as long."""
    with open_fleet(db, principal, Access.READ) as fleet:
        directories = with_default_states(_directories(credentials, states), fleet.database)
        return preview(fleet, request, directories, progress)


def list_rollouts(
    *, db: StrPath = DEFAULT_LOG, principal: Principal = SECURITY_TEAM
) -> list[Rollout]:
    """Newest first."""
    with open_fleet(db, principal, Access.READ) as fleet:
        return control.rollouts(fleet)


def rollout_status(
    id: str, *, db: StrPath = DEFAULT_LOG, principal: Principal = SECURITY_TEAM
) -> tuple[Rollout, list[Target]]:
    with open_fleet(db, principal, Access.READ) as fleet:
        return control.status(fleet, id)


def halt_rollout(
    id: str, *, db: StrPath = DEFAULT_LOG, principal: Principal = SECURITY_TEAM
) -> Rollout:
    with open_fleet(db, principal) as fleet:
        return control.halt(fleet, id)


def resume_rollout(
    id: str,
    *,
    max_failures: int | str | None = None,
    accept_findings: bool = False,
    db: StrPath = DEFAULT_LOG,
    principal: Principal = SECURITY_TEAM,
) -> Rollout:
    """Its failed installs are tried again."""
    with open_fleet(db, principal) as fleet:
        return control.resume(fleet, id, max_failures, accept_findings)


def roll_back(
    id: str, *, db: StrPath = DEFAULT_LOG, principal: Principal = SECURITY_TEAM
) -> Rollout:
    with open_fleet(db, principal) as fleet:
        return control.roll_back(fleet, id)


def run_rollout(
    id: str,
    *,
    db: StrPath = DEFAULT_LOG,
    principal: Principal = SECURITY_TEAM,
    credentials: StrPath | None = None,
    states: StrPath | None = None,
    progress: bool = False,
) -> Rollout:
    """Works on one rollout until it is at rest. Ctrl-C halts it. DBOS allows one call at a time."""
    directories = _directories(credentials, states)
    with open_fleet(db, principal) as fleet:
        if control.find(fleet, id).active:
            with working(fleet.database, str(db), directories, only=id) as tend:
                try:
                    _follow(fleet, id, tend, progress)
                except KeyboardInterrupt:
                    control.halt(fleet, id)
                    _follow(fleet, id, tend, progress)
        return control.find(fleet, id)


def rollout_worker(
    *,
    db: StrPath = DEFAULT_LOG,
    credentials: StrPath | None = None,
    states: StrPath | None = None,
    patience: float = PATIENCE_SECONDS,
    until: Callable[[], bool] = lambda: False,
) -> None:
    """Works on every rollout, and on those of any worker that is silent for `patience` seconds.

    Give it a process of its own: a workflow's thread can outlive the call.
    """
    log, directories = logging.getLogger("policykit.worker"), _directories(credentials, states)
    with (
        open_fleet(db) as fleet,
        working(fleet.database, str(db), directories, patience=patience) as tend,
    ):
        log.info("working on the rollouts in %s", fleet.database.name)
        trouble = None
        while not until():
            try:
                tend()
                trouble = None
            except StoreError as cause:
                if trouble != str(cause):
                    log.warning("%s; trying again", trouble := str(cause))


def _follow(fleet: Fleet, id: str, tend: Callable[[], bool], show: bool) -> None:
    rollout = control.find(fleet, id)
    left = rollout.count(rollout.due)
    with progress_bar(rollout.state, left, "install", show=show) as advance:
        while tend():
            before, left = left, control.find(fleet, id).count(rollout.due)
            advance(before - left)


def _directories(credentials: StrPath | None, states: StrPath | None) -> Directories:
    return Directories(
        credentials=Path(credentials) if credentials else None,
        states=Path(states) if states else None,
    )
