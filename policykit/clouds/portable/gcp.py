"""Grants as GCP custom roles and conditions, with `never` taken out of every binding."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from policykit.app.model import App
from policykit.app.roles import CloudName, GcpPolicy, Grant, Policy, Role, Scope
from policykit.clouds.gcp import layout
from policykit.clouds.gcp.catalog import catalog
from policykit.clouds.gcp.findings import ABOVE_THE_PROJECT
from policykit.clouds.gcp.resources import named_in
from policykit.clouds.gcp.steps import permissions_behind
from policykit.clouds.portable import mapping
from policykit.clouds.portable.conflicts import unproved
from policykit.clouds.portable.mapping import Right
from policykit.clouds.portable.outcome import Cut, Outcome, cuts_of, policy_name
from policykit.core.document import Located
from policykit.core.patterns import matches
from policykit.core.template import INSTALL_ID, Text, join

_UNBOUNDED = "GCP has none, so it is subtracted at compile time and a later binding widens it"


def translate(app: App, role: Role) -> Outcome:
    asked = {grant: mapping.rights(CloudName.GCP, grant) for grant in role.grants}
    whole = _granted(app, role, role.policies, asked)
    if not (names := unproved(replace(app, roles=(whole.role,)), whole.role)):
        return whole
    behind = {
        scoped: frozenset[str]().union(*(permissions_behind(n, scoped=scoped) for n in names))
        for scoped in (False, True)
    }
    every = (right for rights in asked.values() for right in rights)
    taken = [r for r in every if not r.essential and r.name in behind[_is_held(r)]]
    kept = {grant: [r for r in rights if r not in taken] for grant, rights in asked.items()}
    cuts = list(cuts_of(taken))
    policies = [_subtracted(policy, behind[False], cuts) for policy in layout.policies(role)]
    return replace(_granted(app, role, policies, kept), cuts=tuple(cuts))


def _granted(
    app: App, role: Role, native: Sequence[Policy], rights: Mapping[Grant, list[Right]]
) -> Outcome:
    policies = (p for grant, held in rights.items() for p in _policies(app, role, grant, held))
    every = (right for held in rights.values() for right in held)
    unheld = (r for r in every if r.grant.scope is Scope.INSTALL and not _is_held(r))
    role = replace(role, policies=(*native, *policies))
    return Outcome(role, tuple(unheld), unbounded=_UNBOUNDED)


def _policies(app: App, role: Role, grant: Grant, rights: Sequence[Right]) -> Iterator[GcpPolicy]:
    """One binding under a condition and one without, as far as there is anything in them."""
    span, name = grant.on.span, policy_name(role, grant)
    # At either scope, a grant on secrets stops short of the customer's.
    limited = grant.scope is Scope.INSTALL or mapping.kind_of(grant) == "secrets"
    named = [right.name for right in rights if limited and named_in(right.name)]
    free = [right.name for right in rights if right.name not in named]
    for names, suffix in ((named, ""), (free, "-project")):
        if names:
            yield GcpPolicy(
                span=span,
                name=name + suffix,
                reason=grant.reason,
                permissions=tuple(Located(each, span) for each in dict.fromkeys(names)),
                condition=None if suffix else Located(_condition(app, grant, names), span),
            )


def _condition(app: App, grant: Grant, permissions: Sequence[str]) -> Text:
    install_id = app.install.text(INSTALL_ID)
    if mapping.kind_of(grant) != "secrets":
        found = dict.fromkeys(each for name in permissions for each in named_in(name))
        tests = (piece for each in found for piece in (" || ", _starts(each, install_id)))
        return join(*list(tests)[1:])
    if grant.scope is Scope.INSTALL:
        return _starts("secrets", join(install_id, "_"))
    return join("!", _starts("secrets", join(install_id, "-")))


def _starts(collection: str, prefix: Text) -> Text:
    # Some services name the project by number, which is not known here.
    return join(f'resource.name.extract("/{collection}/{{name}}").startsWith("', prefix, '")')


def _is_held(right: Right) -> bool:
    return right.grant.scope is Scope.INSTALL and bool(named_in(right.name))


def _subtracted(policy: GcpPolicy, behind: frozenset[str], cuts: list[Cut]) -> GcpPolicy:
    """A predefined role as a custom one without these permissions, which are noted in `cuts`.

    What the vendor named outright or put under a condition stays, for the proof to judge.
    """
    if policy.predefined_role is None or policy.condition:
        return policy
    held, span = catalog().role(str(policy.predefined_role.value)), policy.predefined_role.span
    left = [n for n in sorted(held - behind) if not any(matches(p, n) for p in ABOVE_THE_PROJECT)]
    # Nearly every predefined role can also look at the project.
    if held.isdisjoint(behind) or set(left) <= {"resourcemanager.projects.get"}:
        return policy
    cuts += (Cut(name, span) for name in sorted(held & behind))
    return replace(policy, predefined_role=None, permissions=tuple(Located(n, span) for n in left))
