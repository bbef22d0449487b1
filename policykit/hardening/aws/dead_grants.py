"""The evident fix for each grant that matches nothing. Making it would widen access."""

from collections.abc import Iterator

from policykit.app.model import App
from policykit.app.roles import AwsPolicy, CloudName
from policykit.clouds.aws.iam.model import Effect, Statement
from policykit.clouds.aws.iam.parser import parse_policy
from policykit.clouds.aws.lints import arns
from policykit.clouds.aws.lints.statements import any_service, catalogued, written_actions
from policykit.clouds.aws.spelling import similar_action
from policykit.clouds.portable.nuon_templates import as_template
from policykit.core.source import Span
from policykit.hardening.proposal import Note, Options, Proposal


def propose(app: App, options: Options) -> Proposal:
    notes: dict[tuple[Span, str], Note] = {}
    for role in options.chosen(app) if options.roles else app.roles:
        documents = (p.document for p in role.policies if isinstance(p, AwsPolicy))
        for statement in (s for document in documents for s in parse_policy(document).statements):
            for span, message in _fixes(statement) if statement.effect is Effect.ALLOW else ():
                notes.setdefault((span, message), Note(message, role.id, span))
    return Proposal(suggestions=tuple(notes.values()))


def _fixes(statement: Statement) -> Iterator[tuple[Span, str]]:
    for resource in () if statement.not_resource else statement.resources:
        mended, causes = resource.value, list[str]()
        # One ARN can lack both its account and its suffix.
        while (flaw := arns.flaw(mended)) and flaw.cause not in causes:
            mended, causes = flaw.mended, [*causes, flaw.cause]
        if causes:
            fix = as_template(mended, CloudName.AWS)
            yield resource.span, f"this ARN {' and '.join(causes)}; write `{fix}`"
    for action in () if statement.not_action else written_actions(statement):
        known = any_service(action.value) or any(catalogued(action.value))
        if not known and (advice := similar_action(action.value)):
            yield action.span, f"AWS lists no action `{action.value}`; {advice}"
