"""An app as one cloud sees it. An app without grants or `never` loads no more than this module."""

from msgspec.structs import replace

from policykit.app.model import App
from policykit.app.roles import Role
from policykit.clouds import registry
from policykit.clouds.interface import Prover, Stack
from policykit.core.errors import Problem
from policykit.core.findings import Finding


def native(app: App) -> App:
    """Keeps the roles that the app's cloud creates, with grants and `never` made into policies.

    `findings` gains what the cloud could not express. Each role keeps its `never`, to be proved.
    """
    roles = (role for role in app.roles if role.cloud in (None, app.cloud))
    app = replace(app, roles=tuple(replace(role, cloud=app.cloud) for role in roles))
    if not any(role.grants or role.never for role in app.roles):
        return app
    from policykit.clouds.portable.compiler import compile_roles

    return compile_roles(app)


def vet_role(role: Role) -> list[Problem]:
    """Every reason why the role cannot be read: its cloud's policies, then its grants."""
    return [*(registry.cloud(role.cloud).vet(role) if role.cloud else ()), *vet_grants(role)]


def vet_grants(role: Role) -> list[Problem]:
    """Every reason why the role's grants cannot be read."""
    if not role.grants:
        return []
    from policykit.clouds.portable.mapping import vet

    return vet(role)


def never_conflicts(app: App, prover: Prover) -> list[Finding]:
    """Errors for the `never` entries that are not proved. `app` is what `native` returned."""
    if not any(role.never for role in app.roles):
        return []
    from policykit.clouds.portable.conflicts import conflicts

    return [found for role in app.roles for found in conflicts(app, role, prover)]


def emit_nuon(app: App) -> Stack:
    """Nuon's role files for the app's cloud, by their paths in an app. `app` is as loaded.

    Raises `PolicykitError` if Nuon would drop a limit that a `never` or a secret rests on.
    """
    from policykit.clouds.portable.nuon import role_files

    return role_files(native(app))
