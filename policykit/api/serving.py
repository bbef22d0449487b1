"""Starting the admission hook. `policykit.server` puts it on a port."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from datetime import date
from functools import partial
from os import fspath
from pathlib import Path

from policykit.admission.hook.service import Hook, HookOptions
from policykit.admission.hook.sources import Files
from policykit.api.approving import load_approval
from policykit.api.loading import StrPath, load
from policykit.app.install import Install
from policykit.checks.rules.selection import Rules
from policykit.core.errors import error
from policykit.fleet.drift import DriftSources
from policykit.fleet.hook.apart import Apart
from policykit.fleet.hook.reactions import Reactor
from policykit.fleet.hook.rules import FleetRules
from policykit.fleet.hook.tenancy import Tenancy
from policykit.fleet.rollout.moves import Directories
from policykit.fleet.rollout.records import SCHEMA as ROLLOUTS
from policykit.fleet.tables import Fleet
from policykit.packages.locking import DEFAULT_LOCK, with_locked
from policykit.store import Access, Database

_PROOF_SECONDS = 120


def rule_files(
    *,
    app: Path | None,
    rules: Rules,
    install: Install,
    cloud: str | None = None,
    scps: Sequence[Path] = (),
    approval: Path | None = None,
    approval_keys: Sequence[Path] = (),
    toggles: Mapping[str, bool],
    today: date | None = None,
    checkov: bool = False,
    preflight: bool = False,
    lock: Path | None = None,
    trust: Sequence[StrPath] = (),
    log: StrPath,
) -> Files:
    """What `admit` takes, in a form that can be read again whenever a file changes."""
    if approval_keys and not approval:
        raise error("`--approval-key` checks an approval", help="add `--approval FILE`")
    paths = [app, *rules.paths, *scps, approval, *approval_keys]
    paths += [lock or DEFAULT_LOCK, *trust] if rules.packages else []
    return Files(
        app=partial(load, app, install=install, cloud=cloud, scps=scps) if app else None,
        approval=partial(load_approval, approval, *approval_keys) if approval else None,
        rules=partial(with_locked, rules, lock, trust),
        toggles=toggles,
        today=today,
        checkov=checkov,
        preflight=preflight,
        watched=[Path(path) for path in paths if path],
        log=Path(log),
    )


@contextmanager
def open_hook(
    files: Files, log: StrPath, options: HookOptions, sources: DriftSources
) -> Iterator[Hook]:
    """Loads the rules, and opens the log and the fleet, which are created if need be."""
    with ExitStack() as cleanup:
        database = cleanup.enter_context(Database(log, Access.CREATE))
        fleet = Fleet(database)
        database.prepare(ROLLOUTS)
        location = fspath(log)
        proofs = cleanup.enter_context(closing(Apart(location, _PROOF_SECONDS)))
        directories = Directories(credentials=sources.credentials, states=sources.states)
        tenancy = Tenancy(fleet, directories, proofs)
        hook = Hook(FleetRules(files, location), fleet.log, tenancy, options, cleanup)
        hook.on_event.append(Reactor(hook, fleet, location, sources, cleanup).react)
        yield hook
