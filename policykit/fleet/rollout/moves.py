"""Takes one install's account from one version of a package to another, through the gate."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from datetime import date
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import Struct

from policykit.admission.decision import Decision
from policykit.admission.gate import Gate
from policykit.checks.rules.selection import Rules
from policykit.core.errors import PolicykitError, error
from policykit.core.files import write_files
from policykit.core.findings import Finding, Severity
from policykit.fleet import releases, stacks
from policykit.fleet.credentials import read_credentials
from policykit.fleet.iac import Change, Site, adapter_for, deploy
from policykit.fleet.model import Assignment, FleetInstall, Release, Stack
from policykit.fleet.tables import Fleet
from policykit.jobs.model import Job
from policykit.packages.infrastructure import Infrastructure
from policykit.store import StoreError

_REASONS_KEPT = 20


class Directories(Struct, frozen=True, kw_only=True):
    """What infrastructure needs of the machine that deploys it. Neither is ever stored."""

    credentials: Path | None = None
    """Holds `INSTALL.toml`."""
    states: Path | None = None


class Move(Struct, frozen=True):
    install: FleetInstall
    stack: Stack
    name: str
    to: Assignment | None
    traces: Sequence[Release] = ()
    """Other versions of which the account may hold something."""

    @property
    def after(self) -> Stack:
        return stacks.stacked(self.stack, self.name, self.to)

    @property
    def current(self) -> Assignment | None:
        return next((one for one in self.stack if one.release.name == self.name), None)


class Task(Struct, frozen=True):
    release: Release
    piece: Infrastructure
    destroy: bool

    def __str__(self) -> str:
        return f"{self.release.name}/{self.piece.name}"


class Done(Struct, frozen=True):
    task: Task
    changes: tuple[Change, ...]


class Outcome(Struct, frozen=True):
    reasons: tuple[str, ...] = ()
    """Why the install failed, if it did."""
    done: tuple[Done, ...] = ()


class Packages:
    """Verifies each version once. It is short-lived, since a key can lose its trust."""

    def __init__(self, fleet: Fleet) -> None:
        self.load = cache(partial(releases.load, fleet))
        self._pieces = cache(partial(releases.infrastructure, fleet))
        self._clouds = cache(self._clouds_of)

    def may_deploy(self, release: Release, install: FleetInstall) -> bool:
        return install.cloud in self._clouds(release)

    def tasks(self, move: Move) -> list[Task]:
        """What is dropped goes last, unless another tool is to take over its name and state."""
        wanted = list(self._tasks(move.to.release, move.install, False)) if move.to else []
        earlier = [*([move.current.release] if move.current else []), *move.traces]
        held = {
            (task.piece.name, task.piece.tool): task
            for release in earlier
            for task in self._tasks(release, move.install, True)
        }
        for task in wanted:
            held.pop((task.piece.name, task.piece.tool), None)
        names = {task.piece.name for task in wanted}
        dropped = list(reversed(held.values()))
        for task in dropped:  # An earlier version needs trust only if some of it is to be run.
            self.load(task.release)
        first = [task for task in dropped if task.piece.name in names]
        return [*first, *wanted, *(task for task in dropped if task not in first)]

    def _tasks(self, release: Release, install: FleetInstall, destroy: bool) -> Iterator[Task]:
        for piece in self._pieces(release) if destroy else self.load(release).infrastructure:
            if install.cloud is None:
                raise error(f"`{release}` has infrastructure, and the install has no `cloud`")
            if piece.cloud == install.cloud:
                yield Task(release, piece, destroy)

    def _clouds_of(self, release: Release) -> set[str]:
        try:
            return {piece.cloud for piece in self.load(release).infrastructure}
        except PolicykitError:
            return set()  # Each install will fail by itself, with the reason.


class Deployer(Struct, frozen=True):
    packages: Packages
    directories: Directories
    dry_run: bool = False
    admitted: Callable[[Move, Task], None] = lambda move, task: None
    """Called between the gate and the cloud. If it raises, nothing is applied."""

    def run(self, move: Move) -> Outcome:
        """It stops at the first piece that fails."""
        done: list[Done] = []
        try:
            for task in self.packages.tasks(move):
                changes, denials = self._deploy(move, task)
                if denials:
                    planned = [Done(task, changes)] if self.dry_run else []
                    return Outcome(denials, (*done, *planned))
                done.append(Done(task, changes))
        except StoreError:
            raise
        except PolicykitError as cause:
            return Outcome(tuple(map(str, cause.problems)), tuple(done))
        return Outcome((), tuple(done))

    def _deploy(self, move: Move, task: Task) -> tuple[tuple[Change, ...], tuple[str, ...]]:
        with ExitStack() as cleanup:
            site = self._site(move.install, task, cleanup)
            rules = Rules(loaded=[self.packages.load(one.release).rules for one in move.after])

            def decide(jobs: Sequence[Job]) -> Decision:
                # Without the app: this is none of its components, and runs as none of its roles.
                decision = Gate(None, rules, cleanup).decide(jobs, date.today())
                if decision.allowed and not self.dry_run:
                    self.admitted(move, task)
                return decision

            adapter = cleanup.enter_context(adapter_for(site))
            result = deploy(adapter, decide, destroy=task.destroy, dry_run=self.dry_run)
        denials = reasons(result.decision.findings) if result.decision else ()
        said = (str(site.failure(f"the plan of `{task}` is denied by {one}")) for one in denials)
        return result.changes, tuple(said)

    def _site(self, install: FleetInstall, task: Task, cleanup: ExitStack) -> Site:
        credentials, states = self.directories.credentials, self.directories.states
        if credentials is None:
            raise error(f"`{task}` needs the install's credentials", help="pass `--credentials`")
        if states is None:
            raise error(f"`{task}` needs a place for its state", help="pass `--states`")
        directory = Path(cleanup.enter_context(TemporaryDirectory(prefix="policykit-")))
        write_files(directory, self.packages.load(task.release).files)
        return Site(
            package=task.release.name,
            directory=directory,
            infrastructure=task.piece,
            install=install.values,
            credentials=read_credentials(credentials, install.id),
            states=states,
        )


def errors(findings: Iterable[Finding]) -> list[Finding]:
    """Whether violated or undecided."""
    return [one for one in findings if one.severity is Severity.ERROR and not one.waived]


def reasons(findings: Iterable[Finding]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(f"{f.rule}: {f.message}" for f in errors(findings)))[:_REASONS_KEPT]
