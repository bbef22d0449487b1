"""A gzipped tar of plain files. It is read in memory, so a bad one leaves nothing on disk."""

import gzip
import io
import re
import tarfile
import zlib
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path, PurePosixPath

from policykit.core.errors import error
from policykit.core.files import MAX_CONFIG_BYTES, MEGABYTE, read_bytes

SUFFIX = ".tar.gz"
MAX_BYTES = 32 * MEGABYTE
"""Packed or unpacked."""
MAX_FILES = 2000
_PART = re.compile(r"(?!\.git\Z)[\w.+=@ -]*[\w+=@-]", re.ASCII | re.IGNORECASE)
_KINDS = {
    tarfile.SYMTYPE: "a link",
    tarfile.LNKTYPE: "a link",
    tarfile.CHRTYPE: "a device",
    tarfile.BLKTYPE: "a device",
}


def pack(files: Mapping[str, bytes]) -> bytes:
    """The bytes depend on the names and contents alone: not on order, time, owner or mode."""
    require_plain_names(list(files), "the package")
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.USTAR_FORMAT) as tar:
        for name in sorted(files):
            entry = tarfile.TarInfo(name)
            entry.size = len(files[name])
            try:
                tar.addfile(entry, io.BytesIO(files[name]))
            except ValueError:
                raise error(f"the path {name!a} is too long for an archive") from None
    require_size(buffer.tell(), "the package")
    packed = io.BytesIO()
    with gzip.GzipFile(fileobj=packed, mode="wb", mtime=0) as stream:
        stream.write(buffer.getvalue())
    return packed.getvalue()


def unpack(archive: bytes, name: str) -> dict[str, bytes]:
    stream = zlib.decompressobj(wbits=31)
    try:
        tar = stream.decompress(archive, MAX_BYTES + 1)
        require_size(len(tar), f"the content of {name}")
        if not stream.eof or stream.unused_data:
            raise error(f"{name} is cut short, or has bytes after its end")
        entries = list(_entries(tar, name))
    except (zlib.error, tarfile.HeaderError) as cause:
        raise error(f"{name} is not a package's archive: {cause}") from None
    require_plain_names([path for path, _ in entries], name)
    return dict(entries)


def read_archive(path: Path) -> bytes:
    return read_bytes(path, MAX_BYTES)


def require_size(size: int, what: str, limit: int = MAX_BYTES) -> None:
    if not 0 <= size <= limit:
        raise error(f"{what} is larger than the limit of {limit // MEGABYTE} MB")


def require_plain_names(names: Collection[str], holder: str) -> None:
    """Each must be a file of its own under the root, also where names ignore case."""
    if len(names) > MAX_FILES:
        raise error(f"{holder} has more than {MAX_FILES} files")
    taken = {str(folder).lower() for name in names for folder in PurePosixPath(name).parents}
    for name in names:
        if not all(map(_PART.fullmatch, name.split("/"))):
            help = "a path stays inside the package, and has letters, digits, spaces and `._-+=@`"
            raise error(f"{holder} cannot hold a file named {name!a}", help=help)
        if name.lower() in taken:
            raise error(f"{holder} uses the name {name!a} twice")
        taken.add(name.lower())


def _entries(tar: bytes, name: str) -> Iterator[tuple[str, bytes]]:
    """Header by header: `TarFile` would act on extended headers, which rename and resize."""
    at, end = 0, len(tar.rstrip(b"\0"))
    while at < end:
        entry = tarfile.TarInfo.frombuf(tar[at : at + tarfile.BLOCKSIZE], "utf-8", "replace")
        if entry.type != tarfile.REGTYPE:
            kind = _KINDS.get(entry.type, "not a plain file")
            raise error(f"{name} holds {entry.name!a}, which is {kind}")
        require_size(entry.size, f"{entry.name!a} in {name}", MAX_CONFIG_BYTES)
        at += tarfile.BLOCKSIZE
        yield entry.name, tar[at : at + entry.size]
        at += entry.size + -entry.size % tarfile.BLOCKSIZE
