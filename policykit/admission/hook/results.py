"""Records how a job ended."""

from http import HTTPStatus

from policykit.admission.decision import Judged
from policykit.admission.hook.model import RefusedError
from policykit.admission.hook.tokens import Caller
from policykit.admission.kept import kept_text
from policykit.admission.wire import Outcome as Result
from policykit.jobs.model import Job
from policykit.log import Decided, Filter, Finished, Log, Outcome, Stored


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
        output=kept.output and kept_text(Judged(Job(payload=None)))(kept.output),
        artifact=kept.artifact_digest,
    )
    [stored] = log.append([entry])
    if stored.outcome is Outcome.CONFLICT:
        raise RefusedError(HTTPStatus.CONFLICT, f"the job `{id}` already has another result")
    return stored


def _decision(log: Log, id: str, install: str | None, caller: Caller) -> Decided:
    wanted = Filter(installs=[install] if install else None, kinds=["decision"], job=id)
    records = log.page(caller.confined(wanted), limit=2).records
    if len(records) > 1:
        # The job of no install cannot be named in any other way.
        own = log.decision(None, id) if caller.may_touch(None) else None
        if own is None:
            message = f"several installs have a job `{id}`"
            raise RefusedError(HTTPStatus.CONFLICT, message, "add the `install`")
        records = [own]
    if not (records and isinstance(entry := records[0].entry, Decided)):
        raise RefusedError(HTTPStatus.NOT_FOUND, f"no job `{id}` was decided")
    return entry
