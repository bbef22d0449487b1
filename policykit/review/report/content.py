"""Puts the sections in order."""

import textwrap
from collections.abc import Sequence

from policykit._version import __version__
from policykit.output.style import printable
from policykit.review.report.model import Document, Section
from policykit.review.report.questions import Question
from policykit.review.report.sections.activity import activity
from policykit.review.report.sections.changes import changes
from policykit.review.report.sections.findings import findings
from policykit.review.report.sections.guardrails import guardrails
from policykit.review.report.sections.limits import evidence, limits
from policykit.review.report.sections.operations import operations
from policykit.review.report.sections.outside import outside
from policykit.review.report.sections.permissions import permissions
from policykit.review.report.sections.risks import risks
from policykit.review.report.sections.roles import matrix, roles
from policykit.review.report.sections.summary import summary
from policykit.review.report.subject import Subject

_MOST_ABOUT = 300


def document(subject: Subject, asked: Sequence[Question]) -> Document:
    app, vendor, log = subject.app, subject.vendor, subject.given.activity
    stated = {"Vendor": vendor.name, "Release": vendor.release, "Contact": vendor.contact}
    stated["About"] = textwrap.shorten(app.description, _MOST_ABOUT, placeholder="…")
    sections = (
        Section("summary", "1", "Summary", summary(subject, asked)),
        Section("changes", "2", "Changes", changes(subject)),
        Section("roles", "3", "Roles", roles(subject)),
        Section("matrix", "4", "What each role can do", matrix(subject)),
        Section("findings", "5", "Findings", findings(subject)),
        Section("permissions", "6", "Permissions", permissions(subject)),
        Section("operations", "7", "Operations and break glass", operations(subject)),
        Section("guardrails", "8", "Guardrails", guardrails(subject)),
        Section("outside", "9", "Secrets, images and destinations", outside(subject)),
        Section("risks", "10", "Accepted risks and controls", risks(subject, asked)),
        Section("limits", "11", "Limits and reproduction", limits(subject)),
        Section("evidence", "A", "Evidence", evidence(subject)),
        *([Section("activity", "B", "What ran", activity(log))] if log else []),
    )
    return Document(
        title=printable(app.name),
        subtitle="What the vendor can do in your {name} {account}".format_map(subject.cloud),
        facts={"Date": str(subject.given.date), "Digest": app.digest},
        vendor={label: printable(value) for label, value in stated.items() if value},
        statement_mark="Vendor says",
        sections=sections,
        footer=f"Computed by policykit {__version__}. It is evidence, not a claim of compliance.",
    )
