"""Fills the app's variables with the values that one install gave them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import asdict, astuple, replace

from policykit.app.model import App
from policykit.app.roles import Role
from policykit.clouds.interface import AccessChange, Comparison
from policykit.clouds.live import LiveRole, values_in
from policykit.core.source import Span
from policykit.core.template import REGION, Template, Text, Variable, VariableKind, bind, variables
from policykit.jobs.masking import masker
from policykit.review.diff.model import RoleDiff

_T = TypeVar("_T")
_REGION = r"[a-z][a-z-]*[a-z0-9]{1,3}"
_ABSENT = "unknown"
"""Stands for a value that no live text shows."""


def bound(value: _T, values: Mapping[Variable, str]) -> _T:
    """A role, or any part of one, with these variables filled."""
    result: Any = value
    if isinstance(value, Template):
        result = bind(value, values)
    elif isinstance(value, tuple):
        result = tuple(bound(item, values) for item in value)
    elif isinstance(value, Struct) and not isinstance(value, Span):
        result = replace(value, **{k: bound(item, values) for k, item in asdict(value).items()})
    return result  # type: ignore[no-any-return]


def open_variables(role: Role) -> tuple[Variable, ...]:
    return variables(_granting(role))


def guessed(app: App, pairs: Sequence[tuple[Role, LiveRole]]) -> dict[Variable, str]:
    """For each open variable, the value under which most of the live text is as compiled."""
    found: dict[Variable, str] = {}
    for variable in variables(text for role, _ in pairs for text in _granting(role)):
        votes: Counter[str] = Counter()
        for role, live in pairs:
            compiled = {bind(text, found) for text in _granting(role)}
            seen = {text for text in _granting(live) if isinstance(text, str)} - compiled
            for template in compiled:
                votes.update(values_in(template, variable, seen, _shape(variable)))
        default = _default(app, variable)
        fallback = _ABSENT if default is None else default
        found[variable] = min(
            votes, key=lambda value: (value != default, -votes[value], value), default=fallback
        )
    return found


def stated(app: App, values: Mapping[str, str]) -> dict[Variable, str]:
    """The app's open variables that these name: expressions, and sensitive inputs."""
    open_ = variables(text for role in app.roles for text in (role.name.value, *_granting(role)))
    return {variable: values[variable.name] for variable in open_ if variable.name in values}


def is_sensitive(app: App, variable: Variable) -> bool:
    """An expression's value may be computed from a sensitive input."""
    hidden = [each.name for each in app.inputs if each.sensitive]
    if variable.kind is VariableKind.INPUT:
        return variable.name in hidden
    return any(name in variable.name for name in hidden)


def masked(role: RoleDiff, secrets: Iterable[str]) -> RoleDiff:
    hide = masker(secrets)

    def shown(group: AccessChange) -> AccessChange:
        context = {
            key: hide(value) if isinstance(value, str) else tuple(map(hide, value))
            for key, value in group.example.context.items()
        }
        example = replace(group.example, resource=hide(group.example.resource), context=context)
        return replace(group, example=example)

    gained, lost = (tuple(map(shown, side)) for side in (role.access.gained, role.access.lost))
    return replace(role, access=Comparison(gained, lost, tuple(map(hide, role.access.undecided))))


def doubts(app: App, open_: Iterable[Variable], found: Mapping[Variable, str]) -> Iterator[str]:
    """A guess would make any edit at its place look right. Only an input's default is taken."""
    for variable in open_:
        if variable == REGION:
            yield "it depends on the install's region: pass `--region`"
        elif found[variable] != _default(app, variable):
            public = variable.kind is VariableKind.INPUT and not is_sensitive(app, variable)
            flag = "--input" if public else "--value"
            yield f"it depends on `{variable.name}`: pass `{flag} '{variable.name}=VALUE'`"


def region(found: Mapping[Variable, str]) -> str | None:
    return found.get(REGION) if found.get(REGION) != _ABSENT else None


def _shape(variable: Variable) -> str:
    return _REGION if variable == REGION else ".*"


def _default(app: App, variable: Variable) -> str | None:
    inputs = app.inputs if variable.kind is VariableKind.INPUT else ()
    return next((each.default for each in inputs if each.name == variable.name), None)


def _granting(role: Role | LiveRole) -> Iterator[Text]:
    policies = tuple(replace(policy, name="", reason="") for policy in role.policies)
    return _texts((policies, role.boundary))


def _texts(value: object) -> Iterator[Text]:
    if isinstance(value, str | Template):
        yield value
    elif isinstance(value, tuple):
        for item in value:
            yield from _texts(item)
    elif isinstance(value, Struct) and not isinstance(value, Span):
        yield from _texts(astuple(value))
