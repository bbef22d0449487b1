"""PostgreSQL, through psycopg."""

import math
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import count

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from policykit.store.driver import Row, StoreError, Values

_ROWS_PER_FETCH = 200
_WRITERS_LOCK = int.from_bytes(b"policyki")
# The lock makes writers take turns, as on SQLite. Each then sees all that came before, which a
# stricter level would hide behind a snapshot from before the wait.
_BEGIN_WRITING = (
    f"BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock({_WRITERS_LOCK})"
)
_BEGIN_READING = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
# The limit on idling frees the writers' lock if its holder hangs.
_SETTINGS = """SELECT
    set_config('lock_timeout', ?, false),
    set_config('statement_timeout', '60s', false),
    set_config('idle_in_transaction_session_timeout', '60s', false),
    CASE current_setting('synchronous_commit')
        WHEN 'off' THEN set_config('synchronous_commit', 'on', false) END"""


class Postgres:
    failure: type[Exception] = psycopg.Error

    def __init__(self, url: str, wait: float) -> None:
        given = _parsed(url)
        port = f":{given['port']}" if "port" in given else ""
        self.name = f"postgresql://{given.get('host', '')}{port}/{given.get('dbname', '')}"
        self._wait = wait
        seconds = str(math.ceil(wait))
        defaults = {
            "application_name": "policykit",
            "connect_timeout": seconds,
            "keepalives_idle": seconds,
            "keepalives_interval": "1",
            "tcp_user_timeout": f"{seconds}000",
        }
        self._conninfo = make_conninfo("", **defaults | given | {"client_encoding": "UTF8"})

    def connect(self) -> "_Connection":
        connection = _Connection(psycopg.connect(self._conninfo, autocommit=True))
        try:
            connection.execute(_SETTINGS, [str(math.ceil(self._wait * 1000))])
        except psycopg.Error:
            connection.close()
            raise
        return connection

    def explain(self, cause: Exception) -> StoreError:
        # The lines after the first quote the statement and its values.
        reason = str(cause).partition("\n")[0]
        return StoreError.of(f"cannot use {self.name}: {reason}")


def _parsed(url: str) -> dict[str, str]:
    """libpq's complaints quote the URL, and it takes parts of an unescaped password for a host."""
    with suppress(psycopg.Error, UnicodeError):
        given = {key: str(value) for key, value in conninfo_to_dict(url).items()}
        ambiguous = re.search(r"://.*[@/?].*@", url, re.DOTALL)
        if not ambiguous and re.fullmatch(r"[\d,]*", given.get("port", "")):
            return given
    help = "write postgresql://USER:PASSWORD@HOST/NAME, with any @, /, ? or % in them %-encoded"
    raise StoreError.of("the PostgreSQL URL is malformed", help)


class _Connection:
    number_key = "BIGINT PRIMARY KEY"

    def __init__(self, raw: psycopg.Connection[Row]) -> None:
        self._raw = raw
        self._cursors = count()

    def begin(self, write: bool) -> None:
        self._raw.execute(_BEGIN_WRITING if write else _BEGIN_READING, prepare=False)

    def commit(self) -> None:
        # After an error that the caller swallowed, COMMIT rolls back and reports success.
        if self._raw.execute("COMMIT", prepare=False).statusmessage != "COMMIT":
            raise psycopg.OperationalError("the transaction was rolled back")

    def rollback(self) -> None:
        self._raw.rollback()

    def close(self) -> None:
        self._raw.close()

    def execute(self, sql: str, values: Values = ()) -> int:
        return self._raw.execute(_native(sql), values).rowcount

    def execute_many(self, sql: str, rows: Iterable[Values]) -> None:
        self._raw.cursor().executemany(_native(sql), rows)

    def rows(self, sql: str, values: Values = ()) -> list[Row]:
        return self._raw.execute(_native(sql), values).fetchall()

    def stream(self, sql: str, values: Values = ()) -> Iterator[Row]:
        name = f"stream_{next(self._cursors)}"
        self._raw.execute(f"DECLARE {name} CURSOR FOR {_native(sql)}", values, prepare=False)
        fetch = f"FETCH {_ROWS_PER_FETCH} FROM {name}"
        while rows := self._raw.execute(fetch, prepare=False).fetchall():
            yield from rows

    def has_table(self, name: str) -> bool:
        # `to_regclass` has a cache, which misses what was made during a wait for the lock.
        sql = (
            "SELECT 1 FROM pg_tables "
            "WHERE tablename = ? AND schemaname = ANY(current_schemas(false))"
        )
        return bool(self.rows(sql, [name]))


def _native(sql: str) -> str:
    return sql.replace("%", "%%").replace("?", "%s")
