"""Where a pack keeps what, and how one is told from an app. Every command imports this."""

import os
from pathlib import Path

STATEMENT = "statement.dsse.json"
SOURCES = "sources/"
"""No part of an app's config has this name, so a pack can lie in the app's directory."""


def pack_at(path: Path) -> Path | None:
    """The pack, if `path` is one or is the app in one."""
    if os.path.lexists(path / STATEMENT):
        # An app's directory that a report was written into is still the app.
        parts = ("metadata.toml", "permissions", "permissions.toml")
        return None if any(os.path.lexists(path / part) for part in parts) else path
    while path.name == "_":
        path = path.parent
    inside = path.parts[-2:] == Path(SOURCES, "app").parts
    return path.parents[1] if inside and os.path.lexists(path.parents[1] / STATEMENT) else None
