"""Builds a role's boundary: all of its old one, an allow-list if that had none, and Denies."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from policykit.app.model import App
from policykit.app.roles import AwsPolicy, Role
from policykit.clouds.aws import catalog, layout
from policykit.clouds.aws.capabilities import tables
from policykit.clouds.aws.capabilities.account import EVERYTHING
from policykit.clouds.aws.capabilities.search import Search
from policykit.clouds.aws.iam.parser import parse_policy
from policykit.clouds.aws.identity import Actor, Attached
from policykit.clouds.portable.aws_boundary import SECRET_READS
from policykit.clouds.portable.aws_terms import VERSION, customer_secrets
from policykit.core.document import Object, locate, plain
from policykit.core.template import Text
from policykit.hardening.aws import workloads
from policykit.hardening.aws.patterns import shortened
from policykit.hardening.aws.services import named_by, service_of
from policykit.hardening.proposal import Json

STACK_CHANGES = tuple(
    f"cloudformation:{verb}"
    for verb in ("DeleteStack", "RollbackStack", "SetStackPolicy", "UpdateTerminationProtection")
)
_ON_THE_RUNNER = ("autoscaling:*", "ec2:*", "logs:Delete*", "logs:Put*", "logs:Tag*", "logs:Untag*")
_OF_THE_RUNNER = (
    *(f"ec2:*:*:{kind}/*" for kind in ("instance", "volume", "launch-template")),
    *("autoscaling:*", "logs:*"),
)
_SERVICE_LINKED = f"arn:{layout.PARTITION}:iam::*:role/aws-service-role/*"
"""Only its service can use such a role, and nobody can change what it allows."""


class Boundary(Struct, frozen=True, kw_only=True, dict=True):
    app: App
    role: Role
    actor: Actor
    """The role as it stands."""
    search: Search
    allow_list: Sequence[str]
    hides_secrets: bool
    workloads: Text | None = None
    """The prefix under which it may create roles."""
    terse: bool = False
    """To save room: denies only what the role is granted today, and all secrets under `ID-`."""

    @cached_property
    def document(self) -> Json:
        if not self.workloads or workloads.is_unlimited(self.actor):
            return self._with(self._denies)
        least, *more = (
            self._with([*self._denies, *cap]) for cap in workloads.caps(self.actor, self.role)
        )
        fitting = (each for each in reversed(more) if self._size(each) <= layout.MAX_MANAGED_SIZE)
        return next(fitting, least)

    @property
    def size(self) -> int:
        return self._size(self.document)

    @cached_property
    def services(self) -> set[str]:
        """Those that are left."""
        return set(named_by(self._ceiling) or map(service_of, self.allow_list))

    def _size(self, document: Json) -> int:
        return layout.size(locate(document, self.role.span))

    def _with(self, denies: Sequence[Json]) -> Json:
        old = self.role.boundary and self.role.boundary.value
        version = old.get("Version") if isinstance(old, Object) else None
        new = ({**_first(deny, "Sid"), "Effect": "Deny", **deny} for deny in denies)
        statements: list[Json] = []
        for statement in (*self._base, *new):
            if statement not in statements:
                repeated = any(other.get("Sid") == statement.get("Sid") for other in statements)
                statements.append(_without(statement, "Sid") if repeated else statement)
        return {"Version": plain(version) if version else VERSION, "Statement": statements}

    @cached_property
    def _base(self) -> list[Json]:
        """It allows nothing that the old boundary did not."""
        listed = {"Sid": "Services", "Effect": "Allow", "Action": self.allow_list, "Resource": "*"}
        if not self.role.boundary:
            return [listed]
        old = map(plain, layout.statements(self.role.boundary.value))
        kept = [listed if _allows_all(statement) else statement for statement in old]
        if listed in kept and not any(s is not listed and s["Effect"] == "Allow" for s in kept):
            return kept
        if named_by(self._under(kept)) is not None:
            return kept
        others = {"Sid": "OtherServices", "Effect": "Deny", "NotAction": self.allow_list}
        return [*kept, others | {"Resource": "*"}]

    def _under(self, statements: Sequence[Json]) -> Actor:
        document = locate({"Version": VERSION, "Statement": statements}, self.role.span)
        return Actor(self.role.id, (EVERYTHING,), Attached(parse_policy(document)))

    @cached_property
    def _ceiling(self) -> Actor:
        """The Denies cover all that it may do, so that they still hold if grants are added."""
        widest = self._under(self._base)
        return replace(widest, attached=self.actor.attached) if self.terse else widest

    def _possible(self, actions: Sequence[str]) -> tuple[str, ...]:
        return self.search.named(self._ceiling, tuple(actions))

    @cached_property
    def _denies(self) -> list[Json]:
        return [*self._secrets(), *self._identities(), *self._runner(), *self._inherited()]

    def _secrets(self) -> Iterator[Json]:
        # Even where nothing allows them: a resource policy can get past all but a Deny.
        if self.hides_secrets:
            arns = customer_secrets(replace(self.app, secrets=()) if self.terse else self.app)
            yield {"Sid": "CustomerSecrets", "Action": list(SECRET_READS), "Resource": arns}

    def _identities(self) -> Iterator[Json]:
        deniable = [*identity_changes(), *takeovers(), *STACK_CHANGES]
        if actions := shortened(self._possible(deniable), deniable):
            theirs = workloads.resources(self.workloads, self.services) if self.workloads else []
            spared = [*theirs, _SERVICE_LINKED]
            yield {"Sid": "StrongerIdentities", "Action": actions, "NotResource": spared}
        if self.workloads:
            yield from workloads.requiring(self.role)

    def _runner(self) -> Iterator[Json]:
        """It covers tagging too, so the tag that it reads cannot be taken off."""
        if actions := [action for action in _ON_THE_RUNNER if service_of(action) in self.services]:
            tagged = {"StringEquals": {"aws:ResourceTag/Name": layout.runner_name(self.app)}}
            # On `*` it would put in doubt every call that names a VPC or a subnet.
            parts = (part for part in _OF_THE_RUNNER if service_of(part) in self.services)
            arns = [f"arn:{layout.PARTITION}:{part}" for part in parts]
            yield {"Sid": "TheRunner", "Action": actions, "Resource": arns, "Condition": tagged}

    def _inherited(self) -> Iterator[Json]:
        """The role's own Denies, which would not otherwise bind the roles that it creates."""
        documents = (p.document for p in self.role.policies if isinstance(p, AwsPolicy))
        for document in documents if self.workloads else ():
            yield from (s for s in map(plain, layout.statements(document)) if s["Effect"] == "Deny")


def identity_changes() -> list[str]:
    writes = (n for n in catalog.action_names("iam") if catalog.level(n) not in ("list", "read"))
    return [*writes, "sts:AssumeRole"]


def takeovers() -> list[str]:
    return [action for way in tables.ways("takeover") for action in way.actions]


def _allows_all(statement: Json) -> bool:
    terms = {key: value for key, value in statement.items() if key not in ("Sid", "Effect")}
    everything = set(terms) == {"Action", "Resource"} and all(
        v in ("*", ["*"]) for v in terms.values()
    )
    return everything and statement["Effect"] == "Allow"


def _first(statement: Json, key: str) -> Json:
    return {key: statement[key]} if key in statement else {}


def _without(statement: Json, key: str) -> Json:
    return {name: value for name, value in statement.items() if name != key}
