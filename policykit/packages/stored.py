"""Reads the TOML files of packaging into their types, with the line of a mistake."""

import re
from typing import TypeVar

import msgspec

from policykit.core.document import Array, Located, Node, Object, plain
from policykit.core.errors import did_you_mean, error
from policykit.core.source import Source
from policykit.core.toml_reader import read_toml

FORMAT = 1
T = TypeVar("T", bound=msgspec.Struct)
_FORMS = {
    "name": "use lower-case letters, digits and single hyphens",
    "version": 'write it as "1.2.0" or "1.2.0-rc.1"',
}


def read_stored(source: Source, kind: type[T]) -> T:
    table = read_toml(source)
    written = table.get("format")
    if written and not (isinstance(written, Located) and written.value == FORMAT):
        message = f"this release reads only `format = {FORMAT}`"
        raise error(message, written.span, "use a newer policykit")
    try:
        return msgspec.convert(plain(table), kind)
    except msgspec.ValidationError as cause:
        reason, _, path = str(cause).partition(" - at `$")
    steps = re.findall(r"\w+", path)
    node = _at(table, steps)
    if unknown := re.search("unknown field `(.*)`", reason, re.DOTALL):
        help = None if steps else did_you_mean(unknown[1], kind.__struct_encode_fields__)
        raise error(f"unknown key `{unknown[1]}`", _at(node, [unknown[1]]).span, help)
    if missing := re.search("missing required field (`.*`)", reason):
        raise error(f"{missing[1]} is missing", node.span)
    key = next((step for step in steps[::-1] if not step.isdigit()), source.name)
    if key in _FORMS:
        raise error(f"this cannot be a `{key}`", node.span, _FORMS[key])
    raise error(f"`{key}` is not valid: {reason[0].lower()}{reason[1:]}", node.span)


def _at(node: Node, steps: list[str]) -> Node:
    for step in steps:
        if isinstance(node, Array):
            node = node.items[int(step)]
        elif isinstance(node, Object):
            node = node.get(step) or node
    return node
