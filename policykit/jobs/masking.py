"""Keeps a job's secret values out of findings, whatever a rule puts in its message."""

import json
import re
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import filterfalse
from typing import Any

from msgspec.structs import replace

from policykit.core.findings import Finding
from policykit.jobs.nesting import levels

MASK = "(sensitive)"
_SHORTEST = 4
"""Masking shorter values, such as "1" or "yes", would garble messages and hide nothing."""
_LINE = 16
"""A shorter line of a secret file, such as `kind: Config`, is mostly its syntax."""
_ESCAPED = re.compile(r'[^ -~]|["\\&<>]')
_AS_GO = str.maketrans({"&": r"\u0026", "<": r"\u003c", ">": r"\u003e"})
_SECRET_NAME = re.compile(
    r"(?:password|passwd|secret|token|(?:api|private|secret|access)_?key|secret_?(?:string|data))$",
    re.IGNORECASE,
)
# More of the names of variables. The word must come last, or `TOKEN_ISSUER` would garble messages.
_SECRET_VARIABLE = re.compile(
    r"(?:PASSWORD|PASSPHRASE|SECRET|TOKEN|_PWD|(?:^|_)(?:PASS|PAT|DSN|CREDENTIALS?)"
    r"|(?:API|PRIVATE|SECRET|ACCESS|SIGNING|ENCRYPTION|MASTER|LICENSE|SSH|DEPLOY)_?KEY)"
    r"(?:_(?:PROD|PRODUCTION|STAGING|DEV|TEST|OLD|NEW|BASE|BASE64|B64|V?\d+))?\d?$"
)


def strings(value: Any) -> Iterator[str]:
    """Every string and number in a JSON value, keys aside, as a message would show it."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings(item)
    elif value is not None and not isinstance(value, bool):
        yield str(value)


def named_secrets(value: Any) -> Iterator[str]:
    """The strings whose key, or whose `name` beside them, says that they are secret."""
    mappings = [holder for level in levels(value) for holder in level if type(holder) is dict]
    keys = {key for key in set().union(*mappings) if key == "value" or _is_secret_name(str(key))}
    for mapping in filterfalse(keys.isdisjoint, mappings) if keys else ():
        for key in keys.intersection(mapping):
            named = key != "value" or _is_secret_name(str(mapping.get("name")))
            if named and isinstance(mapping[key], str):
                yield mapping[key]


@lru_cache(maxsize=4096)
def _is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(name) or _SECRET_VARIABLE.search(name))


def masked(
    findings: Sequence[Finding], secrets: Iterable[str], names: Container[str] = ()
) -> list[Finding]:
    """`names` are the subjects that come from the job's structure, and not from a rule."""
    hide = masker(secrets)
    return [
        replace(
            finding,
            subject=finding.subject if finding.subject in names else hide(finding.subject),
            message=hide(finding.message),
            help=finding.help and hide(finding.help),
            notes=tuple(map(hide, finding.notes)),
        )
        for finding in findings
    ]


def masker(secrets: Iterable[str]) -> Callable[[str], str]:
    forms = {form for secret in secrets for form in _forms(secret)}
    if not forms:
        return str
    by_start: dict[str, list[str]] = {}
    for form in sorted(forms, key=len, reverse=True):
        by_start.setdefault(form[:_SHORTEST], []).append(form)

    @cache
    def hide(text: str) -> str:
        """Takes time in proportion to the text, however many secrets there are."""
        pieces, hidden_to = [], 0
        for index, char in enumerate(text):
            candidates = by_start.get(text[index : index + _SHORTEST], ())
            length = next((len(form) for form in candidates if text.startswith(form, index)), 0)
            if index >= hidden_to:
                pieces.append(MASK if length else char)
            hidden_to = max(hidden_to, index + length)
        return "".join(pieces)

    return hide


def _forms(secret: str) -> Iterator[str]:
    """A value may be printed bare, trimmed, quoted inside an object, or with its lines indented."""
    texts = {secret, secret.strip()}
    if "\n" in secret:
        texts.update(line for line in map(str.strip, secret.split("\n")) if len(line) >= _LINE)
    for text in texts:
        if len(text) >= _SHORTEST and text not in ("true", "false", "null"):
            yield text
            if _ESCAPED.search(text):
                quoted = json.dumps(text, ensure_ascii=False)[1:-1]
                yield from (quoted, quoted.translate(_AS_GO), json.dumps(text)[1:-1])
