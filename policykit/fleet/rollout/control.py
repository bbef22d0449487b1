"""Starts, halts, resumes and reverses rollouts. Each only records that, and returns at once."""

import secrets
from collections.abc import Iterator, Sequence, Set
from datetime import UTC, datetime

from msgspec.structs import replace

from policykit.core.errors import Problem, error
from policykit.fleet import defaults, inventory, releases, stacks
from policykit.fleet.model import Assignment, ConflictError, FleetInstall, NotFoundError
from policykit.fleet.rollout import records
from policykit.fleet.rollout.model import Rollout, RolloutRequest, State, Status, Target
from policykit.fleet.rollout.moves import Packages
from policykit.fleet.rollout.waves import amount, wave_sizes
from policykit.fleet.tables import Fleet
from policykit.store import Transaction

_INSTALLS_PER_BATCH = 500


def draft(fleet: Fleet, request: RolloutRequest) -> tuple[Rollout, list[Target]]:
    """The rollout that a request would start, if the principal may start it."""
    amount(request.max_failures, 0)
    installs = {one.id: one for one in inventory.installs(fleet, request.selection)}
    ids = list(installs)
    name, to = _destination(fleet, request, {one.tenant for one in installs.values()})
    before = stacks.require_assignable(fleet, ids, name, to)
    if not (ids := [key for key in ids if to or before[key]]):
        raise error("no install is selected" if to else f"no selected install has `{name}`")
    sizes = wave_sizes(request.waves, len(ids))
    waves = [wave for wave, size in enumerate(sizes, 1) for _ in range(size)]
    rollout = Rollout(
        id=f"rol-{secrets.token_hex(6)}",
        request=request,
        name=name,
        to=to,
        waves=tuple(sizes),
        started=datetime.now(UTC).replace(microsecond=0),
        started_by=fleet.principal,
        acting=fleet.principal,
    )
    placed = zip(ids, waves, strict=True)
    return rollout, [Target(key, installs[key].tenant, wave, before[key]) for key, wave in placed]


def start(fleet: Fleet, request: RolloutRequest) -> Rollout:
    rollout, targets = draft(fleet, request)
    ids = {target.id for target in targets}
    batches = list(_batches(Packages(fleet), rollout, targets, inventory.existing(fleet, ids)))
    fleet.database.prepare(records.SCHEMA)
    with fleet.writing() as transaction:
        _require_free(fleet, transaction, rollout, ids)
        # Another rollout may have moved an install, and ended, since the draft was made.
        before = stacks.require_assignable(fleet, ids, rollout.name, rollout.to, transaction)
        targets = [replace(target, previous=before[target.id]) for target in targets]
        records.insert(transaction, rollout, targets, batches)
        return records.save(fleet, transaction, rollout, "started")


def rollouts(fleet: Fleet) -> list[Rollout]:
    """Those that the principal may see, newest first."""
    fleet.database.version(records.SCHEMA)
    with fleet.reading() as transaction:
        seen = [one for one in records.rollouts(transaction) if _sees(fleet, one)]
        return [records.counted(transaction, one) for one in seen]


def find(fleet: Fleet, id: str) -> Rollout:
    fleet.database.version(records.SCHEMA)
    with fleet.reading() as transaction:
        return _found(fleet, transaction, id)


def status(fleet: Fleet, id: str) -> tuple[Rollout, list[Target]]:
    fleet.database.version(records.SCHEMA)
    with fleet.reading() as transaction:
        rollout = _found(fleet, transaction, id)
        return rollout, records.targets(transaction, rollout)


def targets(fleet: Fleet, id: str) -> list[Target]:
    return status(fleet, id)[1]


def halt(fleet: Fleet, id: str) -> Rollout:
    """Installs that are being worked on are finished first. At rest, it stays as it is."""
    find(fleet, id)
    with fleet.writing() as transaction:
        rollout = records.rollout(transaction, id)
        if rollout.state not in (State.RUNNING, State.ROLLING_BACK):
            return records.counted(transaction, rollout)
        return records.halt(fleet, transaction, rollout, f"{fleet.principal.actor} halted it")


def resume(
    fleet: Fleet, id: str, max_failures: int | str | None = None, accept_findings: bool = False
) -> Rollout:
    """Goes on in the direction that it had, and tries its failed installs again."""
    find(fleet, id)
    with fleet.writing() as transaction:
        rollout = records.counted(transaction, records.rollout(transaction, id))
        failed = Status.STUCK if rollout.backwards else Status.FAILED
        if rollout.state in (State.FINISHED, State.ROLLED_BACK) and not rollout.count(failed):
            return rollout
        request = replace(
            rollout.request,
            max_failures=rollout.request.max_failures if max_failures is None else max_failures,
            accept_findings=accept_findings or rollout.request.accept_findings,
        )
        amount(request.max_failures, 0)
        _make_due(transaction, rollout, "status = ?", failed.value)
        return _set_going(fleet, transaction, replace(rollout, request=request), "resumed")


def roll_back(fleet: Fleet, id: str) -> Rollout:
    """Takes each install that it moved, or whose account it touched, back to what it had."""
    find(fleet, id)
    with fleet.writing() as transaction:
        rollout = replace(records.rollout(transaction, id), backwards=True)
        if rollout.state in (State.ROLLING_BACK, State.ROLLED_BACK):
            return records.counted(transaction, rollout)
        changed = """(status IN ('moved', 'stuck') OR holder IS NOT NULL
            OR status IN ('pending', 'failed')
                AND id IN (SELECT id FROM rollout_traces WHERE name = ?))"""
        _make_due(transaction, rollout, changed, rollout.name)
        if rollout.is_default:
            _restore_default(fleet, transaction, rollout)
        return _set_going(fleet, transaction, replace(rollout, is_default=False), "rolling-back")


def _destination(
    fleet: Fleet, request: RolloutRequest, tenants: Set[str]
) -> tuple[str, Assignment | None]:
    if request.remove:
        if "@" in request.package:
            raise error("a package is removed by its name, without a version")
        return request.package, None
    release = releases.find(fleet, request.package, min(tenants) if len(tenants) == 1 else None)
    return release.name, Assignment(release, fleet.principal.layer)


def _batches(
    packages: Packages,
    rollout: Rollout,
    targets: Sequence[Target],
    installs: dict[str, FleetInstall],
) -> Iterator[int]:
    """Rules move many installs at a time, and infrastructure one. No batch spans two waves."""
    if rollout.to:
        packages.load(rollout.to.release)
    batch, room, wave = 0, 0, 0
    for target in targets:
        install = installs.get(target.id)
        versions = [one.release for one in (rollout.to, target.previous) if one]
        slow = install and any(packages.may_deploy(version, install) for version in versions)
        size = _INSTALLS_PER_BATCH if slow else 1
        if size > room or target.wave != wave:
            batch, room, wave = batch + 1, _INSTALLS_PER_BATCH, target.wave
        room -= size
        yield batch


def _found(fleet: Fleet, transaction: Transaction, id: str) -> Rollout:
    found = records.rollouts(transaction, "id = ?", id) if id.isprintable() else []
    if not (found and _sees(fleet, found[0])):
        help = "`policykit fleet rollout list` shows them"
        raise NotFoundError(Problem(f"there is no rollout `{id}`", help=help))
    return records.counted(transaction, found[0])


def _sees(fleet: Fleet, rollout: Rollout) -> bool:
    who, starter = fleet.principal, rollout.started_by
    return who.tenant in (None, starter.tenant) and who.owner in (None, starter.owner)


def _require_free(fleet: Fleet, transaction: Transaction, rollout: Rollout, ids: Set[str]) -> None:
    """Writers take turns, so no two active rollouts of one package ever share an install."""
    for other in records.active(transaction):
        rival = other.name == rollout.name and other.id != rollout.id
        if rival and (shared := ids & records.install_ids(transaction, other)):
            which = f"`{other.id}`" if _sees(fleet, other) else "another rollout"
            message = f"{which} is still moving `{rollout.name}` on `{min(shared)}`"
            raise ConflictError(Problem(message, help="wait until it has finished or halted"))


def _make_due(transaction: Transaction, rollout: Rollout, where: str, *values: str) -> None:
    sql = f"UPDATE rollout_targets SET status = ?, reasons = '[]' WHERE rollout = ? AND {where}"
    transaction.execute(sql, [rollout.due.value, rollout.id, *values])


def _set_going(fleet: Fleet, transaction: Transaction, rollout: Rollout, change: str) -> Rollout:
    _require_free(fleet, transaction, rollout, records.install_ids(transaction, rollout))
    state = State.ROLLING_BACK if rollout.backwards else State.RUNNING
    going = replace(rollout, state=state, reason=None, run=rollout.run + 1, acting=fleet.principal)
    return records.save(fleet, transaction, going, change)


def _restore_default(fleet: Fleet, transaction: Transaction, rollout: Rollout) -> None:
    """Unless a later rollout has replaced it."""
    selection = rollout.request.selection
    now = [
        one.release
        for one in defaults.defaults(fleet, transaction)
        if (one.selection, one.release.name) == (selection, rollout.name)
    ]
    if now == ([rollout.to.release] if rollout.to else []):
        defaults.set_default(fleet, selection, rollout.name, rollout.earlier_default, transaction)
