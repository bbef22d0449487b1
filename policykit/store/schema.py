"""Versions and migrations of the tables that one part of policykit owns."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from msgspec import Struct

from policykit.store.driver import StoreError, Transaction

Step: TypeAlias = str | Callable[[Transaction], None]

_VERSIONS = "policykit_schemas"


class Schema(Struct, frozen=True):
    name: str
    migrations: Sequence[Sequence[Step]]
    """The statements that lead to version 1, then to version 2. A released one never changes."""

    @property
    def version(self) -> int:
        return len(self.migrations)


def stored_version(transaction: Transaction, schema: Schema, database: str) -> int:
    """0 if the tables are not there. A version newer than ours is refused."""
    sql = f"SELECT version FROM {_VERSIONS} WHERE name = ?"
    rows = transaction.rows(sql, [schema.name]) if transaction.has_table(_VERSIONS) else []
    version = rows[0][0] if rows else 0
    if not isinstance(version, int) or not 0 <= version <= schema.version:
        raise StoreError.of(
            f"{database} holds version {version} of the `{schema.name}` tables, "
            f"and this policykit knows up to version {schema.version}",
            help="upgrade policykit",
        )
    return version


def migrate(transaction: Transaction, schema: Schema, database: str) -> None:
    version = stored_version(transaction, schema, database)
    for migration in schema.migrations[version:]:
        for step in migration:
            if isinstance(step, str):
                transaction.execute(step)
            else:
                step(transaction)
    transaction.execute(
        f"CREATE TABLE IF NOT EXISTS {_VERSIONS} (name TEXT PRIMARY KEY, version BIGINT NOT NULL)"
    )
    transaction.execute(
        f"INSERT INTO {_VERSIONS} VALUES (?, ?) "
        "ON CONFLICT (name) DO UPDATE SET version = excluded.version",
        [schema.name, schema.version],
    )
