"""A command, the jobs that describe it, and the files that it applies."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from policykit.admission.decision import Decision, Judged
from policykit.admission.kept import kept_text
from policykit.admission.runner.artifact import Artifact, applied_plan, bound, job_in, matched
from policykit.admission.runner.desk import Desk
from policykit.admission.runner.process import Ended, run_command
from policykit.admission.wire import Outcome
from policykit.core.errors import error
from policykit.jobs.adapters import adapter_for, unwrapped
from policykit.jobs.model import Job, Missing

_TEXT_KEPT = 64 * 1024


class Run(Struct, frozen=True):
    command: Sequence[str]
    jobs: Sequence[Job]
    """Each has the digest of its artifact."""
    artifacts: Sequence[Artifact]

    @classmethod
    def of(cls, files: Sequence[Artifact], command: Sequence[str], named: Path | None) -> "Run":
        """A job's artifact is its own file, unless one is `named` or the command applies a plan."""
        jobs, plan = [job_in(file, command) for file in files], applied_plan(command)
        if path := named or plan:
            if len(files) > 1:
                raise error(f"{path} is one artifact, so name one job")
            if not files[0].is_at(path):
                files = [Artifact.read(path)]
                jobs = [matched(jobs[0], files[0], command)]
            if plan and not files[0].is_at(plan):
                raise error(f"the command applies {plan}, and not {path}")
        return cls(command, list(map(bound, jobs, files)), files)

    @property
    def unnamed(self) -> list[str]:
        """The artifacts that the command is not seen to use."""
        words = [part for word in self.command for part in (word, word.partition("=")[2]) if part]
        words += filter(None, [str(applied_plan(self.command) or "")])
        return [one.name for one in self.artifacts if one.path and not any(map(one.is_at, words))]

    def execute(self, decision: Decision, stdout: int) -> Ended:
        if not decision.allowed:
            raise error("the job was denied, so nothing was run")
        for artifact in self.artifacts:
            artifact.require_unchanged()
        stdin = next((one.content for one in self.artifacts if one.path is None), None)
        return run_command(self.command, stdin, stdout)


def record(desk: Desk, decision: Decision, ended: Ended) -> None:
    """Only the runner still has the jobs' secret values, so it masks the output."""
    jobs = [judged.job for judged in decision.jobs]
    hide = kept_text(Judged(jobs[0], secrets=lambda: set().union(*map(_secrets, jobs))))
    # The tail is twice as long as this, so that its cut cannot leave half of a secret.
    text = hide(ended.tail.decode(errors="replace"))[-_TEXT_KEPT:]
    for job in jobs:
        outcome = Outcome(
            install=job.install,
            exit_status=ended.status,
            output=text,
            output_digest=ended.output_digest,
            artifact_digest=job.artifact_digest,
        )
        desk.finish(job, outcome)


def _secrets(job: Job) -> set[str]:
    if isinstance(job.payload, Missing):
        return set()
    job = unwrapped(job)
    return adapter_for(job).read(job).secrets()
