"""Records how a job ended."""

from http import HTTPStatus

from msgspec import UNSET

from policykit.admission.decision import Judged
from policykit.admission.hook.model import RefusedError
from policykit.admission.hook.tokens import Caller
from policykit.admission.kept import kept_text
from policykit.admission.wire import Outcome as Result
from policykit.jobs.model import Job
from policykit.log import Decided, Filter, Finished, Log, Outcome, Record, Stored


def record_result(log: Log, id: str, result: Result, caller: Caller, keep_output: bool) -> Stored:
    """One is kept even if the job was denied or names another artifact: that is evidence."""
    if result.exit_status is None:
        raise RefusedError(HTTPStatus.BAD_REQUEST, "a result needs its `exit_status`")
    decided = _decision(log, id, result.install, caller)
    kept = result.kept(text=keep_output)
    entry = Finished(
        job=decided.job,
        tenant=decided.tenant,
        actor=caller.name,
        exit_status=result.exit_status,
        output_digest=kept.output_digest,
        output_bytes=kept.output_bytes,
        output=kept.output and kept_text(Judged(Job(payload=None)))(kept.output),
        artifact=kept.artifact_digest,
        run=kept.run or UNSET,
        not_run=kept.not_run or UNSET,
    )
    [stored] = log.append([entry])
    if stored.outcome is Outcome.CONFLICT:
        raise RefusedError(HTTPStatus.CONFLICT, f"the job `{id}` already has another result")
    return stored


def _decision(log: Log, id: str, install: str | None, caller: Caller) -> Decided:
    if install or len(caller.installs or ()) == 1:
        record = log.decision(caller.install(install), id)
    else:
        record = _only_decision(log, id, caller)
    if not (record and isinstance(record.entry, Decided)):
        raise RefusedError(HTTPStatus.NOT_FOUND, f"no job `{id}` was decided")
    return record.entry


def _only_decision(log: Log, id: str, caller: Caller) -> Record | None:
    # The job of no install cannot be named in any other way.
    last = log.decision(None, id) if caller.may_touch(None) else None
    if last:
        return last
    for record in log.records(caller.confined(Filter(kinds=["decision"], job=id))):
        if last and last.entry.install != record.entry.install:
            message = f"several installs have a job `{id}`"
            raise RefusedError(HTTPStatus.CONFLICT, message, "add the `install`")
        last = record
    return last
