"""One way to use SQLite and PostgreSQL.

    SCHEMA = Schema("tokens", [["CREATE TABLE tokens (id TEXT PRIMARY KEY, uses BIGINT)"]])

    with Database("hook.db", Access.CREATE) as database:
        database.prepare(SCHEMA)
        with database.writing() as transaction:
            transaction.execute("INSERT INTO tokens VALUES (?, ?)", ["a", 0])

Write SQL that both understand: `?` for a value, and the types TEXT and BIGINT.
"""

from policykit.store.database import Database
from policykit.store.driver import Access, NotADatabaseError, Row, StoreError, Transaction
from policykit.store.schema import Schema

__all__ = ["Access", "Database", "NotADatabaseError", "Row", "Schema", "StoreError", "Transaction"]
