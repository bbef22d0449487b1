"""Role-assignment conditions as formulas, and what is left of them given a request."""

import operator
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, TypeAlias
from uuid import UUID

from msgspec import Struct

from policykit.clouds.azure.resources import EXAMPLE_INSTALL
from policykit.clouds.logic import Formula, Literal, any_of, literals, rewrite
from policykit.core.patterns import matches
from policykit.core.source import Span

Context: TypeAlias = Mapping[str, str | tuple[str, ...]]

TICKS = 10_000_000
"""In a second. Azure's times have seven decimals, which is one more than Python's."""


def _ticks(text: str) -> int:
    moment = datetime.fromisoformat(text.removesuffix("Z") + "Z").replace(microsecond=0)
    decimals = text.removesuffix("Z").partition(".")[2]
    return int(moment.timestamp()) * TICKS + int(decimals[:7].ljust(7, "0"))


READERS: Mapping[str, Callable[[str], Any]] = {
    "string": str,
    "guid": UUID,
    "bool": lambda text: ("false", "true").index(text.lower()),
    "numeric": int,
    "datetime": _ticks,
}
"""By the kind of an operator, what reads its values. Each raises `ValueError` on a bad one."""

RELATIONS: Mapping[str, Callable[[Any, Any], bool]] = {
    "equals": operator.eq,
    "startswith": str.startswith,
    "like": lambda text, pattern: matches(pattern, text),
    "lessthan": operator.lt,
    "lessthanequals": operator.le,
    "greaterthan": operator.gt,
    "greaterthanequals": operator.ge,
}


class Comparison(Struct, frozen=True):
    attribute: str
    """As written, with its source: `@Request[…]`."""
    kind: str
    relation: str
    values: tuple[str, ...]
    negated: bool = False
    ignore_case: bool = False
    quantifiers: str = ""
    """`anyofany`, `allofany`, `anyofall` or `allofall`; empty for one value against one."""


class Exists(Struct, frozen=True):
    attribute: str


class ActionMatches(Struct, frozen=True):
    pattern: str


@dataclass(frozen=True, slots=True)
class Unknown:
    """Something that is not modelled. Two with the same reason are the same thing."""

    reason: str
    span: Span = field(compare=False)


def unknown(reason: str, span: Span) -> Formula:
    return Literal(Unknown(reason, span))


def is_unknown(formula: Formula) -> bool:
    return isinstance(formula, Literal) and isinstance(formula.atom, Unknown)


def any_action(patterns: Iterable[str]) -> Formula:
    return any_of(Literal(ActionMatches(pattern)) for pattern in patterns)


def atoms(formula: Formula) -> Iterator[Hashable]:
    """Each is a `Comparison`, `Exists`, `ActionMatches` or `Unknown`."""
    return (literal.atom for literal in literals(formula))


def settle(formula: Formula, truth: Callable[[Hashable], bool | None]) -> Formula:
    """What is left of the formula without the atoms whose truth is known."""

    def change(literal: Literal) -> Formula:
        known = truth(literal.atom)
        return literal if known is None else known == literal.positive

    return rewrite(formula, change)


def for_operation(formula: Formula, operation: str) -> Formula:
    """What is left of the formula once the operation is known."""

    def truth(atom: Hashable) -> bool | None:
        if isinstance(atom, ActionMatches):
            return matches(atom.pattern, operation, ignore_case=True)
        return None

    return settle(formula, truth)


def given(formula: Formula, context: Context) -> Formula:
    """A bool, or else what cannot be told even with every attribute of the request known."""
    present = {attribute_key(name): value for name, value in context.items()}

    def truth(atom: Hashable) -> bool | None:
        if isinstance(atom, Exists):
            return attribute_key(atom.attribute) in present
        if isinstance(atom, Comparison):
            return holds(atom, present.get(attribute_key(atom.attribute)))
        return None

    return settle(formula, truth)


def attribute_key(attribute: str) -> str:
    """Names ignore case, except for a tag's key that is marked as keeping it."""
    name, colon, tag = attribute.partition(":")
    return name.lower() + colon + (tag if "$key_case_sensitive$" in tag else tag.lower())


def holds(test: Comparison, actual: str | tuple[str, ...] | None) -> bool | None:
    if actual is None or actual == ():
        # Azure does not document what a negated or universal test makes of a missing attribute.
        return None if test.negated or test.quantifiers.startswith("all") else False
    values = (actual,) if isinstance(actual, str) else actual
    if len(values) > 1 and not test.quantifiers:
        return None
    # A test written with the example install id says nothing about another install's id.
    foreign = (v for v in values if "inl" in v.lower() and EXAMPLE_INSTALL not in v.lower())
    if any(EXAMPLE_INSTALL in value for value in test.values) and any(foreign):
        return None
    outer = all if test.quantifiers.startswith("all") else any
    inner = all if test.quantifiers.endswith("all") else any
    try:
        return outer(inner(_compare(test, left, right) for right in test.values) for left in values)
    except ValueError:
        return None


def _compare(test: Comparison, left: str, right: str) -> bool:
    if test.ignore_case:
        left, right = left.lower(), right.lower()
    read = READERS[test.kind]
    return RELATIONS[test.relation](read(left), read(right)) != test.negated
