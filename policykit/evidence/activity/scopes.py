"""Reduces the names of resources to a few patterns that hold in every install."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from policykit.core.template import INSTALL_ID, Text, join

ID = "<id>"
"""The install id, in a scope's name."""
ANY_INSTALL = re.compile("inl[0-9a-z]{23}")

_SOMEWHERE = f"*{ID}*"
_MOST_NAMES = 6
# Accounts, regions, dates and generated names have digits, and differ between installs.
_LASTING = re.compile(r"[A-Za-z/_.:-]{0,60}")
_SEPARATORS = frozenset("-_/.")


class Scope(NamedTuple):
    """Resources of one kind. `name` is `*` for all of them, and otherwise a pattern with `ID`."""

    kind: str
    name: str = "*"

    @property
    def own(self) -> bool:
        return self.name != "*"


ANYWHERE = Scope("")


def own_name(name: str, install_id: str) -> str:
    """A pattern for the name that leaves out all that may be random, or `*` if it lacks the id."""
    before, found, after = name.partition(install_id) if install_id else (name, "", "")
    if not found:
        return "*"
    if not _LASTING.fullmatch(before):
        return _SOMEWHERE
    return f"{before}{ID}{after[0] if after[:1] in _SEPARATORS else ''}*"


def as_text(pattern: str) -> Text:
    before, found, after = pattern.partition(ID)
    return join(before, INSTALL_ID, after) if found else pattern


class Scopes:
    """A union of scopes that stays small, and is the same in whatever order they are added."""

    def __init__(self, scopes: Iterable[Scope] = ()) -> None:
        self._names: dict[str, set[str]] = {}
        self.update(scopes)

    def update(self, scopes: Iterable[Scope]) -> None:
        for kind, name in scopes:
            names = self._names.setdefault(kind, set())
            if name in names or "*" in names or (_SOMEWHERE in names and name != "*"):
                continue
            if name in ("*", _SOMEWHERE) or len(names) == _MOST_NAMES:
                names.clear()
                name = "*" if name == "*" else _SOMEWHERE
            names.add(name)

    def __iter__(self) -> Iterator[Scope]:
        if "*" in self._names.get(ANYWHERE.kind, ()):
            yield ANYWHERE
            return
        for kind, names in sorted(self._names.items()):
            for name in sorted(names):
                if not any(name != other and name.startswith(other[:-1]) for other in names):
                    yield Scope(kind, name)
