"""The hook's own tables, which live beside the log."""

from collections.abc import Iterator
from contextlib import contextmanager
from time import sleep

from policykit.log import Log
from policykit.store import Schema, Transaction

LEASE_SECONDS = 0.2
"""How long a running hook relies on what it last read of tokens and overrides."""

SCHEMA = Schema(
    "hook",
    [
        [
            "CREATE TABLE hook_tokens (hash TEXT PRIMARY KEY, token TEXT NOT NULL)",
            """CREATE TABLE hook_overrides (
                id TEXT PRIMARY KEY, ends BIGINT NOT NULL, override TEXT NOT NULL)""",
            "CREATE TABLE hook_state (revision BIGINT NOT NULL, probe TEXT NOT NULL)",
            "INSERT INTO hook_state VALUES (0, '')",
        ]
    ],
)


@contextmanager
def changing(log: Log) -> Iterator[Transaction]:
    """Surrounds a change to tokens or overrides. When it has ended, every replica obeys it."""
    log.database.prepare(SCHEMA)
    with log.database.writing() as transaction:
        yield transaction
        transaction.execute("UPDATE hook_state SET revision = revision + 1")
    sleep(LEASE_SECONDS)
