"""Proves needs against an AWS role, its boundary and the service control policies."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from policykit.admission.preflight.proofs import ANSWERS_KEPT, DEPENDS, NOT_ALLOWED, Gap
from policykit.admission.preflight.tag_keys import TAG_KEYS, settled
from policykit.app.model import App
from policykit.app.roles import Role
from policykit.clouds.aws import catalog
from policykit.clouds.aws.iam.evaluator import Decision, Evaluation, evaluate
from policykit.clouds.aws.iam.model import Effect, Identity
from policykit.clouds.aws.iam.query import Found, Proved, Query, Undecided
from policykit.clouds.aws.iam.solver import find, is_empty
from policykit.clouds.aws.identity import Pairs, read_scps, role_actor
from policykit.core.requests import Reply
from policykit.core.source import Label, Span
from policykit.core.template import Text, bind
from policykit.evidence.needs import Need

_TAG = re.compile(r"([\w-]+):(request|resource)tag/(.*)", re.DOTALL)


class _Requests(Struct, frozen=True):
    """All the requests that a need may turn out to be, less their action."""

    resource: Text = "*"
    fixed: Pairs = ()
    tag_keys: tuple[str, ...] | None = None


class AwsProofs:
    def __init__(self, app: App, role: Role) -> None:
        self._actor = role_actor(app, role, read_scps(app.scps))
        self._values = app.install.values
        self._identity = self._actor.identity.bind(self._values)
        self._keys = [str(bind(key, self._values)) for key in self._actor.keys.values()]
        self._lowered = {key.lower() for key in self._keys}
        self._settled = lru_cache(256)(self._settle)
        self._has = lru_cache(ANSWERS_KEPT)(self._allows_all)
        self._gap = lru_cache(ANSWERS_KEPT)(self._explain)

    def __call__(self, needs: Sequence[Need]) -> Iterator[tuple[Need, Gap]]:
        """Asks the broadest questions first, since one answer then settles many needs."""
        alike = defaultdict(list)
        for need in needs:
            if self._has((need.action,), _Requests()):
                continue
            if (gap := self._gap(need.action, _Requests())) and gap.reply is Reply.NO:
                yield need, gap
            else:
                alike[self._requests(need)].append(need)
        for requests, group in alike.items():
            actions = tuple(dict.fromkeys(need.action for need in group))
            if self._has(actions, requests):
                continue
            grants = _grants(self._settled(requests.tag_keys))
            refused = self._refused(actions, requests)
            if is_empty(replace(refused, allowed_by=grants, denied_by=None)):
                yield from ((need, _ungranted(self._identity, need.action)) for need in group)
            else:
                gaps = ((need, self._gap(need.action, requests)) for need in group)
                yield from ((need, gap) for need, gap in gaps if gap)

    def _requests(self, need: Need) -> _Requests:
        """Only the keys that the policies read, so that needs that differ in others are alike."""
        known = {"aws:SecureTransport": "true", **need.context}
        fixed = {key: value for key, value in known.items() if key.lower() in self._lowered}
        for key in self._keys:
            fixed |= _tag(need, key)
        tags = need.request_tags if TAG_KEYS in self._lowered else None
        return _Requests(need.resource, (*fixed.items(),), None if tags is None else (*tags,))

    def _settle(self, tag_keys: tuple[str, ...] | None) -> Identity:
        return self._identity if tag_keys is None else settled(self._identity, tag_keys)

    def _refused(self, actions: tuple[str, ...], requests: _Requests) -> Query:
        query = Query(
            allowed_by=None,
            denied_by=self._settled(requests.tag_keys),
            actions=actions,
            resources=(requests.resource,),
            fixed={**dict(requests.fixed), **self._actor.facts},
            # With a pattern that fitted none of the action's formats, all would be proved.
            well_typed=requests.resource == "*" and requests != _Requests(),
        )
        return query.bind(self._values)

    def _allows_all(self, actions: tuple[str, ...], requests: _Requests) -> bool:
        return is_empty(self._refused(actions, requests))

    def _explain(self, action: str, requests: _Requests) -> Gap | None:
        query = replace(self._refused((action,), requests), well_typed=requests.resource == "*")
        if isinstance(refused := find(query), Proved):
            return None
        if isinstance(refused, Undecided):
            return Gap(Reply.UNDECIDED, refused.reason, refused.sources)
        identity = self._settled(requests.tag_keys)
        allowed = find(replace(query, allowed_by=identity, denied_by=None))
        if isinstance(allowed, Undecided):
            return Gap(Reply.UNDECIDED, allowed.reason, allowed.sources)
        if isinstance(allowed, Found):
            why = evaluate(identity.bind(refused.values), refused.request)
            reason = f"{DEPENDS}, and for some {_cause(why)}" if why.sources else DEPENDS
            return Gap(Reply.UNDECIDED, reason, why.sources or allowed.request.sources)
        # It is refused, so whatever a statement grants of it is cut by a Deny, boundary or SCP.
        if isinstance(cut := find(replace(query, allowed_by=_grants(identity))), Found):
            why = evaluate(identity.bind(cut.values), cut.request)
            return Gap(Reply.NO, _cause(why), why.sources)
        return _ungranted(self._identity, action)


def _cause(why: Evaluation) -> str:
    """With its place, since a log or a hook's answer has no labels."""
    if why.decision is not Decision.EXPLICIT_DENY:
        return why.reason + (f" ({_line(why.sources[0].span)})" if why.sources else "")
    [deny] = why.statements
    return f"{f'the Deny `{deny.sid}`' if deny.sid else 'a Deny'} applies ({_line(deny.span)})"


def _line(span: Span) -> str:
    return f"{span.file}:{span.line}"


@lru_cache(maxsize=4096)
def _ungranted(identity: Identity, action: str) -> Gap:
    """For a request that no statement grants: the nearest grant, if there is one."""
    if isinstance(near := find(Query(allowed_by=_grants(identity), actions=(action,))), Found):
        first, *limits = (label.span for label in near.request.sources)
        reason = f"it is allowed only on other resources or under other conditions ({_line(first)})"
        labels = [Label(span, "only this is allowed") for span in limits or [first]]
        return Gap(Reply.NO, reason, tuple(labels))
    return Gap(Reply.NO, NOT_ALLOWED)


@lru_cache(maxsize=256)
def _grants(identity: Identity) -> Identity:
    """With nothing that takes access away."""
    allows = (
        replace(policy, statements=tuple(s for s in policy.statements if s.effect is Effect.ALLOW))
        for policy in identity.policies
    )
    return Identity(tuple(allows))


def _tag(need: Need, key: str) -> dict[str, Text | None]:
    """The key with its value, if it is a tag that the need is known to have or to lack."""
    if (found := _TAG.fullmatch(key.lower())) is None or "<" in key:
        return {}
    prefix, side, name = found.groups()
    tags = need.request_tags if side == "request" else need.resource_tags
    # AWS sets tags of its own, which Terraform does not show.
    if tags is None or name.startswith("aws:") or not _carries(need.action, prefix, side):
        return {}
    values = [value for written, value in tags.items() if written.lower() == name]
    if not values:
        return {key: None}
    return {key: values[0]} if len(values) == 1 and values[0] is not None else {}


def _carries(name: str, prefix: str, side: str) -> bool:
    """Whether a service's own key for tags, such as `ec2:ResourceTag/`, is in the request."""
    action = catalog.action(name)
    keys = (key for kind in action.resource_types for key in kind.condition_keys) if action else ()
    return prefix == "aws" or any(key.lower().startswith(f"{prefix}:{side}tag/") for key in keys)
