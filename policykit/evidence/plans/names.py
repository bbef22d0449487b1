"""Fills in the names of resources, and places GCP's and Azure's calls on them."""

import re
from collections.abc import Callable, Iterable, Iterator

from policykit.app.roles import CloudName
from policykit.core.template import ACCOUNT_ID, REGION, Text, join
from policykit.evidence.needs import Change, Need
from policykit.evidence.plans import tables
from policykit.evidence.plans.steps import Plan, Step
from policykit.evidence.plans.tables import Call

ACCOUNT, PLACE = "\0account", "\0region"
"""Stand for the install's account and region, in a name that is still being put together."""

_VARIABLES = {ACCOUNT: ACCOUNT_ID, PLACE: REGION}
_GROUP_TYPE = "azurerm_resource_group"
_GROUP = re.compile(r"/subscriptions/[^/]+(/resourceGroups/[^/]+)?", re.IGNORECASE)


def filled(template: str, value: Callable[[str], str | None]) -> str:
    """`{name}` is an attribute. Unknown, it is `*`, after `name_prefix` if there is one."""

    def part(slot: re.Match[str]) -> str:
        text = value(slot[2]) or f"{value(f'{slot[2]}_prefix') or ''}*"
        return slot[1] + (text.removeprefix("/") if slot[1] else text)

    return re.sub(r"\*+", "*", re.sub(r"(/?)\{([\w.]+)\}", part, template))


def as_text(name: str) -> Text:
    return join(*(_VARIABLES.get(p, p) for p in re.split(f"({ACCOUNT}|{PLACE})", name)))


def named_needs(cloud: CloudName, step: Step, calls: Iterable[Call], plan: Plan) -> Iterator[Need]:
    on_gcp = cloud is CloudName.GCP
    project = (step.text("project") or plan.setting(step, "google", "project")) if on_gcp else None
    for call in dict.fromkeys(calls):
        name = _gcp(step, call.action) if on_gcp else _azure(step, call.action, plan)
        yield Need(
            cloud=cloud,
            action=call.action,
            resource=as_text(name),
            context=_granted_role(step, call.action),
            project=project.removeprefix("projects/")
            if project and not project.isdigit()
            else None,
            address=step.address,
            type=step.type,
            change=step.change,
            attribute=call.attribute,
            certain=call.certain,
        )


def _granted_role(step: Step, action: str) -> dict[str, Text | None]:
    """What a condition on delegation reads."""
    if action.endswith(".setIamPolicy") and (role := step.text("role")):
        from policykit.clouds.gcp.conditions import GRANTS_KEY

        return {GRANTS_KEY: role}
    kind, _, verb = action.rpartition("/")
    if kind == "Microsoft.Authorization/roleAssignments" and verb != "read":
        from policykit.clouds.azure.catalog import catalog

        given = step.text("role_definition_id") or step.text("role_definition_name") or ""
        if built_in := catalog().role(given):
            side = "Request" if verb == "write" else "Resource"
            return {f"@{side}[{kind}:RoleDefinitionId]": built_in.id}
    return {}


def _gcp(step: Step, permission: str) -> str:
    """The name as a binding's condition sees it, where Google documents that."""
    from policykit.clouds.gcp.resources import kinds

    if (entry := tables.entry(step.key)) is None or not entry.resource:
        return "*"
    name = filled(entry.resource, lambda path: (step.text(path) or "").rpartition("/")[2])
    formats = (re.sub(r"\{\w+\}", "[^/]+", k.name) for k in kinds(permission) if k.name)
    return name if any(re.fullmatch(each, name) for each in formats) else "*"


def _azure(step: Step, operation: str, plan: Plan) -> str:
    """The resource's id, or else a pattern for all that is in its resource group."""
    if operation.endswith(("/join/action", "/assign/action")):
        # These are checked on another resource, which may be in another group.
        return "*"
    for name in ("scope",) if step.change is Change.CREATE else ("scope", "id"):
        if _GROUP.match(known := step.text(name) or ""):
            return known
    if own := _group(step):
        return own if step.type == _GROUP_TYPE else f"{own}/*"
    # A child, or an assignment, is where the resource that it names is.
    names = ["scope"] if "scope" in step.values else [n for n in step.values if n.endswith("_id")]
    groups = {found[0] for name in names if (found := _GROUP.match(step.text(name) or ""))}
    groups |= {_group(source) or "" for name in names for source in plan.referred(step, name)}
    return f"{groups.pop()}/*" if len(groups) == 1 and "" not in groups else "*"


def _group(step: Step) -> str | None:
    name = step.text("name" if step.type == _GROUP_TYPE else "resource_group_name")
    return name and f"/subscriptions/{ACCOUNT}/resourceGroups/{name}"
