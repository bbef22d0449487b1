"""The findings, worst first, and the promises that were put to the proof."""

from policykit.checks.promises import RUNNER, PromiseResult
from policykit.core import findings as core
from policykit.core.summary import Summary
from policykit.core.wording import counted
from policykit.review.report.model import Body, Card, Heading, Row, Tone, Verdict
from policykit.review.report.subject import Subject
from policykit.review.report.writing import (
    aside,
    body,
    cell,
    cited,
    code,
    excerpt,
    paragraph,
    place,
    row,
    sentence,
    statement,
    steps,
    strong,
    table,
    text,
)

_TONES = {"error": Tone.BAD, "warning": Tone.CAUTION, "note": Tone.LIMITED}
_OUTCOMES = {
    "proved": Verdict("Proved", Tone.GOOD),
    "violated": Verdict("Broken", Tone.BAD),
    "undecided": Verdict("Undecided", Tone.UNDECIDED),
}


def findings(subject: Subject) -> Body:
    found, counts = subject.result.findings, Summary.of(subject.result.findings)
    columns = {"Who": 24, "Promise": 60, "Result": 16}
    promises = table("Promises", columns, map(_promise, subject.result.promises))
    lead = paragraph(
        f"{counted(counts.errors, 'error')}, {counted(counts.warnings, 'warning')} and ",
        f"{counted(counts.notes, 'note')}, worst first.",
        f" Of these, {counts.undecided} could not be decided." * bool(counts.undecided),
        f" The vendor has waived {counts.waived} more, listed last." * bool(counts.waived),
    )
    return body(
        lead if found else "No rule found a fault.",
        *(_card(subject, number, finding) for number, finding in enumerate(found, 1)),
        promises and Heading("Promises", "promises"),
        promises,
    )


def _card(subject: Subject, number: int, finding: core.Finding) -> Card:
    labels = [*(label for step in finding.witness for label in step.sources), *finding.labels]
    uncited = finding.location not in [label.span for label in labels]
    # A waiver's note quotes the vendor, so it is shown as a statement.
    waiver = finding.notes[-1:] if finding.waived else ()
    doubt = ", undecided" * (finding.verdict is core.Verdict.UNDECIDED)
    responses = (each.text for each in subject.vendor.responses if each.covers(finding))
    title, said = sentence(finding.message), ""
    help = paragraph(strong("For the vendor: "), sentence(finding.help)) if finding.help else None
    if _is_vendors(subject, finding):
        title, help = f"The app's own policy `{finding.rule}` objects to `{finding.subject}`.", None
        said = f"{sentence(finding.message)} {sentence(finding.help or '')}"
    return Card(
        id=f"finding-{number}",
        tone=Tone.PLAIN if finding.waived else _TONES[finding.severity],
        badge=f"F{number} {'waived ' * finding.waived}{finding.severity}{doubt}",
        title=text(title),
        body=body(
            statement(said),
            steps(finding.witness),
            excerpt(finding.location) if finding.location and uncited else None,
            *cited(finding.labels[:4]),
            *(
                statement(note.removeprefix("why: ")) if _quotes(finding, note) else sentence(note)
                for note in finding.notes
                if note not in waiver
            ),
            help,
            *map(statement, (*map(sentence, waiver), *responses)),
            aside("Rule ", code(finding.rule), ", about ", code(finding.subject)),
        ),
        open=finding.severity is core.Severity.ERROR and not finding.waived,
    )


def _is_vendors(subject: Subject, finding: core.Finding) -> bool:
    """Whether one of the app's own policies worded it. A note names the file of such a rule."""
    sources = (guardrail.content.source for guardrail in subject.app.guardrails)
    ends = tuple(f" is in {source.name}" for source in sources if source)
    decided = finding.verdict is core.Verdict.VIOLATED
    return decided and any(note.endswith(ends) for note in finding.notes)


def _quotes(finding: core.Finding, note: str) -> bool:
    """Whether the note is the reason that the vendor gave for a promise."""
    return finding.rule == "promise" and finding.waivable and note.startswith("why: ")


def _promise(result: PromiseResult) -> Row:
    phase = f" ({result.promise.phase})" * (result.subject == RUNNER)
    return row(
        paragraph(code(result.subject), phase),
        cell(sentence(result.promise.words), aside(place(result.promise.span))),
        _OUTCOMES[result.outcome],
    )
