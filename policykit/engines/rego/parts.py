"""Splits a statement as OPA does: into its calls, innermost first, and then the rest."""

from collections.abc import Iterable, Iterator, Set
from typing import Literal, NamedTuple

from policykit.engines.rego import syntax as s
from policykit.engines.rego.variables import variables

_Role = Literal["key", "plain", "overlooked"]
"""In deciding what a call binds, OPA overlooks sets, objects' keys, heads and nested bodies."""


class Part(NamedTuple):
    needs: list[s.Variable]
    keys: list[s.Variable]
    """What its references bind."""
    result: s.Variable
    """It has no name, and a negative slot."""
    is_call: bool
    hasty: bool
    """OPA can take the result for ready while the part still waits."""

    @property
    def promised(self) -> list[s.Variable]:
        """The keys that OPA can take for bound while the part still waits."""
        return [key for key in self.keys if self.is_call and key.name not in ("", "_")]


class Splitter:
    """Variables that are bound already are left out of the parts."""

    def __init__(self, bound: Set[int], visible: Set[int]) -> None:
        self._bound = bound
        self._visible = visible
        self.parts: list[Part] = []
        self.captures: list[set[int]] = []
        """For each nested body that reads outer variables, their slots."""

    def statement(self, statement: s.Statement) -> None:
        match statement:
            case s.Check(s.Call(_, operands)):
                self.add(operands, is_call=True)
            case s.Check(term):
                self.add([term])
            case s.Unify(left, right):
                self.add([left, right])
            case s.SomeIn(key, value, domain):
                self.add([value, s.Ref(domain, (key,) if key else (), domain.at)])
            case s.Every(_, _, domain, body):
                self.add([domain])
                self._captured(body)
            case s.Not(body, True):
                self._captured(body)
            case s.Not(body, False, operands):
                # It binds nothing, and its calls are statements already: only captures count.
                count = len(self.parts)
                self.add(term for _, term in operands)
                self.statement(body[0])
                del self.parts[count:]
            case s.With(body, replacements):
                for replacement in replacements:
                    self.add([replacement.value])
                for inner in body:
                    self.statement(inner)

    def add(self, terms: Iterable[s.Term], is_call: bool = False, inner: bool = False) -> s.Term:
        """Gives the new part's result."""
        found: dict[_Role, list[s.Variable]] = {"key": [], "plain": [], "overlooked": []}
        captured = []
        for term in terms:
            for leaf, role in self._leaves(term, "plain"):
                if not isinstance(leaf, s.Variable):
                    captured += self._captured([leaf])
                elif leaf.slot not in self._bound:
                    found[role].append(leaf)
        keys = {key.slot for key in found["key"]}
        hasty = bool(captured) or any(v.slot not in keys for v in found["overlooked"])
        rest = (v for v in found["plain"] + found["overlooked"] if v.slot not in keys)
        needs = [v for v in captured if v.slot not in self._bound]
        needs += (v for v in rest if inner or v.slot < 0)
        result = s.Variable(-1 - len(self.parts))
        self.parts.append(Part(needs, found["key"], result, is_call, is_call and hasty))
        return result

    def _captured(self, nodes: Iterable[s.Term | s.Statement]) -> list[s.Variable]:
        captured = [v for v in variables(nodes, nested=True) if v.slot in self._visible]
        if captured:
            self.captures.append({variable.slot for variable in captured})
        return captured

    def _leaves(self, term: s.Term, role: _Role) -> Iterator[tuple[s.Term, _Role]]:
        """What is left of a term once its inner parts are taken out."""
        match term:
            case s.Call(_, operands):
                yield self.add(operands, is_call=True, inner=True), role
            case s.Collection(shape, items):
                for place, item in enumerate(items):
                    fixed = shape == "set" or (shape == "object" and place % 2 == 0)
                    yield from self._leaves(item, "overlooked" if fixed else role)
            case s.Ref(head, keys):
                if isinstance(head, s.Collection | s.Comprehension):
                    head = self.add([head], inner=True)
                yield from self._leaves(head, "overlooked")
                for key in keys:
                    yield from self._leaves(key, "key")
            case s.Variable() | s.Comprehension():
                yield term, role
