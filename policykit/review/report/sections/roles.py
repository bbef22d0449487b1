"""The roles: what each is for, who can become whom, and how to revoke them."""

import re

from policykit.app.roles import CloudName, RoleKind
from policykit.checks.proofs import ProvedRole
from policykit.review.report.answers import ability, capability_names
from policykit.review.report.diagrams.access import access_figure, paths
from policykit.review.report.facts.work import needing_provision, work_of
from policykit.review.report.model import Body, Group, Heading, Row, Table, Tone, Verdict
from policykit.review.report.subject import Subject
from policykit.review.report.writing import (
    aside,
    body,
    bullets,
    cell,
    code,
    link,
    paragraph,
    place,
    row,
    sentence,
    statement,
    strong,
    table,
)

_ROLES_ACROSS = 8


def roles(subject: Subject) -> Body:
    app, found = subject.app, paths(subject.proofs)
    columns = {"Role": 52, "Starts": 9, "What uses it, and stops without it": 39}
    guide = subject.install_guide
    stops = needing_provision(app, len(app.operations))
    ways = (
        row(
            code(path.start),
            cell(path.how, aside(place(path.source))),
            Verdict(path.end, path.tone, path.via, link=subject.evidence.verdict(*path.proof).link),
        )
        for path in found
    )
    return body(
        "The config names the role that each job is expected to use. The vendor can pick any role "
        "that is on, for any job.",
        table("Roles", columns, (_role(subject, proved) for proved in subject.proofs.roles)),
        Heading("Who can become whom", "who-becomes-whom"),
        access_figure(subject.proofs, found),
        table("Ways to more access", {"From": 24, "How": 56, "To": 20}, ways)
        or "No role can raise its own access.",
        Heading("With provision switched off", "without-provision"),
        "The ordinary day begins when you switch provision off. "
        + ("This stops working, until you switch it on again:" if stops else "No work needs it."),
        bullets(map(sentence, stops)),
        Heading("Revoking and auditing", "revoking"),
        bullets(
            [
                "Only the runner is trusted to take these roles. A stack from another tool may "
                "also trust the vendor's support staff.",
                paragraph(
                    f"{subject.cloud['revoking']} It does not undo what the role did.",
                    *((" The commands are in ", guide, ".") if guide else ()),
                ),
                f"{subject.cloud['audit']} The admission hook logs each job that is put to it.",
            ]
        ),
    )


def _role(subject: Subject, proved: ProvedRole) -> Row:
    role, switch = proved.role, _switch(subject, proved.id)
    capped = subject.app.cloud is CloudName.AWS
    boundary = (", with a boundary" if role.boundary else ", with no boundary") * capped
    starts = Verdict("On", Tone.LIMITED) if role.enabled else Verdict("Off", Tone.PLAIN)
    work = bullets(map(sentence, work_of(subject.app, role.id)))
    idle = "Emergencies only." if role.kind is RoleKind.BREAK_GLASS else "Nothing in the config."
    return row(
        cell(
            paragraph(strong(role.id)),
            aside(
                f"{role.kind.replace('_', ' ').capitalize()} role ", code(role.name.value), boundary
            ),
            statement(role.description),
            statement(role.reason),
        ),
        starts if proved.in_stack else Verdict("Not in the stack", Tone.UNDECIDED),
        cell(work or idle, aside("Its switch is ", code(switch)) if switch else None),
    )


def _switch(subject: Subject, role: str) -> str | None:
    """Taken from the install guide's table of roles, so that the two cannot disagree."""
    guide = subject.stack.files[subject.install_guide.text] if subject.install_guide else ""
    found = re.search(rf"^\| `{re.escape(role)}` \| `(\w+)` \|", guide, re.MULTILINE)
    return found[1] if found else None


def matrix(subject: Subject) -> Body:
    every = subject.proofs.roles
    parts = [every[start : start + _ROLES_ACROSS] for start in range(0, len(every), _ROLES_ACROSS)]
    return body(
        paragraph(
            "Each role by itself, whether it is on or off. Each answer leads to its ",
            link("evidence", "#evidence"),
            ".",
        ),
        *(_matrix(subject, part, number) for number, part in enumerate(parts, 1)),
    )


def _matrix(subject: Subject, part: tuple[ProvedRole, ...], number: int) -> Table:
    share = min(16, 84 // len(part))
    columns = {"Can it…": 100 - share * len(part)} | {code(role.id).text: share for role in part}
    rows = (
        row(
            f"{ability(name)}?",
            *(subject.evidence.verdict(name, role.capabilities[name]) for role in part),
        )
        for name in capability_names()
    )
    return Table(f"Capabilities by role, part {number}", columns, (Group(tuple(rows)),), "matrix")
