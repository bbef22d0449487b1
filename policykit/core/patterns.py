"""Wildcards: `*` is any run of characters, `?` is one, and nothing else is special."""

import re
from functools import lru_cache


def has_wildcard(pattern: str) -> bool:
    return "*" in pattern or "?" in pattern


def matches(pattern: str, text: str, *, ignore_case: bool = False) -> bool:
    if ignore_case:
        pattern, text = pattern.lower(), text.lower()
    prefix = pattern.rstrip("*")
    if "*" in prefix or "?" in prefix:
        return _regex(pattern).fullmatch(text) is not None
    return text == pattern if prefix == pattern else text.startswith(prefix)


@lru_cache(maxsize=4096)
def _regex(pattern: str) -> re.Pattern[str]:
    first, *rest = (".".join(map(re.escape, run.split("?"))) for run in pattern.split("*"))
    # The earliest place for each middle run is always right, so it is never revisited.
    middle = "".join(f"(?>.*?{run})" for run in rest[:-1])
    return re.compile(first + middle + (f".*{rest[-1]}" if rest else ""), re.DOTALL)
