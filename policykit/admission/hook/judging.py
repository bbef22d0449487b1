"""What a worker does: reads a request's body, has it decided, and makes the record."""

import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from http import HTTPStatus
from typing import TypeAlias, TypeVar

from msgspec import Struct, json
from msgspec.structs import replace

from policykit.admission import wire
from policykit.admission.decision import Decision, Judged
from policykit.admission.hook.model import (
    Conduct,
    Edition,
    LoadedRules,
    RefusedError,
    failure,
)
from policykit.admission.hook.overrides import lifted
from policykit.admission.hook.questions import Question, Refusal
from policykit.admission.hook.tokens import Caller
from policykit.admission.kept import kept_job
from policykit.app.roles import RoleKind
from policykit.core.errors import PolicykitError, error
from policykit.core.published import Data
from policykit.jobs.adapters import adapter_for
from policykit.jobs.decoding import MAX_DEPTH
from policykit.jobs.model import Job
from policykit.log import Action, Decided, LoggedJob

T = TypeVar("T")

# No finished answer waits long for the rest of its batch, and little is read to no purpose.
_READING_SECONDS, _DECIDING_SECONDS = 0.002, 0.01
_TARGET = ("kind", "namespace", "name", "subresource")
_REFUSING = (PolicykitError, RecursionError, UnicodeEncodeError)
_NOT_UNICODE = Refusal(HTTPStatus.BAD_REQUEST, "this job holds half of a surrogate pair")
_Decided: TypeAlias = tuple[Decision, Edition, str, Question]
"""The text is the job's digest."""


class Judge(Struct, frozen=True):
    rules: LoadedRules
    conduct: Conduct

    def answer(self, questions: Sequence[Question], reply: Callable[[list[bytes]], T]) -> T:
        """Replies with an `Answer` as JSON to the first few, or to all if they are quick.

        Any exception ends the worker, and so denies the job. Each step is taken for all the jobs
        in turn, which the processor's caches make a sixth faster. The jobs are freed only after
        the reply, as that is an eighth of the work on a plan.
        """
        jobs = _for_a_while(_READING_SECONDS, map(self._read, questions))
        decided = _for_a_while(_DECIDING_SECONDS, map(self._decide, jobs, questions))
        return reply([self._encoded(one) for one in decided])

    def warm_up(self) -> None:
        """Has the modules imported that a worker's first job would wait for."""
        self.rules.warm()
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "first"}}
        plan = {"format_version": "1.2", "planned_values": {}, "resource_changes": []}
        for payload in (pod, plan):
            # No rule may run here, where nothing would stop a slow one.
            with suppress(PolicykitError):
                adapter_for(job := Job(payload=payload)).read(job)

    def _read(self, question: Question) -> tuple[Job, str] | Refusal:
        """The job, and its digest."""
        read = wire.review_job if question.is_review else wire.wire_job
        try:
            job = self._completed(read(wire.read_body(question.body)), question.caller)
            return job, wire.job_digest(job)
        except _REFUSING as cause:
            return _refusal(cause)

    def _completed(self, job: Job, caller: Caller) -> Job:
        conduct = self.conduct
        for key in ("install", "account") if conduct.install or conduct.account else ():
            ours, theirs = getattr(conduct, key), getattr(job, key)
            if ours and theirs and ours != theirs:
                raise error(f"the job's {key} is `{theirs}`, but this hook is for `{ours}`")
        install = caller.install(job.install or conduct.install)
        return replace(job, install=install, account=job.account or conduct.account)

    def _decide(self, read: tuple[Job, str] | Refusal, question: Question) -> _Decided | Refusal:
        if isinstance(read, Refusal):
            return read
        (job, digest), why = read, question.failure
        if why is None:
            try:
                return *self.rules.decide(job), digest, question
            except _REFUSING as cause:
                # The API server shows its user the reason of a denial, but not of an error.
                if not (question.is_review and isinstance(cause, PolicykitError)):
                    return _refusal(cause)
                why = cause.problems[0].message
        return Decision((failure(why),), (Judged(job),)), self.rules.edition, digest, question

    def _encoded(self, decided: _Decided | Refusal) -> bytes:
        try:
            return json.encode(decided if isinstance(decided, Refusal) else self._record(*decided))
        except UnicodeEncodeError:
            return json.encode(_NOT_UNICODE)

    def _record(
        self, decision: Decision, edition: Edition, digest: str, question: Question
    ) -> Decided:
        kept = kept_job(decision.jobs[0])
        used: list[str] = []
        if question.overrides:
            findings, used = lifted(decision.findings, question.overrides, kept["install"])
            decision = Decision(findings)
        data = wire.decision_data(decision)
        would_deny = self.conduct.mode == "warn" and not decision.allowed
        return Decided(
            job=_logged(kept, digest),
            install=kept["install"],
            actor=question.caller.name,
            decision="allow" if would_deny else data["decision"],
            mode=self.conduct.mode,
            would_deny=would_deny,
            break_glass=kept["role_kind"] == RoleKind.BREAK_GLASS,
            dry_run=question.is_review and kept["review"]["dry_run"],
            overrides=used,
            rules=edition.rules,
            app=edition.app,
            approved=edition.approved,
            artifact=kept["artifact_digest"],
            action=_action(kept["action"]) if "action" in kept else None,
            findings=data["findings"],
            summary=data["summary"],
        )


def _for_a_while(seconds: float, results: Iterator[T]) -> list[T]:
    deadline, taken = time.monotonic() + seconds, []
    for result in results:
        taken.append(result)
        if time.monotonic() > deadline:
            break
    return taken


def _refusal(cause: Exception) -> Refusal:
    if isinstance(cause, RefusedError):
        return Refusal(cause.status, str(cause))
    if isinstance(cause, UnicodeEncodeError):
        return _NOT_UNICODE
    if isinstance(cause, RecursionError):
        message = f"this job is nested deeper than the limit of {MAX_DEPTH} levels"
        return Refusal(HTTPStatus.BAD_REQUEST, message)
    return Refusal(HTTPStatus.BAD_REQUEST, str(cause))


def _logged(kept: Data, digest: str) -> LoggedJob:
    review = kept.get("review", {})
    target = review and "/".join(filter(None, map(review.get, _TARGET)))
    return LoggedJob(
        id=kept["id"] or secrets.token_hex(16),
        install=kept["install"],
        type=kept["type"],
        component=kept["component"] or target or None,
        operation=kept["operation"] or review.get("operation"),
        role=kept["role"] or review.get("user"),
        digest=digest,
    )


def _action(kept: Data) -> Action:
    source = {"digest": kept["source_digest"], "triggers": kept["triggers"], "steps": kept["steps"]}
    return Action(name=kept["name"] or "", source=source, input=kept["inputs"])
