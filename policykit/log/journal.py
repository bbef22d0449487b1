"""Appending to the log, and reading it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

from policykit.log import chain, queries, tables
from policykit.log.chain import Draft, Record
from policykit.log.entries import Decided, Entry, LoggedJob, is_further_run, repeats, revises
from policykit.log.queries import Filter, Totals
from policykit.log.tables import Head, Key
from policykit.store import Database, StoreError, Transaction

DEFAULT_LOG = "policykit-log.db"
EVERYTHING = Filter()

_PAGE = 200
_LAST_SEQ = 2**63 - 1
_VERIFY = "`policykit log verify` says what happened to it"


class Outcome(StrEnum):
    NEW = "new"
    REPEATED = "repeated"
    """A retry. Answer it from the earlier record."""
    REVISED = "revised"
    """A retry of a job whose answer has changed, and so has a new record."""
    CONFLICT = "conflict"
    """The id is taken by something else, and nothing was stored."""


class Stored(Struct, frozen=True):
    outcome: Outcome
    record: Record
    """The earlier one, if nothing was stored."""


class Page(Struct, frozen=True):
    records: Sequence[Record]
    next: int | None
    """The cursor of the next page, if there is one."""


class Log:
    """The log in a database, which the caller closes. Threads may share it.

    Every method raises `StoreError` if the database cannot be used.
    """

    def __init__(self, database: Database) -> None:
        database.prepare(tables.SCHEMA)
        self.database = database
        self._left_at: Head | None = None
        """Where its last append left the log, unless that was undone or others have followed."""

    def append(self, entries: Sequence[Entry], within: Transaction | None = None) -> list[Stored]:
        """Stores all or none, in order. They are on disk when this returns.

        `within` is a `database.writing()` of the caller's, with which they then stand or fall.
        """
        drafts = [chain.drafted(entry) for entry in entries]
        return self._append(within, drafts) if within else self.commit(drafts)

    def commit(self, drafts: Sequence[Draft]) -> list[Stored]:
        """As `append`, for entries that are known to be fit for the log."""
        if (head := self._left_at) and (stored := self._extend(head, drafts)):
            return stored
        with self.database.writing() as transaction:
            return self._append(transaction, drafts)

    def head(self) -> Head:
        with self.database.reading() as transaction:
            return self._head(transaction)

    def decision(self, install: str | None, job: str) -> Record | None:
        """The record of the last decision on a job."""
        probe = chain.drafted(Decided(job=LoggedJob(id=job, install=install), decision="deny"))
        with self.database.reading() as transaction:
            known = self._known(transaction, [tables.key(probe.entry)])
        return next((records[-1] for records in known.values()), None)

    def page(
        self,
        wanted: Filter = EVERYTHING,
        cursor: int | None = None,
        limit: int = _PAGE,
        newest_first: bool = False,
    ) -> Page:
        """The records that follow the one whose `seq` is `cursor`.

        Records become visible in order, so a reader who resumes from the last one misses none.
        """
        where, values = queries.condition(wanted)
        if cursor is not None:
            where += " AND seq < ?" if newest_first else " AND seq > ?"
            values.append(min(max(cursor, 0), _LAST_SEQ))
        order = "DESC" if newest_first else "ASC"
        sql = f"SELECT seq, line FROM log_records WHERE {where} ORDER BY seq {order} LIMIT ?"
        limit = min(max(limit, 1), _LAST_SEQ - 1)
        with self.database.reading() as transaction:
            rows = transaction.rows(sql, [*values, limit + 1])
        records = [self._record(*row) for row in rows[:limit]]
        return Page(records, rows[limit - 1][0] if len(rows) > limit else None)

    def records(self, wanted: Filter = EVERYTHING, cursor: int | None = None) -> Iterator[Record]:
        """Every page in turn, oldest first. No transaction stays open in between."""
        while True:
            page = self.page(wanted, cursor)
            yield from page.records
            if (cursor := page.next) is None:
                return

    def totals(self, wanted: Filter = EVERYTHING) -> Totals:
        with self.database.reading() as transaction:
            return queries.totals(transaction, wanted)

    def _extend(self, head: Head, drafts: Sequence[Draft]) -> list[Stored] | None:
        """The usual case, at less cost: none is a retry, and nobody else has written."""
        if not (self.database.is_sqlite and 0 < len(drafts) <= tables.ROWS_PER_STATEMENT):
            return None
        prev, now = head.hash, datetime.now(UTC)
        results, rows = [], []
        for seq, draft in enumerate(drafts, head.seq + 1):
            record = chain.linked(draft, seq, now, prev)
            prev = record.hash
            results.append(Stored(Outcome.NEW, record))
            rows.append(tables.row(record, tables.key(draft.entry)))
        if not tables.extend(self.database, head, rows, moved := Head(head.log, seq, prev)):
            return None
        self._left_at = moved
        return results

    def _append(self, transaction: Transaction, drafts: Sequence[Draft]) -> list[Stored]:
        head = self._head(transaction)
        seq, prev, now = head.seq, head.hash, datetime.now(UTC)
        keys = [tables.key(draft.entry) for draft in drafts]
        known = self._known(transaction, keys)
        results, rows = [], []
        for draft, key in zip(drafts, keys, strict=True):
            outcome = Outcome.NEW
            if key and (earlier := _retried(draft.entry, known[key])):
                outcome = _outcome(draft.entry, earlier.entry)
                if outcome is not Outcome.REVISED:
                    results.append(Stored(outcome, earlier))
                    continue
                draft = chain.drafted(replace(draft.entry, revises=earlier.seq))
            record = chain.linked(draft, seq + 1, now, prev)
            seq, prev = record.seq, record.hash
            if key:
                known[key].append(record)
            results.append(Stored(outcome, record))
            rows.append(tables.row(record, key))
        if rows:
            tables.insert(transaction, rows)
            transaction.execute("UPDATE log_head SET seq = ?, hash = ?", [seq, prev])
        self._left_at = Head(head.log, seq, prev)
        return results

    def _known(
        self, transaction: Transaction, keys: Sequence[Key | None]
    ) -> defaultdict[Key, list[Record]]:
        """The records that have each key, oldest first."""
        known = defaultdict[Key, list[Record]](list)
        for seq, job, once, line in tables.keyed(transaction, [*filter(None, keys)]):
            known[job, once].append(self._record(seq, line))
        return known

    def _head(self, transaction: Transaction) -> Head:
        if head := tables.read_head(transaction):
            return head
        raise StoreError.of(f"the log in {self.database.name} is damaged", _VERIFY)

    def _record(self, seq: int, line: str) -> Record:
        if (record := chain.decoded(line)) and chain.sealed(line):
            return record
        raise StoreError.of(f"record {seq} in {self.database.name} is damaged", _VERIFY)


def _retried(entry: Entry, earlier: Sequence[Record]) -> Record | None:
    """Of those with its key, the record that an entry is compared with."""
    if isinstance(entry, Decided):
        return earlier[-1] if earlier else None
    return next((one for one in earlier if not is_further_run(entry, one.entry)), None)


def _outcome(entry: Entry, earlier: Entry) -> Outcome:
    if not repeats(entry, earlier):
        return Outcome.CONFLICT
    if isinstance(entry, Decided) and isinstance(earlier, Decided) and revises(entry, earlier):
        return Outcome.REVISED
    return Outcome.REPEATED
