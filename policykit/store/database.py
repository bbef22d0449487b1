"""A database by its URL or path, and transactions on it."""

import os
import re
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Self

from policykit.core.extras import needing
from policykit.store.driver import Access, Connection, Driver, StoreError, Transaction, Values
from policykit.store.schema import Schema, migrate, stored_version
from policykit.store.sqlite import Sqlite, SqliteConnection

_IDLE_CONNECTIONS = 4


class Database:
    """Threads may share one, but a forked process opens its own. Every failure is a `StoreError`.

    `location` is a path, `sqlite:///PATH` or `postgresql://…`. `wait` bounds, in seconds, each
    wait for a connection or for another writer.
    """

    def __init__(
        self, location: str | os.PathLike[str], access: Access = Access.READ, wait: float = 5
    ) -> None:
        self._driver = _driver(os.fspath(location), access, wait)
        self.name = self._driver.name
        """The location without its credentials."""
        self.access = access
        self.is_sqlite = isinstance(self._driver, Sqlite)
        self._wait = wait
        # By whether they write. To change over costs SQLite its prepared statements.
        self._idle: dict[bool, list[Connection]] = {False: [], True: []}
        self._closed = False
        # SQLite's own waiting polls, and so can starve a thread.
        self._turn = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._closed = True
        while connection := self._take_idle(False) or self._take_idle(True):
            connection.close()

    def prepare(self, schema: Schema) -> None:
        """Brings the schema's tables up to date, which several processes may do at once.

        Opened to read, it only checks that they are.
        """
        version = self.version(schema)
        if version == schema.version:
            return
        if self.access is Access.READ and version:
            raise StoreError.of(
                f"{self.name} holds an older version of the `{schema.name}` tables",
                help="a command that writes to them brings them up to date",
            )
        if self.access is Access.READ:
            raise StoreError.of(f"{self.name} has no `{schema.name}` tables of policykit's")
        with self.writing() as transaction:
            migrate(transaction, schema, self.name)

    def version(self, schema: Schema) -> int:
        """The stored version of the schema's tables; 0 if there are none."""
        with self.reading() as transaction:
            return stored_version(transaction, schema, self.name)

    def reading(self) -> AbstractContextManager[Transaction]:
        """One snapshot. It holds up no writer."""
        return self._transaction(write=False)

    @contextmanager
    def writing(self) -> Iterator[Transaction]:
        """On disk once the block has ended, and undone if it raises.

        Writers take turns, across processes too, so what the block reads stays true until it ends.
        Keep it short, and do not nest it.
        """
        self._await_turn()
        try:
            with self._transaction(write=True) as transaction:
                yield transaction
        finally:
            self._turn.release()

    def write_alone(self, temporary: tuple[str, ...], sql: str, values: Values) -> bool:
        """One statement of SQLite's as a whole transaction, after those that create what it needs.

        After each statement a thread queues for the interpreter again, so fewer are much faster.
        False if it broke a constraint, and so wrote nothing.
        """
        self._await_turn()
        try:
            connection = self._take_idle(write=True) or self._driver.connect()
            try:
                assert isinstance(connection, SqliteConnection)
                return connection.write_alone(temporary, sql, values)
            finally:
                self._release(connection, write=True)
        except (self._driver.failure, UnicodeEncodeError) as cause:
            raise self._explain(cause) from None
        finally:
            self._turn.release()

    def _await_turn(self) -> None:
        if self.access is Access.READ:
            raise StoreError.of(f"{self.name} was opened only to be read")
        if not self._turn.acquire(timeout=self._wait):
            raise StoreError.of(f"cannot use {self.name}: another writer is taking too long")

    @contextmanager
    def _transaction(self, write: bool) -> Iterator[Transaction]:
        try:
            connection = self._begin(write)
            try:
                yield connection
                connection.commit()
            finally:
                self._release(connection, write)
        except (self._driver.failure, UnicodeEncodeError) as cause:
            raise self._explain(cause) from None

    def _explain(self, cause: Exception) -> StoreError:
        if isinstance(cause, UnicodeEncodeError):
            return StoreError.of(f"{self.name} cannot hold a text that is not Unicode")
        return self._driver.explain(cause)

    def _begin(self, write: bool) -> Connection:
        """An idle connection may have died with its server. A new one that fails is an error."""
        while True:
            idle = self._take_idle(write)
            connection = idle or self._driver.connect()
            try:
                connection.begin(write)
            except self._driver.failure:
                if self._release(connection, write) or not idle:
                    raise
            else:
                return connection

    def _take_idle(self, write: bool) -> Connection | None:
        try:
            return self._idle[write].pop()
        except IndexError:
            return None

    def _release(self, connection: Connection, write: bool) -> bool:
        """Undoes what was not committed. False if the connection turns out to be dead."""
        try:
            connection.rollback()
        except self._driver.failure:
            connection.close()
            return False
        if self._closed or len(self._idle[write]) >= _IDLE_CONNECTIONS:
            connection.close()
        else:
            self._idle[write].append(connection)
        return True


def _driver(location: str, access: Access, wait: float) -> Driver:
    if url := re.fullmatch(r"postgres(?:ql)?(?:\+psycopg)?(://.*)", location, re.DOTALL):
        with needing("postgres", "PostgreSQL"):
            from policykit.store.postgres import Postgres
        return Postgres(f"postgresql{url[1]}", wait)
    path = location.removeprefix("sqlite:///")
    # Neither a mistyped URL nor its password may end up as the name of a file.
    if path in ("", ":memory:") or re.search(r"\w\w:/|:[^/\\].*@|password\s*=", path):
        help = "give a path, sqlite:///PATH or postgresql://HOST/NAME"
        raise StoreError.of("this is not the location of a database", help)
    return Sqlite(Path(path), access, wait)
