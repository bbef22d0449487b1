"""The log's tables. Every column of a record is worked out from its line."""

import secrets
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from hashlib import sha256
from itertools import chain
from typing import TypeAlias

import msgspec
from msgspec import Struct

from policykit.log.chain import Record
from policykit.log.entries import Decided, Entry, LoggedJob, Overridden, identity
from policykit.store import Database, Row, Schema, Transaction

COLUMNS = "seq, time, kind, install, tenant, job, type, role, decision, warned, rules, once, line"
ROWS_PER_STATEMENT = 64
_MARKS = f"({', '.join('?' for _ in COLUMNS.split())})"
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_LONGEST_INDEXED = 300
_MICROSECOND = timedelta(microseconds=1)
_NO_JOB = LoggedJob()


class Head(Struct, frozen=True):
    """Where a log ends."""

    log: str
    """The log's random id."""
    seq: int
    hash: str


def _create_records(transaction: Transaction) -> None:
    transaction.execute(
        f"""CREATE TABLE log_records (
            seq {transaction.number_key}, time BIGINT NOT NULL, kind TEXT NOT NULL,
            install TEXT, tenant TEXT, job TEXT, type TEXT, role TEXT, decision TEXT,
            warned BIGINT NOT NULL, rules TEXT NOT NULL, once TEXT, line TEXT NOT NULL)"""
    )


def _start(transaction: Transaction) -> None:
    name = secrets.token_hex(16)
    transaction.execute("INSERT INTO log_head VALUES (?, 0, ?)", [name, name])


SCHEMA = Schema(
    "log",
    [
        [
            _create_records,
            "CREATE INDEX log_by_install ON log_records (install, seq) WHERE install IS NOT NULL",
            # Ids are random, so an index on them costs a page a record. This one serves two ends.
            "CREATE INDEX log_by_job ON log_records (job, once)",
            "CREATE TABLE log_head (log TEXT NOT NULL, seq BIGINT NOT NULL, hash TEXT NOT NULL)",
            """CREATE TABLE log_checkpoints (
                seq BIGINT NOT NULL, signer TEXT NOT NULL, envelope TEXT NOT NULL,
                PRIMARY KEY (seq, signer))""",
            _start,
        ]
    ],
)


# What a writer would look up in its transaction, checked for one that only remembers the head.
_EXTENSION = (
    f"""CREATE TEMP VIEW log_end AS SELECT {COLUMNS},
        0 AS first_seq, 0 AS old_head, 0 AS last_seq, 0 AS last_hash FROM log_records""",
    f"""CREATE TEMP TRIGGER log_extension INSTEAD OF INSERT ON log_end BEGIN
        SELECT RAISE(ABORT, 'the log ends elsewhere') WHERE NEW.seq = NEW.first_seq
            AND NEW.old_head IS NOT (SELECT group_concat(seq || ' ' || hash) FROM log_head);
        SELECT RAISE(ABORT, 'a retry') FROM log_records WHERE job IS NEW.job AND once = NEW.once;
        INSERT INTO log_records ({COLUMNS}) VALUES (NEW.{COLUMNS.replace(", ", ", NEW.")});
        UPDATE log_head SET seq = NEW.seq, hash = NEW.last_hash WHERE NEW.seq = NEW.last_seq;
    END""",
)

Key: TypeAlias = tuple[str | None, str]
"""The columns `job` and `once`, which a record shares with its retries."""


def read_head(transaction: Transaction) -> Head | None:
    """None if it was tampered with. Kept apart from the records, it outlives their removal."""
    match transaction.rows("SELECT log, seq, hash FROM log_head"):
        case [(str(log), int(seq), str(digest))] if digest.isalnum():
            return Head(log, seq, digest)
    return None


def insert(transaction: Transaction, rows: Sequence[Row]) -> None:
    """Many rows to a statement: after each one, this thread queues again for the interpreter."""
    for start in range(0, len(rows), ROWS_PER_STATEMENT):
        some = rows[start : start + ROWS_PER_STATEMENT]
        sql = f"INSERT INTO log_records ({COLUMNS}) VALUES {', '.join([_MARKS] * len(some))}"
        transaction.execute(sql, [*chain.from_iterable(some)])


def extend(database: Database, old: Head, rows: Sequence[Row], new: Head) -> bool:
    """Inserts up to `ROWS_PER_STATEMENT` rows and moves the head, in one statement.

    False, with nothing written, unless the log ends at `old` and no row repeats a key.
    """
    sql = f"INSERT INTO log_end SELECT *, ?, ?, ?, ? FROM (VALUES {','.join([_MARKS] * len(rows))})"
    values = [old.seq + 1, f"{old.seq} {old.hash}", new.seq, new.hash, *chain.from_iterable(rows)]
    return database.write_alone(_EXTENSION, sql, values)


def keyed(transaction: Transaction, keys: Sequence[Key]) -> list[Row]:
    """The `seq`, key and `line` of the records that have any of the keys, oldest first."""
    rows = []
    for start in range(0, len(keys), ROWS_PER_STATEMENT):
        some = keys[start : start + ROWS_PER_STATEMENT]
        tests = [f"job {'= ?' if job else 'IS NULL'} AND once = ?" for job, _ in some]
        sql = f"SELECT seq, job, once, line FROM log_records WHERE {' OR '.join(tests)}"
        rows += transaction.rows(sql, [*filter(None, chain.from_iterable(some))])
    return sorted(rows)


def row(record: Record, its_key: Key | None) -> Row:
    entry = record.entry
    job = entry.job or _NO_JOB
    decided = entry if isinstance(entry, Decided) else None
    rules = rules_named(entry)
    return (
        record.seq,
        _microseconds(record.time),
        entry.kind,
        entry.install and indexed(entry.install),
        entry.tenant and indexed(entry.tenant),
        indexed(job.id) if job.id else None,
        job.type and indexed(job.type),
        job.role and indexed(job.role),
        decided.decision if decided else None,
        1 if decided and decided.would_deny else 0,
        "".join(map(rule_mark, rules)) if rules else "",
        its_key and its_key[1],
        record.line,
    )


def rules_named(entry: Entry) -> list[str]:
    if isinstance(entry, Decided) and entry.findings:
        return sorted({str(finding.get("rule")) for finding in entry.findings})
    return [entry.rule] if isinstance(entry, Overridden) else []


def rule_mark(rule: str) -> str:
    return f"\t{indexed(rule)}\n"


def key(entry: Entry) -> Key | None:
    if (parts := identity(entry)) is None:
        return None
    job = indexed(entry.job.id) if entry.job and entry.job.id else None
    return job, indexed(msgspec.json.encode(parts).decode())


def indexed(name: str) -> str:
    """A name as a column holds it. PostgreSQL cannot store a NUL, or index a long text."""
    if len(name) <= _LONGEST_INDEXED and name.isprintable() and not name.startswith("#"):
        return name
    return f"#{sha256(name.encode(errors='replace')).hexdigest()}"


def microseconds(time: datetime) -> int:
    """A time without a zone is in UTC."""
    return ((time if time.tzinfo else time.replace(tzinfo=UTC)) - _EPOCH) // _MICROSECOND


# The records of one commit have one time.
_microseconds = lru_cache(maxsize=1)(microseconds)
