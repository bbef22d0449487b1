"""Asks a running hook. It follows no redirect and uses no proxy."""

import http.client
import json
import ssl
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from http import HTTPStatus
from typing import Any
from urllib.parse import quote, urlsplit

import msgspec

from policykit.admission.decision import Decision, Judged
from policykit.admission.runner.answers import answered_findings
from policykit.admission.runner.desk import posted
from policykit.admission.runner.remote import Remote, is_loopback
from policykit.admission.wire import Outcome
from policykit.core.errors import error
from policykit.core.summary import worst_first
from policykit.jobs.decoding import MAX_JOB_BYTES
from policykit.jobs.model import Job

_PAUSES = (0.2, 0.5, 1.0, 2.0)
"""In seconds, before each further attempt."""
_PASSING = (429, 502, 503, 504)


class Client:
    def __init__(self, remote: Remote) -> None:
        try:
            self._url = url = urlsplit(remote.url)
            usable = url.scheme in ("http", "https") and url.hostname and url.port != 0
        except ValueError:
            usable = False
        if not usable or "@" in url.netloc or url.query or not _is_word(remote.url):
            raise error("the hook's URL must be like `https://HOST:PORT`, with no login or query")
        self._name, self._timeout = remote.url, remote.timeout
        if url.scheme == "http" and not is_loopback(url.hostname or ""):
            why = "anyone on the way could read the job and the token, or forge an allow"
            raise error(f"will not ask {self._name} over plain HTTP: {why}", help="use `https`")
        self._headers = {"Content-Type": "application/json"}
        if remote.token:
            if not _is_word(remote.token):
                raise error("the token holds a space, or a character that no token has")
            self._headers["Authorization"] = f"Bearer {remote.token}"
        try:
            secure = url.scheme == "https"
            self._tls = ssl.create_default_context(cafile=remote.ca_file) if secure else None
        except OSError as cause:
            message = f"cannot read {remote.ca_file} as PEM certificates: {cause.strerror}"
            raise error(message) from None

    def decide(self, jobs: Sequence[Job]) -> Decision:
        sent = [posted(job) for job in jobs]
        findings = [
            finding
            for job, body in sent
            for finding in answered_findings(self._post("/v1/admit", body), job)
        ]
        return Decision(worst_first(findings), tuple(Judged(job) for job, _ in sent))

    def finish(self, job: Job, outcome: Outcome) -> None:
        self._post(f"/v1/jobs/{quote(job.id, safe='')}/result", msgspec.json.encode(outcome))

    def _post(self, path: str, body: bytes) -> Any:
        deadline, pauses = time.monotonic() + self._timeout, iter(_PAUSES)
        while True:
            try:
                status, answer = self._exchange(path, body, deadline)
            except ssl.SSLCertVerificationError as cause:
                message = f"the certificate of {self._name} is not trusted: {cause.verify_message}"
                raise error(message, help="name its authority with `--ca-file`") from None
            except (OSError, UnicodeError, http.client.HTTPException) as cause:
                why = getattr(cause, "strerror", None) or type(cause).__name__
                fault = error(f"the hook at {self._name} gave no answer: {why}")
            else:
                if status in (HTTPStatus.OK, HTTPStatus.CREATED):
                    return answer
                fault = error(f"the hook at {self._name} answered {status}{_detail(answer)}")
                if status not in _PASSING:
                    raise fault
            if (pause := next(pauses, None)) is None or time.monotonic() + pause > deadline:
                raise fault
            time.sleep(pause)

    def _exchange(self, path: str, body: bytes, deadline: float) -> tuple[int, Any]:
        host, seconds = self._url.netloc, max(deadline - time.monotonic(), 0.001)
        connection = (
            http.client.HTTPSConnection(host, timeout=seconds, context=self._tls)
            if self._tls
            else http.client.HTTPConnection(host, timeout=seconds)
        )
        with closing(connection):
            connection.connect()
            # A hook that refuses a large body hangs up early, and its answer says why.
            with suppress(ConnectionError):
                connection.request("POST", self._url.path.rstrip("/") + path, body, self._headers)
            response, content = connection.getresponse(), bytearray()
            while chunk := response.read1(64 * 1024):
                content += chunk
                if len(content) > MAX_JOB_BYTES or time.monotonic() > deadline:
                    raise TimeoutError
        try:
            return response.status, json.loads(content)
        except (ValueError, RecursionError):
            return response.status, None


def _is_word(text: str) -> bool:
    return text.isascii() and text.isprintable() and " " not in text


def _detail(problem: Any) -> str:
    match problem:
        case {"detail": str(detail)}:
            return f": {detail[:500]}"
    return ""
