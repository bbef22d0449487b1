"""policykit's own tables of providers and resource types."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from msgspec import Struct, convert, field
from msgspec.structs import replace

from policykit.app.roles import CloudName
from policykit.core.toml_reader import read_table

DATA = Path(__file__).parent / "data"


class Call(Struct, frozen=True):
    action: str
    certain: bool
    attribute: str = ""
    passes: bool = False
    """Whether the attribute holds a role to pass, of which the type's entry says nothing."""

    def doubted(self) -> "Call":
        return replace(self, certain=False)


class Entry(Struct, frozen=True, forbid_unknown_fields=True):
    """One resource type. `data/aws.toml` explains the fields."""

    service: str = ""
    resource: str = ""
    spelt: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    also: str = ""
    lists: str = ""
    on: Mapping[str, str] = field(default_factory=dict)
    read: str = ""
    create: str = ""
    update: str | None = None
    delete: str = ""
    tag: str = ""
    untag: str = ""
    set: Mapping[str, str] = field(default_factory=dict)
    changed: Mapping[str, str] = field(default_factory=dict)
    removed: Mapping[str, str] = field(default_factory=dict)
    cleared: Mapping[str, str] = field(default_factory=dict)
    instead: Mapping[str, str] = field(default_factory=dict)
    passes: Mapping[str, str] = field(default_factory=dict)
    linked: str = ""
    context: Mapping[str, str] = field(default_factory=dict)


def cloud(kind: str) -> CloudName | None:
    name = _providers()["clouds"].get(_provider(kind))
    return CloudName(name) if name else None


def needs_nothing(kind: str) -> bool:
    return not _words("without_role").isdisjoint((kind, _provider(kind)))


def is_local(attribute: str) -> bool:
    """Whether only Terraform reads it, so that to change it makes no call."""
    return attribute in _words("local_attributes")


def principal(service: str) -> str | None:
    """The one to which a service's calls pass roles, where that is plain."""
    return f"{service}.amazonaws.com" if service in _words("own_principal") else None


def noun(kind: str) -> str | None:
    name: str | None = _providers()["nouns"].get(kind)
    return name


def entry(key: str) -> Entry | None:
    """`key` is a resource type, or `data.` and the type of a data source."""
    name = cloud(key.removeprefix("data."))
    return entries(name).get(key) if name else None


@cache
def entries(name: CloudName) -> dict[str, Entry]:
    table = read_table(DATA / f"{name}.toml")
    return {key: convert(each, Entry) for keys, each in table.items() for key in keys.split()}


def iam_action(call: str) -> str:
    """The name under which IAM knows a call of an SDK: `service:Operation`."""
    service, _, operation = call.partition(":")
    name = f"{_providers()['services'].get(service, service)}:{operation}"
    return str(_providers()["operations"].get(name, name))


def _provider(kind: str) -> str:
    return kind.partition("_")[0]


@cache
def _words(key: str) -> frozenset[str]:
    return frozenset(_providers()[key].split())


@cache
def _providers() -> dict[str, Any]:
    return read_table(DATA / "providers.toml")
