"""The table of what a role is left with, after its boundary and every Deny."""

from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache

from msgspec import Struct
from msgspec.structs import replace

from policykit.clouds.aws import catalog
from policykit.clouds.aws.iam.matching import outline
from policykit.clouds.aws.iam.model import Condition, Effect, Identity, Policy, Statement
from policykit.clouds.aws.iam.query import Found, Proved, Query
from policykit.clouds.aws.iam.solver import find
from policykit.clouds.aws.identity import Actor
from policykit.clouds.interface import Permission
from policykit.core.document import Located
from policykit.core.patterns import has_wildcard, matches
from policykit.core.template import Text

_LISTED = 3


def permissions(actor: Actor) -> list[Permission]:
    """A row for each action or pattern of each Allow that is not wholly cancelled. A pattern that
    the boundary cuts down is replaced by the boundary's own, narrower ones."""
    rows: dict[tuple[str, ...], Permission] = {}
    for attached in actor.attached:
        for statement in (s for s in attached.policy.statements if s.effect is Effect.ALLOW):
            for row in _Grant(actor, statement).rows():
                key = (row.action.lower(), row.resource, row.condition)
                rows.setdefault(key, replace(row, reason=attached.reason))
    whole = [row for row in rows.values() if has_wildcard(row.action) and row.resource == "*"]
    kept = (row for row in rows.values() if not any(_covers(wide, row) for wide in whole))
    return sorted(kept, key=lambda row: (row.service, row.action.lower(), row.resource))


class _Grant(Struct, frozen=True, dict=True):
    actor: Actor
    statement: Statement

    def rows(self) -> Iterator[Permission]:
        statement = self.statement
        for place in statement.actions[:1] if statement.not_action else statement.actions:
            for action in self._within_boundary("*" if statement.not_action else place.value):
                query = Query(
                    allowed_by=self._left, actions=(outline(action),), fixed=self.actor.facts
                )
                if not self._ceilings or not isinstance(find(query), Proved):
                    shown = self._boundarys_scope(action) or self
                    yield shown._row(action, place, list(shown._cuts(query)))

    @cached_property
    def _alone(self) -> Identity:
        return _single(self.statement)

    @cached_property
    def _left(self) -> Identity:
        """The statement under everything that can take from it."""
        denies = (policy.only(Effect.DENY) for policy in self.actor.identity.policies)
        policies = (*self._alone.policies, *(policy for policy in denies if policy.statements))
        return replace(self.actor.identity, policies=policies)

    @cached_property
    def _ceilings(self) -> dict[str, Identity]:
        """The statement under each of those that does take from it."""
        left, alone = self._left, self._alone
        found = {"a Deny": Identity(left.policies)} if len(left.policies) > 1 else {}
        if left.boundary:
            found["the boundary"] = replace(alone, boundary=left.boundary)
        if left.scps:
            found["a service control policy"] = replace(alone, scps=left.scps)
        whole = Query(allowed_by=alone, fixed=self.actor.facts)
        losses = {name: find(replace(whole, denied_by=each)) for name, each in found.items()}
        return {name: each for name, each in found.items() if not isinstance(losses[name], Proved)}

    @property
    def _boundary(self) -> Policy | None:
        return self._left.boundary if "the boundary" in self._ceilings else None

    def _cuts(self, query: Query) -> Iterator[str]:
        for name, ceiling in self._ceilings.items():
            loss = find(replace(query, allowed_by=self._alone, denied_by=ceiling))
            if not isinstance(loss, Proved):
                cut = f"{'partly' if isinstance(loss, Found) else 'perhaps'} cut by {name}"
                denied = list(dict.fromkeys(self._denied(query, ceiling)))
                yield f"{cut} ({_few(denied, ' / ')})" if denied else cut

    def _denied(self, query: Query, ceiling: Identity) -> Iterator[str]:
        """What each Deny takes from the query's actions."""
        service = query.actions[0].lower().partition(":")[0]
        for deny in (s for s in ceiling.statements() if s.effect is Effect.DENY):
            less = Identity((*self._alone.policies, *_single(deny).policies))
            if isinstance(find(replace(query, allowed_by=self._alone, denied_by=less)), Proved):
                continue
            actions, resources = _texts(deny.actions), _texts(deny.resources)
            own = [action for action in actions if action.lower().startswith(f"{service}:")]
            words = [f"only {_few(actions)}" if deny.not_action else f"no {_few(own or actions)}"]
            if deny.not_resource or "*" not in resources:
                words.append(f"{'outside' if deny.not_resource else 'on'} {_few(resources)}")
            if deny.conditions:
                words.append("if " + " and ".join(map(_condition, deny.conditions)))
            yield " ".join(words)

    def _within_boundary(self, action: Text) -> list[Text]:
        boundary = self._boundary
        if boundary is None or not isinstance(action, str) or not has_wildcard(action):
            return [action]
        allows = boundary.only(Effect.ALLOW).statements
        listed = dict.fromkeys(str(each.value) for allow in allows for each in allow.actions)
        inside = [name for name in listed if matches(action, name, ignore_case=True)]
        # Only where the boundary's other patterns have no action in common with this one.
        rest = Query(
            allowed_by=Identity((boundary,)), actions=(action,), except_actions=tuple(inside)
        )
        return [*inside] if isinstance(find(rest), Proved) else [action]

    def _boundarys_scope(self, action: Text) -> "_Grant | None":
        """A grant on everything is shown on the terms of the one boundary statement that has it."""
        mine, boundary = self.statement, self._boundary
        everywhere = not mine.not_resource and any(r.value == "*" for r in mine.resources)
        if boundary is None or not everywhere or mine.unknown:
            return None
        allows = boundary.only(Effect.ALLOW).statements
        if not any(s.conditions or s.not_resource or s.resources[0].value != "*" for s in allows):
            return None
        asked = Query(allowed_by=None, actions=(outline(action),))
        having = [
            allow
            for allow in allows
            if not isinstance(find(replace(asked, allowed_by=_single(allow))), Proved)
        ]
        if len(having) != 1:
            return None
        scope = having[0]
        terms = (*mine.conditions, *scope.conditions)
        return _Grant(
            self.actor,
            replace(
                mine, resources=scope.resources, not_resource=scope.not_resource, conditions=terms
            ),
        )

    def _row(self, action: Text, place: Located[Text], notes: list[str]) -> Permission:
        statement, name = self.statement, str(action)
        known = catalog.action(name)
        service, _, verb = name.partition(":")
        terms = [f"except {_few(_texts(statement.actions))}"] if statement.not_action else []
        terms += map(_condition, statement.conditions)
        terms += [f"if at all: {statement.unknown}"] if statement.unknown else []
        resources = ", ".join(_texts(statement.resources))
        return Permission(
            service=service.lower(),
            action=known.name if known else name,
            level="unknown" if statement.unknown else known.level if known else _level(name, verb),
            resource=f"all but {resources}" if statement.not_resource else resources,
            condition="; ".join((*terms, *notes)),
            source=place.span,
        )


def _level(pattern: str, verb: str) -> str:
    if pattern == "*":
        return "all"
    names = catalog.expand(pattern) if has_wildcard(pattern) else ()
    if verb == "*":
        return "all" if names else "unknown"
    levels = {action.level for name in names if (action := catalog.action(name))}
    most_first = ("permissions", "write", "tagging", "read", "list")
    return next((level for level in most_first if level in levels), "unknown")


@lru_cache(maxsize=256)
def _single(statement: Statement) -> Identity:
    return Identity((Policy((statement,), statement.span),))


def _condition(condition: Condition) -> str:
    return f"{condition.key} {condition.operator.name} {_few(_texts(condition.values))}"


def _texts(values: Sequence[Located[Text]]) -> list[str]:
    return [str(value.value) for value in values]


def _few(values: Sequence[str], separator: str = ", ") -> str:
    more = f" and {len(values) - _LISTED} more" if len(values) > _LISTED else ""
    return separator.join(values[:_LISTED]) + more


def _covers(wide: Permission, row: Permission) -> bool:
    """A row that adds nothing to an unconditional wider one is left out, unless it has a reason."""
    inside = "?" not in wide.action and matches(wide.action, row.action, ignore_case=True)
    return wide is not row and inside and not wide.condition and not row.reason
