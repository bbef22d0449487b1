"""A checkpoint's form: a signed in-toto statement of where a log ended."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from policykit.core import signing
from policykit.core.errors import error
from policykit.log.tables import Head

_PREDICATE_TYPE = "https://policykit.dev/log-checkpoint"
_VERSION = 1


class Checkpoint(Struct, frozen=True):
    head: Head
    time: datetime
    signer: str | None
    """The id of the trusted key that signed it, if one did."""
    envelope: str
    """The text to keep."""


class _Predicate(Struct):
    version: int
    seq: Annotated[int, Meta(ge=0)]
    time: datetime


def signed(head: Head, time: datetime, key: signing.PrivateKey) -> Checkpoint:
    predicate = msgspec.to_builtins(_Predicate(_VERSION, head.seq, time))
    statement = signing.Statement({head.log: head.hash}, predicate)
    envelope = signing.signed(statement, _PREDICATE_TYPE, key)
    return Checkpoint(head, time, signing.key_id(key.public_key()), envelope)


def opened(envelope: str, name: str, trusted: Sequence[signing.PublicKey]) -> Checkpoint:
    statement = signing.opened(envelope, name, _PREDICATE_TYPE)
    if (version := statement.predicate.get("version")) != _VERSION:
        message = f"{name} is of version {version}, and this policykit knows version {_VERSION}"
        raise error(message, help="upgrade policykit")
    try:
        predicate = msgspec.convert(statement.predicate, _Predicate)
        [(log, digest)] = statement.subjects.items()
    except (msgspec.ValidationError, ValueError) as cause:
        raise error(f"{name} is not a checkpoint: {cause}") from None
    signer = signing.signer(envelope, name, trusted)
    return Checkpoint(Head(log, predicate.seq, digest), predicate.time, signer, envelope)
