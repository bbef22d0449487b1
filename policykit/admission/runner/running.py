"""A command, the jobs that describe it, and the files that it applies."""

import os
import uuid
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from policykit.admission.decision import Decision, Judged
from policykit.admission.kept import kept_text
from policykit.admission.runner.artifact import Artifact, bound, job_in, matched
from policykit.admission.runner.commands import applied_plan, is_planner, without_scripts, words_of
from policykit.admission.runner.desk import Desk
from policykit.admission.runner.mentions import may_apply, pieces_of
from policykit.admission.runner.process import Ended, run_command
from policykit.admission.wire import Outcome
from policykit.core.errors import error
from policykit.jobs import action
from policykit.jobs.adapters import adapter_for, unwrapped
from policykit.jobs.masking import named_secrets
from policykit.jobs.model import Job, Missing

_TEXT_KEPT = 64 * 1024


class Run(Struct, frozen=True):
    command: Sequence[str]
    jobs: Sequence[Job]
    """Each has the digest of its artifact."""
    artifacts: Sequence[Artifact]
    unnamed: Sequence[str]
    """The artifacts that the command is not seen to use."""

    @classmethod
    def of(cls, files: Sequence[Artifact], command: Sequence[str], named: Path | None) -> "Run":
        """A job's artifact is its own file, unless one is `named` or the command applies a plan."""
        jobs = [job_in(file, command) for file in files]
        plan = _plan_of(command, jobs)
        if path := named or plan:
            if len(files) > 1:
                raise error(f"{path} is one artifact, so name one job")
            if not files[0].is_at(path):
                files = [Artifact.read(path)]
                jobs = [matched(jobs[0], files[0], command)]
            if plan and not files[0].is_at(plan):
                raise error(f"the command applies {plan}, and not {path}")
        for file in files if command else ():
            file.require_rereadable()
        seen = (*words_of(command), *pieces_of(command))
        words = [part for word in seen for part in (word, word.partition("=")[2])]
        unseen = (one for one in files if one.path and not any(map(one.is_at, filter(None, words))))
        unnamed = [] if plan else [one.name for one in unseen]
        return cls(command, list(map(bound, jobs, files)), files, unnamed)

    def execute(self, decision: Decision, stdout: int) -> Ended:
        if not decision.allowed:
            raise error("the job was denied, so nothing was run")
        for artifact in self.artifacts:
            artifact.require_unchanged()
        stdin = next((one.content for one in self.artifacts if one.path is None), None)
        return run_command(self.command, stdin, stdout)


def record(desk: Desk, decision: Decision, ended: Ended) -> None:
    """Only the runner has the secret values of the jobs and the environment, so it masks them."""
    jobs = [judged.job for judged in decision.jobs]
    secrets = set(named_secrets(dict(os.environ))).union(*map(_secrets, jobs))
    hide = kept_text(Judged(jobs[0], secrets=lambda: secrets))
    text = hide(ended.tail.decode(errors="replace"))
    # Where the tail was cut, it may start with the rest of a secret.
    text = text[max(map(len, secrets), default=0) if ended.is_cut else 0 :][-_TEXT_KEPT:]
    outcome = Outcome(
        exit_status=ended.status,
        output=text,
        output_digest=ended.output_digest,
        output_bytes=ended.output_bytes,
    )
    _report(desk, jobs, outcome)


def record_change(desk: Desk, decision: Decision) -> None:
    """An allow with no result would read as a command that may have run."""
    jobs = [judged.job for judged in decision.jobs]
    _report(desk, jobs, Outcome(exit_status=2, not_run="artifact_changed"))


def _report(desk: Desk, jobs: Sequence[Job], outcome: Outcome) -> None:
    outcome = replace(outcome, run=uuid.uuid4().hex)
    for job in jobs:
        desk.finish(job, replace(outcome, install=job.install, artifact_digest=job.artifact_digest))


def _plan_of(command: Sequence[str], jobs: Sequence[Job]) -> Path | None:
    """An action's own script may well run Terraform, and it is the script that is judged."""
    if may_apply(command) and not is_planner(command[0]):
        command = without_scripts(command, [script for job in jobs for script in _scripts(job)])
    return applied_plan(command)


def _scripts(job: Job) -> list[str]:
    if isinstance(job.payload, Missing) or adapter_for(job := unwrapped(job)) is not action:
        return []
    steps = action.read(job).items[0].input["action"]["steps"]
    return [text for step in steps for text in (step["command"], step["script"]) if text]


def _secrets(job: Job) -> set[str]:
    if isinstance(job.payload, Missing):
        return set()
    job = unwrapped(job)
    return adapter_for(job).read(job).secrets()
