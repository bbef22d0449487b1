"""Finds the values that a plan marks as sensitive."""

from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import json

from policykit.jobs.masking import named_secrets, strings


def sensitive_values(plan: Mapping[str, Any]) -> set[str]:
    changes = [
        *(item["change"] for item in plan.get("resource_changes") or ()),
        *(item["change"] for item in plan.get("resource_drift") or ()),
        *(plan.get("output_changes") or {}).values(),
    ]
    found = {
        text
        for change in changes
        for side in ("before", "after")
        if any_flag(flags := change.get(f"{side}_sensitive"))
        for text in _flagged(change.get(side), flags)
    }
    # Old plans flag nothing, and a provider may forget to.
    found.update(named_secrets([[c.get("before"), c.get("after")] for c in changes]))
    for values in (plan.get("planned_values"), (plan.get("prior_state") or {}).get("values")):
        found.update(_in_module((values or {}).get("root_module") or {}))
        for output in ((values or {}).get("outputs") or {}).values():
            found.update(_flagged(output.get("value"), output.get("sensitive")))
    declared = (plan.get("configuration") or {}).get("root_module", {}).get("variables", {})
    for name, variable in (plan.get("variables") or {}).items():
        if declared.get(name, {}).get("sensitive"):
            found.update(strings(variable))
    return found


def _in_module(module: Mapping[str, Any]) -> Iterator[str]:
    for resource in module.get("resources") or ():
        if any_flag(flags := resource.get("sensitive_values")):
            yield from _flagged(resource.get("values"), flags)
    for child in module.get("child_modules") or ():
        yield from _in_module(child)


def any_flag(flags: Any) -> bool:
    """Whether a tree of flags has one that is set. It leans towards yes, to save a walk."""
    return bool(flags) and b"true" in json.encode(flags)


def _flagged(value: Any, flags: Any) -> Iterator[str]:
    if flags is True:
        yield from strings(value)
    elif isinstance(flags, dict) and isinstance(value, dict):
        for key, flag in flags.items():
            if flag:
                yield from _flagged(value.get(key), flag)
    elif isinstance(flags, list) and isinstance(value, list):
        for item, flag in zip(value, flags, strict=False):
            yield from _flagged(item, flag)
