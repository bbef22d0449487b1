"""What stands between a role and a need, and its proof on GCP and Azure."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import TypeAlias

from msgspec import Struct

from policykit.app.model import App
from policykit.app.roles import Role
from policykit.clouds.registry import cloud
from policykit.core.requests import Answer, Question, Reply, Request
from policykit.core.source import Label
from policykit.core.template import Text, bind
from policykit.evidence.needs import Need

DEPENDS = "that depends on a name or value that the plan does not show"
NOT_ALLOWED = "no policy allows it"
ANSWERS_KEPT = 20_000


class Gap(Struct, frozen=True):
    reply: Reply
    """`NO` if the role lacks it whatever the unknown values turn out to be."""
    reason: str
    """A clause."""
    sources: tuple[Label, ...] = ()


Proofs: TypeAlias = Callable[[Sequence[Need]], Iterable[tuple[Need, Gap]]]
"""Gives each need that the role is not proved to have."""


def portable_proofs(app: App, role: Role) -> Proofs:
    prover = cloud(app.cloud).prover(app)

    @lru_cache(ANSWERS_KEPT)
    def anywhere(action: str) -> tuple[Answer, Answer]:
        question = Question((action,))
        return prover.always(role, question), prover.can(role, question)

    @lru_cache(ANSWERS_KEPT)
    def gap(action: str, resource: Text, context: tuple[tuple[str, str], ...]) -> Gap | None:
        everywhere, somewhere = anywhere(action)
        if somewhere.reply is Reply.NO:
            return Gap(Reply.NO, NOT_ALLOWED, _sources(everywhere))
        # A name can lie outside the install's project or subscription, which `*` never does.
        question = Question((action,), (resource,))
        if (always := prover.always(role, question)).reply is Reply.YES:
            return None
        can = prover.can(role, question)
        if can.reply is Reply.YES and context:
            exact = prover.evaluate(role, Request(action, str(resource), dict(context)))
            if exact.reply is Reply.YES:
                return None
            can = exact if exact.reply is Reply.NO else can
        if can.reply is Reply.NO:
            why = "it is granted only for another scope or under a condition that does not hold"
            return Gap(Reply.NO, why, _sources(somewhere))
        doubt = next((a for a in (can, always) if a.reply is Reply.UNDECIDED), None)
        if doubt:
            return Gap(Reply.UNDECIDED, doubt.reason.rstrip("."), doubt.sources)
        return Gap(Reply.UNDECIDED, DEPENDS, _sources(can))

    def gaps(needs: Sequence[Need]) -> Iterator[tuple[Need, Gap]]:
        for need in needs:
            context = tuple((key, str(value)) for key, value in need.context.items() if value)
            if found := gap(need.action, bind(need.resource, app.install.values), context):
                yield need, found

    return gaps


def _sources(answer: Answer) -> tuple[Label, ...]:
    return answer.witness[0].sources if answer.witness else answer.sources
