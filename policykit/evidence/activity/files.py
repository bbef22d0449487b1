"""Finds log files and streams their text, gzipped or not."""

import codecs
import gzip
import io
import json
import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from policykit.core.errors import PolicykitError, error
from policykit.core.files import MEGABYTE
from policykit.core.folders import files_under
from policykit.evidence.activity.framing import CsvRows, Fault, JsonRecords

_CHUNK = 64 * 1024
MAX_BAD_RUN = 10_000
MAX_GAP = 16 * MEGABYTE
"""With these, a small archive that unpacks to gigabytes of something else is refused at once."""
_SUFFIXES = (".json", ".jsonl", ".ndjson", ".csv", ".log", ".txt")


def log_files(paths: Sequence[Path]) -> list[Path]:
    """The files, and the logs at any depth in the directories. None is listed twice."""
    found: dict[Path, Path] = {}
    for path in paths:
        inside = [*filter(_is_log, files_under(path))] if path.is_dir() else [path]
        if not inside:
            help = f"their names end in {', '.join(_SUFFIXES)}, with or without .gz"
            raise error(f"{path} holds no log files", help=help)
        found |= {file.resolve(): file for file in inside}
    return list(found.values())


def _is_log(path: Path) -> bool:
    name = path.name.lower()
    # A trail's bucket also holds digests of its files.
    wanted = name.removesuffix(".gz").endswith(_SUFFIXES) and "_cloudtrail-digest_" not in name
    return wanted and not name.startswith(".") and path.is_file()


class LogFile:
    """Yields JSON values or, if `tabular`, rows; and a `Fault` for each that cannot be read."""

    def __init__(self, path: Path, column: str, advance: Callable[[int], object]) -> None:
        self._path, self._advance = path, advance
        self._damage: list[Fault] = []
        self._gap = self._bad_run = 0
        chunks = self._chunks()
        first = next(chunks, "")
        if not first.strip() and not self._damage:
            self._damage.append(Fault("the file is empty"))
        self.tabular = first.lstrip()[:1] not in "[{" and "\n{" not in first
        whole = chain([first], chunks)
        self._records = CsvRows(whole, column) if self.tabular else JsonRecords(whole)

    def __iter__(self) -> Iterator[Any]:
        return chain(self._records, self._damage)

    def count(self, entry: object, number: int) -> None:
        """Takes what its reader made of the latest record. Too many faults in a row are refused."""
        if not isinstance(entry, Fault):
            self._gap = self._bad_run = 0
            return
        self._bad_run += 1
        if self._bad_run > MAX_BAD_RUN:
            latest = f"{self.place(entry, number)}: {entry.reason}"
            raise self._past(f"{MAX_BAD_RUN:,} bad records in a row, such as {latest}")

    def _past(self, limit: str) -> PolicykitError:
        help = "leave the file out, or export it again"
        return error(f"{self._path} has more than the limit of {limit}", help=help)

    def place(self, fault: Fault, number: int) -> str:
        return f"{self._path}:{fault.line or self._records.line or 1} (record {number})"

    def _chunks(self) -> Iterator[str]:
        try:
            with self._path.open("rb") as file:
                zipped = file.peek(2).startswith(b"\x1f\x8b")
                stream = gzip.GzipFile(fileobj=file) if zipped else file
                text = codecs.getincrementaldecoder(json.detect_encoding(stream.peek(4)))
                decoder = io.IncrementalNewlineDecoder(text("replace"), translate=True)
                done = 0
                for data in iter(partial(stream.read1, _CHUNK), b""):
                    if file.seekable():
                        self._advance(file.tell() - done)
                        done = file.tell()
                    self._gap += len(data)
                    if self._gap > MAX_GAP:
                        raise self._past(f"{MAX_GAP // MEGABYTE} MB without a record")
                    if chunk := decoder.decode(data):
                        yield chunk
        except (EOFError, zlib.error, gzip.BadGzipFile):
            self._damage.append(Fault("the gzip file is cut short or damaged from here on"))
        except OSError as cause:
            raise error(f"cannot read {self._path}: {cause.strerror}") from None
