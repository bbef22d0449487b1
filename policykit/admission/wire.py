"""The JSON that passes between a runner and the hook."""

import hashlib
import io
import json
from itertools import compress
from operator import attrgetter
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

from policykit.admission.decision import Decision
from policykit.core.errors import error
from policykit.core.files import read_stream
from policykit.core.published import Data, finding_data
from policykit.core.source import Source, Span
from policykit.core.summary import Summary
from policykit.jobs.decoding import MAX_JOB_BYTES, decode_json
from policykit.jobs.kubernetes import admission_uid
from policykit.jobs.model import DIGEST, Job, JobType, KeyPath, Missing
from policykit.jobs.reader import JOB_FIELDS, job_of

_POINTER = "job#"
_SORTED = msgspec.json.Encoder(order="sorted")
_fields_of = attrgetter(*JOB_FIELDS)
_CLEAN = Summary.of(())
_Digest = Annotated[str, Meta(pattern=rf"^{DIGEST}\Z")]


class Outcome(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The body of `POST /v1/jobs/{id}/result`."""

    install: str | None = None
    exit_status: Annotated[int, Meta(ge=-(2**31), lt=2**32)] | None = None
    output: str | None = None
    output_digest: _Digest | None = None
    """Of all that was printed. `output` may be masked, or only its end."""
    output_bytes: Annotated[int, Meta(ge=0, lt=2**53)] | None = None
    """How much was printed."""
    artifact_digest: _Digest | None = None
    run: Annotated[str, Meta(min_length=1, max_length=128)] | None = None
    """An id that is new for each run of the job. Without one, a job has one result."""
    not_run: Literal["artifact_changed"] | None = None
    """Why the command was never started."""

    def kept(self, *, text: bool) -> "Outcome":
        """What the log may hold. An action can print anything, so text is the operator's choice."""
        if self.output is None:
            return self
        whole = self.output_digest or digest(self.output.encode(errors="replace"))
        return replace(self, output=self.output if text else None, output_digest=whole)


def digest(content: bytes) -> str:
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def decision_data(decision: Decision) -> Data:
    """The JSON of `admit`, without its `schema_version`."""
    if not decision.findings:
        return {"decision": "allow", "findings": [], "summary": asdict(_CLEAN)}
    return {
        "decision": "allow" if decision.allowed else "deny",
        "findings": [finding_data(finding) for finding in decision.findings],
        "summary": asdict(decision.summary),
    }


def job_data(job: Job) -> Data:
    """The body of `POST /v1/admit`."""
    values = _fields_of(job)
    said = dict(compress(zip(JOB_FIELDS, values, strict=True), values))
    if isinstance(job.payload, Missing):
        return {**said, "payload": None, "missing": job.payload.name.lower()}
    return {**said, "payload": job.payload}


def job_digest(job: Job) -> str:
    """The same for a retry, however its JSON is laid out. It covers all but the id."""
    data = job_data(job)
    data.pop("id", None)
    try:
        return digest(_SORTED.encode(data))
    except (TypeError, ValueError, OverflowError):  # Half of a surrogate pair, say.
        return digest(json.dumps(data, default=str).encode())


def read_body(body: bytes) -> Any:
    try:
        return msgspec.json.decode(body)
    except (ValueError, RecursionError):
        # The slower reader takes a byte order mark, and says where a fault is.
        source = read_stream(io.BytesIO(body), "the request", MAX_JOB_BYTES)
        return decode_json(replace(source, quotable=False))[0]


def wire_job(value: Any) -> Job:
    """Anything that `admit` reads. A finding's `file` is a pointer into it: `job#/payload/0`."""
    return job_of(value, _pointer)


def review_job(value: Any, install: str | None = None) -> Job:
    """An AdmissionReview, as a job of the cluster. Its id is the `uid` that the reply repeats."""
    if not (uid := admission_uid(value)):
        raise error("this is not an AdmissionReview with a `request.uid`")
    kind = JobType.KUBERNETES_CLUSTER
    return Job(id=uid, install=install, type=kind, payload=value, locate=_pointer)


def pointed_at(file: str) -> KeyPath | None:
    """The path in a job's payload that a finding of the hook names, if it names one."""
    match file.split("/"):
        case [start, "payload", *steps] if start == _POINTER:
            steps = [step.replace("~1", "/").replace("~0", "~") for step in steps]
            return [int(step) if step.isascii() and step.isdigit() else step for step in steps]
    return None


def _pointer(path: KeyPath) -> Span:
    steps = (str(step).replace("~", "~0").replace("/", "~1") for step in path)
    return Source("/".join([_POINTER, *steps]), "", quotable=False).span()
