"""Proves the installs of one app and stack, in as few cases as can be told apart.

Inputs that a role or a promise reads are always filled in. The id, account and region each stand
on one of three rungs, and move down when the rung above does not settle the answer.
"""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from enum import IntEnum
from typing import TypeVar

from msgspec.structs import replace

from policykit.app.install import Install
from policykit.app.model import App
from policykit.app.roles import CloudName
from policykit.app.supplied import checked_install
from policykit.checks.result import AppResult
from policykit.checks.run import Terms, check_app
from policykit.core.capabilities import Capabilities
from policykit.core.errors import PolicykitError, Problem
from policykit.core.findings import Finding
from policykit.core.summary import Summary
from policykit.core.template import ACCOUNT_ID, INSTALL_ID, REGION, Variable, VariableKind
from policykit.fleet.apps import app_of
from policykit.fleet.checking.reading import rules_read_values
from policykit.fleet.checking.results import Outcome
from policykit.fleet.checking.sight import Sight
from policykit.fleet.model import FleetInstall

K = TypeVar("K", bound=Hashable)
Members = Sequence[FleetInstall]
Settled = Iterator[tuple[Members, Outcome]]

_FIELDS = {REGION: "region", ACCOUNT_ID: "account", INSTALL_ID: "id"}
"""Those with the fewest values first."""
# The values that a prover's variable stands for.
_SHAPES = {
    CloudName.AWS: {ACCOUNT_ID: r"\d{12}", REGION: r"[a-z]{2}-[a-z]{1,9}-\d"},
    CloudName.AZURE: {ACCOUNT_ID: r"[0-9a-f-]{36}", REGION: r"[a-z0-9]+"},
    CloudName.GCP: {ACCOUNT_ID: r"[a-z][a-z0-9-]+", REGION: r"[a-z][a-z0-9-]+"},
}
_ID_SHAPE = "inl[0-9a-z]{23}"


class Rung(IntEnum):
    VARIABLE = 0
    """The proof covers every value."""
    OUTLINE = 1
    """One value stands for those that differ only in digits that nothing can see."""
    EXACT = 2


Rungs = Mapping[Variable, Rung]


def grouped(installs: Members, key: Callable[[FleetInstall], K]) -> dict[K, list[FleetInstall]]:
    groups: dict[K, list[FleetInstall]] = {}
    for install in installs:
        groups.setdefault(key(install), []).append(install)
    return groups


def settle(members: Members, terms: Terms) -> Settled:
    """They have the same app and cloud. Raises `PolicykitError` if that cannot be read."""
    if len(members) == 1:
        yield members, _alone(members[0], terms)
        return
    app = app_of(members[0], Install())
    sight = Sight.of(app, terms.rules.loaded)
    read = sorted(one.name for one in sight.read if one.kind is VariableKind.INPUT)
    rung = Rung.EXACT if rules_read_values(app, terms.rules.loaded) else Rung.VARIABLE
    rungs = {name: Rung.EXACT if name in sight.computed else rung for name in _FIELDS}

    def case(one: FleetInstall) -> Hashable:
        return one.id if _is_odd(one, app) else tuple(map(one.inputs.get, read))

    for alike in grouped(members, case).values():
        inputs = {name: value for name, value in alike[0].inputs.items() if name in read}
        if len(alike) == 1:
            yield alike, _alone(alike[0], terms)
            continue
        try:
            filled = app_of(alike[0], Install(inputs=inputs)) if inputs else app
            own = Sight.of(filled, terms.rules.loaded) if inputs else sight
        except PolicykitError as cause:
            yield alike, Outcome.unchecked("app", cause.problems[0])
        else:
            yield from _Cases(filled, own, terms).settle(alike, rungs)


class _Cases:
    def __init__(self, app: App, sight: Sight, terms: Terms) -> None:
        self._app, self._sight, self._terms = app, sight, terms
        self._shapes = {INSTALL_ID: _ID_SHAPE, **_SHAPES[app.cloud]}

    def settle(self, members: Members, rungs: Rungs) -> Settled:
        def case(one: FleetInstall) -> tuple[tuple[Rung, str | None], ...]:
            return tuple(self._stands(name, _value(one, name), rungs[name]) for name in _FIELDS)

        for key, alike in grouped(members, case).items():
            own = {name: rung for name, (rung, _) in zip(_FIELDS, key, strict=True)}
            if len(alike) == 1:
                yield alike, _alone(alike[0], self._terms)
            else:
                yield from self._shared(alike, own)

    def _stands(self, name: Variable, value: str | None, least: Rung) -> tuple[Rung, str | None]:
        if value is None or least is Rung.EXACT:
            return Rung.EXACT, value
        fits = least is Rung.VARIABLE and re.fullmatch(self._shapes[name], value)
        if fits and not self._sight.sees(value):
            # A limit on the length of a name or a policy is not a matter of patterns.
            return Rung.VARIABLE, str(len(value)) if name in self._sight.read else None
        outline = value if name == REGION else self._sight.outline(name, value)
        return Rung.EXACT if outline == value else Rung.OUTLINE, outline

    def _shared(self, members: Members, rungs: Rungs) -> Settled:
        given = {n: _value(members[0], n) for n in _FIELDS if rungs[n] is not Rung.VARIABLE}
        inputs = self._app.install.inputs
        values = Install(given.get(INSTALL_ID), given.get(ACCOUNT_ID), given.get(REGION), inputs)
        loose = [name for name in _FIELDS if rungs[name] is not Rung.EXACT]
        try:
            result = check_app(app_of(members[0], values), self._terms)
            unsettled = self._unsettled(result, loose, members[-1]) if loose else []
        except PolicykitError:
            yield from (([one], _alone(one, self._terms)) for one in members)
            return
        if unsettled:
            lower = {name: Rung(rungs[name] + (name in unsettled)) for name in _FIELDS}
            yield from self.settle(members, lower)
        else:
            stand_ins = {text: f"<{name}>" for name in loose if (text := given.get(name))}
            yield members, _outcome(result, [_general(f, stand_ins) for f in result.findings])

    def _unsettled(
        self, result: AppResult, loose: list[Variable], member: FleetInstall
    ) -> list[Variable]:
        """A "no" covers every value. A witness that needs one, or an undecided, may not.

        No pattern tells the members apart, so one of them shows how it is for all.
        """
        needs = set(_needs(result))
        needed = [name for name in loose if str(name) in needs]
        if needed and (self._sight.compares_numbers or self._sight.joined.intersection(needed)):
            return needed
        same = _answers(check_app(app_of(member), self._terms)) == _answers(result)
        return [] if same else needed or loose[:1]


def _value(install: FleetInstall, name: Variable) -> str | None:
    value: str | None = getattr(install, _FIELDS[name])
    return value


def _is_odd(install: FleetInstall, app: App) -> bool:
    """The app refuses one of its values, or a pattern for one of them could match another."""
    faults: list[Problem] = []
    checked_install(install.values, app.inputs, faults)
    account = install.account
    return bool(faults or (account and (account in install.id or install.id in account)))


def _alone(install: FleetInstall, terms: Terms) -> Outcome:
    try:
        result = check_app(app_of(install), terms)
    except PolicykitError as cause:
        return Outcome.unchecked("app", cause.problems[0])
    return _outcome(result, result.findings)


def _outcome(result: AppResult, findings: Sequence[Finding]) -> Outcome:
    return Outcome(tuple(findings), Summary.of(findings, result.proved), result.passed)


def _capabilities(result: AppResult) -> list[Capabilities]:
    roles = [role.capabilities for role in result.roles]
    return roles + [phase.capabilities for phase in result.runner.values()]


def _needs(result: AppResult) -> Iterable[str]:
    witnesses = [c.witness for own in _capabilities(result) for c in own.values()]
    witnesses += [finding.witness for finding in result.findings]
    return (name for witness in witnesses for request in witness for name in request.needs)


def _answers(result: AppResult) -> object:
    """All but the wording, which quotes values."""
    return (
        [[(c.answer, c.reach) for c in own.values()] for own in _capabilities(result)],
        [promise.outcome for promise in result.promises],
        sorted((f.rule, f.severity, f.verdict, f.subject, f.waived) for f in result.findings),
    )


def _general(finding: Finding, stand_ins: Mapping[str, str]) -> Finding:
    """One install's finding as that of any like it, so that none is shown another's values."""

    def hidden(text: str) -> str:
        for value, placeholder in stand_ins.items():
            text = text.replace(value, placeholder)
        return text

    witness = tuple(
        replace(
            request,
            resource=hidden(request.resource),
            effect=hidden(request.effect),
            context={
                key: hidden(value) if isinstance(value, str) else tuple(map(hidden, value))
                for key, value in request.context.items()
            },
            sources=tuple(replace(label, text=hidden(label.text)) for label in request.sources),
        )
        for request in finding.witness
    )
    return replace(
        finding,
        message=hidden(finding.message),
        help=finding.help and hidden(finding.help),
        notes=tuple(map(hidden, finding.notes)),
        labels=tuple(replace(label, text=hidden(label.text)) for label in finding.labels),
        witness=witness,
    )
