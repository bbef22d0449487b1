"""Proves the installs of one app and stack, in as few cases as can be told apart.

Installs are one case if their values have the same outline. The case is proved for the shortest
values, with a variable for each that a prover has one for, and again for the longest. If the two
differ in anything, the case is split.
"""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence, Set
from statistics import median_high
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
from policykit.fleet.checking.outlines import Outlines, Values, is_name
from policykit.fleet.checking.reading import rules_read_values
from policykit.fleet.checking.results import Outcome
from policykit.fleet.checking.sight import Sight
from policykit.fleet.model import FleetInstall

K = TypeVar("K", bound=Hashable)
Members = Sequence[FleetInstall]
Settled = Iterator[tuple[Members, Outcome]]

# The values that a prover's variable stands for.
_SHAPES = {
    CloudName.AWS: {ACCOUNT_ID: r"\d{12}", REGION: r"[a-z]{2}-[a-z]{1,9}-\d"},
    CloudName.AZURE: {ACCOUNT_ID: r"[0-9a-f-]{36}", REGION: r"[a-z0-9]+"},
    CloudName.GCP: {ACCOUNT_ID: r"[a-z][a-z0-9-]+", REGION: r"[a-z][a-z0-9-]+"},
}
_ID_SHAPE = "inl[0-9a-z]{23}"
_SHORTEST_CUT = 20


def grouped(installs: Members, key: Callable[[FleetInstall], K]) -> dict[K, list[FleetInstall]]:
    groups: dict[K, list[FleetInstall]] = {}
    for install in installs:
        groups.setdefault(key(install), []).append(install)
    return groups


def settle(members: Members, terms: Terms) -> Settled:
    """They have the same app and cloud. Raises `PolicykitError` if that cannot be read."""
    packages = terms.rules.loaded
    app = app_of(members[0], Install())
    if len(members) == 1 or rules_read_values(app, packages):
        yield from _each_alone(members, terms)
        return
    sight = Sight.of(app, packages)
    read = sorted(one for one in sight.read if one.kind is VariableKind.INPUT)

    def written_in(one: FleetInstall) -> tuple[tuple[str, str], ...]:
        """The inputs that become part of the app's text, since they may be patterns themselves."""
        given = ((name, one.inputs[name.name]) for name in read if name.name in one.inputs)
        return tuple(
            (name.name, value)
            for name, value in given
            if name in sight.exact | sight.joined or not is_name(value, name in sight.whole)
        )

    odd = grouped(members, lambda one: _is_refused(one, app))
    yield from _each_alone(odd.get(True, []), terms)
    for inputs, alike in grouped(odd.get(False, []), written_in).items():
        try:
            filled = app_of(alike[0], Install(inputs=dict(inputs))) if inputs else app
            own = Sight.of(filled, packages) if inputs else sight
        except PolicykitError as cause:
            yield alike, Outcome.unchecked("app", cause.problems[0])
        else:
            yield from _Cases(filled, own, terms).settle(alike, own.exact)


class _Cases:
    def __init__(self, app: App, sight: Sight, terms: Terms) -> None:
        self._app, self._sight, self._terms = app, sight, terms
        self._outlines = Outlines(sight)
        self._shapes = {INSTALL_ID: _ID_SHAPE, **_SHAPES[app.cloud]}

    def settle(self, members: Members, exact: Set[Variable]) -> Settled:
        for alike in grouped(members, lambda one: self._case(self._values(one), exact)).values():
            try:
                shared = list(self._shared(alike, exact)) if alike[1:] else None
            except PolicykitError:
                shared = None
            yield from shared or _each_alone(alike, self._terms)

    def _values(self, install: FleetInstall) -> Values:
        wanted = self._sight.read | self._shapes.keys()
        return {
            name: value for name, value in sorted(install.values.values.items()) if name in wanted
        }

    def _case(self, values: Values, exact: Set[Variable]) -> Hashable:
        case: dict[Variable, Hashable] = self._outlines.of(values)
        for name, value in values.items():
            joined = name in self._sight.joined
            if name in exact or ((joined or name == REGION) and not self._fits(name, value)):
                case[name] = value, case[name]
            elif joined:
                case[name] = len(value), case[name]
        return tuple(case.items())

    def _fits(self, name: Variable, value: str) -> bool:
        """Whether a prover's variable can take the value's place."""
        shape = self._shapes.get(name)
        return bool(shape and re.fullmatch(shape, value)) and not self._outlines.sees(value)

    def _shared(self, members: Members, exact: Set[Variable]) -> Settled:
        every = [self._values(one) for one in members]
        varied = {n: own for n in every[0] if len(own := {values[n] for values in every}) > 1}
        uneven = [name for name, own in varied.items() if len(set(map(len, own))) > 1]
        shortest, longest = (self._extreme(every, pick, exact) for pick in (min, max))
        if shortest and longest:
            last = self._check(members[0], longest if uneven else every[-1])
            # A variable has one length, so it cannot show where a limit lies.
            free = {n for n, own in varied.items() if all(self._fits(n, value) for value in own)}
            joined = self._sight.joined & free
            for left_out in dict.fromkeys([frozenset(free.difference(uneven)), joined]):
                given = {name: value for name, value in shortest.items() if name not in left_out}
                first = self._check(members[0], given)
                # No outline shows what a joined value spells together with its neighbours.
                if _answers(first) == _answers(last) and not {*_needs(first)} & {*map(str, joined)}:
                    stand_ins = {name: given[name] for name in varied if name in given}
                    yield members, _outcome(first, [_general(f, stand_ins) for f in first.findings])
                    return
            if joined:
                yield from self.settle(members, exact | joined)
                return
        yield from self._halves(members, uneven, exact)

    def _extreme(
        self, every: Sequence[Values], pick: Callable[..., Values], exact: Set[Variable]
    ) -> Values | None:
        """Values of the same case, of which each is as short, or as long, as any member's."""
        best = pick(every, key=lambda values: sum(map(len, values.values())))
        found = {
            name: pick([best, *every], key=lambda values, name=name: len(values[name]))[name]
            for name in best
        }
        return found if self._case(found, exact) == self._case(best, exact) else None

    def _halves(
        self, members: Members, uneven: Sequence[Variable], exact: Set[Variable]
    ) -> Settled:
        if not uneven:
            yield from _each_alone(members, self._terms)
            return

        def length(install: FleetInstall) -> int:
            return len(install.values.values[uneven[0]])

        middle = median_high(set(map(length, members)))
        for half in grouped(members, lambda one: length(one) < middle).values():
            yield from self.settle(half, exact)

    def _check(self, member: FleetInstall, values: Values) -> AppResult:
        inputs = {name.name: value for name, value in values.items() if name not in self._shapes}
        id, account, region = map(values.get, (INSTALL_ID, ACCOUNT_ID, REGION))
        install = Install(id, account, region, {**self._app.install.inputs, **inputs})
        return check_app(app_of(member, install), self._terms)


def _is_refused(install: FleetInstall, app: App) -> bool:
    faults: list[Problem] = []
    checked_install(install.values, app.inputs, faults)
    return bool(faults)


def _each_alone(members: Members, terms: Terms) -> Settled:
    return (([one], _alone(one, terms)) for one in members)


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


def _general(finding: Finding, stand_ins: Values) -> Finding:
    """One install's finding as that of any like it, so that none is shown another's values."""

    def hidden(text: str) -> str:
        for name, value in sorted(stand_ins.items(), key=lambda pair: -len(pair[1])):
            # It may be quoted in another case, or cut short.
            cuts = range(len(value), min(len(value), _SHORTEST_CUT) - 1, -1)
            forms = "|".join(re.escape(value[:cut]) for cut in cuts)
            text = re.sub(rf"(?i)(?<![a-z0-9<])(?:{forms})(?![a-z0-9>])", f"<{name}>", text)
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
