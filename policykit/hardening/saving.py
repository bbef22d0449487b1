"""Puts edited files on disk: in a draft to be proved, in a copy of the app, or in the app."""

import json
import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from policykit.app.model import App
from policykit.app.tree import Tree
from policykit.core.errors import PolicykitError, error
from policykit.core.files import write_files
from policykit.core.litter import without_litter
from policykit.hardening.editor import DIRECTORY
from policykit.hardening.references import brought_in

Load = Callable[[Path], App]


@contextmanager
def draft(app: App) -> Iterator[Path]:
    """A private copy of just the files that were read, each under the name that it was read by."""
    with TemporaryDirectory() as scratch:
        Path(scratch, ".git").touch()  # The loader follows `../` only within a repository.
        root = Path(scratch, *app.path.resolve().parts[1:])
        (root / "permissions" if (app.path / "permissions").exists() else root).mkdir(parents=True)
        for source in app.sources:
            _copy(source.path or app.path / source.name, Path(os.path.normpath(root / source.name)))
        yield root


def write_in_place(app: App, files: Mapping[str, str]) -> None:
    """A file that is a link is replaced, so what it pointed to stays as it is for other apps."""
    root = app.path.resolve()
    for name in files:
        if not (root / name).parent.resolve().is_relative_to(root):
            raise error(
                f"`{name}` is in a directory outside the app, which other apps may share",
                help="write a copy with `--out DIR`",
            )
    write_files(app.path, _encoded(app, files))


def write_copy(app: App, files: Mapping[str, str], out: Path, load: Load) -> None:
    """The copy needs nothing outside itself: linked and referenced files are brought in."""
    root, target = app.path.resolve(), out.resolve()
    read = {root / source.name.partition("/")[0] for source in app.sources}
    if root.is_relative_to(target) or any(map(target.is_relative_to, read)):
        raise error(f"{out} overlaps the app", help="name another directory, or use `--write`")
    tree = Tree(root)
    try:
        with TemporaryDirectory() as scratch:
            stage = Path(scratch)
            _copy_app(tree, root, stage, target)
            edits = brought_in(tree, (source.name for source in app.sources), files)
            write_files(stage, _encoded(app, {**files, **edits}))
            load(stage)
            _publish(stage, out)
    except OSError as cause:
        raise error(f"cannot copy the app to {out}: {cause.strerror}") from None


def _copy_app(tree: Tree, root: Path, stage: Path, target: Path) -> None:
    for entry in sorted(root.iterdir()):
        if entry.name == ".git":
            continue
        names = tree.walk(entry.name) if entry.is_dir() else [entry.name]
        if entry.is_dir() and not target.is_relative_to(entry):
            (stage / entry.name).mkdir()
        for name in (name for name in names if isinstance(name, str)):
            if (root / name).is_symlink():
                _copy_linked(tree, name, root, stage)
            elif (root / name).is_file() and not (root / name).is_relative_to(target):
                _copy(root / name, stage / name)


def _copy_linked(tree: Tree, name: str, root: Path, stage: Path) -> None:
    """What the loader may not open stays a link, so a config cannot pull in the user's files."""
    with suppress(PolicykitError):
        tree.peek(name)
        return _copy(root / name, stage / name)
    (stage / name).parent.mkdir(parents=True, exist_ok=True)
    return (stage / name).symlink_to(os.path.realpath(root / name))


def _publish(stage: Path, out: Path) -> None:
    names = _files(stage)
    others = (name for name in _files(out) - names if name.parts[0] != ".git")
    if stale := sorted(name for name in others if name.parent.name != DIRECTORY):
        raise error(
            f"{out} holds `{stale[0]}`, which is not part of the app",
            help="name a new or empty directory",
        )
    write_files(out, {str(name): stage / name for name in sorted(names)})
    for directory in (entry for entry in stage.iterdir() if entry.is_dir()):
        (out / directory.name).mkdir(exist_ok=True)


def _files(directory: Path) -> set[Path]:
    found = (path for path in directory.rglob("*") if path.is_symlink() or not path.is_dir())
    return {path.relative_to(directory) for path in without_litter(found)}


def _copy(old: Path, new: Path) -> None:
    new.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(old, new)


def _encoded(app: App, files: Mapping[str, str]) -> dict[str, bytes]:
    """Each file keeps its encoding and line ends."""
    encoded = {}
    for name, text in files.items():
        old = (app.path / name).read_bytes() if (app.path / name).is_file() else b""
        encoding = json.detect_encoding(old)
        ending = "\r\n" if "\r\n" in old.decode(encoding, "replace") else "\n"
        encoded[name] = text.replace("\n", ending).encode(encoding)
    return encoded
