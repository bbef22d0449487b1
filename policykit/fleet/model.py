"""Installs, selections of them, their packages, and who is acting."""

from collections.abc import Mapping
from enum import StrEnum

from msgspec import Struct, field

from policykit.app.install import Install
from policykit.app.roles import CloudName
from policykit.core.errors import PolicykitError, error


class NotFoundError(PolicykitError):
    """It does not exist, or is someone else's. Nothing tells the two apart."""


class ForbiddenError(PolicykitError):
    """The principal may not do this."""


class ConflictError(PolicykitError):
    """It would overwrite what must stay as it is."""


class Layer(StrEnum):
    BASELINE = "baseline"
    """Only the security team changes it."""
    OWNER = "owner"


class Principal(Struct, frozen=True, kw_only=True):
    """The security team; with `tenant`, every owner in that tenant; with `owner` too, just one."""

    tenant: str | None = None
    owner: str | None = None
    name: str | None = None
    """What the log calls them."""

    def __post_init__(self) -> None:
        if "" in (self.tenant, self.owner):
            raise error("the name of a tenant or an owner cannot be empty")
        if self.owner and not self.tenant:
            raise error("an owner acts within one tenant", help="name the tenant too")

    @property
    def is_security(self) -> bool:
        return self.tenant is None

    @property
    def layer(self) -> Layer:
        return Layer.BASELINE if self.is_security else Layer.OWNER

    @property
    def actor(self) -> str:
        return self.name or self.owner or self.tenant or "security team"


SECURITY_TEAM = Principal()


class FleetInstall(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    id: str
    """Unique in the whole fleet, since jobs, tokens and credentials name an install by it alone."""
    tenant: str
    environment: str
    owner: str
    app: str
    """The app's directory."""
    app_version: str = ""
    cloud: CloudName | None = None
    """Left out, it becomes the app's own, if the app can be read."""
    account: str | None = None
    region: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    inputs: Mapping[str, str] = field(default_factory=dict)
    """Once it is saved, only those that are not sensitive."""

    @property
    def values(self) -> Install:
        return Install(self.id, self.account, self.region, self.inputs)

    def __repr__(self) -> str:
        return f"FleetInstall({self.id!r})"


class Selection(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """The installs that have one of the values in each field that is given, and every label."""

    ids: frozenset[str] | None = None
    tenants: frozenset[str] | None = None
    environments: frozenset[str] | None = None
    clouds: frozenset[str] | None = None
    owners: frozenset[str] | None = None
    app_versions: frozenset[str] | None = None
    labels: Mapping[str, str] = {}

    def matches(self, install: FleetInstall) -> bool:
        tests = (
            (self.ids, install.id),
            (self.tenants, install.tenant),
            (self.environments, install.environment),
            (self.clouds, install.cloud),
            (self.owners, install.owner),
            (self.app_versions, install.app_version),
        )
        labelled = self.labels.items() <= install.labels.items()
        return labelled and all(wanted is None or value in wanted for wanted, value in tests)


EVERY_INSTALL = Selection()


class Release(Struct, frozen=True):
    """One version of a package that the fleet holds."""

    name: str
    version: str
    digest: str
    tenant: str | None = None
    """The only tenant that can see it and use it, if it is not for all."""

    def __str__(self) -> str:
        return f"{self.name}@{self.version}"


class Assignment(Struct, frozen=True):
    release: Release
    layer: Layer


Stack = tuple[Assignment, ...]
"""An install's packages, the baseline first. No two have the same name."""
