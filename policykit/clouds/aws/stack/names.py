"""Logical ids. Each kind has a prefix that no other id starts with, so kinds cannot collide."""

import hashlib
import re
from collections import Counter
from collections.abc import Hashable, Mapping
from typing import TypeVar

from policykit.app.model import App
from policykit.app.roles import Role, RoleKind

Key = TypeVar("Key", bound=Hashable)

_ROLE_WORDS = {RoleKind.CUSTOM: "custom", RoleKind.BREAK_GLASS: "breakglass"}


def stems(names: Mapping[Key, str]) -> dict[Key, str]:
    """The names in CamelCase. Those that would be alike all get a digest of the name.

    No id depends on order: an update matches resources and parameter values by id, and must
    never hand one role's toggle to another.
    """
    camels = {key: _camel(name) for key, name in names.items()}
    uses = Counter(camels.values())
    return {
        key: camel if camel and uses[camel] == 1 else camel + _digest(names[key])
        for key, camel in camels.items()
    }


def role_stems(app: App) -> dict[str, str]:
    """By role id. A role's toggle is `Enable` and its stem."""
    return stems({r.id: f"{_ROLE_WORDS.get(r.kind, 'runner')} {r.id}" for r in app.roles})


def workload_boundary_output(app: App, role: Role) -> str:
    return f"{role_stems(app)[role.id].removeprefix('Runner')}WorkloadBoundaryArn"


def secret_stems(app: App) -> dict[str, str]:
    """By name. A secret's parameter is `Secret` and its stem."""
    return stems({secret.name: secret.name for secret in app.secrets})


def _camel(name: str) -> str:
    return "".join(word.capitalize() for word in re.findall("[A-Za-z0-9]+", name))[:200]


def _digest(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:8].upper()
