"""Hardens Azure roles with no evidence: subtracts the dangerous, and caps role assignment.

The subtraction is written as `never`, which `compile` turns into custom roles. Written out, it
would be `*` less exclusions, and Nuon's own stack, which drops exclusions and scopes, would make
that an owner of the subscription. All that is written here is harmless where it is dropped.
"""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from policykit.app.model import App
from policykit.app.roles import AzurePolicy, Policy, Role, RoleKind
from policykit.clouds.azure import layout
from policykit.clouds.azure.catalog import Plane, catalog
from policykit.clouds.azure.grants import blocks_of
from policykit.clouds.azure.operations import ASSIGN
from policykit.clouds.azure.steps import operations_behind
from policykit.clouds.native import native
from policykit.clouds.portable.conflicts import unproved
from policykit.core.capabilities import CapabilityName
from policykit.core.document import Located
from policykit.core.patterns import has_wildcard, matches
from policykit.core.template import Text, join
from policykit.core.wording import counted, listed
from policykit.hardening.azure_entries import entry_of
from policykit.hardening.proposal import Note, Options, Proposal, RoleEdit

GOALS = (CapabilityName.READ_CUSTOMER_SECRETS, CapabilityName.ESCALATE)

_EVERYDAY = (RoleKind.MAINTENANCE, RoleKind.CUSTOM)
_OWN_KEYS = (
    "Nuon's format cannot say this, so it is written with policykit's own {keys}. It holds in the "
    "stack that `policykit compile` writes; Nuon's stack ignores it and grants what it did before"
)
_NO_BOUNDARY = "Azure has no boundary, so a role assignment added later widens a role"
_CLUSTER = "microsoft.containerservice/managedclusters/apps/deployments/write"


def propose(app: App, options: Options) -> Proposal:
    every = [role for role in app.roles if role.cloud in (None, app.cloud)]
    parts = [
        _subtract(app, role, keep_named=bool(options.plans or options.activity))
        if role.kind in _EVERYDAY or options.roles
        else _cap(role)
        for role in (options.chosen(app) if options.roles else every)
    ]
    edits = tuple(edit for part in parts for edit in part.edits)
    keys = ["never" for edit in edits if edit.never]
    keys += ("azure_condition" for e in edits for entry in e.add if "azure_condition" in entry)
    return Proposal(
        edits=edits,
        lost=tuple(note for part in parts for note in part.lost),
        notes=(Note(_OWN_KEYS.format(keys=listed(keys))), Note(_NO_BOUNDARY)) if keys else (),
        unfixed=tuple(note for part in parts for note in part.unfixed),
    )


def _subtract(app: App, role: Role, *, keep_named: bool) -> Proposal:
    """With evidence, what is still named outright is what the role's jobs need."""
    if not (open_now := _open(app, role, promised=False)):
        return Proposal()
    changes = {p: less for p in _policies(role) if (less := _safe(app, role, p)) != p}
    policies = tuple(filter(None, (changes.get(p, p) for p in _policies(role))))
    after = replace(role, policies=policies)
    named = [n for old, new in changes.items() for n in _names(old) if n not in _names(new)]
    needed = [name for name in named if "/" in name] if keep_named else []
    needed += [ASSIGN] if keep_named and ASSIGN.lower() in _operations(role) else []
    if still := open_now if needed else _open(app, after, promised=True):
        why = f"its jobs may need {listed(needed)}" if needed else "a grant cannot be narrowed"
        message = f"it keeps {listed(still)}, since {why}; give that work to another role"
        capped = _cap(role)
        return replace(capped, unfixed=(Note(message, role.id, role.span),))
    edit = RoleEdit(
        role=role,
        remove=tuple(changes),
        add=tuple(entry_of(policy) for policy in changes.values() if policy),
        never=tuple(goal for goal in GOALS if goal not in (n.value for n in role.never)),
        rules_out=GOALS,
    )
    return Proposal(edits=(edit,), lost=tuple(_losses(app, role, _promising(after), named)))


def _promising(role: Role) -> Role:
    return replace(role, never=(*role.never, *(Located(goal, role.span) for goal in GOALS)))


def _compiled(app: App, role: Role) -> App:
    return native(replace(app, roles=(role,)))


def _open(app: App, role: Role, *, promised: bool) -> list[CapabilityName]:
    """The goals that are not proved of the role, with or without their being subtracted."""
    compiled = _compiled(app, _promising(role) if promised else role)
    goals = replace(compiled.roles[0], never=_promising(replace(role, never=())).never)
    return unproved(compiled, goals)


def _safe(app: App, role: Role, policy: AzurePolicy) -> AzurePolicy | None:
    """Less what `never` leaves in: roles with nothing harmless, and what is named outright."""

    def stays(one: AzurePolicy) -> bool:
        return not _open(app, replace(role, policies=(one,), grants=()), promised=True)

    if policy.built_in_roles:
        kept = tuple(
            name
            for name in policy.built_in_roles
            if not catalog().role(str(name.value)) or stays(replace(policy, built_in_roles=(name,)))
        )
        return replace(policy, built_in_roles=kept) if kept else None
    if stays(policy):
        return policy
    less = _without(policy, wildcards=False)
    less = less if stays(less) else _without(policy, wildcards=True)
    return less if less.actions or less.data_actions else None


def _without(policy: AzurePolicy, *, wildcards: bool) -> AzurePolicy:
    scope = next(layout.assignments_of(policy)).scope
    behind = [operations_behind(goal, scope) for goal in GOALS]

    def harmless(pattern: Text, plane: Plane) -> bool:
        name, bad = str(pattern), [each for goal in behind for each in goal[plane]]
        if has_wildcard(name) and wildcards:
            held = catalog().matching(name, plane)
            return all(held.isdisjoint(catalog().matching(each, plane)) for each in bad)
        return not any(matches(each, name, ignore_case=True) for each in bad)

    return replace(
        policy,
        actions=tuple(p for p in policy.actions if harmless(p.value, Plane.CONTROL)),
        data_actions=tuple(p for p in policy.data_actions if harmless(p.value, Plane.DATA)),
    )


def _losses(app: App, role: Role, after: Role, named: Sequence[str]) -> Iterator[Note]:
    old, new = (_operations(_compiled(app, each).roles[0]) for each in (role, after))
    providers = sorted({catalog().spelling(name).partition("/")[0] for name in old - new})
    message = (
        f"{counted(len(old - new), 'operation')} by which it could reach a stronger identity or "
        f"the customer's secrets, in {listed(providers, most=6)}"
    )
    yield Note(message, role.id, role.span)
    if named:
        yield Note(f"{listed(named, most=10)}, which the role named", role.id, role.span)
    if _CLUSTER in old - new:
        message = (
            "deploying workloads to a cluster, since a pod can take a stronger identity; give Helm "
            "and manifest jobs a role that the customer switches on for them"
        )
        yield Note(message, role.id, role.span)


def _cap(role: Role) -> Proposal:
    """Puts the condition on each assignment that can assign roles and has none."""
    free = [p for p in _policies(role) if not p.condition and _assigning(role, p)]
    if not free:
        return Proposal()
    names = _assigning_roles()
    condition = Located(_condition(sorted(names)), role.span)
    entries = []
    for policy in free:
        assigning = [a.built_in for a in _assigning(role, policy) if a.built_in]
        rest = tuple(name for name in policy.built_in_roles if name not in assigning)
        entries += [replace(policy, built_in_roles=rest)] if rest else []
        name = join(policy.name or role.id, "-assign-roles") if rest else policy.name
        entries.append(
            replace(policy, name=name, built_in_roles=(*assigning,), condition=condition)
        )
    lost = f"assigning or removing the built-in roles that assign roles: {listed(names.values())}"
    unfixed = (
        "it can still assign any other role, to itself too, so switch it off when it is not in use"
    )
    return Proposal(
        edits=(RoleEdit(role=role, remove=tuple(free), add=tuple(map(entry_of, entries))),),
        lost=(Note(lost, role.id, free[0].span),),
        unfixed=(Note(unfixed, role.id, free[0].span),),
    )


def _assigning(role: Role, policy: AzurePolicy) -> list[layout.Assignment]:
    return [
        assignment
        for assignment in layout.assignments_of(policy)
        if any(b.condition is True and b.pattern_for(ASSIGN) for b in blocks_of(role, assignment))
    ]


def _assigning_roles() -> dict[str, str]:
    """The names, by id, of the built-in roles that can assign any role."""

    def holds(patterns: Sequence[str]) -> bool:
        return any(matches(pattern, ASSIGN, ignore_case=True) for pattern in patterns)

    return {
        role.id: role.name
        for role in sorted(catalog().roles.values(), key=lambda role: role.name != "Owner")
        for block in role.permissions
        if holds(block[Plane.CONTROL])
        and not (holds(block[Plane.CONTROL.exclusions]) or block.get("condition"))
    }


def _condition(guids: Sequence[str]) -> str:
    assignments = ASSIGN.removesuffix("/write")
    return " AND ".join(
        f"((!(ActionMatches{{'{assignments}/{verb}'}})) OR (@{source}[{assignments}:"
        f"RoleDefinitionId] ForAnyOfAllValues:GuidNotEquals {{{', '.join(guids)}}}))"
        for verb, source in (("write", "Request"), ("delete", "Resource"))
    )


def _policies(role: Role) -> list[AzurePolicy]:
    return [policy for policy in role.policies if isinstance(policy, AzurePolicy)]


def _names(policy: Policy | None) -> list[str]:
    if not isinstance(policy, AzurePolicy):
        return []
    return [str(n.value) for n in (*policy.built_in_roles, *policy.actions, *policy.data_actions)]


def _operations(role: Role) -> set[str]:
    blocks = (block for each in layout.assignments(role) for block in blocks_of(role, each))
    return {name for block in blocks for name in block.listed}
