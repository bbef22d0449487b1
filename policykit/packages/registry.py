"""Where archives are published. Nothing that comes from a registry is trusted."""

import os
import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Protocol

from policykit.checks.packages import VERSION
from policykit.core.errors import PolicykitError, error
from policykit.core.extras import needing
from policykit.packages.archive import SUFFIX, read_archive

REGISTRY_VARIABLE = "POLICYKIT_REGISTRY"
DEFAULT_REGISTRY = ".policykit/registry"


class Registry(Protocol):
    def versions(self, name: str) -> list[str]: ...

    def fetch(self, name: str, version: str) -> bytes: ...

    def store(self, name: str, version: str, archive: bytes) -> bool:
        """False if it had these bytes already. Raises `PolicykitError` if it has others."""


def open_registry(where: str | os.PathLike[str] | None) -> Registry:
    place = os.fspath(where or os.environ.get(REGISTRY_VARIABLE) or DEFAULT_REGISTRY)
    if "://" not in place:
        return Directory(Path(place))
    with needing("oci", "an OCI registry"):
        from policykit.packages.oci import Oci
    return Oci(place)


def taken(name: str, version: str) -> PolicykitError:
    message = f"`{name}@{version}` has been pushed with other content, and cannot be overwritten"
    return error(message, help="raise `version` in package.toml, and build it again")


class Directory:
    """Holds `NAME/VERSION.tar.gz`."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def __str__(self) -> str:
        return str(self._root)

    def versions(self, name: str) -> list[str]:
        stems = (path.name.removesuffix(SUFFIX) for path in (self._root / name).glob(f"*{SUFFIX}"))
        return [stem for stem in stems if re.match(VERSION, stem)]

    def fetch(self, name: str, version: str) -> bytes:
        return read_archive(self._root / name / f"{version}{SUFFIX}")

    def store(self, name: str, version: str, archive: bytes) -> bool:
        folder = self._root / name
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(dir=folder, prefix=".") as scratch:
                (draft := Path(scratch, "draft")).write_bytes(archive)
                # A link appears whole or not at all, and never replaces a file, as a rename would.
                os.link(draft, folder / f"{version}{SUFFIX}")
        except OSError as cause:
            if not (folder.is_dir() and isinstance(cause, FileExistsError)):
                raise error(f"cannot write to {folder}: {cause.strerror}") from None
            if self.fetch(name, version) != archive:
                raise taken(name, version) from None
            return False
        return True
