"""Runs an install's packages on an incoming event, and starts the drift checks they ask for."""

import logging
import queue
import threading
from contextlib import ExitStack

from msgspec import to_builtins

from policykit.checks.rules.selection import Engine, Rules
from policykit.core.errors import PolicykitError
from policykit.core.published import Data, finding_data
from policykit.fleet import inventory, releases, stacks
from policykit.fleet.checking import Outcome as Proof
from policykit.fleet.drift import DriftSources, check_install
from policykit.fleet.model import FleetInstall
from policykit.fleet.tables import Fleet
from policykit.log import Emitted, Outcome, Received, Record
from policykit.packages.events import EventRules, Reaction
from policykit.store import StoreError

_LOGGER = logging.getLogger(__name__)


class Reactor:
    """Drift checks run one at a time. Requests for an install that is waiting share one check."""

    def __init__(self, fleet: Fleet, sources: DriftSources) -> None:
        self._fleet, self._sources = fleet, sources
        self._queue: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._waiting: dict[str, Data] = {}
        self._turn = threading.Lock()
        threading.Thread(target=self._check_drift, daemon=True).start()

    def close(self) -> None:
        self._queue.put(None)

    def react(self, record: Record) -> None:
        """Each result is logged once, however often an event is sent."""
        entry = record.entry
        if not (isinstance(entry, Received) and entry.install):
            return
        if not (install := inventory.existing(self._fleet, [entry.install]).get(entry.install)):
            return
        reaction = self._reaction(entry.event, install)
        results = [("event.finding", finding_data(finding)) for finding in reaction.findings]
        results += [("drift.requested", to_builtins(request)) for request in reaction.drift]
        cause = {"record": record.seq}
        events = [
            Emitted(
                type=kind,
                id=f"{record.seq}.{number}",
                subject=install.id,
                install=install.id,
                tenant=install.tenant,
                data=cause | data,
            )
            for number, (kind, data) in enumerate(results)
        ]
        stored = self._fleet.log.append(events) if events else []
        if any(one.outcome is Outcome.NEW for one in stored[len(reaction.findings) :]):
            with self._turn:
                if self._waiting.setdefault(install.id, cause) is cause:
                    self._queue.put(install.id)

    def _reaction(self, event: Data, install: FleetInstall) -> Reaction:
        """One package that does not load keeps no other from running."""
        parts = []
        for assignment in stacks.stacks(self._fleet, [install.id]).get(install.id, ()):
            try:
                loaded = [releases.load(self._fleet, assignment.release).rules]
                with ExitStack() as cleanup:
                    rules = EventRules(Rules(loaded=loaded, engine=Engine.EMBEDDED), cleanup)
                    parts.append(rules.react(event, to_builtins(install)))
            except StoreError:
                raise
            except PolicykitError as cause:
                unchecked = Proof.unchecked(str(assignment.release), cause.problems[0])
                parts.append(Reaction(unchecked.findings))
        findings = tuple(finding for part in parts for finding in part.findings)
        return Reaction(findings, tuple(request for part in parts for request in part.drift))

    def _check_drift(self) -> None:
        for id in iter(self._queue.get, None):
            with self._turn:
                cause = self._waiting.pop(id)
            try:
                check_install(self._fleet, id, self._sources, cause=cause)
            except PolicykitError as fault:
                fields = {"install": id, "error": str(fault)}
                _LOGGER.error("a drift check was not logged", extra={"fields": fields})
