"""The state of one evaluation. A program holds none, so threads can share it."""

from collections.abc import Sequence
from copy import copy
from typing import TypeAlias

from msgspec import Struct, field

from policykit.engines.rego.budget import Budget
from policykit.engines.rego.plan import Replace
from policykit.engines.rego.syntax import Path
from policykit.engines.rego.values import UNDEFINED, Array, Value

Cache: TypeAlias = dict[object, Value]
"""The values of the rules that have run."""


class Run(Struct, eq=False):
    input: Value
    data: Value
    budget: Budget
    strict: bool
    cache: Cache
    replaced: tuple[Path, ...] = ()
    """The paths at which `with` has put a value in `data`, hiding any rules there."""
    mocks: dict[str | Path, tuple[str | Path | None, Value]] = field(default_factory=dict)

    def replacing(self, replacements: Sequence[Replace], values: Array) -> "Run":
        self.budget.spend(20)
        run = copy(self)
        run.cache = {}
        for (root, target, _, function), value in zip(replacements, values, strict=True):
            if root == "function":
                run.mocks = {**run.mocks, target: (function, value)}
            elif root == "input":
                run.input = _patched(run.input, target, value)
            else:
                run.data = _patched(run.data, target, value)
                run.replaced += (tuple(target),)
        return run

    def unmocked(self) -> "Run":
        """A stand-in calls the real functions, so it can wrap the one that it replaces."""
        run = self.replacing((), [])
        run.mocks = {}
        return run

    def is_replaced(self, path: Sequence[Value]) -> bool:
        return any(tuple(path[: len(prefix)]) == prefix for prefix in self.replaced)


def _patched(document: Value, path: Sequence[Value], value: Value) -> Value:
    if not path:
        return value
    parent = document if type(document) is dict else {}
    return {**parent, path[0]: _patched(parent.get(path[0], UNDEFINED), path[1:], value)}
