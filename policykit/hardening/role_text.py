"""Changes to the TOML of one role, as replacements that leave all other text alone."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import tomlkit

from policykit.app.table import Table
from policykit.core.document import Array, Located, Node, Object
from policykit.core.source import Span
from policykit.core.toml_reader import read_toml

_ONE_LINE = 100
_REMARKS = {
    "azure_scope": "Needs `policykit compile`: Nuon's stack grants this on the whole subscription."
}
_COMMA = re.compile(r"(?:\s|#.*)*,[ \t]*")


class Splice(NamedTuple):
    start: int
    end: int
    text: str


def spliced(text: str, splices: Sequence[Splice]) -> str:
    """Insertions at one place keep their order."""
    pieces, done = [], 0
    for start, end, new in sorted(splices, key=lambda splice: splice[:2]):
        pieces += [text[done:start], new]
        done = max(done, end)
    return "".join(pieces) + text[done:]


class RoleText:
    """A role may be a whole file, a `[table]`, a `[[table]]`, an inline table or dotted keys."""

    def __init__(self, name: Span) -> None:
        """`name` is where the role's name is written."""
        self._text = name.source.text
        self._path, self._node = next(_holding(read_toml(name.source), name, ()))
        self._table = Table(self._node, "role", [])
        self._inline = self._node.span.text.startswith("{")
        plain = (entry for entry in self._node.entries if isinstance(entry[1], Located))
        key, self._last = max(plain, key=lambda entry: entry[1].span.end)
        self._lead = self._text[self._line_start(key.span.start) : key.span.start]
        self._width = self._text.index("=", key.span.end) - key.span.start

    def set(self, key: str, value: Any) -> Splice:
        if old := self._table.get(key):
            return Splice(old.span.start, old.span.end, _value(value))
        if self._inline:
            return _at(self._last.span.end, f", {key} = {_value(value)}")
        line = f"{self._lead}{f'{key} '.ljust(self._width)}= {_value(value)}"
        return _at(self._line_end(self._last.span.end), f"\n{line}")

    def entries(self, key: str) -> list[Table]:
        return self._table.tables(key, "entry")

    def remove(self, entry: Table) -> Splice:
        """The comments above an entry stay."""
        span = entry.span
        if span.text.startswith("{"):
            comma = _COMMA.match(self._text, span.end)
            return Splice(span.start, comma.end() if comma else span.end, "")
        end = self._line_end(_end(entry.node)) + 1
        return Splice(self._line_start(span.start), end + self._text.startswith("\n", end), "")

    def add(self, key: str, entries: Sequence[Mapping[str, Any]], gone: Sequence[Table]) -> Splice:
        """New entries take the place of the first that is gone, or else follow the others."""
        old = self._table.get(key)
        if old and old.span.text.startswith("["):
            return _at(old.span.start + 1, "".join(f"{_value(entry)}, " for entry in entries))
        if not old and (self._inline or self._lead.strip()):
            return self.set(key, entries)
        header = tomlkit.key([*self._path, key]).as_string()
        blocks = [f"[[{header}]]\n{_lines(entry)}" for entry in entries]
        if gone and not gone[0].span.text.startswith("{"):
            return _at(self._line_start(gone[0].span.start), "".join(f"{b}\n\n" for b in blocks))
        return _at(self._line_end(_end(old or self._node)), "".join(f"\n\n{b}" for b in blocks))

    def _line_start(self, offset: int) -> int:
        return self._text.rfind("\n", 0, offset) + 1

    def _line_end(self, offset: int) -> int:
        end = self._text.find("\n", offset)
        return end if end >= 0 else len(self._text)


def _holding(
    node: Node, value: Span, path: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], Object]]:
    """The table that holds a value, and the keys that lead to it."""
    if isinstance(node, Array):
        for item in node.items:
            yield from _holding(item, value, path)
    elif isinstance(node, Object):
        for key, inner in node.entries:
            if isinstance(inner, Located) and inner.span.start == value.start:
                yield path, node
            yield from _holding(inner, value, (*path, str(key.value)))


def _end(node: Node) -> int:
    inner = [value for _, value in node.entries] if isinstance(node, Object) else []
    inner += node.items if isinstance(node, Array) else ()
    return max([node.span.end, *map(_end, inner)])


def _at(offset: int, text: str) -> Splice:
    return Splice(offset, offset, text)


def _lines(entry: Mapping[str, Any]) -> str:
    def line(key: str, value: Any) -> str:
        whole = f"{key} = {_value(value)}"
        if key in _REMARKS:
            return f"# {_REMARKS[key]}\n{whole}"
        if len(whole) <= _ONE_LINE or isinstance(value, str):
            return whole
        return "\n".join([f"{key} = [", *(f"  {_value(item)}," for item in value), "]"])

    return "\n".join(line(key, value) for key, value in entry.items())


def _value(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{ " + ", ".join(f"{key} = {_value(item)}" for key, item in value.items()) + " }"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_value, value))}]"
    return tomlkit.string(str(value)).as_string()
