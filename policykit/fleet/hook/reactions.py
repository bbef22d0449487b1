"""Runs an install's packages on an incoming event, and starts the drift checks they ask for."""

import asyncio
import logging
from contextlib import ExitStack, closing
from functools import partial

from msgspec import to_builtins

from policykit.admission.hook.model import RefusedError
from policykit.admission.hook.service import Hook
from policykit.checks.rules.selection import Engine, Rules
from policykit.core.errors import PolicykitError
from policykit.core.published import Data, finding_data
from policykit.fleet import inventory, releases, stacks
from policykit.fleet.checking import Outcome as Proof
from policykit.fleet.drift import DriftSources, check_install
from policykit.fleet.hook.apart import Apart
from policykit.fleet.model import FleetInstall, Release
from policykit.fleet.tables import Fleet
from policykit.log import Emitted, Outcome, Received, Record
from policykit.packages.events import EventRules, Reaction
from policykit.store import StoreError

_RULE_SECONDS = 30
_DRIFT_SECONDS = 1800
_LOGGER = logging.getLogger(__name__)


class Reactor:
    """Drift checks run one at a time. Requests for an install that is waiting share one check."""

    def __init__(
        self, hook: Hook, fleet: Fleet, location: str, sources: DriftSources, cleanup: ExitStack
    ) -> None:
        self._hook, self._fleet, self._sources = hook, fleet, sources
        self._rules = cleanup.enter_context(closing(Apart(location, _RULE_SECONDS)))
        self._drift = cleanup.enter_context(closing(Apart(location, _DRIFT_SECONDS)))
        self._waiting: dict[str, Data] = {}
        self._checking: asyncio.Task[None] | None = None

    async def react(self, record: Record) -> None:
        """Each result is logged once, however often an event is sent."""
        entry = record.entry
        if not (isinstance(entry, Received) and (id := entry.install)):
            return
        found = await self._hook.blocking(partial(self._packages, id))
        if not found:
            return
        install, packages = found
        try:
            reaction = await self._rules.run(partial(_reaction, entry.event, install, packages))
        except RefusedError as cause:
            reaction = Reaction(Proof.unchecked("event", cause.problems[0]).findings)
        if await self._hook.blocking(partial(self._logged, reaction, install, record.seq)):
            self._waiting.setdefault(id, {"record": record.seq})
            self._checking = self._checking or asyncio.create_task(self._check_drift())

    def _packages(self, id: str) -> tuple[FleetInstall, list[Release]] | None:
        with self._fleet.reading() as transaction:
            if not (stack := stacks.stacks(self._fleet, [id], transaction).get(id)):
                return None
            return inventory.install(self._fleet, id, transaction), [one.release for one in stack]

    def _logged(self, reaction: Reaction, install: FleetInstall, seq: int) -> bool:
        """Whether a drift check was asked for, for the first time."""
        results = [("event.finding", finding_data(finding)) for finding in reaction.findings]
        results += [("drift.requested", to_builtins(request)) for request in reaction.drift]
        events = [
            Emitted(
                type=kind,
                id=f"{seq}.{number}",
                subject=install.id,
                install=install.id,
                tenant=install.tenant,
                data={"record": seq} | data,
            )
            for number, (kind, data) in enumerate(results)
        ]
        stored = self._fleet.log.append(events) if events else []
        return any(one.outcome is Outcome.NEW for one in stored[len(reaction.findings) :])

    async def _check_drift(self) -> None:
        while self._waiting:
            id = next(iter(self._waiting))
            try:
                await self._drift.run(partial(_drift, id, self._sources, self._waiting.pop(id)))
            except PolicykitError as fault:
                fields = {"install": id, "error": str(fault)}
                _LOGGER.error("a drift check was not logged", extra={"fields": fields})
        self._checking = None


def _reaction(
    event: Data, install: FleetInstall, packages: list[Release], fleet: Fleet
) -> Reaction:
    """One package that does not load keeps no other from running."""
    parts = []
    for release in packages:
        try:
            loaded = [releases.load(fleet, release).rules]
            with ExitStack() as cleanup:
                rules = EventRules(Rules(loaded=loaded, engine=Engine.EMBEDDED), cleanup)
                parts.append(rules.react(event, to_builtins(install)))
        except StoreError:
            raise
        except PolicykitError as cause:
            parts.append(Reaction(Proof.unchecked(str(release), cause.problems[0]).findings))
    findings = tuple(finding for part in parts for finding in part.findings)
    return Reaction(findings, tuple(request for part in parts for request in part.drift))


def _drift(id: str, sources: DriftSources, cause: Data, fleet: Fleet) -> None:
    check_install(fleet, id, sources, cause=cause)
