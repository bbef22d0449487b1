"""The lock file, and the archives that `pull` keeps beside it."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated

import msgspec
import tomlkit
from msgspec import Meta, Struct

from policykit.core.errors import did_you_mean, error
from policykit.core.files import read_source, write_files
from policykit.core.signing import PublicKey
from policykit.packages.archive import SUFFIX, read_archive
from policykit.packages.bundle import open_archive
from policykit.packages.model import Name, Package, Version
from policykit.packages.stored import FORMAT, read_stored


class Locked(Struct, frozen=True, forbid_unknown_fields=True):
    name: Name
    version: Version
    digest: Annotated[str, Meta(pattern=r"^sha256:[0-9a-f]{64}\Z")]

    def __str__(self) -> str:
        return f"{self.name}@{self.version}"


class _File(Struct, frozen=True, forbid_unknown_fields=True):
    format: int
    packages: tuple[Locked, ...] = ()

    def __post_init__(self) -> None:
        if len({entry.name for entry in self.packages}) < len(self.packages):
            raise ValueError("it lists a package twice")


class Lock:
    def __init__(self, path: Path) -> None:
        self.path = path
        listed = read_stored(read_source(path), _File).packages if path.exists() else ()
        self.entries = {entry.name: entry for entry in listed}

    def load(self, name: str, trusted: Sequence[PublicKey]) -> Package:
        if (entry := self.entries.get(name)) is None:
            raise error(
                f"{self.path} does not list `{name}`", help=did_you_mean(name, self.entries)
            )
        if not (file := self.path.parent / _kept(entry)).exists():
            raise error(f"`{entry}` is locked, but not here", help="run `policykit package pull`")
        return open_as(entry.name, entry.version, read_archive(file), trusted, entry.digest)

    def record(self, pulled: Iterable[tuple[Package, bytes]]) -> None:
        archives = {}
        for package, archive in pulled:
            entry = Locked(package.name, package.version, package.digest)
            self.entries[entry.name], archives[_kept(entry)] = entry, archive
        listed = tuple(self.entries[name] for name in sorted(self.entries))
        text = tomlkit.dumps(msgspec.json.decode(msgspec.json.encode(_File(FORMAT, listed))))
        write_files(self.path.parent, {**archives, self.path.name: text})


def open_as(
    name: str, version: str, archive: bytes, trusted: Sequence[PublicKey], digest: str | None
) -> Package:
    """A trusted key signs many archives, so the one at hand must say that it is this one."""
    package = open_archive(archive, trusted, digest, f"`{name}@{version}`")
    if (package.name, package.version) != (name, version):
        raise error(f"the archive that is filed as `{name}@{version}` holds `{package.rules}`")
    return package


def _kept(entry: Locked) -> str:
    return f".policykit/packages/{entry.name}/{entry.version}{SUFFIX}"
