"""What a rollout is asked to do, and how far it has come."""

from collections.abc import Mapping
from datetime import datetime
from enum import StrEnum

from msgspec import Struct

from policykit.fleet.model import EVERY_INSTALL, Assignment, Principal, Release, Selection
from policykit.fleet.rollout.waves import DEFAULT_WAVES

PARALLEL = 4
"""How many batches of one rollout a process works on at a time."""


class RolloutRequest(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    package: str
    """`NAME@VERSION`, or with `remove` only the name."""
    selection: Selection = EVERY_INSTALL
    waves: tuple[int | str, ...] = DEFAULT_WAVES
    """Counts, or percentages of the selection. A last wave takes the rest."""
    max_failures: int | str = 0
    """A count, or a percentage of the installs in the waves so far. One more halts it."""
    accept_findings: bool = False
    """Moves an install even if the version adds errors to its check."""
    remove: bool = False


class State(StrEnum):
    RUNNING = "running"
    HALTING = "halting"
    """It takes up no more installs, and some are still being worked on."""
    HALTED = "halted"
    FINISHED = "finished"
    ROLLING_BACK = "rolling-back"
    ROLLED_BACK = "rolled-back"


ACTIVE = (State.RUNNING, State.HALTING, State.ROLLING_BACK)


class Status(StrEnum):
    PENDING = "pending"
    MOVED = "moved"
    FAILED = "failed"
    """It keeps the version that it had."""
    SKIPPED = "skipped"
    """Something else has changed or removed it since the start."""
    RETURNING = "returning"
    RESTORED = "restored"
    STUCK = "stuck"
    """It could not be rolled back."""


class Target(Struct, frozen=True):
    """One install's part in a rollout."""

    id: str
    tenant: str
    wave: int
    previous: Assignment | None
    status: Status = Status.PENDING
    reasons: tuple[str, ...] = ()


class Rollout(Struct, frozen=True, kw_only=True):
    id: str
    request: RolloutRequest
    name: str
    to: Assignment | None
    waves: tuple[int, ...]
    """How many installs each has."""
    started: datetime
    started_by: Principal
    acting: Principal
    """Who last set it going. Installs are moved with no more than their rights."""
    state: State = State.RUNNING
    reason: str | None = None
    """Why it was halted."""
    backwards: bool = False
    run: int = 1
    """How often it has been set going."""
    is_default: bool = False
    """Whether it has set the baseline of installs that join its selection."""
    earlier_default: Release | None = None
    counts: Mapping[Status, int] = {}

    @property
    def active(self) -> bool:
        return self.state in ACTIVE

    @property
    def due(self) -> Status:
        """The status of the installs that it has yet to deal with."""
        return Status.RETURNING if self.backwards else Status.PENDING

    @property
    def needs_attention(self) -> bool:
        failed = self.count(Status.STUCK if self.backwards else Status.FAILED)
        return bool(failed) or self.state in (State.HALTING, State.HALTED)

    def count(self, *statuses: Status) -> int:
        return sum(self.counts.get(status, 0) for status in statuses)

    def destination(self, target: Target) -> Assignment | None:
        return target.previous if self.backwards else self.to
