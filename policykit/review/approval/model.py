"""An approval, and the signed file that holds it."""

import datetime
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from policykit.core import signing
from policykit.core.errors import PolicykitError, error
from policykit.core.files import MEGABYTE, read_source
from policykit.review.pack.additions import Additions
from policykit.review.pack.snapshot import Snapshot
from policykit.review.pack.stored import predicate_as

PREDICATE_TYPE = "https://policykit.dev/approval/v1"
_VERSION = 1
_MAX_BYTES = 64 * MEGABYTE


class Approval(Struct, frozen=True, kw_only=True):
    """All that is needed to hold a later release to what the customer approved."""

    version: int = _VERSION
    approver: str
    date: datetime.date
    expires: datetime.date
    """The last day on which it holds."""
    conditions: tuple[str, ...] = ()
    """In words, for people. A condition that is to be enforced is a rule or a promise."""
    pack_signer: str | None = None
    """The id of the key that signed the pack, if the approver checked it."""
    unchecked: tuple[str, ...] = ()
    """What the approver's `verify` could not check."""
    app: Snapshot
    additions: Additions


def approval_text(approval: Approval, pack: Mapping[str, str], key: signing.PrivateKey) -> str:
    """`pack` has the digest of each file of the pack."""
    statement = signing.Statement(pack, msgspec.to_builtins(approval))
    return signing.signed(statement, PREDICATE_TYPE, key)


def is_approval(path: Path) -> bool:
    try:
        signing.opened(read_source(path, limit=_MAX_BYTES).text, str(path), PREDICATE_TYPE)
    except PolicykitError:
        return False
    return True


def read_approval(path: Path, keys: Sequence[Path]) -> Approval:
    """Raises `PolicykitError` unless one of these public keys signed it."""
    if not keys:
        help = "give the approver's public key with `--approval-key`"
        raise error(f"nobody can tell who signed {path} without a key", help=help)
    text = read_source(path, limit=_MAX_BYTES).text
    if signing.signer(text, str(path), [signing.read_public_key(key) for key in keys]) is None:
        trusted = " or ".join(map(str, keys))
        raise error(f"{path} was not signed with {trusted}, or has been changed since")
    statement = signing.opened(text, str(path), PREDICATE_TYPE)
    return predicate_as(Approval, statement, str(path), _VERSION)
