"""Holds each job to its install's app and current packages."""

import math
import time
from collections import OrderedDict
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import cache, partial
from pathlib import Path

from msgspec.structs import replace

from policykit.admission.decision import Decision, Judged
from policykit.admission.hook.model import Edition, LoadedRules, failure
from policykit.admission.hook.sources import Files, OneGate
from policykit.app.model import App
from policykit.app.roles import CloudName
from policykit.checks.packages import RulePackage
from policykit.core.errors import PolicykitError, error
from policykit.fleet import inventory, releases, stacks
from policykit.fleet.apps import app_of
from policykit.fleet.model import FleetInstall, Release
from policykit.fleet.tables import Fleet, encoded
from policykit.fleet.toggles import toggles
from policykit.jobs.model import Job
from policykit.review.pack.snapshot import Snapshot, declared_only, filled
from policykit.store import Database, StoreError

_GATES_PER_WORKER = 64
_EMPTY_SECONDS = 0.1


class FleetRules:
    """The operator's files, and the fleet in the log's database once it has had an install.

    A running hook never goes back to the files alone.
    """

    def __init__(self, files: Files, location: str) -> None:
        self._files, self._location = files, location
        self._in_use = self._has_installs()

    def stamp(self, besides: Sequence[Path]) -> object:
        # While the database is down, nothing is allowed anyway.
        with suppress(StoreError):
            self._in_use = self._in_use or self._has_installs()
        return self._files.stamp(besides), self._in_use

    def load(self, cleanup: ExitStack) -> LoadedRules:
        # An install's gate is made at its first job, when a file may since have been broken.
        return _Gates(self._files.read_once(), self._location, self._in_use, cleanup)

    def _has_installs(self) -> bool:
        with Database(self._location) as database:
            return _has_installs(database)


def _has_installs(database: Database) -> bool:
    with database.reading() as transaction:
        return bool(transaction.rows("SELECT 1 FROM fleet_installs LIMIT 1"))


def _in_install(app: App, install: FleetInstall) -> App:
    """The operator's app, with the install's values before the operator's."""
    values = filled(declared_only(install.values, app), app.install)
    cloud = install.cloud or app.cloud
    with suppress(PolicykitError):
        again = app_of(replace(install, app=str(app.path), cloud=cloud), values)
        if again.digest == app.digest:
            return replace(again, scps=app.scps)
    # Its files have changed since they were loaded. This copy cannot follow an absolute path.
    return replace(replace(Snapshot.exact(app), cloud=cloud).load(values), path=app.path)


class _Gates:
    """One worker's. It asks the database about every job, so a change counts at once."""

    def __init__(self, files: Files, location: str, in_use: bool, cleanup: ExitStack) -> None:
        self._files, self._location, self._common = files, location, files.load(cleanup)
        self.edition = self._common.edition
        self._in_use, self._empty_until = in_use, -math.inf
        # Not before the first job, since a connection does not survive a fork.
        self._database = cache(lambda: cleanup.enter_context(Database(location)))
        self._fleet = cache(lambda: Fleet(self._database()))
        self._revision = -1
        self._packages: dict[Release, RulePackage] = {}
        self._gates: OrderedDict[object, tuple[OneGate, ExitStack]] = OrderedDict()
        cleanup.callback(self._close)

    def warm(self) -> None:
        self._common.warm()
        # This connects to nothing. It imports the driver, which would slow each worker's first job.
        with suppress(StoreError):
            Database(self._location).close()

    def decide(self, job: Job) -> tuple[Decision, Edition]:
        if self._is_empty():
            return self._common.decide(job)
        try:
            install, packages = self._current(job)
            gate = self._gate(install, packages)
        except StoreError:
            return self._denial(job, "the fleet's database cannot be read")
        except PolicykitError as cause:
            return self._denial(job, cause.problems[0].message)
        if install.cloud is CloudName.AWS and install.account:
            if job.account not in (None, install.account):
                return self._denial(job, f"`{install.id}` is not in the account `{job.account}`")
            job = replace(job, account=install.account)
        return gate.decide(job)

    def _is_empty(self) -> bool:
        """The first install counts even if the reload that it causes fails."""
        if not self._in_use and (now := time.monotonic()) > self._empty_until:
            with suppress(StoreError):
                self._in_use = _has_installs(self._database())
                self._empty_until = now + _EMPTY_SECONDS
        return not self._in_use

    def _denial(self, job: Job, why: str) -> tuple[Decision, Edition]:
        return Decision((failure(why),), (Judged(job),)), self.edition

    def _current(self, job: Job) -> tuple[FleetInstall, list[RulePackage]]:
        if not job.install:
            raise error("this hook serves a fleet, so a job must name its `install`")
        fleet = self._fleet()
        if (revision := fleet.revision()) != self._revision:
            # A key may no longer be trusted.
            self._revision, self._packages = revision, {}
        with fleet.reading() as transaction:
            install = inventory.install(fleet, job.install, transaction)
            held = [a.release for a in stacks.stacks(fleet, [install.id], transaction)[install.id]]
            for release in {*held} - self._packages.keys():
                self._packages[release] = releases.load(fleet, release, transaction).rules
        return install, [self._packages[release] for release in held]

    def _gate(self, install: FleetInstall, packages: list[RulePackage]) -> OneGate:
        key = encoded(install), *(package.digest for package in packages)
        if key not in self._gates:
            rules, app = self._files.rules(), self._files.app
            files = replace(
                self._files,
                app=partial(_in_install, app(), install) if app else partial(app_of, install),
                rules=lambda: replace(rules, loaded=(*rules.loaded, *packages)),
                toggles={**self._files.toggles, **toggles(install)},
            )
            with ExitStack() as cleanup:
                self._gates[key] = files.gate(cleanup), cleanup.pop_all()
            if len(self._gates) > _GATES_PER_WORKER:
                self._gates.popitem(last=False)[1][1].close()
        self._gates.move_to_end(key)
        return self._gates[key][0]

    def _close(self) -> None:
        for _, cleanup in self._gates.values():
            cleanup.close()
