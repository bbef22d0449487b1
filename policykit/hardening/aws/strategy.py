"""Gives each role that needs one the roomiest boundary that fits and is proved."""

from collections.abc import Iterator, Sequence
from itertools import product

from msgspec.structs import replace

from policykit.app.model import App
from policykit.app.roles import Role, RoleKind
from policykit.clouds.aws import layout
from policykit.clouds.aws.capabilities import secrets
from policykit.clouds.aws.capabilities.account import EVERYTHING, Account
from policykit.clouds.aws.capabilities.analysis import answers
from policykit.clouds.aws.capabilities.leads import Lead
from policykit.clouds.aws.capabilities.search import Search, Team
from policykit.clouds.aws.identity import Actor, role_actor, runner_actor
from policykit.clouds.native import native
from policykit.core.capabilities import Capability, Route
from policykit.core.capabilities import CapabilityName as Name
from policykit.core.document import Located, locate
from policykit.core.template import ACCOUNT_ID, INSTALL_ID, variables
from policykit.core.wording import listed
from policykit.hardening.aws import services, workloads
from policykit.hardening.aws.boundary import Boundary
from policykit.hardening.aws.losses import Losses
from policykit.hardening.proposal import Needed, Note, Options, Proposal, RoleEdit, merged

_BOTH = (Name.READ_CUSTOMER_SECRETS, Name.ESCALATE)


def propose(app: App, options: Options) -> Proposal:
    hardener = _Hardener(app, services.checked(options.services), options.needed)
    return merged(hardener.propose(role, bool(options.roles)) for role in options.chosen(app))


class _Hardener:
    def __init__(self, app: App, added: Sequence[str], needed: Sequence[Needed]) -> None:
        self._app, self._added, self._needed, self._search = app, added, needed, Search()
        own = native(app)
        self._actors = {role.id: role_actor(own, role) for role in own.roles}
        self._account = Account(own, runner_actor(own), [*self._actors.values()])

    def propose(self, role: Role, named: bool) -> Proposal:
        actor = self._actors[role.id]
        goals = self._goals(role, actor, named)
        if not goals:
            why = "it has no Deny to protect, and is left as it is; `--role` hardens it anyway"
            return Proposal(notes=(Note(why, role.id, role.span),))
        if not self._open(self._account, actor, goals):
            return self._barred(role, actor)
        if role.cloud is None or role.never:
            return self._with_never(role, goals)
        reason = ""
        for boundary in self._boundaries(role, actor, Name.READ_CUSTOMER_SECRETS in goals):
            if boundary.size > layout.MAX_MANAGED_SIZE:
                reason = reason if "proved" in reason else _too_large(boundary)
                continue
            document = Located(locate(boundary.document, role.span), role.span)
            account, after = self._edited(replace(role, boundary=document))
            if not self._is_routine(actor) and (left := self._open(account, after, goals)):
                reason = f"under the boundary that was tried, {left}"
                continue
            edit = RoleEdit(role=role, boundary=boundary.document, rules_out=goals)
            said = Losses(boundary, after, reason, self._needed).proposal()
            return merged([Proposal(edits=(edit,)), said, self._barred(role, after)])
        return Proposal(failed=(Note(reason, role.id, role.span),))

    def _barred(self, role: Role, actor: Actor) -> Proposal:
        """The services that the user adds, and that the role's present boundary shuts out."""
        prefixes = replace(actor, attached=(EVERYTHING,)).prefixes
        barred = [service for service in self._added if not f"{service}:".startswith(prefixes)]
        if not (barred and role.boundary):
            return Proposal()
        message = f"its boundary does not allow {listed(barred)}; add that to its Allow"
        return Proposal(suggestions=(Note(message, role.id, role.boundary.span),))

    def _goals(self, role: Role, actor: Actor, named: bool) -> tuple[Name, ...]:
        """Break glass keeps the secrets if it is meant to have them."""
        if role.kind is not RoleKind.BREAK_GLASS or role.enabled or named:
            return _BOTH
        if not (actor.boundary or any(attached.denies for attached in actor.attached)):
            return ()
        return (Name.ESCALATE,) if secrets.read(self._app, self._team(actor), False) else _BOTH

    def _boundaries(self, role: Role, actor: Actor, hides_secrets: bool) -> Iterator[Boundary]:
        prefix = workloads.prefix(self._search, self._account, role, actor)
        allow_list = services.allow_list(self._app, actor, self._added)
        for name, terse in product(dict.fromkeys((prefix, None)), (False, True)):
            yield Boundary(
                app=self._app,
                role=role,
                actor=actor,
                search=self._search,
                allow_list=allow_list,
                hides_secrets=hides_secrets,
                workloads=name,
                terse=terse,
            )

    def _is_routine(self, actor: Actor) -> bool:
        """Whether nothing calls for trying a boundary out. All edits are proved in the end."""
        odd = set(variables(self._account.role_arns)) - {INSTALL_ID, ACCOUNT_ID}
        personal = any(key.startswith("aws:principal") for key in actor.keys)
        uncopied = any(part.policy.managed_name and part.denies for part in actor.attached)
        return workloads.is_unlimited(actor) and not (odd or personal or uncopied)

    def _with_never(self, role: Role, goals: tuple[Name, ...]) -> Proposal:
        """A boundary would tie a portable role to AWS, and `never` becomes one on every cloud."""
        new = tuple(goal for goal in goals if all(goal is not old.value for old in role.never))
        never = (*role.never, *(Located(goal, role.span) for goal in new))
        if left := self._open(*self._edited(replace(role, never=never)), goals):
            why = f"even with `never`, {left}; narrow the grant that needs it"
            return Proposal(failed=(Note(why, role.id, role.span),))
        edit = RoleEdit(role=role, never=new, rules_out=goals)
        why = "`never` holds on every cloud; Nuon reads it only through `compile --emit nuon`"
        return Proposal(edits=(edit,), notes=(Note(why, role.id),))

    def _edited(self, role: Role) -> tuple[Account, Actor]:
        roles = tuple(role if other.id == role.id else other for other in self._app.roles)
        own = native(replace(self._app, roles=roles))
        actor = role_actor(own, next(other for other in own.roles if other.id == role.id))
        actors = self._actors | {role.id: actor}
        return replace(self._account, app=own, roles=[*actors.values()]), actor

    def _open(self, account: Account, actor: Actor, goals: tuple[Name, ...]) -> str:
        """The first goal that is not proved, as a clause. Empty if all are."""
        for name, found in answers(self._search, account, actor, goals).items():
            if found.answer is not Route.NO:
                return _unproved(name, found)
        hidden = Name.READ_CUSTOMER_SECRETS in goals
        if hidden and secrets.other_spelling(self._app, self._team(actor)):
            return "it is not proved that secrets named `ID-NAME` are out of reach"
        return ""

    def _team(self, actor: Actor) -> Team:
        return Team(self._search, {actor: Lead()})


def _unproved(name: Name, found: Capability) -> str:
    steps = ", then ".join(f"`{request.action}`" for request in found.witness)
    return f"`{name}` is not proved absent ({steps or found.reason.rstrip('.')})"


def _too_large(boundary: Boundary) -> str:
    old = boundary.role.boundary
    share = f", of which its present boundary takes {layout.size(old.value):,}" if old else ""
    return (
        f"the boundary would take {boundary.size:,} characters{share}, and AWS allows "
        f"{layout.MAX_MANAGED_SIZE:,}; allow fewer services, or shorten lists with wildcards"
    )
