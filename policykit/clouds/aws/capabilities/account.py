"""The identities that an account holds: the stack's, the install's workloads' and all the rest."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache

from msgspec import Struct
from msgspec.structs import replace

from policykit.app.model import App
from policykit.clouds.aws import catalog, layout
from policykit.clouds.aws.capabilities import targets
from policykit.clouds.aws.capabilities.leads import Lead
from policykit.clouds.aws.capabilities.search import BOUNDARY_KEY, Team, allowing_all
from policykit.clouds.aws.capabilities.targets import Target, Test
from policykit.clouds.aws.iam.actions import live
from policykit.clouds.aws.iam.model import Effect, Identity, Policy
from policykit.clouds.aws.iam.query import Proved
from policykit.clouds.aws.iam.solver import find
from policykit.clouds.aws.identity import Actor, Attached
from policykit.core.patterns import has_wildcard, matches
from policykit.core.template import ACCOUNT_ID, INSTALL_ID, Text, join, parts, variables

ADMINISTRATOR_ARN = catalog.MANAGED_ARN_PREFIX + "AdministratorAccess"
CREATE_ROLE = ("iam:CreateRole",)
EVERYTHING = Attached(allowing_all())
"""An inline policy that allows every request."""
_ARN_KEY = "aws:principalarn"


class Account(Struct, frozen=True, dict=True):
    app: App
    runner: Actor
    roles: Sequence[Actor]
    """The app's roles that exist. One that is switched off does not."""

    @cached_property
    def strongest(self) -> Actor:
        """The stronger identity that the account is taken to hold."""
        return Actor("a stronger identity", (EVERYTHING,), scps=self.runner.scps)

    @cached_property
    def role_arns(self) -> tuple[Text, ...]:
        own = (layout.role_arn(self.app, role) for role in self.app.roles)
        return (layout.runner_arn(self.app), *own)

    @cached_property
    def policy_arns(self) -> tuple[Text, ...]:
        held = (part for role in self.roles for part in (*role.attached, role.boundary))
        return tuple(part.arn for part in held if part and part.arn and part.customer_managed)

    @cached_property
    def boundaries(self) -> dict[Text, Attached]:
        return {b.arn: b for role in self.roles if (b := role.boundary) and b.arn}

    def any_role(self) -> Target:
        """A service-linked role can be neither edited nor put to another use, so it is left out."""
        every = targets.iam(self.app, layout.arn(self.app, "iam", "role/?*"))
        return every.without("arn:aws:iam::*:role/aws-service-role/*")

    def other_roles(self, workloads: Sequence[Actor]) -> Target:
        return self.any_role().without(*self.role_arns, *(w.arn for w in workloads if w.arn))

    def around(self, arns: Sequence[Text], holes: Iterable[Text | None], kind: str) -> Target:
        """A set that holds these roles or policies, whatever their tags, and is cheap to ask
        about: all of the kind, less the names of the holes that plainly hold none of them."""
        start = layout.arn(self.app, "iam", f"{kind}/")
        spared = targets.renamed(holes, "role", start)
        apart = (hole for hole in spared if all(_diverges(hole, arn) for arn in arns))
        return self.any_role().only(join(start, "?*")).without(*apart)

    def workload(self, boundary: Attached | None, arn: Text | None = None) -> Actor:
        """A role outside the stack, which has all that its boundary allows."""
        if boundary is None:
            return self.strongest
        # Whoever creates it picks its tags and, within `arn`, its name, so both stay free.
        known = tuple((k, v) for k, v in self.runner.known if k != "aws:PrincipalArn")
        scps = self.runner.scps
        if arn and _ARN_KEY in Actor("", (), boundary).keys:
            scps = (*scps, (_named_like(arn),))
        return Actor("a workload role", (EVERYTHING,), boundary, scps, arn, known=known)

    def by_boundary(self, target: Target) -> Iterator[tuple[Target, Attached | None, bool]]:
        """Splits requests by the boundary that they name: with each part, that boundary (None if
        it holds nothing back), and whether the app shows what it allows."""
        yield target.given(BOUNDARY_KEY, None), None, True
        yield target.given(BOUNDARY_KEY, ADMINISTRATOR_ARN), None, True
        for arn, boundary in self.boundaries.items():
            yield target.given(BOUNDARY_KEY, arn), boundary, True
        yield self.other_policy(target, BOUNDARY_KEY, [*self.boundaries]), None, False

    def other_policy(self, target: Target, key: str, known: Sequence[Text]) -> Target:
        """Requests in which the key names any policy of this account or of AWS but these."""
        own = layout.arn(self.app, "iam", "policy/?*")
        target = target.meeting("StringLike", key, own, catalog.MANAGED_ARN_PREFIX + "?*")
        target = target.meeting("StringNotLike", key, "arn:aws:iam::*:*:*")
        # A condition that leaves the account open also matches AWS's namesakes, which do not exist.
        namesakes = targets.renamed(known, "policy", catalog.MANAGED_ARN_PREFIX)
        return target.meeting("StringNotEquals", key, ADMINISTRATOR_ARN, *known, *namesakes)


def workloads(account: Account, team: Team) -> tuple[Actor, ...]:
    """The team's own workload roles: a path or name prefix, apart from the stack's roles, in all of
    which it can create roles and in none of which it can do so without a boundary of the app's.
    Every role there is taken to carry that boundary."""
    patterns = dict.fromkeys(p for actor in team.members for p in _role_patterns(account, actor))
    return tuple(actor for arn in patterns for actor in _bounded(account, team, arn))


def assumption(workload: Actor) -> str:
    name = str(workload.arn).partition(":role/")[2]
    return (
        f"Every role named `{name}` is taken to carry the boundary that such a role must be "
        "created with, and the install's own workloads to run under such roles."
    )


@lru_cache(maxsize=256)  # Policies compare by identity, and equal workloads must stay equal.
def _named_like(arn: Text) -> Policy:
    """One more layer, which says only what is true of every request by such a role."""
    return allowing_all([Test("ArnLike", "aws:PrincipalArn", (arn,))])


def _diverges(pattern: Text, arn: Text) -> bool:
    """Whether the two differ in a letter before either has a wildcard or a variable of its own."""
    ended = (parts(join(text, "\0")) for text in (pattern, arn))
    for one, other in zip(*ended, strict=False):
        if one != other or has_wildcard(str(one)):
            if not (isinstance(one, str) and isinstance(other, str)):
                return False
            stems = (re.split("[*?]", text)[0] for text in (one, other))
            return any(a != b for a, b in zip(*stems, strict=False))
    return False


def _bounded(account: Account, team: Team, arn: Text) -> list[Actor]:
    found = []
    for target, boundary, _ in account.by_boundary(account.any_role().only(arn)):
        if lead := team.find(CREATE_ROLE, target):
            if boundary is None or lead.doubt or not _throughout(lead):
                return []
            found.append(account.workload(boundary, arn))
    return found


def _throughout(lead: Lead) -> bool:
    """Whether the lead's call, in some context, is allowed on every resource that was asked about.
    Otherwise the policy scopes it more narrowly elsewhere, and this is not the true scope."""
    query = lead.steps[-1].query
    identity = query.allowed_by and _without_conditions(query.allowed_by)
    return isinstance(find(replace(query, allowed_by=None, denied_by=identity)), Proved)


def _without_conditions(identity: Identity) -> Identity:
    """Conditions taken as met on each Allow, and as not met on each Deny."""

    def relaxed(policy: Policy) -> Policy:
        kept = (s for s in policy.statements if s.effect is Effect.ALLOW or not s.conditions)
        return replace(policy, statements=tuple(replace(s, conditions=()) for s in kept))

    boundary = identity.boundary and relaxed(identity.boundary)
    return Identity(tuple(map(relaxed, identity.policies)), boundary)


def _role_patterns(account: Account, actor: Actor) -> Iterator[Text]:
    """The scopes that the actor's policies set on creating roles, as ARNs in this account."""
    for statement, _ in (named for layer in live(actor.identity, *CREATE_ROLE) for named in layer):
        if (statement.effect is Effect.DENY) != statement.not_resource:
            continue
        for name in filter(None, (targets.iam_name(r.value, "role") for r in statement.resources)):
            arn = layout.arn(account.app, "iam", "role/", name)
            settled = set(variables([name])) <= {INSTALL_ID, ACCOUNT_ID}
            apart = not any(matches(str(arn), str(taken)) for taken in account.role_arns)
            if settled and apart and str(name)[0] not in "*?":
                yield arn
