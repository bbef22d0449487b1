"""A set of compiled modules, ready to answer queries."""

from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from policykit.core.errors import Problem
from policykit.core.source import Source
from policykit.engines.rego.budget import Budget, Limits
from policykit.engines.rego.compiler import Compilation
from policykit.engines.rego.errors import EvaluationError, HaltError
from policykit.engines.rego.machine import Machine
from policykit.engines.rego.metadata import Module
from policykit.engines.rego.parser import parse_query
from policykit.engines.rego.run import Run
from policykit.engines.rego.syntax import Path
from policykit.engines.rego.unknowns import Dependence
from policykit.engines.rego.values import UNDEFINED, Value, to_json

if TYPE_CHECKING:
    from policykit.engines.rego.unknowns.tracer import Tracer

DEFAULT_LIMITS = Limits()
_parse_query = lru_cache(maxsize=1024)(parse_query)


class Program:
    """It does not change once compiled, so threads can share it."""

    def __init__(self, compilation: Compilation, data: Value) -> None:
        self.modules: tuple[Module, ...] = compilation.modules
        self._root = compilation.root
        self._data = data
        self._machine = Machine(compilation.root, frozenset(compilation.mocked))

    def evaluate(
        self,
        query: str,
        input: Value = UNDEFINED,
        *,
        strict_builtin_errors: bool = False,
        limits: Limits = DEFAULT_LIMITS,
    ) -> Value:
        """The JSON value at a `data.…` path, or `UNDEFINED`.

        `input` is made of exactly the types that `json.loads` gives, and is left unchanged.
        """
        path = _parse_query(query)
        try:
            with Budget(limits) as budget:
                run = Run(input, self._data, budget, strict_builtin_errors)
                return to_json(self._machine.lookup(run, path))
        except (HaltError, RecursionError) as cause:
            raise self._blame(path, cause) from None

    def unknowns(
        self, query: str, marked_input: Value, *, limits: Limits = DEFAULT_LIMITS
    ) -> tuple[Dependence, ...]:
        """The `Unknown` markers in an input on which the query's result may depend.

        If there are none, the result is the same whatever the markers stand for. For a set or
        an array of messages that means which are there: an unknown in the text of a message
        that is there anyway does not count.
        """
        from policykit.engines.rego.unknowns.closures import TracedRun

        path = _parse_query(query)
        try:
            with Budget(limits) as budget:
                return self._tracer.dependences(TracedRun(marked_input, self._data, budget), path)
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


def compile_modules(sources: Sequence[Source], data: Mapping[str, Value] | None = None) -> Program:
    """Raises `Unsupported` if the modules are valid but need a real OPA."""
    document = dict(data or {})
    return Program(Compilation(sources, document), document)
