"""Writes a pack. Only what an earlier pack holds, unchanged, is replaced or removed."""

import os
from collections.abc import Collection, Mapping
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
from policykit.review.pack.names import STATEMENT
from policykit.review.pack.opening import bare_report

_CONFIG_FOLDERS = (
    "actions break_glass components input_groups inputs installs kubernetes_contexts permissions "
    "policies runbooks secrets"
)
_STACK_FOLDERS = ("aws/", "azure/", "gcp/", "kyverno/")
_MOST_STRAYS = 20


def require_apart(out: Path, app: App, rules: Rules) -> None:
    """Every file under some folders is read, and the pack's copies would be too."""
    for folder in (*(app.path / name for name in _CONFIG_FOLDERS.split()), *rules.paths):
        if Path(os.path.realpath(out)).is_relative_to(os.path.realpath(folder)):
            message = f"{out} is in {os.fspath(folder)}, where it would be read as config"
            raise error(message, help="write the pack to another directory, such as `review/`")


def write_pack(out: Path, built: Built, key: signing.PrivateKey | None) -> tuple[Path, ...]:
    digests = {name: signing.sha256(content) for name, content in built.files.items()}
    statement = signing.Statement(digests, built.inputs.predicate())
    envelope = signing.signed(statement, directory.PREDICATE_TYPE, key)
    files = {**built.files, STATEMENT: envelope.encode()}
    earlier = _earlier_files(out)
    if taken := [n for n in files if n not in earlier and _is_taken(out, n, files[n])]:
        message = f"writing to {out} would replace {listed(taken)}, which no report left that way"
        raise error(message, help="move your files away, or name another directory")
    written = write_files(out, files)
    for name in earlier:
        if name not in files:
            _remove(out, name)
    return written


def strays(out: Path, written: Collection[Path]) -> tuple[str, ...]:
    """The first few files in the directory that are no part of the pack."""
    own = set(written)
    return tuple(islice((n for n, _ in directory.entries(out) if out / n not in own), _MOST_STRAYS))


def _earlier_files(out: Path) -> Collection[str]:
    if report := bare_report(out):
        stack = (n for n in report["stack"]["files"] if str(n).startswith(_STACK_FOLDERS))
        names = {"report.html", "report.json", "permissions.csv", *stack}
        return [name for name, _ in directory.entries(out) if name in names]
    try:
        digests: Mapping[str, str] = directory.read_statement(
            directory.statement_text(out)
        ).subjects
    except PolicykitError:
        return ()
    return {STATEMENT, *directory.contents(out, digests).files}


def _is_taken(out: Path, name: str, content: bytes) -> bool:
    path = out / name
    if any(os.path.islink(out / part) for part in (Path(name), *Path(name).parents[:-1])):  # noqa: PTH114
        return True
    return os.path.lexists(path) and not (path.is_file() and directory.read_bytes(path) == content)


def _remove(out: Path, name: str) -> None:
    """An earlier run's file would pass for one that this report is about."""
    try:
        (out / name).unlink(missing_ok=True)
    except OSError as cause:
        raise error(f"cannot remove {out / name}, of an earlier pack: {cause.strerror}") from None
    with suppress(OSError):  # It stops at the first folder that is not empty.
        for folder in Path(name).parents[:-1]:
            (out / folder).rmdir()
