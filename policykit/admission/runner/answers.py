"""Reads a decision back from its JSON. An answer that is odd in any way is no decision."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, field
from msgspec.structs import replace

from policykit.admission.wire import pointed_at
from policykit.core.errors import error
from policykit.core.findings import Finding, Severity, Verdict
from policykit.core.requests import Request
from policykit.core.source import Label, Source, Span
from policykit.jobs.model import Job

_Position = Annotated[int, Meta(ge=1, le=10_000_000)]


class _Place(Struct):
    file: str
    line: _Position
    column: _Position
    label: str = ""

    def span(self, job: Job) -> Span | None:
        if (path := pointed_at(self.file)) is not None:
            return job.locate(path)
        # The file is the hook's, so only its name and the position are known.
        text = "\n" * (self.line - 1) + " " * (self.column - 1)
        return Source(self.file, text, quotable=False).span(len(text))


class _Request(Struct):
    action: str
    resource: str
    context: dict[str, str | tuple[str, ...]] = field(default_factory=dict)
    sources: tuple[_Place, ...] = ()
    role: str | None = None
    effect: str = ""
    needs: dict[str, str] = field(default_factory=dict)

    def request(self, job: Job) -> Request:
        labels = (Label(span, at.label) for at in self.sources if (span := at.span(job)))
        return Request(**{**msgspec.structs.asdict(self), "sources": tuple(labels)})


class _Finding(Struct):
    rule: str
    verdict: Verdict
    severity: Severity
    subject: str
    message: str
    location: _Place | None = None
    witness: tuple[_Request, ...] = ()
    help: str | None = None
    notes: tuple[str, ...] = ()
    waived: bool = False

    def finding(self, job: Job) -> Finding:
        located = {
            "location": self.location and self.location.span(job),
            "witness": tuple(request.request(job) for request in self.witness),
        }
        return Finding(**{**msgspec.structs.asdict(self), **located})


class _Named(Struct):
    id: str
    install: str | None = None


class _Answer(Struct):
    decision: Literal["allow", "deny"]
    findings: tuple[_Finding, ...]
    schema_version: Literal[1] = 1
    would_deny: bool = False
    job: _Named | None = None
    artifact_digest: str | None = None


def answered_findings(value: Any, job: Job) -> list[Finding]:
    """They deny exactly if the answer does, and are placed in the job's own file."""
    try:
        answer = msgspec.convert(value, _Answer)
    except msgspec.ValidationError as cause:
        raise error(f"the hook's answer is not a decision: {cause}") from None
    _require_about(answer, job)
    findings = [one.finding(job) for one in answer.findings]
    if answer.would_deny:
        findings = [_warned(finding) if _denies(finding) else finding for finding in findings]
    if any(map(_denies, findings)) != (answer.decision == "deny"):
        raise error(f"the hook's answer is `{answer.decision}`, but its findings say otherwise")
    return findings


def _require_about(answer: _Answer, job: Job) -> None:
    if not (answer.job and answer.job.id):
        # A hook that could not even read the job denies it without knowing its name.
        if answer.decision == "allow":
            raise error("the hook's answer is an allow that names no job")
        return
    # The hook may supply an install that the job leaves out.
    install = job.install or answer.job.install
    named = answer.job.id, answer.job.install, answer.artifact_digest
    if named != (job.id, install, job.artifact_digest):
        raise error("the hook's answer is about another job, or another artifact")


def _denies(finding: Finding) -> bool:
    return finding.severity is Severity.ERROR and not finding.waived


def _warned(finding: Finding) -> Finding:
    note = "this would deny the job, if the hook were not in warn mode"
    return replace(finding, severity=Severity.WARNING, notes=(*finding.notes, note))
