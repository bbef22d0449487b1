"""What a permission does, and what a condition sees of the resource that it is checked on."""

import re
from functools import cache
from typing import Any

from msgspec import Struct

from policykit.clouds.gcp.catalog import DATA, VIEWER, catalog, collection, select, service
from policykit.clouds.gcp.conditions import KindTest, NameTest
from policykit.core.patterns import matches
from policykit.core.template import is_free, parts
from policykit.core.toml_reader import read_table

_PARENTS = ("cloudresourcemanager", "cloud")
_COLLECTION = re.compile(r"/(\w+)/\{id\}")


class Kind(Struct, frozen=True):
    """A kind of resource. Google documents the type and name of only some."""

    service: str
    type: str | None = None
    name: str | None = None
    """The format of its names: `projects/_/buckets/{id}`."""
    on_parent: bool = False
    """Whether the permission may be checked on the project or location instead."""


def documented_as_of() -> str:
    return str(_table()["as_of"])


@cache
def level(permission: str) -> str:
    found = next((name for name, regex in _levels() if regex.fullmatch(permission)), None)
    return found or ("read" if permission in _viewing() else "write")


@cache
def kinds(permission: str) -> tuple[Kind, ...]:
    own = service(permission)
    found: list[Kind] = []
    for entry in _entries(own):
        if any(matches(pattern, permission) for pattern in entry["permissions"]):
            names = entry.get("names", [None])
            found += (Kind(own, entry.get("type"), name, "type" not in entry) for name in names)
            if not entry.get("and_the_next"):
                break
    return tuple(found) or (Kind(own),)


def named_kinds(own: str) -> list[Kind]:
    """A service's kinds of resource whose names are documented."""
    return [
        Kind(own, each["type"], name) for each in _entries(own) for name in each.get("names", ())
    ]


def has_attribute(kind: Kind, test: KindTest) -> bool | None:
    """Whether `resource.type` or `resource.service` has this value. None if it only may."""
    if kind.type:
        return test.value == (kind.type if test.attribute == "type" else kind.type.split("/")[0])
    hosts = _table()["services"].get(kind.service, [kind.service])
    if test.value.partition(".")[0] not in (*hosts, *(_PARENTS if kind.on_parent else ())):
        return False
    documented = any("type" in entry for entry in _entries(kind.service))
    if documented and not kind.on_parent and [test.value] == [f"{h}.googleapis.com" for h in hosts]:
        return test.attribute == "service"
    return None


def could_pass(kind: Kind, test: NameTest) -> bool:
    """Whether a resource whose name is not documented could pass the test."""
    if not any(test.between):
        return not is_foreign(kind, str(test.text))
    # Where `extract` finds nothing it gives "", which a test for "" passes.
    maybe_empty = all(is_free(part) or part == "" for part in parts(test.text))
    return maybe_empty or not is_foreign(kind, f"/{test.between[0]}")


def is_foreign(kind: Kind, name: str) -> bool:
    """Whether the name, or piece of one, is plainly that of another service's resource."""
    if name.startswith("projects/_/"):
        return kind.service != "storage"
    words = [word.lower() for word in name.split("/")[1:-1] if word not in ("", "locations")]
    own = _collections(kind.service)
    mentions_own = any(mine.endswith(word) for word in words for mine in own)
    return bool(own) and not mentions_own and not _documented_collections().isdisjoint(words)


def named_in(permission: str) -> list[str]:
    """Where the names that a condition sees say whose the resource is. Empty unless all do."""
    found = [_COLLECTION.search(kind.name or "") for kind in kinds(permission)]
    return [match[1] for match in found if match] if all(found) else []


@cache
def _table() -> dict[str, Any]:
    return read_table(DATA / "resources.toml")


@cache
def _levels() -> list[tuple[str, re.Pattern[str]]]:
    return [(name, re.compile(regex, re.VERBOSE)) for name, regex in _table()["levels"].items()]


@cache
def _viewing() -> frozenset[str]:
    return catalog().role(VIEWER)


@cache
def _entries(own: str) -> list[dict[str, Any]]:
    entries = _table()["resources"]
    return [entry for entry in entries if {own, "*"} & set(map(service, entry["permissions"]))]


@cache
def _collections(own: str) -> frozenset[str]:
    return frozenset(collection(name).lower() for name in select(catalog().names, f"{own}.*"))


@cache
def _documented_collections() -> frozenset[str]:
    names = (name for entry in _table()["resources"] for name in entry.get("names", ()))
    return frozenset(name.partition("/{id}")[0].rpartition("/")[2].lower() for name in names)
