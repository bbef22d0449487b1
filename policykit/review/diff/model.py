"""The result of a comparison."""

from enum import StrEnum

from msgspec import Struct

from policykit.clouds.interface import Comparison
from policykit.core.capabilities import Capabilities, Capability, CapabilityName, Reach, Route
from policykit.core.source import Span

_STRENGTH = (Route.NO, Route.INDIRECT, Route.DIRECT)


class Change(StrEnum):
    SAME = "same"
    NARROWER = "narrower"
    WIDER = "wider"
    DIFFERENT = "different"
    """Access was both gained and lost."""
    ADDED = "added"
    REMOVED = "removed"
    UNDECIDED = "undecided"

    @classmethod
    def of(cls, access: Comparison) -> "Change":
        if access.gained:
            return cls.DIFFERENT if access.lost else cls.WIDER
        if access.undecided:
            return cls.UNDECIDED
        return cls.NARROWER if access.lost else cls.SAME


class CapabilityChange(Struct, frozen=True):
    name: CapabilityName
    before: Capability
    after: Capability

    @property
    def grew(self) -> bool:
        """Leans towards yes where either side is undecided."""
        was, now = self.before, self.after
        if Route.UNDECIDED in (was.answer, now.answer):
            # Who the cluster itself lets in was unknown before too, so losing the last route
            # through the cloud is no gain. A new route takes a request that is a gain itself.
            closed = self.name is CapabilityName.READ_SYNCED_SECRETS and was.held
            most = was.answer is Route.DIRECT and was.reach is not Reach.INSTALL
            return now.answer is not Route.NO and not (closed or most)
        further = (was.reach, now.reach) == (Reach.INSTALL, Reach.ACCOUNT)
        return further or _STRENGTH.index(now.answer) > _STRENGTH.index(was.answer)

    @property
    def in_doubt(self) -> bool:
        return Route.UNDECIDED in (self.before.answer, self.after.answer)

    def __str__(self) -> str:
        was, now = (
            side.answer + (" in this install" if side.reach is Reach.INSTALL else "")
            for side in (self.before, self.after)
        )
        return f"`{self.name}` was {was}, and is now {now}"


def capability_changes(was: Capabilities, now: Capabilities) -> tuple[CapabilityChange, ...]:
    return tuple(
        CapabilityChange(name, was[name], now[name])
        for name in now
        if (was[name].answer, was[name].reach) != (now[name].answer, now[name].reach)
    )


class RoleDiff(Struct, frozen=True):
    role: str
    change: Change
    access: Comparison
    capabilities: tuple[CapabilityChange, ...] = ()
    renamed_from: str | None = None

    @property
    def grew(self) -> bool:
        if self.change is Change.REMOVED:
            return False
        doubt_or_gain = self.access.gained or self.access.undecided
        return bool(doubt_or_gain) or any(change.grew for change in self.capabilities)


class ConfigChange(Struct, frozen=True):
    """A change beside the roles' own access that a reviewer should see."""

    kind: str
    """`action`, `role-use`, `toggle`, `runner`, `secret`, `stack`, `rule` or `waiver`."""
    subject: str
    message: str
    location: Span | None = None
    grew: bool = False
    """Whether the runner can, or may, do more because of it."""
    in_doubt: bool = False
    harmless: bool = False
    """Whether it is proved to allow nothing new, so that an earlier approval covers it."""


class Diff(Struct, frozen=True):
    roles: tuple[RoleDiff, ...]
    changes: tuple[ConfigChange, ...] = ()

    @property
    def grew(self) -> bool:
        """Access grew, or it could not be proved that it did not."""
        return any(role.grew for role in self.roles) or any(change.grew for change in self.changes)
