"""Decides in this process, and keeps the records that the hook would."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import asdict

from policykit import log
from policykit.admission.decision import Decision, Judged
from policykit.admission.hook.judging import Judge
from policykit.admission.hook.model import Conduct
from policykit.admission.hook.questions import Question, Refusal, read_answer
from policykit.admission.hook.results import record_result
from policykit.admission.hook.sources import OneGate, edition_of
from policykit.admission.hook.tokens import Caller, Scope
from policykit.admission.runner.answers import answered_findings
from policykit.admission.runner.desk import Unrecorded, posted
from policykit.admission.wire import Outcome
from policykit.core.errors import error
from policykit.core.findings import Finding
from policykit.core.summary import worst_first
from policykit.jobs.model import Job

_OPERATOR = Caller(None, (Scope.SUBMIT,))


class Recorded(Struct, frozen=True):
    plain: Unrecorded
    journal: log.Log
    keep_output: bool

    def decide(self, jobs: Sequence[Job]) -> Decision:
        gate = self.plain.gate
        rules = OneGate(gate, edition_of(gate), self.plain.toggles, self.plain.today)
        judge, sent = Judge(rules, Conduct()), [posted(job) for job in jobs]
        findings = [finding for job, body in sent for finding in self._decide(judge, job, body)]
        return Decision(worst_first(findings), tuple(Judged(job) for job, _ in sent))

    def finish(self, job: Job, outcome: Outcome) -> None:
        record_result(self.journal, job.id, outcome, _OPERATOR, self.keep_output)

    def _decide(self, judge: Judge, job: Job, body: bytes) -> list[Finding]:
        question = Question(body, False, _OPERATOR, ())
        entry = judge.answer([question], lambda answers: read_answer(*answers))
        if isinstance(entry, Refusal):
            raise error(entry.message, job.locate(()))
        [stored] = self.journal.append([entry])
        first = stored.record.entry
        agrees = isinstance(first, log.Decided) and first.decision == entry.decision
        if stored.outcome is log.Outcome.CONFLICT or not agrees:
            message = (
                f"the job `{job.id}` was already decided, with other content or another answer"
            )
            raise error(message, help="give this one an id of its own")
        answer = {
            "decision": entry.decision,
            "findings": entry.findings,
            "job": asdict(entry.job),
            "artifact_digest": entry.artifact,
        }
        return answered_findings(answer, job)
