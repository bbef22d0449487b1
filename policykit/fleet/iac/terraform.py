"""Terraform and OpenTofu. What is applied is the saved plan that was judged."""

import io
import json

from msgspec.structs import replace

from policykit.fleet.iac.model import Change, Plan
from policykit.fleet.iac.previews import drift_in, plan_of
from policykit.fleet.iac.workspace import Workspace
from policykit.jobs.model import JobType
from policykit.jobs.reader import read_job_stream
from policykit.packages.infrastructure import Tool

# Override files are merged in name order, and the last backend wins.
_OVERRIDE = "~policykit_override.tf.json"
# So are these. Any `.tfvars` that the source holds would win over `TF_VAR_` variables.
_VARIABLES = "~policykit.auto.tfvars.json"
_QUIET = ("-input=false", "-no-color")
# After a worker is killed, its run may still hold the lock for a while.
_PATIENT = (*_QUIET, "-lock-timeout=10m")


class Terraform:
    def __init__(self, place: Workspace) -> None:
        self.site, self._place = place.site, place
        (place.source / _VARIABLES).write_text(json.dumps(self.site.variables))
        # Whatever backend the source names, installs must not share a state.
        backend = {"local": {"path": str(self.site.state / "terraform.tfstate")}}
        (place.source / _OVERRIDE).write_text(json.dumps({"terraform": {"backend": backend}}))
        self._run("init", *_QUIET)

    def plan(self, destroy: bool = False) -> Plan:
        file = str(self._place.plan_file)
        self._run("plan", *_PATIENT, f"-out={file}", *(["-destroy"] if destroy else []))
        digest = self._place.plan_digest()
        job = read_job_stream(io.BytesIO(self._run("show", "-json", file)), "plan")
        is_tofu = self.site.infrastructure.tool is Tool.OPENTOFU
        kind = JobType.OPENTOFU_MODULE if is_tofu else JobType.TERRAFORM_MODULE
        job = replace(job, type=kind, artifact_digest=f"sha256:{digest}")
        return plan_of(job, digest)

    def apply(self, plan: Plan) -> None:
        self._place.require_plan(plan.artifact)
        self._run("apply", *_PATIENT, str(self._place.plan_file))

    destroy = apply

    def drift(self) -> tuple[Change, ...]:
        return drift_in(self.plan())

    def _run(self, *arguments: str) -> bytes:
        return self._place.run(arguments, {})
