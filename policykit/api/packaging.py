"""Starting, building, publishing and loading signed packages."""

import os
import re
from collections.abc import Sequence
from contextlib import ExitStack
from datetime import date
from pathlib import Path

from msgspec.structs import replace

from policykit.api.loading import StrPath
from policykit.checks.packages import NAME, VERSION
from policykit.checks.rules.selection import Engine, Rules
from policykit.core import signing
from policykit.core.errors import error
from policykit.core.files import write_files
from policykit.core.wording import listed
from policykit.packages.archive import SUFFIX, read_archive
from policykit.packages.building import Build, build
from policykit.packages.bundle import open_archive, peek
from policykit.packages.directory import read_files, starter_files
from policykit.packages.lock import Lock, open_as
from policykit.packages.locking import DEFAULT_LOCK
from policykit.packages.model import Package, version_order
from policykit.packages.registry import Registry, open_registry
from policykit.packages.scans import Decide
from policykit.packages.trust import trusted_keys


def init_package(directory: StrPath = ".", name: str | None = None) -> tuple[Path, ...]:
    """Writes a package that builds, named as its directory is. It overwrites nothing."""
    files = starter_files(_name(name or Path(directory).resolve().name))
    if taken := [path for path in files if os.path.lexists(Path(directory, path))]:
        raise error(f"{directory} already has {listed(taken)}", help="name a new directory")
    return write_files(Path(directory), files)


def build_package(
    source: StrPath,
    key: StrPath,
    *,
    out: StrPath | None = ".",
    engine: Engine = Engine.AUTO,
    checkov: bool = True,
    strict: bool = False,
) -> Build:
    """Tests, scans and signs a directory, or a shipped package by its name.

    Unless a step fails, it writes `NAME-VERSION.tar.gz` under `out`, or to `out` if that ends so.
    """
    signer, files = signing.read_private_key(Path(key)), read_files(source, Path(key))
    with ExitStack() as cleanup:
        built = build(
            files,
            signer,
            lambda package: _gate(package, engine, cleanup),
            engine=Engine(engine),
            checkov=checkov,
            strict=strict,
        )
    if built.package is None or out is None:
        return built
    file = Path(out)
    if not file.name.endswith(SUFFIX):
        file /= f"{built.package.name}-{built.package.version}{SUFFIX}"
    write_files(file.parent, {file.name: built.archive})
    return replace(built, file=file)


def _gate(package: Package, engine: Engine, cleanup: ExitStack) -> Decide:
    from policykit.admission.gate import Gate

    gate = Gate(None, Rules(loaded=[package.rules], engine=engine), cleanup)
    return lambda job: [f for f in gate.decide([job], date.min).findings if f.rule != "promise"]


def push_package(archive: StrPath, registry: StrPath | None = None) -> tuple[Package, bool]:
    """The package, and whether the registry lacked it. A version is never overwritten."""
    content = _archive(archive)
    package = peek(content, str(archive))
    return package, open_registry(registry).store(package.name, package.version, content)


def pull_packages(
    *references: str,
    registry: StrPath | None = None,
    trust: Sequence[StrPath] = (),
    lock: StrPath = DEFAULT_LOCK,
) -> list[Package]:
    """Fetches, verifies and locks each `NAME@VERSION`, or the newest release of a `NAME`.

    With no reference, it fetches what the lock file lists. If one fails, nothing is written.
    """
    locked, keys, store = Lock(Path(lock)), trusted_keys(trust), open_registry(registry)
    if not (references or locked.entries):
        raise error(f"{lock} lists no package", help="name one, as `NAME` or `NAME@VERSION`")
    pulled = []
    for reference in references or [str(entry) for entry in locked.entries.values()]:
        name, version = _resolved(reference, store)
        entry, archive = locked.entries.get(name), store.fetch(name, version)
        digest = entry.digest if entry and entry.version == version else None
        pulled.append((open_as(name, version, archive, keys, digest), archive))
    locked.record(pulled)
    return [package for package, _ in pulled]


def verify_package(
    archive: StrPath, trust: Sequence[StrPath] = (), digest: str | None = None
) -> Package:
    """Raises `PolicykitError` unless a trusted key signed all that the archive holds."""
    return open_archive(_archive(archive), trusted_keys(trust), digest, str(archive))


def locked_packages(
    *names: str, trust: Sequence[StrPath] = (), lock: StrPath = DEFAULT_LOCK
) -> list[Package]:
    """These of the lock file's packages, or all. Give the `rules` of each to `Rules.loaded`."""
    locked, keys = Lock(Path(lock)), trusted_keys(trust)
    if not (names or locked.entries):
        raise error(f"{lock} lists no package")
    return [locked.load(name, keys) for name in names or locked.entries]


def published_versions(name: str, registry: StrPath | None = None) -> list[str]:
    return sorted(open_registry(registry).versions(_name(name)), key=version_order)


def _archive(path: StrPath) -> bytes:
    if Path(path).is_dir():
        help = "name the archive that `policykit package build` writes"
        raise error(f"{path} is a directory", help=help)
    return read_archive(Path(path))


def _resolved(reference: str, registry: Registry) -> tuple[str, str]:
    name, _, version = reference.replace(":", "@").partition("@")
    if version and not re.match(VERSION, version):
        raise error(f"{version!a} is not a version such as 1.2.0")
    known = sorted(registry.versions(_name(name)), key=version_order)
    if found := [v for v in known if (v == version if version else "-" not in v)]:
        return name, found[-1]
    help = f"it has {listed(known[::-1])}" if known else "name another with `--registry`"
    raise error(f"{registry} has no release of `{reference}`", help=help)


def _name(name: str) -> str:
    if not re.match(NAME, name):
        help = "use lower-case letters, digits and single hyphens"
        raise error(f"{name!a} cannot be the name of a package", help=help)
    return name
