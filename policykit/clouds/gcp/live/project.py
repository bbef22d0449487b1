"""A project's records of accounts, bindings and custom roles, and an export of them."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from policykit.clouds.live import ExportDirectory, UnreadError


class _Record(Struct, frozen=True, rename="camel"):
    pass


class ServiceAccount(_Record, frozen=True):
    email: str
    project_id: str
    display_name: str = ""
    disabled: bool = False


class Condition(_Record, frozen=True):
    expression: str


class Binding(_Record, frozen=True):
    role: str
    members: tuple[str, ...]
    condition: Condition | None = None


class AllowPolicy(_Record, frozen=True):
    etag: str
    """Every policy has one, so that no other object passes for a policy without bindings."""
    bindings: tuple[Binding, ...] = ()


class CustomRole(_Record, frozen=True):
    name: str
    included_permissions: tuple[str, ...] = ()
    stage: str = ""
    deleted: bool = False


class Key(_Record, frozen=True):
    name: str
    key_type: str
    disabled: bool = False


class Project(Protocol):
    @property
    def accounts(self) -> Sequence[ServiceAccount]: ...

    @property
    def policy(self) -> AllowPolicy: ...

    def account_policy(self, email: str) -> AllowPolicy: ...

    def keys(self, email: str) -> Sequence[Key]: ...

    def role(self, name: str) -> CustomRole: ...


class Export:
    def __init__(self, path: Path) -> None:
        self._files = ExportDirectory(path)

    @cached_property
    def accounts(self) -> Sequence[ServiceAccount]:
        command = "gcloud iam service-accounts list"
        if not (found := self._files.read("accounts.json", list[ServiceAccount], command)):
            raise UnreadError("the export lists no service account")
        return found

    @cached_property
    def policy(self) -> AllowPolicy:
        return self._files.read("policy.json", AllowPolicy, "gcloud projects get-iam-policy")

    def account_policy(self, email: str) -> AllowPolicy:
        command = "gcloud iam service-accounts get-iam-policy"
        return self._files.read(f"policy-{email}.json", AllowPolicy, command)

    def keys(self, email: str) -> Sequence[Key]:
        command = "gcloud iam service-accounts keys list"
        return self._files.read(f"keys-{email}.json", list[Key], command)

    def role(self, name: str) -> CustomRole:
        file = f"role-{name.rpartition('/')[2]}.json"
        found = self._files.read(file, CustomRole, "gcloud iam roles describe")
        if found.name != name:
            raise UnreadError(f"`{file}` describes `{found.name}`, and not `{name}`")
        return found
