"""Finds the packages that a command names in the lock file. Every check imports this."""

import os
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from policykit.checks.packages import package_names
from policykit.checks.rules.selection import Rules
from policykit.core.errors import did_you_mean, error

DEFAULT_LOCK = "policykit.lock"


def with_locked(
    rules: Rules,
    lock: str | os.PathLike[str] | None = None,
    trust: Sequence[str | os.PathLike[str]] = (),
) -> Rules:
    """Loads each of `rules.packages` that the lock file lists, if a trusted key signed it.

    One with the name of a shipped package runs beside that, so a lock file takes no rule away.
    """
    path, shipped = Path(lock or DEFAULT_LOCK), package_names()
    if lock and not (rules.packages and path.is_file()):
        why = "no package is named" if path.is_file() else "it does not exist"
        raise error(f"cannot use {path}: {why}", help="pull a package, and add `--package NAME`")
    if not rules.packages or ({*rules.packages} <= {*shipped} and not path.exists()):
        return rules
    from policykit.packages.lock import Lock  # Imports the cryptography.
    from policykit.packages.trust import trusted_keys

    locked = Lock(path)
    known = list(dict.fromkeys([*shipped, *locked.entries]))
    for name in (name for name in rules.packages if name not in known):
        help = (
            did_you_mean(name, known) or f"use {', '.join(known)}, or `policykit package pull` it"
        )
        raise error(f"there is no rule package `{name}`", help=help)
    names = [name for name in dict.fromkeys(rules.packages) if name in locked.entries]
    keys = trusted_keys(trust) if names else []
    return replace(
        rules,
        packages=[name for name in rules.packages if name in shipped],
        loaded=[*rules.loaded, *(locked.load(name, keys).rules for name in names)],
    )
