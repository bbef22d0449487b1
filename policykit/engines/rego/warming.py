"""Replaces the closures of a rule that runs often by its translation, which is faster."""

from collections import Counter
from collections.abc import Callable

from policykit.engines.rego import syntax as s
from policykit.engines.rego.closures import Function
from policykit.engines.rego.machine import Machine
from policykit.engines.rego.run import Run
from policykit.engines.rego.tree import Node
from policykit.engines.rego.values import Array, Value

STEPS_BEFORE_TRANSLATION = 5_000
"""By then a rule has taken about as long as it takes to translate one."""


class WarmingMachine(Machine):
    def __init__(self, root: Node, mocked: frozenset[str | s.Path]) -> None:
        super().__init__(root, mocked)
        # Two threads may both translate a rule, to the same effect.
        self._translations: dict[Node, Function | None] = {}
        self._steps = Counter[Node]()

    def single_value(self, node: Node, run: Run, operands: Array) -> Value:
        if (translation := self._translations.get(node)) and not run.replaced:
            return translation(run, operands)
        return self._cold(super().single_value, node, run, operands)

    def set_value(self, node: Node, run: Run, operands: Array) -> Value:
        if (translation := self._translations.get(node)) and not run.replaced:
            return translation(run, operands)
        return self._cold(super().set_value, node, run, operands)

    def _cold(
        self, closures: Callable[[Node, Run, Array], Value], node: Node, run: Run, operands: Array
    ) -> Value:
        if self.mocked or run.replaced or node in self._translations:
            return closures(node, run, operands)
        if self._steps[node] >= STEPS_BEFORE_TRANSLATION:
            from policykit.engines.rego.translation import translated

            self._translations[node] = translation = translated(self, node)
            return translation(run, operands) if translation else closures(node, run, operands)
        before = run.budget.spent
        value = closures(node, run, operands)
        self._steps[node] += run.budget.spent - before
        return value
