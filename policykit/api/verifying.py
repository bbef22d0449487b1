"""Checking a review pack, and asking about the app in it."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from policykit.api.loading import StrPath, cloud_name
from policykit.app.install import Install
from policykit.app.model import App
from policykit.checks.rules.selection import Engine, Rules
from policykit.core import signing
from policykit.core.errors import error
from policykit.review.pack.opening import pack_inputs
from policykit.review.pack.snapshot import filled

if TYPE_CHECKING:
    from policykit.review.pack.verifying import Verification


def verify(
    pack: StrPath,
    *keys: StrPath,
    engine: Engine = Engine.EMBEDDED,
    allow_unconfirmed: bool = False,
    out: StrPath | None = None,
) -> Verification:
    """Checks that one of the keys signed the pack, and computes all of it anew from its inputs.

    With no key the signer is not checked. `allow_unconfirmed` makes warnings of the files that
    this installation cannot recompute. `out` gets the pack as it was recomputed.
    """
    from policykit.review.pack.verifying import excusing, verify_pack
    from policykit.review.pack.writing import Destination

    if out and Path(out).resolve().is_relative_to(Path(pack).resolve()):
        raise error("the recomputed pack needs a directory outside the pack")
    trusted = [signing.read_public_key(Path(key)) for key in keys]
    found = verify_pack(Path(pack), trusted, Rules(engine=Engine(engine)))
    if out and found.recomputed:
        destination = Destination(Path(out))
        if why := destination.obstacle(found.recomputed):
            raise error(f"cannot write the recomputed pack: {why}", help="name another directory")
        destination.write_pack(found.recomputed, None)
    return excusing(found) if allow_unconfirmed else found


def load_pack(
    pack: StrPath,
    *,
    install: Install | None = None,
    cloud: str | None = None,
    scps: Sequence[StrPath] = (),
) -> App:
    """The app that a pack holds. What is not given here is as it was for the report."""
    snapshot = pack_inputs(Path(pack)).app
    snapshot = replace(
        snapshot,
        install=filled(install or Install(), snapshot.install),
        cloud=cloud_name(cloud) if cloud else snapshot.cloud,
    )
    app = replace(snapshot.load(), path=Path(pack))
    if not scps:
        return app
    if app.cloud != "aws":
        raise error(f"service control policies are for AWS, and this app is for `{app.cloud}`")
    from policykit.clouds.aws.files import read_scp_levels

    return replace(app, scps=read_scp_levels(map(Path, scps)))
