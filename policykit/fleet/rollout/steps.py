"""The steps of a rollout. Each reads what is left to do, so running one again is harmless.

A batch is claimed in one transaction and recorded in another, with its events. Only the latest
claim can record, so a worker that was wrongly taken for dead changes nothing twice.
"""

import secrets
import threading
from collections.abc import Mapping, Sequence
from functools import lru_cache, partial

from msgspec import Struct
from msgspec.structs import replace

from policykit.core.errors import error
from policykit.core.published import Data
from policykit.core.wording import counted
from policykit.fleet import defaults, inventory, stacks
from policykit.fleet.model import Assignment, Layer
from policykit.fleet.rollout import records
from policykit.fleet.rollout.model import Rollout, State, Status, Target
from policykit.fleet.rollout.moves import Deployer, Directories, Move, Outcome, Packages, Task
from policykit.fleet.rollout.published import done_data, task_data
from policykit.fleet.rollout.regressions import Added, added_errors
from policykit.fleet.rollout.waves import amount
from policykit.fleet.tables import Fleet, encoded
from policykit.log import Emitted
from policykit.store import Transaction

_BATCHES_AT_ONCE = 32
_RUNS_REMEMBERED = 8
_CLAIM = "UPDATE rollout_targets SET holder = ? WHERE rollout = ? AND status = ? AND batch = ?"
_SETTLE = """UPDATE rollout_targets SET status = ?, reasons = ?, holder = NULL
    WHERE rollout = ? AND id = ?"""
_CHANGED = "it was removed, or its version or owner changed, after the rollout began"


class _Claim(Struct, frozen=True):
    fleet: Fleet
    rollout: Rollout
    holder: str

    def targets(self, transaction: Transaction) -> list[Target]:
        """Those that are still this claim's."""
        where = "holder IS NOT NULL AND holder = ? AND status = ?"
        return records.targets(
            transaction, self.rollout, where, self.holder, self.rollout.due.value
        )

    def event(self, kind: str, target: Target, data: Data, once: str = "") -> Emitted:
        return Emitted(
            type=kind,
            subject=target.id,
            install=target.id,
            tenant=target.tenant,
            data={"rollout": self.rollout.id, "package": self.rollout.name, **data},
            id=once and f"{self.rollout.id}/{target.id}/{once}",
        )


class Steps:
    """`fleet` is the security team's. Each rollout acts as whoever set it going."""

    def __init__(self, fleet: Fleet, directories: Directories) -> None:
        self._fleet, self._directories = fleet, directories
        self._foreseen = lru_cache(_RUNS_REMEMBERED)(self._foresee)
        self._checking = threading.Lock()

    def next_batches(self, id: str) -> list[int]:
        """Those of one wave that can run side by side. With none, the rollout has come to rest."""
        with self._fleet.writing() as transaction:
            rollout = records.rollout(transaction, id)
            if not rollout.active:
                return []
            halting = rollout.state is State.HALTING
            batches = (records.held_batches if halting else _due_batches)(transaction, rollout)
            if not batches:
                _come_to_rest(self._fleet.acting_as(rollout.acting), transaction, rollout)
            return batches

    def run_batch(self, id: str, batch: int) -> None:
        with self._fleet.writing() as transaction:
            rollout = records.rollout(transaction, id)
            if not rollout.active:
                return
            claim = _Claim(self._fleet.acting_as(rollout.acting), rollout, secrets.token_hex(8))
            begun = " AND holder IS NOT NULL" if rollout.state is State.HALTING else ""
            transaction.execute(_CLAIM + begun, [claim.holder, id, rollout.due.value, batch])
            moves = moves_of(claim.fleet, transaction, rollout, claim.targets(transaction))
        deployer = Deployer(
            Packages(claim.fleet), self._directories, admitted=partial(_about_to_apply, claim)
        )
        checked = not (rollout.backwards or rollout.request.accept_findings)
        added = self._added(claim, moves) if checked and moves else {}
        outcomes = {
            key: Outcome(added[key]) if added.get(key) else deployer.run(move)
            for key, move in moves.items()
        }
        with self._fleet.writing() as transaction:
            if targets := claim.targets(transaction):
                _record(claim, transaction, targets, outcomes)
                _halt_past_threshold(claim.fleet, transaction, id, targets[0].wave)

    def give_up(self, id: str, run: int, reason: str) -> None:
        """For a run whose workflows have all ended before the rollout has."""
        with self._fleet.writing() as transaction:
            rollout = records.rollout(transaction, id)
            if rollout.active and rollout.run == run:
                sql = "UPDATE rollout_targets SET holder = NULL WHERE rollout = ?"
                transaction.execute(sql, [id])
                records.halt(self._fleet.acting_as(rollout.acting), transaction, rollout, reason)

    def _added(self, claim: _Claim, moves: Mapping[str, Move]) -> Added:
        """Proofs are shared best among many, so all of a run's installs are checked together."""
        with self._checking:
            seen, added = self._foreseen(claim.rollout.id, claim.rollout.run)
            stale = {key: move for key, move in moves.items() if seen.get(key) != move}
            anew = added_errors(claim.fleet, stale.values())
        return {key: (anew if key in stale else added)[key] for key in moves}

    def _foresee(self, id: str, run: int) -> tuple[dict[str, Move], Added]:
        with self._fleet.reading() as transaction:
            rollout = records.rollout(transaction, id)
            fleet = self._fleet.acting_as(rollout.acting)
            targets = records.targets(transaction, rollout, "status = 'pending'")
            moves = moves_of(fleet, transaction, rollout, targets)
        return moves, added_errors(fleet, moves.values())


def moves_of(
    fleet: Fleet, transaction: Transaction, rollout: Rollout, targets: Sequence[Target]
) -> dict[str, Move]:
    """For the installs that are still the principal's, and as the rollout found or left them."""
    ids = [target.id for target in targets]
    installs = inventory.existing(fleet, ids, transaction)
    held = stacks.stacks(fleet, ids, transaction)
    traces = records.traces(transaction, rollout.name, ids)
    moves = {}
    for target in targets:
        key, to = target.id, rollout.destination(target)
        if key in installs and installs[key].tenant == target.tenant:
            move = Move(installs[key], held[key], rollout.name, to, traces[key])
            if move.current == target.previous or (
                rollout.backwards and move.current == rollout.to
            ):
                moves[key] = move
    return moves


def _due_batches(transaction: Transaction, rollout: Rollout) -> list[int]:
    """Going back, the last wave comes first."""
    due = "FROM rollout_targets WHERE rollout = ? AND status = ?"
    order = "ORDER BY batch DESC" if rollout.backwards else "ORDER BY batch"
    sql = f"SELECT batch, min(wave) {due} GROUP BY batch {order} LIMIT {_BATCHES_AT_ONCE}"
    rows = transaction.rows(sql, [rollout.id, rollout.due.value])
    return [batch for batch, wave in rows if wave == rows[0][1]]


def _about_to_apply(claim: _Claim, move: Move, task: Task) -> None:
    """Leaves a trace first, so that a rollback finds even what a killed tool has made."""
    with claim.fleet.writing() as transaction:
        targets = [one for one in claim.targets(transaction) if one.id == move.install.id]
        if not moves_of(claim.fleet, transaction, claim.rollout, targets):
            raise error(_CHANGED)
        row = [move.name, move.install.id, encoded(task.release)]
        transaction.execute(
            "INSERT INTO rollout_traces VALUES (?, ?, ?) ON CONFLICT DO NOTHING", row
        )
        once = f"{claim.rollout.run}/{task}/{task.destroy}"
        event = claim.event("infrastructure.admitted", targets[0], task_data(task), once)
        claim.fleet.record(transaction, [event])


def _record(
    claim: _Claim, transaction: Transaction, targets: list[Target], outcomes: Mapping[str, Outcome]
) -> None:
    fleet, rollout = claim.fleet, claim.rollout
    unchanged = moves_of(fleet, transaction, rollout, targets).keys() & outcomes.keys()
    good, bad = (
        (Status.RESTORED, Status.STUCK) if rollout.backwards else (Status.MOVED, Status.FAILED)
    )
    arrived: dict[Assignment | None, list[str]] = {}
    rows, events = [], []
    for target in targets:
        outcome = outcomes.get(target.id, Outcome())
        for done in outcome.done:
            events.append(claim.event("infrastructure.applied", target, done_data(done)))
        status, reasons = (bad if outcome.reasons else good), outcome.reasons
        if target.id not in unchanged:
            status, reasons = Status.SKIPPED, (_CHANGED,)
        if status is good:
            arrived.setdefault(rollout.destination(target), []).append(target.id)
        else:
            events.append(claim.event(f"rollout.install.{status}", target, {"reasons": reasons}))
        rows.append((status.value, encoded(reasons), rollout.id, target.id))
    transaction.execute_many(_SETTLE, rows)
    fleet.record(transaction, events)
    for to, ids in arrived.items():
        stacks.assign(fleet, ids, rollout.name, to, transaction, {"rollout": rollout.id})
        sql = "DELETE FROM rollout_traces WHERE name = ? AND id = ?"
        transaction.execute_many(sql, [(rollout.name, key) for key in ids])


def _halt_past_threshold(fleet: Fleet, transaction: Transaction, id: str, wave: int) -> None:
    rollout = records.rollout(transaction, id)
    sql = "SELECT count(*) FROM rollout_targets WHERE rollout = ? AND status = 'failed'"
    [(failed,)] = transaction.rows(sql, [id])
    limit = rollout.request.max_failures
    if rollout.state is State.RUNNING and failed > amount(limit, sum(rollout.waves[:wave])):
        reason = f"{counted(failed, 'install')} failed by wave {wave}, and the limit is {limit}"
        records.halt(fleet, transaction, rollout, reason)


def _come_to_rest(fleet: Fleet, transaction: Transaction, rollout: Rollout) -> None:
    state, reason = State.FINISHED, rollout.reason
    if rollout.state is State.HALTING:
        state = State.HALTED
    elif stuck := records.counted(transaction, rollout).count(Status.STUCK):
        state, reason = State.HALTED, f"{counted(stuck, 'install')} could not be rolled back"
    elif rollout.backwards:
        state = State.ROLLED_BACK
    elif rollout.started_by.layer is Layer.BASELINE and not rollout.is_default:
        rollout = _make_default(fleet, transaction, rollout)
    records.save(fleet, transaction, replace(rollout, state=state, reason=reason), state.value)


def _make_default(fleet: Fleet, transaction: Transaction, rollout: Rollout) -> Rollout:
    """Unless a later rollout to some of its installs has finished first."""
    where = "name = ? AND position > (SELECT position FROM rollouts WHERE id = ?)"
    later = records.rollouts(transaction, where, rollout.name, rollout.id)
    ids = records.install_ids(transaction, rollout)
    if any(one.is_default and ids & records.install_ids(transaction, one) for one in later):
        return rollout
    selection, release = rollout.request.selection, rollout.to.release if rollout.to else None
    earlier = defaults.set_default(fleet, selection, rollout.name, release, transaction)
    # An install that was imported meanwhile was neither a target, nor met this default.
    every = inventory.existing(fleet, selection.ids, transaction).values()
    late = [one for one in every if one.id not in ids and selection.matches(one)]
    defaults.apply_defaults(fleet, late if release else [], transaction)
    return replace(rollout, is_default=True, earlier_default=earlier)
