"""Finds the rule files under the paths that a user names."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

from policykit.core.errors import error
from policykit.core.files import read_source
from policykit.core.folders import files_under
from policykit.core.source import Source

_KYVERNO = r"""(?m)^[ \t]*["']?apiVersion["']?:\W*(policies\.)?kyverno\.io/"""
_SUFFIXES = (".rego", ".yaml", ".yml")


class RuleFiles(NamedTuple):
    rules: Sequence[Source]
    blank: Sequence[Source] = ()
    """A directory's empty YAML. It is passed over like test data, but may have been a rule."""


AlreadyRead: TypeAlias = Mapping[Path, RuleFiles]
"""What `files_at` once gave, which counts whatever has since become of the files."""


def files_at(path: Path) -> RuleFiles:
    if not path.is_dir():
        return RuleFiles([read_source(path)])
    rules, blank = [], []
    for source in _in_directory(path):
        if _is_rego(source) or is_kyverno(source.text):
            rules.append(source)
        elif not source.text.strip():
            blank.append(source)
    return RuleFiles(rules, blank)


def rule_sources(
    paths: Iterable[str | os.PathLike[str]], already_read: AlreadyRead | None = None
) -> tuple[list[Source], list[Source]]:
    """The Rego files and the Kyverno files. A directory's tests and test data are left out."""
    found: dict[Path, Source] = {}
    for path in map(Path, paths):
        sources = ((already_read or {}).get(path) or files_at(path)).rules
        if not sources:
            raise error(f"there is no Rego or Kyverno rule under {path}")
        found |= {Path(source.name).resolve(): source for source in sources}
    rego = [source for source in found.values() if _is_rego(source)]
    return rego, [source for source in found.values() if source not in rego]


def is_kyverno(text: str) -> bool:
    return re.search(_KYVERNO, text) is not None


def _is_rego(source: Source) -> bool:
    return source.name.lower().endswith(".rego")


def _in_directory(directory: Path) -> Iterator[Source]:
    for path in files_under(directory, hidden=False):
        suffix = path.suffix.lower()
        # `Path.exists` raises on a bad path.
        if suffix in (*_SUFFIXES, "", ".d") and not os.path.exists(path):  # noqa: PTH110
            help = "mend or remove the link"
            raise error(f"cannot reach {path}, which may hold rules", help=help)
        if suffix in _SUFFIXES and path.is_file() and not path.name.endswith("_test.rego"):
            yield read_source(path)
