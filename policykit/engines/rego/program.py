"""A set of compiled modules, ready to answer queries."""

from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache, partial
from typing import TYPE_CHECKING

from policykit.core.errors import Problem
from policykit.core.source import Source
from policykit.engines.markers import Reach
from policykit.engines.rego.budget import Budget, Limits
from policykit.engines.rego.closures import Function
from policykit.engines.rego.compiler import Compilation
from policykit.engines.rego.errors import EvaluationError, HaltError
from policykit.engines.rego.machine import Machine
from policykit.engines.rego.metadata import Module
from policykit.engines.rego.parser import parse_query
from policykit.engines.rego.run import Cache, Run
from policykit.engines.rego.syntax import Path
from policykit.engines.rego.tree import Node
from policykit.engines.rego.unknowns import Dependence
from policykit.engines.rego.values import UNDEFINED, Value, to_json

if TYPE_CHECKING:
    from policykit.engines.rego.unknowns.tracer import Tracer

DEFAULT_LIMITS = Limits()


class Program:
    """It does not change once compiled, so threads can share it."""

    def __init__(self, compilation: Compilation, data: Value) -> None:
        self.modules: tuple[Module, ...] = compilation.modules
        self._root = compilation.root
        self._data = data
        self._machine = Machine(compilation.root, frozenset(compilation.mocked), _translated)
        self._queried = lru_cache(maxsize=1024)(partial(_queried, compilation.root))
        self._reaches: dict[str, Reach] = {}

    def evaluate(
        self,
        query: str,
        input: Value = UNDEFINED,
        *,
        strict_builtin_errors: bool = False,
        limits: Limits = DEFAULT_LIMITS,
        cache: Cache | None = None,
    ) -> Value:
        """The JSON value at a `data.…` path, or `UNDEFINED`.

        `input` is made of exactly the types that `json.loads` gives, and is left unchanged.
        Queries with the same input and strictness may share a `cache`, which starts empty.
        """
        path, node = self._queried(query)
        machine, cache = self._machine, {} if cache is None else cache
        try:
            with Budget(limits) as budget:
                run = Run(input, self._data, budget, strict_builtin_errors, cache)
                value = machine.rule_value(run, node, ()) if node else machine.lookup(run, path)
                return to_json(value)
        except (HaltError, RecursionError) as cause:
            raise self._blame(path, cause) from None

    def reach(self, query: str) -> Reach:
        """The parts of the input that need their markers. The result depends on no other."""
        from policykit.engines.rego.unknowns.reach import reach_of

        if query not in self._reaches:
            self._reaches[query] = reach_of(self._root, self._queried(query)[0])
        return self._reaches[query]

    def unknowns(
        self, query: str, marked_input: Value, *, limits: Limits = DEFAULT_LIMITS
    ) -> tuple[Dependence, ...]:
        """The `Unknown` markers in an input on which the query's result may depend.

        If there are none, the result is the same whatever the markers stand for. For a set or
        an array of messages that means which are there: an unknown in the text of a message
        that is there anyway does not count.
        """
        from policykit.engines.rego.unknowns.closures import TracedRun

        path, _ = self._queried(query)
        try:
            with Budget(limits) as budget:
                run = TracedRun.on(marked_input, self._data, budget)
                return self._tracer.dependences(run, path)
        except (HaltError, RecursionError) as cause:
            raise self._blame(path, cause) from None

    @cached_property
    def _tracer(self) -> "Tracer":
        from policykit.engines.rego.unknowns.tracer import Tracer

        return Tracer(self._root, self._machine.mocked)

    def _blame(self, path: Path, cause: Exception) -> EvaluationError:
        """Blames the queried rule for a failure outside every rule's body."""
        message = str(cause) if isinstance(cause, HaltError) else "a value is nested too deeply"
        spans = (d.span for node in self._root.reachable(path) for d in node.definitions)
        return EvaluationError(Problem(message, next(spans, None)))


def _translated(machine: Machine, node: Node) -> Function | None:
    from policykit.engines.rego.translation import translated

    return translated(machine, node)


def _queried(root: Node, query: str) -> tuple[Path, Node | None]:
    """With the node, if the query names a rule."""
    path = parse_query(query)
    node = root.rule_at(path) if all(type(name) is str for name in path) else None
    return path, node if node and node.path == path else None


def compile_modules(sources: Sequence[Source], data: Mapping[str, Value] | None = None) -> Program:
    """Raises `Unsupported` if the modules are valid but need a real OPA."""
    document = dict(data or {})
    return Program(Compilation(sources, document), document)
