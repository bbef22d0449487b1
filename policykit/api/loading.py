"""Loading an app."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TypeAlias

from msgspec.structs import replace

from policykit.app.install import Install
from policykit.app.loader import load_app
from policykit.app.model import App
from policykit.app.roles import CloudName
from policykit.clouds.native import vet_role
from policykit.core.errors import error

StrPath: TypeAlias = str | PathLike[str]


def load(
    path: StrPath,
    *,
    install: Install | None = None,
    cloud: str | None = None,
    scps: Sequence[StrPath] = (),
) -> App:
    """Reads an app directory. `cloud` picks another cloud than the app's own.

    Raises `PolicykitError` with every reason why a role cannot be read.
    """
    app = load_app(Path(path), install or Install(), vet_role, cloud_name(cloud) if cloud else None)
    if not scps:
        return app
    if app.cloud is not CloudName.AWS:
        raise error(f"service control policies are for AWS, and this app is for `{app.cloud}`")
    from policykit.clouds.aws.files import read_scp_levels

    return replace(app, scps=read_scp_levels(map(Path, scps)))


def loaded(app: App | StrPath) -> App:
    return app if isinstance(app, App) else load(app)


def cloud_name(name: str) -> CloudName:
    if name not in list(CloudName):
        raise error(f"unknown cloud `{name}`", help=f"use {', '.join(CloudName)}")
    return CloudName(name)
