"""Emergency overrides: one rule lifted for one install, by a named person, for a while."""

import secrets
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from http import HTTPStatus
from itertools import compress
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

from policykit.admission.hook.model import HOOK_FAILURE, RefusedError
from policykit.admission.hook.tables import changing
from policykit.admission.hook.tokens import Caller
from policykit.core.findings import Finding, Severity, Verdict
from policykit.log import Decided, Entry, Log, Overridden, Stored
from policykit.log.tables import microseconds
from policykit.store import StoreError, Transaction

LONGEST = timedelta(days=7)
_NOT_JUDGED = {HOOK_FAILURE, "nothing-checked", "rule-not-run", "unreadable-job"}
_Text = Annotated[str, Meta(min_length=1, max_length=1000)]


class OverrideRequest(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    install: _Text
    rule: _Text
    person: _Text
    reason: _Text
    expires: Annotated[datetime, Meta(tz=True)]


class Override(OverrideRequest, frozen=True, kw_only=True):
    id: str
    created: datetime
    revoked: datetime | None = None

    def in_force(self, now: datetime) -> bool:
        return self.revoked is None and now < self.expires


class EndedError(Exception):
    """An override ended between the judging of a job and the storing of its decision."""

    def __init__(self, in_force: Sequence[Override]) -> None:
        super().__init__()
        self.in_force = in_force


def lifted(
    findings: Sequence[Finding], overrides: Sequence[Override], install: str | None
) -> tuple[tuple[Finding, ...], list[str]]:
    """The findings with those waived that an override covers, and the ids of the overrides used.

    Only a violation is lifted. Nobody has seen what an undecided rule would have said.
    """
    now = datetime.now(UTC)
    by_rule = {o.rule: o for o in overrides if o.install == install and o.in_force(now)}
    marked, used = [], set()
    for finding in findings:
        denies = finding.severity is Severity.ERROR and not finding.waived
        if denies and finding.verdict is Verdict.VIOLATED and (one := by_rule.get(finding.rule)):
            note = f"overridden by {one.person} until {one.expires:%F %R} UTC: {one.reason}"
            finding = replace(finding, waived=True, notes=(*finding.notes, note))
            used.add(one.id)
        marked.append(finding)
    return tuple(marked), sorted(used)


def stored_overrides(transaction: Transaction, *, ended: bool = False) -> list[Override]:
    """Those in force, oldest first. `ended` adds those that expired or were revoked."""
    since = 0 if ended else microseconds(datetime.now(UTC))
    rows = transaction.rows("SELECT override FROM hook_overrides WHERE ends > ?", [since])
    try:
        overrides = [msgspec.json.decode(text, type=Override) for (text,) in rows]
    except msgspec.DecodeError as cause:
        raise StoreError.of(f"a stored override cannot be read: {cause}") from None
    return sorted((o for o in overrides if ended or not o.revoked), key=lambda o: o.created)


def store_overridden(log: Log, entries: Sequence[Entry]) -> list[Stored | EndedError]:
    """Appends those whose overrides still hold, so that in the log no use follows the end."""
    with log.database.writing() as transaction:
        in_force = stored_overrides(transaction)
        ids = {override.id for override in in_force}
        holds = [ids.issuperset(overrides_used(entry)) for entry in entries]
        stored = iter(log.append([*compress(entries, holds)], transaction))
    return [next(stored) if held else EndedError(in_force) for held in holds]


def overrides_used(entry: Entry) -> Sequence[str]:
    return entry.overrides if isinstance(entry, Decided) else ()


def create(log: Log, asked: OverrideRequest, caller: Caller) -> Override:
    if caller.tenant:
        raise RefusedError(HTTPStatus.FORBIDDEN, "a tenant's token cannot lift a rule")
    now = datetime.now(UTC)
    if fault := _fault(asked, now):
        raise RefusedError(HTTPStatus.BAD_REQUEST, fault)
    caller.install(asked.install)
    asked = replace(asked, expires=asked.expires.astimezone(UTC))
    override = Override(**asdict(asked), id=secrets.token_hex(6), created=now)
    with changing(log) as transaction:
        row = [override.id, microseconds(override.expires), _text(override)]
        transaction.execute("INSERT INTO hook_overrides VALUES (?, ?, ?)", row)
        log.append([_entry("created", override, caller)], transaction)
    return override


def revoke(log: Log, id: str, caller: Caller) -> Override:
    with changing(log) as transaction:
        visible = (o for o in stored_overrides(transaction) if caller.may_touch(o.install))
        if (override := next((o for o in visible if o.id == id), None)) is None:
            raise RefusedError(HTTPStatus.NOT_FOUND, f"no override `{id}` is in force")
        override = replace(override, revoked=datetime.now(UTC))
        row = [_text(override), id]
        transaction.execute("UPDATE hook_overrides SET override = ? WHERE id = ?", row)
        log.append([_entry("revoked", override, caller)], transaction)
    return override


def _fault(asked: OverrideRequest, now: datetime) -> str | None:
    for name in ("install", "rule", "person", "reason"):
        if not ((text := getattr(asked, name)).strip() and text.isprintable()):
            return f"an override needs its `{name}`, as one line of text"
    if "*" in asked.install + asked.rule:
        return "an override is for one install and one rule, and takes no `*`"
    if asked.rule in _NOT_JUDGED:
        return f"`{asked.rule}` says that a job was not judged, which no override lifts"
    if not now < asked.expires <= now + LONGEST:
        return f"an override expires in the future, and within {LONGEST.days} days"
    return None


def _text(override: Override) -> str:
    return msgspec.json.encode(override).decode()


def _entry(change: Literal["created", "revoked"], override: Override, by: Caller) -> Overridden:
    said = {name: getattr(override, name) for name in OverrideRequest.__struct_fields__}
    return Overridden(change=change, id=override.id, actor=by.name, **said)
