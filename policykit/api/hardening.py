"""Tightening an app's roles."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from policykit.api.loading import StrPath, load, loaded
from policykit.app.install import Install
from policykit.app.model import App
from policykit.core.errors import error
from policykit.hardening.proposal import Options
from policykit.hardening.result import Hardening
from policykit.hardening.run import harden_app
from policykit.hardening.saving import write_copy, write_in_place


def harden(
    app: App | StrPath,
    *,
    out: StrPath | None = None,
    write: bool = False,
    roles: Sequence[str] = (),
    services: Sequence[str] = (),
    plans: Sequence[StrPath] = (),
    activity: Sequence[StrPath] = (),
    progress: bool = False,
) -> Hardening:
    """Narrows the roles and proves it. Writes a copy of the app to `out`, or with `write` edits it.

    The edits serve every install. The values that `app` was loaded with only say which install
    the Terraform `plans` and the `activity` logs come from.
    """
    if out is not None and write:
        raise error("write either a copy or the app itself, not both")
    given = loaded(app)
    reload = partial(load, cloud=given.cloud)
    general = given if given.install == Install() and not given.scps else reload(given.path)
    options = Options(
        roles=tuple(roles),
        services=tuple(services),
        plans=tuple(map(Path, plans)),
        activity=tuple(map(Path, activity)),
        install=given.install,
        progress=progress,
    )
    result = harden_app(general, options, reload)
    if write:
        write_in_place(general, result.files)
    elif out is not None:
        write_copy(general, result.files, Path(out), reload)
    return replace(result, written=general.path if write else None if out is None else Path(out))
