"""Writes a rule as one Python function, which does and spends exactly what its closures do.

A step that fails goes on with the loop around it, and a search that may stop breaks out of each.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from policykit.engines.rego import builtins
from policykit.engines.rego import plan as p
from policykit.engines.rego import syntax as s
from policykit.engines.rego.budget import ITEM_BYTES, Budget, Limits
from policykit.engines.rego.closures import Closures, Function, collection_of
from policykit.engines.rego.errors import BuiltinError
from policykit.engines.rego.machine import (
    BRANCH_STEPS,
    FAILURES,
    Machine,
    agreed,
    can_only_give,
    failure,
    set_of,
)
from policykit.engines.rego.sieves import texts_compared
from policykit.engines.rego.source_code import SourceCode
from policykit.engines.rego.tree import Node
from policykit.engines.rego.values import (
    COLLECTIONS,
    UNDEFINED,
    check_type,
    entries,
    index,
    members,
)

_KNOWN = (agreed, can_only_give, check_type, collection_of, entries, failure, index, members)
_NAMES = {function.__name__: function for function in (*_KNOWN, set_of, BuiltinError)} | {
    "COLLECTIONS": COLLECTIONS,
    "FAILURES": FAILURES,
    "UNDEFINED": UNDEFINED,
}
_ONCE = "for _ in (0,)"


class _UntranslatedError(Exception):
    pass


def translated(machine: Machine, node: Node) -> Function | None:
    """The value of a set, or of a rule or function with one value, where no `with` is in force."""
    code = SourceCode("run, operands")
    code.add("budget, cache = run.budget, run.cache")
    try:
        with Budget(Limits()):  # The query that is running does not pay for this.
            (_single if node.single else _set)(code, partial(_Writer, code, machine), node)
        made: Function = code.compiled(**_NAMES)
    except (_UntranslatedError, SyntaxError, RecursionError):
        return None
    return made


def _set(code: SourceCode, writer: Callable[[p.Definition], "_Writer"], node: Node) -> None:
    code.add("rows = []")
    for definition in node.definitions:
        writer(definition).branch(definition.branches[0], 0)
    code.add("return set_of(rows)")


def _single(code: SourceCode, writer: Callable[[p.Definition], "_Writer"], node: Node) -> None:
    code.add("result = UNDEFINED")
    for definition in node.definitions:
        name = code.name(definition)
        with code.block(f"if result is UNDEFINED or not can_only_give({name}, result)"):
            writer(definition).rows(node.arity)
            code.add(f"if rows: result = agreed({name}, result, rows)")
    if node.default:
        with code.block("if result is UNDEFINED"):
            writer(node.default).rows(node.arity)
            code.add("if rows: return rows[0][0]")
    code.add("return result")


class _Writer:
    def __init__(self, code: SourceCode, machine: Machine, definition: p.Definition) -> None:
        self._code, self._machine, self._definition = code, machine, definition
        self._closures = Closures(machine, definition.span.source)

    def rows(self, arity: int) -> None:
        first, *others = self._definition.branches
        self._code.add("rows = []")
        self.branch(first, arity)
        for branch in others:
            with self._code.block("if not rows"):
                self.branch(branch, arity)

    def branch(self, branch: p.Branch, arity: int) -> None:
        code = self._code
        if arity:
            code.add(f"{''.join(f'x{p.FIRST_OPERAND + n}, ' for n in range(arity))}= operands")
        with code.block("try"):
            self._spend(BRANCH_STEPS)
            constant = all(isinstance(output, s.Constant) for output in branch.outputs)
            with self._search(branch.steps, stops=constant):
                self._gather(branch.outputs, "rows")
        with code.block("except FAILURES as cause"):
            code.add(f"raise failure({code.name(self._definition)}, cause) from None")

    @contextmanager
    def _search(self, steps: p.Steps, stops: bool, head: str = _ONCE) -> Iterator[None]:
        """What is written inside runs for each way in which the steps succeed, or for the first."""
        code = self._code
        with code.block(head):
            for place, step in enumerate(steps, 1):
                if isinstance(step, p.Iterate):
                    with self._search(steps[place:], stops, self._loop(step, steps[place:])):
                        yield
                    if stops:
                        code.add("else: continue", "break")
                    return
                self._step(step)
            yield
            if stops:
                code.add("break")

    def _loop(self, loop: p.Iterate, body: p.Steps) -> str:
        code = self._code
        found = code.assign(self._value(loop.collection))
        if sieve := self._closures.sieve(loop, body):
            code.add(f"{found} = {code.name(sieve.sift)}(budget, {found})")
        if loop.key is None:
            code.add(f"if type({found}) is not list: {found} = members({found})")
        else:
            code.add(f"{found} = entries({found})")
        self._spend(f"len({found})")
        targets = (f"x{slot}" for slot in (loop.key, loop.value) if slot is not None)
        return f"for {', '.join(targets)} in {found}"

    def _step(self, step: p.Step) -> None:
        code = self._code
        match step:
            case p.Test(value):
                code.add(f"if {self._value(value)} is False: continue")
            case p.Bind(slot, value):
                code.add(f"x{slot} = {self._value(value)}")
            case p.Not(steps):
                holds = code.assign("False")
                with self._search(steps, stops=True):
                    code.add(f"{holds} = True")
                code.add(f"if {holds}: continue")
            case p.Every(key, value, collection, steps):
                found = self._value(collection)
                code.add(f"if type({found}) not in COLLECTIONS: check_type({found}); continue")
                self._spend(f"len({found})")
                holds = code.assign("True")
                with code.block(f"for x{key}, x{value} in entries({found})"):
                    code.add(f"{holds} = False")
                    with self._search(steps, stops=True):
                        code.add(f"{holds} = True")
                    code.add(f"if not {holds}: break")
                code.add(f"if not {holds}: continue")
            case _:
                raise _UntranslatedError

    def _gather(self, outputs: Sequence[p.Expression], rows: str) -> None:
        row = self._values(outputs)
        self._code.add(f"budget.allocate({ITEM_BYTES * len(outputs)})", f"{rows}.append({row})")

    def _spend(self, steps: int | str) -> None:
        self._code.add(f"budget.fuel -= {steps}", "if budget.fuel < 0: budget.refuel()")

    def _values(self, expressions: Sequence[p.Expression]) -> str:
        return f"[{', '.join(map(self._value, expressions))}]"

    def _value(self, expression: p.Expression) -> str:
        """The name that its value has. If it is undefined, the step fails."""
        code = self._code
        match expression:
            case s.Constant(value):
                return code.name(value)
            case s.Variable(slot):
                return f"x{slot}"
            case p.Input():
                return self._defined("run.input")
            case p.Index(base, keys):
                return self._index(base, keys)
            case p.Document():
                return self._document(expression)
            case p.Call():
                return self._call(expression)
            case p.Build(shape, items):
                build = code.name(self._closures.builder(shape, len(items)))
                return code.assign(f"{build}(run, {self._values(items)})")
            case p.Collect(shape, items, steps):
                rows = code.assign("[]")
                with self._search(steps, stops=False):
                    self._gather(items, rows)
                return code.assign(f"collection_of({code.name(shape)}, {rows})")

    def _defined(self, text: str) -> str:
        name = self._code.assign(text)
        self._code.add(f"if {name} is UNDEFINED: continue")
        return name

    def _maybe(self, expression: p.Expression) -> str:
        name = self._code.assign("UNDEFINED")
        with self._code.block(_ONCE):
            self._code.add(f"{name} = {self._value(expression)}")
        return name

    def _index(self, base: p.Expression, keys: tuple[p.Expression, ...]) -> str:
        code, path = self._code, s.constant_prefix(keys)
        if len(path) < len(keys):
            # Each is worked out, and may be an error, even where the other is undefined.
            parent, key = self._maybe(p.Index(base, keys[:-1])), self._maybe(keys[-1])
            return self._defined(f"index({parent}, {key})")
        value = self._value(base)
        for at in map(code.name, path):
            step = (
                f"{value}.get({at}, UNDEFINED) if type({value}) is dict else index({value}, {at})"
            )
            value = self._defined(step)
        return value

    def _document(self, document: p.Document) -> str:
        code, machine, keys = self._code, self._machine, document.keys
        path = s.constant_prefix(keys)
        node = machine.root.rule_at(path) if len(path) == len(keys) else None
        if node is None:
            lookup = code.name(partial(machine.lookup, keys_only=document.keys_only))
            return self._defined(f"{lookup}(run, {self._values(keys)})")
        own, rest = len(node.path), path[len(node.path) :]
        if rest and node.single:
            return self._index(p.Document(keys[:own]), keys[own:])
        name = code.name(node)
        value = f"{code.name(machine.rule_value)}(run, {name}, {code.name(rest)})"
        return self._defined(value if rest else f"cache[{name}] if {name} in cache else {value}")

    def _call(self, call: p.Call) -> str:
        code = self._code
        if texts := texts_compared(call):
            value, among = self._value(call.operands[0]), code.name(texts)
            code.add(f"if type({value}) is not str: check_type({value})")
            return code.assign(f"type({value}) is str and {value} in {among}")
        operands = [*map(self._value, call.operands)]
        listed = ", ".join(operands)
        text = f"{code.name(self._machine.function(call.function))}(run, [{listed}])"
        if isinstance(call.function, str) and (test := builtins.plain_test(call.function)):
            short = (
                f"type({operand}) is str and len({operand}) <= {builtins.FREE_LENGTH}"
                for operand, wants_text in zip(operands, test.texts, strict=True)
                if wants_text
            )
            text = f"{code.name(test.function)}({listed}) if {' and '.join(short) or 1} else {text}"
        with code.block("try"):
            result = code.assign(text)
        with code.block("except BuiltinError as cause"):
            code.add(f"{code.name(partial(self._closures.failed, call))}(run, cause)", "continue")
        code.add(f"if {result} is UNDEFINED: continue")
        return result
