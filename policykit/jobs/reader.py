"""Reads a job from a file, a stream or a JSON value."""

import io
import re
from pathlib import Path
from typing import Any, BinaryIO

from msgspec.structs import replace

from policykit.core.errors import did_you_mean, error
from policykit.core.files import read_bytes, read_stream, stream_bytes
from policykit.core.source import Source
from policykit.jobs.decoding import MAX_JOB_BYTES, decode
from policykit.jobs.envelope import is_envelope, unwrap
from policykit.jobs.model import DIGEST, Job, JobType, Locator, Missing, nowhere, within

JOB_FIELDS = (
    *("id", "install", "type", "component", "operation", "role"),
    *("identity", "namespace", "account", "artifact_digest"),
)
_TEXT_KEYS = (*JOB_FIELDS, "missing")
_KEYS = frozenset({*_TEXT_KEYS, "payload"})
_TEXT = frozenset({str, type(None)})
_TYPES: dict[str | None, JobType] = {str(one): one for one in JobType}
_ZIP_FILE = b"PK\x03\x04"


def read_job(path: Path) -> Job:
    return read_job_stream(io.BytesIO(read_job_bytes(path)), str(path))


def read_job_bytes(path: Path) -> bytes:
    return read_bytes(path, MAX_JOB_BYTES)


def job_bytes(stream: BinaryIO, name: str) -> bytes:
    return stream_bytes(stream, name, MAX_JOB_BYTES)


def is_binary_plan(data: bytes) -> bool:
    return data.startswith(_ZIP_FILE)


def read_job_stream(stream: BinaryIO, name: str) -> Job:
    data = job_bytes(stream, name)
    if is_binary_plan(data):
        help = f"convert it first: terraform show -json {name} > plan.json"
        raise error(f"{name} is a binary plan", help=help)
    # A job holds rendered inputs and secret values, so no diagnostic quotes it.
    source = replace(read_stream(io.BytesIO(data), name, MAX_JOB_BYTES), quotable=False)
    if source.text.startswith("#!/") or name.endswith(".sh"):
        return Job(payload={"script": source.text}, locate=lambda path: source.span())
    return job_of(*decode(source))


def job_of(value: Any, locate: Locator = nowhere) -> Job:
    """A job with a `payload`, a job as Nuon's API gives it, or a bare payload."""
    if is_envelope(value):
        return unwrap(value, locate)
    if not (isinstance(value, dict) and "payload" in value and "apiVersion" not in value):
        return Job(payload=value, locate=locate)
    if not (_KEYS.issuperset(value) and _TEXT.issuperset(map(type, map(value.get, _TEXT_KEYS)))):
        _vet_keys(value, locate)
    if (digest := value.get("artifact_digest")) and not re.fullmatch(DIGEST, digest):
        help = "write `sha256:` and 64 hexadecimal digits"
        raise error("`artifact_digest` is not a digest", locate(["artifact_digest"]), help)
    payload, locate_payload = value["payload"], within(locate, "payload")
    if missing := value.get("missing"):
        if payload is not None or missing.upper() not in Missing.__members__:
            message = "`missing` is `artifact` or `nothing_applied`, and needs a null `payload`"
            raise error(message, locate(["missing"]))
        payload = Missing[missing.upper()]
    if payload and isinstance(payload, list) and all(isinstance(one, str) for one in payload):
        payload = "\n---\n".join(payload)
    if isinstance(payload, str):
        payload, locate_payload = decode(Source("payload", payload, quotable=False))
    kind = value.get("type")
    return Job(
        id=value.get("id") or "",
        install=value.get("install"),
        type=_TYPES.get(kind) or (job_type(kind, within(locate, "type")) if kind else None),
        component=value.get("component") or None,
        operation=value.get("operation") or None,
        role=value.get("role") or None,
        identity=value.get("identity") or None,
        namespace=value.get("namespace") or None,
        account=value.get("account") or None,
        artifact_digest=digest or None,
        payload=payload,
        locate=locate_payload,
    )


def _vet_keys(job: dict[str, Any], locate: Locator) -> None:
    for key, given in job.items():
        if key not in _KEYS:
            raise error(f"a job has no key `{key}`", locate([key]), did_you_mean(key, JOB_FIELDS))
        if not (isinstance(given, str) or given is None or key == "payload"):
            raise error(f"a job's `{key}` must be a string", locate([key]))


def job_type(name: str, locate: Locator = nowhere) -> JobType:
    try:
        return JobType(name)
    except ValueError:
        help = did_you_mean(name, JobType) or f"the types are {', '.join(JobType)}"
        raise error(f"unknown job type `{name}`", locate(()), help) from None
