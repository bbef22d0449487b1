"""The tables of rollouts. Whatever changes here is logged in the same transaction."""

from collections.abc import Iterable, Sequence
from functools import cache

from msgspec.structs import replace

from policykit.fleet.model import Assignment, Release
from policykit.fleet.rollout.model import ACTIVE, Rollout, State, Status, Target
from policykit.fleet.rollout.published import rollout_data
from policykit.fleet.tables import Fleet, decoded, encoded
from policykit.log import Emitted
from policykit.store import Schema, Transaction

SCHEMA = Schema(
    "rollouts",
    [
        [
            """CREATE TABLE rollouts (
                id TEXT PRIMARY KEY, position BIGINT NOT NULL, name TEXT NOT NULL,
                state TEXT NOT NULL, rollout TEXT NOT NULL)""",
            "CREATE INDEX rollouts_state ON rollouts (state)",
            # `holder` is the attempt that works on the install. Only a due install has one.
            """CREATE TABLE rollout_targets (
                rollout TEXT REFERENCES rollouts, id TEXT, tenant TEXT NOT NULL,
                wave BIGINT NOT NULL, batch BIGINT NOT NULL, previous TEXT,
                status TEXT NOT NULL, reasons TEXT NOT NULL, holder TEXT,
                PRIMARY KEY (rollout, id))""",
            "CREATE INDEX rollout_targets_status ON rollout_targets (rollout, status, batch)",
            "CREATE INDEX rollout_held ON rollout_targets (rollout) WHERE holder IS NOT NULL",
            # Versions of which an unfinished move may have left infrastructure in an account.
            """CREATE TABLE rollout_traces (
                name TEXT, id TEXT, release TEXT, PRIMARY KEY (name, id, release))""",
            "CREATE TABLE rollout_workers (id TEXT PRIMARY KEY, beats BIGINT NOT NULL)",
        ]
    ],
)


def insert(
    transaction: Transaction, rollout: Rollout, targets: Sequence[Target], batches: Sequence[int]
) -> None:
    [(last,)] = transaction.rows("SELECT coalesce(max(position), 0) FROM rollouts")
    row = [rollout.id, last + 1, rollout.name, rollout.state.value, encoded(rollout)]
    transaction.execute("INSERT INTO rollouts VALUES (?, ?, ?, ?, ?)", row)
    rows = (
        (rollout.id, one.id, one.tenant, one.wave, batch, one.previous and encoded(one.previous))
        for one, batch in zip(targets, batches, strict=True)
    )
    sql = "INSERT INTO rollout_targets VALUES (?, ?, ?, ?, ?, ?, 'pending', '[]', NULL)"
    transaction.execute_many(sql, rows)


def save(fleet: Fleet, transaction: Transaction, rollout: Rollout, change: str) -> Rollout:
    """Stores and logs a change of its state. The result has today's counts."""
    row = [rollout.state.value, encoded(replace(rollout, counts={})), rollout.id]
    transaction.execute("UPDATE rollouts SET state = ?, rollout = ? WHERE id = ?", row)
    rollout = counted(transaction, rollout)
    tenant, data = rollout.started_by.tenant, rollout_data(rollout)
    event = Emitted(type=f"rollout.{change}", subject=rollout.id, tenant=tenant, data=data)
    fleet.record(transaction, [event])
    return rollout


def halt(fleet: Fleet, transaction: Transaction, rollout: Rollout, reason: str) -> Rollout:
    state = State.HALTING if held_batches(transaction, rollout) else State.HALTED
    return save(fleet, transaction, replace(rollout, state=state, reason=reason), state.value)


def rollouts(transaction: Transaction, where: str = "1 = 1", *values: str) -> list[Rollout]:
    """Newest first, and without their counts."""
    if not transaction.has_table("rollouts"):
        return []
    sql = f"SELECT rollout FROM rollouts WHERE {where} ORDER BY position DESC"
    return [decoded(text, Rollout) for (text,) in transaction.rows(sql, values)]


def rollout(transaction: Transaction, id: str) -> Rollout:
    return rollouts(transaction, "id = ?", id)[0]


def active(transaction: Transaction) -> list[Rollout]:
    return rollouts(transaction, "state IN (?, ?, ?)", *(state.value for state in ACTIVE))


def counted(transaction: Transaction, rollout: Rollout) -> Rollout:
    sql = "SELECT status, count(*) FROM rollout_targets WHERE rollout = ? GROUP BY status"
    rows = transaction.rows(sql, [rollout.id])
    return replace(rollout, counts={Status(status): count for status, count in rows})


def targets(
    transaction: Transaction, rollout: Rollout, where: str = "1 = 1", *values: object
) -> list[Target]:
    sql = (
        "SELECT id, tenant, wave, previous, status, reasons FROM rollout_targets "
        f"WHERE rollout = ? AND {where}"
    )
    rows = transaction.rows(sql, [rollout.id, *values])
    assignment = cache(lambda text: text and decoded(text, Assignment))
    found = [
        Target(
            key,
            tenant,
            wave,
            assignment(previous),
            Status(status),
            decoded(reasons, tuple[str, ...]),
        )
        for key, tenant, wave, previous, status, reasons in rows
    ]
    return sorted(found, key=lambda target: (target.wave, target.id))


def install_ids(transaction: Transaction, rollout: Rollout) -> set[str]:
    rows = transaction.rows("SELECT id FROM rollout_targets WHERE rollout = ?", [rollout.id])
    return {key for (key,) in rows}


def held_batches(transaction: Transaction, rollout: Rollout) -> list[int]:
    sql = "SELECT DISTINCT batch FROM rollout_targets WHERE rollout = ? AND holder IS NOT NULL"
    return sorted(batch for (batch,) in transaction.rows(sql, [rollout.id]))


def traces(transaction: Transaction, name: str, ids: Iterable[str]) -> dict[str, list[Release]]:
    found: dict[str, list[Release]] = {key: [] for key in ids}
    if transaction.has_table("rollout_traces"):
        sql = "SELECT id, release FROM rollout_traces WHERE name = ? ORDER BY release"
        for key, text in transaction.rows(sql, [name]):
            if key in found:
                found[key].append(decoded(text, Release))
    return found
