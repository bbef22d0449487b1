"""Whether a rule may read what a role's data says of one install: its name, or a witness.

Rules learn an install's values in no other way. This reads their text, and leans to yes.
"""

import re
from collections.abc import Iterator, Mapping, Sequence

from policykit.app.model import App
from policykit.checks.packages import EVENT, RulePackage, package_names, shipped_package
from policykit.core.errors import PolicykitError
from policykit.core.source import Source
from policykit.core.yaml_reader import read_yaml
from policykit.jobs.model import Facet

_ALIKE = "id|kind|cloud|enabled|capabilities"
"""The keys of a role that are the same in every install, but for its capabilities' details."""
_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.)*"|`[^`]*`)|#.*')
_PROOF = re.compile(r"witness|reason|[?*]\W*:")
_INPUT = re.compile(r'\binput\b(?!\.(?!role\b)\w)(?P<quoted>\[\s*""|,\s*\[?\s*"")?')
_ROLE_ALIAS = re.compile(r"^import input\.role$|(?<![\w.])role :?= input\.role$", re.MULTILINE)
_ONE = r"input\.role\.capabilities(?:\.\w+|\[[^\]]+\])"
_ALIKE_READ = re.compile(rf"{_ONE}\.(answer|reach)\b|input\.role\.(id|kind|cloud|enabled)\b")
_CAPABILITY_ALIAS = re.compile(
    rf"(?:some (?:\w+, )?|every (?:\w+, )?|^[\t ]+)(\w+)"
    rf"(?: in input\.role\.capabilities| := {_ONE})(?= ?[{{;]|$)",
    re.MULTILINE,
)
_NOT_CHECKED = (f"{EVENT}/", f"{Facet.CHANGES}/")
_CHECKED_TYPES = ("action", "kubernetes_manifest", "kubernetes_cluster")
_TEXT = re.compile(r'"(?:[^"\\\n]|\\.)*"|`[^`]*`|^package .*', re.MULTILINE)
_OWN_KIND = re.compile(r"installrole|policykit\.dev(/v1|[^/])", re.IGNORECASE)
_WHOLE_OBJECT = re.compile(
    rf"\bobject\b(?!\.(spec\.({_ALIKE})|metadata|kind)\b)|\brequest\b(?!\.)|@"
)


def rules_read_values(app: App, packages: Sequence[RulePackage]) -> bool:
    """The shipped rules do not, in whichever package they are."""
    shipped = {text for name in package_names() for text in shipped_package(name).files.values()}
    files = [
        (path.endswith(".rego"), text)
        for package in packages
        for path, text in package.files.items()
        if not (path.startswith(_NOT_CHECKED) or path.endswith(".toml") or text in shipped)
    ]
    for guardrail in app.guardrails:
        if guardrail.type in _CHECKED_TYPES and (source := guardrail.content.source):
            files.append((guardrail.engine == "opa", source.text))
    return any(_rego_reads(text) if is_rego else _kyverno_reads(text) for is_rego, text in files)


def _rego_reads(text: str) -> bool:
    """A role can reach another file only through one that reads it whole."""
    written = _COMMENT.sub(lambda found: found[1] or "", text)
    code = _TEXT.sub('""', written)
    code, aliases = _ROLE_ALIAS.subn("", code)
    if aliases:
        code = re.sub(r"(?<![\w.])role\b", "input.role", code)
    names = _CAPABILITY_ALIAS.findall(code)
    code = _ALIKE_READ.sub("", _CAPABILITY_ALIAS.sub("", code))
    if any(re.search(rf"(?<![\w.]){name}\b(?!\.(answer|reach)\b)", code) for name in names):
        return True
    quotes_role = re.search(r'["`]role["`]|\\u', written)
    return any(quotes_role or not found["quoted"] for found in _INPUT.finditer(code))


def _kyverno_reads(text: str) -> bool:
    if not _OWN_KIND.search(text):
        return False
    try:
        documents = read_yaml(Source("policy", text))
    except PolicykitError:
        return True
    keys = (key for document in documents for key in _keys_under_spec(document.value, depth=0))
    whole = _PROOF.search(text) or _WHOLE_OBJECT.search(text)
    return bool(whole) or not all(re.fullmatch(rf"\W*({_ALIKE})\W*", key) for key in keys)


def _keys_under_spec(value: object, depth: int) -> Iterator[str]:
    """Those of a pattern's `spec`. The policy's own is at the top."""
    if isinstance(value, list):
        yield from (key for item in value for key in _keys_under_spec(item, depth + 1))
    elif isinstance(value, Mapping):
        for key, item in value.items():
            if depth and "spec" in str(key) and isinstance(item, Mapping):
                yield from map(str, item)
            yield from _keys_under_spec(item, depth + 1)
