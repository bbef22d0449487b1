"""Where a hardened role may still create roles, and what those may then do.

They carry the role's own boundary, since Nuon's format has no place for another. So the boundary
must leave them nothing that the role itself lacks.
"""

from collections.abc import Iterator

from policykit.app.model import App
from policykit.app.roles import Role, RoleKind
from policykit.clouds.aws import layout
from policykit.clouds.aws.capabilities import targets
from policykit.clouds.aws.capabilities.account import CREATE_ROLE, Account
from policykit.clouds.aws.capabilities.search import BOUNDARY_KEY, Search
from policykit.clouds.aws.iam.model import Effect, Statement
from policykit.clouds.aws.identity import Actor
from policykit.core.patterns import has_wildcard, matches
from policykit.core.template import INSTALL_ID, Text, fill, join, parts, variables
from policykit.hardening.aws.services import service_of, table
from policykit.hardening.proposal import Json

_EMPOWERING = (
    "iam:AttachRolePolicy",
    "iam:CreateRole",
    "iam:PutRolePermissionsBoundary",
    "iam:PutRolePolicy",
    "iam:UpdateAssumeRolePolicy",
)


def prefix(search: Search, account: Account, role: Role, actor: Actor) -> Text | None:
    """The start of names or paths under which the role can create roles today, and the stack has
    nothing. Each role gets its own, since one with another boundary could be the stronger."""
    app = account.app
    taken = [layout.runner_name(app), *(layout.boundary_name(other) for other in app.roles)]
    taken += targets.renamed(account.policy_arns, "policy", "")
    own = f"{role.id}-workload"
    words = ["workload"] if role.kind is RoleKind.MAINTENANCE else []
    boundary = layout.arn(app, "iam", "policy/", layout.boundary_name(role))
    for start in _starts(app, actor):
        for name in (join(start, word) for word in (*words, own, f"for-{own}")):
            example = targets.iam(app, layout.arn(app, "iam", "role/", name, "-example"))
            apart = not any(str(other).lower().startswith(str(name).lower()) for other in taken)
            if apart and search.ask(actor, CREATE_ROLE, example.given(BOUNDARY_KEY, boundary)):
                return name
    return None


def resources(name: Text, services: set[str]) -> list[Text]:
    kinds = (f"iam::*:{kind}/" for kind in ("role", "policy", "instance-profile"))
    code = (f"{s}:*:*:{kind}" for s, kind in table()["named"].items() if s in services)
    return [_arn(kind, name, "*") for kind in (*kinds, *code)]


def requiring(role: Role) -> Iterator[Json]:
    boundary = _arn("iam::*:policy/", layout.boundary_name(role))
    yield {
        "Sid": "WorkloadsCarryThisBoundary",
        "Action": list(_EMPOWERING),
        "Resource": "*",
        "Condition": {"StringNotLike": {BOUNDARY_KEY: boundary}},
    }
    yield {"Sid": "BoundariesStay", "Action": "iam:DeleteRolePermissionsBoundary", "Resource": "*"}


def is_unlimited(actor: Actor) -> bool:
    """Whether the actor's own policies grant everything, Denies aside."""
    return any(_is_everywhere(s) and "*" in _written(s) for s in _plain_grants(actor))


def caps(actor: Actor, role: Role) -> Iterator[list[Json]]:
    """Ever longer Denies, each holding workloads to more of what the actor plainly has.

    They bind all who carry the boundary but the role itself, since a path with a colon in it can
    pass for the prefix in a `Resource`, and not in a condition.
    """
    itself = _arn("iam::*:role/", role.name.value)
    theirs = {"Condition": {"ArnNotLike": {"aws:PrincipalArn": itself}}}
    cap = {"Sid": "WorkloadsGetNoMore", "Resource": "*", **theirs}
    yield [{"Action": "*", **cap}]
    kept: list[str] = []
    scopes: list[Json] = []
    for everywhere in (True, False):
        grants = [s for s in _plain_grants(actor) if _is_everywhere(s) == everywhere]
        for service, grant in ((s, g) for s in table()["workload"].split() for g in grants):
            named = (action for action in _written(grant) if service_of(action) == service)
            if new := [a for a in named if not any(matches(k, a, ignore_case=True) for k in kept)]:
                kept += new
                where = [resource.value for resource in grant.resources]
                scopes += [] if everywhere else [{"Action": new, "NotResource": where, **theirs}]
                yield [{"NotAction": list(kept), **cap}, *scopes]


def _starts(app: App, actor: Actor) -> Iterator[Text]:
    """`ID-`, and then the same within each prefix to which the role is already held."""
    own = join(app.install.text(INSTALL_ID), "-")
    yield own
    for statement in actor.identity.statements():
        for name in filter(None, (targets.iam_name(r.value, "role") for r in statement.resources)):
            *before, last = parts(name)
            start = join(*before, last.removesuffix("*")) if isinstance(last, str) else name
            if start != name and not has_wildcard(str(start)):
                yield start if INSTALL_ID in variables([start]) else join(start, own)


def _plain_grants(actor: Actor) -> Iterator[Statement]:
    for statement in (s for attached in actor.attached for s in attached.policy.statements):
        narrowed = statement.conditions or statement.not_resource
        if statement.effect is Effect.ALLOW and not (narrowed or statement.unknown):
            yield statement


def _is_everywhere(statement: Statement) -> bool:
    return any(resource.value == "*" for resource in statement.resources)


def _written(statement: Statement) -> list[str]:
    """Patterns that the statement grants in full."""
    written = [action.value for action in statement.actions if isinstance(action.value, str)]
    if not statement.not_action:
        return written
    touched = [service_of(fill(action.value, lambda _: "*")) for action in statement.actions]
    whole = (s for s in table()["workload"].split() if not any(matches(t, s) for t in touched))
    return [f"{service}:*" for service in whole]


def _arn(*pieces: Text) -> Text:
    return join(f"arn:{layout.PARTITION}:", *pieces)
