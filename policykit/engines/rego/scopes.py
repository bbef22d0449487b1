"""Which variable a name stands for at each place in a clause, by OPA's rules."""

from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import contextmanager

from policykit.core.source import Source
from policykit.engines.rego import syntax as s
from policykit.engines.rego.errors import Unsupported, error_at, unsupported_at
from policykit.engines.rego.variables import references, variables

ROOTS = frozenset({"input", "data"})


def written_names(nodes: Iterable[object]) -> set[str]:
    """Every name in parsed terms, at any depth, with the first part of each function's name."""
    found, pending = set(), list(nodes)
    for node in pending:
        if isinstance(node, s.Name):
            found.add(node.name)
        elif isinstance(node, s.Call):
            function = node.function.split(".") if isinstance(node.function, str) else node.function
            found.add(str(function[0]))
            pending += node.operands
        elif isinstance(node, tuple) and not isinstance(node, s.Constant):
            pending += node
    return found - ROOTS - {"_"}


def declarations(body: s.Body) -> Iterator[s.Term | None]:
    """The patterns of a body's `:=` and `some`, and of those in its blocks."""
    for statement in body:
        match statement:
            case s.Unify(left, _, True):
                yield left
            case s.Some(names):
                yield from names
            case s.SomeIn(key, value):
                yield from (key, value)
            case s.Every() | s.Not() | s.With():
                yield from declarations(statement.body)


class _Scope:
    def __init__(self) -> None:
        self.declared: dict[str, s.Variable] = {}
        self.referenced: set[str] = set()
        self.unused: dict[str, int] = {}
        self.taken: list[s.Variable] = []
        """Undeclared variables in the domain of an `every` that declares the same name.

        One that only a comprehension there binds is harmless.
        """


class Scopes:
    def __init__(self, source: Source, fresh: Callable[[str, int], s.Variable]) -> None:
        self._source = source
        self._fresh = fresh
        self._open: list[_Scope] = []
        self._hidden: set[str] = set()
        self._undeclared: dict[str, int] = {}
        self._in_head = False
        self.assigned: list[str] = []

    @contextmanager
    def hiding(self, patterns: Iterable[s.Term | None]) -> Iterator[None]:
        """A name in a pattern hides a rule or an import, even where the variable is not known."""
        outer = self._hidden
        self._hidden = outer | written_names(patterns)
        yield
        self._hidden = outer

    def hides(self, name: str) -> bool:
        return name in self._hidden

    @contextmanager
    def inner(self) -> Iterator[dict[str, s.Variable]]:
        """Gives what the new scope comes to declare."""
        self._open.append(scope := _Scope())
        yield scope.declared
        self._open.pop()
        for name, at in scope.unused.items():
            raise error_at(self._source, at, f"`{name}` is declared but never used")
        for variable in scope.taken:
            if variable.name in scope.referenced:
                raise self._taken_over(variable)

    def declare(self, term: s.Name, repeats: bool = False) -> s.Variable:
        name, at = term
        *outer, scope = self._open[1:] if self._in_head else self._open
        if name in ROOTS:
            raise error_at(self._source, at, f"a variable cannot be named `{name}`")
        if name in scope.declared and not repeats:
            hint = "use a new name, or compare with `==`"
            raise error_at(self._source, at, f"`{name}` is already assigned above", hint)
        if name in scope.referenced and not any(name in each.referenced for each in outer):
            raise error_at(self._source, at, f"`{name}` is used before it is assigned here")
        self.assigned.append(name)
        return scope.declared.setdefault(name, self._fresh(name, at))

    def expect_use(self, term: s.Name) -> None:
        self._open[-1].unused[term.name] = term.at

    def variable(self, term: s.Name) -> s.Variable:
        name, at = term
        if scope := self._declaring(name):
            scope.unused.pop(name, None)
            return s.Variable(scope.declared[name].slot, name, at)
        self._open[-1].referenced.add(name)
        if name not in self._undeclared:
            self._undeclared[name] = self._fresh(name, at).slot
        return s.Variable(self._undeclared[name], name, at)

    def is_declared(self, name: str) -> bool:
        return self._declaring(name) is not None

    def _declaring(self, name: str) -> _Scope | None:
        return next((scope for scope in reversed(self._open) if name in scope.declared), None)

    def start_head(self) -> None:
        """OPA resolves the bodies in a rule's head before it knows the rule's own variables."""
        self._in_head = True

    def check_block(
        self,
        block: s.Every | s.Not,
        replacements: Iterable[s.Replacement],
        own: Container[str],
    ) -> None:
        """OPA lets the names that a block declares take over others in the same statement."""

        def clashes(nodes: Iterable[s.Term | s.Statement], slots: set[int]) -> list[s.Variable]:
            return [v for v in variables(nodes, nested=True) if v.name in own and v.slot in slots]

        domain = [block.domain] if isinstance(block, s.Every) else []
        undeclared = set(self._undeclared.values())
        unknown = {v.slot for v in self._open[0].declared.values() if self._in_head}
        outer = {v.slot for scope in self._open for v in scope.declared.values()}
        for variable in (
            *clashes(domain, unknown),
            *clashes(block.body, undeclared | unknown),
            *clashes((each.value for each in replacements), undeclared | outer),
        ):
            raise self._taken_over(variable)
        taken = clashes(domain, undeclared)
        for scope in self._open:
            scope.taken += taken

    def check_some(self, some: s.SomeIn, replacements: Iterable[s.Replacement]) -> None:
        """In OPA it also declares the keys in its `with`, of references with its domain's head."""
        in_domain = {variable.name for variable in variables([some.domain], nested=True)}
        for head, keys, _ in references(each.value for each in replacements):
            if isinstance(head, s.Variable) and head.name not in in_domain:
                continue
            for _, name, at in variables(keys):
                if name != "_" and name not in in_domain:
                    message = f"OPA takes this `{name}` for a new variable of the `some`"
                    hint = "assign the value after `as` to a variable in an earlier statement"
                    raise unsupported_at(self._source, at, message, hint)

    def _taken_over(self, variable: s.Variable) -> Unsupported:
        _, name, at = variable
        message = f"OPA confuses this `{name}` with the one that the statement's block declares"
        hint = f"rename the `{name}` that the `every` or `not` declares"
        return unsupported_at(self._source, at, message, hint)
