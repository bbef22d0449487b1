"""A boundary or a Deny that the role it guards can remove or rewrite."""

from collections.abc import Iterator
from itertools import islice

from policykit.clouds.aws.capabilities.edits import Move, edits
from policykit.clouds.aws.capabilities.leads import Lead, first, witness
from policykit.clouds.aws.iam.model import Effect, Identity, Statement
from policykit.clouds.aws.iam.query import Query, Undecided
from policykit.clouds.aws.iam.solver import is_empty
from policykit.clouds.aws.identity import Actor, Attached
from policykit.clouds.aws.lints.empty_boundary import bounds_nothing
from policykit.clouds.aws.lints.merging import briefly, merged
from policykit.clouds.aws.lints.roles import Holder, Roles
from policykit.clouds.aws.lints.statements import alone
from policykit.core.findings import Finding, Severity
from policykit.core.source import Label, Span

_FIRST_STEPS = 4


def check(roles: Roles) -> list[Finding]:
    return merged(
        (None if holder.installs else finding.location, finding)
        for holder in roles.holders
        if any(_edits(roles, holder.actor))
        for finding in (_boundary(roles, holder), _deny(roles, holder))
        if finding
    )


def _boundary(roles: Roles, holder: Holder) -> Finding | None:
    actor, named = holder.actor, holder.role.boundary
    if actor.boundary is None or named is None or bounds_nothing(holder):
        return None
    help = (
        "in the boundary, deny `iam:*PermissionsBoundary` on the role "
        "and `iam:*PolicyVersion` on the boundary"
    )
    return _finding(holder, _removal(roles, actor, actor.boundary), "boundary", named.span, help)


def _deny(roles: Roles, holder: Holder) -> Finding | None:
    """For the first that it can remove, since the same rights usually remove the others."""
    actor, help = holder.actor, "move the Deny into a boundary that the role cannot change"
    for attached in actor.attached:
        denies = attached.policy.only(Effect.DENY).statements
        place = next((deny.actions[0].span for deny in denies if _matters(actor, deny)), None)
        lead = _removal(roles, actor, attached) if place else None
        if place and (finding := _finding(holder, lead, "Deny", place, help)):
            return finding
    return None


def _matters(actor: Actor, deny: Statement) -> bool:
    """A Deny that the boundary repeats is not what holds the role back."""
    bounded = Identity(alone(deny).policies, actor.identity.boundary)
    return not deny.unknown and not is_empty(Query(allowed_by=bounded, fixed=actor.facts))


def _edits(roles: Roles, actor: Actor) -> Iterator[Move]:
    return edits(roles.account, roles.team(actor), actor, "its own")


def _removal(roles: Roles, actor: Actor, guard: Attached) -> Lead | None:
    """Requests that rid the actor of the guard, at once or after one other edit of itself."""

    def direct(start: Actor) -> Lead | None:
        moves = _edits(roles, start)
        return first(m.lead for m in moves if guard not in (m.actor.boundary, *m.actor.attached))

    later = ((move.lead, direct(move.actor)) for move in islice(_edits(roles, actor), _FIRST_STEPS))
    return direct(actor) or first(before + after for before, after in later if after)


def _finding(
    holder: Holder, lead: Lead | None, guard: str, place: Span, help: str
) -> Finding | None:
    """What is in doubt is left to the `escalate` capability, which reports it as undecided."""
    if lead is None or isinstance(steps := witness(lead), Undecided):
        return None
    severity = Severity.NOTE if holder.installs else Severity.WARNING
    return Finding(
        "removable-guard",
        Severity.ERROR if holder.everyday else severity,
        holder.id,
        f"role `{holder.id}` can lift its own {guard} with `{steps[-1].action}`",
        next((source.span for step in steps for source in step.sources), place),
        witness=briefly(steps),
        help=help,
        labels=(Label(place, f"the {guard}"),),
        notes=lead.assumes,
    )
