"""Deciding on runner jobs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from datetime import date
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from policykit.admission.decision import Decision
from policykit.admission.gate import Gate
from policykit.admission.runner.desk import Desk, Unrecorded
from policykit.admission.runner.remote import Remote
from policykit.checks.rules.selection import Rules
from policykit.core.errors import error
from policykit.jobs.model import Job
from policykit.jobs.reader import read_job

if TYPE_CHECKING:
    from policykit.app.model import App
    from policykit.review.approval.model import Approval


def admit(
    *jobs: Job | str | PathLike[str],
    app: App | str | PathLike[str] | None = None,
    rules: Rules | None = None,
    toggles: Mapping[str, bool] | None = None,
    checkov: bool = False,
    today: date | None = None,
    approval: Approval | None = None,
    preflight: bool = False,
    log: str | PathLike[str] | None = None,
) -> Decision:
    """One decision on all the jobs. A path names a file that holds a job or a bare payload.

    `toggles` has, by id, the roles that the customer has switched on or off. `preflight` also
    proves that the job's role has what a plan needs. `log` is a path or a PostgreSQL URL.
    """
    read = _read(jobs)
    with local_desk(app, rules, toggles, checkov, today, approval, preflight, log) as desk:
        return desk.decide(read)


def ask_hook(remote: Remote, *jobs: Job | str | PathLike[str]) -> Decision:
    """The decision of a running hook. Raises `PolicykitError` if it does not clearly give one."""
    return remote_desk(remote).decide(_read(jobs))


def remote_desk(remote: Remote) -> Desk:
    from policykit.admission.runner.client import Client

    return Client(remote)


@contextmanager
def local_desk(
    app: App | str | PathLike[str] | None,
    rules: Rules | None,
    toggles: Mapping[str, bool] | None,
    checkov: bool,
    today: date | None,
    approval: Approval | None,
    preflight: bool,
    log: str | PathLike[str] | None,
    keep_output: bool = False,
) -> Iterator[Desk]:
    if isinstance(app, str | PathLike):
        from policykit.api.loading import load

        app = load(app)
    with ExitStack() as cleanup:
        gate = Gate(
            app, rules or Rules(), cleanup, checkov=checkov, approval=approval, preflight=preflight
        )
        desk = Unrecorded(gate, today or date.today(), toggles or {})
        if log is None:
            yield desk
            return
        from policykit.admission.runner.recorded import Recorded
        from policykit.log import Log
        from policykit.store import Access, Database

        yield Recorded(desk, Log(cleanup.enter_context(Database(log, Access.CREATE))), keep_output)


def _read(jobs: tuple[Job | str | PathLike[str], ...]) -> list[Job]:
    if not jobs:
        raise error("name at least one job")
    return [job if isinstance(job, Job) else read_job(Path(job)) for job in jobs]
