"""Signing where the log ends, so that nothing up to there can be changed or cut unnoticed."""

from collections.abc import Sequence
from datetime import UTC, datetime

from policykit.core.signing import PrivateKey, key_id
from policykit.log import statements
from policykit.log.journal import Log
from policykit.log.sources import stored
from policykit.log.statements import Checkpoint
from policykit.log.verification import verify
from policykit.store import StoreError, Transaction


def checkpoint(
    log: Log, key: PrivateKey, kept: Sequence[Checkpoint] = (), *, whole: bool = False
) -> Checkpoint:
    """Signs the head and stores that. If the key has signed this head, gives back that checkpoint.

    A signature must not lend credit to a forgery, so it first verifies the records since the key's
    last checkpoint, or the `whole` log, and raises `StoreError` on a fault. `kept` are earlier
    checkpoints, which must still hold. Appending goes on meanwhile.
    """
    name = log.database.name
    with log.database.reading() as transaction:
        last = _latest(transaction, key)
        resumes = not whole and all(last and earlier.head == last.head for earlier in kept)
        start = last.head if last and resumes else None
        snapshot = stored(name, transaction, start.seq + 1 if start else None)
        fault = verify(snapshot, kept=kept, start=start).fault
    if fault or not snapshot.head:
        raise StoreError.of(f"{name} was not signed: {fault and fault.message}")
    if last and last.head == snapshot.head:
        return last
    made = statements.signed(snapshot.head, datetime.now(UTC), key)
    with log.database.writing() as transaction:
        transaction.execute(
            "INSERT INTO log_checkpoints VALUES (?, ?, ?) ON CONFLICT DO NOTHING",
            [made.head.seq, made.signer, made.envelope],
        )
    return made


def _latest(transaction: Transaction, key: PrivateKey) -> Checkpoint | None:
    sql = "SELECT envelope FROM log_checkpoints WHERE signer = ? ORDER BY seq DESC LIMIT 1"
    for (envelope,) in transaction.rows(sql, [key_id(key.public_key())]):
        last = statements.opened(str(envelope), "the last checkpoint", [key.public_key()])
        if not last.signer:
            raise StoreError.of("the last checkpoint names this key, which did not sign it")
        return last
    return None
