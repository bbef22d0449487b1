"""Loads the app of an install."""

from pathlib import Path

from policykit.app.install import Install
from policykit.app.loader import load_app
from policykit.app.model import App
from policykit.clouds.native import vet_role
from policykit.fleet.model import FleetInstall


def app_of(install: FleetInstall, values: Install | None = None) -> App:
    """With the install's values filled in, or only `values`."""
    return load_app(Path(install.app), values or install.values, vet_role, install.cloud)
