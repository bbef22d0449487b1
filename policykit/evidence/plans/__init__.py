"""Works out the permissions that a Terraform plan needs."""

from collections.abc import Iterator, Mapping
from typing import Any

from policykit.app.roles import CloudName
from policykit.evidence.needs import Change, Need, Needs, Unmapped
from policykit.evidence.plans import collected, reviewed, tables
from policykit.evidence.plans.arns import Arns
from policykit.evidence.plans.aws import aws_needs
from policykit.evidence.plans.names import named_needs
from policykit.evidence.plans.passed import with_passed_roles
from policykit.evidence.plans.steps import Plan, Step
from policykit.evidence.plans.tables import Call

_OTHER_IDENTITY = ("assume_role", "assume_role_with_web_identity", "impersonate_service_account")


def plan_needs(payload: Mapping[str, Any], *, corrected: bool = True) -> Needs:
    """What making and applying a plan needs. `payload` is one that its job adapter has read.

    Without `corrected`, only the collected lists are used, which is how they are measured.
    """
    plan = Plan(payload)
    arns = Arns(plan)
    unmapped = list(_other_identities(plan))
    elsewhere = {tables.cloud(provider.type) for provider in unmapped}
    needs: list[Need] = []
    unreviewed = []
    for step in plan.steps:
        if tables.needs_nothing(step.type):
            continue
        cloud = tables.cloud(step.type)
        calls = _calls(cloud, step, corrected) if cloud else None
        if cloud is None or calls is None:
            unmapped.append(Unmapped(step.address, step.type, step.change))
            continue
        if not tables.entry(step.key):
            unreviewed.append(step.type)
        if cloud is CloudName.AWS:
            calls = with_passed_roles(calls, step, plan)
        if cloud in elsewhere:
            calls = [call.doubted() for call in calls]
        if cloud is CloudName.AWS:
            needs += aws_needs(step, calls, arns)
        else:
            needs += named_needs(cloud, step, calls, plan)
    return Needs(tuple(needs), tuple(unmapped), tuple(dict.fromkeys(unreviewed)))


def _calls(cloud: CloudName, step: Step, corrected: bool) -> list[Call] | None:
    if corrected and (entry := tables.entry(step.key)):
        return reviewed.calls(cloud, entry, step)
    return collected.calls(cloud, step)


def _other_identities(plan: Plan) -> Iterator[Unmapped]:
    for key, provider in plan.providers.items():
        if any((provider.get("expressions") or {}).get(name) for name in _OTHER_IDENTITY):
            why = "a provider signs in as another identity, whose permissions are not known"
            yield Unmapped(f"provider.{key}", provider.get("name", key), Change.READ, why)
