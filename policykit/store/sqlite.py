"""SQLite, with a write-ahead log that is synced at every commit."""

import os
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from policykit.store.driver import Access, NotADatabaseError, Row, StoreError, Values

# Copying the write-ahead log into the file pauses a commit. Large commits are faster if that is
# rare, and for small ones the pause is kept short.
_WAL_PAGES = 4000
_WAL_COMMITS = 64
_WAL_BYTES_KEPT = 20 * 1024 * 1024
# The log has three for each size of batch.
_STATEMENTS_KEPT = 256
_SECONDS_BETWEEN_TRIES = 0.01


class Sqlite:
    failure: type[Exception] = sqlite3.Error

    def __init__(self, path: Path, access: Access, wait: float) -> None:
        self.name = str(path)
        self._path, self._access, self._wait = Path(os.path.realpath(path)), access, wait
        try:
            if access is Access.CREATE:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                # Closing a file that exists would drop the locks that this process has on it.
                with suppress(FileExistsError):
                    self._path.touch(0o600, exist_ok=False)
            self._inode = self._path.stat().st_ino
        except OSError as cause:
            raise StoreError.of(f"cannot open {path}: {cause.strerror}") from None
        if not self._path.is_file():
            raise StoreError.of(f"cannot open {path}: it is not a file")

    def connect(self) -> "SqliteConnection":
        raw = sqlite3.connect(
            f"{self._path.as_uri()}?{self._mode()}",
            uri=True,
            timeout=self._wait,
            isolation_level=None,
            check_same_thread=False,
            cached_statements=_STATEMENTS_KEPT,
        )
        # Damaged text is for the reader to report, who knows what it belongs to.
        raw.text_factory = lambda text: text.decode(errors="replace")
        try:
            if self._access is not Access.READ:
                self._make_durable(raw)
        except sqlite3.Error:
            raw.close()
            raise
        return SqliteConnection(raw, self._path, self._inode)

    def explain(self, cause: Exception) -> StoreError:
        if getattr(cause, "sqlite_errorcode", None) == sqlite3.SQLITE_NOTADB:
            return NotADatabaseError.of(f"{self.name} is not a SQLite database")
        help = None
        if not os.access(self._path.parent, os.W_OK):
            help = "SQLite writes side files: move it, and any `-wal` file, to a writable directory"
        return StoreError.of(f"cannot use {self.name}: {cause}", help)

    def _mode(self) -> str:
        if self._access is not Access.READ:
            return "mode=rw"
        # A reader makes side files too. Where it cannot, and no writer has, the file is at rest.
        at_rest = not (os.access(self._path.parent, os.W_OK) or Path(f"{self._path}-wal").exists())
        return "mode=ro&immutable=1" if at_rest else "mode=ro"

    def _make_durable(self, raw: sqlite3.Connection) -> None:
        deadline = time.monotonic() + self._wait
        while True:
            try:
                raw.execute("PRAGMA journal_mode = WAL")
                break
            except sqlite3.OperationalError as cause:
                # SQLite does not wait for the lock that this takes.
                busy = cause.sqlite_errorname.startswith("SQLITE_BUSY")
                if not busy or time.monotonic() > deadline:
                    raise
                time.sleep(_SECONDS_BETWEEN_TRIES)
        raw.execute("PRAGMA synchronous = FULL")
        raw.execute("PRAGMA fullfsync = ON")
        raw.execute("PRAGMA foreign_keys = ON")
        raw.execute(f"PRAGMA wal_autocheckpoint = {_WAL_PAGES}")
        raw.execute(f"PRAGMA journal_size_limit = {_WAL_BYTES_KEPT}")


class SqliteConnection:
    number_key = "INTEGER PRIMARY KEY"

    def __init__(self, raw: sqlite3.Connection, path: Path, inode: int) -> None:
        self._raw, self._path, self._inode = raw, path, inode
        self._writes: bool | None = None
        self._temporary: set[str] = set()
        self._commits = 0

    def begin(self, write: bool) -> None:
        self._turn_to(write)
        self._raw.execute("BEGIN IMMEDIATE" if write else "BEGIN")

    def commit(self) -> None:
        if self._writes:
            self._require_file()
        self._raw.execute("COMMIT")

    def write_alone(self, temporary: tuple[str, ...], sql: str, values: Values) -> bool:
        self._turn_to(write=True)
        for creation in temporary:
            if creation not in self._temporary:
                self._raw.execute(creation)
                self._temporary.add(creation)
        try:
            self._raw.execute(sql, values)
        except sqlite3.IntegrityError:
            return False
        self._require_file()
        self._commits += 1
        if self._commits % _WAL_COMMITS == 0:
            with suppress(sqlite3.Error):  # What is committed stays so, as on a full disk.
                self._raw.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
        return True

    def rollback(self) -> None:
        self._raw.rollback()

    def close(self) -> None:
        self._raw.close()

    def execute(self, sql: str, values: Values = ()) -> int:
        return self._raw.execute(sql, values).rowcount

    def execute_many(self, sql: str, rows: Iterable[Values]) -> None:
        self._raw.executemany(sql, rows)

    def rows(self, sql: str, values: Values = ()) -> list[Row]:
        return self._raw.execute(sql, values).fetchall()

    def stream(self, sql: str, values: Values = ()) -> Iterator[Row]:
        return self._raw.execute(sql, values)

    def has_table(self, name: str) -> bool:
        return bool(self.rows("SELECT 1 FROM sqlite_master WHERE name = ?", [name]))

    def _turn_to(self, write: bool) -> None:
        if write != self._writes:
            self._raw.execute(f"PRAGMA query_only = {not write}")
            # A writer's scratch data is small, while a reader may sort a whole table.
            self._raw.execute(f"PRAGMA temp_store = {'MEMORY' if write else 'DEFAULT'}")
            self._writes = write

    def _require_file(self) -> None:
        """SQLite would go on committing to a file that nobody can open again."""
        try:
            is_there = self._path.stat().st_ino == self._inode
        except OSError:
            is_there = False
        if not is_there:
            raise sqlite3.OperationalError("the file was removed or replaced")
