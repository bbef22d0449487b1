"""Fills in the names of resources, and places GCP's and Azure's calls on them."""

import re
from collections.abc import Callable, Iterable, Iterator

from policykit.app.roles import CloudName
from policykit.core.template import ACCOUNT_ID, REGION, Text, join
from policykit.evidence.needs import Change, Need
from policykit.evidence.plans import tables
from policykit.evidence.plans.steps import Step
from policykit.evidence.plans.tables import Call

ACCOUNT, PLACE = "\0account", "\0region"
"""Stand for the install's account and region, in a name that is still being put together."""

_VARIABLES = {ACCOUNT: ACCOUNT_ID, PLACE: REGION}
_GROUP = re.compile(r"/subscriptions/[^/]+(/resourceGroups/[^/]+)?", re.IGNORECASE)


def filled(template: str, value: Callable[[str], str | None]) -> str:
    """`{name}` is an attribute. Unknown, it is `*`, after `name_prefix` if there is one."""

    def part(slot: re.Match[str]) -> str:
        text = value(slot[2]) or f"{value(f'{slot[2]}_prefix') or ''}*"
        return slot[1] + (text.removeprefix("/") if slot[1] else text)

    return re.sub(r"\*+", "*", re.sub(r"(/?)\{([\w.]+)\}", part, template))


def as_text(name: str) -> Text:
    return join(*(_VARIABLES.get(p, p) for p in re.split(f"({ACCOUNT}|{PLACE})", name)))


def named_needs(cloud: CloudName, step: Step, calls: Iterable[Call]) -> Iterator[Need]:
    for call in dict.fromkeys(calls):
        name = _gcp(step, call.action) if cloud is CloudName.GCP else _azure(step, call.action)
        yield Need(
            cloud=cloud,
            action=call.action,
            resource=as_text(name),
            context=_context(step, call.action),
            address=step.address,
            change=step.change,
            attribute=call.attribute,
            certain=call.certain,
        )


def _context(step: Step, action: str) -> dict[str, Text | None]:
    entry = tables.entry(step.key)
    keys = entry.context if entry and action.endswith(".setIamPolicy") else {}
    return {key: value for key, path in keys.items() if (value := step.text(path))}


def _gcp(step: Step, permission: str) -> str:
    """The name as a binding's condition sees it, where Google documents that."""
    from policykit.clouds.gcp.resources import kinds

    if (entry := tables.entry(step.key)) is None or not entry.resource:
        return "*"
    # Conditions see a project's number in some names, and its id in others.
    name = filled(entry.resource, lambda path: (step.text(path) or "").rpartition("/")[2])
    formats = (re.sub(r"\{\w+\}", "[^/]+", k.name) for k in kinds(permission) if k.name)
    return name if any(re.fullmatch(each, name) for each in formats) else "*"


def _azure(step: Step, operation: str) -> str:
    """The resource's id, or else a pattern for all that is in its resource group."""
    if step.change is not Change.CREATE and _GROUP.match(known := step.text("id") or ""):
        return known
    if _GROUP.match(scope := step.text("scope") or ""):
        return scope
    is_group = step.type == "azurerm_resource_group"
    if group := step.text("name" if is_group else "resource_group_name"):
        # A network that it joins, say, may be in another group.
        if not operation.endswith(("/join/action", "/assign/action")):
            return f"/subscriptions/{ACCOUNT}/resourceGroups/{group}" + ("" if is_group else "/*")
        return "*"
    parents = (step.text(name) or "" for name in step.values if name.endswith("_id"))
    groups = {found[0] for found in map(_GROUP.match, parents) if found}
    return f"{groups.pop()}/*" if len(groups) == 1 else "*"
