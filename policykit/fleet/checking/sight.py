"""What the text of an app's roles and promises can see of an install's values."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from msgspec import Struct
from msgspec.structs import asdict, replace

from policykit.app.expressions import read_expression
from policykit.app.model import App
from policykit.app.roles import AwsManagedPolicy
from policykit.app.state import variable_at
from policykit.checks.packages import RulePackage
from policykit.checks.settings import app_settings
from policykit.clouds.aws import catalog
from policykit.clouds.native import native
from policykit.core.document import Object
from policykit.core.source import Source, Span
from policykit.core.template import (
    ACCOUNT_ID,
    INSTALL_ID,
    Template,
    Text,
    Variable,
    VariableKind,
    fill,
    parts,
    variables,
)

_PROSE = {"description", "display_name", "reason"}
_ACTIONS = re.compile(r"\A(?!.*/condition/).*/(not)?actions?\Z")
# What the provers spell of their own accord.
_BUILT_IN = (
    "arn:aws:iam role policy secret secretsmanager aws-service-role runner boundary i- lt-",
    "subscriptions resourcegroups providers vaults secrets rg projects versions example",
)
# A quote opens a string in a condition, which may be compared as a prefix or a suffix.
_OPEN = r"""[*?"'$}]"""
_RUN = re.compile(rf"(?:(?<={_OPEN})())?([a-z0-9]+)(?:(?={_OPEN})())?")
# `?*` asks only for some text, and six at the end of a secret's ARN fall on its random suffix.
_COUNTS = re.compile(r"\?(?!\*)")
_SECRET_SUFFIX = "-??????"
_NO_SECRET_SUFFIX = re.compile(r":secret:.*\0[^*]{0,6}\Z")
_COMPARED = re.compile(r"[/:](numeric|date|(not)?ipaddress|bool|null|binary)[^/]*/")
_RESOURCE = re.compile(r"/(not)?resources?\Z")
_NAME_IN_ARN = re.compile(r"arn:[^:]+:(s3:::|[^:]+:[^:]*:[^:]*:[\w-]+[/:])")
_NAME_IN_PATH = re.compile(r"""(projects/[^/'"]+/\w+|resourceGroups)/[\w\0-]*\Z""")
_OPAQUE_KEY = re.compile(r"[/:]string[^/]*/.*(tag/.*|sourcevpce?|externalid|orgid|s3:prefix)\Z")

Placed = tuple[str, Text]
"""A text, after the keys that lead to it: `/policies/document/statement/resource`."""


class Run(Struct, frozen=True):
    """Letters and digits in a pattern. On an open side, a word that matches may go on."""

    text: str
    open_before: bool
    open_after: bool


class Sight(Struct, frozen=True):
    """Patterns tell two values apart only by the letters and digits that they spell out."""

    runs: frozenset[Run]
    literals: str
    """All the text in which a value could be found, in lower case."""
    read: frozenset[Variable]
    exact: frozenset[Variable]
    """Those that are more than a name to something: an expression reads them, say."""
    joined: frozenset[Variable]
    """Those that run into other text, so that their words are not their own."""
    whole: frozenset[Variable]
    """The inputs that are a whole resource somewhere."""
    counts: bool
    """Whether a pattern could count the characters of a value."""

    @classmethod
    def of(cls, app: App, packages: Sequence[RulePackage]) -> "Sight":
        promised = [source for package in packages for source in package.promises(app.cloud)]
        settings = [app_settings(replace(app, settings=own)) for own in (app.settings, *promised)]
        names = [secret.name for secret in app.secrets]
        placed = set(_texts([app.roles, native(app).roles, names, settings, _BUILT_IN]))
        # No value stands where an action does, or else it is exact.
        patterns = {text for path, text in placed if not _ACTIONS.search(path)}
        named = variables(text for _, text in placed)
        computed = {read for variable in named for read in _in_expression(variable)}
        whole = [text for path, text in placed if _RESOURCE.search(path) and not parts(text)[1:]]
        return cls(
            frozenset(run for text in patterns for run in _runs(fill(text, lambda _: "*"))),
            "\n".join({_marked(text).lower() for _, text in placed}),
            frozenset([*named, *computed]),
            frozenset([*computed, *(one for place in placed for one in _more_than_names(*place))]),
            frozenset(variable for text in patterns for variable in _joined(text)),
            frozenset(variables(whole)),
            any(_counts(_marked(text)) for text in patterns),
        )


def _texts(value: object, path: str = "") -> Iterator[Placed]:
    if isinstance(value, str | Template):
        yield path.removesuffix("/value"), value
    elif isinstance(value, int):
        yield path, str(value)
    elif isinstance(value, list | tuple):
        yield from (text for item in value for text in _texts(item, path.removesuffix("/items")))
    elif isinstance(value, Object | dict):
        for key, item in value.items() if isinstance(value, dict) else value.entries:
            [(_, name)] = _texts(key)
            yield f"{path}/", name
            yield from _texts(item, f"{path}/{name}".lower())
    elif isinstance(value, Struct) and not isinstance(value, Span):
        for key in asdict(value).keys() - _PROSE:
            yield from _texts(getattr(value, key), f"{path}/{key}")
        if isinstance(value, AwsManagedPolicy):
            managed = catalog.managed_policy(str(value.managed_name.value))
            yield from _texts(managed and managed.document, path)


def _marked(text: Text) -> str:
    return fill(text, lambda _: "\0")


def _runs(pattern: str) -> Iterator[Run]:
    for run in _RUN.finditer(pattern.lower()):
        yield Run(run[2], run[1] is not None, run[3] is not None)


def _counts(pattern: str) -> bool:
    bare = pattern.removesuffix(_SECRET_SUFFIX) if ":secret:" in pattern else pattern
    return bool(_COUNTS.search(bare) or _NO_SECRET_SUFFIX.search(pattern))


def _in_expression(variable: Variable) -> Iterable[Variable]:
    """Any other variable stays one whatever is filled in: a path, or a random value."""
    source = variable.name
    if variable.kind is not VariableKind.EXPRESSION or not source.endswith("}}"):
        return ()
    return map(variable_at, read_expression(source, Source("role", source).span()).paths)


def _more_than_names(path: str, text: Text) -> Iterator[Variable]:
    """An input could be an action, a service or an effect, so it is a name only in some places."""
    compared = _COMPARED.search(path)
    if compared and compared[1] in ("numeric", "date"):
        yield from (v for v, key in ((ACCOUNT_ID, "account"), (INSTALL_ID, "tag")) if key in path)
    if compared or _ACTIONS.search(path):
        yield from variables([text])
        return
    before = ""
    for part in parts(text):
        if isinstance(part, Variable) and part.kind is VariableKind.INPUT:
            in_resource = _RESOURCE.search(path) and (
                _NAME_IN_ARN.match(before) or len(parts(text)) == 1
            )
            if not (in_resource or _NAME_IN_PATH.search(before) or _OPAQUE_KEY.search(path)):
                yield part
        before += _marked(Template((part,)))


def _joined(text: Text) -> Iterator[Variable]:
    for left, right in pairwise(parts(text)):
        ends = (
            left[-1] if isinstance(left, str) else "x",
            right[0] if isinstance(right, str) else "x",
        )
        if "".join(ends).isalnum():
            yield from (part for part in (left, right) if isinstance(part, Variable))
