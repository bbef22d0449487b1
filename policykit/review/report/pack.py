"""The report's documents."""

from msgspec.structs import replace

from policykit.checks.result import AppResult
from policykit.clouds.interface import Stack
from policykit.core.capabilities import Capability, Route
from policykit.review.report.circumstances import Circumstances
from policykit.review.report.content import document
from policykit.review.report.data import report_json
from policykit.review.report.logo import logo
from policykit.review.report.page import report_html
from policykit.review.report.pdf import report_pdf
from policykit.review.report.questions import questions
from policykit.review.report.subject import Subject
from policykit.review.report.table import table_csv

_OWN_RUNNER = "This leaves out the runner's own rights, which the customer sets."


def documents(result: AppResult, stack: Stack, given: Circumstances) -> dict[str, bytes]:
    """The report's documents by file name, without the stack's own files.

    The bytes depend on the arguments alone. A stack with no files says that none was written.
    """
    subject = Subject(result, stack, given)
    asked = questions(subject)
    content, picture = document(subject, asked), logo(subject.app, subject.vendor, given.logo)
    return {
        "report.html": report_html(content, picture).encode(),
        "report.json": report_json(subject, asked, content).encode(),
        "permissions.csv": table_csv(subject.permissions).encode(),
        **({"report.pdf": report_pdf(content, picture, given.date)} if given.pdf else {}),
    }


def without_runner(result: AppResult) -> AppResult:
    """With a stack of roles alone, a "no" about the runner says what it does not cover."""

    def hedged(found: Capability) -> Capability:
        reason = f"{_OWN_RUNNER} {found.reason}".rstrip()
        return replace(found, reason=reason) if found.answer is Route.NO else found

    runner = {
        phase: replace(proved, capabilities={n: hedged(c) for n, c in proved.capabilities.items()})
        for phase, proved in result.runner.items()
    }
    return replace(result, proofs=replace(result.proofs, runner=runner))
