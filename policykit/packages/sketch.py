"""A plan sketched from Terraform's source, with no provider or account.

What is not a literal is unknown. It finds mistakes early; the real plan is judged at deployment.
"""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

import hcl2
from hcl2.utils import SerializationOptions
from lark.exceptions import LarkError

from policykit.core.errors import error
from policykit.core.published import Data
from policykit.core.source import Source
from policykit.jobs.model import Job, JobType

_BLOCK = "__is_block__"
_META = (_BLOCK, "count", "for_each", "depends_on", "lifecycle", "provider", "dynamic")
_REFERENCE = re.compile(r"\b[a-z]\w*(?:\.[A-Za-z_][\w-]*)+")
_OPTIONS = {"strip_string_quotes": True, "preserve_heredocs": False, "with_comments": False}


def sketch(sources: Sequence[Source]) -> tuple[Job, list[str]]:
    """The plan of one module's files, and the addresses of what it does not show."""
    changes, configured, places, unseen = [], [], [], []
    for source in sources:
        document = _parsed(source)
        unseen += [f"module.{name}" for call in document.get("module", ()) for name in call]
        for kind, name, body in _resources(document, source):
            named = {"address": f"{kind}.{name}", "mode": "managed", "type": kind, "name": name}
            own = {key: value for key, value in body.items() if key not in _META}
            change = {"actions": ["create"], "after": _known(own), "after_unknown": _unknown(own)}
            changes.append({**named, "change": change})
            configured.append({**named, "expressions": _expressions(own)})
            heading = re.search(rf"resource\W+{re.escape(kind)}\W+{re.escape(name)}\b", source.text)
            places.append(source.span(*heading.span()) if heading else source.span())
            if '"dynamic": [' in json.dumps(body):
                unseen.append(f"the dynamic blocks of {kind}.{name}")
    plan = {
        "format_version": "1.2",
        "resource_changes": changes,
        "configuration": {"root_module": {"resources": configured}},
    }
    return Job(
        payload=plan,
        type=JobType.TERRAFORM_MODULE,
        locate=lambda path: places[path[1]] if path[1:] and isinstance(path[1], int) else None,
    ), unseen


def _parsed(source: Source) -> Data:
    try:
        document = hcl2.loads(source.text, serialization_options=SerializationOptions(**_OPTIONS))
    except (LarkError, RuntimeError) as cause:
        place = source.span(max(getattr(cause, "pos_in_stream", 0) or 0, 0))
        raise error("this cannot be read as Terraform", place) from None
    for key in ("resource", "module"):
        blocks = document.get(key, [])
        if not (isinstance(blocks, list) and all(isinstance(block, dict) for block in blocks)):
            raise error(f"`{key}` must be a block", source.span())
    return document


def _resources(document: Data, source: Source) -> Iterator[tuple[str, str, Data]]:
    for block in document.get("resource", ()):
        for kind, named in block.items():
            for name, body in named.items() if isinstance(named, dict) else [("", None)]:
                if not (isinstance(body, dict) and _BLOCK in body):
                    raise error("a `resource` needs a type and a name", source.span())
                yield kind, name, body


def _is_expression(value: Any) -> bool:
    return isinstance(value, str) and ("${" in value or "%{" in value)


def _known(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _known(item) for key, item in value.items() if key != _BLOCK}
    if isinstance(value, list):
        return list(map(_known, value))
    return None if _is_expression(value) else value


def _unknown(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _unknown(item) for key, item in value.items() if key != _BLOCK}
    return list(map(_unknown, value)) if isinstance(value, list) else _is_expression(value)


def _expressions(block: Data) -> Data:
    return {key: _expression(value) for key, value in block.items() if key != _BLOCK}


def _expression(value: Any) -> Any:
    if (
        isinstance(value, list)
        and value
        and all(isinstance(v, dict) and _BLOCK in v for v in value)
    ):
        return list(map(_expressions, value))
    if not _is_expression(text := json.dumps(value)):
        return {"constant_value": value}
    return {"references": _REFERENCE.findall(text)}
