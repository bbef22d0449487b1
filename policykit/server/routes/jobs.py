"""Jobs and Kubernetes reviews in, decisions out; and how a job ended."""

from collections.abc import Mapping, Sequence
from functools import partial
from http import HTTPStatus
from typing import Literal

from msgspec import Struct

from policykit.admission.decision import Decision
from policykit.admission.hook.deciding import Ruling
from policykit.admission.hook.model import Mode, RefusedError
from policykit.admission.hook.results import record_result
from policykit.admission.hook.tokens import Scope
from policykit.admission.reply import admission_reply
from policykit.admission.wire import Outcome
from policykit.core.files import MEGABYTE
from policykit.core.findings import Finding, Severity
from policykit.core.published import Data
from policykit.jobs.model import JobType
from policykit.jobs.reader import JOB_FIELDS
from policykit.log import Decided, LoggedJob
from policykit.server.response import JSON, Response
from policykit.server.routing import (
    Deciding,
    Receipt,
    Request,
    Route,
    json_response,
    receipt_response,
    stored_response,
)

MAX_BODY_BYTES = 32 * MEGABYTE
_MAX_RESULT_BYTES = 8 * MEGABYTE
_TEXT = {"type": ["string", "null"]}
_POD = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"}}
_JOB = {
    "description": "A job. As with `admit`, a job of Nuon's API or a bare payload will also do.",
    "type": ["object", "array"],
    "properties": {
        **dict.fromkeys(JOB_FIELDS, _TEXT),
        "type": {"enum": [*JobType, None]},
        "payload": {"description": "The bare plan, manifests or action"},
    },
    "examples": [{"id": "job-1", "install": "acme", "type": "helm_chart", "payload": _POD}],
}
_REVIEW = {
    "description": "An AdmissionReview of admission.k8s.io/v1",
    "type": "object",
    "required": ["kind"],
    "properties": {"kind": {"const": "AdmissionReview"}},
    "examples": [{"kind": "AdmissionReview", "request": {"uid": "1", "object": _POD}}],
}


class Admission(Struct, frozen=True, kw_only=True):
    """The JSON of `admit`, and what the hook adds to it."""

    schema_version: Literal[1] = 1
    decision: Literal["allow", "deny"]
    findings: Sequence[Data]
    summary: Data
    job: LoggedJob
    artifact_digest: str | None
    mode: Mode
    would_deny: bool
    overrides: Sequence[str]
    rules: Mapping[str, str]
    approved: str | None
    record: int | None


async def admit(request: Request) -> Response:
    """Decides on a job, and stores the decision before it answers.

    A denial is 200 too. A retry gets the stored decision, and the same id with other content 409.
    """
    return await _ADMITTING.respond(request)


def _admission(ruling: Ruling) -> Response:
    entry = ruling.entry
    reply = Admission(
        decision=entry.decision,
        findings=entry.findings,
        summary=entry.summary,
        job=entry.job,
        artifact_digest=entry.artifact,
        mode=entry.mode,
        would_deny=entry.would_deny,
        overrides=entry.overrides,
        rules=entry.rules,
        approved=entry.approved,
        record=ruling.record,
    )
    return stored_response(reply, ruling.retry)


async def review(request: Request) -> Response:
    """Answers a Kubernetes API server's AdmissionReview."""
    return await _REVIEWING.respond(request)


def _review_reply(ruling: Ruling) -> Response:
    entry = ruling.entry
    if not entry.job.id:
        raise RefusedError(HTTPStatus.SERVICE_UNAVAILABLE, entry.findings[0]["message"])
    findings = tuple(_shown(finding, entry) for finding in entry.findings)
    return json_response(admission_reply(entry.job.id, Decision(findings)))


async def result(request: Request) -> Response:
    """Records how a job ended. Its output is kept as a digest, unless the hook keeps text.

    Each `run` of a job has one result. The same again is a retry, and another is 409.
    """
    hook, outcome = request.hook, request.json(Outcome)
    record = partial(record_result, hook.log, request.path["id"], outcome, request.caller)
    return receipt_response(await hook.blocking(partial(record, hook.options.keep_output)))


def _shown(data: Data, entry: Decided) -> Finding:
    """Warn mode turns what would have denied into a warning that says so."""
    severity, message = Severity(data["severity"]), data["message"]
    if entry.would_deny and severity is Severity.ERROR:
        severity, message = Severity.WARNING, f"would deny: {message}"
    return Finding(data["rule"], severity, data["subject"], message, waived=data["waived"])


_ADMITTING = Deciding(is_review=False, reply=_admission)
_REVIEWING = Deciding(is_review=True, reply=_review_reply)
_post = partial(Route, "POST", scope=Scope.SUBMIT, max_body=MAX_BODY_BYTES)
ROUTES = (
    _post("/v1/admit", admit, gives={JSON: Admission}, takes={JSON: _JOB}, deciding=_ADMITTING),
    _post(
        "/v1/kubernetes", review, gives={JSON: _REVIEW}, takes={JSON: _REVIEW}, deciding=_REVIEWING
    ),
    Route(
        "POST",
        "/v1/jobs/{id}/result",
        result,
        Scope.SUBMIT,
        gives={JSON: Receipt},
        takes={JSON: Outcome},
        max_body=_MAX_RESULT_BYTES,
    ),
)
