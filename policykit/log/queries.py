"""Choosing records, and counting them, in SQL."""

from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from typing import Literal

from msgspec import Struct

from policykit.core.errors import error
from policykit.log.tables import indexed, microseconds, rule_mark
from policykit.store import Transaction

_MOST_GROUPS = 100


class Filter(Struct, frozen=True, kw_only=True):
    """Records that meet every condition given."""

    installs: Collection[str] | None = None
    """An empty collection matches nothing. Confine a reader with this, or with `tenant`."""
    tenant: str | None = None
    kinds: Collection[str] | None = None
    job: str | None = None
    type: str | None = None
    """The job's."""
    role: str | None = None
    rule: str | None = None
    """That of one of a decision's findings, or of an override."""
    decision: Literal["allow", "deny"] | None = None
    since: datetime | None = None
    until: datetime | None = None
    """The first moment that is left out."""


class Totals(Struct, frozen=True):
    """Each mapping counts decisions, and has the 100 commonest names."""

    records: int
    allowed: int
    denied: int
    would_deny: int
    """Of those allowed, how many only because of warn mode."""
    by_install: Mapping[str, int]
    by_type: Mapping[str, int]
    by_role: Mapping[str, int]
    by_rule: Mapping[str, int]


def moment(text: str, *, end: bool = False) -> datetime:
    """A time in ISO 8601, in UTC unless it names a zone. A bare date is its start, or its `end`."""
    with suppress(ValueError, OverflowError):
        return datetime.combine(date.fromisoformat(text), time(), UTC) + timedelta(days=end)
    with suppress(ValueError):
        given = datetime.fromisoformat(text.upper())
        return given.replace(tzinfo=given.tzinfo or UTC)
    raise error(f"`{text}` is not a date or a time", help="write 2030-01-31 or 2030-01-31T09:00Z")


def condition(wanted: Filter) -> tuple[str, list[object]]:
    """A WHERE clause, and its values."""
    clauses = ["1 = 1"]
    values: list[object] = []
    for column, names in (("install", wanted.installs), ("kind", wanted.kinds)):
        if names is not None:
            clauses.append(f"{column} IN ({', '.join('?' * len(names)) or 'NULL'})")
            values += map(indexed, names)
    tests = {
        "tenant = ?": wanted.tenant and indexed(wanted.tenant),
        "job = ?": wanted.job and indexed(wanted.job),
        "type = ?": wanted.type and indexed(wanted.type),
        "role = ?": wanted.role and indexed(wanted.role),
        "decision = ?": wanted.decision and indexed(wanted.decision),
        "replace(rules, ?, '') <> rules": None if wanted.rule is None else rule_mark(wanted.rule),
        "time >= ?": wanted.since and microseconds(wanted.since),
        "time < ?": wanted.until and microseconds(wanted.until),
    }
    given = {test: value for test, value in tests.items() if value is not None}
    return " AND ".join([*clauses, *given]), [*values, *given.values()]


def totals(transaction: Transaction, wanted: Filter) -> Totals:
    where, values = condition(wanted)
    columns = "decision, warned, install, type, role, rules"
    sql = f"SELECT count(*), {columns} FROM log_records WHERE {where} GROUP BY {columns}"
    counts: Counter[str | None] = Counter()
    groups: list[Counter[str]] = [Counter() for _ in range(4)]
    would_deny = 0
    for count, decision, warned, *names, marks in transaction.stream(sql, values):
        counts[decision] += count
        would_deny += count * bool(warned)
        if decision:
            rules = [mark.lstrip("\t") for mark in marks.splitlines()]
            for group, keys in zip(groups, [*([name] for name in names), rules], strict=True):
                group.update(dict.fromkeys(filter(None, keys), count))
    return Totals(
        counts.total(), counts["allow"], counts["deny"], would_deny, *map(commonest, groups)
    )


def commonest(counts: Mapping[str, int]) -> dict[str, int]:
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:_MOST_GROUPS])
