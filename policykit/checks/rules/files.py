"""Finds the rule files under the paths that a user names."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

from policykit.core.errors import error
from policykit.core.files import read_source
from policykit.core.folders import files_under
from policykit.core.source import Source

_KYVERNO = r"""(?m)^[ \t]*["']?apiVersion["']?:\W*(policies\.)?kyverno\.io/"""
_YAML = (".yaml", ".yml")
AlreadyRead: TypeAlias = Mapping[Path, Sequence[Source]]
"""What `sources_at` once gave, which counts whatever has since become of the files."""


def sources_at(path: Path) -> list[Source]:
    return list(_in_directory(path)) if path.is_dir() else [read_source(path)]


def rule_sources(
    paths: Iterable[str | os.PathLike[str]], already_read: AlreadyRead | None = None
) -> tuple[list[Source], list[Source]]:
    """The Rego files and the Kyverno files. A directory's tests and test data are left out."""
    found: dict[Path, Source] = {}
    for path in map(Path, paths):
        sources = (already_read or {}).get(path) or sources_at(path)
        if not sources:
            raise error(f"there is no Rego or Kyverno rule under {path}")
        found |= {Path(source.name).resolve(): source for source in sources}
    rego = [source for source in found.values() if source.name.lower().endswith(".rego")]
    return rego, [source for source in found.values() if source not in rego]


def blank_files(paths: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """The empty YAML in directories. It is passed over like test data, but may have been a rule."""
    folders = filter(Path.is_dir, map(Path, paths))
    files = (file for folder in folders for file in files_under(folder, hidden=False))
    named = (file for file in files if file.suffix.lower() in _YAML and file.is_file())
    return [file for file in named if not read_source(file).text.strip()]


def is_kyverno(text: str) -> bool:
    return re.search(_KYVERNO, text) is not None


def _in_directory(directory: Path) -> Iterator[Source]:
    for path in files_under(directory, hidden=False):
        may_hold_rules = path.suffix.lower() in ("", ".d", ".rego", *_YAML)
        if may_hold_rules and not os.path.exists(path):  # noqa: PTH110 (`Path.exists` raises on a bad path)
            raise error(
                f"cannot reach {path}, which may hold rules", help="mend or remove the link"
            )
        if not path.is_file() or path.name.endswith("_test.rego"):
            continue
        if path.suffix.lower() == ".rego":
            yield read_source(path)
        elif path.suffix.lower() in _YAML and is_kyverno((source := read_source(path)).text):
            yield source
