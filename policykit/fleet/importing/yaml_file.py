"""Reads installs from YAML: a list, a list under `installs`, or a document each."""

import json
from collections.abc import Iterator

from policykit.core.errors import error
from policykit.core.source import Source
from policykit.core.yaml_reader import YamlDocument, read_yaml
from policykit.fleet.importing.rows import FIELDS, Row, key_of

KeyPath = tuple[str | int, ...]


def yaml_rows(source: Source) -> Iterator[Row]:
    for document in read_yaml(source):
        value, path = document.value, tuple[str, ...]()
        if isinstance(value, dict) and "installs" in value:
            value, path = value["installs"] or [], ("installs",)
        if isinstance(value, list):
            yield from (_row(document, (*path, index), item) for index, item in enumerate(value))
        else:
            yield _row(document, path, value)


def _row(document: YamlDocument, path: KeyPath, install: object) -> Row:
    if not isinstance(install, dict):
        raise error("an install is a mapping, with an `id`", document.span_of(path))
    cells: dict[str, str] = {}
    for written, value in install.items():
        key, at = key_of(str(written)), (*path, written)
        if key in ("labels", "inputs") and isinstance(value, dict):
            cells |= {f"{key[:-1]}.{n}": _text(document, (*at, n), v) for n, v in value.items()}
        elif key in FIELDS and isinstance(value, dict | list):
            kind = "a mapping" if key in ("labels", "inputs") else "one value"
            raise error(f"`{key}` must be {kind}", document.span_of(at))
        else:
            cells[key] = _text(document, at, value)
    return Row(cells, document.span_of(path))


def _text(document: YamlDocument, path: KeyPath, value: object) -> str:
    """As it is written: version `1.10` is not 1.1, nor is an account an octal number."""
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, dict | list):
        return json.dumps(value)
    span = document.span_of(path)
    written = span.text.replace(":", " ").split()[-1]
    if written.startswith("*"):
        raise error("an alias can repeat only text here", span, "put the value in quotes")
    return written
