"""Takes credentials that were written into an app's config out of its copy.

The loader has already masked what is declared sensitive. Scripts, manifests, rules and policies
are never touched: they are what is under review.
"""

import hashlib
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

from policykit.app.model import App
from policykit.core.document import Array, Located, Node, Object
from policykit.core.errors import PolicykitError
from policykit.core.source import Source, Span
from policykit.core.toml_reader import read_toml

_MASK = "********"
_WORD = "(?:password|passwd|token|(?:api|private|secret|access)_?key|client_?secret|webhook_url)"
_NAME = rf"[\w.-]*{_WORD}"
_LITERAL = r"(?![a-z]+(?:[\s\"']|$)|\*{8})[^\s\"'{}$#|>&][^\n\"'{}$]{2,}?"
"""In a values file a plain word is a flag, a placeholder or the name of a key, and stays."""
_SETTING = re.compile(
    rf"""^[ \t-]*["']?{_NAME}["']? *[:=] *["']?({_LITERAL})["']? *(?:#.*)?$""", re.I | re.M
)
_IN_URL = re.compile(
    r"https?://(?!\*{8})([^/@\s{}$]+)@|[?&](?:\w*token|sig)=(?!\*{8})([^&\s\"'{}$]+)", re.I
)
_CODE_KEYS = ("command", "inline_contents", "manifest")


def masked_texts(app: App) -> dict[str, str]:
    """By name, the files that hold a credential, without it."""
    steps = chain(*(action.steps for action in app.actions), *(book.steps for book in app.runbooks))
    contents = [
        *(step.script for step in steps),
        *(component.manifest for component in app.components),
        *(guardrail.content for guardrail in app.guardrails),
    ]
    judged = {c.source.name for c in contents if c and c.source and c.reference}
    judged |= {policy.span.file for role in app.roles for policy in (role, *role.policies)}
    found = {}
    for source in (source for source in app.sources if source.name not in judged):
        if places := sorted(set(_places(source)), reverse=True):
            text = source.text
            for start, end in places:
                text = text[:start] + _stand_in(text[start:end]) + text[end:]
            found[source.name] = text
    return found


def _stand_in(value: str) -> str:
    """A slow digest stays, so that a changed value is still a change that needs approval."""
    digest = hashlib.scrypt(value.encode(), salt=b"policykit", n=2**14, r=8, p=1, dklen=16)
    return _MASK + digest.hex()


def _places(source: Source) -> Iterator[tuple[int, int]]:
    if source.name.endswith((".tfvars", ".yaml", ".yml")):
        yield from (setting.span(1) for setting in _SETTING.finditer(source.text))
    elif source.name.endswith(".toml") and re.search(f"{_WORD}|@|sig=", source.text, re.I):
        with suppress(PolicykitError):
            yield from _in_toml("", read_toml(source))


def _in_toml(key: str, node: Node) -> Iterator[tuple[int, int]]:
    if isinstance(node, Array):
        for item in node.items:
            yield from _in_toml(key, item)
    elif isinstance(node, Object):
        named = node.get("name")
        name = str(named.value) if isinstance(named, Located) else ""
        for own, value in node.entries:
            yield from _in_toml(name if own.value == "value" else str(own.value), value)
    elif isinstance(node.value, str) and key.lower() not in _CODE_KEYS:
        yield from _in_string(key, node.value, node.span)


def _in_string(key: str, value: str, span: Span) -> Iterator[tuple[int, int]]:
    if re.fullmatch(_NAME, key, re.I) and value and "{{" not in value and _MASK not in value:
        quotes = 3 if span.text.startswith(('"""', "'''")) else 1
        yield span.start + quotes, span.end - quotes
    elif "\n" not in value:
        for part in _IN_URL.finditer(span.text):
            start, end = part.span(part.lastindex or 0)
            yield span.start + start, span.start + end
