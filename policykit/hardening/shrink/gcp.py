"""Shrinks a GCP role to custom roles, under conditions on the install's names where they work."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from policykit.app.names import unused_name
from policykit.app.roles import GcpPolicy, Role
from policykit.clouds.gcp import layout
from policykit.clouds.gcp.bindings import Binding, identity
from policykit.clouds.gcp.catalog import OWNER, catalog, select, service
from policykit.clouds.gcp.findings import ABOVE_THE_PROJECT
from policykit.clouds.gcp.resources import level
from policykit.core.patterns import matches
from policykit.core.template import Text, join
from policykit.evidence.activity.gcp import named_collections, scopes_of
from policykit.evidence.activity.scopes import Scope, Scopes, as_text
from policykit.hardening.proposal import Json, Note
from policykit.hardening.shrink.demand import Evidence, Shrunk

COLLECT = (
    "turn on Data Access audit logs for all services (IAM & Admin > Audit Logs), run the jobs, "
    'and then `gcloud logging read \'logName:"cloudaudit.googleapis.com" AND '
    'protoPayload.authenticationInfo.principalEmail:"PREFIX-"\' --project PROJECT --freshness 30d '
    "--format json > audit.json`, where PREFIX is the first 20 characters of the install id. "
    "GCP has no boundary, so nothing else can replace `roles/owner`"
)
BLIND_SPOTS = (
    "Cloud Audit Logs cannot show reads or data events unless Data Access logs are on, or rare "
    "operations that did not happen in this period, such as a restore or a teardown. For a "
    "service with no Data Access records, `get` and `list` stay on what the role changes, and so "
    "do the reads and data permissions that it names in `gcp_permissions`"
)
_OWN_KEY = (
    "Nuon's format has no conditions, so names are held by policykit's own `gcp_condition`. "
    "Nuon's stack ignores it, and grants those permissions on the whole project, as it did before"
)
_UNSUPPORTED = (
    "GCP refuses a few permissions in custom roles, and the catalogue does not say which. "
    "`gcloud iam list-testable-permissions //cloudresourcemanager.googleapis.com/projects/PROJECT "
    "--filter customRolesSupportLevel=NOT_SUPPORTED` lists them"
)
_DATA = re.compile(
    r"(storage\.objects|datastore\.entities|spanner\.sessions|logging\.logEntries"
    r"|monitoring\.timeSeries)\.\w+"
    r"|.*\.(publish|consume|invoke|connect|login|updateData|mutateRows|write|uploadArtifacts)"
)


class _Grant(NamedTuple):
    permission: str
    condition: Text
    policy: GcpPolicy


def planned(action: str, resources: Sequence[str], install_id: str) -> list[Scope]:
    return [scope for name in resources for scope in scopes_of(action, name, install_id)]


def shrunk(role: Role, compiled: Role, evidence: Evidence) -> Shrunk:
    _add_unlogged(evidence)
    bindings = identity(role.id, layout.policies(role)).bindings
    limit = identity(role.id, layout.policies(compiled))
    whole = [b.policy for b in bindings if b.unknown and b.role]
    usable = [b for b in bindings if b.policy not in whole and _is_firm(b, role, compiled)]
    needed = [
        grant
        for name, demand in evidence.demands.items()
        if limit.holding(name) and not any(matches(p, name) for p in ABOVE_THE_PROJECT)
        for grant in _needed(name, demand.scopes, [b for b in usable if name in b.permissions])
    ]
    written = [grant for policy in layout.policies(role) for grant in _written(policy)]
    kept = [*needed, *(g for g in written if _cannot_be_seen(g.permission, evidence))]
    gone = [
        policy
        for policy in layout.policies(role)
        if policy not in whole
        and (policy.predefined_role or {*_written(policy)} != {g for g in kept if g[2] == policy})
    ]
    moved = [grant for grant in kept if grant.policy in gone]
    said = [_OWN_KEY] if any(g.condition and not g.policy.condition for g in moved) else []
    said += [_UNSUPPORTED] if any(grant.policy.predefined_role for grant in moved) else []
    return Shrunk(
        remove=tuple(gone),
        add=tuple(_entries(role, gone, moved, evidence)),
        held=frozenset(grant.permission for grant in needed),
        open=frozenset(g.permission for g in needed if not (g.condition or _reads(g.permission))),
        unused=tuple((p, names) for p in gone if (names := _unused(p, bindings, kept))),
        notes=tuple(map(Note, said)),
    )


def _is_firm(binding: Binding, role: Role, compiled: Role) -> bool:
    """Of the basic roles, only an owner is sure to have what a bucket's defaults give."""
    owner = binding.role == OWNER and role.policies == compiled.policies
    return binding.certain or (binding.by_default and owner)


def _add_unlogged(evidence: Evidence) -> None:
    """Whoever changes a resource reads it first, and waits for the operation afterwards."""
    for name in [name for name, demand in evidence.demands.items() if demand.calls]:
        collection = name.rpartition(".")[0]
        if _reads(name) or _DATA.fullmatch(name) or _is_recorded(f"{collection}.get", evidence):
            continue
        for verb in ("getIamPolicy",) if name.endswith(".setIamPolicy") else ("get", "list"):
            if (read := f"{collection}.{verb}") in catalog().permissions:
                alike = named_collections(read) == named_collections(name)
                evidence.imply(read, name, anywhere=not alike)
        for wait in select(catalog().names, f"{service(name)}.*perations.get"):
            evidence.imply(wait, name, anywhere=True)


def _needed(permission: str, scopes: Scopes, holding: Sequence[Binding]) -> Iterator[_Grant]:
    """A binding's own condition stays as it is. One without any gets the scopes."""
    if free := next((b for b in holding if not b.policy.condition), None):
        yield from (_Grant(permission, test, free.policy) for test in _tests(scopes))
    else:
        for policy in (binding.policy for binding in holding):
            yield _Grant(permission, policy.condition.value if policy.condition else "", policy)


def _tests(scopes: Scopes) -> list[Text]:
    if any(scope.name.startswith("*") for scope in scopes):
        return [""]
    return [
        join(f'resource.name.extract("/{kind}/{{name}}").startsWith("', as_text(name[:-1]), '")')
        for kind, name in scopes
    ]


def _written(policy: GcpPolicy) -> list[_Grant]:
    condition = policy.condition.value if policy.condition else ""
    return [_Grant(str(name.value), condition, policy) for name in policy.permissions]


def _reads(permission: str) -> bool:
    return level(permission) in ("read", "list")


def _is_recorded(permission: str, evidence: Evidence) -> bool:
    recorded = evidence.logged.optional if evidence.logged else ()
    alike = (name for name in recorded if service(name) == service(permission))
    return any(_reads(name) == _reads(permission) for name in alike)


def _cannot_be_seen(permission: str, evidence: Evidence) -> bool:
    if permission in evidence.demands or permission not in catalog().permissions:
        return False
    unlogged = _reads(permission) or bool(_DATA.fullmatch(permission))
    return unlogged and not _is_recorded(permission, evidence)


def _unused(policy: GcpPolicy, bindings: Sequence[Binding], kept: Sequence[_Grant]) -> list[str]:
    used = {grant.permission for grant in kept}
    if policy.predefined_role is None:
        return [grant.permission for grant in _written(policy) if grant.permission not in used]
    idle = all(used.isdisjoint(b.permissions) for b in bindings if b.policy == policy)
    return [str(policy.predefined_role.value)] if idle else []


def _entries(
    role: Role, gone: Sequence[GcpPolicy], grants: Sequence[_Grant], evidence: Evidence
) -> Iterator[Json]:
    groups: dict[tuple[str, Text], list[_Grant]] = {}
    for grant in sorted(grants, key=lambda g: (service(g.permission), str(g.condition))):
        groups.setdefault((service(grant.permission), grant.condition), []).append(grant)
    taken = {str(policy.name) for policy in role.policies if policy not in gone}
    for (label, condition), held in groups.items():
        taken.add(name := unused_name(f"{label}-own" if condition else label, taken))
        permissions = sorted({grant.permission for grant in held})
        reason = evidence.reason(permissions, (grant.policy for grant in held))
        entry: Json = {"name": name, "reason": reason, "gcp_permissions": permissions}
        yield {**entry, "gcp_condition": condition} if condition else entry
