"""What really ran in a period, summed up for a report."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Generic, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from policykit.core.signing import PublicKey
from policykit.log import chain
from policykit.log.chain import Record
from policykit.log.entries import Action, Decided, Finished, LoggedJob, Overridden
from policykit.log.queries import commonest
from policykit.log.sources import snapshot
from policykit.log.statements import Checkpoint
from policykit.log.tables import microseconds
from policykit.log.verification import Verification, verify

T = TypeVar("T")
_MOST_REASONS = 5


class Some(Struct, Generic[T], frozen=True):
    """The earliest of a list that may be long."""

    items: Sequence[T]
    left_out: int

    @property
    def total(self) -> int:
        return len(self.items) + self.left_out


class Reason(Struct, frozen=True):
    rule: str
    message: str


class Run(Struct, frozen=True, kw_only=True):
    """A job, the decision on it, and how it ended."""

    seq: int
    time: datetime
    job: LoggedJob
    decision: str
    reasons: Some[Reason]
    """Its findings that are errors or undecided, and not waived."""
    overrides: Sequence[str]
    action: Action | None
    result: Finished | None = None
    """None if the runner reported none."""


class OverrideUse(Struct, frozen=True, kw_only=True):
    seq: int
    time: datetime
    override: Overridden
    revoked: datetime | None = None
    jobs: int = 0
    """How many jobs of the period it lifted a finding for."""


class Activity(Struct, frozen=True, kw_only=True):
    """`msgspec.to_builtins` makes it JSON, and `msgspec.convert` reads that back."""

    since: datetime | None
    until: datetime | None
    install: str | None
    first: datetime | None
    """When the first job of the period was decided."""
    last: datetime | None
    jobs: int
    """A retry counts if its answer changed. Dry runs do not, here or below."""
    dry_runs: int
    by_decision: Mapping[str, int]
    by_type: Mapping[str, int]
    by_role: Mapping[str, int]
    denials: Some[Run]
    let_through: Some[Run]
    """Jobs that were allowed only because of warn mode."""
    break_glass: Some[Run]
    """Jobs that asked for a break-glass role, allowed or not."""
    actions: Some[Run]
    overrides: Some[OverrideUse]
    """Those in force at some time in the period."""
    verification: Verification
    """Of the whole log. Unless it is intact, the rest sums up records that cannot be trusted."""


def activity(
    location: str | os.PathLike[str],
    *,
    since: datetime | None = None,
    until: datetime | None = None,
    install: str | None = None,
    keys: Sequence[PublicKey] = (),
    kept: Sequence[Checkpoint] = (),
    most: int = 50,
) -> Activity:
    """Sums up a database or an export, from `since` to just before `until`.

    No list has more than `most` items. A time without a zone is in UTC.
    """
    tally = _Tally(since, until, most)
    with snapshot(location) as log:
        verification = verify(log, keys, kept)
        for row in log.rows():
            record = chain.decoded(row[-1])
            if record and install in (None, record.entry.install):
                tally.add(record)
    return Activity(
        since=since,
        until=until,
        install=install,
        first=tally.first,
        last=tally.last,
        jobs=tally.decisions.total(),
        dry_runs=tally.dry_runs,
        by_decision={word: tally.decisions[word] for word in ("allow", "deny")},
        by_type=commonest(tally.types),
        by_role=commonest(tally.roles),
        denials=tally.runs("denials"),
        let_through=tally.runs("let_through"),
        break_glass=tally.runs("break_glass"),
        actions=tally.runs("actions"),
        overrides=tally.overrides(),
        verification=verification,
    )


class _Tally:
    def __init__(self, since: datetime | None, until: datetime | None, most: int) -> None:
        self._since, self._until, self._most = since, until, most
        self.first: datetime | None = None
        self.last: datetime | None = None
        self.dry_runs = 0
        self.decisions: Counter[str] = Counter()
        self.types: Counter[str] = Counter()
        self.roles: Counter[str] = Counter()
        self._sizes: Counter[str] = Counter()
        self._listed: dict[str, list[Run]] = {}
        self._awaited: dict[tuple[str | None, str], int] = {}
        self._results: dict[int, Finished] = {}
        self._overrides: dict[str, OverrideUse] = {}

    def add(self, record: Record) -> None:
        match entry := record.entry:
            case Decided(job=job):
                # A result belongs to the job's last decision, and not to one that was revised.
                self._awaited.pop((job.install, job.id), None)
                if self._overlaps(record.time, record.time):
                    self._add_job(record, entry)
            case Finished(job=job) if job.id and (job.install, job.id) in self._awaited:
                seq = self._awaited[job.install, job.id]
                if not (entry.not_run and seq in self._results):
                    self._results[seq] = entry
            case Overridden(change="created"):
                use = OverrideUse(seq=record.seq, time=record.time, override=entry)
                self._overrides[entry.id] = use
            case Overridden() if entry.id in self._overrides:
                self._overrides[entry.id] = replace(self._overrides[entry.id], revoked=record.time)

    def runs(self, name: str) -> Some[Run]:
        listed = self._listed.get(name, [])
        runs = [replace(run, result=self._results.get(run.seq)) for run in listed]
        return Some(runs, self._sizes[name] - len(runs))

    def overrides(self) -> Some[OverrideUse]:
        uses = [
            use
            for use in self._overrides.values()
            if self._overlaps(use.time, min(filter(None, [use.override.expires, use.revoked])))
        ]
        return _some(uses, self._most)

    def _overlaps(self, start: datetime, end: datetime) -> bool:
        return not (
            (self._since and microseconds(end) < microseconds(self._since))
            or (self._until and microseconds(start) >= microseconds(self._until))
        )

    def _add_job(self, record: Record, entry: Decided) -> None:
        if entry.dry_run:
            self.dry_runs += 1
            return
        self.first, self.last = self.first or record.time, record.time
        self.decisions[entry.decision] += 1
        self.types[entry.job.type or "unknown"] += 1
        self.roles[entry.job.role or "unknown"] += 1
        for name in self._overrides.keys() & entry.overrides:
            use = self._overrides[name]
            self._overrides[name] = replace(use, jobs=use.jobs + 1)
        lists = {
            "denials": entry.decision == "deny",
            "let_through": entry.would_deny,
            "break_glass": entry.break_glass,
            "actions": entry.action is not None or entry.job.type == "action",
        }
        for name in filter(lists.get, lists):
            self._sizes[name] += 1
            if self._sizes[name] <= self._most:
                self._listed.setdefault(name, []).append(_run(record, entry))
                self._awaited[entry.job.install, entry.job.id] = record.seq


def _run(record: Record, entry: Decided) -> Run:
    reasons = [
        Reason(str(finding.get("rule")), str(finding.get("message")))
        for finding in entry.findings
        if not finding.get("waived")
        and (finding.get("severity") == "error" or finding.get("verdict") == "undecided")
    ]
    return Run(
        seq=record.seq,
        time=record.time,
        job=entry.job,
        decision=entry.decision,
        reasons=_some(reasons, _MOST_REASONS),
        overrides=entry.overrides,
        action=entry.action,
    )


def _some(items: Sequence[T], most: int) -> Some[T]:
    return Some(items[:most], len(items[most:]))
