"""Turns a job's JSON, YAML or TOML text into a value, and finds places in it on demand."""

import json
import re
from functools import cache
from typing import Any, NoReturn

from msgspec.structs import replace

from policykit.core.errors import PolicykitError, error
from policykit.core.files import MEGABYTE
from policykit.core.source import Source, Span
from policykit.jobs.model import KeyPath, Locator
from policykit.jobs.nesting import is_deeper

MAX_JOB_BYTES = 128 * MEGABYTE
MAX_DEPTH = 100

_TAG_OR_ALIAS = re.compile(r" `[*!][^`]+`")
_LOOKS_LIKE_JSON = re.compile(r'\s*(\{\s*["}]|\[\s*[{\[\]"])')
# A comment, a Markdown fence, or the command that Terraform's wrapper on GitHub echoes.
_BEFORE_JSON = re.compile(r"\s*(//|/\*|```|\[command\])")
_CLOUDFORMATION = re.compile(r"""^["']?Resources["']?\s*:""", re.MULTILINE)
_MANIFEST = re.compile(r"""^["']?apiVersion["']?\s*:""", re.MULTILINE)
_FILLER = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


def decode(source: Source) -> tuple[Any, Locator]:
    """Several YAML documents make a list."""
    if not source.text.strip():
        raise error(f"{source.name} is empty, so there is nothing to check")
    if source.name.lower().endswith(".toml"):
        return _toml(source)
    is_json = _LOOKS_LIKE_JSON.match(source.text) and "\n---" not in source.text
    if is_json or (source.name.lower().endswith(".json") and _BEFORE_JSON.match(source.text)):
        return decode_json(source)
    return _yaml(source)


def refuse_deep_nesting(value: Any, locate: Locator) -> None:
    if is_deeper(value, MAX_DEPTH):
        raise error(f"this job is nested deeper than the limit of {MAX_DEPTH} levels", locate(()))


def decode_json(source: Source) -> tuple[Any, Locator]:
    def refuse(constant: str) -> NoReturn:
        raise ValueError(f"`{constant}` is not a number")

    try:
        value = json.loads(source.text, parse_constant=refuse)
    except json.JSONDecodeError as cause:
        help = None
        if '"@level"' in source.text[: cause.pos]:
            help = "this is the log of `terraform plan -json`: use `terraform show -json PLAN`"
        elif _BEFORE_JSON.match(source.text):
            help = "remove the comment or other text before the JSON"
        raise error(f"this is not valid JSON: {cause.msg}", source.span(cause.pos), help) from None
    except ValueError as cause:
        raise error(f"this is not valid JSON: {cause}", source.span()) from None
    except RecursionError:
        message = f"this job is nested deeper than the limit of {MAX_DEPTH} levels"
        raise error(message, source.span()) from None
    return value, _json_locator(source)


def _json_locator(source: Source) -> Locator:
    """Plans are large and most have no finding, so a container is scanned only when asked for."""
    text = source.text

    def skip(offset: int) -> int:
        filler = _FILLER.match(text, offset)
        return filler.end() if filler else offset

    @cache
    def members(start: int) -> dict[str | int, int]:
        found: dict[str | int, int] = {}
        offset = skip(start + 1)
        while text[start] in "{[" and text[offset] not in "}]":
            key: str | int = len(found)
            if text[start] == "{":
                key, offset = _DECODER.raw_decode(text, offset)
            found[key] = skip(offset)
            offset = skip(_DECODER.raw_decode(text, found[key])[1])
        return found

    def locate(path: KeyPath) -> Span:
        offset = skip(0)
        for step in path:
            if step not in members(offset):
                break
            offset = members(offset)[step]
        return source.span(offset)

    return locate


def _yaml(source: Source) -> tuple[Any, Locator]:
    from policykit.core.yaml_reader import read_yaml

    is_template = _CLOUDFORMATION.search(source.text) and not _MANIFEST.search(source.text)
    try:
        documents = read_yaml(source, cloudformation=bool(is_template))
    except UnicodeEncodeError as cause:
        raise error("this text holds half of a surrogate pair", source.span(cause.start)) from None
    except PolicykitError as cause:
        # What looks like a tag or an alias may be a password that lacks its quotes.
        problems = (replace(p, message=_TAG_OR_ALIAS.sub("", p.message)) for p in cause.problems)
        raise PolicykitError(*problems) from None
    if not documents:
        raise error(f"{source.name} holds only empty documents, so there is nothing to check")
    if len(documents) == 1:
        return documents[0].value, documents[0].span_of

    def locate(path: KeyPath) -> Span:
        first = path[0] if path and isinstance(path[0], int) else 0
        return documents[first].span_of(path[1:])

    return [document.value for document in documents], locate


def _toml(source: Source) -> tuple[Any, Locator]:
    from policykit.core.document import Array, Node, Object, plain
    from policykit.core.toml_reader import read_toml

    root = read_toml(source)

    def locate(path: KeyPath) -> Span:
        node: Node = root
        for step in path:
            if isinstance(node, Object):
                node = node.get(str(step)) or node
            elif isinstance(node, Array) and isinstance(step, int) and step < len(node.items):
                node = node.items[step]
        return node.span

    return plain(root), locate
