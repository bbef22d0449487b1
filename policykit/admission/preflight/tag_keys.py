"""Decides conditions on `aws:TagKeys` ahead of the solver, which can fix a key but not a list."""

from msgspec.structs import replace

from policykit.clouds.aws.iam.evaluator import Decision, evaluate
from policykit.clouds.aws.iam.model import Condition, Effect, Identity, Policy, Statement
from policykit.core.document import Located
from policykit.core.requests import Request
from policykit.core.template import Text

TAG_KEYS = "aws:tagkeys"


def settled(identity: Identity, keys: tuple[str, ...]) -> Identity:
    """The identity as it is for the requests that set just these tags."""

    def policy(whole: Policy) -> Policy:
        kept = (_statement(statement, keys) for statement in whole.statements)
        return replace(whole, statements=tuple(filter(None, kept)))

    return Identity(
        tuple(map(policy, identity.policies)),
        identity.boundary and policy(identity.boundary),
        tuple(tuple(map(policy, level)) for level in identity.scps),
    )


def _statement(statement: Statement, keys: tuple[str, ...]) -> Statement | None:
    left = []
    for condition in statement.conditions:
        decision = _decided(statement, condition, keys)
        if decision.denied:
            return None
        if decision is Decision.UNDECIDED:
            left.append(condition)
    return replace(statement, conditions=tuple(left)) if statement.conditions else statement


def _decided(statement: Statement, condition: Condition, keys: tuple[str, ...]) -> Decision:
    # A policy variable would read a key that this request does not have.
    reads_more = any("${" in str(value.value) for value in condition.values)
    quantified = condition.operator.quantifier or condition.operator.name == "Null"
    if str(condition.key).lower() != TAG_KEYS or reads_more or not quantified:
        return Decision.UNDECIDED
    span = statement.span
    anything: tuple[Located[Text], ...] = (Located("*", span),)
    alone = Statement(
        effect=Effect.ALLOW,
        actions=anything,
        resources=anything,
        conditions=(condition,),
        span=span,
    )
    request = Request("tag:TagResources", "*", {TAG_KEYS: keys})
    return evaluate(Identity((Policy((alone,), span),)), request).decision
