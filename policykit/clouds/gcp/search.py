"""Finds one request that an identity is allowed or denied, or proves that there is none.

The proof keeps the install's values open. A witness is then sought for a few likely values, and
replayed. Whatever lies between the two is undecided.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice, product

from msgspec import Struct, field
from msgspec.structs import replace

from policykit.app.install import Install
from policykit.clouds.answers import NO, first
from policykit.clouds.gcp import solver
from policykit.clouds.gcp.bindings import Binding, Identity
from policykit.clouds.gcp.catalog import collection
from policykit.clouds.gcp.evaluator import allows, holds, in_another_project, names_roles
from policykit.clouds.gcp.globs import PROJECT_NUMBER
from policykit.clouds.gcp.resources import kinds
from policykit.clouds.gcp.targets import Target, View, any_granted, views
from policykit.clouds.logic import Doubt, Formula, Literal, all_of, negate, rewrite
from policykit.core.automata import BudgetSpentError
from policykit.core.requests import Answer, Reply, Request
from policykit.core.source import Label
from policykit.core.template import (
    ACCOUNT_ID,
    INSTALL_ID,
    REGION,
    Variable,
    fill,
    is_free,
    variables,
)

ANYWHERE = Target()
EXAMPLES = {
    INSTALL_ID: "inl0example0install0id0000",
    ACCOUNT_ID: "example-project",
    PROJECT_NUMBER: "123456789012",
    REGION: "us-central1",
}
_MENTIONS = {
    INSTALL_ID: r"inl[0-9a-z]{1,23}",
    ACCOUNT_ID: r"projects/([a-z][-a-z0-9.:]*)",
    PROJECT_NUMBER: r"projects/([0-9]+)",
    REGION: r"[a-z]+-[a-z]+[0-9]+",
}
_ANY_TEXT = ("example", "", EXAMPLES[PROJECT_NUMBER], EXAMPLES[ACCOUNT_ID])
_MAX_GUESSES = 32
_MAX_CASES = 16
_SPENT = "The conditions are too many to search within the budget."
_NO_EXAMPLE = "The conditions could not be ruled out, but no request was found that meets them."


class Search(Struct, frozen=True):
    """Looks for requests that `allowed` may make and `denied` may not. Either can be left out."""

    install: Install
    allowed: Identity | None = None
    denied: Identity | None = None
    _settled: dict[object, Answer] = field(default_factory=dict)

    def find_any(self, permissions: Iterable[str], target: Target = ANYWHERE) -> Answer:
        best = NO
        for permission in permissions:
            if best.reply is Reply.UNDECIDED and self._cannot_show(permission):
                continue
            best = first((best, self.find(permission, target)))
            if best.reply is Reply.YES:
                break
        return best

    def find(self, permission: str, target: Target = ANYWHERE) -> Answer:
        granting, excusing = self._holding(permission)
        if in_another_project(str(target.resource), self.install.account_id):
            return NO if self.allowed else self._elsewhere(permission, target)
        if (self.allowed and not granting) or any(b.condition is True for b in excusing):
            return NO
        # Permissions that are alike in these ways differ only in their witness.
        key = (kinds(permission), names_roles(permission), granting, excusing, target)
        if key in self._settled:
            return self._settled[key]
        values = known_values(self.install, str(target.resource))
        try:
            answer = first(self._in(v, target) for v in views(permission, target, values))
        except BudgetSpentError:
            sources = tuple(_source(binding) for binding in (*granting, *excusing)[:1])
            answer = Answer(Reply.UNDECIDED, reason=_SPENT, sources=sources)
        if answer.reply is not Reply.YES:
            self._settled[key] = answer
        return answer

    def _elsewhere(self, permission: str, target: Target) -> Answer:
        """No binding reaches another project, so any request there is denied."""
        values = next(_guesses(known_values(self.install), (), target))
        name = _some_name(View(permission, kinds(permission)[0], values), target)
        return Answer(Reply.YES, (self._explained(Request(permission, name), values),))

    def _holding(self, permission: str) -> tuple[tuple[Binding, ...], tuple[Binding, ...]]:
        allowed, denied = self.allowed, self.denied
        granting = allowed.holding(permission) if allowed else ()
        excusing = denied.holding(permission) if denied else ()
        return tuple(
            b for b in granting if all(b.condition != e.condition for e in excusing)
        ), excusing

    def _cannot_show(self, permission: str) -> bool:
        """Whether a doubt stands in the way of any witness, which saves looking for one."""
        granting, excusing = self._holding(permission)
        if any(not b.certain and b.policy.condition is None for b in excusing):
            return True
        return bool(self.allowed) and not any(binding.certain for binding in granting)

    def _formula(self, view: View, target: Target) -> Formula:
        granting, excusing = (
            {b.condition: _source(b) for b in side} for side in self._holding(view.permission)
        )
        granted = any_granted(view, granting) if self.allowed else True
        return all_of((view.within(target), granted, negate(any_granted(view, excusing))))

    def _in(self, view: View, target: Target) -> Answer:
        case = next(solver.cases(self._formula(view, target)), None)
        if case is None:
            return NO
        bindings = [binding for side in self._holding(view.permission) for binding in side]
        for values in _guesses(view.values, bindings, target):
            if request := self._witness(replace(view, values=values), target):
                return Answer(Reply.YES, (request,))
        if doubt := next((each.atom for each in case if isinstance(each.atom, Doubt)), None):
            return Answer(Reply.UNDECIDED, reason=doubt.reason, sources=(doubt.source,))
        return Answer(Reply.UNDECIDED, reason=_NO_EXAMPLE, sources=tuple(map(_source, bindings)))

    def _witness(self, view: View, target: Target) -> Request | None:
        for case in islice(
            solver.cases(rewrite(self._formula(view, target), _certain)), _MAX_CASES
        ):
            name = solver.example_name(view.shape, case) if view.shape else _some_name(view, target)
            if name is None:
                continue
            request = Request(view.permission, name, solver.example_context(case))
            if (not self.allowed or allows(self.allowed, request, view.values)) and (
                not self.denied or allows(self.denied, request, view.values) is False
            ):
                return self._explained(request, view.values)
        return None

    def _explained(self, request: Request, values: Mapping[Variable, str]) -> Request:
        granting, excusing = self._holding(request.action)
        deciding = [b for b in granting if holds(b.condition, request, values)][:1]
        needed = {variable for binding in (*deciding, *excusing) for variable in binding.variables}
        needed |= {variable for variable in EXAMPLES if values[variable] != EXAMPLES[variable]}
        needed -= known_values(self.install).keys()
        actor = self.allowed or self.denied
        return replace(
            request,
            sources=tuple(
                label for b in deciding or excusing for label in b.sources(request.action)
            ),
            role=actor.name if actor else None,
            needs={str(variable): values[variable] for variable in sorted(needed)},
        )


def known_values(install: Install, resource: str = "") -> dict[Variable, str]:
    """What was supplied, and the project that a resource's name gives away."""
    values = {}
    for variable in (ACCOUNT_ID, PROJECT_NUMBER):
        if named := re.match(f"{_MENTIONS[variable]}(/|$)", resource):
            values[variable] = named[1]
    if install.account_id and install.account_id.isdigit():
        values[PROJECT_NUMBER] = install.account_id
    return values | install.values


def _guesses(
    known: Mapping[Variable, str], bindings: Sequence[Binding], target: Target
) -> Iterator[dict[Variable, str]]:
    """Values for every variable: examples first, and then those that the texts spell out."""
    texts = [target.resource, *(b.policy.condition.value for b in bindings if b.policy.condition)]
    written = " ".join(fill(text, lambda _: " ") for text in texts)
    free = [variable for variable in variables(texts) if is_free(variable)]

    def options(variable: Variable) -> list[str]:
        if variable in known:
            return [known[variable]]
        found = re.findall(_MENTIONS[variable], written)
        padded = (text.ljust(26, "0") if variable == INSTALL_ID else text for text in found)
        return list(dict.fromkeys((EXAMPLES[variable], *padded)))

    choices = product(*map(options, EXAMPLES), _ANY_TEXT if free else _ANY_TEXT[:1])
    for *chosen, text in islice(choices, _MAX_GUESSES):
        yield dict.fromkeys(free, text) | dict(zip(EXAMPLES, chosen, strict=True)) | dict(known)


def _some_name(view: View, target: Target) -> str:
    project = f"projects/{view.values[ACCOUNT_ID]}"
    if target.resource != "*":
        name = re.sub(r"^projects/\*", project, fill(target.resource, view.values.__getitem__))
        return name.replace("*", "example").replace("?", "x")
    kind = collection(view.permission)
    return project if kind == "projects" or view.kind.on_parent else f"{project}/{kind}/example"


def _certain(literal: Literal) -> Formula:
    return False if isinstance(literal.atom, Doubt) else literal


def _source(binding: Binding) -> Label:
    return Label((binding.policy.condition or binding.policy).span)
