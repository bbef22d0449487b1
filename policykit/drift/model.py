"""What a drift check is told, and what it finds."""

from collections.abc import Mapping, Sequence
from enum import StrEnum

from msgspec import Struct, field

from policykit.app.install import Install
from policykit.core.findings import Finding, Severity, Verdict
from policykit.review.diff.model import Change, Diff, RoleDiff

UNREAD = "drift-unread"


class Expected(Struct, frozen=True, kw_only=True):
    """What the customer gave the stack, where that is not its default."""

    enable: Sequence[str] = ()
    """The ids of roles that are meant to be on."""
    disable: Sequence[str] = ()
    runner: str | None = None
    """The principal that a stack compiled with `--roles-only` trusts. Its rights are not read."""
    values: Mapping[str, str] = field(default_factory=dict)
    """The value of each sensitive input, and of each template expression that is no input."""


class Drifted(StrEnum):
    NO = "no"
    YES = "yes"
    UNDECIDED = "undecided"


class Drift(Struct, frozen=True):
    install: Install
    """With the id, account and region that were given, or else found."""
    roles: tuple[RoleDiff, ...] = ()
    """The app's roles, and any other identity that differs, the runner's included."""
    findings: tuple[Finding, ...] = ()
    region_assumed: bool = False
    """Whether the region was read from the runner's policy, so that the result rests on it."""

    @property
    def drifted(self) -> Drifted:
        verdicts = {f.verdict for f in self.findings if f.severity is not Severity.NOTE}
        changed = any(role.access.gained or role.access.lost for role in self.roles)
        if changed or Verdict.VIOLATED in verdicts:
            return Drifted.YES
        same = all(role.change is Change.SAME for role in self.roles)
        return Drifted.NO if same and not verdicts else Drifted.UNDECIDED

    @property
    def grew(self) -> bool:
        """Access grew, or it could not be proved that it did not."""
        return Diff(self.roles).grew or any(f.severity is Severity.ERROR for f in self.findings)
