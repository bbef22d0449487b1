"""Turns planned steps into Python closures.

Each step calls the rest of its body once for every way in which it succeeds, and returns true
to stop the search.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import TypeAlias

from policykit.core.errors import Problem
from policykit.core.source import Source
from policykit.engines.rego import plan as p
from policykit.engines.rego import syntax as s
from policykit.engines.rego.budget import ITEM_BYTES, spend
from policykit.engines.rego.errors import BuiltinError, EvaluationError, HaltError, word_at
from policykit.engines.rego.run import Run
from policykit.engines.rego.sieves import Sieve, sieve_of, texts_compared
from policykit.engines.rego.tree import Node
from policykit.engines.rego.values import (
    COLLECTIONS,
    UNDEFINED,
    Array,
    Object,
    Value,
    check_type,
    entries,
    equal,
    index,
    key,
    make_object,
    make_set,
    members,
)

Frame: TypeAlias = list[Value]
Getter: TypeAlias = Callable[[Frame], Value]
Search: TypeAlias = Callable[[Frame], bool]
Function: TypeAlias = Callable[[Run, Array], Value]


class Documents(ABC):
    """What closures need from the program around them."""

    root: Node
    mocked: frozenset[str | s.Path]

    @abstractmethod
    def rule_value(self, run: Run, node: Node, keys: Sequence[Value]) -> Value: ...

    @abstractmethod
    def lookup(self, run: Run, path: Sequence[Value], keys_only: bool = False) -> Value: ...

    @abstractmethod
    def function(self, name: str | s.Path) -> Function: ...


def found(frame: Frame) -> bool:
    return True


class Closures:
    def __init__(self, documents: Documents, source: Source) -> None:
        self._documents = documents
        self._source = source

    def steps(self, steps: p.Steps, then: Search) -> Search:
        for place, step in reversed([*enumerate(steps, 1)]):
            match step:
                case p.Test(value):
                    then = self.test(self.expression(value), then)
                case p.Bind(slot, value):
                    then = _bind(slot, self.expression(value), then)
                case p.Iterate():
                    then = self.iterate(step, self._sifted(step, steps[place:]), then)
                case p.Not(inner):
                    then = self.negate(inner, then)
                case p.Every():
                    then = self.every(step, self.expression(step.collection), then)
                case p.With():
                    then = self._with(step, then)
        return then

    def _sifted(self, loop: p.Iterate, body: p.Steps) -> Getter:
        get = self.expression(loop.collection)
        if sieve := self.sieve(loop, body):
            return lambda frame: sieve.sift(frame[p.RUN].budget, get(frame))
        return get

    def sieve(self, loop: p.Iterate, body: p.Steps) -> Sieve | None:
        if loop.key is not None or self._documents.mocked:
            return None
        return sieve_of(body, loop.value, self._branches)

    def _branches(self, function: s.Path) -> list[p.Branch]:
        node = self._documents.root.make(function)
        return [] if node.default else [one for d in node.definitions for one in d.branches]

    def test(self, get: Getter, then: Search) -> Search:
        def test(frame: Frame) -> bool:
            value = get(frame)
            return value is not False and value is not UNDEFINED and then(frame)

        return test

    def iterate(self, step: p.Iterate, get: Getter, then: Search) -> Search:
        key_slot, value_slot, _ = step

        def each_member(frame: Frame) -> bool:
            found = get(frame)
            if type(found) is not list:
                found = members(found)
            budget = frame[p.RUN].budget
            budget.fuel -= len(found)
            if budget.fuel < 0:
                budget.refuel()
            for frame[value_slot] in found:  # noqa: SIM110
                if then(frame):
                    return True
            return False

        def each_entry(frame: Frame) -> bool:
            found = entries(get(frame))
            frame[p.RUN].budget.spend(len(found))
            for frame[key_slot or 0], frame[value_slot] in found:  # noqa: SIM110
                if then(frame):
                    return True
            return False

        return each_member if key_slot is None else each_entry

    def negate(self, steps: p.Steps, then: Search) -> Search:
        match steps:
            case [p.Test(tested)]:
                get = self.expression(tested)
                return lambda frame: ((v := get(frame)) is False or v is UNDEFINED) and then(frame)
        holds = self.steps(steps, found)
        return lambda frame: not holds(frame) and then(frame)

    def every(self, step: p.Every, get: Getter, then: Search) -> Search:
        holds = self.steps(step.steps, found)

        def every(frame: Frame) -> bool:
            collection = get(frame)
            if type(collection) not in COLLECTIONS:
                check_type(collection)
                return False
            frame[p.RUN].budget.spend(len(collection))
            for at, member in entries(collection):
                frame[step.key], frame[step.value] = at, member
                if not holds(frame):
                    return False
            return then(frame)

        return every

    def _with(self, step: p.With, then: Search) -> Search:
        get_values = self.expressions([replace.value for replace in step.replacements])

        def swapped(frame: Frame, search: Search) -> bool:
            frame[p.RUN], frame[step.slot] = frame[step.slot], frame[p.RUN]
            stop = search(frame)
            frame[p.RUN], frame[step.slot] = frame[step.slot], frame[p.RUN]
            return stop

        inner = self.steps(step.steps, lambda frame: swapped(frame, then))

        def replace(frame: Frame) -> bool:
            values = get_values(frame)
            if values is UNDEFINED:
                return False
            frame[step.slot] = self.replaced(frame[p.RUN], step.replacements, values)
            return swapped(frame, inner)

        return replace

    def replaced(self, run: Run, replacements: Sequence[p.Replace], values: Array) -> Run:
        return run.replacing(replacements, values)

    def expression(self, expression: p.Expression) -> Getter:
        match expression:
            case s.Constant(value):
                return lambda frame: value
            case s.Variable(slot):
                return itemgetter(slot)
            case p.Index(base, keys):
                return self.index(base, keys)
            case p.Call():
                return self.call(expression)
            case p.Input():
                return lambda frame: frame[p.RUN].input
            case p.Document(keys, keys_only):
                return self.document(keys, keys_only)
            case p.Build(shape, items):
                return self.applied(self.builder(shape, len(items)), items)
            case p.Collect():
                return self.collect(expression)

    def document(self, keys: tuple[p.Expression, ...], keys_only: bool) -> Getter:
        lookup, rule_value = self._documents.lookup, self._documents.rule_value
        path = s.constant_prefix(keys)
        node = self._documents.root.rule_at(path) if len(path) == len(keys) else None
        if node is None:
            return self.applied(lambda run, path: lookup(run, path, keys_only), keys)
        rest = path[len(node.path) :]
        if rest and node.single:
            return self.index(p.Document(keys[: len(node.path)]), keys[len(node.path) :])

        def rule(frame: Frame) -> Value:
            run = frame[p.RUN]
            if run.replaced:
                return lookup(run, path, keys_only)
            return (
                run.cache[node] if node in run.cache and not rest else rule_value(run, node, rest)
            )

        return rule

    def expressions(self, expressions: Sequence[p.Expression]) -> Getter:
        """Gives a list of all the values, or undefined if one of them is."""
        constants = [one.value if type(one) is s.Constant else None for one in expressions]
        getters = [
            (place, self.expression(one))
            for place, one in enumerate(expressions)
            if type(one) is not s.Constant
        ]

        def get_all(frame: Frame) -> Value:
            values = constants.copy()
            for place, get in getters:
                value = values[place] = get(frame)
                if value is UNDEFINED:
                    return value
            return values

        return get_all

    def applied(self, function: Function, operands: Sequence[p.Expression]) -> Getter:
        get_operands = self.expressions(operands)

        def apply(frame: Frame) -> Value:
            values = get_operands(frame)
            return values if values is UNDEFINED else function(frame[p.RUN], values)

        return apply

    def index(self, base: p.Expression, keys: tuple[p.Expression, ...]) -> Getter:
        get_base = self.expression(base)
        path = s.constant_prefix(keys)
        if len(path) < len(keys):
            get_parent = self.index(base, keys[:-1]) if keys[:-1] else get_base
            get_key = self.expression(keys[-1])
            return lambda frame: index(get_parent(frame), get_key(frame))

        def follow(frame: Frame) -> Value:
            value = get_base(frame)
            for at in path:
                value = value.get(at, UNDEFINED) if type(value) is dict else index(value, at)
            return value

        return follow

    def call(self, call: p.Call) -> Getter:
        name, operands, at = call
        if at is not None and name in self._documents.mocked:
            function = self._mockable(name)
        elif texts := texts_compared(call):
            return self.is_among(self.expression(operands[0]), texts)
        else:
            function = self._documents.function(name)
        get_operands = self.expressions(operands)

        def apply(frame: Frame) -> Value:
            values = get_operands(frame)
            if values is UNDEFINED:
                return values
            try:
                return function(frame[p.RUN], values)
            except BuiltinError as cause:
                return self.failed(call, frame[p.RUN], cause)

        return apply

    def failed(self, call: p.Call, run: Run, cause: BuiltinError) -> Value:
        if not run.strict:
            return UNDEFINED
        problem = Problem(f"`{call.function}` failed: {cause}", word_at(self._source, call.at or 0))
        raise EvaluationError(problem) from None

    def is_among(self, get: Getter, texts: frozenset[str]) -> Getter:
        def is_among(frame: Frame) -> Value:
            value = get(frame)
            if type(value) is str:
                return value in texts
            check_type(value)
            return value if value is UNDEFINED else False

        return is_among

    def _mockable(self, name: str | s.Path) -> Function:
        function = self._documents.function

        def call(run: Run, operands: Array) -> Value:
            if name not in run.mocks:
                return function(name)(run, operands)
            stand_in, value = run.mocks[name]
            return value if stand_in is None else function(stand_in)(run.unmocked(), operands)

        return call

    def builder(self, shape: s.Shape, count: int) -> Function:
        size = (count + 4) * (8 if shape == "array" else ITEM_BYTES)

        def build(run: Run, values: Array) -> Value:
            run.budget.allocate(size)
            return values if shape == "array" else self.keyed(run, shape, values)

        return build

    def keyed(self, run: Run, shape: s.Shape, values: Array) -> Value:
        """A set, or an object of keys and values in turn."""
        return make_set(values) if shape == "set" else make_object(values)

    def gather(self, outputs: Sequence[p.Expression], slot: int, first_only: bool) -> Search:
        """The end of a body: adds the outputs, as one row, to the list in a slot."""
        get_row = self.expressions(outputs)

        def gather(frame: Frame) -> bool:
            row = get_row(frame)
            if row is UNDEFINED:
                return False
            frame[p.RUN].budget.allocate(ITEM_BYTES * len(row))
            frame[slot].append(row)
            return first_only

        return gather

    def collect(self, collect: p.Collect) -> Getter:
        shape, items, steps, slot = collect
        search = self.steps(steps, self.gather(items, slot, first_only=False))

        def comprehension(frame: Frame) -> Value:
            rows = frame[slot] = []
            search(frame)
            return collection_of(shape, rows)

        return comprehension


def collection_of(shape: s.Shape, rows: Sequence[Array]) -> Value:
    if shape != "object":
        values = [row[0] for row in rows]
        return values if shape == "array" else make_set(values)
    result: Object = {}
    for name, value in rows:
        spend(1)
        if not equal(result.setdefault(key(name), value), value):
            raise HaltError("an object comprehension gives one key two different values")
    return result


def _bind(slot: int, get: Getter, then: Search) -> Search:
    def bind(frame: Frame) -> bool:
        value = frame[slot] = get(frame)
        return value is not UNDEFINED and then(frame)

    return bind
