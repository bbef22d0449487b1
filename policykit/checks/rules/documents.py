"""Reads Rego and data files as `opa eval -d` and `opa test` do."""

import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from policykit.core.errors import error
from policykit.core.files import read_source
from policykit.core.litter import without_litter
from policykit.core.source import Source
from policykit.engines.rego import loads
from policykit.jobs.decoding import MAX_JOB_BYTES

_YAML = (".yaml", ".yml")


def read_value(source: Source) -> Any:
    """JSON, whose numbers keep all their digits, or the first document of a YAML file."""
    if source.name.lower().endswith(_YAML):
        from policykit.core.yaml_reader import read_yaml

        return next((document.value for document in read_yaml(source)), {})
    try:
        return loads(source.text)
    except json.JSONDecodeError as cause:
        raise error(f"this is not valid JSON: {cause.msg}", source.span(cause.pos)) from None
    except (ValueError, RecursionError) as cause:
        raise error(f"this JSON cannot be read: {cause}", source.span()) from None


def read_bundle(
    paths: Iterable[Path], ignored: Callable[[Path, Source], bool] | None = None
) -> tuple[list[Source], dict[str, Any]]:
    """The modules, and `data`. In a directory, a data file's folders are its keys."""
    modules: dict[Path, Source] = {}
    data: dict[str, Any] = {}
    for path, keys in (found for root in paths for found in _files(root)):
        source = read_source(path, limit=MAX_JOB_BYTES)
        if path.suffix.lower() == ".rego":
            modules[path.resolve()] = source
            continue
        if ignored and ignored(path, source):
            continue
        value = read_value(source)
        for key in reversed(keys):
            value = {key: value}
        _merge(data, value, source)
    return list(modules.values()), data


def _files(root: Path) -> Iterator[tuple[Path, tuple[str, ...]]]:
    if not root.is_dir():
        yield root, ()
    for path in without_litter(root.rglob("*")):
        if path.suffix.lower() in (".rego", ".json", *_YAML) and path.is_file():
            yield path, path.parent.relative_to(root).parts


def _merge(data: dict[str, Any], value: Any, source: Source) -> None:
    if not isinstance(value, dict):
        raise error(f"{source.name} must hold an object to be part of `data`")
    for key, item in value.items():
        if key not in data:
            data[key] = item
        elif isinstance(data[key], dict) and isinstance(item, dict):
            data[key] = dict(data[key])
            _merge(data[key], item, source)
        else:
            message = f"{source.name} sets `{key}`, which another data file sets too"
            raise error(message, help="name only the rules and their data, not all of an app")
