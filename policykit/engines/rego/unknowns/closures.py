"""The steps of a body, run in three-valued logic.

An expression that may be undefined adds to the trace's doubt and gives its value. Whatever
resumes the search afterwards, a loop or the end of a scope, puts the earlier doubt back.
"""

from collections.abc import Sequence

from msgspec import field

from policykit.engines.markers import Unknown
from policykit.engines.rego import plan as p
from policykit.engines.rego import syntax as s
from policykit.engines.rego.budget import ITEM_BYTES, Budget
from policykit.engines.rego.closures import Closures, Frame, Getter, Search
from policykit.engines.rego.run import Run
from policykit.engines.rego.unknowns.containers import Part, array_of, document_of, set_of
from policykit.engines.rego.unknowns.values import (
    CERTAIN,
    Doubt,
    Maybe,
    Opaque,
    Partial,
    Trace,
    entries,
    kind_of,
    opened,
    presence,
)
from policykit.engines.rego.values import UNDEFINED, Array, Value, make_object

_CELLS = frozenset({Unknown, Maybe})


class TracedRun(Run):
    trace: Trace = field(default_factory=Trace)
    outputs: list[tuple[p.Definition, list[Maybe]]] = field(default_factory=list)
    """What each rule that is not a function gave, to tell afterwards which one to blame."""

    @classmethod
    def on(cls, input: Value, data: Value, budget: Budget) -> "TracedRun":
        return cls(opened(input).value, data, budget, strict=False, cache={})


def traced(run: Run) -> TracedRun:
    assert isinstance(run, TracedRun)
    return run


def _rows(search: Search, frame: Frame, slot: int) -> list[Maybe]:
    """Runs an inner scope. Each row has only the doubt that arose inside it."""
    trace = frame[p.RUN].trace
    outer, trace.doubt = trace.doubt, CERTAIN
    rows: list[Maybe] = []
    earlier, frame[slot] = frame[slot], rows
    search(frame)
    trace.doubt, frame[slot] = outer, earlier
    return rows


def _doubt_that(holds: Search, frame: Frame) -> Doubt | None:
    """What it depends on that a body holds; `None` if it certainly does not."""
    rows = _rows(holds, frame, p.RESULTS)
    return presence(rows) if rows else None


class TracingClosures(Closures):
    def test(self, get: Getter, then: Search) -> Search:
        def test(frame: Frame) -> bool:
            value = get(frame)
            if value is False or value is UNDEFINED:
                return False
            if type(value) is Opaque and value.kind in ("boolean", None):
                frame[p.RUN].trace.doubt |= value.doubt
            return then(frame)

        return test

    def is_among(self, get: Getter, texts: frozenset[str]) -> Getter:
        def is_among(frame: Frame) -> Value:
            value = get(frame)
            if type(value) is str:
                return value in texts
            if type(value) is Opaque and value.kind in ("string", None):
                return Opaque(value.doubt, "boolean")
            return value if value is UNDEFINED else False

        return is_among

    def iterate(self, step: p.Iterate, get: Getter, then: Search) -> Search:
        key_slot, value_slot, _ = step

        def iterate(frame: Frame) -> bool:
            collection, trace = get(frame), frame[p.RUN].trace
            outer = trace.doubt
            if type(collection) is list and key_slot is None:
                frame[p.RUN].budget.spend(len(collection))
                for member in collection:
                    trace.doubt = outer
                    frame[value_slot] = opened(member).value if type(member) is Unknown else member
                    if then(frame):
                        return True
                return False
            if type(collection) is Partial:
                trace.disorder |= collection.disorder
            found = entries(collection)
            frame[p.RUN].budget.spend(len(found))
            for at, (frame[value_slot], doubt) in found:
                trace.doubt = outer | doubt if doubt else outer
                if key_slot is not None:
                    frame[key_slot] = at
                if then(frame):
                    return True
            return False

        return iterate

    def _condition(self, steps: p.Steps) -> Search:
        return self.steps(steps, self.gather((), p.RESULTS, first_only=True))

    def negate(self, steps: p.Steps, then: Search) -> Search:
        holds = self._condition(steps)

        def negate(frame: Frame) -> bool:
            doubt = _doubt_that(holds, frame)
            if doubt == CERTAIN:
                return False
            frame[p.RUN].trace.doubt |= doubt or CERTAIN
            return then(frame)

        return negate

    def every(self, step: p.Every, get: Getter, then: Search) -> Search:
        holds = self._condition(step.steps)

        def every(frame: Frame) -> bool:
            collection, trace = get(frame), frame[p.RUN].trace
            if collection is UNDEFINED or kind_of(collection) not in (
                "array",
                "object",
                "set",
                None,
            ):
                return False
            if kind_of(collection) is None:
                trace.doubt |= collection.doubt
            for frame[step.key], (frame[step.value], absence) in entries(collection):
                frame[p.RUN].budget.spend(1)
                doubt = _doubt_that(holds, frame)
                if doubt is None and not absence:
                    return False
                if doubt != CERTAIN:
                    trace.doubt |= absence | (doubt or CERTAIN)
            return then(frame)

        return every

    def replaced(self, run: Run, replacements: Sequence[p.Replace], values: Array) -> Run:
        """Replacing a part of an unknown value leaves it unknown."""
        trace = traced(run).trace
        for replacement, value in zip(replacements, values, strict=True):
            cell = {"input": run.input, "data": run.data}.get(replacement.root)
            for depth, name in enumerate(replacement.target):
                if type(cell) is not dict:
                    if isinstance(cell, Unknown | Maybe | Opaque):
                        value = Opaque(trace.inside(cell) | trace.inside(value))
                        replacement = replacement._replace(target=replacement.target[:depth])
                    break
                cell = cell.get(name)
            run = run.replacing([replacement], [value])
        return run

    def index(self, base: p.Expression, keys: tuple[p.Expression, ...]) -> Getter:
        get_base = self.expression(base)
        path = s.constant_prefix(keys)
        if len(path) < len(keys):
            get_parent = self.index(base, keys[:-1]) if keys[:-1] else get_base
            get_key = self.expression(keys[-1])
            return lambda frame: frame[p.RUN].trace.index(get_parent(frame), get_key(frame))

        def follow(frame: Frame) -> Value:
            value = get_base(frame)
            for at in path:
                if type(value) is not dict:
                    value = frame[p.RUN].trace.index(value, at)
                elif type(value := value.get(at, UNDEFINED)) in _CELLS:
                    value = frame[p.RUN].trace.read(value)
            return value

        return follow

    def keyed(self, run: Run, shape: s.Shape, values: Array) -> Value:
        trace = traced(run).trace
        if shape == "set":
            return set_of(trace, [Maybe(value, CERTAIN) for value in values])
        if any(map(trace.inside, values[::2])):
            return Opaque(trace.inside(values), "object")
        return make_object(values)

    def gather(self, outputs: Sequence[p.Expression], slot: int, first_only: bool) -> Search:
        get_row = self.expressions(outputs)

        def gather(frame: Frame) -> bool:
            row, run = get_row(frame), frame[p.RUN]
            if row is UNDEFINED:
                return False
            run.budget.allocate(ITEM_BYTES * len(row) + 8 * len(run.trace.doubt))
            frame[slot].append(Maybe(row, run.trace.doubt))
            return first_only and not run.trace.doubt

        return gather

    def collect(self, collect: p.Collect) -> Getter:
        shape, items, steps, slot = collect
        search = self.steps(steps, self.gather(items, slot, first_only=False))

        def comprehension(frame: Frame) -> Value:
            trace = frame[p.RUN].trace
            outer, trace.disorder = trace.disorder, CERTAIN
            rows = _rows(search, frame, slot)
            disorder, trace.disorder = trace.disorder, outer
            if shape == "object":
                parts = [Part([at], False, Maybe(value, doubt)) for (at, value), doubt in rows]
                return document_of(trace, parts)
            members = [Maybe(value, doubt) for (value,), doubt in rows]
            return set_of(trace, members) if shape == "set" else array_of(trace, members, disorder)

        return comprehension
