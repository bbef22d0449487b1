"""Takes statements out of their policies, to ask the solver about each on its own."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache

from msgspec.structs import replace

from policykit.clouds.aws import catalog
from policykit.clouds.aws.iam.actions import Named, live
from policykit.clouds.aws.iam.model import Effect, Identity, Policy, Statement
from policykit.clouds.aws.iam.query import Query
from policykit.clouds.aws.iam.solver import is_empty
from policykit.core.document import Located
from policykit.core.patterns import has_wildcard, matches
from policykit.core.source import Span


@lru_cache(maxsize=1024)
def alone(statement: Statement) -> Identity:
    """Allows exactly the requests that the statement applies to, be it an Allow or a Deny."""
    return Identity((Policy((replace(statement, effect=Effect.ALLOW),), statement.span),))


def scope(statement: Statement) -> Span | None:
    """Where the statement is narrowed by resource or condition, if it is."""
    if statement.not_resource or all(resource.value != "*" for resource in statement.resources):
        return statement.resources[0].span
    return statement.conditions[0].span if statement.conditions else None


def written_actions(statement: Statement) -> list[Located[str]]:
    """The names and patterns that it lists and that no install changes."""
    return [Located(a.value, a.span) for a in statement.actions if isinstance(a.value, str)]


def granted_actions(statement: Statement) -> list[Located[str]]:
    """Names and patterns that cover what it applies to. For `NotAction`, that takes `*`."""
    if statement.not_action:
        return [Located("*", statement.actions[0].span)]
    return written_actions(statement)


def any_service(pattern: str) -> bool:
    return has_wildcard(pattern.partition(":")[0])


def catalogued(pattern: str) -> Iterator[catalog.Action]:
    """The actions that a name or a pattern of one service stands for."""
    names: Iterable[str] = [pattern]
    if has_wildcard(pattern):
        service = catalog.action_names(pattern.partition(":")[0].lower())
        names = (name for name in service if matches(pattern, name, ignore_case=True))
    return filter(None, map(catalog.action, names))


def lost(
    statement: Statement, ceiling: Identity, query: Callable[[Identity, str], Query]
) -> list[Located[str]]:
    """The statement's names and patterns of which the ceiling leaves no request at all."""
    own = alone(statement)
    capped = replace(own, scps=ceiling.layers)
    answers: dict[object, bool] = {}
    found = []
    for action in granted_actions(statement):
        name = action.value
        bearing = live(ceiling, name)
        if all(_lets_through(layer) for layer in bearing):
            continue
        asked = query(capped, name)
        # Names that the same statements of the ceiling list have the same answer.
        kind = (name if has_wildcard(name) else bearing, *asked.fixed.values())
        if kind not in answers:
            answers[kind] = is_empty(asked) and not is_empty(query(own, name))
        if answers[kind] and (any_service(name) or any(catalogued(name))):
            found.append(action)
    return found


def _lets_through(layer: Sequence[Named]) -> bool:
    """The usual case, which needs no search: an Allow on `*` without conditions, and no Deny."""
    statements = [named.statement for named in layer]
    return all(s.effect is Effect.ALLOW for s in statements) and any(
        scope(s) is None for s in statements
    )
