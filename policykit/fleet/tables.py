"""The fleet's tables, and the handle through which one principal uses them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from copy import copy
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from policykit.core.errors import Problem
from policykit.fleet.model import SECURITY_TEAM, ForbiddenError, Principal
from policykit.log import Emitted, Log
from policykit.store import Database, Row, Schema, StoreError, Transaction

T = TypeVar("T")
_IDS_PER_QUERY = 500

# A `tenant` of '' stands for all.
SCHEMA = Schema(
    "fleet",
    [
        [
            "CREATE TABLE fleet_state (revision BIGINT NOT NULL)",
            "INSERT INTO fleet_state VALUES (0)",
            """CREATE TABLE fleet_installs (
                id TEXT PRIMARY KEY, tenant TEXT NOT NULL, owner TEXT NOT NULL,
                install TEXT NOT NULL)""",
            "CREATE INDEX fleet_installs_owner ON fleet_installs (tenant, owner)",
            """CREATE TABLE fleet_keys (
                tenant TEXT, id TEXT, pem TEXT NOT NULL, PRIMARY KEY (tenant, id))""",
            """CREATE TABLE fleet_releases (
                tenant TEXT, name TEXT, version TEXT, digest TEXT NOT NULL, archive TEXT NOT NULL,
                PRIMARY KEY (tenant, name, version))""",
            """CREATE TABLE fleet_assignments (
                id TEXT REFERENCES fleet_installs ON DELETE CASCADE, name TEXT,
                assignment TEXT NOT NULL, PRIMARY KEY (id, name))""",
            """CREATE TABLE fleet_defaults (
                position BIGINT PRIMARY KEY, name TEXT NOT NULL, selection TEXT NOT NULL,
                release TEXT NOT NULL)""",
        ]
    ],
)


class Fleet:
    """The fleet in a database, as one principal may see and change it. Threads may share it.

    The functions of `inventory`, `releases` and `stacks` take one. With `within`, a
    `database.writing()` of the caller's, their change and its events stand or fall with that.
    """

    def __init__(self, database: Database, principal: Principal = SECURITY_TEAM) -> None:
        database.prepare(SCHEMA)
        self.database, self.principal, self.log = database, principal, Log(database)

    def acting_as(self, principal: Principal) -> "Fleet":
        """The same fleet for someone else, at no cost."""
        self.require_security("act as someone else")
        other = copy(self)
        other.principal = principal
        return other

    def revision(self, within: Transaction | None = None) -> int:
        """It grows with every change, in any tenant, so it is for caches and not for showing."""
        with self.reading(within) as transaction:
            return int(transaction.rows("SELECT revision FROM fleet_state")[0][0])

    def reading(self, within: Transaction | None = None) -> AbstractContextManager[Transaction]:
        return nullcontext(within) if within else self.database.reading()

    def writing(self, within: Transaction | None = None) -> AbstractContextManager[Transaction]:
        return nullcontext(within) if within else self.database.writing()

    def record(self, transaction: Transaction, events: Sequence[Emitted]) -> None:
        """Logs changes as the principal's, and lets caches know of them."""
        if events:
            actor = self.principal.actor
            self.log.append([replace(event, actor=actor) for event in events], transaction)
            transaction.execute("UPDATE fleet_state SET revision = revision + 1")

    def require_security(self, doing: str) -> None:
        if not self.principal.is_security:
            raise ForbiddenError(Problem(f"only the security team can {doing}"))

    def own_rows(
        self, transaction: Transaction, select: str, ids: Iterable[str] | None
    ) -> Iterator[Row]:
        """Runs a query over `fleet_installs`, confined to the principal's installs."""
        confines = {"tenant": self.principal.tenant, "owner": self.principal.owner}
        given = {f" AND {column} = ?": value for column, value in confines.items() if value}
        sql, values = f"{select} WHERE 1 = 1{''.join(given)}", list(given.values())
        if ids is None:
            yield from transaction.rows(sql, values)
            return
        wanted = sorted({one for one in ids if one.isprintable()})
        for start in range(0, len(wanted), _IDS_PER_QUERY):
            some = wanted[start : start + _IDS_PER_QUERY]
            marks = ", ".join("?" * len(some))
            yield from transaction.rows(f"{sql} AND id IN ({marks})", [*values, *some])


def encoded(value: object) -> str:
    return msgspec.json.encode(value, order="deterministic").decode()


def decoded(text: str, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(text, type=kind)
    except msgspec.DecodeError as cause:
        raise StoreError.of(f"a record of the fleet is damaged: {cause}") from None
