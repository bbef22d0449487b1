"""Compares and intersects the patterns in a statement's `Resource`."""

import re

from policykit.core.patterns import matches
from policykit.core.template import INSTALL_ID, Text, fill, join, parts
from policykit.evidence.activity.scopes import ANY_INSTALL

_OWN = "inl\0"
_FIELDS = 6


def covers(outer: Text, inner: Text) -> bool:
    """Leans to no. A variable, and `?`, match only themselves."""

    def spelt(text: Text) -> str:
        return fill(text, lambda v: _OWN if v == INSTALL_ID else f"\0{v}\0").replace("?", "\1")

    return matches(spelt(outer), spelt(inner))


def meet(had: Text, wanted: Text) -> Text | None:
    """A pattern within `had` that holds all that it shares with `wanted`, if it shares any."""
    if covers(wanted, had):
        return had
    if covers(had, wanted):
        return wanted
    old, new = _fields(had), _fields(wanted)
    if len(old) < _FIELDS or len(new) < _FIELDS:
        return had if _may_overlap(had, wanted) else None
    if not all(map(_may_overlap, old, new)):
        return None
    narrower = (b if covers(a, b) else a for a, b in zip(old, new, strict=True))
    return join(*[piece for each in narrower for piece in (":", each)][1:])


def _may_overlap(one: Text, other: Text) -> bool:
    """Leans to yes: it compares them only up to the first thing that can vary."""

    def start(text: Text) -> str:
        spelt = fill(text, lambda variable: _OWN if variable == INSTALL_ID else "*")
        return re.split(r"[*?]|\$\{", ANY_INSTALL.sub("*", spelt) + "\1")[0]

    return start(one).startswith(start(other)) or start(other).startswith(start(one))


def _fields(arn: Text) -> list[Text]:
    found: list[Text] = [""]
    for part in parts(arn):
        first, *rest = part.split(":", _FIELDS - len(found)) if isinstance(part, str) else (part,)
        found[-1:] = [join(found[-1], first), *map(join, rest)]
    return found
