"""Lets a loop pass over the members that its body would turn down at once.

Most rules on a plan begin with a test of `resource.type`, in the body or in a function.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from policykit.engines.rego import plan as p
from policykit.engines.rego import syntax as s
from policykit.engines.rego.budget import Budget
from policykit.engines.rego.values import Boxed, Value, members

Branches: TypeAlias = Callable[[s.Path], list[p.Branch]]
"""All that can give a function its value, or nothing if that is not known."""


class Sieve(NamedTuple):
    """An object with any other text under this key fails, with no error and no doubt."""

    name: Value
    texts: frozenset[str]

    def sift(self, budget: Budget, collection: Value) -> Value:
        name, texts = self
        is_set = type(collection) is frozenset
        if not (is_set or type(collection) is list):
            return collection
        budget.spend(len(collection))
        values = [m.value if type(m) is Boxed else m for m in collection] if is_set else collection
        kept = [
            member
            for member, value in zip(collection, values, strict=True)
            if type(value) is not dict or type(text := value.get(name)) is not str or text in texts
        ]
        return frozenset(kept) if is_set else kept


def texts_compared(call: p.Call) -> frozenset[str]:
    """The strings in `x == "a"` or `x in ["a", "b"]`."""
    if call.function in ("equal", s.MEMBER) and isinstance(call.operands[1], s.Constant):
        value = call.operands[1].value
        values = [value] if call.function == "equal" else members(value)
        if all(type(item) is str for item in values):
            return frozenset(values)
    return frozenset()


def sieve_of(steps: p.Steps, slot: int, branches: Branches) -> Sieve | None:
    """What the first step that can fail asks of the value in a slot."""
    slots = {slot}
    for step in steps:
        match step:
            case p.Bind(copy, s.Variable(original)):
                slots |= {copy} if original in slots else set()
            case p.Test(p.Call() as call) if texts := texts_compared(call):
                match call.operands[0]:
                    case p.Index(s.Variable(tested), (s.Constant(str(name)),)) if tested in slots:
                        return Sieve(name, texts)
                return None
            case p.Test(p.Call() as call) | p.Bind(_, p.Call() as call):
                return _of_call(call, slots, branches)
            case p.Iterate(_, _, p.Call() as call):
                return _of_call(call, slots, branches)
            case _:
                return None
    return None


def _of_call(call: p.Call, slots: set[int], branches: Branches) -> Sieve | None:
    match call:
        case p.Call(tuple(path), (s.Variable(given), *others)) if given in slots and all(
            isinstance(other, s.Variable | s.Constant) for other in others
        ):
            # One level deep, so that the work stays in proportion to the rules.
            found = [sieve_of(one.steps, p.FIRST_OPERAND, lambda _: []) for one in branches(path)]
            sieves = [*filter(None, found)]
            if len(sieves) == len(found) and len({one.name for one in sieves}) == 1:
                return Sieve(sieves[0].name, frozenset().union(*(one.texts for one in sieves)))
    return None
