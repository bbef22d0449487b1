"""Refuses a body in which OPA may read a variable before it has a value.

OPA puts off the parts of a statement that lack a variable. In some cases it then runs them, or
what depends on them, too soon, and its answer is not that of any safe order.
"""

from collections import Counter
from collections.abc import Set
from itertools import pairwise

from policykit.core.source import Source
from policykit.engines.rego import syntax as s
from policykit.engines.rego.errors import unsupported_at
from policykit.engines.rego.parts import Part, Splitter
from policykit.engines.rego.variables import variables


class Turns:
    """Follows the planning of one body and its head. `bound` is as it was before each step."""

    def __init__(self, source: Source, visible: Set[int]) -> None:
        self._source = source
        self._visible = visible
        self._early: list[s.Variable] = []
        self._awaited: list[s.Variable] = []
        self._promised: dict[int, s.Variable] = {}
        """For a key of a statement that is put off, the variable that the statement waits for."""

    def planned(self, statement: s.Statement, bound: Set[int]) -> None:
        split = Splitter(bound, self._visible)
        split.statement(statement)
        self._early += _out_of_turn(split.parts)

    def put_off(self, statement: s.Statement, bound: Set[int], awaited: s.Variable) -> None:
        split = Splitter(bound, self._visible)
        split.statement(statement)
        # Once a nested body has its variables, OPA forgets the statement's others.
        forgotten = any(awaited.slot not in slots for slots in split.captures)
        # Only a call that follows takes back a result that was given too soon.
        passed_on = any(one.hasty and not other.is_call for one, other in pairwise(split.parts))
        if forgotten or passed_on:
            self._awaited.append(awaited)
        for part in split.parts:
            for key in part.promised:
                self._promised.setdefault(key.slot, awaited)

    def check(self, body: s.Body, outputs: tuple[s.Term, ...], bound: Set[int]) -> None:
        computed = [term for term in outputs if type(term) not in (s.Variable, s.Constant)]
        head = Splitter(bound, self._visible)
        for term in computed:
            head.add([term])
        for _, name, at in self._early + _out_of_turn(head.parts):
            message = f"`{name}` is needed here before the rest of the expression gives it a value"
            hint = f"give `{name}` its value in an earlier statement, as with `some {name}, _ in …`"
            raise unsupported_at(self._source, at, message, hint)
        users = (*body, *computed) if self._promised else ()
        uses = Counter(n for user in users for n in {v.slot for v in variables([user], True)})
        shared = (awaited for slot, awaited in self._promised.items() if uses[slot] > 1)
        for _, name, at in sorted((*self._awaited, *shared), key=lambda v: not v.name):
            message = f"this waits for `{name}` from a later statement, and OPA can run it too soon"
            hint = f"move it below the statement that gives `{name}` its value"
            raise unsupported_at(self._source, at, message, hint)


def _out_of_turn(parts: list[Part]) -> list[s.Variable]:
    """The variables that keep the parts from running in an order that is certain."""
    bound: set[int] = set()
    while parts:
        waiting = []
        for part in parts:
            if all(variable.slot in bound for variable in part.needs):
                bound.update(variable.slot for variable in (*part.keys, part.result))
            else:
                waiting.append(part)
        if len(waiting) == len(parts) or any(part.hasty or part.promised for part in waiting):
            return [variable for part in waiting for variable in part.needs if variable.name]
        parts = waiting
    return []
