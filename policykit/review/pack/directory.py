"""Reads a pack's directory. No link is followed, and nothing outside it is opened."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from msgspec import Struct

from policykit.core import signing
from policykit.core.errors import error
from policykit.core.files import MEGABYTE, read_source
from policykit.core.files import read_bytes as read_at_most
from policykit.core.litter import is_litter
from policykit.review.pack.inputs import VERSION, Inputs
from policykit.review.pack.names import STATEMENT
from policykit.review.pack.stored import predicate_as

PREDICATE_TYPE = "https://policykit.dev/review-pack/v1"
LINE_ENDS = "had its line ends changed by git or an editor"
_MAX_BYTES = 256 * MEGABYTE
_MAX_STATEMENT_BYTES = 16 * MEGABYTE


class Contents(Struct, frozen=True):
    files: Mapping[str, bytes]
    """Those that are as the statement says."""
    faults: Mapping[str, str]
    """What became of each other file, as a predicate: "was removed"."""


def statement_text(pack: Path) -> str:
    path = pack / STATEMENT
    if path.is_symlink() or not path.is_file():
        raise error(f"{path} is not a regular file")
    return read_source(path, limit=_MAX_STATEMENT_BYTES).text


def read_statement(text: str) -> signing.Statement:
    return signing.opened(text, STATEMENT, PREDICATE_TYPE)


def stated_inputs(statement: signing.Statement) -> Inputs:
    """Without their files."""
    return predicate_as(Inputs, statement, STATEMENT, VERSION)


def contents(pack: Path, digests: Mapping[str, str]) -> Contents:
    files: dict[str, bytes] = {}
    faults = dict.fromkeys(digests, "was removed")
    room = _MAX_BYTES
    for name, entry in entries(pack):
        if name not in digests:
            faults |= {} if name == STATEMENT or is_litter(entry) else {name: "was added"}
        elif not entry.is_file(follow_symlinks=False):
            faults[name] = "is now a link or a special file"
        elif (room := room - entry.stat().st_size) < 0:
            raise error(f"{pack} is larger than the limit of {_MAX_BYTES // MEGABYTE} MB")
        elif signing.sha256(content := read_bytes(pack / name)) != digests[name]:
            faults[name] = (
                LINE_ENDS if _but_for_line_ends(content, digests[name]) else "was changed"
            )
        else:
            files[name] = content
            del faults[name]
    return Contents(files, dict(sorted(faults.items())))


def _but_for_line_ends(content: bytes, digest: str) -> bool:
    plain = content.replace(b"\r\n", b"\n")
    return digest in map(signing.sha256, (plain, plain.replace(b"\n", b"\r\n")))


def entries(pack: Path) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """All but real directories, by their names from the pack."""
    folders = [""]
    for folder in folders:
        try:
            with os.scandir(pack / folder) as listing:
                found = sorted(listing, key=lambda entry: entry.name)
        except OSError as cause:
            raise error(f"cannot list {pack / folder}: {cause.strerror}") from None
        for entry in found:
            if entry.is_dir(follow_symlinks=False):
                folders.append(f"{folder}{entry.name}/")
            else:
                yield folder + entry.name, entry


def read_bytes(path: Path) -> bytes:
    return read_at_most(path, _MAX_BYTES)
