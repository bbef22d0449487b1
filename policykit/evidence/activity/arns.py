"""The scopes of an AWS call: for each kind of resource that it is checked on, whose it was."""

import re
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from typing import Any, NamedTuple

from policykit.clouds.aws import catalog
from policykit.evidence.activity.scopes import ANYWHERE, ID, Scope, own_name

_SLOT = re.compile(r"\$\{(\w+)\}")
_SUFFIX = re.compile(r"(namewithpath|name|identifier|id|arn|url)s?$")
_SECRETS = "arn:aws:secretsmanager:*:*:secret:"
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
) -> list[Scope]:
    """Leans wide: a kind that the call may be checked on, and that it does not name, is open."""
    kinds, found, arns = _kinds(action), set(), list(arns)
    for key, given in parameters.items() if kinds else ():
        for value in given if isinstance(given, list) else (given,):
            if not isinstance(value, str):
                continue
            if value.startswith("arn:"):
                arns.append(value)
            elif kind := _named_by(action, key):
                name = value.rpartition("/")[2] if value.startswith("https://") else value
                found.update(_by_name(kind, name, install_id))
    for arn in arns:
        for kind in kinds:
            if match := kind.arn.fullmatch(arn):
                found.add(_scope(kind, match[1], install_id))
    if not any(scope.own for scope in found):
        return [ANYWHERE]
    # With no required kind, the kinds are alternatives. So is one that covers a named one.
    if any(kind.required for kind in kinds):
        named = [scope.kind for scope in found]
        found.update(Scope(k.head) for k in kinds if not any(n.startswith(k.head) for n in named))
    return list(found)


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
    tail = ".+".join(map(re.escape, _SLOT.split(rest[len(before) :])[::2]))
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
