"""What the stack creates, under which names and at which scopes. The prover reads it too."""

import re
from collections.abc import Iterator
from typing import TypeAlias

from msgspec import Struct

from policykit.app.roles import AzurePolicy, AzureScope, Role, RoleKind
from policykit.clouds.azure.catalog import Plane
from policykit.core.document import Located
from policykit.core.template import INSTALL_ID, Text, join

RESOURCE_GROUP = join(INSTALL_ID, "-rg")
RUNNER = join(INSTALL_ID, "-runner")
"""The runner's scale set, and its own identity, which is assigned no role."""
VAULT_NAME_LENGTH = 24
"""The vault is named by this many characters of the install id."""

NO_BOUNDARY = (
    "Azure has no permissions boundary: exclusions are taken out of each role when it is "
    "compiled, and a role assignment added later widens it."
)
SHARED_MACHINE = (
    "Every identity that is switched on is attached to the runner's machine, so any code that "
    "runs there can use any of them."
)

Patterns: TypeAlias = tuple[Located[Text], ...]

_INFIX = {RoleKind.CUSTOM: "custom-", RoleKind.BREAK_GLASS: "bg-"}


class Assignment(Struct, frozen=True):
    """One role definition, assigned to a role's identity."""

    policy: AzurePolicy
    scope: AzureScope
    built_in: Located[Text] | None
    """None for the custom role that `policy` defines."""


def assignments(role: Role) -> Iterator[Assignment]:
    for policy in role.policies:
        if isinstance(policy, AzurePolicy):
            yield from assignments_of(policy)


def assignments_of(policy: AzurePolicy) -> Iterator[Assignment]:
    stated = policy.scope.value if policy.scope else None
    for name in policy.built_in_roles:
        yield Assignment(policy, stated or AzureScope.RESOURCE_GROUP, name)
    if policy.actions or policy.data_actions:
        yield Assignment(policy, stated or AzureScope.SUBSCRIPTION, None)


def lists(policy: AzurePolicy) -> dict[Plane, tuple[Patterns, Patterns]]:
    """What a custom role allows and excludes on each plane."""
    return {
        Plane.CONTROL: (policy.actions, policy.not_actions),
        Plane.DATA: (policy.data_actions, policy.not_data_actions),
    }


def patterns(policy: AzurePolicy) -> Patterns:
    return (*policy.actions, *policy.not_actions, *policy.data_actions, *policy.not_data_actions)


def identity_name(role: Role) -> Text:
    return join(INSTALL_ID, "-", _INFIX.get(role.kind, ""), _hyphenated(role.id).lower())


def secret_name(name: str) -> str:
    return _hyphenated(name)


def _hyphenated(name: str) -> str:
    return re.sub("[^A-Za-z0-9]", "-", name)
