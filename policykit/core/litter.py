"""What file managers and editors leave among a user's files."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

_FOLDER_VIEWS = (".ds_store", "thumbs.db", "desktop.ini")
_APPLE_DOUBLE = b"\x00\x05\x16\x07"


def is_litter(path: Path | os.DirEntry[str]) -> bool:
    """A name alone never hides a file that a tool could read as config, such as `._role.toml`."""
    name = path.name
    if name.startswith(".#"):  # Emacs locks a file with a link that leads nowhere.
        return path.is_symlink() and not os.path.exists(path)  # noqa: PTH110 (a loop of links)
    if name.startswith("._"):
        with suppress(OSError):
            if path.is_file():
                with Path(path).open("rb") as stream:
                    return stream.read(len(_APPLE_DOUBLE)) == _APPLE_DOUBLE
    return name.lower() in _FOLDER_VIEWS or name.endswith(":Zone.Identifier")


def without_litter(paths: Iterable[Path]) -> list[Path]:
    """In name order."""
    return sorted(path for path in paths if not is_litter(path))
