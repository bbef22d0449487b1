"""Orders a resolved body so that each variable is bound before its use, and turns it into steps."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TypeVar

from policykit.core.errors import did_you_mean
from policykit.engines.rego import plan as p
from policykit.engines.rego import syntax as s
from policykit.engines.rego.errors import error_at, unsupported_at
from policykit.engines.rego.resolver import Resolver
from policykit.engines.rego.static_types import StaticTypes
from policykit.engines.rego.turns import Turns
from policykit.engines.rego.values import UNDEFINED, make_object, make_set
from policykit.engines.rego.variables import variables

_T = TypeVar("_T")
_R = TypeVar("_R")
# Retries multiply with nesting. Past this many, a variable that is still unbound is unsafe.
_MAX_SETBACKS = 10_000


class _UnboundError(Exception):
    def __init__(self, variable: s.Variable) -> None:
        self.variable = variable


class Planner:
    """Plans one clause. It also notes what the clause refers to, and which functions it mocks."""

    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        self._steps: list[p.Step] = []
        self._bound: set[int] = set()
        self._visible: set[int] = set()
        self._scopes: list[set[int]] = []
        """What each scope that has ended had bound."""
        self._matches: s.Body = ()
        """Those of the parameters. OPA has their calls after the body, so they wait for nothing."""
        self._setbacks = 0
        self._types = StaticTypes(resolver.source, resolver.root)
        self.references: list[s.Path] = []
        self.mocked: set[str | s.Path] = set()

    def branch(
        self, parameters: tuple[s.Term, ...], body: s.Body, outputs: tuple[s.Term, ...]
    ) -> p.Branch:
        parameters, body, outputs = self._resolver.clause(parameters, body, outputs)
        operands = dict(enumerate(parameters, p.FIRST_OPERAND))
        self._bound.update(operands)
        self._matches = tuple(s.Unify(term, s.Variable(slot)) for slot, term in operands.items())
        try:
            steps, values = self._scope(self._matches + body, outputs)
        except _UnboundError as unbound:
            _, name, at = unbound.variable
            if name in self._resolver.reused:
                message = f"`{name}` has no value here, since the rule also declares that name"
                rename = f"rename the `{name}` that `:=`, `some` or `every` declares"
                raise unsupported_at(self._resolver.source, at, message, rename) from None
            message = f"the variable `{name}` is unsafe: nothing gives it a value"
            hint = did_you_mean(name, self._resolver.known_names())
            raise error_at(self._resolver.source, at, message, hint) from None
        return p.Branch(steps, values, self._resolver.frame_size)

    def _scope(
        self, body: s.Body, outputs: tuple[s.Term, ...] = ()
    ) -> tuple[p.Steps, tuple[p.Expression, ...]]:
        """Plans a body whose bindings end with it."""
        outer = self._steps, self._bound, self._visible
        self._steps, self._bound = [], set(self._bound)
        self._visible = self._visible | {variable.slot for variable in variables(body)}
        first_inner = len(self._scopes)
        try:
            turns = Turns(self._resolver.source, self._visible)
            self._in_safe_order(partial(self._in_turn, turns), body)
            bound = set(self._bound)
            values = self._values(outputs)
            turns.check(body, outputs, bound)
            self._refuse_shared(outputs, self._scopes[first_inner:])
            self._scopes.append(self._bound - outer[1])
            return tuple(self._steps), values
        finally:
            self._steps, self._bound, self._visible = outer

    def _refuse_shared(self, outputs: tuple[s.Term, ...], inner: Sequence[set[int]]) -> None:
        """In OPA, whether those are one variable hangs on the order in which it rewrites terms."""
        for slot, name, at in variables(outputs) if inner else ():
            if slot not in self._visible and any(slot in bound for bound in inner):
                message = f"`{name}` gets a value both in this head and inside a nested body"
                hint = "give one of the two another name"
                raise unsupported_at(self._resolver.source, at, message, hint)

    def _in_turn(self, turns: Turns, statement: s.Statement) -> None:
        bound = set(self._bound)
        try:
            self._statement(statement)
        except _UnboundError as unbound:
            if statement not in self._matches:
                turns.put_off(statement, bound, unbound.variable)
            raise
        turns.planned(statement, bound)

    def _in_safe_order(self, plan: Callable[[_T], _R], items: Sequence[_T]) -> list[_R]:
        """Plans the items in the order written, putting off those that lack a variable."""
        done: dict[int, _R] = {}
        while len(done) < len(items):
            before, failures = len(done), []
            for place, item in enumerate(items):
                if place in done:
                    continue
                count, bound = len(self._steps), set(self._bound)
                try:
                    done[place] = plan(item)
                except _UnboundError as unbound:
                    del self._steps[count:]
                    self._bound = bound
                    failures.append(unbound)
            self._setbacks += len(failures)
            if len(done) == before or (failures and self._setbacks > _MAX_SETBACKS):
                raise next((f for f in failures if f.variable.name), failures[0])
        return [done[place] for place in range(len(items))]

    def _require(self, needed: Iterable[s.Variable]) -> None:
        for variable in needed:
            if variable.slot not in self._bound:
                raise _UnboundError(variable)

    def _captured(self, nodes: Iterable[s.Term | s.Statement]) -> Iterator[s.Variable]:
        return (v for v in variables(nodes, nested=True) if v.slot in self._visible)

    def _statement(self, statement: s.Statement) -> None:
        match statement:
            case s.Check(s.Call("equal", operands)):
                self._compare(*operands)
            case s.Check(term):
                value = self._value(term)
                self._steps.append(p.Test(value))
            case s.Unify(left, right):
                self._unify((left, right))
            case s.SomeIn(key, member, domain):
                self._iterate(self._value(domain), key, member)
            case s.Every():
                self._every(statement)
            case s.Not(body, scoped, operands):
                for variable, term in operands:
                    self._require(variables([term]))
                    self._match(variable, self._value(term))
                self._require(self._captured(body) if scoped else variables(body))
                self._steps.append(p.Not(self._scope(body)[0]))
            case s.With(body, replacements):
                replaced = tuple(map(self._replacement, replacements))
                start = len(self._steps)
                self._in_safe_order(self._statement, body)
                inner = tuple(self._steps[start:])
                self._steps[start:] = [p.With(replaced, inner, self._resolver.fresh().slot)]

    def _every(self, every: s.Every) -> None:
        domain = self._value(every.domain)
        self._require(self._captured(every.body))
        at, member = self._resolver.fresh(), self._resolver.fresh()
        self._bound |= {at.slot, member.slot}
        bindings = (s.Unify(every.value, member), *([s.Unify(every.key, at)] if every.key else []))
        steps, _ = self._scope(bindings + every.body)
        self._steps.append(p.Every(at.slot, member.slot, domain, steps))

    def _replacement(self, replacement: s.Replacement) -> p.Replace:
        target, value, value_is_function = replacement
        if not isinstance(target, s.Call):
            root, *path = self._replaced_document(target)
            return p.Replace(root, tuple(path), self._value(value))
        self.mocked.add(target.function)
        if not (value_is_function and isinstance(value, s.Call)):
            return p.Replace("function", target.function, self._value(value))
        if isinstance(value.function, tuple):
            self.references.append(value.function)
        return p.Replace("function", target.function, s.Constant(None), value.function)

    def _replaced_document(self, target: s.Term) -> tuple[str, ...]:
        parts = s.dotted(target)
        if parts is None:
            message = "`with` can only replace `input`, `data`, a part of them, or a function"
            raise error_at(self._resolver.source, target.at, message)
        if parts[0] == "data":
            for node in self._resolver.root.reachable(parts[1:]):
                if len(node.path) < len(parts) - 1:
                    message = f"`with` cannot replace a part of the rule `{s.show_path(node.path)}`"
                    raise error_at(self._resolver.source, target.at, message)
        return parts

    def _is_open(self, term: s.Term) -> bool:
        """Whether the term is a pattern with a variable still to be bound."""
        if isinstance(term, s.Variable):
            return term.slot not in self._bound
        if isinstance(term, s.Collection) and term.shape != "set":
            return any(
                map(self._is_open, term.items[1::2] if term.shape == "object" else term.items)
            )
        return False

    def _unify(self, pair: tuple[s.Term, s.Term]) -> None:
        left, right = pair
        if self._is_open(left) and self._is_open(right) and (pairs := _paired(left, right)):
            self._in_safe_order(self._unify, pairs)
        elif self._is_open(right) and not self._is_open(left):
            self._match(right, self._value(left), left)
        elif self._is_open(left):
            self._match(left, self._value(right), right)
        else:
            self._compare(left, right)

    def _compare(self, *pair: s.Term) -> None:
        self._require_equal(*self._values(pair))
        self._types.check_equal(*pair)

    def _require_equal(self, *pair: p.Expression) -> None:
        self._steps.append(p.Test(p.Call("equal", pair)))

    def _match(self, pattern: s.Term, value: p.Expression, written: s.Term | None = None) -> None:
        if not self._is_open(pattern):
            self._require_equal(value, self._value(pattern))
        elif isinstance(pattern, s.Variable):
            self._steps.append(p.Bind(pattern.slot, value))
            self._types.bind(pattern, written)
            self._bound.add(pattern.slot)
        elif isinstance(pattern, s.Collection):
            whole, items = self._stored(value), pattern.items
            if pattern.shape == "object":
                parts = list(zip(items[::2], items[1::2], strict=True))
            else:
                parts = [(s.Constant(place), item) for place, item in enumerate(items)]
            self._steps.append(p.Test(p.Call(f"is_{pattern.shape}", (whole,))))
            self._require_equal(p.Call("count", (whole,)), s.Constant(len(parts)))
            self._in_safe_order(partial(self._match_part, whole), parts)

    def _match_part(self, whole: p.Expression, part: tuple[s.Term, s.Term]) -> None:
        self._match(part[1], p.Index(whole, (self._value(part[0]),)))

    def _stored(self, value: p.Expression) -> s.Variable:
        if isinstance(value, s.Variable):
            return value
        variable = self._resolver.fresh()
        self._steps.append(p.Bind(variable.slot, value))
        return variable

    def _iterate(
        self, collection: p.Expression, at: s.Term | None, member: s.Term | None = None
    ) -> s.Variable:
        """Visits each entry of a collection, matching its key and its value to patterns."""
        if isinstance(at, s.Variable) and at.name == "_":
            at = None
        later: list[tuple[s.Term, s.Variable]] = []

        def target(pattern: s.Term | None) -> s.Variable:
            if isinstance(pattern, s.Variable) and self._is_open(pattern):
                self._bound.add(pattern.slot)
                self._types.bind(pattern, None)
                return pattern
            variable = self._resolver.fresh()
            if pattern:
                later.append((pattern, variable))
            return variable

        key_slot, value = target(at).slot if at else None, target(member)
        self._steps.append(p.Iterate(key_slot, value.slot, collection))
        self._in_safe_order(lambda pair: self._match(*pair), later)
        return value

    def _values(self, terms: Sequence[s.Term]) -> tuple[p.Expression, ...]:
        if all(type(term) is s.Constant or type(term) is s.Variable for term in terms):
            return tuple(map(self._value, terms))
        return tuple(self._in_safe_order(self._value, terms))

    def _value(self, term: s.Term) -> p.Expression:
        match term:
            case s.Constant():
                return term
            case s.Variable():
                self._require([term])
                return term
            case s.Ref(s.Name("data"), keys):
                self._types.check_reference(term)
                return self._document(keys, term.at)
            case s.Ref(head, keys):
                base = self._value(head)
                self._types.check_reference(term)
                return self._index(base, keys)
            case s.Call():
                return self._call(term)
            case s.Collection(shape, items):
                return _build(shape, self._values(items))
            case s.Comprehension(shape, items, body):
                self._require(self._captured([term]))
                steps, values = self._scope(body, items)
                return p.Collect(shape, values, steps, self._resolver.fresh().slot)
            case s.Name(name, at):
                return p.Input() if name == "input" else self._document((), at)

    def _call(self, call: s.Call) -> p.Expression:
        operands = self._values(call.operands)
        if isinstance(call.function, tuple):
            self.references.append(call.function)
        else:
            self._types.check_call(call.function, call.operands)
        result = p.Call(call.function, operands, call.at)
        return self._iterate(result, None) if call.function == "walk" else result

    def _index(self, base: p.Expression, keys: Sequence[s.Term]) -> p.Expression:
        for term in keys:
            if type(term) is not s.Constant and self._is_open(term):
                base = self._iterate(base, term)
            elif isinstance(base, p.Index):
                base = p.Index(base.base, (*base.keys, self._value(term)))
            else:
                base = p.Index(base, (self._value(term),))
        return base

    def _document(self, keys: tuple[s.Term, ...], at: int) -> p.Expression:
        pattern = tuple(k.value if isinstance(k, s.Constant) else UNDEFINED for k in keys)
        self.references.append(pattern)
        nodes = list(self._resolver.root.reachable(pattern))
        if nodes and nodes[0].arity and nodes[0].path == pattern[: len(nodes[0].path)]:
            message = f"`{s.show_path(nodes[0].path)}` is a function: call it with its arguments"
            raise error_at(self._resolver.source, at, message)
        path: list[p.Expression] = []
        for place, term in enumerate(keys):
            if self._is_open(term):
                ahead = self._resolver.root.reachable(pattern[:place])
                # The data files read a key in their own way, which only a document's path keeps.
                stored = not nodes and not all(map(self._is_open, keys[place:]))
                if not stored and all(len(node.path) <= place for node in ahead):
                    return self._index(p.Document(tuple(path)), keys[place:])
                name = self._resolver.fresh()
                self._iterate(p.Document(tuple(path), keys_only=True), name)
                self._match(term, name)
                path.append(name)
            else:
                path.append(self._value(term))
        return p.Document(tuple(path))


def _paired(left: s.Term, right: s.Term) -> list[tuple[s.Term, s.Term]]:
    """The corresponding parts of two patterns of one shape."""
    if not (isinstance(left, s.Collection) and isinstance(right, s.Collection)):
        return []
    if left.shape != right.shape or len(left.items) != len(right.items):
        return []
    if left.shape == "array":
        return list(zip(left.items, right.items, strict=True))
    one, other = (
        dict(zip(s.constant_prefix(items[::2]), items[1::2], strict=False))
        for items in (left.items, right.items)
    )
    if one.keys() != other.keys() or 2 * len(one) != len(left.items):
        return []
    return [(value, other[name]) for name, value in one.items()]


def _build(shape: s.Shape, items: tuple[p.Expression, ...]) -> p.Expression:
    values = [item.value for item in items if isinstance(item, s.Constant)]
    if len(values) < len(items):
        return p.Build(shape, items)
    if shape == "object":
        return s.Constant(make_object(values))
    return s.Constant(values if shape == "array" else make_set(values))
