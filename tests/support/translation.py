"""Runs Rego as closures and as its translation, which must give, fail and spend alike."""

import math
from itertools import product
from unittest import mock

from policykit.engines.rego import EvaluationError, Limits
from policykit.engines.rego.budget import Budget
from policykit.engines.rego.compiler import Compilation
from policykit.engines.rego.errors import HaltError
from policykit.engines.rego.machine import Machine
from policykit.engines.rego.run import Run
from policykit.engines.rego.translation import translated
from policykit.engines.rego.values import UNDEFINED, dumps

CONDITIONS = [(False, Limits()), (True, Limits()), (False, Limits(steps=20, memory=1500))]


def _outcome(machine, node, document, data, strict, limits):
    budget = Budget(limits, now_ns=0)
    try:
        with budget:
            value = machine.rule_value(Run(document, data, budget, strict, {}), node, ())
            result = value if value is UNDEFINED else dumps(value)
    except (EvaluationError, HaltError, TypeError) as cause:
        result = cause.problems if isinstance(cause, EvaluationError) else str(cause)
    return result, budget.spent, budget._memory


def compare(sources, documents, data=None):
    """Every rule on each document. Gives the number that were translated."""
    compilation = Compilation(sources, data := data or {})
    root, mocked = compilation.root, frozenset(compilation.mocked)
    plain, warmed = Machine(root, mocked), Machine(root, mocked, translated)
    with mock.patch("policykit.engines.rego.machine.RUNS_BEFORE_TRANSLATION", -math.inf):
        for node, document, condition in product(root.reachable(), documents, CONDITIONS):
            # The first use of a pattern or a closure pays for compiling it.
            machines = (plain, warmed) * 2
            *_, cold, warm = (_outcome(m, node, document, data, *condition) for m in machines)
            texts = "\n".join(source.text for source in sources)
            assert cold == warm, f"{cold} and {warm} for {node.path} on {document}\n{texts}"
    return sum(map(bool, warmed._translations.values()))
