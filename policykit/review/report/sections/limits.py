"""What the report does not show, how to reproduce it, and the evidence for what it does."""

from collections.abc import Iterator

from msgspec.structs import replace

from policykit._version import __version__
from policykit.core import findings
from policykit.core.capabilities import Route
from policykit.review.report.answers import Exhibit, ability
from policykit.review.report.model import Body, Form, Group, Heading, Listing, Row, Table
from policykit.review.report.subject import Subject
from policykit.review.report.writing import (
    Content,
    aside,
    body,
    bullets,
    cell,
    cited,
    code,
    link,
    paragraph,
    row,
    sentence,
    steps,
    strong,
    table,
    wording,
)

_SIGN_OFF = Form(
    ("Approved", "Approved with conditions", "Not approved"),
    ("Conditions", "Valid until", "Name and position", "Date and signature"),
)


def limits(subject: Subject) -> Body:
    app, basis = subject.app, subject.proofs.prover.basis()
    versions = {"policykit": __version__, **basis.catalogues}
    notes = [note for note in map(sentence, subject.stack.notes) if note not in basis.assumptions]
    values = [f"They hold only where {name} is `{v}`." for name, v in app.install.values.items()]
    return body(
        Heading("Not examined", "not-examined"),
        f"The proofs are about the app's files. No live {subject.cloud['account']} was examined, "
        "and these could allow or forbid more:",
        bullets(basis.not_examined),
        Heading("What the proofs assume", "assumptions"),
        bullets([*basis.assumptions, *values]),
        Heading("About the stack", "stack") if notes else None,
        bullets(notes),
        Heading("Undecided results", "undecided"),
        bullets(_undecided(subject)) or "No proof or rule was left undecided.",
        Heading("Check it yourself", "reproduce"),
        "In the directory that holds this report, this recomputes every answer:",
        Listing(("policykit verify .",)),
        "`policykit can . ACTION` answers questions of your own. Neither needs an account or a "
        "network.",
        table("Versions", {"Tool or data": 60, "Version": 40}, (row(*v) for v in versions.items())),
        Heading("Sign-off", "sign-off"),
        paragraph(
            "This decision is about the files with digest ",
            code(app.digest),
            ". `policykit approve` records it with your key, so that the hook can enforce it.",
        ),
        _SIGN_OFF,
    )


def _undecided(subject: Subject) -> Iterator[Content]:
    for each in subject.evidence:
        if each.capability.answer is Route.UNDECIDED:
            yield paragraph(
                link(f"E{each.number}", f"#evidence-{each.number}"),
                f": can it {ability(each.name)}? For {', '.join(each.holders)}. ",
                sentence(each.capability.reason),
            )
    for number, finding in enumerate(subject.result.findings, 1):
        if finding.verdict is findings.Verdict.UNDECIDED:
            yield paragraph(link(f"F{number}", f"#finding-{number}"), f": {finding.message}.")


def evidence(subject: Subject) -> Body:
    rows: dict[str, list[Row]] = {}
    for exhibit in subject.evidence:
        rows.setdefault(ability(exhibit.name), []).append(_exhibit(subject, exhibit))
    groups = tuple(Group(tuple(own), body(strong(f"Can it {can}?"))) for can, own in rows.items())
    if not groups:
        return body("Every answer is a proved no.")
    columns = {"For": 20, "Answer": 11, "How, or why": 69}
    return body(wording()["texts"]["evidence"], Table("Evidence", columns, groups))


def _exhibit(subject: Subject, exhibit: Exhibit) -> Row:
    found = exhibit.capability
    verdict = replace(subject.evidence.verdict(exhibit.name, found), link="")
    return row(
        cell(strong(f"E{exhibit.number}"), aside(", ".join(exhibit.holders))),
        verdict,
        cell(steps(found.witness), sentence(found.reason), *cited(found.sources[:3])),
        id=f"evidence-{exhibit.number}",
        Answer=verdict.word,
    )
