"""The hook's append-only, hash-chained log.

    with Database(DEFAULT_LOG, Access.CREATE) as database:
        log = Log(database)
        job = LoggedJob(id="job-1", install="acme", digest=payload_digest)
        [stored] = log.append([Decided(job=job, decision="allow")])

`entries` has what can be logged. `activity`, `checkpoints`, `events` and `verification` are
imported by name.
"""

from policykit.log.chain import Record
from policykit.log.entries import (
    Action,
    Decided,
    Emitted,
    Entry,
    Finished,
    LoggedJob,
    Overridden,
    Received,
    Reloaded,
    TokenChanged,
)
from policykit.log.journal import DEFAULT_LOG, Log, Outcome, Page, Stored
from policykit.log.queries import Filter, Totals

__all__ = [
    "DEFAULT_LOG",
    "Action",
    "Decided",
    "Emitted",
    "Entry",
    "Filter",
    "Finished",
    "Log",
    "LoggedJob",
    "Outcome",
    "Overridden",
    "Page",
    "Received",
    "Record",
    "Reloaded",
    "Stored",
    "TokenChanged",
    "Totals",
]
