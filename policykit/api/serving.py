"""Starting the admission hook. `policykit.server` puts it on a port."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from datetime import date
from functools import partial
from pathlib import Path

from policykit.admission.hook.model import RuleSource
from policykit.admission.hook.service import Hook, HookOptions
from policykit.admission.hook.sources import Files
from policykit.api.approving import load_approval
from policykit.api.loading import StrPath, load
from policykit.app.install import Install
from policykit.checks.rules.selection import Rules
from policykit.core.errors import error
from policykit.log import Log
from policykit.packages.locking import DEFAULT_LOCK, with_locked
from policykit.store import Access, Database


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
        log_name=Path(log).name,
    )


@contextmanager
def open_hook(source: RuleSource, log: StrPath, options: HookOptions) -> Iterator[Hook]:
    """Loads the rules, and opens the log, which is created if need be."""
    with ExitStack() as cleanup:
        database = cleanup.enter_context(Database(log, Access.CREATE))
        yield Hook(source, Log(database), options, cleanup)
