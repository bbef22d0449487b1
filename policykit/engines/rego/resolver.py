"""Resolves the names in one clause of a rule to variables, documents and functions."""

from collections.abc import Callable, Container, Mapping
from functools import partial

from policykit.core.errors import PolicykitError, did_you_mean
from policykit.core.source import Source
from policykit.engines.rego import builtins
from policykit.engines.rego import syntax as s
from policykit.engines.rego.errors import error_at, forbidden_call, unsupported_at
from policykit.engines.rego.negation import negate
from policykit.engines.rego.parser import CONVERT_V0
from policykit.engines.rego.scopes import Scopes, declarations, written_names
from policykit.engines.rego.tree import Node
from policykit.engines.rego.values import Value
from policykit.engines.rego.variables import variables

Globals = Mapping[str, tuple[str, ...]]
"""What the names of a module's imports and of its package's rules stand for."""
_Replacements = tuple[s.Replacement, ...]


class Resolver:
    def __init__(
        self,
        source: Source,
        names: Globals,
        root: Node,
        metadata: Callable[[str], Value],
        first_slot: int,
    ) -> None:
        self.source = source
        self.names = names
        self.root = root
        self.frame_size = first_slot
        self._metadata = metadata
        self._scopes = Scopes(source, self.fresh)
        self.reused: set[str] = set()
        """Names that a declaration has left without the meaning that they seem to have."""

    def fresh(self, name: str = "", at: int = 0) -> s.Variable:
        self.frame_size += 1
        return s.Variable(self.frame_size - 1, name, at)

    def known_names(self) -> list[str]:
        return [*self.names, *self._scopes.assigned]

    def clause(
        self, parameters: tuple[s.Term, ...], body: s.Body, outputs: tuple[s.Term, ...]
    ) -> tuple[tuple[s.Term, ...], s.Body, tuple[s.Term, ...]]:
        with self._scopes.hiding([*parameters, *declarations(body)]), self._scopes.inner():
            parameters = tuple(self._declare(term, repeats=True) for term in parameters)
            body = self._body(body)
            self._scopes.start_head()
            return parameters, body, self._terms(outputs)

    def _body(self, body: s.Body) -> s.Body:
        return tuple(part for statement in body for part in self._statement(statement))

    def _statement(self, statement: s.Statement, replacements: _Replacements = ()) -> s.Body:
        match statement:
            case s.Check(s.Call(("eq",), (left, right))) if not self._global("eq"):
                return self._statement(s.Unify(left, right))
            case s.Check(s.Call() as call):
                return (self._call_statement(call),)
            case s.Check(term):
                return (s.Check(self._term(term)),)
            case s.Unify(left, right, declares):
                right = self._term(right)
                return (s.Unify(self._assign(left) if declares else self._term(left), right),)
            case s.Some(names):
                for name in names:
                    if name.name != "_":
                        self._scopes.declare(name)
                        self._scopes.expect_use(name)
                return ()
            case s.SomeIn():
                return (self._some_in(statement),)
            case s.Every():
                return (self._every(statement, replacements),)
            case s.Not():
                return self._not(statement, replacements)
            case s.With():
                return (self._with(statement),)

    def _some_in(self, statement: s.SomeIn) -> s.SomeIn:
        """OPA does not declare a name that the domain has too, so it keeps the meaning it had."""
        key, value, domain = statement
        declare = partial(self._declare, kept=written_names([domain]))
        domain = self._term(domain)
        return s.SomeIn(key and declare(key), declare(value), domain)

    def _every(self, every: s.Every, replacements: _Replacements) -> s.Every:
        key, value, domain, body = every
        with self._scopes.hiding([key, value]):
            domain = self._term(domain)
            with self._scopes.inner() as declared:
                key, value = key and self._declare(key), self._declare(value)
                every = s.Every(key, value, domain, self._body(body))
        self._scopes.check_block(every, replacements, declared)
        return every

    def _with(self, statement: s.With) -> s.With:
        (inner,) = statement.body
        # Only `some` declares its variables before the replacements are read.
        some = self._some_in(inner) if isinstance(inner, s.SomeIn) else None
        replacements = tuple(map(self._replacement, statement.replacements))
        if some:
            self._scopes.check_some(some, replacements)
        return s.With((some,) if some else self._statement(inner, replacements), replacements)

    def _not(self, statement: s.Not, replacements: _Replacements) -> s.Body:
        if statement.scoped:
            with self._scopes.inner() as declared:
                block = s.Not(self._body(statement.body), scoped=True)
            self._scopes.check_block(block, replacements, declared)
            return (block,)
        written = statement.body[0]
        if isinstance(written, s.Unify) and written.declares:
            raise error_at(self.source, written.left.at, "`:=` cannot follow `not`")
        (resolved,) = self._statement(written)
        assert isinstance(resolved, s.Check | s.Unify)
        return negate(resolved, isinstance(written, s.Check), self.fresh)

    def _assign(self, target: s.Term) -> s.Term:
        is_pattern = isinstance(target, s.Collection) and target.shape != "set"
        if not is_pattern and not isinstance(target, s.Name):
            message = "`:=` can only assign to a variable, or an array or object of them"
            raise error_at(self.source, target.at, message, "compare with `==`")
        return self._declare(target)

    def _declare(self, pattern: s.Term, repeats: bool = False, kept: Container[str] = ()) -> s.Term:
        if isinstance(pattern, s.Collection) and pattern.shape != "set":
            is_object = pattern.shape == "object"
            items = [
                self._fixed(item)
                if is_object and place % 2 == 0
                else self._declare(item, repeats, kept)
                for place, item in enumerate(pattern.items)
            ]
            return s.Collection(pattern.shape, tuple(items), pattern.at)
        if not isinstance(pattern, s.Name):
            return self._fixed(pattern)
        if pattern.name in kept:
            self.reused.add(pattern.name)
        if pattern.name == "_" or pattern.name in kept:
            return self._term(pattern)
        return self._scopes.declare(pattern, repeats)

    def _fixed(self, part: s.Term) -> s.Term:
        """A part of a pattern that declares nothing. OPA can take its variables for other ones."""
        part = self._term(part)
        declared = (v for v in variables([part], nested=True) if self._scopes.is_declared(v.name))
        for _, name, at in (*variables([part]), *declared):
            if name != "_":
                message = f"`{name}` is read in a pattern that declares variables"
                hint = "match the pattern with `=` in a statement of its own"
                raise unsupported_at(self.source, at, message, hint)
        return part

    def _terms(self, terms: tuple[s.Term, ...]) -> tuple[s.Term, ...]:
        return tuple([t if type(t) is s.Constant else self._term(t) for t in terms])

    def _term(self, term: s.Term) -> s.Term:
        match term:
            case s.Name():
                return self._name(term)
            case s.Ref(head, keys, at):
                head, keys = self._term(head), self._terms(keys)
                if isinstance(head, s.Ref):
                    return s.Ref(head.head, head.keys + keys, at)
                return s.Ref(head, keys, at)
            case s.Call():
                return self._call(term)
            case s.Collection(shape, items, at):
                return s.Collection(shape, self._terms(items), at)
            case s.Comprehension(shape, items, body, at):
                with self._scopes.hiding(declarations(body)), self._scopes.inner():
                    body = self._body(body)
                    return s.Comprehension(shape, self._terms(items), body, at)
        return term

    def _global(self, name: str) -> tuple[str, ...] | None:
        return None if self._scopes.hides(name) else self.names.get(name)

    def _name(self, term: s.Name) -> s.Term:
        name, at = term
        if name == "_":
            return self.fresh(name, at)
        if path := self._global(name):
            return s.Ref(s.Name(path[0], at), tuple(s.Constant(k, at) for k in path[1:]), at)
        if name in self.names and not self._scopes.is_declared(name):
            self.reused.add(name)
        return self._scopes.variable(term)

    def _call_statement(self, call: s.Call) -> s.Statement:
        """A call that stands alone may name its result as one more operand."""
        function = self._function(call)
        if function != "print" and len(call.operands) == self.arity(function) + 1:
            result = self._call(call._replace(operands=call.operands[:-1]))
            return s.Unify(result, self._term(call.operands[-1]))
        return s.Check(self._call(call))

    def _call(self, call: s.Call) -> s.Term:
        function, operands = self._function(call), self._terms(call.operands)
        if function == "print":
            return s.Constant(True, call.at)
        if len(operands) != (arity := self.arity(function)):
            name = function if isinstance(function, str) else ".".join(call.function)
            message = f"`{name}` takes {arity} argument{'s' * (arity != 1)}, not {len(operands)}"
            raise error_at(self.source, call.at, message)
        if isinstance(function, str) and function.startswith("rego.metadata."):
            return s.Constant(self._metadata(function), call.at)
        if isinstance(function, tuple) and not operands:
            keys = tuple(s.Constant(name, call.at) for name in function)
            return s.Ref(s.Name("data", call.at), keys, call.at)
        return s.Call(function, operands, call.at)

    def arity(self, function: str | s.Path) -> int:
        if isinstance(function, str):
            return len(builtins.catalog()[function].operands)
        return self.root.make(function).arity

    def _rule_named(self, parts: tuple[str, ...]) -> Node | None:
        path = (*(self._global(parts[0]) or ("",)), *parts[1:])
        node = self.root.find(path[1:]) if path[0] == "data" else None
        return node if node and node.single else None

    def _function(self, call: s.Call) -> str | s.Path:
        if isinstance(call.function, str):
            return call.function
        if node := self._rule_named(call.function):
            return node.path
        name = ".".join(call.function)
        signature = builtins.catalog().get(name)
        if signature is None and self._scopes.hides(head := str(call.function[0])):
            message = f"`{name}` cannot be called where a variable is named `{head}`"
            raise error_at(self.source, call.at, message, "rename the variable")
        if signature is None:
            known = [*builtins.catalog(), *self.names]
            known += (s.show_path(node.path) for node in self.root.reachable() if node.arity)
            hint = did_you_mean(name, known)
            raise error_at(self.source, call.at, f"there is no function `{name}`", hint)
        if signature.family in builtins.REFUSED:
            raise self._refusal(name, signature.family, call.at)
        return name

    def _refusal(self, name: str, reason: str, at: int) -> PolicykitError:
        if reason == "forbidden":
            return forbidden_call(name, self.source, at)
        if reason == "removed":
            message = f"`{name}` is a Rego v0 function that Rego v1 has removed"
            return error_at(self.source, at, message, f"replace it, then {CONVERT_V0}")
        message = f"the embedded Rego engine does not have `{name}`"
        return unsupported_at(self.source, at, message, "use `--engine opa`")

    def _named_function(self, term: s.Term) -> s.Call | None:
        parts = s.dotted(term)
        if parts is None or self._scopes.is_declared(parts[0]):
            return None
        node = self._rule_named(parts)
        if node.arity if node else ".".join(parts) in builtins.catalog():
            return s.Call(self._function(s.Call(parts, (), term.at)), (), term.at)
        return None

    def _replacement(self, replacement: s.Replacement) -> s.Replacement:
        target, value, _ = replacement
        if function := self._named_function(target):
            if stand_in := self._named_function(value):
                if self.arity(stand_in.function) != self.arity(function.function):
                    message = "this function takes other arguments than the one that it replaces"
                    raise error_at(self.source, value.at, message)
                return s.Replacement(function, stand_in, value_is_function=True)
            return s.Replacement(function, self._term(value))
        return s.Replacement(self._term(target), self._term(value))
