"""Reading and writing files."""

import io
import json
import os
from collections.abc import Container, Mapping
from functools import partial
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from msgspec.structs import replace

from policykit.core.errors import error
from policykit.core.source import Source

MEGABYTE = 1024 * 1024
MAX_CONFIG_BYTES = 4 * MEGABYTE
_CHUNK = 64 * 1024


def read_source(path: Path, name: str | None = None, limit: int = MAX_CONFIG_BYTES) -> Source:
    name = name or str(path)
    try:
        with path.open("rb") as stream:
            return replace(read_stream(stream, name, limit), path=path)
    except OSError as cause:
        raise error(f"cannot read {name}: {cause.strerror}") from None


def read_stream(stream: BinaryIO, name: str, limit: int = MAX_CONFIG_BYTES) -> Source:
    """Reads UTF-8 or UTF-16 text, whatever its line ends."""
    # One read of `limit` bytes would set that much memory aside for every small file.
    data = b"".join(islice(iter(partial(stream.read, _CHUNK), b""), limit // _CHUNK + 1))
    if len(data) > limit:
        raise error(f"{name} is larger than the limit of {limit // MEGABYTE} MB")
    try:
        return Source(name, io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data)).read())
    except UnicodeDecodeError as cause:
        line = data.count(b"\n", 0, cause.start) + 1
        raise error(f"{name}:{line}: this is not UTF-8 text", help="save it as UTF-8") from None


def write_files(
    directory: Path, files: Mapping[str, str | bytes], secret: Container[str] = ()
) -> tuple[Path, ...]:
    """Writes files by relative path. None is replaced until all are safely on disk.

    Only their owner can read those named in `secret`.
    """
    drafts: dict[Path, Path] = {}
    try:
        for name, content in files.items():
            path = directory / name
            path.parent.mkdir(parents=True, exist_ok=True)
            drafts[path] = path.with_name(f".{path.name}.{os.getpid()}.tmp")
            drafts[path].touch(0o600 if name in secret else 0o666)
            drafts[path].write_bytes(content.encode() if isinstance(content, str) else content)
        for path, draft in drafts.items():
            draft.replace(path)
    except OSError as cause:
        raise error(f"cannot write to {directory}: {cause.strerror}") from None
    finally:
        for draft in drafts.values():
            if os.path.lexists(draft):
                draft.unlink()
    return tuple(drafts)
