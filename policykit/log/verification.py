"""Finds the first place where a log is not as it was written."""

import heapq
from collections.abc import Iterator, Sequence
from enum import StrEnum

from msgspec import Struct

from policykit.core.errors import PolicykitError, error
from policykit.core.signing import PublicKey
from policykit.log import chain, statements, tables
from policykit.log.sources import Snapshot
from policykit.log.statements import Checkpoint
from policykit.log.tables import Head
from policykit.store import Row


class Damage(StrEnum):
    EDITED = "edited"
    REMOVED = "removed"
    REORDERED = "reordered"
    CUT = "cut"
    REWRITTEN = "rewritten"
    UNSIGNED = "unsigned"
    """Keys were given, and a checkpoint is not theirs, or there is none."""


class Fault(Struct, frozen=True):
    kind: Damage
    seq: int
    """The first record that cannot be trusted."""
    message: str


class Verification(Struct, frozen=True):
    records: int
    """How many records link up, from the first."""
    head: str | None
    """The hash of the last of those."""
    signed: int
    """How many records a checkpoint by one of the given keys vouches for."""
    fault: Fault | None
    unknown: Sequence[str]
    """Where there is no fault: what could not be established, a sentence each."""

    @property
    def intact(self) -> bool:
        return self.fault is None


class _BrokenError(Exception):
    def __init__(self, kind: Damage, seq: int, message: str) -> None:
        self.fault = Fault(kind, seq, message)


def verify(
    log: Snapshot,
    keys: Sequence[PublicKey] = (),
    kept: Sequence[Checkpoint] = (),
    start: Head | None = None,
) -> Verification:
    """`kept` are checkpoints from outside the log. With `start`, the snapshot begins after it."""
    walk = _Walk(log, keys, kept, start)
    try:
        walk.run()
    except _BrokenError as broken:
        return Verification(walk.seq, walk.hash, walk.signed, broken.fault, ())
    return Verification(walk.seq, walk.hash, walk.signed, None, tuple(walk.unknown()))


class _Walk:
    def __init__(
        self,
        log: Snapshot,
        keys: Sequence[PublicKey],
        kept: Sequence[Checkpoint],
        start: Head | None,
    ) -> None:
        self._log, self._keys, self._kept = log, keys, sorted(kept, key=_position)
        self.seq = self._matched = start.seq if start else 0
        self.hash = start.hash if start else None
        self._prev: str | None = None
        self.signed = 0
        self._id = log.head and log.head.log

    def run(self) -> None:
        rows = self._log.rows()
        checkpoints = heapq.merge(self._stored(), self._kept, key=_position)
        for checkpoint in checkpoints:
            while self.seq < checkpoint.head.seq and self._step(rows):
                pass
            self._compare(checkpoint)
        while self._step(rows):
            pass
        if not self._log.is_export:
            self._compare_head()
        elif not self.seq:
            raise error(f"{self._log.name} is empty")
        if self._keys and self.seq and not self.signed:
            message = "no checkpoint vouches for the log: none was made or given, or all are gone"
            raise _BrokenError(Damage.UNSIGNED, 1, message)

    def unknown(self) -> Iterator[str]:
        anchored = self._kept[-1].head.seq if self._kept else 0
        vouched = max(self.signed, anchored)
        if not self._keys:
            yield "No key was given, so no signature was checked."
        if vouched < self.seq:
            yield (
                f"No checkpoint vouches for {_span(vouched + 1, self.seq)}: "
                "someone who can write to the log could have replaced that part."
            )
        if self._kept:
            yield f"Records after {anchored}, where the checkpoint was made, could have been cut."
        else:
            yield "No checkpoint from elsewhere was given, so the end could have been cut."

    def _step(self, rows: Iterator[Row]) -> bool:
        """Takes in one more record, if there is one."""
        if (row := next(rows, None)) is None:
            return False
        seq = self.seq + 1
        record = chain.decoded(row[-1])
        if not (record and chain.sealed(record.line)):
            raise _BrokenError(Damage.EDITED, seq, f"record {seq} was edited")
        if record.seq != seq:
            raise _misplaced(seq, record.seq, rows)
        if self.hash not in (None, record.prev):
            message = f"record {self.seq} was edited and hashed again, or else record {seq} was"
            self.seq, self.hash = self.seq - 1, self._prev
            raise _BrokenError(Damage.EDITED, seq - 1, message)
        if not self._log.is_export and row != tables.row(record, tables.key(record.entry)):
            message = f"record {seq} was edited: the columns that filters use do not match it"
            raise _BrokenError(Damage.EDITED, seq, message)
        if seq == 1:
            self._id = record.prev
        self.seq, self.hash, self._prev = seq, record.hash, self.hash
        return True

    def _stored(self) -> Iterator[Checkpoint]:
        for seq, envelope in self._log.checkpoints():
            try:
                checkpoint = statements.opened(str(envelope), "it", self._keys)
            except PolicykitError:
                checkpoint = None
            if checkpoint and checkpoint.head.seq == seq:
                yield checkpoint
            else:
                message = f"the stored checkpoint at record {seq} was edited"
                raise _BrokenError(Damage.EDITED, self._matched + 1, message)

    def _compare(self, checkpoint: Checkpoint) -> None:
        head, first = checkpoint.head, self._matched + 1
        name = f"the checkpoint at record {head.seq}"
        if self._keys and not checkpoint.signer:
            raise _BrokenError(Damage.UNSIGNED, first, f"{name} is not signed by a given key")
        if self._id not in (None, head.log):
            message = f"the whole log was replaced, or {name} belongs to another log"
            raise _BrokenError(Damage.REWRITTEN, 1, message)
        self._reaches(head, name)
        self._matched = head.seq
        if checkpoint.signer:
            self.signed = head.seq

    def _compare_head(self) -> None:
        head = self._log.head
        if not head or head.log != self._id:
            message = "the note of where the log ends was edited"
            raise _BrokenError(Damage.EDITED, self.seq + 1, message)
        if head.seq < self._matched:
            message = f"the log was cut after record {head.seq}, short of its last checkpoint"
            raise _BrokenError(Damage.CUT, head.seq + 1, message)
        if head.seq < self.seq:
            message = f"{_span(head.seq + 1, self.seq)} came after the log's own end"
            raise _BrokenError(Damage.EDITED, head.seq + 1, message)
        if head.seq == self.seq and self.hash not in (None, head.hash):
            raise _BrokenError(Damage.EDITED, self.seq, f"record {self.seq} was edited")
        self._reaches(head, "its own note of where it ends")

    def _reaches(self, head: Head, witness: str) -> None:
        if self.seq < head.seq:
            message = (
                f"the log lacks {_span(self.seq + 1, head.seq)}: it was cut short of {witness}"
            )
            raise _BrokenError(Damage.CUT, self.seq + 1, message)
        if head.seq and self.hash != head.hash:
            first = min(self._matched + 1, head.seq)
            message = (
                f"the log was rewritten in {_span(first, head.seq)}: it differs from {witness}"
            )
            raise _BrokenError(Damage.REWRITTEN, first, message)


def _misplaced(expected: int, found: int, rest: Iterator[Row]) -> _BrokenError:
    later = (chain.decoded(row[-1]) for row in rest)
    if found < expected or any(record and record.seq == expected for record in later):
        message = f"record {expected} was reordered: record {found} stands in its place"
        return _BrokenError(Damage.REORDERED, expected, message)
    verb = "was" if found == expected + 1 else "were"
    return _BrokenError(Damage.REMOVED, expected, f"{_span(expected, found - 1)} {verb} removed")


def _position(checkpoint: Checkpoint) -> int:
    return checkpoint.head.seq


def _span(first: int, last: int) -> str:
    return f"record {first}" if first == last else f"records {first} to {last}"
