"""Shrinks an AWS role. Each new grant is a part of an old one, under the same conditions."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TypeAlias

from policykit.app.names import unused_name
from policykit.app.roles import AwsManagedPolicy, AwsPolicy, Policy, Role
from policykit.clouds.aws import catalog, layout
from policykit.clouds.aws.stack.limits import DEFAULT_ATTACHMENTS
from policykit.core.patterns import has_wildcard, matches
from policykit.evidence.activity.arns import fits, scopes_of
from policykit.evidence.activity.aws import PASS_ROLE
from policykit.evidence.activity.events import is_data_event
from policykit.evidence.activity.scopes import ANYWHERE, Scope, as_text
from policykit.hardening.proposal import Json, Note
from policykit.hardening.shrink import aws_statements as iam
from policykit.hardening.shrink.arn_patterns import meet
from policykit.hardening.shrink.aws_statements import Grant
from policykit.hardening.shrink.demand import Evidence, Shrunk

COLLECT = "`aws cloudtrail lookup-events --output json > events.json`, or a trail's files"
BLIND_SPOTS = (
    "CloudTrail cannot show `iam:PassRole`, data events such as `s3:GetObject` unless the trail "
    "records them, or rare operations that did not happen in this period, such as a restore or a "
    "teardown. `iam:PassRole` is inferred from the roles that requests name. Otherwise it, and "
    "data events, stay only where a policy names them without a wildcard"
)

_Read: TypeAlias = Sequence[tuple[Policy, list[Json]]]


def planned(action: str, resources: Sequence[str], install_id: str) -> list[Scope]:
    if all(fits(action, arn) for arn in resources):
        return list(scopes_of(action, resources, {}, install_id))
    return [ANYWHERE]


def shrunk(role: Role, compiled: Role, evidence: Evidence) -> Shrunk:
    read = [(p, found) for p in role.policies if (found := iam.statements(p)) is not None]
    needed = [grant for action in evidence.demands for grant in _needed(action, evidence, read)]
    kept = [*needed, *(g for g in _written(read) if _cannot_be_seen(g.action, evidence))]
    changed = [each for each in read if _keys(_written([each])) != _keys(kept, each[0])]
    gone = [policy for policy, _ in changed]
    by_service: dict[str, list[Grant]] = {}
    for grant in sorted((g for g in kept if g.policy in gone), key=lambda grant: grant.key):
        by_service.setdefault(grant.key[0].partition(":")[0], []).append(grant)
    staying = (p for p in role.policies if isinstance(p, AwsPolicy) and p not in gone)
    room = layout.MAX_INLINE_SIZE - sum(layout.size(p.document) for p in staying if not p.shared)
    groups = list(iam.packed(by_service, room))
    total = sum(map(iam.size, groups))
    if total > room + (DEFAULT_ATTACHMENTS - 2) * layout.MAX_MANAGED_SIZE:
        message = f"`{role.id}` is not shrunk: its needs take {total:,} characters, too many for it"
        return Shrunk(held=frozenset(g.action for g in needed), notes=(Note(message, role.id),))
    return Shrunk(
        remove=tuple(gone),
        add=tuple(_entries(role, groups, changed, evidence)),
        held=frozenset(grant.action for grant in needed if _within_boundary(role, grant)),
        open=frozenset(grant.action for grant in needed if _is_open(grant)),
        unused=tuple((p, names) for p, found in changed if (names := _unused(p, found, kept))),
        notes=tuple(_notes(role, read, total > room)),
    )


def _needed(action: str, evidence: Evidence, read: _Read) -> list[Grant]:
    """What the role has of the action's scopes, less what another grant, or a Deny, covers."""
    allowed: list[Grant] = []
    denied: list[Grant] = []
    for policy, statements in read:
        for statement in (each for each in statements if iam.names(each, action)):
            side = allowed if statement["Effect"] == "Allow" else denied
            side += iam.grants(statement, action, policy)
    found: list[Grant] = []
    for scope in evidence.demands[action].scopes:
        for had in allowed:
            resource = had.resource and meet(had.resource, as_text(scope.kind + scope.name))
            grant = had._replace(resource=resource)
            covered = any(other.covers(grant) for other in (*found, *denied))
            if (resource or had.resource is None) and not covered:
                found = [*(other for other in found if not grant.covers(other)), grant]
    return found


def _within_boundary(role: Role, grant: Grant) -> bool:
    """Leans to yes. What the boundary stops is reported, and stays for when it is changed."""
    if role.boundary is None:
        return True
    boundary = AwsPolicy(span=role.boundary.span, document=role.boundary.value)
    if (statements := iam.statements(boundary)) is None:
        return True
    naming = [each for each in statements if iam.names(each, grant.action)]
    denies = (each for each in naming if each["Effect"] != "Allow")
    denied = (one for each in denies for one in iam.grants(each, grant.action, boundary))
    allowed = any(each["Effect"] == "Allow" for each in naming)
    return allowed and not any(one.covers(grant) for one in denied)


def _written(read: _Read) -> Iterator[Grant]:
    """The grants as the policies spell them. `NotAction` counts as a wildcard."""
    for policy, statements in read:
        for statement in (each for each in statements if each["Effect"] == "Allow"):
            for action in iam.each(statement.get("Action", "*")):
                yield from iam.grants(statement, action, policy)


def _keys(grants: Iterator[Grant] | list[Grant], policy: Policy | None = None) -> set[object]:
    return {grant.key for grant in grants if policy is None or grant.policy is policy}


def _cannot_be_seen(written: str, evidence: Evidence) -> bool:
    action = None if has_wildcard(written) else catalog.action(written)
    if action is None or action.name in evidence.demands:
        return False
    recorded = evidence.logged.optional if evidence.logged else ()
    shown = any(name.startswith(f"{action.service}:") for name in recorded)
    return action.name == PASS_ROLE or (is_data_event(action.name) and not shown)


def _is_open(grant: Grant) -> bool:
    changes = catalog.level(grant.action) not in ("list", "read")
    return changes and grant.resource == "*" and not grant.terms


def _unused(policy: Policy, statements: list[Json], kept: Sequence[Grant]) -> list[str]:
    used = {grant.action for grant in kept}
    written = dict.fromkeys(grant.action for grant in _written([(policy, statements)]))
    unused = [p for p in written if not any(matches(p, name, ignore_case=True) for name in used)]
    if isinstance(policy, AwsManagedPolicy):
        return [str(policy.managed_name.value)] if len(unused) == len(written) else []
    return unused


def _entries(
    role: Role, groups: Sequence[list[Grant]], changed: _Read, evidence: Evidence
) -> Iterator[Json]:
    gone = [policy for policy, _ in changed]
    taken = {str(policy.name) for policy in role.policies if policy not in gone}

    def entry(label: str, reason: str, contents: Json) -> Mapping[str, object]:
        taken.add(name := unused_name(f"{role.id}-{label}", taken))
        return {"name": name, "reason": reason, "contents": contents}

    for held in groups:
        first, last = (grant.key[0].partition(":")[0] for grant in (held[0], held[-1]))
        reason = evidence.reason((g.action for g in held), (g.policy for g in held))
        yield entry(first if first == last else f"{first}-to-{last}", reason, iam.document(held))
    for policy, statements in changed:
        if denies := [each for each in statements if each["Effect"] != "Allow"]:
            reason = policy.reason or "What the role was denied before it was shrunk"
            yield entry("denies", reason, {"Version": iam.VERSION, "Statement": denies})


def _notes(role: Role, read: _Read, overflows: bool) -> Iterator[Note]:
    understood = [policy for policy, _ in read]
    for policy in (policy for policy in role.policies if policy not in understood):
        message = "this policy stays whole, since what it allows cannot be listed"
        yield Note(message, role.id, policy.span)
    if overflows:
        message = (
            f"the policies of `{role.id}` pass AWS's {layout.MAX_INLINE_SIZE:,} characters for "
            "inline ones. `policykit compile` attaches the rest as managed policies; for Nuon's "
            "own stack, make them named policies"
        )
        yield Note(message, role.id)
