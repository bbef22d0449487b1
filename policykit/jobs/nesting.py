"""Visits the mappings and lists of a job, which may have a hundred thousand of them."""

from collections.abc import Iterator
from gc import get_referents
from itertools import compress, islice
from typing import Any

_HOLDERS = frozenset({dict, list})
_WIDE = 200_000


def levels(value: Any) -> Iterator[list[Any]]:
    """The mappings and lists that are not empty, outermost first, a level of nesting at a time."""
    members = [value]
    # No loop runs in Python. The referents of a mapping or a list are what it holds.
    while level := [
        *filter(None, compress(members, map(_HOLDERS.__contains__, map(type, members))))
    ]:
        yield level
        members = get_referents(*level)


def is_deeper(value: Any, depth: int) -> bool:
    # Telling holders from scalars is most of the cost, and a value that ends sooner needs none.
    members = [value]
    for _ in range(depth):
        if not (members := get_referents(*members)):
            return False
        if len(members) >= _WIDE:
            break
    return any(islice(levels(value), depth, None))
