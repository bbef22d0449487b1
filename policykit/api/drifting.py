"""Checking installs for drift."""

from collections.abc import Mapping
from pathlib import Path

from policykit.api.loading import StrPath, loaded
from policykit.app.model import App
from policykit.clouds.live import connection
from policykit.core.errors import error
from policykit.drift.check import check_drift
from policykit.drift.model import Drift, Expected


def detect_drift(
    app: App | StrPath,
    *,
    export: StrPath | None = None,
    expected: Expected | None = None,
    credentials: Mapping[str, str] | None = None,
    endpoint: str | None = None,
) -> Drift:
    """Proves an install's roles, live or in a saved export, against the compiled ones.

    The install is the one that `app` was loaded for, or else the only one that the account holds.
    `credentials` has environment variables; without it, the cloud's SDK finds its own.
    What cannot be read is undecided in the result, and raises nothing.
    """
    if export and (credentials or endpoint):
        raise error("an export takes no endpoint or credentials")
    app = loaded(app)
    source = Path(export) if export else connection(app.install.account_id, credentials, endpoint)
    return check_drift(app, source, expected or Expected())
