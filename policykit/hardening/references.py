"""Brings the files that an app names outside its directory into a copy of it."""

import posixpath
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

import tomlkit

from policykit.app.names import unused_name
from policykit.app.tree import Tree
from policykit.core.document import Array, Located, Node, Object
from policykit.core.errors import PolicykitError
from policykit.core.source import Source
from policykit.core.toml_reader import read_toml
from policykit.hardening.role_text import Splice, spliced

_KEYS = ("contents", "inline_contents", "manifest", "permissions_boundary", "readme", "source")
_HOME = "outside"


def brought_in(tree: Tree, names: Iterable[str], edited: Mapping[str, str]) -> dict[str, str]:
    """The outside files under new names, and the TOML files with their references changed."""
    taken = [name for name in (_HOME, *(f"{_HOME}-{n}" for n in range(2, 9))) if tree.has(name)]
    home = unused_name(_HOME, taken)
    files: dict[str, str] = {}
    for name in (name for name in names if name.endswith(".toml") and not _is_outside(name)):
        source = Source(name, edited[name]) if name in edited else tree.peek(name)
        splices = []
        for value in _references(source):
            if found := next(_targets(tree, name, value.value), None):
                base, target = found
                moved = posixpath.join(home, target.name.replace("../", "up/"))
                files[moved] = target.text
                path = "./" + posixpath.relpath(f"/{moved}", f"/{base}")
                text = tomlkit.string(path.replace("./../", "../", 1)).as_string()
                splices.append(Splice(value.span.start, value.span.end, text))
        if splices:
            files[name] = spliced(source.text, splices)
    return files


def _references(source: Source) -> Iterator[Located[str]]:
    def within(node: Node) -> Iterator[Located[str]]:
        for item in node.items if isinstance(node, Array) else ():
            yield from within(item)
        for key, value in node.entries if isinstance(node, Object) else ():
            text = value.value if isinstance(value, Located) else None
            if isinstance(text, str) and str(key.value).lower() in _KEYS and "\n" not in text:
                yield Located(text, value.span)
            yield from within(value)

    # A file that does not bear on permissions may be broken, and is copied as it is.
    with suppress(PolicykitError):
        yield from within(read_toml(source))


def _targets(tree: Tree, file: str, reference: str) -> Iterator[tuple[str, Source]]:
    """The outside file that a path names, and the directory that the path starts at."""
    if not reference.startswith(("./", "../", "file://")):
        return
    for base in _bases(tree, file):
        name = tree.name_of(base, reference.removeprefix("file://"))
        if tree.has(name):
            with suppress(PolicykitError):
                yield from [(base, tree.peek(name))] if _is_outside(name) else ()
            return


def _bases(tree: Tree, file: str) -> list[str]:
    top, own = file.partition("/")[0].removesuffix(".toml"), posixpath.dirname(file)
    if file.startswith(("permissions/policies/", "policies/")):
        return [own]
    if top in ("permissions", "break_glass"):
        return ["permissions" if tree.has("permissions") else ""]
    return [top] if top in ("components", "actions", "installs") else ["", top]


def _is_outside(name: str) -> bool:
    return name.startswith("../")
