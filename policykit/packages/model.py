"""A package's manifest, and a package that has been read."""

import io
import re
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Annotated

from msgspec import Meta, Struct

from policykit.checks.packages import NAME, VERSION, RulePackage, is_rule
from policykit.core.errors import error
from policykit.core.files import read_stream
from policykit.core.source import Source
from policykit.packages.infrastructure import Infrastructure
from policykit.packages.stored import FORMAT, read_stored

MANIFEST = "package.toml"
Name = Annotated[str, Meta(pattern=NAME)]
Version = Annotated[str, Meta(pattern=VERSION)]


class Manifest(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    format: int = FORMAT
    name: Name
    version: Version
    description: str = ""
    license: str = ""
    states_unknowns: bool = False
    infrastructure: tuple[Infrastructure, ...] = ()

    def __post_init__(self) -> None:
        places = {(piece.name, piece.cloud) for piece in self.infrastructure}
        if len(places) < len(self.infrastructure):
            raise ValueError("two pieces of infrastructure have the same name and cloud")


class Package(Struct, frozen=True, kw_only=True):
    manifest: Manifest
    files: Mapping[str, bytes]
    """Every file of its directory, by path."""
    rules: RulePackage
    """For `Rules.loaded`."""
    signer: str | None = None
    """The id of the trusted key that signed it."""
    scans: Mapping[str, str] = {}
    """How each step of its build ended, as the signer says."""

    @classmethod
    def of(cls, files: Mapping[str, bytes], digest: str | None = None) -> "Package":
        manifest = read_stored(source_of(files, MANIFEST), Manifest)
        deployed = {path for piece in manifest.infrastructure for path in files_of(piece, files)}
        texts = {
            path: source_of(files, path).text
            for path in sorted(files.keys() - deployed)
            if re.fullmatch(r".*\.(rego|ya?ml)|promises\.(\w+\.)?toml", path)
        }
        rules = RulePackage(
            name=manifest.name,
            version=manifest.version,
            digest=digest,
            files={p: text for p, text in texts.items() if is_rule(p, text) or p.endswith(".toml")},
            states_unknowns=manifest.states_unknowns,
        )
        return cls(manifest=manifest, files=files, rules=rules)

    @property
    def name(self) -> str:
        return self.manifest.name

    @property
    def version(self) -> str:
        return self.manifest.version

    @property
    def digest(self) -> str:
        """`sha256:` and that of its archive. Empty until it has been built."""
        return self.rules.digest or ""

    @property
    def infrastructure(self) -> tuple[Infrastructure, ...]:
        return self.manifest.infrastructure

    def __repr__(self) -> str:
        return f"Package({str(self.rules)!r})"


def source_of(files: Mapping[str, bytes], path: str) -> Source:
    if path not in files:
        raise error(f"the package has no {path}")
    return read_stream(io.BytesIO(files[path]), path)


def files_of(piece: Infrastructure, files: Mapping[str, bytes]) -> list[str]:
    own = PurePosixPath(piece.path)
    found = [path for path in sorted(files) if PurePosixPath(path).is_relative_to(own)]
    if not (found and own.parts):
        message = f"the `path` of `{piece.name}` names nothing inside the package: `{piece.path}`"
        raise error(message, help="give each piece of infrastructure a folder or file of its own")
    return found


def version_order(version: str) -> tuple[object, ...]:
    """Sorts as Semantic Versioning does: 1.9.0, 1.10.0-rc.1, 1.10.0."""
    release, _, early = version.partition("-")
    words = [(0, int(word), "") if word.isdigit() else (1, 0, word) for word in early.split(".")]
    return *map(int, release.split(".")), not early, words
