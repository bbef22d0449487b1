"""Any program, by the commands that a package or a preset declares."""

import io
import json
import re
from collections.abc import Callable, Sequence
from typing import Any

from policykit.core.errors import did_you_mean, error
from policykit.core.files import read_stream
from policykit.fleet.iac.model import Change, Plan
from policykit.fleet.iac.previews import drift_in, plan_of
from policykit.fleet.iac.workspace import Workspace
from policykit.jobs.decoding import MAX_JOB_BYTES, decode
from policykit.jobs.model import Job
from policykit.jobs.reader import read_job_stream
from policykit.packages.infrastructure import Commands

_PLACEHOLDER = re.compile(r"\{([a-z_]+)\}")


class Declared:
    """`convert` makes a job of output that is in no job format."""

    def __init__(
        self, place: Workspace, commands: Commands, convert: Callable[[Any], Job] | None
    ) -> None:
        self.site, self._place = place.site, place
        self._commands, self._convert = commands, convert
        variables, parameters = self.site.variables, place.root / "parameters.json"
        parameters.write_text(json.dumps({name: {"value": v} for name, v in variables.items()}))
        self._values = {
            "install_id": self.site.install.id,
            "account_id": self.site.install.account_id,
            "region": self.site.install.region,
            "stack": self.site.stack,
            "state": str(self.site.state),
            "file": self.site.source.name,
            "plan": str(place.plan_file),
            "parameters": str(parameters),
        }
        pairs = (self._filled(pair).partition("=") for pair in commands.environment)
        self._environment = {name: value for name, _, value in pairs}
        self._environment |= {f"POLICYKIT_{name.upper()}": v for name, v in variables.items()}
        if commands.setup:
            self._run(commands.setup)

    def plan(self, destroy: bool = False) -> Plan:
        job = self._job(self._commands.plan_destroy if destroy else self._commands.plan)
        return plan_of(job, self._place.plan_digest())

    def apply(self, plan: Plan) -> None:
        self._place.require_plan(plan.artifact)
        self._run(self._commands.apply)

    def destroy(self, plan: Plan) -> None:
        self._place.require_plan(plan.artifact)
        self._run(self._commands.destroy)

    def drift(self) -> tuple[Change, ...]:
        return drift_in(plan_of(self._job(self._commands.drift or self._commands.plan)))

    def _job(self, arguments: Sequence[str]) -> Job:
        output, name = io.BytesIO(self._run(arguments)), f"the output of `{self._commands.program}`"
        if self._convert:
            return self._convert(decode(read_stream(output, name, MAX_JOB_BYTES))[0])
        return read_job_stream(output, name)

    def _run(self, arguments: Sequence[str]) -> bytes:
        return self._place.run([self._filled(word) for word in arguments], self._environment)

    def _filled(self, word: str) -> str:
        def value(match: re.Match[str]) -> str:
            if match[1] not in self._values:
                help = did_you_mean(match[1], self._values)
                raise error(f"`{match[0]}` is no placeholder", help=help)
            found = self._values[match[1]]
            if not found or found.startswith("-"):  # It would be read as an option.
                raise error(f"`{self.site.install.id}` has no usable `{match[1]}`")
            return found

        return _PLACEHOLDER.sub(value, word)
