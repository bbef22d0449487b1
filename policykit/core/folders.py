"""The files under a directory that a user names."""

import os
from collections import deque
from pathlib import Path

from policykit.core.errors import error
from policykit.core.litter import is_litter


def files_under(root: Path, *, hidden: bool = True, strict: bool = True) -> list[Path]:
    """All that is no directory, in name order. That includes a link that leads nowhere.

    `rglob` would pass in silence over a link to a directory, and over a directory that it may not
    list. The latter is an error, or unless `strict` is given as a file. Each directory is entered
    once, under its own name rather than a link's.
    """
    files, seen, folders = [], set(), deque([root])
    while folders:
        if (real := os.path.realpath(folder := folders.popleft())) in seen:
            continue
        seen.add(real)
        try:
            entries = _entries(folder, hidden)
        except OSError as cause:
            if strict:
                raise error(f"cannot list {folder}: {cause.strerror}") from None
            files.append(folder)
            continue
        for entry in entries:
            path = folder / entry.name
            if entry.is_dir(follow_symlinks=False):
                folders.appendleft(path)
            elif entry.is_symlink() and os.path.isdir(path):  # noqa: PTH112 (a loop of links)
                folders.append(path)
            else:
                files.append(path)
    return sorted(files)


def _entries(folder: Path, hidden: bool) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        shown = [entry for entry in entries if hidden or not entry.name.startswith(".")]
    # Only root may list `lost+found`, at the top of a volume.
    kept = (entry for entry in shown if entry.name != "lost+found" and not is_litter(entry))
    return sorted(kept, key=lambda entry: entry.name)
