"""Calls as the logs show them, and their sum for each role."""

from collections import Counter
from collections.abc import Mapping, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple, Protocol

from msgspec import Struct, field

from policykit.evidence.activity.scopes import Scope, Scopes


class Outcome(Enum):
    USED = auto()
    """The permission was checked and held, even if the call then failed."""
    IMPLIED = auto()
    """No log shows it, but a call that was logged needs it."""
    STARTED = auto()
    """Another record says how it ended."""
    DENIED = auto()
    UNMAPPED = auto()
    """The permission is not known. The call's `action` is the log's own name for it."""


class Call(NamedTuple):
    action: str
    outcome: Outcome
    scopes: Sequence[Scope] = ()
    cause: str = ""
    """The action that implies it."""
    optional: bool = False
    """Whether it is of a kind that is logged only once the customer turns that on."""


class Caller(NamedTuple):
    name: str
    role: str | None = None
    """The id of the app's role. None for anybody else."""
    install_id: str = ""


class Entry(NamedTuple):
    """One record."""

    caller: Caller
    time: str = ""
    calls: Sequence[Call] = ()


class Reader(Protocol):
    """One cloud's log. Its methods raise `ValueError` for what is not a record of it."""

    title: str
    column: str
    """A column, in lower case, by which its CSV form is known."""

    def record(self, record: Mapping[str, Any]) -> Entry: ...

    def row(self, row: Mapping[str, str]) -> Entry:
        """The keys are in lower case."""


class Usage(Struct):
    """All the calls of one action by one role."""

    count: int = 0
    scopes: Scopes = field(default_factory=Scopes)
    causes: set[str] = field(default_factory=set)
    """The actions that imply it."""


class RoleActivity(Struct):
    records: int = 0
    first: str = ""
    last: str = ""
    """Days, as `2026-03-01`. Empty if no record has one."""
    used: dict[str, Usage] = field(default_factory=dict)
    started: dict[str, Usage] = field(default_factory=dict)
    denied: Counter[str] = field(default_factory=Counter)
    unmapped: Counter[str] = field(default_factory=Counter)
    optional: set[str] = field(default_factory=set)
    """The actions seen that are logged only once the customer turns that on."""


class Activity(Struct):
    title: str
    """What the cloud calls its log."""
    roles: dict[str, RoleActivity] = field(default_factory=dict)
    others: int = 0
    other_callers: Counter[str] = field(default_factory=Counter)
    bad: int = 0
    first_bad: list[str] = field(default_factory=list)
    """The place and fault of the first bad records. None quotes its record."""

    @property
    def records(self) -> int:
        return self.others + sum(role.records for role in self.roles.values())
