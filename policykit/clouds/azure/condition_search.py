"""Looks for the attributes of a request that satisfies a condition."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import chain, count, islice, product
from uuid import UUID

from msgspec import Struct

from policykit.clouds.azure.conditions import (
    READERS,
    TICKS,
    Comparison,
    Context,
    Exists,
    Unknown,
    atoms,
    attribute_key,
    given,
    holds,
)
from policykit.clouds.azure.resources import EXAMPLE_INSTALL
from policykit.clouds.logic import Formula, Literal, rewrite
from policykit.core.patterns import has_wildcard
from policykit.core.source import Label

BUDGET = 4000
"""How many combinations of values one search may try."""

_ASSIGNMENT = "[microsoft.authorization/roleassignments:"
"""Every request that these attributes apply to has exactly one value of each."""


class Doubt(Struct, frozen=True):
    reason: str
    sources: tuple[Label, ...] = ()


def satisfy(formula: Formula, fixed: Context) -> Context | Doubt | None:
    """Attributes, beside `fixed`, under which the formula is true. None proves there are none."""
    formula = _fix(formula, fixed)
    if isinstance(formula, bool):
        return fixed if formula else None
    tests: dict[str, list[Comparison | Exists]] = {}
    for atom in atoms(formula):
        if isinstance(atom, Comparison | Exists):
            tests.setdefault(attribute_key(atom.attribute), []).append(atom)
    names = [group[0].attribute for group in tests.values()]
    choices = product(*map(_samples, tests.values()))
    doubt = None
    for values in islice(choices, BUDGET):
        chosen = {name: v for name, v in zip(names, values, strict=True) if v is not None}
        rest = given(formula, {**chosen, **fixed})
        if rest is True:
            return {**chosen, **fixed}
        if rest is not False:
            doubt = doubt or doubt_in(rest)
    if next(choices, None) is not None:
        return Doubt("The conditions allow too many combinations of values to try.")
    if loose := next((group for group in tests.values() if not _sampled_fully(group)), None):
        return doubt or Doubt(f"The tests of `{loose[0].attribute}` could not all be compared.")
    return doubt


def doubt_in(rest: Formula) -> Doubt:
    """Why a formula is left over, although the request is known."""
    for atom in atoms(rest):
        if isinstance(atom, Unknown):
            return Doubt(atom.reason, (Label(atom.span, "not modelled"),))
    name = next(atom.attribute for atom in atoms(rest) if isinstance(atom, Comparison))
    return Doubt(f"What Azure makes of this value of `{name}`, or of its absence, is not known.")


def _fix(formula: Formula, fixed: Context) -> Formula:
    keys = set(map(attribute_key, fixed))

    def change(literal: Literal) -> Formula:
        atom = literal.atom
        known = isinstance(atom, Comparison | Exists) and attribute_key(atom.attribute) in keys
        return given(literal, fixed) if known else literal

    return rewrite(formula, change)


def _samples(tests: Sequence[Comparison | Exists]) -> list[str | None]:
    """One value for each way in which the tests can come out. None is an absent attribute."""
    comparisons = [test for test in tests if isinstance(test, Comparison)]
    written = "".join(value for test in comparisons for value in test.values)
    filler = _unused_letter(written)
    values = [sample for test in comparisons for sample in _near(test, written, filler)]
    outcomes: dict[object, str | None] = {}
    for value in values or [filler]:
        outcomes.setdefault(tuple(holds(test, value) for test in comparisons), value)
    always_present = _ASSIGNMENT in tests[0].attribute.lower()
    if always_present and len(comparisons) == len(tests):
        return [*outcomes.values()]
    return [*outcomes.values(), None]


def _unused_letter(text: str) -> str:
    used = set(text.lower())
    letters = chain("xqzj", map(chr, count(ord("a"))))
    return next(letter for letter in letters if letter.islower() and letter not in used)


def unused_guid(text: str) -> str:
    written = text.lower().replace("-", "")
    return next(str(guid) for n in count(1) if (guid := UUID(int=n)).hex not in written)


def _near(test: Comparison, written: str, filler: str) -> Iterator[str]:
    for value in test.values:
        match test.kind:
            case "string" if test.relation == "like":
                yield from (value.replace("?", filler).replace("*", run) for run in ("", filler))
            case "string":
                yield from (value, value + filler, value.swapcase())
            case "numeric":
                yield from (str(int(value) + step) for step in (0, 1, -1))
            case "datetime":
                yield from _around(READERS["datetime"](value))
            case _:
                yield value
    others = {"string": [filler, ""], "guid": [unused_guid(written)], "bool": ["true", "false"]}
    yield from others.get(test.kind, ())


def _around(ticks: int) -> Iterator[str]:
    for step in (0, TICKS, -TICKS, 1, -1):
        seconds, rest = divmod(ticks + step, TICKS)
        try:
            moment = datetime.fromtimestamp(seconds, UTC).replace(tzinfo=None)
        except (ValueError, OverflowError):
            continue
        yield moment.isoformat() + (f".{rest:07}Z" if rest else "Z")


def _sampled_fully(tests: Sequence[Comparison | Exists]) -> bool:
    """Whether every value of the attribute comes out like one of its samples."""
    comparisons = [test for test in tests if isinstance(test, Comparison)]
    values = {value for test in comparisons for value in test.values}
    if len(set(comparisons)) <= 1 and len(values) <= 1:
        return True
    name = tests[0].attribute.lower()
    single = _ASSIGNMENT in name or name.endswith((":name]", ":path]", "$>]"))
    patterns = (v for test in comparisons if test.relation == "like" for v in test.values)
    return (
        len({(test.kind, test.ignore_case) for test in comparisons}) == 1
        and (single or not any(test.quantifiers for test in comparisons))
        and not any(has_wildcard(pattern.rstrip("*")) for pattern in patterns)
        and not any(EXAMPLE_INSTALL in value for value in values)
    )
