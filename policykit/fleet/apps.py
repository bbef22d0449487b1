"""Loads the app of an install."""

from collections.abc import Sequence
from pathlib import Path

from policykit.app.install import Install
from policykit.app.loader import load_app
from policykit.app.model import App
from policykit.app.roles import Role
from policykit.clouds import registry
from policykit.clouds.native import vet_grants
from policykit.core.errors import Problem
from policykit.fleet.model import FleetInstall


def app_of(install: FleetInstall, values: Install | None = None) -> App:
    """With the install's values filled in, or only `values`."""
    return load_app(Path(install.app), values or install.values, _vet, install.cloud)


def _vet(role: Role) -> Sequence[Problem]:
    return [*(registry.cloud(role.cloud).vet(role) if role.cloud else ()), *vet_grants(role)]
