"""Writes a pack. The documents and the stack replace what has their names; the inputs never do."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path

from policykit.app.model import App
from policykit.checks.rules.selection import Rules
from policykit.core import signing
from policykit.core.errors import PolicykitError, error
from policykit.core.files import write_files
from policykit.core.wording import listed
from policykit.review.pack import directory
from policykit.review.pack.build import Built
from policykit.review.pack.names import SOURCES, STATEMENT, pack_at
from policykit.review.pack.opening import written_report

_CONFIG_FOLDERS = (
    "actions break_glass components input_groups inputs installs kubernetes_contexts permissions "
    "policies runbooks secrets"
)
_STACK_FILE = re.compile(r"(aws|azure|gcp)(/\w[\w.-]*)+")
_MOST_STRAYS = 20


def overlap(out: Path, app: App, rules: Rules) -> str | None:
    """Why copies of the inputs cannot go there. Every file under some folders is read."""
    for folder in (*(app.path / name for name in _CONFIG_FOLDERS.split()), *rules.paths):
        if _is_within(out, folder):
            return f"{out} is in {os.fspath(folder)}, where copies of the inputs would be read too"
    if _is_within(app.path, out / SOURCES) and not pack_at(app.path):
        return f"the app is in {out / SOURCES}, where its copy belongs"
    return None


class Destination:
    """A directory, which may hold an earlier pack and files of the user's own."""

    def __init__(self, out: Path) -> None:
        self._out = out
        self._earlier = set(_earlier_files(out))

    def obstacle(self, built: Built) -> str | None:
        """Why the inputs and the statement cannot be written without the loss of a file."""
        own = {name: data for name, data in built.files.items() if name.startswith(SOURCES)}
        own = {STATEMENT: b""} | (own if os.path.lexists(self._out / SOURCES) else {})
        if taken := [n for n in own if n not in self._earlier and self._is_taken(n, own[n])]:
            return f"that would replace {listed(taken)} in {self._out}, which is not from a report"
        return None

    def write_pack(self, built: Built, key: signing.PrivateKey | None) -> tuple[Path, ...]:
        digests = {name: signing.sha256(content) for name, content in built.files.items()}
        statement = signing.Statement(digests, built.inputs.predicate())
        envelope = signing.signed(statement, directory.PREDICATE_TYPE, key)
        return self._write({**built.files, STATEMENT: envelope.encode()})

    def write_report(self, built: Built) -> tuple[Path, ...]:
        """The documents and the stack alone."""
        return self._write({n: d for n, d in built.files.items() if not n.startswith(SOURCES)})

    def strays(self, written: Collection[Path]) -> tuple[str, ...]:
        """The first few files that are no part of the pack."""
        own, found = set(written), list[str]()
        others = (n for n, _ in directory.entries(self._out) if self._out / n not in own)
        with suppress(PolicykitError):  # A folder of someone else's need not be readable.
            found.extend(islice(others, _MOST_STRAYS))
        return tuple(found)

    def _write(self, files: Mapping[str, bytes]) -> tuple[Path, ...]:
        written = write_files(self._out, files)
        for name in sorted(self._earlier.difference(files)):
            _remove(self._out, name)
        return written

    def _is_taken(self, name: str, content: bytes) -> bool:
        path, folders = self._out / name, [self._out / part for part in Path(name).parents[:-1]]
        if any(f.is_symlink() or (f.exists() and not f.is_dir()) for f in folders):
            return True
        same = path.is_file() and not path.is_symlink() and directory.read_bytes(path) == content
        return os.path.lexists(path) and not (same and name != STATEMENT)


def _earlier_files(out: Path) -> Iterator[str]:
    """The stack that an earlier report names, and each file that is as its statement says."""
    if report := written_report(out):
        stack = (name for name in map(str, report["stack"]["files"]) if _STACK_FILE.fullmatch(name))
        yield from _present(out, stack)
    with suppress(PolicykitError):
        digests = directory.read_statement(directory.statement_text(out)).subjects
        yield STATEMENT
        for name in _present(out, digests):
            if signing.sha256(directory.read_bytes(out / name)) == digests[name]:
                yield name


def _present(out: Path, names: Iterable[str]) -> Iterator[str]:
    """Those that are files in `out`, with no link or `..` on the way."""
    root = os.path.realpath(out)
    for name in names:
        path = f"{root.rstrip(os.sep)}{os.sep}{Path(name)}"
        if os.path.isfile(path) and os.path.realpath(path) == path:  # noqa: PTH113 (any name)
            yield name


def _is_within(path: Path, folder: str | os.PathLike[str]) -> bool:
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))


def _remove(out: Path, name: str) -> None:
    """An earlier run's file would pass for one that this report is about."""
    try:
        (out / name).unlink(missing_ok=True)
    except OSError as cause:
        raise error(f"cannot remove {out / name}, of an earlier pack: {cause.strerror}") from None
    with suppress(OSError):  # It stops at the first folder that is not empty.
        for folder in Path(name).parents[:-1]:
            (out / folder).rmdir()
