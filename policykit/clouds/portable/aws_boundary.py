"""`never` as a permissions boundary.

The boundary allows the services that the role uses, and denies in those whatever the prover's
tables say leads to a capability. None of this is trusted: the result is proved afterwards.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from msgspec.structs import replace

from policykit.app.model import App
from policykit.app.roles import AwsPolicy, CloudName, Role
from policykit.clouds.aws import catalog, layout
from policykit.clouds.aws.capabilities import tables
from policykit.clouds.aws.iam.model import Effect
from policykit.clouds.aws.identity import role_actor
from policykit.clouds.portable import mapping
from policykit.clouds.portable.aws_terms import (
    RESOURCE_TAG,
    VERSION,
    Json,
    arns,
    customer_secrets,
    is_held,
)
from policykit.clouds.portable.mapping import Right
from policykit.clouds.portable.outcome import Cut, Outcome
from policykit.core.capabilities import CapabilityName
from policykit.core.document import Array, Located, Node, Object, locate
from policykit.core.patterns import has_wildcard, matches
from policykit.core.source import Span
from policykit.core.template import INSTALL_ID, fill

_IDENTITY_EDITS = (
    "iam:{Put,Delete}{Role,User}PermissionsBoundary iam:{Create,Delete,SetDefault}PolicyVersion "
    "iam:{Put,Delete,Attach,Detach}{Role,User,Group}Policy iam:{Create,Tag,Untag,Pass}Role "
    "iam:{UpdateAssumeRolePolicy,CreateUser,AddUserToGroup} sts:AssumeRole"
)
"""Ways to shed the boundary, or to act outside it. They are denied whatever the role uses."""
SECRET_READS = tuple(
    f"secretsmanager:{verb}"
    for verb in ("GetSecretValue", "PutResourcePolicy", "RotateSecret", "ReplicateSecretToRegions")
)
_LOOKING = ("Describe*", "Get*", "List*")
_SPILT = "its denies pass AWS's size limit, so the rest are in a policy on the role"


class Ceiling:
    """What one role's `never` denies. It spares what a grant is for, so that the proof fails."""

    def __init__(self, app: App, role: Role, rights: Sequence[Right]) -> None:
        self._app, self._role, self._rights = app, role, rights
        self._essential = {(right.grant, right.name) for right in rights if right.essential}
        self._essential_outside = {r.name for r in rights if r.essential and not is_held(r)}
        self._never = {never.value: never.span for never in role.never}
        self._stays = CapabilityName.LEAVE_INSTALL in self._never

    def takes(self, right: Right) -> bool:
        if not self._never:
            return False
        name, part = right.name, right.part
        if name in self._unwanted:
            return (right.grant, name) not in self._essential
        if name in self._essential_outside:
            return False
        # What a call is about to make has no tag yet, so the denies take it to be outside.
        if is_held(right) and not (part.hold == "tag" and name in part.making):
            return False
        return name in self._outside or (self._stays and tables.changes_existing(name))

    def over(self, outcome: Outcome) -> Outcome:
        """Adds the denies to the role's boundary, or to a new one."""
        role, span = outcome.role, self._role.never[0].span
        if role.boundary:
            boundary = Located(layout.boundary_document(role) or role.boundary.value, span)
        else:
            services = [f"{service}:*" for service in self._services or ()]
            allow = {"Effect": "Allow", "Action": services or "*", "Resource": "*"}
            boundary = Located(locate({"Version": VERSION, "Statement": [allow]}, span), span)
        document, spilt = boundary.value, locate({"Version": VERSION, "Statement": []}, span)
        for terms, place in self._denies():
            deny = locate({"Effect": "Deny", **terms}, place)
            if layout.size(longer := _adding(document, deny)) <= layout.MAX_MANAGED_SIZE:
                document = longer
            else:
                spilt = _adding(spilt, deny)
        role = replace(role, boundary=Located(document, (role.boundary or boundary).span))
        outcome = replace(outcome, role=role, cuts=(*outcome.cuts, *self._native_cuts()))
        if not layout.statements(spilt):
            return outcome
        rest = AwsPolicy(span=span, name=f"{role.id}-never", document=spilt)
        role = replace(role, policies=(*role.policies, rest))
        return replace(outcome, role=role, unbounded=_SPILT)

    @cached_property
    def _native(self) -> list[Located[str]]:
        """Patterns that cover all that the role's native policies allow."""
        policies = (attached.policy for attached in role_actor(self._app, self._role).attached)
        return [
            Located("*" if each.not_action else fill(action.value, lambda _: "*"), action.span)
            for policy in policies
            for each in policy.statements
            for action in each.actions
            if each.effect is Effect.ALLOW
        ]

    @cached_property
    def _granted(self) -> list[str]:
        return [*(right.name for right in self._rights), *(p.value for p in self._native)]

    @cached_property
    def _services(self) -> list[str] | None:
        """None if the role may use any."""
        services = sorted({_service(pattern) for pattern in self._granted})
        named = [service for service in services if not has_wildcard(service)]
        if named and named == services:
            return named
        # In other services, nothing says which names are the install's.
        confined = self._stays and not self._role.boundary
        return sorted({*named, *_mapped_services()}) if confined else None

    @cached_property
    def _unwanted(self) -> dict[str, Span]:
        # Whoever can escalate can do anything, so every `never` rules that out.
        first = self._never.get(CapabilityName.ESCALATE, self._role.never[0].span)
        denied = dict.fromkeys(mapping.spelt_out(_IDENTITY_EDITS), first)
        for name in self._usable(tables.ways("takeover")):
            denied.setdefault(name, first)
        for capability, span in self._never.items():
            for name in self._usable(way for way in tables.giving(capability) if not way.outside):
                denied.setdefault(name, span)
        return denied

    @cached_property
    def _anywhere(self) -> dict[str, Span]:
        spared = {name for _, name in self._essential}
        return {name: span for name, span in self._unwanted.items() if name not in spared}

    @cached_property
    def _outside(self) -> dict[str, Span]:
        denied: dict[str, Span] = {}
        for capability, span in self._never.items():
            names = list(self._usable(way for way in tables.giving(capability) if way.outside))
            # Otherwise the role could tag another's resource as its own.
            services = dict.fromkeys(map(_service, names))
            for name in (*names, *(n for each in services for n in tables.tagging(each)[0])):
                if name not in self._essential_outside and name not in self._anywhere:
                    denied.setdefault(name, span)
        return denied

    def _usable(self, ways: Iterable[tables.Way]) -> Iterator[str]:
        names = (name for way in ways for name in way.actions)
        return (n for n in names if self._services is None or _service(n) in self._services)

    def _denies(self) -> Iterator[tuple[Json, Span]]:
        """Those that matter most come first, to be sure of a place in the boundary."""
        edits = [name for name in mapping.spelt_out(_IDENTITY_EDITS) if name in self._anywhere]
        yield {"Action": edits, "Resource": "*"}, self._anywhere[edits[0]]
        if span := self._never.get(CapabilityName.READ_CUSTOMER_SECRETS):
            yield {"Action": list(SECRET_READS), "Resource": customer_secrets(self._app)}, span
        if span := self._never.get(CapabilityName.LEAVE_INSTALL):
            services = self._services or _mapped_services()
            yield {"NotAction": self._staying(services), **self._elsewhere(services)}, span
        for span in self._never.values():
            if names := [n for n, at in self._anywhere.items() if at == span and n not in edits]:
                yield {"Action": names, "Resource": "*"}, span
            if names := [name for name, at in self._outside.items() if at == span]:
                yield {"Action": names, **self._elsewhere(list(map(_service, names)))}, span

    def _staying(self, services: Sequence[str]) -> list[str]:
        """The actions that may reach beyond the install, since they change nothing there."""
        patterns = (f"{service}:{verb}" for service in services for verb in _LOOKING)
        looking = list(filter(catalog.expand, patterns))
        named = (name for name in self._granted if not has_wildcard(name))
        harmless = (name for name in named if not tables.changes_existing(name))
        others = sorted({*harmless, *self._essential_outside})
        return looking + [n for n in others if not any(matches(p, n) for p in looking)]

    def _elsewhere(self, services: Sequence[str]) -> Json:
        """The terms of a Deny on what is neither named nor tagged as the install's."""
        install_id = self._app.install.text(INSTALL_ID)
        parts = (part for kind in mapping.table(CloudName.AWS).values() for part in kind)
        named = (p for p in parts if p.hold == "name" and _service(p.resources[0]) in services)
        own = list(dict.fromkeys(arn for part in named for arn in arns(part, install_id)))
        # A resource that is being made has no tags yet.
        condition = {
            "StringNotEquals": {RESOURCE_TAG: install_id},
            "Null": {"ec2:CreateAction": "true"},
        }
        return ({"NotResource": own} if own else {"Resource": "*"}) | {"Condition": condition}

    def _native_cuts(self) -> Iterator[Cut]:
        kept = self._services or catalog.services()
        left_out = (f"{service}:*" for service in catalog.services() if service not in kept)
        for name in (*self._anywhere, *left_out):
            holding = (p for p in self._native if matches(p.value, name, ignore_case=True))
            if pattern := next(holding, None):
                yield Cut(name, pattern.span)


def _service(name: str) -> str:
    return name.partition(":")[0].lower()


def _mapped_services() -> list[str]:
    return sorted({_service(name) for name in mapping.inspecting(CloudName.AWS)})


def _adding(document: Node, statement: Node) -> Object:
    assert isinstance(document, Object)
    longer = Array((*layout.statements(document), statement), document.span)
    entries = ((key, longer if key.value == "Statement" else old) for key, old in document.entries)
    return replace(document, entries=tuple(entries))
