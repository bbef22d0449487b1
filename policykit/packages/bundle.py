"""A signed archive: the package's files, their SBOM, and provenance that covers both."""

from collections.abc import Mapping, Sequence

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from policykit._version import __version__
from policykit.core import signing
from policykit.core.errors import error
from policykit.packages.archive import pack, unpack
from policykit.packages.model import Package, source_of
from policykit.packages.sbom import sbom

PREDICATE_TYPE = "https://slsa.dev/provenance/v1"
PROVENANCE = "provenance.dsse.json"
SBOM = "sbom.cdx.json"
_BUILD_TYPE = "https://policykit.dev/package/v1"
"""The version of the archive's format."""
_CONTENT = "package/"


class _Definition(Struct, rename="camel"):
    build_type: str
    internal_parameters: dict[str, dict[str, str]] = {}


def archive_digest(archive: bytes) -> str:
    return f"sha256:{signing.sha256(archive)}"


def seal(package: Package, key: signing.PrivateKey) -> bytes:
    """The archive of a package as it is. `build` tests and scans it first."""
    files = {_CONTENT + path: content for path, content in package.files.items()}
    files[SBOM] = sbom(package)
    predicate = {
        "buildDefinition": {
            "buildType": _BUILD_TYPE,
            "externalParameters": {"name": package.name, "version": package.version},
            "internalParameters": {"scans": dict(package.scans)},
        },
        "runDetails": {
            "builder": {"id": "https://policykit.dev/cli", "version": {"policykit": __version__}}
        },
    }
    statement = signing.Statement(_digests(files), predicate)
    return pack({**files, PROVENANCE: signing.signed(statement, PREDICATE_TYPE, key).encode()})


def open_archive(
    archive: bytes,
    trusted: Sequence[signing.PublicKey],
    digest: str | None = None,
    name: str = "the archive",
) -> Package:
    """Raises `PolicykitError` unless it has this digest, and one of these keys signed all of it."""
    if digest is not None and archive_digest(archive) != digest:
        raise error(f"{name} has the digest {archive_digest(archive)}, and not {digest}")
    files = unpack(archive, name)
    signer = signing.signer(source_of(files, PROVENANCE).text, name, trusted)
    if signer is None:
        help = "if you trust its author, give their public key with `--trust FILE`"
        raise error(f"no trusted key signed {name}", help=help)
    return replace(_package(files, archive_digest(archive), name), signer=signer)


def peek(archive: bytes, name: str = "the archive") -> Package:
    """A whole archive that nobody has vouched for: fit to be stored, and never to be run."""
    return _package(unpack(archive, name), archive_digest(archive), name)


def _package(files: dict[str, bytes], digest: str, name: str) -> Package:
    statement = signing.opened(source_of(files, PROVENANCE).text, name, PREDICATE_TYPE)
    try:
        definition = msgspec.convert(statement.predicate.get("buildDefinition"), _Definition)
    except msgspec.ValidationError as cause:
        raise error(f"the provenance of {name} is malformed: {cause}") from None
    if definition.build_type != _BUILD_TYPE:
        message = f"{name} is in the format {definition.build_type!a}, and not {_BUILD_TYPE}"
        raise error(message, help="use a newer policykit")
    del files[PROVENANCE]
    if altered := _digests(files).items() ^ statement.subjects.items():
        raise error(f"{min(altered)[0]!a} in {name} was added, changed or removed after signing")
    own = {p.removeprefix(_CONTENT): data for p, data in files.items() if p.startswith(_CONTENT)}
    return replace(Package.of(own, digest), scans=definition.internal_parameters.get("scans", {}))


def _digests(files: Mapping[str, bytes]) -> dict[str, str]:
    return {path: signing.sha256(content) for path, content in files.items()}
