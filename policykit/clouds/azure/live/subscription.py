"""A subscription's records of identities, assignments and roles, and an export of them."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from policykit.clouds.live import ExportDirectory, UnreadError


class _Record(Struct, frozen=True, rename="camel"):
    pass


class Identity(_Record, frozen=True):
    id: str
    name: str
    principal_id: str


class Federation(_Record, frozen=True):
    issuer: str
    subject: str | None = None


class Assignment(_Record, frozen=True):
    principal_id: str
    role_definition_id: str
    scope: str
    condition: str | None = None


class Block(_Record, frozen=True):
    actions: tuple[str, ...] | None = None
    not_actions: tuple[str, ...] | None = None
    data_actions: tuple[str, ...] | None = None
    not_data_actions: tuple[str, ...] | None = None
    condition: str | None = None


class Definition(_Record, frozen=True):
    name: str
    """Its GUID."""
    role_name: str
    permissions: tuple[Block, ...]


class Subscription(Protocol):
    def id(self) -> str | None: ...

    def identities(self, group: str | None) -> Sequence[Identity]:
        """At least those in this resource group. With None, all that can be seen."""

    @property
    def assignments(self) -> Sequence[Assignment]:
        """Those at, above and below the subscription."""

    def definition(self, id: str) -> Definition: ...

    def federations(self, identity: Identity) -> Sequence[Federation]: ...


def guid(id: str) -> str:
    return id.rpartition("/")[2].lower()


class Export:
    def __init__(self, path: Path) -> None:
        self._files = ExportDirectory(path)

    def id(self) -> str | None:
        fields = (identity.id.split("/") for identity in self._identities)
        return next((id[2] for id in fields if len(id) > 2), None)

    def identities(self, group: str | None) -> Sequence[Identity]:
        return self._identities

    @cached_property
    def assignments(self) -> Sequence[Assignment]:
        command = "az role assignment list --all"
        if not (found := self._files.read("assignments.json", list[Assignment], command)):
            raise UnreadError("the export lists no role assignment")
        return found

    def definition(self, id: str) -> Definition:
        if (found := self._definitions.get(guid(id))) is None:
            raise UnreadError(f"the export lacks the role definition `{guid(id)}`")
        return found

    def federations(self, identity: Identity) -> Sequence[Federation]:
        command = "az identity federated-credential list"
        return self._files.read(f"federated-{identity.name}.json", list[Federation], command)

    @cached_property
    def _identities(self) -> Sequence[Identity]:
        if not (found := self._files.read("identities.json", list[Identity], "az identity list")):
            raise UnreadError("the export lists no identity")
        return found

    @cached_property
    def _definitions(self) -> dict[str, Definition]:
        found = self._files.read("definitions.json", list[Definition], "az role definition list")
        return {each.name.lower(): each for each in found}
