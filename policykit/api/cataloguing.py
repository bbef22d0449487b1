"""Listing and refreshing the clouds' catalogues."""

from collections.abc import Callable
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path

from policykit.api.loading import StrPath, cloud_name
from policykit.app.roles import CloudName
from policykit.clouds import refreshing
from policykit.clouds.refreshing import Catalog, Refreshable
from policykit.core.extras import needing


def catalogs(cloud: str | None = None) -> tuple[Catalog, ...]:
    """The tables that answers now rest on: every cloud's, or one's."""
    names = [cloud_name(cloud)] if cloud else list(CloudName)
    return tuple(table for name in names for table in refreshing.in_use(_refreshable(name)))


def update_catalog(
    cloud: str,
    directory: StrPath,
    *,
    endpoint: str | None = None,
    allow_smaller: bool = False,
    progress: Callable[[str], None] = lambda _: None,
) -> tuple[Catalog, ...]:
    """Reads a cloud's catalogue from its API, with the credentials that its SDK finds.

    Later runs use the new file if `POLICYKIT_CATALOG_DIR` names `directory`. Raises
    `PolicykitError`, and writes nothing, if the refresh fails or comes back too small.
    """
    name = cloud_name(cloud)
    with needing(name, "refreshing this catalogue"):
        return refreshing.update(
            _refreshable(name),
            Path(directory),
            endpoint=endpoint,
            allow_smaller=allow_smaller,
            today=datetime.now(UTC).date(),
            progress=progress,
        )


def _refreshable(name: CloudName) -> Refreshable:
    found: Refreshable = import_module(f"policykit.clouds.{name}.refresh").CATALOG
    return found
