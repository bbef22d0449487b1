"""Reads Azure's activity log."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from policykit.app.install import Install
from policykit.app.roles import AzureScope, Role
from policykit.clouds.azure import layout
from policykit.clouds.azure.catalog import catalog
from policykit.core.template import fill
from policykit.evidence.activity.callers import Callers
from policykit.evidence.activity.model import Call, Caller, Entry, Outcome
from policykit.evidence.activity.scopes import ANYWHERE, ID, Scope

OWN_GROUP = Scope(AzureScope.RESOURCE_GROUP, f"{ID}*")

_IDENTITY = re.compile(r"/subscriptions/([^/]+)/.*/userAssignedIdentities/([^/]+)", re.IGNORECASE)
_VERBS = {"write": "create update write put set add", "delete": "delete remove", "read": "get read"}


class ActivityLog:
    title = "the Azure activity log"
    column = "operation name"

    def __init__(self, roles: Sequence[Role], install: Install) -> None:
        names = [(r.id, name) for r in roles for name in (layout.identity_name(r), r.name.value)]
        self._callers = Callers(install, names)
        self._caller = lru_cache(maxsize=4096)(self._principal)

    def record(self, record: Mapping[str, Any]) -> Entry:
        """The CLI, PowerShell and diagnostic settings each spell and nest the fields their way."""
        fields = _lower(record) | _lower(record.get("identity"))
        authorization, claims = _lower(fields.get("authorization")), fields.get("claims")
        claims = claims.get("Content", claims) if isinstance(claims, dict) else {}
        identity = claims.get("xms_mirid") if isinstance(claims, dict) else None
        operation = _text(authorization.get("action") or fields.get("operationname"))
        if not operation:
            raise ValueError("it has no `operationName`")
        caller = self._caller(_text(identity or fields.get("caller")))
        time = _text(fields.get("eventtimestamp") or fields.get("time"))
        if caller.role is None or _text(fields.get("category")).lower() == "policy":
            return Entry(caller, time)
        keys = ("status", "substatus", "resulttype", "resultsignature")
        status = " ".join([_text(fields[key]) for key in keys if key in fields])
        status += _text(_lower(fields.get("properties")).get("statuscode"))
        resource = _text(authorization.get("scope") or fields.get("resourceid"))
        return Entry(caller, time, [_call(operation, "", status, resource, caller)])

    def row(self, row: Mapping[str, str]) -> Entry:
        if not (operation := row["operation name"]):
            raise ValueError("it has no operation name")
        caller, time = self._caller(row.get("event initiated by", "")), row.get("time", "")
        if caller.role is None or row.get("event category", "").lower() == "policy":
            return Entry(caller, time)
        cells = (row.get(key, "") for key in ("resource type", "status", "resource group"))
        kind, status, group = cells
        return Entry(
            caller, time, [_call(operation, kind, status, f"/resourceGroups/{group}", caller)]
        )

    def _principal(self, name: str) -> Caller:
        found = _IDENTITY.fullmatch(name)
        return self._callers.named(*((found[2], found[1]) if found else (name or "nobody",)))


def scope_of(resource: str, install_id: str) -> Scope:
    return OWN_GROUP if install_id and _group(install_id) in f"{resource.lower()}/" else ANYWHERE


@lru_cache(maxsize=4096)
def _group(install_id: str) -> str:
    return f"/resourcegroups/{fill(layout.RESOURCE_GROUP, lambda _: install_id)}/".lower()


def _call(name: str, kind: str, status: str, resource: str, caller: Caller) -> Call:
    operation, status = _operation(name, kind), status.lower()
    if "forbidden" in status or "unauthorized" in status:
        return Call(operation or name, Outcome.DENIED)
    if operation is None:
        return Call(name, Outcome.UNMAPPED)
    outcome = Outcome.STARTED if "start" in status else Outcome.USED
    return Call(operation, outcome, [scope_of(resource, caller.install_id)])


@lru_cache(maxsize=16384)
def _operation(name: str, kind: str) -> str | None:
    """The portal gives only a title, such as "List Storage Account Keys", and a resource type."""
    if catalog().planes(name):
        return catalog().spelling(name)
    words = [word.removesuffix("s") for word in re.findall("[a-z]+", name.lower())[:12]]
    if not (kind and words):
        return None
    spelt = re.compile("".join(f"(?:{word}s?)?" for word in words) + "/action")
    prefix = f"{kind.lower()}/"
    found = [n for n in catalog().under(prefix) if spelt.fullmatch(n.removeprefix(prefix))]
    found.sort(key=len, reverse=True)
    found += (prefix + verb for verb, starts in _VERBS.items() if words[0] in starts.split())
    return next((catalog().spelling(each) for each in found if catalog().planes(each)), None)


def _lower(value: Any) -> dict[str, Any]:
    return {key.lower(): inner for key, inner in value.items()} if isinstance(value, dict) else {}


def _text(value: Any) -> str:
    """A string, or one that comes with its translation."""
    if isinstance(value, dict):
        value = value.get("value") or value.get("Value")
    return value if isinstance(value, str) else ""
