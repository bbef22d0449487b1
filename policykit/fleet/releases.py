"""The keys that a fleet trusts, and the signed packages that it holds."""

import binascii
from base64 import b64decode, b64encode
from collections.abc import Sequence

from cryptography.hazmat.primitives.serialization import load_pem_public_key
from msgspec import to_builtins

from policykit.checks.packages import package_names
from policykit.core import signing
from policykit.core.errors import PolicykitError, Problem, did_you_mean, error
from policykit.fleet.model import ConflictError, ForbiddenError, NotFoundError, Release
from policykit.fleet.tables import Fleet
from policykit.log import Emitted
from policykit.packages.bundle import archive_digest, open_archive, peek
from policykit.packages.infrastructure import Infrastructure
from policykit.packages.model import Package, version_order
from policykit.store import StoreError, Transaction

_ONE = "tenant = ? AND name = ? AND version = ?"


def trust(fleet: Fleet, key: signing.PublicKey, tenant: str | None = None) -> str:
    """The key's id. With `tenant`, it counts only for that tenant's own packages.

    A package can name programs to run, so no owner decides whose packages load.
    """
    fleet.require_security("trust a key")
    key_id = signing.key_id(key)
    row = [tenant or "", key_id, signing.public_pem(key).decode()]
    with fleet.writing() as transaction:
        sql = "INSERT INTO fleet_keys VALUES (?, ?, ?) ON CONFLICT DO NOTHING"
        if transaction.execute(sql, row):
            fleet.record(transaction, [Emitted(type="key.trusted", subject=key_id, tenant=tenant)])
    return key_id


def distrust(fleet: Fleet, key_id: str, tenant: str | None = None) -> None:
    """What only this key signed no longer loads, though it stays assigned."""
    fleet.require_security("stop trusting a key")
    with fleet.writing() as transaction:
        sql = "DELETE FROM fleet_keys WHERE tenant = ? AND id = ?"
        if not transaction.execute(sql, [tenant or "", key_id]):
            raise NotFoundError(Problem(f"the key `{key_id}` is not trusted"))
        fleet.record(transaction, [Emitted(type="key.distrusted", subject=key_id, tenant=tenant)])


def add(fleet: Fleet, archive: bytes, name: str = "the archive") -> Release:
    """Keeps a signed package: for all, or for the principal's tenant. A repeat changes nothing."""
    tenant = fleet.principal.tenant
    with fleet.reading() as transaction:
        keys = _keys(transaction, tenant)
    package = _opened(archive, keys, None, name)
    release = Release(package.name, package.version, package.digest, tenant)
    with fleet.writing() as transaction:
        known = releases(fleet, transaction)
        if release in known:
            return release
        if any(_key(one) == _key(release) for one in known):
            message = f"the fleet holds another `{release}`, and a version is never overwritten"
            raise ConflictError(Problem(message, help="give this one a new version"))
        reserved = {*package_names(), *(one.name for one in known if not one.tenant)}
        if tenant and release.name in reserved:
            message = f"the name `{release.name}` is the security team's"
            raise ForbiddenError(Problem(message, help="give your package a name of its own"))
        row = [*_key(release), release.digest, b64encode(archive).decode()]
        transaction.execute("INSERT INTO fleet_releases VALUES (?, ?, ?, ?, ?)", row)
        data = {**to_builtins(release), "signer": package.signer}
        event = Emitted(type="package.added", subject=str(release), tenant=tenant, data=data)
        fleet.record(transaction, [event])
    return release


def releases(fleet: Fleet, within: Transaction | None = None) -> list[Release]:
    """Those that the principal may see, by name, oldest version first."""
    with fleet.reading(within) as transaction:
        rows = transaction.rows("SELECT name, version, digest, tenant FROM fleet_releases")
    found = [Release(name, version, digest, own or None) for name, version, digest, own in rows]
    visible = [release for release in found if _sees(fleet, release)]
    return sorted(visible, key=lambda r: (r.name, r.tenant or "", version_order(r.version)))


def find(fleet: Fleet, reference: str, tenant: str | None = None) -> Release:
    """`NAME@VERSION`, among the packages for all and then among those of one tenant.

    That tenant is the principal's own. Only the security team can name another.
    """
    tenant = fleet.principal.tenant or tenant
    visible = releases(fleet)
    known = {str(one): one for own in (tenant, None) for one in visible if one.tenant == own}
    if reference not in known:
        help = did_you_mean(reference, known) or "`policykit fleet add-package` adds one"
        raise NotFoundError(Problem(f"the fleet has no package `{reference}`", help=help))
    return known[reference]


def load(fleet: Fleet, release: Release, within: Transaction | None = None) -> Package:
    """Raises `PolicykitError` unless it has its digest, and a key trusted now signed it."""
    with fleet.reading(within) as transaction:
        archive, keys = _archive(fleet, release, transaction), _keys(transaction, release.tenant)
    package = _opened(archive, keys, release.digest, f"`{release}`")
    if (package.name, package.version) != (release.name, release.version):
        raise StoreError.of(f"the archive of `{release}` holds another package")
    return package


def infrastructure(fleet: Fleet, release: Release) -> Sequence[Infrastructure]:
    """What it lists, even if its key is no longer trusted. Only what `load` gives may be run."""
    with fleet.reading() as transaction:
        archive = _archive(fleet, release, transaction)
    if archive_digest(archive) != release.digest:
        raise error(f"the archive of `{release}` is not the one that was added")
    return peek(archive, f"`{release}`").infrastructure


def require(fleet: Fleet, release: Release, transaction: Transaction) -> None:
    held = transaction.rows(f"SELECT digest FROM fleet_releases WHERE {_ONE}", _key(release))
    if not _sees(fleet, release) or held != [(release.digest,)]:
        raise NotFoundError(Problem(f"the fleet has no package `{release}`"))


def _archive(fleet: Fleet, release: Release, transaction: Transaction) -> bytes:
    require(fleet, release, transaction)
    [(text,)] = transaction.rows(f"SELECT archive FROM fleet_releases WHERE {_ONE}", _key(release))
    try:
        return b64decode(text)
    except binascii.Error:
        raise StoreError.of(f"the archive of `{release}` is damaged") from None


def _opened(
    archive: bytes, keys: list[signing.PublicKey], digest: str | None, name: str
) -> Package:
    try:
        return open_archive(archive, keys, digest, name)
    except PolicykitError as cause:
        if "--trust" not in (cause.problems[0].help or ""):
            raise
        help = "the security team can trust its author's key with `policykit fleet trust`"
        raise error(cause.problems[0].message, help=help) from None


def _keys(transaction: Transaction, tenant: str | None) -> list[signing.PublicKey]:
    sql = "SELECT pem FROM fleet_keys WHERE tenant IN ('', ?) ORDER BY id"
    try:
        keys = [load_pem_public_key(pem.encode()) for (pem,) in transaction.rows(sql, [tenant])]
    except ValueError:
        raise StoreError.of("a trusted key of the fleet is damaged") from None
    return [key for key in keys if isinstance(key, signing.PublicKey)]


def _sees(fleet: Fleet, release: Release) -> bool:
    return fleet.principal.is_security or release.tenant in (None, fleet.principal.tenant)


def _key(release: Release) -> list[str]:
    return [release.tenant or "", release.name, release.version]
