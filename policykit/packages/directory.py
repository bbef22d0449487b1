"""Reads a package from its directory, or one that ships with policykit by its name."""

import os
from collections.abc import Iterator
from pathlib import Path

from policykit.checks.packages import package_names, shipped_directories
from policykit.core.errors import PolicykitError, did_you_mean, error
from policykit.core.files import MAX_CONFIG_BYTES, read_source
from policykit.core.litter import without_litter
from policykit.packages.archive import (
    MAX_FILES,
    SUFFIX,
    read_archive,
    require_plain_names,
    require_size,
)
from policykit.packages.locking import DEFAULT_LOCK
from policykit.packages.model import MANIFEST, Package
from policykit.packages.stored import FORMAT

_KEPT = (".terraform.lock.hcl",)
_LEFT_OUT = (SUFFIX, DEFAULT_LOCK, "~", "#", ".bak", ".orig")
_TEXT = (".rego", ".yaml", ".yml", ".toml", ".json", ".tf", ".hcl", ".bicep", ".md")


def read_package(where: str | os.PathLike[str]) -> Package:
    return Package.of(read_files(where))


def starter_files(name: str) -> dict[str, bytes]:
    root = Path(__file__).with_name("starter")
    manifest = f'format = {FORMAT}\nname = "{name}"\nversion = "0.1.0"\ndescription = ""\n'
    files = {path.relative_to(root).as_posix(): path.read_bytes() for path in _files(root)}
    return {MANIFEST: manifest.encode(), **files}


def read_files(where: str | os.PathLike[str], key: Path | None = None) -> dict[str, bytes]:
    """Hidden files, backups, archives, the lock file and the signing `key` are no part of it."""
    files: dict[str, bytes] = {}
    size = 0
    for root in _roots(Path(where)):
        for path in (p for p in _files(root) if not (key and p.samefile(key))):
            content = files[path.relative_to(root).as_posix()] = _content(path)
            require_size(len(content), str(path), MAX_CONFIG_BYTES)
            require_size(size := size + len(content), str(where))
            if len(files) > MAX_FILES:
                raise error(f"{where} has more than {MAX_FILES} files")
    require_plain_names(files, str(where))
    return files


def _content(path: Path) -> bytes:
    """A checkout on Windows builds the same archive as any other."""
    return read_source(path).text.encode() if path.suffix in _TEXT else read_archive(path)


def _roots(path: Path) -> tuple[Path, ...]:
    for name in package_names():
        halves = shipped_directories(name)
        if (str(path) == name and not path.exists()) or path.resolve() in map(Path.resolve, halves):
            return halves
    if not (path / MANIFEST).is_file():
        help = did_you_mean(str(path), package_names()) or "`policykit package init` starts one"
        raise error(f"{path} is not a package: it has no {MANIFEST}", help=help)
    return (path,)


def _files(folder: Path) -> Iterator[Path]:
    try:
        paths = without_litter(folder.iterdir())
    except OSError as cause:
        raise error(f"cannot read {folder}: {cause.strerror}") from None
    for path in paths:
        if (path.name.startswith(".") and path.name not in _KEPT) or path.name.endswith(_LEFT_OUT):
            continue
        if path.is_symlink() or not (path.is_dir() or path.is_file()):
            raise _not_plain(path)
        yield from _files(path) if path.is_dir() else [path]


def _not_plain(path: Path) -> PolicykitError:
    kind = "a link" if path.is_symlink() else "not a plain file"
    return error(f"{path} is {kind}, which a package cannot hold", help="copy the file in")
