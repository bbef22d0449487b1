"""What verification reads: one snapshot of a database, or a JSON Lines export."""

import io
import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from msgspec import Struct

from policykit.core.errors import error
from policykit.core.files import MEGABYTE
from policykit.log import tables
from policykit.log.tables import Head
from policykit.store import Database, NotADatabaseError, Row, Transaction

_LONGEST_LINE = 256 * MEGABYTE
# A first record that was edited still starts or ends like one.
_EITHER_END = r'^{"version":|"hash": ?"\w{64}"}$'


class Snapshot(Struct, frozen=True):
    name: str
    rows: Callable[[], Iterator[Row]]
    """Each row ends in its record's line. An export's rows hold nothing else."""
    checkpoints: Callable[[], Iterator[Row]] = lambda: iter(())
    """`seq` and envelope, in order."""
    head: Head | None = None
    is_export: bool = False


@contextmanager
def snapshot(location: str | os.PathLike[str]) -> Iterator[Snapshot]:
    with Database(location) as database, ExitStack() as stack:
        path = Path(database.name)
        try:
            # To SQLite, an empty file is a database.
            is_export = not database.version(tables.SCHEMA) and path.is_file() and _empty(path)
        except NotADatabaseError:
            is_export = True
        if is_export:
            yield Snapshot(database.name, partial(_export_rows, path), is_export=True)
        else:
            database.prepare(tables.SCHEMA)
            yield stored(database.name, stack.enter_context(database.reading()))


def stored(name: str, transaction: Transaction, start: int | None = None) -> Snapshot:
    """The log in a database, or its part from record `start` on."""
    rest, values = (
        ("ORDER BY seq", []) if start is None else ("WHERE seq >= ? ORDER BY seq", [start])
    )
    return Snapshot(
        name,
        partial(transaction.stream, f"SELECT {tables.COLUMNS} FROM log_records {rest}", values),
        partial(transaction.stream, f"SELECT seq, envelope FROM log_checkpoints {rest}", values),
        tables.read_head(transaction),
    )


def _empty(path: Path) -> bool:
    return path.stat().st_size == 0


def _export_rows(path: Path) -> Iterator[Row]:
    with path.open("rb") as stream:
        text = io.TextIOWrapper(stream, json.detect_encoding(stream.peek(4)), errors="replace")
        lines = filter(None, map(str.strip, iter(partial(text.readline, _LONGEST_LINE), "")))
        for number, line in enumerate(lines):
            if number == 0 and not re.search(_EITHER_END, line[:100] + line[-100:]):
                message = f"{path} is neither a log nor its export in JSON Lines"
                raise error(message, help="give it just as `policykit log export` wrote it")
            yield (line,)
