"""The part of `report.json` whose meaning holds from one release to the next."""

from collections.abc import Iterator

import msgspec
from msgspec import Struct, field

_UNRUN = ("rule-not-run", "rule-not-evaluated")


class _Capability(Struct, frozen=True):
    answer: str
    reach: str | None = None

    def __str__(self) -> str:
        return f"`{self.answer}`" + (f" with reach `{self.reach}`" if self.reach else "")


class _Phase(Struct, frozen=True):
    capabilities: dict[str, _Capability]


class _Role(_Phase, frozen=True):
    id: str
    enabled: bool


class _Finding(Struct, frozen=True):
    rule: str
    subject: str
    verdict: str
    severity: str
    waived: bool


class Claims(Struct, frozen=True):
    digest: str = ""
    roles: tuple[_Role, ...] = ()
    runner: dict[str, _Phase] = field(default_factory=dict)
    findings: tuple[_Finding, ...] = ()
    catalogues: dict[str, str] = field(default_factory=dict)

    @classmethod
    def read(cls, report: bytes) -> "Claims":
        """A report that cannot be read claims nothing, and so is unlike any other."""
        try:
            return msgspec.json.decode(report, type=_Report).apps[0]
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            return cls()

    def answers_unlike(self, own: "Claims") -> str | None:
        """The first difference, as a predicate. A capability that only one release has is none."""
        if self.digest != own.digest:
            return "does not describe the app that the pack holds"
        if [(r.id, r.enabled) for r in self.roles] != [(r.id, r.enabled) for r in own.roles]:
            return "does not list the app's roles as they are"
        stated = dict(self._answers())
        for what, answer in own._answers():
            if stated.get(what, answer) != answer:
                return f"says that {what} is {stated[what]}, but it is {answer}"
        return None

    def findings_unlike(self, own: "Claims") -> str | None:
        lacking = (finding for finding in own.findings if finding not in self.findings)
        return next(
            (f"hides or alters the finding `{f.rule}` on `{f.subject}`" for f in lacking), None
        )

    def unrun_beyond(self, other: "Claims") -> list[str]:
        """What a rule could not be run on here, though it was there."""
        return [f.subject for f in self.findings if f.rule in _UNRUN and f not in other.findings]

    def _answers(self) -> Iterator[tuple[str, _Capability]]:
        holders = {f"role `{role.id}`": role for role in self.roles}
        phases = {f"the runner in `{name}`": phase for name, phase in self.runner.items()}
        for who, holder in (holders | phases).items():
            yield from ((f"`{name}` for {who}", c) for name, c in holder.capabilities.items())


class _Report(Struct):
    apps: tuple[Claims]
