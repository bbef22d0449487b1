"""The scopes of an AWS call: for each kind of resource that it is checked on, whose it was."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

from policykit.clouds.aws import catalog
from policykit.evidence.activity.scopes import ANYWHERE, ID, Scope, own_name

_SLOT = re.compile(r"\$\{(\w+)\}")
_SUFFIX = re.compile(r"(namewithpath|name|identifier|id|arn|url)s?$")
_SECRETS = "arn:aws:secretsmanager:*:*:secret:"
_LONGEST = 2048
_PATHS = ("NameWithPath", "WithoutLeadingSlash")


class _Kind(NamedTuple):
    head: str
    """Its ARNs up to the name: `arn:aws:rds:*:*:db:`."""
    arn: re.Pattern[str]
    slot: str
    """What AWS calls the name: `DbInstanceName`."""
    required: bool


def scopes_of(
    action: str, arns: Iterable[str], parameters: Mapping[str, Any], install_id: str
) -> Sequence[Scope]:
    """Leans wide: a kind that the call may be checked on, and that it does not name, is open."""
    if not _kinds(action):
        return (ANYWHERE,)
    names = [("", _without_key(arn, install_id)) for arn in arns]
    # An object's ARN says more than its bucket's name.
    told = "bucketName" if names and action.startswith("s3:") else None
    for key, given in parameters.items():
        for value in () if key == told else given if type(given) is list else (given,):
            if type(value) is str and (value.startswith("arn:") or _named_by(action, key)):
                names.append((key, value[:_LONGEST]))
    # Calls mostly repeat their names. Those with many would make the cache large.
    return (_remembered if len(names) < 6 else _scopes)(action, tuple(names), install_id)


def _without_key(arn: str, install_id: str) -> str:
    """Of an object's key, nothing matters past the install id."""
    bucket, slash, key = arn.partition("/")
    if not (slash and bucket.startswith("arn:aws:s3:::")):
        return arn[:_LONGEST]
    at = key.find(install_id) if install_id not in bucket else -1
    return f"{bucket}/{key[: at + len(install_id) + 1] if at >= 0 else '*'}"[:_LONGEST]


def _scopes(action: str, names: Sequence[tuple[str, str]], install_id: str) -> Sequence[Scope]:
    kinds, found = _kinds(action), set[Scope]()
    for key, value in names:
        if value.startswith("arn:"):
            matched = ((kind, kind.arn.fullmatch(value)) for kind in kinds)
            found.update(_scope(kind, match[1], install_id) for kind, match in matched if match)
        elif kind := _named_by(action, key):
            name = value.rpartition("/")[2] if value.startswith("https://") else value
            found.update(_by_name(kind, name, install_id))
    if not any(scope.own for scope in found):
        return (ANYWHERE,)
    # With no required kind, the kinds are alternatives. So is one that covers a named one.
    # A listing is checked on what it lists too. A call through an access point would name it.
    if any(kind.required for kind in kinds) or catalog.level(action) == "list":
        named = [scope.kind for scope in found]
        heads = (kind.head for kind in kinds if not kind.head.endswith(":accesspoint/"))
        found.update(Scope(head) for head in heads if not any(n.startswith(head) for n in named))
    return tuple(found)


_remembered = lru_cache(maxsize=4096)(_scopes)


def fits(action: str, arn: str) -> bool:
    """Whether the ARN is of a kind that the action is known to be checked on."""
    return any(kind.arn.fullmatch(arn) for kind in _kinds(action))


def _by_name(kind: _Kind, name: str, install_id: str) -> list[Scope]:
    if kind.slot.endswith(_PATHS[1]):
        name = name.removeprefix("/")
    scope = _scope(kind, name, install_id)
    # A call names a role without the path that its ARN has.
    pathless = kind.slot.endswith(_PATHS[0]) and scope.own and not scope.name.startswith("*")
    return [scope, Scope(f"{kind.head}*/", scope.name)] if pathless else [scope]


def _scope(kind: _Kind, name: str, install_id: str) -> Scope:
    pattern = own_name(name, install_id)
    if kind.head == _SECRETS and pattern.startswith(ID) and pattern != f"{ID}*":
        # The customer's secrets start with the id too, so the next word is kept.
        word = re.match(r"[A-Za-z]+(?![A-Za-z0-9])", name[len(install_id) + 1 :])
        pattern = f"{pattern[:-1]}{word[0] if word else ''}*"
    return Scope(kind.head, pattern)


@cache
def _kinds(name: str) -> tuple[_Kind, ...]:
    if (action := catalog.action(name)) is None:
        return ()
    formats = [(arn, kind.required) for kind in action.resource_types for arn in kind.arns]
    formats += ((arn, False) for arn in catalog.unlisted_arns(action) if formats)
    kinds = [_kind(*each) for each in formats]
    return tuple(filter(None, kinds)) if all(kinds) else ()


def _kind(arn: str, required: bool) -> _Kind | None:
    fields = arn.split(":", 5)
    if len(fields) < 6 or "$" in fields[2]:
        return None
    _, _, service, region, account, rest = fields
    before, slot, *_ = (*_SLOT.split(rest), "")
    head = f"arn:aws:{service}:{region and '*'}:{account and '*'}:{before.partition('*')[0]}"
    runs = [re.escape(run) for run in _SLOT.split(rest[len(before) :])[::2]]
    # Each run between two slots is taken where it first fits, so that no name is slow to match.
    middle = "".join(f"(?>.+?{run})" for run in runs[1:-1])
    tail = f"{middle}.+{runs[-1]}" if slot else ""
    regex = f"arn:[^:]*:{re.escape(service)}:[^:]*:[^:]*:{re.escape(before)}({tail})"
    return _Kind(head, re.compile(regex, re.DOTALL), slot, required)


@lru_cache(maxsize=16384)
def _named_by(action: str, key: str) -> _Kind | None:
    """The kind whose name a request parameter holds. An ARN with an id in it is not named so."""
    kinds = [k for k in _kinds(action) if not k.slot.endswith("Id") or k.head == _SECRETS]
    if key.lower() in ("name", "names"):
        required = [kind for kind in _kinds(action) if kind.required] or _kinds(action)
        return required[0] if len(required) == 1 and required[0] in kinds else None
    stem = _SUFFIX.sub("", key.lower())
    alike = [kind for kind in kinds if _SUFFIX.sub("", kind.slot.lower()) == stem]
    return next(iter(sorted(alike, key=lambda kind: not kind.required)), None)
