"""The first page: the answers by phase, and the decisions that are asked of the reviewer."""

from collections.abc import Iterator, Sequence

from policykit.app.roles import CloudName, RoleKind
from policykit.checks.phases import Phase
from policykit.checks.vendor import Topic
from policykit.core.capabilities import CapabilityName
from policykit.core.summary import Summary
from policykit.core.wording import counted, listed
from policykit.review.report.answers import abilities, doubts, phase_title
from policykit.review.report.model import Body, Callout, Group, Heading, Row, Run, Table, Tone
from policykit.review.report.questions import Question
from policykit.review.report.sections.activity import activity_line
from policykit.review.report.sections.changes import opening
from policykit.review.report.subject import Subject
from policykit.review.report.writing import (
    Content,
    aside,
    body,
    bullets,
    cell,
    joined,
    link,
    paragraph,
    row,
    statement,
    strong,
    wording,
)


def summary(subject: Subject, asked: Sequence[Question]) -> Body:
    texts, key = wording()["texts"], wording()["key"].items()
    first = [question.topic for question in asked].index(Topic.REASONS)
    by_phase = {"Question": 52} | {phase_title(phase): 12 for phase in Phase}
    top = Group(tuple(_row(subject, question, len(Phase)) for question in asked[:first]))
    rest = Group(tuple(_row(subject, question, 1) for question in asked[first:]))
    return body(
        *_warnings(subject),
        opening(subject),
        activity_line(subject.given.activity),
        Table("Questions 1 to 8, by phase", by_phase, (top,), "answers"),
        aside(
            texts["runner"],
            *(piece for word, means in key for piece in (" ", strong(word), f" {means}")),
            " Only what is marked “Vendor says” is the vendor's own word; the rest is computed.",
        ),
        aside(
            f"{texts['scope']} ",
            link("what else was not examined", "#not-examined"),
            _boundary(subject),
        ),
        Heading("Decisions asked of you", "decisions"),
        bullets(_decisions(subject), numbered=True),
        Heading("Further questions", "further-questions"),
        Table("Questions 9 to 14", {"Question": 82, "Answer": 18}, (rest,), "answers"),
    )


def _row(subject: Subject, question: Question, span: int) -> Row:
    answer = question.answer
    asking = cell(
        paragraph(Run(f"{question.number}. {question.text}", "strong", f"#{question.section}")),
        paragraph(*answer.detail),
        statement(subject.vendor.statements.get(question.topic, "")),
    )
    verdicts = [cell(each) for each in answer.phases.values()] or [cell(answer.verdict, span=span)]
    return row(asking, *verdicts, id=f"question-{question.number}")


def _warnings(subject: Subject) -> Iterator[Callout]:
    if not subject.stack.files:
        why = ", because a role's own `never` is not proved. Do not install one that came with it."
        yield Callout(
            Tone.BAD, body(paragraph(strong("No stack was written"), " for this report", why))
        )
    if subject.given.roles_only:
        why = (
            " You bring the runner, so its own rights are not known here. Each No covers these "
            "roles alone: whatever you give the runner, the vendor has too."
        )
        yield Callout(
            Tone.CAUTION, body(paragraph(strong("This stack holds only the roles."), why))
        )
    if said := " ".join(_conditions(subject)):
        yield Callout(Tone.CAUTION, body(paragraph(strong("Before you rely on a No."), f" {said}")))


def _conditions(subject: Subject) -> Iterator[str]:
    """What the vendor chose, or kept out of the proofs, that could turn a No into a Yes."""
    app = subject.app
    if app.scps:
        yield "It may rest on the supplied service control policies: check that they are yours."
    if values := app.install.values:
        yield f"It holds only where {joined(f'{name} is `{v}`' for name, v in values.items())}."
    if app.nested_stacks:
        stacks = listed(stack.value for stack in app.nested_stacks)
        yield f"It leaves out the app's nested stacks ({stacks}), which can grant more."
    if lacking := subject.proofs.lacking:
        yield f"It leaves out roles for another cloud ({listed(role.id for role in lacking)})."


def _boundary(subject: Subject) -> str:
    matters = subject.app.cloud is not CloudName.AWS or any(r.boundary for r in subject.app.roles)
    return f". {subject.cloud['boundary']}" if matters else "."


def _decisions(subject: Subject) -> Iterator[Content]:
    day = subject.day.capabilities
    if can := abilities(day):
        words = f" that on an ordinary day the vendor can {joined(can)}."
        yield _decision("Decide whether to accept", words, "matrix")
    if (unsure := doubts(day)) and not day[CapabilityName.ADMIN].held:
        words = f" whether the vendor can {joined(unsure[:3])}: that is undecided."
        yield _decision("Find out", words, "undecided")
    if any(role.kind is RoleKind.PROVISION and role.enabled for role in subject.app.roles):
        words = " after the install. Until then the Install column applies, and what it did stays."
        yield _decision("Switch provision off", words, "without-provision")
    if subject.break_glass:
        words = f" {listed(proved.id for proved in subject.break_glass)}, and who switches it off."
        yield _decision("Name who may switch on", words, "break-glass")
    words = " if jobs and commands are to be held to what you approve."
    yield _decision("Require the admission hook", words, "guardrails")
    if subject.findings("unpinned-code"):
        yield _decision(
            "Ask for pinned code", ", or accept that it changes unreviewed.", "components"
        )
    found = Summary.of(subject.result.findings)
    counts = {"error": found.errors, "warning": found.warnings, "waived finding": found.waived}
    if weigh := joined(counted(number, noun) for noun, number in counts.items() if number):
        yield _decision("Weigh the findings", f": {weigh}.", "findings")


def _decision(verb: str, rest: str, section: str) -> Content:
    return paragraph(Run(verb, "strong", f"#{section}"), rest)
