"""The log's tables. Every column of a record is worked out from its line."""

import secrets
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from hashlib import sha256

import msgspec
from msgspec import Struct

from policykit.log.chain import Record
from policykit.log.entries import Decided, Entry, LoggedJob, Overridden, identity
from policykit.store import Row, Schema, Transaction

COLUMNS = "seq, time, kind, install, tenant, job, type, role, decision, warned, rules, once, line"
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_LONGEST_INDEXED = 300
_ROWS_PER_INSERT = 64
_NO_JOB = LoggedJob()


class Head(Struct, frozen=True):
    """Where a log ends."""

    log: str
    """The log's random id."""
    seq: int
    hash: str


def _start(transaction: Transaction) -> None:
    name = secrets.token_hex(16)
    transaction.execute("INSERT INTO log_head VALUES (?, 0, ?)", [name, name])


SCHEMA = Schema(
    "log",
    [
        [
            """CREATE TABLE log_records (
                seq BIGINT PRIMARY KEY, time BIGINT NOT NULL, kind TEXT NOT NULL,
                install TEXT, tenant TEXT, job TEXT, type TEXT, role TEXT, decision TEXT,
                warned BIGINT NOT NULL, rules TEXT NOT NULL, once TEXT, line TEXT NOT NULL)""",
            "CREATE UNIQUE INDEX log_by_once ON log_records (once) WHERE once IS NOT NULL",
            "CREATE INDEX log_by_install ON log_records (install, seq) WHERE install IS NOT NULL",
            "CREATE INDEX log_by_job ON log_records (job, install, seq) WHERE job IS NOT NULL",
            "CREATE TABLE log_head (log TEXT NOT NULL, seq BIGINT NOT NULL, hash TEXT NOT NULL)",
            """CREATE TABLE log_checkpoints (
                seq BIGINT NOT NULL, signer TEXT NOT NULL, envelope TEXT NOT NULL,
                PRIMARY KEY (seq, signer))""",
            _start,
        ]
    ],
)


def read_head(transaction: Transaction) -> Head | None:
    """None if it was tampered with. Kept apart from the records, it outlives their removal."""
    match transaction.rows("SELECT log, seq, hash FROM log_head"):
        case [(str(log), int(seq), str(digest))] if digest.isalnum():
            return Head(log, seq, digest)
    return None


def insert(transaction: Transaction, rows: Sequence[Row]) -> None:
    """Many rows to a statement: after each one, this thread queues again for the interpreter."""
    marks = f"({', '.join('?' * len(rows[0]))})"
    for start in range(0, len(rows), _ROWS_PER_INSERT):
        some = rows[start : start + _ROWS_PER_INSERT]
        sql = f"INSERT INTO log_records ({COLUMNS}) VALUES {', '.join([marks] * len(some))}"
        transaction.execute(sql, [value for row in some for value in row])


def row(record: Record) -> Row:
    entry = record.entry
    job = entry.job or _NO_JOB
    names = (entry.install, entry.tenant, job.id or None, job.type, job.role)
    return (
        record.seq,
        microseconds(record.time),
        entry.kind,
        *[name and indexed(name) for name in names],
        entry.decision if isinstance(entry, Decided) else None,
        int(isinstance(entry, Decided) and entry.would_deny),
        "".join(map(rule_mark, rules_named(entry))),
        once(entry),
        record.line,
    )


def rules_named(entry: Entry) -> list[str]:
    if isinstance(entry, Decided):
        return sorted({str(finding.get("rule")) for finding in entry.findings})
    return [entry.rule] if isinstance(entry, Overridden) else []


def rule_mark(rule: str) -> str:
    return f"\t{indexed(rule)}\n"


def once(entry: Entry) -> str | None:
    parts = identity(entry)
    return indexed(msgspec.json.encode(parts).decode()) if parts else None


def indexed(name: str) -> str:
    """A name as a column holds it. PostgreSQL cannot store a NUL, or index a long text."""
    if len(name) <= _LONGEST_INDEXED and name.isprintable() and not name.startswith("#"):
        return name
    return f"#{sha256(name.encode(errors='replace')).hexdigest()}"


def microseconds(time: datetime) -> int:
    """A time without a zone is in UTC."""
    return (time.replace(tzinfo=time.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1)
