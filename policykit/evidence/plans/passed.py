"""Finds the AWS roles that a resource hands to a service, where no table lists them."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from policykit.evidence.needs import Change
from policykit.evidence.plans import tables
from policykit.evidence.plans.reviewed import PASS_ROLE
from policykit.evidence.plans.steps import UNKNOWN, Plan, Step
from policykit.evidence.plans.tables import Call, Entry

_TAGS = ("tags", "tags_all")
_HOLDS_A_ROLE = re.compile(r"(?:\w+_)?role(_arn)?s?")
_ROLE_ARN = re.compile(r"arn:[\w-]+:iam::\d{12}:role/(?!aws-service-role/)")


def with_passed_roles(calls: list[Call], step: Step, plan: Plan) -> list[Call]:
    """An attribute that is named for a role and holds one passes it, except within IAM itself."""
    entry = tables.entry(step.key) or Entry()
    if step.change not in (Change.CREATE, Change.UPDATE) or step.type.startswith("aws_iam_"):
        return calls
    found = []
    for path, value in _role_attributes(step.values, ""):
        if path in entry.passes or not _is_role(step, path, value, plan):
            continue
        if step.change is Change.CREATE or path.partition(".")[0] in step.changed:
            sure = value is not UNKNOWN or (step.configured and step.change is Change.CREATE)
            found.append(Call(PASS_ROLE, sure, path, passes=True))
        elif not entry.service and not all(tables.is_local(n) or n in _TAGS for n in step.changed):
            # Many updates send the whole resource again.
            found.append(Call(PASS_ROLE, False, path, passes=True))
    if not found:
        return calls
    # A list's guess says no more than that some role is passed.
    return [*(call for call in calls if entry.service or call.action != PASS_ROLE), *found]


def _role_attributes(values: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    """Maps, such as tags, are not entered: only a list holds nested blocks."""
    for name, value in values.items():
        members = value if isinstance(value, list) else [value] if value else []
        for index, member in enumerate(members):
            plain = member is value or (index == 0 and isinstance(member, Mapping))
            path = prefix + name + ("" if plain else f".{index}")
            if isinstance(member, Mapping):
                yield from _role_attributes(member, f"{path}.") if member is not value else ()
            elif "role" in name and _HOLDS_A_ROLE.fullmatch(name):
                yield path, member


def _is_role(step: Step, path: str, value: Any, plan: Plan) -> bool:
    if value is UNKNOWN:
        return "role_arn" in path or bool(plan.sources(step, path, "aws_iam_role"))
    return isinstance(value, str) and _ROLE_ARN.match(value) is not None
