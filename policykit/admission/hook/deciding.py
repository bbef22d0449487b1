"""A job's way from its bytes to a stored decision. Every failure on the way denies.

The steps are callbacks: to resume a task after each would cost as much as a small job's rules.
"""

import asyncio
import time
from collections.abc import Callable
from functools import partial
from http import HTTPStatus
from typing import TypeAlias

from msgspec import Struct, json
from msgspec.structs import replace

from policykit.admission.decision import Decision
from policykit.admission.hook.access import Grants
from policykit.admission.hook.metrics import Metrics
from policykit.admission.hook.model import RefusedError, failure
from policykit.admission.hook.overrides import EndedError
from policykit.admission.hook.questions import Lapse, Question, Refusal, read_answer
from policykit.admission.hook.recorder import Recorder
from policykit.admission.hook.rulebook import Rulebook
from policykit.admission.hook.threads import settle
from policykit.admission.wire import decision_data, digest
from policykit.log import Decided, LoggedJob, Outcome, Stored
from policykit.log.chain import Draft
from policykit.store import StoreError


class Ruling(Struct, frozen=True):
    entry: Decided
    record: int | None = None
    """Its place in the log. Only a denial can lack one."""
    retry: bool = False


Then: TypeAlias = Callable[[Ruling | Exception], None]
"""Is called once, and raises nothing."""


class Decider(Struct, frozen=True):
    rulebook: Rulebook
    recorder: Recorder
    metrics: Metrics
    timeout: float

    def start(self, question: Question, grants: Grants, then: Then) -> None:
        """A `RefusedError` is for what is no job, is not the caller's, or has a taken id."""
        case = _Case(self, question, grants.stale, then, time.monotonic())
        self.rulebook.pool.ask(question, case.judged)

    async def decide(self, question: Question, grants: Grants) -> Ruling:
        ruling: asyncio.Future[Ruling] = asyncio.get_running_loop().create_future()
        self.start(question, grants, partial(settle, ruling))
        return await ruling


class _Case(Struct, eq=False):
    decider: Decider
    question: Question
    stale: str | None
    then: Then
    started: float

    def judged(self, text: bytes | Lapse) -> None:
        if isinstance(text, Lapse):
            return self._lapsed(text)
        try:
            answer = read_answer(text)
        except Exception as cause:  # noqa: BLE001 (it is raised to whoever waits)
            return self.then(cause)
        if isinstance(answer, Refusal):
            return self.then(RefusedError(answer.status, answer.message))
        if self.stale:
            return self._stored(answer, StoreError.of(self.stale))
        # A worker's record is complete, and has just been read back, so it is a draft as it is.
        return self.decider.recorder.store(Draft(answer, text), partial(self._stored, answer))

    def _lapsed(self, lapse: Lapse) -> None:
        decider, question = self.decider, self.question
        if question.failure:
            # The body cannot even be read, so nobody knows whose job it is.
            job = LoggedJob(digest=digest(question.body))
            unjudged = Decided(job=job, actor=question.caller.name, decision="deny")
            return self.judged(json.encode(_denial(unjudged, question.failure)))
        if lapse is Lapse.NOT_STARTED:
            message = "every worker is busy with other jobs"
            return self.then(RefusedError(HTTPStatus.TOO_MANY_REQUESTS, message))
        cause, why = "crash", "the process that ran the rules crashed"
        if lapse is Lapse.TIMED_OUT:
            cause = "timeout"
            why = f"it timed out, as the rules took more than {decider.timeout:g} s"
        decider.metrics.failures[cause].inc()
        self.question = replace(question, failure=why)
        return decider.rulebook.pool.ask(self.question, self.judged)

    def _stored(self, answer: Decided, stored: Stored | Exception) -> None:
        metrics = self.decider.metrics
        if isinstance(stored, Stored):
            entry = stored.record.entry
            if stored.outcome is Outcome.CONFLICT or not isinstance(entry, Decided):
                message = f"the job `{answer.job.id}` was already decided, with other content"
                help = "give this one an id of its own"
                return self.then(RefusedError(HTTPStatus.CONFLICT, message, help))
            ruling = Ruling(entry, stored.record.seq, stored.outcome is not Outcome.NEW)
        elif isinstance(stored, StoreError):
            metrics.failures["log"].inc()
            ruling = Ruling(_denial(answer, f"the log cannot be written: {stored}"))
        elif isinstance(stored, EndedError):
            self.question = replace(self.question, overrides=stored.in_force)
            return self.decider.rulebook.pool.ask(self.question, self.judged)
        else:
            return self.then(stored)
        metrics.decisions.count(ruling.entry, time.monotonic() - self.started)
        return self.then(ruling)


def _denial(entry: Decided, why: str) -> Decided:
    return replace(
        entry, **decision_data(Decision((failure(why),))), would_deny=False, overrides=()
    )
