"""Extends rules about Pods to the controllers that make Pods."""

import re
from collections.abc import Iterator

from msgspec import Struct

from policykit.engines.kyverno.kinds import CRON_TEMPLATE, POD_PATHS, TEMPLATE
from policykit.engines.kyverno.matching import filters, parse_kind
from policykit.engines.kyverno.model import Json
from policykit.engines.kyverno.values import dig

ANNOTATION = "pod-policies.kyverno.io/autogen-controllers"
_POD_FIELD = re.compile(r"\b(object|oldObject)\.(?=spec|metadata)")
_GROUPS = {
    TEMPLATE: {
        "apps": ["daemonsets", "deployments", "replicasets", "statefulsets"],
        "batch": ["jobs"],
    },
    CRON_TEMPLATE: {"batch": ["cronjobs"]},
}


class Variant(Struct, frozen=True):
    """A rule as written, or as generated for the controllers that keep their Pod at `path`."""

    selection: Json
    """Its `match` and `exclude`, or its `matchConstraints`."""
    path: tuple[str, ...] = ()

    def name(self, rule: str) -> str:
        prefix = "autogen-cronjob-" if self.path == CRON_TEMPLATE else "autogen-"
        return (prefix + rule)[:63] if self.path else rule

    def shift(self, text: str) -> str:
        """Points an expression at the Pod template."""
        return _POD_FIELD.sub(".".join((r"\1", *self.path, "")), text) if self.path else text


def _resources(rule: Json, *blocks: str) -> list[Json]:
    return [each.get("resources", {}) for block in blocks for each in filters(rule.get(block, {}))]


def _has_pod(resources: Json) -> bool:
    return any(parse_kind(kind)[2:] == ("Pod", "") for kind in resources.get("kinds", ()))


def controllers_of(rules: list[Json], annotations: Json) -> list[str]:
    """One rule that cannot be carried over to controllers turns this off for its whole policy."""
    for rule in rules:
        mutations = [rule.get("mutate"), *(dig(rule, "mutate", "foreach") or ())]
        if "generate" in rule or any(dig(each, "patchesJson6902") for each in mutations):
            return []
        for each in _resources(rule, "match", "exclude"):
            named = each.get("name") or each.get("names") or {"selector", "annotations"} & set(each)
            if named or (_has_pod(each) and len(each["kinds"]) > 1):
                return []
    wanted = annotations.get(ANNOTATION, "all").split(",")
    return [kind for kind, path in POD_PATHS.items() if path and {kind, "all"} & set(wanted)]


def rule_variants(rule: Json, controllers: list[str]) -> Iterator[Variant]:
    selection: Json = {block: rule[block] for block in ("match", "exclude") if block in rule}
    yield Variant(selection)
    excluded = [each for each in _resources(rule, "exclude") if each.get("kinds")]
    if not any(map(_has_pod, _resources(rule, "match"))):
        return
    if excluded and not any(map(_has_pod, excluded)):
        return
    for path in (TEMPLATE, CRON_TEMPLATE):
        if kinds := [kind for kind in controllers if POD_PATHS[kind] == path]:
            blocks = {name: _retargeted(block, kinds) for name, block in selection.items()}
            yield Variant(blocks | {"kinds": kinds}, path)


def _retargeted(block: Json, kinds: list[str]) -> Json:
    """For CronJobs, Kyverno points every filter at them, and not only those about Pods."""
    changed = [
        each | {"resources": each["resources"] | {"kinds": kinds}}
        if _has_pod(resources := each.get("resources", {}))
        or (kinds == ["CronJob"] and resources.get("kinds"))
        else each
        for each in filters(block)
    ]
    return {"any" if block.get("any") else "all": changed}


def constraint_variants(spec: Json) -> Iterator[Variant]:
    constraints = spec["matchConstraints"]
    yield Variant(constraints)
    rule, *others = constraints["resourceRules"]
    if (
        others
        or (rule["apiGroups"], rule["apiVersions"], rule["resources"]) != ([""], ["v1"], ["pods"])
        or rule.get("resourceNames")
        or constraints.get("excludeResourceRules")
        or any(constraints.get("objectSelector", {}).values())
        or any(constraints.get("namespaceSelector", {}).values())
    ):
        return
    wanted = dig(spec, "autogen", "podControllers", "controllers")
    for path, groups in _GROUPS.items():
        rules = [
            rule | {"apiGroups": [group], "resources": [resource]}
            for group, resources in groups.items()
            for resource in resources
            if wanted is None or resource in wanted
        ]
        if rules:
            yield Variant(constraints | {"resourceRules": rules}, path)
