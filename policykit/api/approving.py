"""The customer's approval of a review pack."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import date, timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from policykit.api.checking import check
from policykit.api.loading import StrPath
from policykit.api.verifying import verify
from policykit.checks.rules.selection import Engine, Rules
from policykit.core import signing
from policykit.core.errors import error
from policykit.core.files import write_files
from policykit.core.findings import Finding
from policykit.review.approval.model import Approval, approval_text, is_approval, read_approval
from policykit.review.pack.additions import Additions

if TYPE_CHECKING:
    from policykit.review.pack.verifying import Verification

_TERM = timedelta(days=365)


class Approved(Struct, frozen=True):
    verification: Verification
    file: Path | None = None
    """None if the pack did not verify: then nothing is signed."""
    approval: Approval | None = None
    unmet: tuple[Finding, ...] = ()
    """Where the approved version itself fails the customer's rules and promises."""


def approve(
    pack: StrPath,
    key: StrPath,
    *,
    out: StrPath | None = None,
    vendor_keys: Sequence[StrPath] = (),
    approver: str = "",
    conditions: Sequence[str] = (),
    expires: date | None = None,
    rules: Rules | None = None,
    promises: Sequence[StrPath] = (),
    engine: Engine = Engine.EMBEDDED,
    allow_unconfirmed: bool = False,
    today: date | None = None,
) -> Approved:
    """Verifies a pack, and signs an approval of it: by default `PACK.approval.json`, for a year.

    `rules` and `promises` travel in the approval, beside those that the report was made with.
    The rules in a pack are a stranger's, so only `engine` decides what runs them.
    """
    rules, today = rules or Rules(), today or date.today()
    signer, own = signing.read_private_key(Path(key)), Additions.read(rules, promises)
    file = _destination(Path(pack), out)
    if expires and expires < today:
        raise error(f"the approval would have expired already, on {expires}")
    found = verify(pack, *vendor_keys, engine=engine, allow_unconfirmed=allow_unconfirmed)
    if not (found.passed and found.recomputed):
        return Approved(found)
    inputs = found.recomputed.inputs
    approval = Approval(
        approver=approver or f"key {signing.key_id(signer.public_key())[:16]}",
        date=today,
        expires=expires or today + _TERM,
        conditions=tuple(conditions),
        pack_signer=found.signer,
        unchecked=tuple(finding.message for finding in found.findings),
        app=inputs.app,
        additions=own.over(inputs.additions),
    )
    result = check(inputs.app.load(), rules=Rules(engine=engine), approval=approval, today=today)
    unmet = tuple(f for f in result.findings if not f.waivable and result.apps[0].fails_on(f))
    write_files(file.parent, {file.name: approval_text(approval, found.digests, signer)})
    return Approved(found, file, approval, unmet)


def load_approval(path: StrPath, *keys: StrPath) -> Approval:
    """Reads an approval. Raises `PolicykitError` unless one of these public keys signed it."""
    return read_approval(Path(path), [Path(key) for key in keys])


def _destination(pack: Path, out: StrPath | None) -> Path:
    named = pack if pack.name not in ("", "..") else pack.resolve()
    file = Path(out) if out else named.parent / f"{named.name}.approval.json"
    if file.resolve().is_relative_to(pack.resolve()):
        raise error(
            f"with {file} in it, the pack would no longer verify", help="write it elsewhere"
        )
    if file.exists() and not is_approval(file):
        raise error(f"{file} exists, and is not an approval", help="name another with `--out`")
    return file
