"""Tells cheaply whether files have changed."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from policykit.core.folders import files_under

_SQLITE_SUFFIXES = ("", "-wal", "-shm", "-journal")


def stamp_of(roots: Iterable[Path], but_database: Path) -> object:
    real = os.path.realpath(but_database)
    ignored = {real + suffix for suffix in _SQLITE_SUFFIXES}
    names = {but_database.name, *(Path(path).name for path in ignored)}
    return {
        path: _version(path)
        for root in roots
        for path in files_under(root, hidden=False, strict=False)
        if not (path.name in names and os.path.realpath(path) in ignored)
    }


def _version(path: Path) -> tuple[int, ...] | None:
    with suppress(OSError):
        status = path.stat()
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return None
