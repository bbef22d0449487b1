"""A scoped grant that limits nothing, because a wider one of the same role covers it."""

from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from policykit.clouds.aws.iam.actions import live
from policykit.clouds.aws.iam.model import Effect, Statement
from policykit.clouds.aws.iam.query import Found, Query
from policykit.clouds.aws.iam.solver import find, is_empty
from policykit.clouds.aws.iam.syntax import keys
from policykit.clouds.aws.identity import Attached
from policykit.clouds.aws.lints.merging import briefly, merged
from policykit.clouds.aws.lints.roles import Holder, Roles
from policykit.clouds.aws.lints.statements import (
    alone,
    any_service,
    catalogued,
    granted_actions,
    scope,
)
from policykit.core.findings import Finding, Severity
from policykit.core.patterns import matches
from policykit.core.requests import Request
from policykit.core.source import Span
from policykit.core.wording import also_at, listed


class _Moot(Struct, frozen=True):
    scope: Span
    actions: tuple[str, ...]
    beyond: Request
    """Outside the scope, and allowed."""

    @property
    def harmless(self) -> bool:
        return all(map(_only_describes, self.actions))


def check(roles: Roles) -> list[Finding]:
    return merged((f.location, f) for holder in roles.holders for f in _findings(holder))


def _findings(holder: Holder) -> Iterator[Finding]:
    """One for each policy that holds wider grants."""
    by_wider: dict[Attached, list[_Moot]] = {}
    grants = {statement: attached for attached, statement in holder.grants()}
    for scoped, attached in grants.items():
        if attached.policy.managed_name or (place := scope(scoped)) is None:
            continue
        done: set[str] = set()
        for wider, shared in _rivals(holder, scoped).items():
            both = tuple(action for action in shared if action not in done)
            if both and wider in grants and (beyond := _beyond(holder, scoped, wider, both)):
                by_wider.setdefault(grants[wider], []).append(_Moot(place, both, beyond))
                done.update(both)
    for holding, moot in by_wider.items():
        yield _finding(holder, holding, sorted(moot, key=lambda each: each.harmless))


def _rivals(holder: Holder, scoped: Statement) -> dict[Statement, list[str]]:
    """The statements that look wider, each with the actions that it shares with `scoped`."""
    shared: dict[Statement, list[str]] = {}
    for action in filter(_narrowable, (action.value for action in granted_actions(scoped))):
        for other, _ in live(holder.actor.identity, action)[0]:
            shared.setdefault(other, []).append(action)
    return {other: names for other, names in shared.items() if _looks_wider(other, scoped)}


def _looks_wider(other: Statement, scoped: Statement) -> bool:
    """A sieve on the text, since asking the solver about every pair would take minutes."""
    reaches = other.not_resource or all(
        any(matches(str(wide.value), str(narrow.value)) for wide in other.resources)
        for narrow in scoped.resources
    )
    return reaches and keys(other).keys() <= keys(scoped).keys() and _terms(other) != _terms(scoped)


def _terms(statement: Statement) -> object:
    tests = [(c.operator, c.key, [v.value for v in c.values]) for c in statement.conditions]
    return statement.not_resource, [resource.value for resource in statement.resources], tests


def _narrowable(pattern: str) -> bool:
    """A scope on an action that takes no resource is a dead grant, or no scope."""
    return any_service(pattern) or any(action.resource_types for action in catalogued(pattern))


def _only_describes(pattern: str) -> bool:
    return pattern.lower().partition(":")[2].startswith(("list", "describe"))


def _beyond(
    holder: Holder, scoped: Statement, wider: Statement, actions: tuple[str, ...]
) -> Request | None:
    """If `wider` covers `scoped`, a request that only it allows and that no guard stops."""
    identity, facts = holder.actor.identity, holder.actor.facts
    query = Query(allowed_by=alone(scoped), denied_by=alone(wider), actions=actions, fixed=facts)
    if not is_empty(query):
        return None
    denies = (policy.only(Effect.DENY) for policy in identity.policies)
    guarded = replace(identity, policies=(*alone(wider).policies, *denies))
    telling = tuple(sorted(actions, key=lambda action: ":get" not in action.lower()))
    found = find(
        replace(
            query, allowed_by=guarded, denied_by=alone(scoped), actions=telling, well_typed=True
        )
    )
    if not isinstance(found, Found):
        return None
    return replace(found.request, role=holder.id, effect="is outside the scope, and allowed")


def _finding(holder: Holder, wider: Attached, moot: Sequence[_Moot]) -> Finding:
    first, *others = moot
    actions = listed(action for each in moot for action in each.actions)
    name = wider.policy.managed_name
    cause = f"`{name}`" if name else "a wider grant"
    return Finding(
        "moot-grant",
        Severity.NOTE if first.harmless or holder.installs else Severity.WARNING,
        holder.id,
        f"{cause} of role `{holder.id}` makes the scope on {actions} moot",
        first.scope,
        witness=briefly((first.beyond,)),
        help="remove or narrow the wider grant: Allows add up, so a narrow one limits nothing",
        labels=also_at(each.scope for each in others),
    )
