"""Reading, verifying and signing the hook's log.

`log` is a path, `sqlite:///PATH` or `postgresql://…`. None of these creates one.
"""

from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from policykit.api.loading import StrPath
from policykit.core.files import read_source, write_files
from policykit.core.signing import PublicKey, read_private_key, read_public_key
from policykit.log import DEFAULT_LOG, Filter, Log, Record, Totals, statements
from policykit.log.checkpoints import checkpoint
from policykit.log.journal import EVERYTHING
from policykit.log.sources import snapshot
from policykit.log.statements import Checkpoint
from policykit.log.verification import Verification, verify
from policykit.store import Access, Database


class LogPage(Struct, frozen=True):
    records: tuple[Record, ...]
    """Oldest first."""
    before: int | None
    """If there are earlier records, the `before` that gives them."""
    totals: Totals
    """Over all that match the filter."""


def read_log(
    log: StrPath = DEFAULT_LOG,
    wanted: Filter = EVERYTHING,
    *,
    limit: int = 50,
    before: int | None = None,
) -> LogPage:
    """The latest records that match, or the latest of those before record number `before`."""
    with Database(log) as database:
        opened = Log(database)
        page = opened.page(wanted, before, limit, newest_first=True)
        return LogPage(tuple(reversed(page.records)), page.next, opened.totals(wanted))


def verify_log(
    log: StrPath = DEFAULT_LOG, *, keys: Iterable[StrPath] = (), checkpoints: Iterable[StrPath] = ()
) -> Verification:
    """Checks a log or its JSON Lines export, and finds the first record that was tampered with.

    With `keys`, there must be a checkpoint, and each must be signed by one of them. `checkpoints`
    are files that were kept elsewhere, without which a cut end can go unnoticed.
    """
    trusted = [read_public_key(Path(key)) for key in keys]
    kept = [read_checkpoint(Path(path), trusted) for path in checkpoints]
    with snapshot(log) as contents:
        return verify(contents, trusted, kept)


def checkpoint_log(
    log: StrPath = DEFAULT_LOG, *, key: StrPath, out: StrPath | None = None
) -> Checkpoint:
    """Verifies the log, signs where it ends, and stores that in it and in the file `out`.

    Raises `PolicykitError`, and signs nothing, if the log was tampered with. A file at `out` is
    replaced only if it is a checkpoint to which the log still holds.
    """
    private = read_private_key(Path(key))
    path = None if out is None else Path(out)
    kept = [read_checkpoint(path)] if path and path.exists() else []
    with Database(log) as database:
        Log(database)  # Opened to write, it would start a log in a database that has none.
    with Database(log, Access.WRITE) as database:
        made = checkpoint(Log(database), private, kept, whole=True)
    if path:
        write_files(path.parent, {path.name: made.envelope})
    return made


def read_checkpoint(path: Path, trusted: Iterable[PublicKey] = ()) -> Checkpoint:
    return statements.opened(read_source(path).text, str(path), list(trusted))
