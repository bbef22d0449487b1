"""A role's statements as single grants, and grants as policies that fit AWS's limits."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from policykit.app.roles import AwsManagedPolicy, AwsPolicy, Policy
from policykit.clouds.aws import catalog, layout
from policykit.core.document import locate, plain
from policykit.core.patterns import matches
from policykit.core.source import Source
from policykit.core.template import Text
from policykit.hardening.proposal import Json
from policykit.hardening.shrink.arn_patterns import covers

VERSION = "2012-10-17"
_NOWHERE = Source("", "").span()


class Grant(NamedTuple):
    action: str
    resource: Text | None
    """None under `NotResource`."""
    terms: Json
    """The statement's `Condition` and `NotResource`, which are kept as they are."""
    policy: Policy

    @property
    def key(self) -> tuple[str, str, str]:
        return self.action.lower(), str(self.resource), repr(self.terms)

    def covers(self, other: "Grant") -> bool:
        if self.resource == "*" and not self.terms:
            return True
        if self.resource is None or other.resource is None:
            return self.key == other.key
        return self.terms in ({}, other.terms) and covers(self.resource, other.resource)


def statements(policy: Policy) -> list[Json] | None:
    """None if the policy cannot be taken apart without changing its meaning."""
    if isinstance(policy, AwsManagedPolicy):
        managed = catalog.managed_policy(str(policy.managed_name.value))
        document = managed.document if managed else None
    else:
        document = plain(policy.document) if isinstance(policy, AwsPolicy) else None
    if document is None or (document.get("Version") != VERSION and "${" in str(document)):
        return None
    found = each(document.get("Statement"))
    named = (
        name for one in found for key in ("Action", "NotAction") for name in each(one.get(key))
    )
    return found if all(isinstance(name, str) for name in named) else None


def each(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def names(statement: Json, action: str) -> bool:
    patterns = each(statement.get("Action", statement.get("NotAction")))
    return any(matches(p, action, ignore_case=True) for p in patterns) == ("Action" in statement)


def grants(statement: Json, action: str, policy: Policy) -> list[Grant]:
    terms = {key: statement[key] for key in ("NotResource", "Condition") if statement.get(key)}
    return [Grant(action, r, terms, policy) for r in each(statement.get("Resource")) or [None]]


def document(held: Iterable[Grant]) -> Json:
    """Actions with the same resources and terms share a statement."""
    by_action: dict[tuple[str, str], list[Grant]] = {}
    for grant in sorted(held, key=lambda grant: grant.key):
        by_action.setdefault((grant.action, repr(grant.terms)), []).append(grant)
    merged: dict[object, dict[str, Any]] = {}
    for (action, terms), same in by_action.items():
        resources = [grant.resource for grant in same if grant.resource is not None]
        where = {"Resource": resources if resources[1:] else resources[0]} if resources else {}
        fresh = {"Effect": "Allow", "Action": [], **where, **same[0].terms}
        merged.setdefault((terms, *resources), fresh)["Action"].append(action)
    return {"Version": VERSION, "Statement": list(merged.values())}


def size(held: Iterable[Grant]) -> int:
    return layout.size(locate(document(held), _NOWHERE))


def packed(by_service: Mapping[str, Sequence[Grant]], room: int) -> Iterator[list[Grant]]:
    """A policy for each service if all fit inline, and else as few as managed policies can hold."""
    sizes = [size(held) for held in by_service.values()]
    if sum(sizes) <= room or not sizes:
        yield from map(list, by_service.values())
        return
    full: list[Grant] = []
    for held in by_service.values():
        if full and size([*full, *held]) > layout.MAX_MANAGED_SIZE:
            yield full
            full = []
        full += held
    yield full
