"""A record's one encoding: a line of JSON that ends in the digest of all that precedes it."""

import json
from datetime import datetime
from functools import cache
from hashlib import sha256
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from policykit.core.published import Data
from policykit.log.entries import Entry
from policykit.store import StoreError

VERSION = 1
_SEAL_LENGTH = len(',"hash":""}') + 64


class Record(Struct, frozen=True):
    seq: int
    """Its place in the log, from 1 and without gaps. It serves as a cursor."""
    time: datetime
    entry: Entry
    prev: str
    """The hash of the record before. For the first, the log's id."""
    hash: str
    line: str
    """As it is stored and exported."""

    @property
    def data(self) -> Data:
        return msgspec.json.decode(self.line, type=Data)


class Draft(Struct, frozen=True):
    """An entry as it will be read back, and its JSON."""

    entry: Entry
    body: bytes


class _Frame(Struct):
    version: Literal[1]
    seq: int
    time: Annotated[datetime, Meta(tz=True)]
    prev: str
    hash: str


class _Versioned(Struct):
    version: int


@cache
def _entries() -> msgspec.json.Decoder[Entry]:
    return msgspec.json.Decoder(Entry)


def drafted(entry: Entry) -> Draft:
    """What could not be read back is refused."""
    if entry.job and entry.install is None:
        entry = replace(entry, install=entry.job.install)
    try:
        body = _json(entry)
        return Draft(_entries().decode(body), body)
    except (TypeError, ValueError, RecursionError, msgspec.MsgspecError) as cause:
        raise StoreError.of(f"this {entry.kind} cannot be logged: {cause}") from None


def _json(entry: Entry) -> bytes:
    try:
        return msgspec.json.encode(entry)
    except UnicodeEncodeError:
        # Half a surrogate pair is legal in JSON, but not in UTF-8.
        text = json.dumps(msgspec.to_builtins(entry), ensure_ascii=False)
        return msgspec.json.encode(json.loads(text.encode(errors="replace")))


def linked(draft: Draft, seq: int, time: datetime, prev: str) -> Record:
    frame = (VERSION, seq, msgspec.json.encode(time), draft.body[1:-1], prev.encode())
    content = b'{"version":%d,"seq":%d,"time":%b,%b,"prev":"%b"' % frame
    digest = sha256(content).hexdigest()
    return Record(seq, time, draft.entry, prev, digest, f'{content.decode()},"hash":"{digest}"}}')


def decoded(line: object) -> Record | None:
    """None if this is no record. Whether it is unchanged is for `sealed` to say."""
    if not isinstance(line, str):
        return None
    try:
        frame = msgspec.json.decode(line, type=_Frame)
        return Record(frame.seq, frame.time, _entries().decode(line), frame.prev, frame.hash, line)
    except (msgspec.DecodeError, RecursionError):
        _refuse_newer(line)
        return None


def sealed(line: str) -> bool:
    content = line[:-_SEAL_LENGTH]
    return line == f'{content},"hash":"{sha256(content.encode()).hexdigest()}"}}'


def _refuse_newer(line: str) -> None:
    try:
        version = msgspec.json.decode(line, type=_Versioned).version
    except (msgspec.DecodeError, RecursionError):
        return
    if version > VERSION and sealed(line):
        message = f"a record is of version {version}, and this policykit knows version {VERSION}"
        raise StoreError.of(message, help="upgrade policykit")
