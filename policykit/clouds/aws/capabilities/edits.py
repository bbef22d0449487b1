"""IAM calls that change what one role may do."""

from collections.abc import Iterator
from functools import cache

from msgspec import Struct
from msgspec.structs import replace

from policykit.clouds.aws import catalog
from policykit.clouds.aws.capabilities import retagging, targets
from policykit.clouds.aws.capabilities.account import (
    ADMINISTRATOR_ARN,
    EVERYTHING,
    Account,
)
from policykit.clouds.aws.capabilities.leads import IMAGINED, Lead, first
from policykit.clouds.aws.capabilities.retagging import attempt
from policykit.clouds.aws.capabilities.search import BOUNDARY_KEY, Team
from policykit.clouds.aws.capabilities.targets import Target
from policykit.clouds.aws.iam.parser import managed_policy
from policykit.clouds.aws.identity import Actor, Attached
from policykit.core.document import Located
from policykit.core.patterns import has_wildcard
from policykit.core.template import Text

PUT = ("iam:PutRolePolicy",)
ATTACH = ("iam:AttachRolePolicy",)
REWRITE = ("iam:CreatePolicyVersion", "iam:SetDefaultPolicyVersion")
_POLICY_KEY = "iam:PolicyARN"
_BROAD_POLICIES = ("IAMFullAccess", "PowerUserAccess")


class Move(Struct, frozen=True):
    """Requests that put an actor in the team's hands."""

    actor: Actor
    lead: Lead
    outright: bool = False
    """Whether it is an escalation even if no request comes with it that was not allowed before."""
    limited: bool = False
    """Whether only some of the actor's rights come with it, and nobody can say which."""


def edits(account: Account, team: Team, actor: Actor, whose: str) -> Iterator[Move]:
    """What the team can turn the actor into. `whose` is "its own" or "the runner's"."""
    role = targets.role(account.app, actor)
    if actor.boundary_arn:
        yield from _boundary_edits(account, team, actor, actor.boundary_arn, whose)
    role = role.given(BOUNDARY_KEY, actor.boundary_arn)
    for attached in actor.attached:
        yield from _policy_edits(account, team, actor, attached, role, whose)
    if EVERYTHING not in actor.attached:
        for added, lead in grants(account, team, role, f"{whose} policies"):
            if added.arn is None or all(added.arn != held.arn for held in actor.attached):
                yield Move(replace(actor, attached=(*actor.attached, added)), lead)
    yield from _tag_edits(team, actor, role, whose)


def grants(account: Account, team: Team, role: Target, to: str) -> Iterator[tuple[Attached, Lead]]:
    """The policies that the team can add to a role."""
    put = attempt(team, PUT, role)
    attach = attempt(team, ATTACH, role.given(_POLICY_KEY, ADMINISTRATOR_ARN))
    if lead := first((put, attach)):
        yield EVERYTHING, lead.saying(f"adds a grant of everything to {to}")
    elif attempt(team, ATTACH, role):
        yield from _listed_policies(account, team, role, to)


def rewrite(team: Team, policies: Target) -> Lead | None:
    lead = attempt(team, REWRITE, policies)
    if lead and not lead.doubt and lead.request.action == REWRITE[1]:
        return lead + Lead(assumes=("The policy keeps an earlier version that allows more.",))
    return lead


def _boundary_edits(
    account: Account, team: Team, actor: Actor, arn: Text, whose: str
) -> Iterator[Move]:
    role = targets.role(account.app, actor)
    if lead := attempt(team, ("iam:DeleteRolePermissionsBoundary",), role.given(BOUNDARY_KEY, arn)):
        yield Move(replace(actor, boundary=None), lead.saying(f"deletes {whose} boundary"), True)
    if lead := rewrite(team, targets.iam(account.app, arn)):
        rewritten = replace(actor, boundary=replace(EVERYTHING, arn=arn))
        yield Move(rewritten, lead.saying(f"rewrites {whose} boundary"), True)
    # The first part is the call that names no boundary, which is not a valid one.
    for target, boundary, shown in list(account.by_boundary(role))[1:]:
        if boundary and boundary.arn == arn:
            continue
        if lead := attempt(team, ("iam:PutRolePermissionsBoundary",), target):
            wider = "" if shown else "The account holds a wider policy, or it can create one."
            lead = lead.saying(f"replaces {whose} boundary", wider)
            yield Move(replace(actor, boundary=boundary), lead, outright=boundary is None)
            if boundary is None and not lead.doubt:
                return


def _policy_edits(
    account: Account, team: Team, actor: Actor, policy: Attached, role: Target, whose: str
) -> Iterator[Move]:
    others = tuple(attached for attached in actor.attached if attached is not policy)
    rewritten = replace(actor, attached=tuple(dict.fromkeys((*others, EVERYTHING))))
    if policy.denies:
        if policy.arn:
            lead = attempt(team, ("iam:DetachRolePolicy",), role.given(_POLICY_KEY, policy.arn))
        else:
            lead = attempt(team, ("iam:DeleteRolePolicy",), role)
        if lead:
            effect = f"removes {whose} policy `{policy.name}`, which holds a Deny"
            yield Move(replace(actor, attached=others), lead.saying(effect))
        if not policy.arn and (lead := attempt(team, PUT, role)):
            effect = f"overwrites {whose} policy `{policy.name}`, which holds a Deny"
            yield Move(rewritten, lead.saying(effect))
    managed = policy.arn if policy.customer_managed else None
    if managed and (lead := rewrite(team, targets.iam(account.app, managed))):
        yield Move(rewritten, lead.saying(f"rewrites {whose} policy `{policy.name}`"))


def _tag_edits(team: Team, actor: Actor, role: Target, whose: str) -> Iterator[Move]:
    """A role's tags are its `aws:PrincipalTag`s."""
    for name, _ in actor.tags:
        if f"aws:PrincipalTag/{name}" not in actor.facts:
            continue
        others = tuple(tag for tag in actor.tags if tag[0] != name)
        if lead := retagging.removing(team, role, "iam", name):
            untagged = replace(actor, tags=(*others, (name, None)))
            yield Move(untagged, lead.saying(f"removes {whose} tag `{name}`"))
        if lead := retagging.setting(team, role, "iam", name):
            yield Move(replace(actor, tags=others), lead.saying(f"changes {whose} tag `{name}`"))


def _listed_policies(
    account: Account, team: Team, role: Target, to: str
) -> Iterator[tuple[Attached, Lead]]:
    """Where a condition limits which policy is attached: those it names, then any other."""
    statements = (s for actor in team.members for s in actor.identity.statements())
    tests = (c for s in statements for c in s.conditions if str(c.key).lower() == "iam:policyarn")
    named = [value.value for test in tests for value in test.values]
    named += [catalog.MANAGED_ARN_PREFIX + name for name in _BROAD_POLICIES]
    known: list[Text] = []
    for arn in dict.fromkeys(named):
        if isinstance(arn, str) and not has_wildcard(arn) and catalog.managed_policy(arn):
            known.append(arn)
            if lead := attempt(team, ATTACH, role.given(_POLICY_KEY, arn)):
                yield _managed(arn), lead.saying(f"adds `{_managed(arn).name}` to {to}")
    if lead := attempt(team, ATTACH, account.other_policy(role, _POLICY_KEY, known)):
        yield EVERYTHING, _unseen_policy(account, team, lead, to)


@cache
def _managed(arn: str) -> Attached:
    """Cached so that attaching it twice makes the same actor."""
    policy = managed_policy(Located(arn, IMAGINED.span()))
    return Attached(policy, arn, policy.managed_name)


def _unseen_policy(account: Account, team: Team, attach: Lead, to: str) -> Lead:
    arn = attach.request.context.get(_POLICY_KEY) if attach.steps else None
    if isinstance(arn, str):
        policy = targets.iam(account.app, attach.generalised(arn))
        if made := team.find(("iam:CreatePolicy", *REWRITE[:1]), policy):
            written = made.saying("writes a policy that allows everything")
            return written + attach.saying(f"adds it to {to}")
    return attach.doubted(f"it can add to {to} one that the app does not show")
