"""Evaluates rules, and joins their values with the data files into the `data` document."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from operator import itemgetter
from typing import TypeAlias

from policykit.core.errors import Problem
from policykit.engines.rego import builtins
from policykit.engines.rego import plan as p
from policykit.engines.rego import syntax as s
from policykit.engines.rego.budget import spend
from policykit.engines.rego.closures import Closures, Documents, Function, Search
from policykit.engines.rego.errors import EvaluationError, HaltError
from policykit.engines.rego.run import Run
from policykit.engines.rego.tree import Node
from policykit.engines.rego.values import (
    NUMBERS,
    UNDEFINED,
    Array,
    Object,
    Value,
    descend,
    equal,
    key,
    make_set,
)

RUNS_BEFORE_TRANSLATION = 300
"""By then a rule has taken about as long as it takes to translate one."""
BRANCH_STEPS = 4
FAILURES = (HaltError, RecursionError, ArithmeticError, LookupError, MemoryError, ValueError)
"""Such as on an infinite number in the input. Each must end as an error, and never as a pass."""

Part: TypeAlias = tuple[p.Definition, Array]
"""What one rule adds to a set or an object: the whole path from `data`, then the value."""
_Compiled: TypeAlias = tuple[Search, Array, p.Branch]
"""With its empty variables. Holding the branch keeps its id from being used again."""


class Machine(Documents):
    closures: type[Closures] = Closures

    def __init__(
        self,
        root: Node,
        mocked: frozenset[str | s.Path],
        translate: Callable[["Machine", Node], Function | None] | None = None,
    ) -> None:
        """`translate` may give a faster form of a rule that runs often, for use outside `with`."""
        self.root = root
        self.mocked = mocked
        self._translate = None if mocked else translate
        # Filled on use. Two threads may both compile a branch or a rule, to the same effect.
        self._searches: dict[int, _Compiled] = {}
        self._translations: dict[Node, Function | None] = {}
        self._runs = Counter[Node]()

    def function(self, name: str | s.Path) -> Function:
        if isinstance(name, str):
            return builtins.load(name)
        return partial(self.single_value, self.root.make(name))

    def lookup(self, run: Run, path: Sequence[Value], keys_only: bool = False) -> Value:
        if run.replaced and run.is_replaced(path):
            return self.descend(run, run.data, path)
        node = self.root
        for depth, name in enumerate(path):
            if node.rules:
                return self.rule_value(run, node, path[depth:])
            child = node.children.get(key(name))
            if child is None:
                return self._stored(run, path)
            node = child
        if node.rules:
            return self.rule_value(run, node, ())
        return self._package(run, node, keys_only)

    def _stored(self, run: Run, path: Sequence[Value]) -> Value:
        """OPA's store has only strings for keys, so `data.a[1]` and `data.a["1"]` are the same."""
        value = run.data
        for name in path:
            at = name
            if type(value) is dict and type(name) in NUMBERS and name not in value:
                at = repr(name)
            elif type(value) is list and type(name) is str and re.fullmatch("[0-9]{1,18}", name):
                at = int(name)
            value = self.descend(run, value, [at])
        return value

    def descend(self, run: Run, value: Value, keys: Sequence[Value]) -> Value:
        return descend(value, keys)

    def _package(self, run: Run, node: Node, keys_only: bool) -> Value:
        base = self.descend(run, run.data, node.path)
        if base is not UNDEFINED and type(base) is not dict:
            return base
        document = {} if base is UNDEFINED else dict(base)
        for name, child in node.children.items():
            value = None if keys_only else self.package_member(run, child)
            if value is not UNDEFINED:
                document[name] = value
        return document

    def package_member(self, run: Run, node: Node) -> Value:
        return self.lookup(run, node.path)

    def rule_value(self, run: Run, node: Node, keys: Sequence[Value]) -> Value:
        """The value at some keys under a rule."""
        if node.arity:
            return UNDEFINED
        if node in run.cache:
            value = run.cache[node]
        elif node.single:
            value = run.cache[node] = self.single_value(node, run, [])
        elif not node.is_set:
            return self._object_value(run, node, keys)
        elif (translation := self._translations.get(node) or self._warm(node)) and not run.replaced:
            value = run.cache[node] = translation(run, [])
        else:
            rows: Array = []
            for definition in node.definitions:
                rows += self.branch_rows(run, definition, definition.branches[0], ())
            value = run.cache[node] = set_of(rows)
        return descend(value, keys) if keys else value

    def _warm(self, node: Node) -> Function | None:
        """Each translation puts off the next by a run, so that no query waits for many."""
        if self._translate and node not in self._translations:
            self._runs[node] += 1
            if self._runs[node] > RUNS_BEFORE_TRANSLATION + len(self._translations):
                self._translations[node] = self._translate(self, node)
        return self._translations.get(node)

    def _object_value(self, run: Run, node: Node, keys: Sequence[Value]) -> Value:
        if not (keys and node.children):
            try:
                run.cache[node] = assemble(node, self.parts(run, node, ()))
                return descend(run.cache[node], keys)
            except _ConflictError:
                if not keys:
                    raise
        # OPA only computes the keys that are asked for, so a conflict elsewhere is no error.
        wanted = (*node.path, *keys)
        parts = self.parts(run, node, keys)
        return descend(
            assemble(node, (x for x in parts if all(map(equal, x[1][:-1], wanted)))), keys
        )

    def parts(self, run: Run, node: Node, keys: Sequence[Value]) -> list[Part]:
        parts: list[Part] = []
        for inner in node.reachable(keys):
            if (inner, "parts") not in run.cache:
                run.cache[inner, "parts"] = self._own_parts(run, inner)
            parts += run.cache[inner, "parts"]
        return parts

    def _own_parts(self, run: Run, node: Node) -> list[Part]:
        if not node.single:
            return [(d, [*node.path, *row]) for d in node.definitions for row in self.rows(run, d)]
        value = UNDEFINED if node.arity else self.single_value(node, run, [])
        definition = node.default or node.definitions[0]
        return [] if value is UNDEFINED else [(definition, [*node.path, value])]

    def single_value(self, node: Node, run: Run, operands: Array) -> Value:
        """The value of a function, or of a rule that has just one."""
        if (translation := self._translations.get(node) or self._warm(node)) and not run.replaced:
            return translation(run, operands)
        result = UNDEFINED
        for definition in node.definitions:
            if result is UNDEFINED or not can_only_give(definition, result):
                result = agreed(definition, result, self.rows(run, definition, operands))
        if result is UNDEFINED and node.default:
            return next((row[0] for row in self.rows(run, node.default, operands)), UNDEFINED)
        return result

    def rows(self, run: Run, definition: p.Definition, operands: Sequence[Value] = ()) -> Array:
        """The outputs of the first branch that has any."""
        for branch in definition.branches:
            if rows := self.branch_rows(run, definition, branch, operands):
                return rows
        return []

    def branch_rows(
        self, run: Run, definition: p.Definition, branch: p.Branch, operands: Sequence[Value]
    ) -> Array:
        rows: Array = []
        budget = run.budget
        try:
            budget.fuel -= BRANCH_STEPS
            if budget.fuel < 0:
                budget.refuel()
            search, blanks, _ = self._searches.get(id(branch)) or self._compile(definition, branch)
            search([run, rows, *operands, *blanks])
        except FAILURES as cause:
            raise failure(definition, cause) from None
        return rows

    def _compile(self, definition: p.Definition, branch: p.Branch) -> _Compiled:
        closures = self.closures(self, definition.span.source)
        constant = all(isinstance(output, s.Constant) for output in branch.outputs)
        end = closures.gather(branch.outputs, p.RESULTS, first_only=constant)
        compiled = closures.steps(branch.steps, end), [None] * branch.frame_size, branch
        return self._searches.setdefault(id(branch), compiled)


def failure(definition: p.Definition, cause: Exception) -> EvaluationError:
    message = f"the rule failed with {type(cause).__name__}"
    if isinstance(cause, HaltError):
        message = str(cause)
    elif isinstance(cause, RecursionError):
        message = "the rule or its values are nested too deeply"
    return EvaluationError(Problem(message, definition.span))


def set_of(rows: Array) -> Value:
    return make_set(map(itemgetter(0), rows)) if rows else frozenset()


def agreed(definition: p.Definition, result: Value, rows: Array) -> Value:
    for (value,) in rows:
        if result is not UNDEFINED and not equal(result, value):
            raise _conflict(definition, "has two different values")
        result = value
    return result


def can_only_give(definition: p.Definition, value: Value) -> bool:
    outputs = (branch.outputs[0] for branch in definition.branches)
    return all(isinstance(output, s.Constant) and equal(output.value, value) for output in outputs)


class _ConflictError(EvaluationError):
    pass


def _conflict(definition: p.Definition, problem: str) -> EvaluationError:
    hint = "make the bodies exclude each other, or collect the values with `contains`"
    message = f"`{s.show_path(definition.path)}` {problem}"
    return _ConflictError(Problem(message, definition.span, hint))


class _Branching(dict[Value, Value]):
    """An object that rules are still adding to, as opposed to one that a rule gave whole."""


def assemble(node: Node, parts: Iterable[Part]) -> Value:
    """Builds the set or the object that a node's rules describe."""
    top = _Branching()
    start = len(node.path) - 1
    for definition, (*path, value) in parts:
        spend(len(path))
        parent: Value = top
        for name in path[start:-1]:
            parent = parent.setdefault(key(name), _Branching())
            if type(parent) is not _Branching:
                raise _conflict(definition, "gives one key two different values")
        if definition.kind == "set":
            present = parent.setdefault(key(path[-1]), set())
            if type(present) is frozenset:
                present = parent[key(path[-1])] = set(present)
            if type(present) is not set:
                raise _conflict(definition, "gives one key two different values")
            present.add(key(value))
            continue
        present = parent.setdefault(key(path[-1]), value)
        if not equal(_finished(present), value):
            raise _conflict(definition, "gives one key two different values")
        if type(present) in (_Branching, set):
            parent[key(path[-1])] = value
    if not top:
        return {}
    return _finished(top)[node.path[-1]]


def _finished(value: Value) -> Value:
    if type(value) is _Branching:
        result: Object = {name: _finished(item) for name, item in value.items()}
        return result
    return frozenset(value) if type(value) is set else value
