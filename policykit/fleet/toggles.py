"""The roles that an install's customer has switched on or off, as its labels say."""

from policykit.fleet.model import FleetInstall

_LABELS = {"roles-on": True, "roles-off": False}


def toggles(install: FleetInstall) -> dict[str, bool]:
    """By role id. A role that both labels name is off."""
    labels = install.labels
    return {id: on for label, on in _LABELS.items() for id in labels.get(label, "").split()}
