"""Grants that the customer's service control policies block, wholly or in part."""

from collections.abc import Iterable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from policykit.clouds.aws.capabilities.search import allowing_all
from policykit.clouds.aws.iam.model import Effect, Identity, Policy, Statement
from policykit.clouds.aws.iam.query import Found, Proved, Query, Undecided
from policykit.clouds.aws.iam.solver import find, is_empty
from policykit.clouds.aws.identity import Scps
from policykit.clouds.aws.lints.merging import briefly, merged
from policykit.clouds.aws.lints.roles import Holder, Roles
from policykit.clouds.aws.lints.statements import alone, lost
from policykit.core.document import Located
from policykit.core.findings import Finding, Severity, Verdict
from policykit.core.source import Label
from policykit.core.template import REGION, Text
from policykit.core.wording import listed

_REGION_KEY = "aws:RequestedRegion"
_FAMILIAR = ("s3:GetObject", "ec2:RunInstances")
_GLOBAL = ("iam:*", "route53:*", "cloudfront:*", "organizations:*")
"""Calls to these go to `us-east-1`, wherever the install is."""


class _Block(Struct, frozen=True, eq=False):
    """One way in which the organization refuses requests."""

    ceiling: Identity
    place: Label
    deny: Statement | None = None

    @property
    def reach(self) -> str:
        """Its actions, as the end of a sentence."""
        if self.deny is None:
            return " by not allowing them"
        if self.deny.not_action or self.deny.actions[0].value == "*":
            return ""
        return f" for {listed(str(action.value) for action in self.deny.actions)}"


def check(roles: Roles) -> list[Finding]:
    scps = next((holder.in_organization.scps for holder in roles.holders), ())
    region = roles.app.install.text(REGION)
    return merged(
        (block, finding)
        for block in _blocks(scps)
        for holder in roles.holders
        if (finding := _Case(holder, block, region).finding())
    )


def _blocks(scps: Scps) -> Iterator[_Block]:
    for level in scps:
        allows = tuple(policy.only(Effect.ALLOW) for policy in level)
        listing = (s.actions[0].span for policy in allows for s in policy.statements)
        place = next(listing, level[0].span)
        yield _Block(Identity(allows), Label(place, "the organization allows only these"))
        for deny in (s for policy in level for s in policy.only(Effect.DENY).statements):
            ceiling = Identity((allowing_all(), Policy((deny,), deny.span)))
            yield _Block(ceiling, Label(deny.actions[0].span, "the service control policy"), deny)


class _Case(Struct, frozen=True):
    holder: Holder
    block: _Block
    region: Text

    def finding(self) -> Finding | None:
        who = f"role `{self.holder.id}`"
        if whole := list(self._wholly_blocked()):
            statement, first = whole[0]
            example = self._refused([self._query(alone(statement), first.value)])
            if isinstance(example, Found):
                what = f"blocks {listed(action.value for _, action in whole)}, granted to {who}"
                return self._finding(what, Severity.WARNING, example)
        example = self._refused(self._all_requests())
        if isinstance(example, Proved):
            return None
        what = f"some requests of {who}{self.block.reach}"
        if isinstance(example, Undecided):
            finding = self._finding(f"may block {what}", Severity.WARNING, None)
            return replace(finding, verdict=Verdict.UNDECIDED, notes=(example.reason,))
        if keys := self._open_keys():
            what = f"blocks {what}, depending on {listed(keys)}"
            return self._finding(what, Severity.WARNING, example)
        # Trimming a broad grant is what such a policy is for.
        return self._finding(f"blocks {what}", Severity.NOTE, example)

    def _query(self, identity: Identity, action: str) -> Query:
        everywhere = f"{action.lower().partition(':')[0]}:*" in _GLOBAL
        context = {_REGION_KEY: "us-east-1" if everywhere else self.region}
        fixed = self.holder.in_organization.facts | context | {"aws:SecureTransport": "true"}
        return Query(allowed_by=identity, actions=(action,), fixed=fixed)

    def _wholly_blocked(self) -> Iterator[tuple[Statement, Located[str]]]:
        """What the role's own guards already stop is not the organization's doing."""
        for _, statement in self.holder.grants():
            for action in lost(statement, self.block.ceiling, self._query):
                if not is_empty(self._query(self.holder.actor.identity, action.value)):
                    yield statement, action

    def _all_requests(self) -> list[Query]:
        own = self.holder.actor.identity
        regional = replace(self._query(own, "*"), actions=(*_FAMILIAR, "*"), except_actions=_GLOBAL)
        return [regional, *(self._query(own, action) for action in _GLOBAL)]

    def _refused(self, queries: Iterable[Query]) -> Found | Proved | Undecided:
        """A real call, among those asked about, that the organization refuses."""
        doubt: Undecided | None = None
        for query in queries:
            result = find(replace(query, denied_by=self.block.ceiling, well_typed=True))
            if isinstance(result, Found):
                return result
            doubt = doubt or (result if isinstance(result, Undecided) else None)
        return doubt or Proved()

    def _open_keys(self) -> list[str]:
        """The keys that the Deny tests and that neither the role nor the install settles."""
        settled = {key.lower() for key in self.holder.in_organization.facts}
        settled |= {_REGION_KEY.lower()} if isinstance(self.region, str) else set()
        keys = (str(c.key) for c in (self.block.deny.conditions if self.block.deny else ()))
        return [key for key in keys if key.lower() not in settled]

    def _finding(self, what: str, severity: Severity, example: Found | None) -> Finding:
        place, steps = self.block.place, [example.request] if example else []
        # The Deny's own entry for the action says more than its first entry.
        cited = (s for step in steps for s in step.sources if s.span.source == place.span.source)
        return Finding(
            "scp-blocked",
            severity,
            self.holder.id,
            f"a service control policy {what}",
            steps[0].sources[0].span if steps else self.holder.role.span,
            witness=briefly(
                tuple(replace(s, role=self.holder.id, effect="is blocked") for s in steps)
            ),
            help="check that no job needs it, or ask the customer for an exception",
            labels=(next(cited, place),),
        )
