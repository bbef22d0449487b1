"""Ties a job to the bytes that a command applies, so that nothing else passes in its name."""

import io
import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from policykit.admission.runner.commands import planner_in
from policykit.admission.wire import digest
from policykit.core.errors import PolicykitError, Problem, error
from policykit.core.files import read_stream
from policykit.jobs import action
from policykit.jobs.adapters import adapter_for, unwrapped
from policykit.jobs.model import Job, Missing
from policykit.jobs.reader import is_binary_plan, read_job_bytes, read_job_stream

_PLANNERS = ("terraform", "tofu")
_SHOW_SECONDS = 300
# `terraform show` lists these in another order on each run.
_UNORDERED = ("relevant_attributes", "checks")


class ChangedError(PolicykitError):
    """An artifact is no longer what was judged."""


class Artifact(Struct, frozen=True):
    """Read once: the digest, and all that is judged, come from these same bytes."""

    name: str
    content: bytes
    path: Path | None = None
    """None for standard input, which the command is then given as its own."""

    @classmethod
    def read(cls, path: Path) -> "Artifact":
        return cls(str(path), read_job_bytes(path), path)

    def __repr__(self) -> str:
        return f"Artifact({self.name!r})"

    def require_rereadable(self) -> None:
        if self.path and not self.path.is_file():
            message = f"{self.name} is a pipe or a device, so the command cannot read it again"
            raise error(message, help="save it in a file, or give it as `-`, on standard input")

    def require_unchanged(self) -> None:
        if self.path and _content_now(self.path) != self.content:
            message = f"{self.name} changed after it was judged, so nothing was run"
            raise ChangedError(Problem(message))

    def is_at(self, path: str | Path) -> bool:
        return self.path is not None and os.path.realpath(path) == os.path.realpath(self.path)


def job_in(artifact: Artifact, command: Sequence[str]) -> Job:
    if is_binary_plan(artifact.content):
        shown = _shown(artifact, planner_in(command))
        return read_job_stream(io.BytesIO(shown), f"{artifact.name} (as JSON)")
    return read_job_stream(io.BytesIO(artifact.content), artifact.name)


def bound(job: Job, artifact: Artifact) -> Job:
    own = digest(artifact.content)
    if job.artifact_digest not in (None, own):
        help = "name the file that it is the digest of with `--artifact`"
        raise error(f"the job's `artifact_digest` is not that of {artifact.name}", help=help)
    return replace(job, artifact_digest=own)


def matched(job: Job, artifact: Artifact, command: Sequence[str]) -> Job:
    """The job, once it is seen to describe the artifact. If it lacks a payload, it gets that."""
    job = unwrapped(job)
    if not isinstance(job.payload, Missing) and adapter_for(job) is action:
        script = read_stream(io.BytesIO(artifact.content), artifact.name).text.strip()
        steps = action.read(job).items[0].input["action"]["steps"]
        if script not in (step["script"].strip() for step in steps if step["script"]):
            raise error(f"{artifact.name} is not the script of any step of this action")
        return job
    held = job_in(artifact, command)
    if isinstance(job.payload, Missing):
        return replace(job, payload=held.payload, locate=held.locate)
    held = unwrapped(held)
    if _comparable(held.payload) != _comparable(job.payload):
        help = f"admit {artifact.name} itself, or make the job from it again"
        raise error(f"the job does not describe {artifact.name}, which would be applied", help=help)
    return replace(job, payload=held.payload)


def _content_now(path: Path) -> bytes | None:
    try:
        return read_job_bytes(path) if path.is_file() else None
    except (OSError, PolicykitError):
        return None


def _comparable(payload: Any) -> Any:
    if isinstance(payload, dict) and "planned_values" in payload:
        return {key: value for key, value in payload.items() if key not in _UNORDERED}
    return payload


def _shown(plan: Artifact, planner: Sequence[str]) -> bytes:
    """Shows a private copy, which nobody can swap while it is read."""
    planner = planner or [*filter(shutil.which, _PLANNERS)][:1]
    if not planner:
        raise error(f"{plan.name} is a binary plan, and neither terraform nor tofu is on the PATH")
    environment = {k: v for k, v in os.environ.items() if not k.startswith("TF_CLI_ARGS")}
    with TemporaryDirectory(prefix="policykit-") as scratch:
        (copy := Path(scratch, "plan")).write_bytes(plan.content)
        try:
            result = subprocess.run(
                [*planner, "show", "-json", "-no-color", str(copy)],
                env=environment | {"CHECKPOINT_DISABLE": "1"},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_SHOW_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired) as cause:
            raise error(f"`{planner[0]} show` could not read {plan.name}: {cause}") from None
    if result.returncode:
        said = " ".join(result.stderr.decode(errors="replace").split())[:300]
        help = "run this where the plan was made, after `init`"
        raise error(f"`{planner[0]} show` could not read {plan.name}: {said}", help=help)
    return result.stdout
