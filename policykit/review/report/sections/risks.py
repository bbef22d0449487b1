"""The risks that the vendor has accepted, and the controls that this report is evidence for."""

from collections.abc import Sequence

from policykit.checks.waivers import Waiver
from policykit.review.report.model import Body, Heading, Row, Run, Tone, Verdict
from policykit.review.report.questions import Question
from policykit.review.report.subject import Subject
from policykit.review.report.writing import (
    aside,
    body,
    cell,
    code,
    link,
    paragraph,
    place,
    row,
    statement,
    table,
    wording,
)

_WAIVERS = {"Rule": 30, "Reason and owner": 52, "Until": 18}


def risks(subject: Subject, asked: Sequence[Question]) -> Body:
    waivers = (_waiver(subject, waiver) for waiver in subject.result.settings.waivers)
    numbers = {str(question.topic): question.number for question in asked}
    frameworks = wording()["frameworks"]
    controls = (
        row(
            each["topic"],
            cell(*_shown_by([numbers[q] for q in each["questions"]])),
            *(", ".join(each["ids"][name]) for name in frameworks),
        )
        for each in wording()["controls"]
    )
    columns = {"Topic": 24, "Evidence": 12} | dict.fromkeys(frameworks.values(), 16)
    return body(
        Heading("Waivers", "waivers"),
        table("Waivers", _WAIVERS, waivers) or "The vendor has waived nothing.",
        Heading("Evidence towards controls", "controls"),
        wording()["texts"]["controls"],
        table("Controls", columns, controls),
    )


def _shown_by(numbers: Sequence[str]) -> list[Run]:
    links = [link(f"Question {number}", f"#question-{number}") for number in numbers]
    return links or [link("Waivers", "#waivers")]


def _waiver(subject: Subject, waiver: Waiver) -> Row:
    covered = [n for n, finding in subject.findings(waiver.rule) if waiver.covers(finding)]
    expired = waiver.expires < subject.given.date
    return row(
        cell(
            paragraph(code(waiver.rule), " for ", code(waiver.subject)),
            aside(
                place(waiver.span),
                *(p for n in covered for p in (", ", link(f"F{n}", f"#finding-{n}"))),
            ),
        ),
        statement(f"{waiver.reason} (owner: {waiver.owner})"),
        Verdict(str(waiver.expires), Tone.BAD if expired else Tone.PLAIN, "expired" * expired),
    )
