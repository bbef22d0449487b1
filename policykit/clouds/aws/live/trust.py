"""How a live trust policy departs from the stack's, which lets one principal assume the role."""

from collections.abc import Iterator

from policykit.clouds.aws.iam.model import Effect, Statement
from policykit.clouds.aws.iam.parser import PolicyKind, parse_policy
from policykit.clouds.live import Aspect, Departure
from policykit.core.document import Node
from policykit.core.patterns import matches
from policykit.core.wording import listed

_ASSUME = "sts:assumerole"


def trust_departures(document: Node, trusted: str) -> Iterator[Departure]:
    """A Deny or a condition is never taken to cancel an Allow, which leans towards drift."""
    statements = parse_policy(document, PolicyKind.RESOURCE).statements
    allows = [statement for statement in statements if statement.effect is Effect.ALLOW]
    if others := [name for allow in allows for name in _principals(allow) if name != trusted]:
        yield Departure(Aspect.TRUST, f"trusts {listed(others)}, which the stack does not")
    own = [allow for allow in allows if trusted in _principals(allow)]
    if more := [name for allow in own for name in _actions(allow) if name.lower() != _ASSUME]:
        yield Departure(Aspect.TRUST, f"trusts `{trusted}` with {listed(more)} too")
    assuming = [s for s in own if any(matches(a, _ASSUME, ignore_case=True) for a in _actions(s))]
    if not assuming:
        yield Departure(Aspect.TRUST, f"no longer names `{trusted}` as trusted", widens=False)
    elif all(statement.conditions for statement in assuming):
        yield Departure(Aspect.TRUST, f"trusts `{trusted}` only on a condition", widens=False)
    if len(allows) < len(statements):
        yield Departure(Aspect.TRUST, "has a Deny in its trust policy", widens=False)


def _principals(statement: Statement) -> list[str]:
    return ["*"] if statement.not_principal else [str(p.name.value) for p in statement.principals]


def _actions(statement: Statement) -> list[str]:
    return ["*"] if statement.not_action else [str(action.value) for action in statement.actions]
