"""Lists a job's changes, and words the clouds' own previews as jobs.

Pulumi's native providers mirror the CloudFormation and ARM resource types, so the gate reads both
as a Pulumi preview.
"""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

import msgspec
from msgspec import Struct

from policykit.core.errors import error
from policykit.core.published import Data
from policykit.fleet.iac.model import Change, Plan
from policykit.jobs.adapters import adapter_for, unwrapped
from policykit.jobs.changes.pulumi import UNKNOWN_VALUE
from policykit.jobs.model import Job, JobType

_AZURE_ACTIONS = {"Create": "create", "Modify": "update", "Deploy": "update", "Delete": "delete"}
_AZURE_UNCHANGED = ("NoChange", "Ignore")
_AZURE_NAMES = {
    "blobservices/containers": "BlobContainer",
    "fileservices/shares": "FileShare",
    "flexibleservers": "Server",
}


class _AzureChange(Struct, rename="camel"):
    resource_id: str
    change_type: str
    before: dict[str, Any] | None = None
    after: dict[str, Any] | None = None


class _WhatIf(Struct, rename="camel"):
    status: str
    changes: list[_AzureChange] | None = None
    potential_changes: list[_AzureChange] | None = None
    diagnostics: list[Any] | None = None


class _Managed(Struct):
    id: str


class _Stack(Struct):
    resources: list[_Managed]


def plan_of(job: Job, artifact: str = "") -> Plan:
    """A job that lists no change still goes to the gate, unless it shows that there is none."""
    inner = unwrapped(job)
    reading = adapter_for(inner).read(inner)
    facts = [item.facts["changes"] for item in reading.items if "changes" in item.facts]
    listed = tuple(Change(c["address"], c["action"]) for fact in facts for c in fact.value())
    is_idle = facts and not (listed or reading.findings)
    return Plan(() if is_idle else (job,), listed, artifact)


def drift_in(plan: Plan) -> tuple[Change, ...]:
    if plan.jobs and not plan.changes:
        raise error("the tool's plan does not show all that it would change")
    return plan.changes


def from_cloudformation(endings: Iterable[tuple[Change, str]]) -> Job:
    """What a template cannot show: each resource that leaves the stack, with its type."""
    return _preview(
        _step(
            Change(change.address, "discard" if change.action == "forget" else "delete"),
            f"aws-native:{kind.removeprefix('AWS::').replace('::', ':')}",
        )
        for change, kind in endings
    )


def from_azure(output: Any) -> Job:
    """A what-if result, or a list of deployment stacks whose resources are to be deleted."""
    try:
        result = msgspec.convert(output, _WhatIf | list[_Stack])
    except msgspec.ValidationError as cause:
        raise error(f"`az` printed neither a what-if result nor stacks: {cause}") from None
    if isinstance(result, list):
        ids = (resource.id for stack in result for resource in stack.resources)
        result = _WhatIf("Succeeded", [_AzureChange(id, "Delete") for id in ids])
    every = [*(result.changes or ()), *(result.potential_changes or ())]
    changes = [change for change in every if change.change_type not in _AZURE_UNCHANGED]
    known = all(change.change_type in _AZURE_ACTIONS for change in changes)
    # A diagnostic means that what-if skipped a module.
    if result.status != "Succeeded" or result.diagnostics or not known:
        raise error("what-if could not work out every change, so the gate cannot judge them")
    return _preview(
        _step(
            Change(c.resource_id, _AZURE_ACTIONS[c.change_type]),
            _azure_type(c.resource_id),
            _azure_inputs(c.before),
            _azure_inputs(c.after),
        )
        for c in changes
    )


def _step(change: Change, token: str, old: Any = None, new: Any = None) -> Data:
    return {
        "urn": change.address,
        "type": token,
        "name": change.address.rpartition("/")[2],
        "action": change.action,
        "old_inputs": old,
        "new_inputs": new,
    }


def _preview(steps: Iterable[Data]) -> Job:
    listed = list(steps)
    summary = dict(Counter(step["action"] for step in listed))
    return Job(type=JobType.PULUMI, payload={"change_summary": summary, "resource_changes": listed})


def _azure_type(resource_id: str) -> str:
    """`…/Microsoft.Storage/storageAccounts/x` is `azure-native:storage:StorageAccount`."""
    _, provider, tail = resource_id.rpartition("/providers/")
    if not provider:
        return "azure-native:resources:ResourceGroup"
    namespace, *path = tail.split("/")
    kinds = "/".join(path[::2])
    special = (name for end, name in _AZURE_NAMES.items() if kinds.lower().endswith(end))
    singular = re.sub("s$", "", re.sub("ies$", "y", kinds.rpartition("/")[2]))
    name = next(special, singular[:1].upper() + singular[1:])
    return f"azure-native:{namespace.rpartition('.')[2].lower()}:{name}"


def _azure_inputs(resource: Any) -> Any:
    """Pulumi lifts `properties` for most types and keeps it for some, so both are given."""
    if isinstance(resource, dict):
        inner = resource.get("properties")
        lifted = {**resource, **(inner if isinstance(inner, dict) else {})}
        return {key: _azure_inputs(value) for key, value in lifted.items()}
    if isinstance(resource, list):
        return list(map(_azure_inputs, resource))
    unevaluated = isinstance(resource, str) and re.fullmatch(r"\[\w+\(.*\]", resource, re.DOTALL)
    return UNKNOWN_VALUE if unevaluated else resource
