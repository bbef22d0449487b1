"""The calls of any other resource type, from two projects' lists (`data/NOTICES.txt`).

The lists are loose. A call counts as certain only if two signs agree on it: both lists, or one
list and the type's name.
"""

import gzip
import json
import re
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

from policykit.app.roles import CloudName
from policykit.clouds.aws import catalog as aws
from policykit.evidence.needs import READS, Change
from policykit.evidence.plans.steps import Step
from policykit.evidence.plans.tables import DATA, Call, iam_action, is_local, noun

_PHASES = (Change.CREATE, Change.UPDATE, Change.DELETE)
_VERBS = {
    "read": READS,
    Change.CREATE: re.compile(r"(:(Create|Register|Request|Allocate|POST)\w*|\.create|/write)$"),
    Change.DELETE: re.compile(r"(:(Delete|Deregister|Release|DELETE)\w*|[./]delete)$"),
    Change.UPDATE: re.compile(r"(:(Update|Modify|PATCH)\w*|\.(update|patch)|/write)$"),
}
_OTHER_WAY = re.compile(":(Restore|Import|Copy|Replicate)")
_TAGGING = re.compile(r":(Tag|Untag|(Add|Create|Remove|Delete)Tags)\w*$")


def calls(cloud: CloudName, step: Step) -> list[Call] | None:
    """None if the lists do not say how to take this step."""
    phase = step.change if step.change in _PHASES else "read"
    reads, writes = _listed(cloud, step.key, "read"), _listed(cloud, step.key, phase)
    only_tags = phase is Change.UPDATE and all(
        _is_tags(cloud, n) or is_local(n) for n in step.changed
    )
    if phase == "read" or only_tags:
        found = list(reads)
    elif all(READS.search(call.action) for call in writes):
        return None
    else:
        found = [*reads, *writes]
    if phase in (Change.CREATE, Change.UPDATE):
        names = step.changed if phase is Change.UPDATE else filter(step.get, step.values)
        found += of_attributes(cloud, step, names)
    return found or None


def of_attributes(cloud: CloudName, step: Step, names: Iterable[str]) -> list[Call]:
    distinct = dict.fromkeys("tags" if name == "tags_all" else name for name in names)
    return [call for n in distinct for call in _of_attribute(cloud, step.type, n, step.change)]


@cache
def _listed(cloud: CloudName, key: str, phase: str) -> tuple[Call, ...]:
    pike, traced = _pike(key), _lists()["aws_api_calls"].get(key) or {}
    phases = ("plan", "apply", "modify", "destroy")
    union = _known(cloud, (name for each in phases for name in pike.get(each, ())))
    names = _known(cloud, traced.get(phase, ()))
    own = [name for name in names if phase == "read" or not READS.search(name)]
    if own:
        sure = [name for name in _principal(own, phase) if name in union]
        listers = _known(cloud, traced.get("list_tags", ())) if phase == "read" else []
        names += (name for name in listers if name in union or len(listers) == 1)
        names += (name for name in union if name == "iam:PassRole" and phase is Change.CREATE)
    else:
        names = [name for name in union if key.startswith("data.") or _belongs(name, phase)]
        sure = [name for name in names if _VERBS[phase].search(name) and _is_named(key, name)]
        if not sure and phase in (Change.CREATE, Change.DELETE):
            # It may be a part of another resource, made and removed by updating that.
            names += (name for name in union if _VERBS[Change.UPDATE].search(name))
        # On GCP an attribute often has a permission of its own, such as `setLabels`.
        sure = sure if phase is not Change.UPDATE or cloud is CloudName.AZURE else []
        sure += [name for name in names if name.endswith(".setIamPolicy") and "_iam_" in key]
    return tuple(Call(name, sure == [name]) for name in dict.fromkeys(names))


def _principal(names: list[str], phase: str) -> list[str]:
    """The call without which the step is not taken. An update has none, nor has a step that can
    be taken in several ways."""
    if phase is Change.UPDATE or any(map(_OTHER_WAY.search, names)):
        return []
    found = names if len(names) == 1 else [name for name in names if _VERBS[phase].search(name)]
    return found if len(found) == 1 else []


def _belongs(name: str, phase: str) -> bool:
    """Pike's phases overlap, so the verb sorts them. A write with another verb is in them all."""
    verbs = [each for each, verb in _VERBS.items() if verb.search(name)]
    return phase in verbs if verbs else phase != "read"


def _is_named(key: str, action: str) -> bool:
    """Whether the type is named for what the action acts on, as `_bucket` is for `buckets.get`."""
    steps = re.split("[./]", action)
    if len(steps) < 3:
        return False
    stem = re.sub("(ies|(?<=ss)es|s)$", "", steps[-2].lower())
    named = re.search(f"{re.escape(stem)}y?$", key.replace("_", ""))
    return steps[-2] == noun(key) if noun(key) else named is not None


@cache
def _of_attribute(cloud: CloudName, kind: str, name: str, phase: Change) -> tuple[Call, ...]:
    names = _known(cloud, _pike(kind).get("attributes", {}).get(name, ()))
    if name == "tags" and not names:
        traced = _lists()["aws_api_calls"].get(kind) or {}
        names = [n for n in _known(cloud, traced.get("update_tags", ())) if _TAGGING.search(n)]
    if phase is Change.CREATE:
        names = [n for n in names if not re.search(":(Untag|Remove|Delete|Detach)", n)]
    return tuple(Call(action, False, name) for action in names)


def _is_tags(cloud: CloudName, name: str) -> bool:
    """Only on AWS do tags have calls of their own."""
    return cloud is CloudName.AWS and name in ("tags", "tags_all")


def _known(cloud: CloudName, written: Iterable[str]) -> list[str]:
    """As the catalogue spells them. Wildcards, and names that it lacks, are the lists' mistakes."""
    names = (spelling(cloud, word) for text in written for word in re.split(r"[\s,]+", text))
    return list(dict.fromkeys(filter(None, names)))


def spelling(cloud: CloudName, name: str) -> str | None:
    if cloud is CloudName.AWS:
        action = aws.action(iam_action(name))
        return action.name if action else None
    if cloud is CloudName.GCP:
        from policykit.clouds.gcp.catalog import catalog as gcp

        return name if name in gcp().permissions else None
    from policykit.clouds.azure.catalog import catalog as azure

    return azure().spelling(name) if azure().planes(name) else None


def _pike(key: str) -> Mapping[str, Any]:
    kind = key.removeprefix("data.")
    return _lists()["resource" if kind == key else "data"].get(kind) or {}


@cache
def _lists() -> Any:
    return json.loads(gzip.decompress((DATA / "permissions.json.gz").read_bytes()))
